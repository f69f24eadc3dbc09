"""Renaming files. Windows refuses that for one that another program has open."""

import sys
import time
from pathlib import Path

# A virus scanner, an indexer or one of the editor's own threads lets go within this time.
_PATIENCE_SECONDS = 2 if sys.platform == "win32" else 0


def move(path: Path, target: Path) -> None:
    """Over any file that is there."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            path.replace(target)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)
        else:
            return


def is_held_open(path: Path) -> bool:
    """Whether it could not be replaced for that reason. Giving it its own name tells, and changes nothing."""
    if sys.platform == "win32" and path.exists():
        try:
            move(path, path)
        except OSError as error:  # Any other fault is for the save itself to report.
            return isinstance(error, PermissionError)
    return False
