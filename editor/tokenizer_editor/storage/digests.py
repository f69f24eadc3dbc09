"""Telling files apart by their contents."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digests_of(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: digest(data) for name, data in contents.items()}


_ENDS_BYTES = 1 << 20


def fingerprint(path: Path) -> str | None:
    """Its size and both its ends. That tells a file which someone else has put there from ours."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head, size = stream.read(_ENDS_BYTES), stream.seek(0, os.SEEK_END)
        stream.seek(max(size - _ENDS_BYTES, 0))
        return f"{size}:{digest(head + stream.read())}"
