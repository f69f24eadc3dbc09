"""Writing single files so that they survive a crash, whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..core.errors import UnreadableError
from .permissions import copy_permissions
from .renaming import move


@contextmanager
def _created(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def write_durably(path: Path, data: bytes) -> None:
    with _created(path) as stream:
        stream.write(data)


def sync_folder(folder: Path) -> None:
    # Windows and some file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # There, all that was synced so far may still be in the drive's own cache.
                import fcntl

                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def check_writable(path: Path, what: str) -> None:
    """For `replace_file`, after any missing folders are made."""
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK) or existing.is_dir() == (existing == path):
        raise UnreadableError(str(path), f"{what} cannot be written there.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream that takes the file's place once it is whole. One rename is atomic by itself."""
    partial = path.with_name(f".{path.name}.partial-save")
    try:
        partial.unlink(missing_ok=True)
        with _created(partial) as stream:
            yield stream
        if path.exists():
            copy_permissions(path, partial)
        move(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def replace_file(path: Path, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)
