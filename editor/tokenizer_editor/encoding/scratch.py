"""Private temporary folders, which a later run clears if their process was killed."""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PREFIX, _LOCK, _CONTENTS = "tokenizer-editor-stage-", "owner.lock", "files"


def _lock_of(folder: Path) -> "BaseFileLock":
    from filelock import FileLock  # Slow to import, and a command that loads nothing seldom needs it.

    return FileLock(folder / _LOCK, timeout=0, thread_local=False)


def _remove(folder: Path, lock: "BaseFileLock", owner: int) -> None:
    if owner == os.getpid():  # A forked process leaves its parent's folder alone.
        lock.release(force=True)
        shutil.rmtree(folder, ignore_errors=True)


class ScratchFolder:
    """Deleted by `remove`, or with the object. Its lock is held until then, or until the process ends."""

    def __init__(self) -> None:
        root = Path(tempfile.mkdtemp(prefix=_PREFIX))
        lock = _lock_of(root)
        self.remove = weakref.finalize(self, _remove, root, lock, os.getpid())
        lock.acquire()
        self.path = root / _CONTENTS
        self.path.mkdir()


def clear_abandoned() -> None:
    with suppress(OSError):
        # A folder with no contents yet may be about to take its lock.
        for contents in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_CONTENTS}"):
            with suppress(OSError):  # It is in use, or another user's.
                with _lock_of(contents.parent):
                    pass
                shutil.rmtree(contents.parent)
