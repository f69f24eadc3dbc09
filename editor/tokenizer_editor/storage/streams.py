"""Reading a small file whole, and copying a large one a block at a time, with progress and a way to stop."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from ..core import limits
from ..core.errors import UnreadableError, as_unreadable
from ..core.formats.text import POINTER

# How much of a tensor is in memory at a time.
BLOCK_BYTES = 4 << 20
# It is told how many more bytes have been written, and raises to stop the job.
Meter = Callable[[int], None]
# Progress then tells what is really on disk, and Cancel never waits for gigabytes to get there.
_SYNC_BYTES = 128 << 20
_BUFFER_BYTES = 1 << 20


def check_file_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise UnreadableError(name, f"it has {size >> 20:,} MB; the limit is {limits.FILE_BYTES >> 20} MB.")


def read_bytes(path: Path) -> bytes:
    with as_unreadable(path):
        if path.exists() and not path.is_file():
            raise UnreadableError(path.name, "this is not a regular file.")
        check_file_size(path.name, path.stat().st_size)
        return path.read_bytes()


def is_pointer(path: Path) -> bool:
    """Whether Git LFS has left a note in a large file's place."""
    return path.is_file() and path.stat().st_size < 1024 and path.read_bytes().startswith(POINTER)


def read_block(name: str, stream: BinaryIO, size: int) -> bytes:
    if len(block := stream.read(size)) < size:
        raise UnreadableError(name, "it was cut off while it was being read.")
    return block


class Writer:
    def __init__(self, stream: BinaryIO, meter: Meter) -> None:
        self._stream, self._meter, self._unsynced = stream, meter, 0

    def write(self, data: bytes, position: int | None = None) -> None:
        if position is not None:
            self._stream.seek(position)
        self._stream.write(data)
        self._unsynced += len(data)
        if self._unsynced >= _SYNC_BYTES:
            self.sync()
        self._meter(len(data))

    def copy(self, source: BinaryIO, start: int, size: int, position: int) -> None:
        source.seek(start)
        if position != self._stream.tell():  # A seek empties the buffer, which joins single rows into large writes.
            self._stream.seek(position)
        while size > 0:
            block = read_block(os.path.basename(source.name), source, min(size, BLOCK_BYTES))  # noqa: PTH119
            self.write(block)
            if len(block) == BLOCK_BYTES:
                self._release_cache()  # The disk then writes this block while the next is read.
            size -= len(block)

    def prepare(self, start: int, size: int) -> None:
        """Before many small writes there. Linux would otherwise read each one's page from the disk by itself."""
        if sys.platform == "linux":
            for place in range(start, start + size, _BUFFER_BYTES):
                os.posix_fadvise(self._stream.fileno(), place, _BUFFER_BYTES, os.POSIX_FADV_WILLNEED)

    def sync(self) -> None:
        self._stream.flush()
        os.fsync(self._stream.fileno())
        self._unsynced = 0
        self._release_cache()  # The check then reads the disk, and the copy pushes nothing else out of the cache.

    def _release_cache(self) -> None:
        """Linux drops the pages that are on disk, and starts to write the others."""
        if sys.platform == "linux":
            os.posix_fadvise(self._stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def writing(path: Path, mode: Literal["new", "begun"], meter: Meter) -> Iterator[Writer]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb", _BUFFER_BYTES) if mode == "new" else path.open("r+b") as stream:
        yield (writer := Writer(stream, meter))
        writer.sync()


def reading(path: Path) -> BinaryIO:
    """So that a file that cannot be read is not reported as one that cannot be written."""
    with as_unreadable(path):
        return path.open("rb")
