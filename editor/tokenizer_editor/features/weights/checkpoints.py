"""Which files transformers, diffusers and peft would load as a model's weights."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...core.formats import names
from ...core.formats.module_config import ModuleConfigFile
from ...core.formats.weight_names import is_pickled, model_entries
from ...core.snapshot.snapshot import Snapshot
from .parts import WeightFile
from .shard_index import ShardIndex


@dataclass(frozen=True)
class Checkpoint:
    """One copy of a model, or one adapter. `entry` is the file that a loader looks for: the weights or their index."""

    entry: str
    files: Sequence[WeightFile]
    index: ShardIndex | None = None

    @property
    def is_pickled(self) -> bool:
        return is_pickled(self.entry)

    @property
    def stored_names(self) -> list[str]:
        return [*(self.index.shards if self.index else ()), self.entry]


def entries_among(present: Collection[str], snapshot: Snapshot) -> list[str]:
    """The model's, with its variants, and then each adapter's and module's."""
    folders = dict.fromkeys(
        ["", *(n.removesuffix(names.ADAPTER_CONFIG) for n in snapshot.files if names.is_adapter_config(n))]
    )
    pairs = ((folder + names.ADAPTER_WEIGHTS, folder + names.PICKLED_ADAPTER) for folder in folders)
    adapters = [found[0] for pair in pairs if (found := [name for name in pair if name in present])]
    model = [named] if (named := named_weights(snapshot)) in present else model_entries(present)
    return [*model, *adapters, *(name for name in module_weights(snapshot) if model and name in present)]


def module_weights(snapshot: Snapshot) -> list[str]:
    """Of the sentence-transformers modules that have a table of their own."""
    modules = (file.name for file in snapshot.files_of(ModuleConfigFile) if file.weighs_words)
    return [name.removesuffix(names.MODEL_CONFIG) + names.WEIGHTS for name in modules]


def named_weights(snapshot: Snapshot) -> str:
    """What config.json says to load in the place of the usual files."""
    name = snapshot.model_config.value.get("transformers_weights") if snapshot.model_config else None
    is_valid = isinstance(name, str) and name.endswith((".safetensors", ".safetensors.index.json"))
    return str(name) if is_valid and names.is_inside(str(name)) else ""
