"""Reading what a folder's weights are, from their headers alone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...core.errors import UnreadableError
from ...core.formats import names
from ...core.formats.layouts import inside
from ...core.formats.text import POINTER_CAUSE
from ...core.formats.weight_names import is_adapter, is_index, is_pickled, written_name
from ...core.phrases import quote, some
from ...core.snapshot.snapshot import Snapshot
from ...storage.belongings import belongings
from ...storage.other_files import sizes_in
from ...storage.streams import is_pointer, read_bytes, reading
from .checkpoints import Checkpoint, entries_among, module_weights, named_weights
from .finding import find_tables
from .parts import Obstacle, ObstacleKind, Part, WeightFile, stamp_of
from .pickled import UnsafePickleError, Views, read_pickled
from .safetensors_header import Header, read_header
from .shard_index import ShardIndex
from .weights import Weights

MISSING = "this file of the model is missing."


class AbsentError(UnreadableError):
    """A file has not been downloaded. That is no fault of a folder that is only used for its tokenizer."""


def read_weights(folder: Path, snapshot: Snapshot) -> Weights | None:
    """None if the folder has none. What is wrong with them never stops the tokenizer from opening."""

    def read_file(name: str) -> WeightFile:
        path = folder / name
        if not path.exists():
            raise AbsentError(name, MISSING)
        if is_pointer(path):
            raise AbsentError(name, POINTER_CAUSE)
        stamp = stamp_of(path)
        header, views = _read_pickled(path, stamp) if is_pickled(name) else (read_header(path), None)
        return WeightFile(written_name(name), path, header, stamp, views)

    try:
        found = weights_among(
            _present(folder, snapshot), folder, snapshot, lambda name: read_bytes(folder / name), read_file
        )
        return found or foreign_weights(sizes_in(folder, is_deep=False), folder, snapshot)
    except UnreadableError as error:
        kinds: dict[type, ObstacleKind] = {AbsentError: "absent", UnsafePickleError: "unsupported"}
        obstacle = Obstacle(kinds.get(type(error), "damaged"), error.file, error.cause)
    except OSError as error:
        obstacle = Obstacle("damaged", Path(error.filename or folder).name, f"{error.strerror}.")
    return Weights(folder, Part(snapshot), obstacle=obstacle)


def _present(folder: Path, snapshot: Snapshot) -> set[str]:
    """The files at the top, and those in each subfolder that has weights of this model."""
    below = {
        name.rpartition("/")[0]
        for name in (
            *filter(names.is_adapter_config, snapshot.files),
            named_weights(snapshot),
            *module_weights(snapshot),
        )
    }
    folders = [each for each in {"", *below} if (folder / each).is_dir()]
    return {inside(each, path.name) for each in folders for path in (folder / each).iterdir()}


@lru_cache(maxsize=64)
def _read_pickled(path: Path, stamp: tuple[int, int]) -> tuple[Header, Views]:
    """That is far slower than a header, and a dialog asks again at every key."""
    if not path.is_file():
        raise UnreadableError(path.name, "this is not a regular file.")
    with reading(path) as stream:
        return read_pickled(path.name, stream)


def foreign_weights(sizes: Mapping[str, int], folder: Path, snapshot: Snapshot) -> Weights | None:
    """For a folder whose only tensors are in files that transformers does not look for, such as ONNX."""
    others = belongings(sizes, ())
    if not (tensors := [*others.stale, *others.unread]):
        return None
    obstacle = Obstacle("foreign", tensors[0], "the editor does not read weights under this name.")
    return Weights(folder, Part(snapshot), obstacle=obstacle)


def weights_among(
    present: Collection[str],
    folder: Path,
    snapshot: Snapshot,
    read_index: Callable[[str], bytes],
    read_file: Callable[[str], WeightFile],
    on_hub: bool = False,
) -> Weights | None:
    """Those that transformers, diffusers and peft would load of these files, wherever they are."""
    if not (entries := entries_among(present, snapshot)):
        return None
    if adapters := sorted(filter(names.LANGUAGE_ADAPTER.fullmatch, present)):
        cause = "the model has a head for each language, so it is ambiguous which is this vocabulary's."
        return Weights(folder, Part(snapshot), obstacle=Obstacle("unsupported", adapters[0], cause))
    found, faults = [], []
    for entry in entries:
        try:
            found.append(_read_checkpoint(entry, read_index, read_file))
        except UnreadableError as error:
            # Users fetch only the variant that they run. One that cannot be read counts as a second copy.
            if is_adapter(entry) or (entry == entries[0] and not isinstance(error, AbsentError)):
                raise
            faults.append(error)
    if faults and all(is_adapter(checkpoint.entry) for checkpoint in found):
        raise faults[0]
    files = [file for checkpoint in found for file in checkpoint.files]
    if (weights := Weights(folder, Part(snapshot, files), found, on_hub=on_hub)).is_unread:
        return weights
    tables, rows, obstacle = find_tables(files, snapshot)
    return replace(weights.with_part(tables=tables, rows=rows), obstacle=obstacle)


def _read_checkpoint(
    entry: str, read_index: Callable[[str], bytes], read_file: Callable[[str], WeightFile]
) -> Checkpoint:
    if not is_index(entry):
        return Checkpoint(entry, [read_file(entry)])
    index = ShardIndex.parse(entry, read_index(entry))
    files = list(map(read_file, index.shards))
    held = {tensor.name for file in files for tensor in file.header.tensors}
    if held and (lacking := [quote(name) for name in index.shard_of if name not in held]):
        raise UnreadableError(index.name, f"it lists {some(lacking)}, which no shard holds.")
    return Checkpoint(entry, files, index)
