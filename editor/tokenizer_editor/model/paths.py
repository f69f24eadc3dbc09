"""Paths as users type them."""

import os
import sys
from pathlib import Path


def typed_path(text: str) -> Path:
    """Path.expanduser raises on “~name” if there is no such user, though a file may be called that."""
    if sys.platform == "win32":  # Explorer's “Copy as path” adds quotes, which no name there can hold.
        text = text.strip('"')
    return Path(os.path.expanduser(text))  # noqa: PTH111
