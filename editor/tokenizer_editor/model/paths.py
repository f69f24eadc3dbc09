"""Paths as users type them."""

import os
from pathlib import Path


def typed_path(text: str) -> Path:
    """Path.expanduser raises on “~name” if there is no such user, though a file may be called that."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
