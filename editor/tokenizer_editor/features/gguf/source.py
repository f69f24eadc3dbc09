"""Writing a new GGUF around the same tensors."""

import os
from pathlib import Path
from typing import BinaryIO

from ...core.cancel import Cancel
from ...core.progress import Bytes, Progress
from ..weights.streaming import writing
from .header import Header


def write_around(
    tensors: BinaryIO, old: Header, new: bytes, target: Path, progress: Progress, cancel: Cancel | None
) -> None:
    """Tensors' offsets count from the aligned end of the header, so they hold after a header of any length."""
    size = tensors.seek(0, os.SEEK_END)
    # With a header of the same length, even the padding stays as it was.
    start, head = (old.size, new) if len(new) == old.size else (old.data_start, new + bytes(-len(new) % old.alignment))
    tensors.seek(start)

    def meter(_: int) -> None:
        if cancel:
            cancel.check()
        progress("Copying the tensors…", Bytes(min(tensors.tell(), size), size))

    with writing(target, "new", meter) as writer:
        writer.write(head)
        writer.copy(tensors, start, size - start, len(head))
