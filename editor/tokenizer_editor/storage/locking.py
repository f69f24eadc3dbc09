"""Locking a folder against other editors, in any process."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import RefusedError
from .digests import digest

_LOCK_SECONDS = 10
_BUSY = "Another editor is saving this folder. Try again in a moment."


if sys.platform == "win32":

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        import tempfile

        from filelock import FileLock, Timeout

        name = f"tokenizer-editor-{digest(os.fsencode(os.path.normcase(folder.resolve())))[:16]}.lock"
        lock = FileLock(Path(tempfile.gettempdir()) / name, timeout=_LOCK_SECONDS)
        try:
            lock.acquire()
        except Timeout:
            raise RefusedError(_BUSY) from None
        except OSError:
            pass  # A broken temporary folder must not keep a model from opening.
        try:
            yield
        finally:
            lock.release()

else:

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """Lock the folder itself: that leaves no file behind, and a killed process lets go."""
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            deadline = time.monotonic() + _LOCK_SECONDS
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise RefusedError(_BUSY) from None
                    time.sleep(0.02)
                    continue
                except OSError:
                    pass  # Some network file systems have no locks.
                break
            yield
        finally:
            os.close(descriptor)
