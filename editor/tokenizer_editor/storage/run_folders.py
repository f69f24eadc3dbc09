"""Finding the tokenizers that some addresses stand for, such as the checkpoints of a training run."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from typing import Any

from ..core.errors import RefusedError, UnreadableError, as_unreadable
from ..core.formats import names
from ..core.paths import typed_path
from ..core.phrases import some
from .members import is_tokenizer_folder
from .reading import is_path

_SIGNS_OF_A_CHECKPOINT = (names.MODEL_CONFIG, names.ADAPTER_CONFIG, "trainer_state.json")


def _local(address: str) -> Path | None:
    return typed_path(address) if is_path(address) else None


def _in_natural_order(path: Path) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", path.name))]


def _folders_inside(folder: Path) -> list[Path]:
    with as_unreadable(folder):
        inside = [path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")]
    return sorted(inside, key=_in_natural_order)


def _tokenizers_inside(folder: Path) -> list[Path]:
    return list(filter(_may_be_tokenizer, _folders_inside(folder)))


def _may_be_tokenizer(folder: Path) -> bool:
    """One that cannot be listed counts, so that it is reported and not skipped."""
    try:
        return is_tokenizer_folder(folder)
    except UnreadableError:
        return folder.name != "lost+found"


def _identity(address: str) -> Path | str:
    if (path := _local(address)) is None:
        return address
    return (path.parent if path.is_file() and names.is_member(path.name) else path).resolve()


def _matching(address: str) -> list[str]:
    """The window and Windows have no shell to expand a star."""
    path = _local(address)
    if path is None or "*" not in path.name or path.exists() or not path.parent.is_dir():
        return [address]
    return [str(each) for each in _folders_inside(path.parent) if fnmatch(each.name, path.name)] or [address]


def tokenizers_at(addresses: Sequence[str]) -> list[str]:
    """A folder that is no tokenizer stands for those directly inside it. Each is given once."""
    found: dict[Path | str, str] = {}
    for address in chain.from_iterable(map(_matching, addresses)):
        path = _local(address)
        inside = _tokenizers_inside(path) if path and path.is_dir() and not _may_be_tokenizer(path) else []
        for each in map(str, inside) if inside else [address]:
            found.setdefault(_identity(each), each)
    return list(found.values())


def without_tokenizers(addresses: Sequence[str]) -> list[str]:
    """What to say of a run's checkpoints that were saved with no tokenizer."""
    runs = [path for path in map(_local, addresses) if path and path.is_dir() and not _may_be_tokenizer(path)]
    others = [
        folder
        for run in runs
        for folder in _folders_inside(run)
        if os.access(folder, os.X_OK) and not _may_be_tokenizer(folder)
    ]
    left = [str(folder) for folder in others if any((folder / name).is_file() for name in _SIGNS_OF_A_CHECKPOINT)]
    return [f"Left alone, for having no tokenizer files: {some(left)}."] if left else []


def passed_over(address: str, found: Sequence[str]) -> list[str]:
    """What to say of a folder that is a tokenizer itself, and so does not stand for its checkpoints."""
    path = _local(address)
    if not (path and path.is_dir() and (inside := _tokenizers_inside(path))):
        return []
    taken = set(map(_identity, found))
    if not (left := [each.name for each in inside if each.resolve() not in taken]):
        return []
    pattern = path / "checkpoint-*" if left[0].startswith("checkpoint-") else path / left[0]
    return [f"{address} is a tokenizer itself, so those inside it are left alone: {some(left)}. Name {pattern} too."]


def distinct_names(addresses: Sequence[str]) -> list[Path]:
    """For each a folder's name, with as many of its parents as tell it from the others."""
    parts = [
        Path(os.path.abspath(path)).parts[1:] if (path := _local(address)) else tuple(re.findall(r"[\w.@-]+", address))  # noqa: PTH100
        for address in addresses
    ]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len(set(found := [each[-depth:] for each in parts])) == len(parts):
            return [Path("-".join(each)) for each in found]
    raise RefusedError("Two of these tokenizers have the same name. Apply the recipe to them one at a time.")
