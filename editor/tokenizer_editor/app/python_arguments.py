"""Taking paths and lists in the forms that a Python caller gives them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.errors import RefusedError
from ..core.paths import typed_path

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_address(path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise RefusedError(f"A path must be one string or Path, not {type(path).__name__}.")
    if "\0" in (address := os.fsdecode(path)):
        raise RefusedError("A path cannot hold a NUL character.")
    return address


def as_addresses(paths: Any) -> list[str]:
    return list(map(as_address, as_list(paths)))


def as_path(path: PathLike) -> Path:
    return typed_path(as_address(path))
