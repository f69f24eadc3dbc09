"""Reading what a folder's weights are, from their headers alone."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import UnreadableError
from ...core.formats.text import POINTER_CAUSE, is_pointer, read_bytes
from ...core.phrases import quote, some
from ...core.snapshot.snapshot import Snapshot
from ...storage.belongings import belongings, has_own_tokenizer, holds_conversions, holds_tensors, is_part
from . import shard_index as files
from .finding import find_tables
from .parts import Obstacle, WeightFile, Weights
from .safetensors_header import read_header
from .shard_index import ShardIndex

_MOST_FILES_BESIDE_A_CONFIG = 500
_SAMPLE = 32


class _AbsentError(UnreadableError):
    """A file has not been downloaded. That is no fault of a folder that is only used for its tokenizer."""


def sample_of(rows: Sequence[int]) -> Sequence[int]:
    """A few, evenly spread."""
    return rows[:: max(len(rows) // _SAMPLE, 1)][:_SAMPLE]


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def read_weights(folder: Path, snapshot: Snapshot) -> Weights | None:
    """None if the folder has none. What is wrong with them never stops the tokenizer from opening."""

    def read_file(name: str) -> WeightFile:
        path = folder / name
        if not path.exists():
            raise _AbsentError(name, "this file of the model is missing.")
        if is_pointer(path):
            raise _AbsentError(name, POINTER_CAUSE)
        stamp = stamp_of(path)
        return WeightFile(name, read_header(path), stamp)

    try:
        present = [path.name for path in folder.iterdir()]
        found = weights_among(present, folder, snapshot, lambda: read_bytes(folder / files.INDEX), read_file)
        return found or foreign_weights(sizes_in(folder, is_deep=False), folder, snapshot)
    except UnreadableError as error:
        obstacle = Obstacle("absent" if isinstance(error, _AbsentError) else "damaged", error.file, error.cause)
    except OSError as error:
        obstacle = Obstacle("damaged", Path(error.filename or folder).name, f"{error.strerror}.")
    return Weights(folder, snapshot.with_weights(None), obstacle=obstacle)


def foreign_weights(sizes: Mapping[str, int], folder: Path, snapshot: Snapshot) -> Weights | None:
    """For a folder whose only tensors are in files that transformers does not look for, such as ONNX."""
    others = belongings(sizes, ())
    if not (tensors := [*others.stale, *others.unread]):
        return None
    obstacle = Obstacle("foreign", tensors[0], "the editor does not read weights under this name.")
    return Weights(folder, snapshot.with_weights(None), obstacle=obstacle)


def pickled_among(present: Collection[str]) -> Obstacle | None:
    """A pickle counts only where loaders have no safetensors file to prefer."""
    has_model = files.SINGLE in present or files.INDEX in present
    loaded = [*(() if has_model else files.PICKLES), *(() if files.ADAPTER in present else [files.PICKLED_ADAPTER])]
    cause = "these weights are pickled. Loading a pickle can run code, so the editor never does."
    way_out = {files.PICKLED_ADAPTER: " Load the adapter with peft and save it again, which writes safetensors."}
    return next((Obstacle("unsupported", n, cause + way_out.get(n, "")) for n in loaded if n in present), None)


def _named_otherwise(snapshot: Snapshot, present: Collection[str]) -> Obstacle | None:
    name = snapshot.model_config.value.get("transformers_weights") if snapshot.model_config else None
    if isinstance(name, str) and name in present and name not in (files.SINGLE, files.INDEX):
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
    if not (obstacle or any(name in present for name in (files.SINGLE, files.INDEX, files.ADAPTER))):
        return None
    weights = Weights(folder, snapshot.with_weights(None), obstacle=obstacle)
    if obstacle:
        return weights
    if adapters := sorted(filter(files.LANGUAGE_ADAPTER.fullmatch, present)):
        cause = "the model has a head for each language, so it is ambiguous which is this vocabulary's."
        return replace(weights, obstacle=Obstacle("unsupported", adapters[0], cause))
    index = ShardIndex.parse(read_index()) if files.INDEX in present and files.SINGLE not in present else None
    wanted = [name for name in (files.SINGLE, files.ADAPTER) if name in present]
    found = list(map(read_file, dict.fromkeys([*(index.shards if index else ()), *wanted])))
    held = {tensor.name for file in found for tensor in file.header.tensors}
    if index and (lacking := [quote(name) for name in index.shard_of if name not in held]):
        raise UnreadableError(index.name, f"it lists {some(lacking)}, which no shard holds.")
    tables, rows, obstacle = find_tables(found, snapshot)
    return replace(weights, files=found, index=index, tables=tables, rows=rows, obstacle=obstacle)


def sizes_in(folder: Path, is_deep: bool = True) -> dict[str, int]:
    """By relative path. Of a subfolder that is no part of the model, only the files that tell what it is."""
    found: dict[str, int] = {}
    for top in folder.iterdir():
        paths = _telling_files(top, is_deep) if top.is_dir() and not top.name.startswith(".") else [top]
        found |= {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths if path.is_file()}
    return found


def _telling_files(top: Path, is_deep: bool) -> Iterator[Path]:
    """A dataset beside a model may have a million files."""
    wants_all = is_part(top.name) or holds_conversions(top.name)
    for root, folders, inside in os.walk(top):
        is_apart = has_own_tokenizer(inside)
        folders[:] = [name for name in folders if is_deep and not is_apart and not name.startswith(".")]
        for place, name in enumerate(inside):
            is_config = name.endswith(".json") and len(inside) <= _MOST_FILES_BESIDE_A_CONFIG
            if wants_all or is_apart or is_config or not place or holds_tensors(name):
                yield Path(root, name)
