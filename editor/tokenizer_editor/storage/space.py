"""Whether a write fits on its disk, and within the limit for a file."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from ..core import limits
from ..core.errors import RefusedError
from ..core.phrases import size_text


def nearest_folder(path: Path) -> Path:
    """The one whose disk would hold it."""
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.is_dir())


def free_space(path: Path) -> int:
    return shutil.disk_usage(nearest_folder(path)).free


def check_space(path: Path, size: int) -> None:
    if size and (free := free_space(path)) < size:
        raise RefusedError(
            f"This needs {size_text(size)} in {path}, where only {size_text(free)} are free. Nothing was changed."
        )


def check_sizes(contents: Mapping[str, bytes]) -> None:
    for name, data in contents.items():
        if len(data) > limits.FILE_BYTES:
            raise RefusedError(f"{name} would have {len(data) >> 20} MB; the limit is {limits.FILE_BYTES >> 20} MB.")
