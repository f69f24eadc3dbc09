"""Reading what a folder's weights are, from their headers alone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from ...core.errors import UnreadableError
from ...core.formats import names
from ...core.formats.text import POINTER_CAUSE
from ...core.phrases import quote, some
from ...core.snapshot.snapshot import Snapshot
from ...storage.belongings import belongings
from ...storage.other_files import sizes_in
from ...storage.streams import is_pointer, read_bytes
from .finding import find_tables
from .parts import Obstacle, Part, WeightFile, stamp_of
from .safetensors_header import read_header
from .shard_index import ShardIndex
from .weights import Weights


class _AbsentError(UnreadableError):
    """A file has not been downloaded. That is no fault of a folder that is only used for its tokenizer."""


def read_weights(folder: Path, snapshot: Snapshot) -> Weights | None:
    """None if the folder has none. What is wrong with them never stops the tokenizer from opening."""

    def read_file(name: str) -> WeightFile:
        path = folder / name
        if not path.exists():
            raise _AbsentError(name, "this file of the model is missing.")
        if is_pointer(path):
            raise _AbsentError(name, POINTER_CAUSE)
        stamp = stamp_of(path)
        return WeightFile(name, path, read_header(path), stamp)

    try:
        present = [path.name for path in folder.iterdir()]
        found = weights_among(present, folder, snapshot, lambda: read_bytes(folder / names.SHARD_INDEX), read_file)
        return found or foreign_weights(sizes_in(folder, is_deep=False), folder, snapshot)
    except UnreadableError as error:
        obstacle = Obstacle("absent" if isinstance(error, _AbsentError) else "damaged", error.file, error.cause)
    except OSError as error:
        obstacle = Obstacle("damaged", Path(error.filename or folder).name, f"{error.strerror}.")
    return Weights(folder, [Part(snapshot)], obstacle=obstacle)


def foreign_weights(sizes: Mapping[str, int], folder: Path, snapshot: Snapshot) -> Weights | None:
    """For a folder whose only tensors are in files that transformers does not look for, such as ONNX."""
    others = belongings(sizes, ())
    if not (tensors := [*others.stale, *others.unread]):
        return None
    obstacle = Obstacle("foreign", tensors[0], "the editor does not read weights under this name.")
    return Weights(folder, [Part(snapshot)], obstacle=obstacle)


def pickled_among(present: Collection[str]) -> Obstacle | None:
    """A pickle counts only where loaders have no safetensors file to prefer."""
    has_model = names.WEIGHTS in present or names.SHARD_INDEX in present
    loaded = [
        *(() if has_model else names.PICKLES),
        *(() if names.ADAPTER_WEIGHTS in present else [names.PICKLED_ADAPTER]),
    ]
    cause = "these weights are pickled. Loading a pickle can run code, so the editor never does."
    way_out = {names.PICKLED_ADAPTER: " Load the adapter with peft and save it again, which writes safetensors."}
    return next((Obstacle("unsupported", n, cause + way_out.get(n, "")) for n in loaded if n in present), None)


def _named_otherwise(snapshot: Snapshot, present: Collection[str]) -> Obstacle | None:
    name = snapshot.model_config.value.get("transformers_weights") if snapshot.model_config else None
    if isinstance(name, str) and name in present and name not in (names.WEIGHTS, names.SHARD_INDEX):
        return Obstacle("unsupported", name, "config.json names these weights, and the editor does not read them.")
    return None


def weights_among(
    present: Collection[str],
    folder: Path,
    snapshot: Snapshot,
    read_index: Callable[[], bytes],
    read_file: Callable[[str], WeightFile],
) -> Weights | None:
    """Those that transformers and peft would load of these files, wherever they are."""
    obstacle = _named_otherwise(snapshot, present) or pickled_among(present)
    if not (obstacle or any(name in present for name in (names.WEIGHTS, names.SHARD_INDEX, names.ADAPTER_WEIGHTS))):
        return None
    weights = Weights(folder, [Part(snapshot)], obstacle=obstacle)
    if obstacle:
        return weights
    if adapters := sorted(filter(names.LANGUAGE_ADAPTER.fullmatch, present)):
        cause = "the model has a head for each language, so it is ambiguous which is this vocabulary's."
        return replace(weights, obstacle=Obstacle("unsupported", adapters[0], cause))
    index = ShardIndex.parse(read_index()) if names.SHARD_INDEX in present and names.WEIGHTS not in present else None
    wanted = [name for name in (names.WEIGHTS, names.ADAPTER_WEIGHTS) if name in present]
    found = list(map(read_file, dict.fromkeys([*(index.shards if index else ()), *wanted])))
    held = {tensor.name for file in found for tensor in file.header.tensors}
    if index and (lacking := [quote(name) for name in index.shard_of if name not in held]):
        raise UnreadableError(index.name, f"it lists {some(lacking)}, which no shard holds.")
    tables, rows, obstacle = find_tables(found, snapshot)
    return Weights(folder, [Part(snapshot, found, tables, rows)], index, obstacle)
