"""Renaming and deleting files. Windows refuses both for a file that another program has open."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

# A virus scanner, an indexer or one of the editor's own threads lets go of a small file within this time.
_PATIENCE_SECONDS = 2


def _patiently(change: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            change()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() >= deadline:
                raise
            time.sleep(0.05)
        else:
            return


def move(path: Path, target: Path, seconds: float = _PATIENCE_SECONDS) -> None:
    """Over any file that is there."""
    _patiently(lambda: path.replace(target), seconds)


def delete(path: Path) -> None:
    _patiently(lambda: path.unlink(missing_ok=True), _PATIENCE_SECONDS)


def is_held_open(path: Path) -> bool:
    """Whether it could not be replaced for that reason. Giving it its own name tells, and changes nothing."""
    if sys.platform == "win32" and path.exists():
        try:
            move(path, path)
        except OSError as error:  # Any other fault is for the save itself to report.
            return isinstance(error, PermissionError)
    return False
