"""Writing a snapshot to disk: into a new folder or GGUF, or over the files that it came from."""

import os
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..core import limits
from ..core.cancel import Cancel
from ..core.errors import HalfSavedError, RefusedError, UnreadableError
from ..core.formats import names
from ..core.phrases import size_text
from ..core.progress import Progress
from ..features.gguf.file import GgufFile
from ..features.gguf.header import read_header
from ..features.gguf.source import write_around
from . import backups, hub_cache, transaction
from .permissions import restrict
from .renaming import is_held_open, move
from .source import Source, digest, digests_of
from .transaction import NOTHING_STREAMED, Streamed

# Finder and Explorer leave these in a folder that they show as empty.
_NO_CONTENTS = (".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", transaction.WORK)
# A virus scanner may be reading a large new file, and giving up would throw the whole export away.
_SCAN_SECONDS = 60


class ChangedOnDiskError(RefusedError):
    """Someone else has written to the folder since it was read."""

    def __init__(self, files: Iterable[str]) -> None:
        super().__init__(f"{', '.join(files)} changed on disk after this tokenizer was opened. Nothing was written.")


class ExportInsteadError(RefusedError):
    """The source cannot be written to."""

    def __init__(self, reason: str, place: str = "folder") -> None:
        super().__init__(f"This tokenizer cannot be saved in place. {reason} Export it to a new {place} instead.")


@contextmanager
def uninterrupted(cancel: Cancel | None = None) -> Iterator[None]:
    """Ctrl+C waits until the end, so that what was written is also known to have been. It sets `cancel` at once."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    received = []

    def note(number: int, _: object) -> None:
        received.append(number)
        if cancel:
            cancel.set()

    handler = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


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


def is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(inside.name in _NO_CONTENTS for inside in path.iterdir())


def check_target(target: Path, is_file: bool = False) -> None:
    if hub_cache.is_cached(target.resolve()):
        raise RefusedError(f"{target} is inside the Hub cache. Choose a folder of your own.")
    try:
        if is_file and (target.is_symlink() or target.exists()):
            raise RefusedError(f"{target} exists. A GGUF is written to a new file, so choose a name that is free.")
        if target.exists() and not is_empty_folder(target):
            raise RefusedError(f"{target} is not empty. Choose a new or empty folder.")
    except OSError as error:
        raise _failed(target, error) from None


def write_new_folder(
    target: Path, contents: Mapping[str, bytes], source: Source, streamed: Streamed = NOTHING_STREAMED
) -> None:
    """The folder appears whole or not at all, and is no more open than `source`."""
    check_target(target)
    target = target.resolve()
    try:
        if target.is_dir() and not _can_be_swapped(target):
            # Filled like a save in place instead.
            with transaction.locked_and_whole(target):
                check_target(target)
                _replace_files(target, contents, streamed, source)
            return
        with _partial_export(target) as (partial, usual_mode):
            check_space(target, _size_with(streamed, contents.values()))
            streamed.write(partial)
            for name, data in contents.items():
                transaction.write_durably(partial / name, data)
            for path in partial.rglob("*"):
                restrict(path, source, path.relative_to(partial).as_posix())
            _set_mode(partial, target.stat().st_mode if target.is_dir() else usual_mode)
            restrict(partial, source)
            transaction.sync_folder(partial)
            move(partial, target, _SCAN_SECONDS)
            transaction.sync_folder(target.parent)
    except OSError as error:
        raise _failed(target, error) from None


def write_new_gguf(target: Path, source: Source, header: bytes, progress: Progress, cancel: Cancel | None) -> None:
    """The file appears whole or not at all."""
    assert source.gguf
    check_target(target, is_file=True)
    try:
        GgufFile.parse(header)
    except UnreadableError as error:
        raise RefusedError(f"The editor could not open this export again. {error}") from None
    try:
        with source.gguf.open("rb") as tensors:
            old = read_header(source.name, tensors)
            if changed := source.changed_in({names.GGUF: old.to_bytes()}):
                raise ChangedOnDiskError(changed)
            with _partial_export(target) as (partial, _):
                check_space(target, source.gguf.stat().st_size + len(header) - old.size)
                write_around(tensors, old, header, partial / target.name, progress, cancel)
                restrict(partial / target.name, source, names.GGUF)
                with transaction.locked(target.parent):
                    check_target(target, is_file=True)
                    move(partial / target.name, target, _SCAN_SECONDS)
                transaction.sync_folder(target.parent)
    except OSError as error:
        if error.filename == str(source.gguf):
            raise UnreadableError(source.address, f"{error.strerror}. The export needs its tensors.") from None
        raise _failed(target, error) from None


def _size_with(streamed: Streamed, files: Iterable[bytes | None]) -> int:
    """Small files alone are quicker to try than to reckon."""
    return streamed.size and streamed.size + sum(len(data or b"") for data in files)


@contextmanager
def _partial_export(target: Path) -> Iterator[tuple[Path, int]]:
    """A private folder to fill, and the mode that a new one has here. Other exports beside it need not wait."""
    partial = target.with_name(f".{target.name}.partial-export")
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with transaction.locked(target.parent):
            if partial.is_dir():  # A killed export has left it, unless its lock is still held.
                with transaction.locked(partial):
                    shutil.rmtree(partial, ignore_errors=True)
            check_target(target)
            partial.mkdir()
            stack.callback(shutil.rmtree, partial, ignore_errors=True)
            stack.enter_context(transaction.locked(partial))
        mode = partial.stat().st_mode
        _set_mode(partial, mode & ~0o077)
        yield partial, mode


def _can_be_swapped(folder: Path) -> bool:
    """Windows renames nothing over a folder, and other systems only over one with nothing in it."""
    in_use = folder == Path.cwd() or os.path.ismount(folder) or any(folder.iterdir())
    return sys.platform != "win32" and not in_use and os.access(folder.parent, os.W_OK)


def _set_mode(folder: Path, mode: int) -> None:
    with suppress(PermissionError):  # Some file systems have one mode for all their files.
        folder.chmod(stat.S_IMODE(mode))


def check_in_place(
    source: Source, contents: Mapping[str, bytes], streamed: Iterable[str] = (), stale: Collection[str] = ()
) -> Path:
    """Refuse early what `write_in_place` would refuse."""
    if source.read_only or source.folder is None:
        raise ExportInsteadError(source.read_only or "It has no folder.", "file" if source.gguf else "folder")
    if source.lone and (others := sorted(contents.keys() - {source.lone[0]})):
        raise ExportInsteadError(f"It is a lone file, and these edits also need {', '.join(others)}.")
    written = [*(name for name, data in contents.items() if digest(data) != source.digests.get(name)), *streamed]
    for name in written:
        path = source.folder / source.disk_name(name)
        if path.is_symlink() or path.parent.is_symlink():
            raise ExportInsteadError(f"{name} is a link to a file that others may share.")
        if not os.access(path if path.exists() else source.folder, os.W_OK):
            raise ExportInsteadError(f"{name} is read-only.")
    for name in stale:
        if (parent := (source.folder / name).parent).resolve() != parent or not os.access(parent, os.W_OK):
            raise ExportInsteadError(f"{name} would keep the old rows, and cannot be set aside where it is.")
    for name in [*written, *stale, *source.digests.keys() - contents.keys()]:
        if is_held_open(source.folder / source.disk_name(name)):
            raise ExportInsteadError(f"Another program has {name} open, and Windows cannot replace it until that ends.")
    return source.folder


def check_unchanged(source: Source, on_disk: Mapping[str, bytes], contents: Mapping[str, bytes]) -> None:
    """Nobody's work is at risk where the disk already has what would be written."""
    if on_disk != contents and (changed := source.changed_in(on_disk)):
        raise ChangedOnDiskError(changed)


def write_in_place(
    source: Source,
    contents: Mapping[str, bytes],
    way_back: Callable[[], backups.RowNotes],
    streamed: Streamed = NOTHING_STREAMED,
) -> tuple[Source, list[str]]:
    """Returns the source as it now is, and what the user should be told. `way_back` is kept for a later restore."""
    folder = check_in_place(source, contents, streamed.names, streamed.renamed)
    notices = []
    with transaction.locked_and_whole(folder):
        before = source.read()
        check_unchanged(source, before, contents)
        files = {
            name: contents.get(name) for name in sorted({*before, *contents}) if before.get(name) != contents.get(name)
        }
        for name in files.keys() - before.keys():
            if (folder / source.disk_name(name)).exists():
                raise ExportInsteadError(f"{name} would replace a file whose name differs only in case, or a folder.")
        after = replace(source, digests=digests_of(contents))
        if files or streamed.names:
            if source.lone:
                try:
                    transaction.replace_file(folder / source.lone[1], contents[source.lone[0]])
                except OSError as error:
                    raise _failed(folder / source.lone[1], error) from None
            else:
                _replace_files(folder, files, streamed, source)
            try:
                backups.PREVIOUS.keep(after, {name: before.get(name) for name in files}, rows=way_back())
            except OSError as error:
                notices.append(f"The previous version could not be kept: {error.strerror}.")
    return after, notices


def _replace_files(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed, source: Source) -> None:
    try:
        check_space(folder, _size_with(streamed, [*files.values()] * 2))
        transaction.replace_files(folder, files, streamed, source)
    except OSError as error:
        if transaction.is_interrupted(folder):
            raise HalfSavedError(
                f"{folder} could not be written: {error.strerror or error}. It may be half saved: once that is put "
                "right, open it again here, which completes the save or rolls it back."
            ) from None
        raise _failed(folder, error) from None


def _failed(path: Path, error: OSError) -> RefusedError:
    return RefusedError(f"{path} could not be written: {error.strerror or error}. Nothing was changed.")
