"""Listing the files of a folder that make up its tokenizers."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import as_unreadable
from ..core.formats import layouts, names


def member_names(folder: Path) -> list[str]:
    """An optional file that is a link to nothing is left out, as loaders leave it out."""
    return [name for name in _names_in(folder) if name in names.ESSENTIAL or (folder / name).exists()]


def broken_links(folder: Path) -> list[str]:
    return [name for name in _names_in(folder) if not (folder / name).exists()]


def _names_in(folder: Path) -> list[str]:
    with as_unreadable(folder):
        depth = 3 if any((folder / name).is_file() for name in (names.PIPELINE_INDEX, names.SENTENCE_MODULES)) else 0
        return layouts.members_of(list(_files_in(folder, depth)))


def _files_in(folder: Path, depth: int, prefix: str = "") -> Iterator[str]:
    """Only of the subfolders that may hold members, since a dataset beside a model may have a million files."""
    for entry in list(os.scandir(folder)):
        name, path = prefix + entry.name, Path(entry.path)
        if not entry.is_dir():
            yield name
        elif _may_hold_members(path, name, depth):
            yield from _files_in(path, depth - 1, f"{name}/")


def _may_hold_members(path: Path, name: str, depth: int) -> bool:
    if depth < 0 or not names.is_inside(name):
        return False
    # os.path answers for a folder that may not be entered, where pathlib raises.
    signs = [names.ADAPTER_CONFIG, *([names.MODEL_CONFIG, *names.SIGNS_OF_OWN_TOKENIZER] if depth else ())]
    is_module = bool(depth) and layouts.is_module(name)
    return names.holds_members(path.name) or is_module or any(os.path.isfile(path / each) for each in signs)  # noqa: PTH113


def has_tokenizer(members: list[str]) -> bool:
    return not names.SIGNS_OF_A_TOKENIZER.isdisjoint(members) or layouts.places_among(members) != [layouts.PLAIN]


def is_tokenizer_folder(path: Path) -> bool:
    return path.is_dir() and has_tokenizer(member_names(path))
