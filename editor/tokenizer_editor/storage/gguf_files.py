"""Telling a GGUF on disk, and writing a new file around the same tensors."""

import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from ..formats.gguf_header import MAGIC, Header
from ..model.cancel import Cancel
from ..model.progress import Bytes, Progress

_CHUNK = 8 << 20


def is_gguf(path: Path) -> bool:
    """Ollama keeps its models under names with no ending."""
    if path.suffix.lower() == ".gguf":
        return True
    with suppress(OSError), path.open("rb") if path.is_file() else BytesIO() as stream:
        return stream.read(len(MAGIC)) == MAGIC
    return False


def write_around(
    tensors: BinaryIO, old: Header, new: bytes, out: BinaryIO, progress: Progress, cancel: Cancel | None
) -> None:
    """Tensors' offsets count from the aligned end of the header, so they hold after a header of any length."""
    size = tensors.seek(0, os.SEEK_END)
    # With a header of the same length, even the padding stays as it was.
    is_in_step = len(new) == old.size
    tensors.seek(old.size if is_in_step else old.data_start)
    out.write(new if is_in_step else new + bytes(-len(new) % old.alignment))
    while chunk := tensors.read(_CHUNK):
        if cancel:
            cancel.check()
        out.write(chunk)
        progress("Copying the tensors…", Bytes(tensors.tell(), size))
    out.flush()
    os.fsync(out.fileno())
