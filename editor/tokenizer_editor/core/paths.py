"""Paths as users type them."""

import os
import sys
from pathlib import Path


def typed_path(text: str) -> Path:
    """A file may be called “~name”. Path.expanduser raises if there is no such user, and Windows makes one up."""
    if sys.platform == "win32":
        text = text.strip('"')  # Explorer's “Copy as path” adds quotes, which no name there can hold.
        if Path(text).parts[:1] != ("~",):
            return Path(text)
    return Path(os.path.expanduser(text))  # noqa: PTH111
