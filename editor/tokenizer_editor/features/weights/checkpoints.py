"""Which files transformers, diffusers and peft would load as a model's weights."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...core.formats import names
from ...core.formats.module_config import ModuleConfigFile
from ...core.snapshot.snapshot import Snapshot
from .parts import WeightFile
from .shard_index import ShardIndex

# In the order that loaders prefer them. A variant's name, such as fp16, goes before the last ending.
_MODEL = (names.WEIGHTS, names.SHARD_INDEX, *names.PICKLES)
_ENTRIES = (*_MODEL, *(f"diffusion_pytorch_{name.removeprefix('pytorch_')}" for name in _MODEL))
_VARIANT = re.compile(r"(.*)\.([\w-]+)(\.\w+)")
# Beside the plain weights, another word in that place may as well name a backup or a second model.
_USUAL_VARIANT = re.compile(r"b?f(?:p|loat)?\d+\w*|(?:non_)?ema")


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


def is_pickled(name: str) -> bool:
    return name.endswith(".bin") or ".bin.index." in name


def is_index(name: str) -> bool:
    return name.endswith(".json")


def is_adapter(name: str) -> bool:
    return name.rpartition("/")[2] in (names.ADAPTER_WEIGHTS, names.PICKLED_ADAPTER)


def written_name(name: str) -> str:
    """A pickle is written as the safetensors file that loaders prefer to it."""
    if not is_pickled(name):
        return name
    return re.sub(r"\.bin(?=$|\.index\.)", ".safetensors", re.sub("^pytorch_model", "model", name))


def entries_among(present: Collection[str], snapshot: Snapshot) -> list[str]:
    """The model's, with its variants, and then each adapter's and module's."""
    folders = dict.fromkeys(
        ["", *(n.removesuffix(names.ADAPTER_CONFIG) for n in snapshot.files if names.is_adapter_config(n))]
    )
    pairs = ((folder + names.ADAPTER_WEIGHTS, folder + names.PICKLED_ADAPTER) for folder in folders)
    adapters = [found[0] for pair in pairs if (found := [name for name in pair if name in present])]
    model = [named] if (named := named_weights(snapshot)) in present else _variants(present)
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


def _variants(present: Collection[str]) -> list[str]:
    by_variant: dict[str, dict[str, str]] = {"": {name: name for name in _ENTRIES if name in present}}
    for name in sorted(present):
        if (match := _VARIANT.fullmatch(name)) and match[1] + match[3] in _ENTRIES:
            by_variant.setdefault(match[2], {})[match[1] + match[3]] = name
    return [
        found[min(found, key=_ENTRIES.index)]
        for variant, found in by_variant.items()
        if found and (not (variant and by_variant[""]) or _USUAL_VARIANT.fullmatch(variant))
    ]
