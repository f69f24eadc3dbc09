"""Replacing several files in a folder, all or nothing.

New and old copies are first written to a work folder. Renaming the journal into place is the
point of no return: from then on, whoever next opens the folder finishes the job. A save that
meets an error renames the journal again, which turns the same procedure into a rollback.

A weight file is too large to copy twice or to hash. The old one is moved into the work folder instead, and where
each version lies tells how far the save has come.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from ..formats import names
from ..formats.weight_files import is_inside
from ..model.errors import RefusedError, UnreadableError
from .renaming import delete, move
from .source import digest

WORK = ".tokenizer-editor-save"
# Version 2 adds "moved". A journal without that is still written as version 1.
JOURNAL_VERSIONS = (1, 2)
_JOURNALS = {"new": "forward.json", "old": "backward.json"}
_LOCK_SECONDS = 10
_BUSY = "Another editor is saving this folder. Try again in a moment."
_ENDS_BYTES = 1 << 20
Entries = dict[str, dict[str, str | None]]


@dataclass(frozen=True)
class Streamed:
    """Files that `write` puts into the folder that it is given, `size` bytes in all. It may raise to stop the save."""

    names: Collection[str] = ()
    size: int = 0
    write: Callable[[Path], object] = lambda _: None


NOTHING_STREAMED = Streamed()

if sys.platform == "win32":

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        import tempfile

        from filelock import FileLock, Timeout

        name = f"tokenizer-editor-{digest(os.fsencode(os.path.normcase(folder.resolve())))[:16]}.lock"
        lock = FileLock(Path(tempfile.gettempdir()) / name, timeout=_LOCK_SECONDS)
        try:
            lock.acquire()
        except Timeout:
            raise RefusedError(_BUSY) from None
        except OSError:
            pass  # A broken temporary folder must not keep a model from opening.
        try:
            yield
        finally:
            lock.release()

else:

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """Lock the folder itself: that leaves no file behind, and a killed process lets go."""
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            deadline = time.monotonic() + _LOCK_SECONDS
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise RefusedError(_BUSY) from None
                    time.sleep(0.02)
                    continue
                except OSError:
                    pass  # Some network file systems have no locks.
                break
            yield
        finally:
            os.close(descriptor)


@contextmanager
def locked_and_whole(folder: Path) -> Iterator[tuple[str, ...]]:
    """Hold the folder's lock, with any interrupted save dealt with. Yields what the user should be told."""
    try:
        with locked(folder):
            yield _recover(folder)
    except OSError as error:
        raise UnreadableError(str(folder), f"{error.strerror or error}.") from None


def is_interrupted(folder: Path) -> bool:
    return any((folder / WORK / journal).exists() for journal in _JOURNALS.values())


def write_durably(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    # Windows and some file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # There, all that was synced so far may still be in the drive's own cache.
                import fcntl

                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def check_writable(path: Path, what: str) -> None:
    """For `replace_file`, after any missing folders are made."""
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK) or existing.is_dir() == (existing == path):
        raise UnreadableError(str(path), f"{what} cannot be written there.")


def replace_file(path: Path, data: bytes) -> None:
    """One rename is atomic by itself."""
    partial = path.with_name(f".{path.name}.partial-save")
    try:
        partial.unlink(missing_ok=True)
        write_durably(partial, data)
        if path.exists():
            copy_permissions(path, partial)
        move(partial, path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise


def replace_files(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed = NOTHING_STREAMED) -> None:
    """Write, or with None delete, every file or none. The caller holds the lock."""
    work = folder / WORK
    try:
        _prepare(folder, files, streamed)
    except BaseException:
        with suppress(OSError):
            (work / _JOURNALS["new"]).unlink(missing_ok=True)
            shutil.rmtree(work)
        raise
    try:
        _finish(folder, "new")
    except BaseException:
        with suppress(OSError):
            move(work / _JOURNALS["new"], work / _JOURNALS["old"])
            _finish(folder, "old")
            _clear(work)
        raise
    with suppress(OSError):
        _clear(work, streamed.names)


def _prepare(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed) -> None:
    work = folder / WORK
    work.mkdir(exist_ok=not work.is_symlink())  # See _clear.
    for side in _JOURNALS:
        (work / side).mkdir()
    streamed.write(work / "new")
    entries, moved = {}, {}
    for name in streamed.names:
        moved[name] = {"old": fingerprint(folder / name), "new": fingerprint(work / "new" / name)}
        if moved[name]["old"]:
            copy_permissions(folder / name, work / "new" / name)
    for name, new in files.items():
        target = folder / name
        old = target.read_bytes() if target.exists() else None
        for side, data in (("old", old), ("new", new)):
            if data is not None:
                write_durably(work / side / name, data)
                if old is not None:
                    copy_permissions(target, work / side / name)
        entries[name] = {
            "old": None if old is None else digest(old),
            "new": None if new is None else digest(new),
        }
    journal = {"version": 2, "files": entries, "moved": moved} if moved else {"version": 1, "files": entries}
    write_durably(work / "draft.json", json.dumps(journal).encode())
    for side in _JOURNALS:
        sync_folder(work / side)
    move(work / "draft.json", work / _JOURNALS["new"])
    sync_folder(work)


def fingerprint(path: Path) -> str | None:
    """Its size and both its ends. That tells a file which someone else has put there from ours."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head, size = stream.read(_ENDS_BYTES), stream.seek(0, os.SEEK_END)
        stream.seek(max(size - _ENDS_BYTES, 0))
        return f"{size}:{digest(head + stream.read())}"


def copy_permissions(original: Path, copy: Path) -> None:
    if sys.platform != "win32":
        status = original.stat()
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copymode(original, copy)


def _read_journal(folder: Path, side: str) -> tuple[Entries, Entries]:
    """The journal came with the folder, so it is trusted no more than any other file in it."""
    path, roots = folder / WORK / _JOURNALS[side], [folder / WORK / each for each in _JOURNALS]
    try:
        journal = json.loads(path.read_bytes())
        entries, moved = (
            {name: {s: entry[s] for s in _JOURNALS} for name, entry in listed.items()}
            for listed in (journal["files"], journal.get("moved", {}))
        )
        inside = all(
            (names.is_member(name) if name in entries else is_inside(name))
            and all((parent := (root / name).parent).resolve() == parent for root in (folder, *roots))
            and not any((root / name).is_symlink() for root in roots)
            for name in (*entries, *moved)
        )
        if journal["version"] in JOURNAL_VERSIONS and inside:
            return entries, moved
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise UnreadableError(
        str(path),
        f"this record of an interrupted save is not valid. {WORK} may hold the only copy of a file; "
        "keep those you want, then delete that folder.",
    )


def _finish(folder: Path, side: str) -> Collection[str]:
    """Bring every file to its `side` version, and name the weight files. Doing it twice is harmless."""
    (entries, moved), work = _read_journal(folder, side), folder / WORK
    now = {name: digest((folder / name).read_bytes()) if (folder / name).exists() else None for name in entries}
    now |= {name: fingerprint(folder / name) for name in moved}
    for name, entry in (entries | moved).items():
        is_set_aside = name in moved and now[name] is None and (work / "old" / name).exists()
        if now[name] not in entry.values() and not is_set_aside:
            raise UnreadableError(
                name,
                f"a save was interrupted, and this file has changed since. The old and new files are in {WORK}; "
                "keep those you want, then delete that folder.",
            )
    for name, entry in moved.items():
        if (work / side / name).exists():
            if side == "new" and now[name]:
                _move(folder / name, work / "old" / name)
            _move(work / side / name, folder / name)
        elif entry[side] is None:
            delete(folder / name)
    for name, entry in entries.items():
        if now[name] != entry[side] and entry[side] is None:
            delete(folder / name)
        elif now[name] != entry[side]:
            _move(work / side / name, folder / name)
    sync_folder(folder)
    return moved.keys()


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    move(path, target)


def _clear(work: Path, set_aside: Collection[str] = ()) -> None:
    """On Windows, weights that a program has mapped stay until it ends. So they first make way for the next save."""
    for journal in _JOURNALS.values():
        (work / journal).unlink(missing_ok=True)
    for path in filter(Path.exists, (work / "old" / name for name in set_aside)):
        move(path, work / f"replaced-{uuid4().hex}")
    shutil.rmtree(work, ignore_errors=True)


def _recover(folder: Path) -> tuple[str, ...]:
    work = folder / WORK
    if work.is_symlink() or not work.is_dir():
        return ()
    side = next((side for side, journal in _JOURNALS.items() if (work / journal).is_file()), None)
    moved = _finish(folder, side) if side else ()
    with suppress(OSError):
        _clear(work, moved)
    if side == "new":
        return ("A save of this folder had been interrupted, and has now been completed.",)
    return ("A save of this folder had been interrupted, and has been rolled back.",) if side else ()
