"""Keeping a copy as private as its source. Windows has no such modes: there a file takes its folder's."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_GROUP, _OTHERS = 0o070, 0o007
# It is given a new file, and the name of that file's original.
Restrict = Callable[[Path, str], None]


def set_mode(path: Path, mode: int) -> None:
    with suppress(PermissionError):  # Some file systems have one mode for all their files.
        path.chmod(stat.S_IMODE(mode))


def copy_permissions(original: Path, copy: Path) -> None:
    """For a file that takes another's place."""
    if sys.platform != "win32":
        status = original.stat()
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copymode(original, copy)


def restrict(copy: Path, folder: Path, name: str, stand_ins: Iterable[str]) -> None:
    """Take from a copy each right that the file or subfolder of this `name` in `folder` does not give.

    The owner keeps all. A file with no original goes by the `stand_ins`, since it tells as much as they do.
    """
    if sys.platform == "win32":
        return
    original = folder / name
    others = [folder] if copy.is_dir() else [folder / each for each in stand_ins]
    status, allowed = copy.stat(), 0o777
    between = (each for each in original.parents if each.is_relative_to(folder))
    for path in filter(Path.exists, [*([original] if original.exists() else others), *between]):
        allowed &= _given_by(path, status.st_gid, as_way_in=path.is_dir() and not copy.is_dir())
    set_mode(copy, status.st_mode & (allowed | ~(_GROUP | _OTHERS)))


def _given_by(path: Path, group: int, as_way_in: bool) -> int:
    """To the copy's group and to others. A folder gives a file's rights to whoever may enter it."""
    status = path.stat()
    mode = status.st_mode
    if as_way_in:
        mode = _GROUP * bool(mode & stat.S_IXGRP) | _OTHERS * bool(mode & stat.S_IXOTH)
    return mode if status.st_gid == group else (mode & _OTHERS) * 0o011
