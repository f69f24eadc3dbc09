"""Listing the files of a folder that make up its tokenizer."""

from pathlib import Path

from ..core.errors import as_unreadable
from ..core.formats import names


def member_names(folder: Path) -> list[str]:
    """An optional file that is a link to nothing is left out, as loaders leave it out."""
    return [name for name in _names_in(folder) if name in names.ESSENTIAL or (folder / name).exists()]


def broken_links(folder: Path) -> list[str]:
    return [name for name in _names_in(folder) if not (folder / name).exists()]


def _names_in(folder: Path) -> list[str]:
    with as_unreadable(folder):
        found = [path.name for path in folder.iterdir()]
        for inner in [name for name in found if names.holds_members(name) and (folder / name).is_dir()]:
            found += [f"{inner}/{path.name}" for path in (folder / inner).iterdir()]
    return sorted(name for name in found if names.is_member(name) and not (folder / name).is_dir())


def is_tokenizer_folder(path: Path) -> bool:
    return path.is_dir() and bool(names.SIGNS_OF_A_TOKENIZER & set(member_names(path)))
