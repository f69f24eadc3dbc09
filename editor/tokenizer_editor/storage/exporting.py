"""Writing to a new folder, which appears whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import NotWrittenError, RefusedError
from . import hub_cache, transaction
from .durable import sync_folder, write_durably
from .locking import locked
from .permissions import Restrict, set_mode
from .renaming import move
from .space import check_space
from .transaction import NOTHING_STREAMED, Streamed

# Finder and Explorer leave these in a folder that they show as empty.
_NO_CONTENTS = (".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", transaction.WORK)
# A virus scanner may be reading a large new file, and giving up would throw the whole export away.
SCAN_SECONDS = 60


def is_empty_folder(path: Path) -> bool:
    """Whether it is a folder with nothing of the user's in it. Raises OSError if it cannot be listed."""
    return path.is_dir() and all(inside.name in _NO_CONTENTS for inside in path.iterdir())


def check_target(target: Path) -> None:
    """Raise RefusedError for an export's target that holds anything, is in the Hub cache, or cannot be looked at."""
    if hub_cache.is_cached(target.resolve()):
        raise RefusedError(f"{target} is inside the Hub cache. Choose a folder of your own.")
    try:
        if target.exists() and not is_empty_folder(target):
            raise RefusedError(f"{target} is not empty. Choose a new or empty folder.")
    except OSError as error:
        raise NotWrittenError(target, error) from None


def write_new_folder(
    target: Path, contents: Mapping[str, bytes], restrict: Restrict, streamed: Streamed = NOTHING_STREAMED
) -> None:
    """Make `target` a folder of `contents` and the `streamed` files, each with the mode that `restrict` gives it.

    It fills a hidden folder beside `target`, and renames that into place. A RefusedError means that nothing appeared.
    An empty folder that cannot be swapped is filled by a transaction, which may raise HalfSavedError.
    """
    check_target(target)
    target = target.resolve()
    try:
        if target.is_dir() and not _can_be_swapped(target):
            # Filled like a save in place instead.
            with transaction.locked_and_whole(target):
                check_target(target)
                transaction.replace_files(target, contents, streamed, restrict)
            return
        with partial_export(target) as (partial, usual_mode):
            check_space(target, streamed.size_with(contents.values()))
            streamed.write(partial)
            for name, data in contents.items():
                write_durably(partial / name, data)
            for path in partial.rglob("*"):
                restrict(path, path.relative_to(partial).as_posix())
            set_mode(partial, target.stat().st_mode if target.is_dir() else usual_mode)
            restrict(partial, "")
            sync_folder(partial)
            move(partial, target, SCAN_SECONDS)
            sync_folder(target.parent)
    except OSError as error:
        raise NotWrittenError(target, error) from None


@contextmanager
def partial_export(target: Path) -> Iterator[tuple[Path, int]]:
    """Yield a private folder beside `target` to fill, and the mode that a new one has here. It is deleted unless moved.

    Other exports beside it need not wait. Raises RefusedError if `target` is taken or being exported to, and OSError.
    """
    partial = target.with_name(f".{target.name}.partial-export")
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with locked(target.parent):
            if partial.is_dir():  # A killed export has left it, unless its lock is still held.
                with locked(partial):
                    shutil.rmtree(partial, ignore_errors=True)
            check_target(target)
            partial.mkdir()
            stack.callback(shutil.rmtree, partial, ignore_errors=True)
            stack.enter_context(locked(partial))
        mode = partial.stat().st_mode
        set_mode(partial, mode & ~0o077)
        yield partial, mode


def _can_be_swapped(folder: Path) -> bool:
    """Windows renames nothing over a folder, and other systems only over one with nothing in it."""
    in_use = folder == Path.cwd() or os.path.ismount(folder) or any(folder.iterdir())
    return sys.platform != "win32" and not in_use and os.access(folder.parent, os.W_OK)
