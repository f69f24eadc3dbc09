"""Keeping a copy as private as its source. Windows has no such modes: there a file takes its folder's."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from .source import Source

_GROUP, _OTHERS = 0o070, 0o007


def copy_permissions(original: Path, copy: Path) -> None:
    """For a file that takes another's place."""
    if sys.platform != "win32":
        status = original.stat()
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copymode(original, copy)


def restrict(copy: Path, source: Source, name: str = "") -> None:
    """Take away each right that the source's file or subfolder of this name does not give. The owner keeps all.

    A file that the source lacks goes by the tokenizer's own files, since it tells as much.
    """
    if sys.platform == "win32" or source.folder is None:
        return
    original = source.folder / source.disk_name(name)
    stand_ins = [source.folder] if copy.is_dir() else [source.folder / source.disk_name(n) for n in source.digests]
    status, allowed = copy.stat(), 0o777
    between = (folder for folder in original.parents if folder.is_relative_to(source.folder))
    for path in filter(Path.exists, [*([original] if original.exists() else stand_ins), *between]):
        allowed &= _given_by(path, status.st_gid, as_way_in=path.is_dir() and not copy.is_dir())
    with suppress(PermissionError):  # Some file systems have one mode for all their files.
        copy.chmod(stat.S_IMODE(status.st_mode) & (allowed | ~(_GROUP | _OTHERS)))


def _given_by(path: Path, group: int, as_way_in: bool) -> int:
    """To the copy's group and to others. A folder gives a file's rights to whoever may enter it."""
    status = path.stat()
    mode = status.st_mode
    if as_way_in:
        mode = _GROUP * bool(mode & stat.S_IXGRP) | _OTHERS * bool(mode & stat.S_IXOTH)
    return mode if status.st_gid == group else (mode & _OTHERS) * 0o011
