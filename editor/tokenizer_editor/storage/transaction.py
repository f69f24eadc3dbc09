"""Replacing several files in a folder, all or nothing.

New and old copies are first written to a work folder. Renaming the journal into place is the
point of no return: from then on, whoever next opens the folder finishes the job. A save that
meets an error renames the journal again, which turns the same procedure into a rollback.

A weight file is too large to copy twice or to hash. The old one is moved into the work folder instead, and where
each version lies tells how far the save has come.

No loader may take a half-saved folder for a model. So the files that every load reads are first replaced by a gate,
which is no JSON, and are put back last. All old weight files go before the first new one comes.
"""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from uuid import uuid4

from ..core.errors import HalfSavedError, NotWrittenError, UnreadableError, as_unreadable
from ..core.formats import names
from .belongings import name_before_stale
from .digests import digest, fingerprint
from .durable import sync_folder, write_durably
from .locking import locked
from .permissions import Restrict, copy_permissions
from .renaming import delete, move
from .space import check_space

WORK = ".tokenizer-editor-save"
# Version 2 adds "moved", and version 3 "renamed" and the gates.
JOURNAL_VERSIONS = (1, 2, 3)
# Loaders raise if they cannot parse one of these. They pass over most other files in silence.
_GATED = (names.CONFIG, names.TOKENIZER, names.MODEL_CONFIG, names.ADAPTER_CONFIG)
_GATE = b"A save of this folder was interrupted. Open the folder in Tokenizer Editor, which completes it.\n"
_JOURNALS = {"new": "forward.json", "old": "backward.json"}
Entries = dict[str, dict[str, str | None]]


@dataclass(frozen=True)
class Streamed:
    """Files that `write` puts into the folder that it is given, `size` bytes in all. It may raise to stop the save.

    `renamed` are the files that they make stale, each with the name that it is set aside under. If it `is_due`,
    `write` is called even where no file changes.
    """

    names: Collection[str] = ()
    size: int = 0
    write: Callable[[Path], object] = lambda _: None
    renamed: Mapping[str, str] = field(default_factory=dict)
    is_due: bool = False

    def size_with(self, files: Iterable[bytes | None]) -> int:
        """The bytes of disk that these and the small `files` need. 0 for small files alone: trying is quicker."""
        return self.size and self.size + sum(len(data or b"") for data in files)


NOTHING_STREAMED = Streamed()


@contextmanager
def locked_and_whole(folder: Path) -> Iterator[tuple[str, ...]]:
    """Hold the folder's lock, after completing or rolling back an interrupted save. Yields notices for the user.

    Raises RefusedError if another editor keeps the lock. Raises UnreadableError for a journal that cannot be replayed,
    and for any OSError, also one from the caller's block.
    """
    with as_unreadable(folder), locked(folder):
        yield _recover(folder)


def replace_files(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed, restrict: Restrict) -> None:
    """Write, or with None delete, every file or none. The caller holds the lock, and `restrict` sets a new file's mode.

    Raises RefusedError for want of space, NotWrittenError after a rollback, and HalfSavedError if that failed too.
    """
    try:
        check_space(folder, streamed.size_with([*files.values()] * 2))
        _commit(folder, files, streamed, restrict)
    except OSError as error:
        if any((folder / WORK / journal).exists() for journal in _JOURNALS.values()):
            raise HalfSavedError(
                f"{folder} could not be written: {error.strerror or error}. It may be half saved: once that is put "
                "right, open it again here, which completes the save or rolls it back."
            ) from None
        raise NotWrittenError(folder, error) from None


def _commit(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed, restrict: Restrict) -> None:
    work = folder / WORK
    try:
        _prepare(folder, files, streamed, restrict)
    except BaseException:
        with suppress(OSError):
            (work / _JOURNALS["new"]).unlink(missing_ok=True)
            shutil.rmtree(work)
        raise
    try:
        _replay_journal(folder, "new")
    except BaseException:
        with suppress(OSError):
            move(work / _JOURNALS["new"], work / _JOURNALS["old"])
            _replay_journal(folder, "old")
            _remove_work_folder(work)
        raise
    with suppress(OSError):
        _remove_work_folder(work, streamed.names)


def _prepare(folder: Path, files: Mapping[str, bytes | None], streamed: Streamed, restrict: Restrict) -> None:
    """Write both versions of each file to the work folder, and then the journal. Until that, nothing has changed."""
    work = folder / WORK
    work.mkdir(mode=0o700, exist_ok=not work.is_symlink())  # See _remove_work_folder.
    for side in _JOURNALS:
        (work / side).mkdir()
    streamed.write(work / "new")
    files, gated = _with_gates(folder, files, len(streamed.names))
    entries = {}
    moved = {
        name: {"old": fingerprint(folder / name), "new": fingerprint(work / "new" / name)} for name in streamed.names
    }
    for name, new in files.items():
        old = (folder / name).read_bytes() if (folder / name).exists() else None
        for side, data in (("old", old), ("new", new)):
            if data is not None:
                write_durably(work / side / name, data)
            if name in gated:  # Now, since a rollback may be for want of space.
                write_durably(_gate(work, side, name), _GATE)
        entries[name] = {"old": None if old is None else digest(old), "new": None if new is None else digest(new)}
    for name, side in product([*moved, *entries], _JOURNALS):
        for copy in filter(Path.exists, (work / side / name, _gate(work, side, name))):
            if (folder / name).exists():
                copy_permissions(folder / name, copy)
            else:
                restrict(copy, name)
    journal = {"version": 3, "files": entries, "moved": moved, "renamed": dict(streamed.renamed)}
    write_durably(work / "draft.json", json.dumps(journal).encode())
    with suppress(PermissionError):  # Whoever may write to the folder may also finish the save.
        shutil.copymode(folder, work)
    for side in _JOURNALS:
        sync_folder(work / side)
    move(work / "draft.json", work / _JOURNALS["new"])
    sync_folder(work)


def _gate(work: Path, side: str, name: str) -> Path:
    return work / f"{side}-gate-{name.replace('/', '-')}"


def _with_gates(
    folder: Path, files: Mapping[str, bytes | None], streamed: int
) -> tuple[Mapping[str, bytes | None], list[str]]:
    """The files to write, and those of them to gate. One rename needs no gate.

    Several need one in the first file that a tokenizer's load reads, even if that file does not change.
    """
    if len(files) + streamed < 2:
        return files, []
    gated = [name for name, data in files.items() if data is not None and name.rpartition("/")[2] in _GATED]
    for name in (names.CONFIG, names.TOKENIZER, names.MODEL_CONFIG):
        if name in gated:
            break
        if name not in files and (path := folder / name).is_file() and not path.is_symlink():
            return {name: path.read_bytes(), **files}, [name, *gated]
    return files, gated


def _read_journal(folder: Path, side: str) -> tuple[Entries, Entries, dict[str, str]]:
    """The journal came with the folder, so it is trusted no more than any other file in it."""
    path, roots = folder / WORK / _JOURNALS[side], [folder / WORK / each for each in _JOURNALS]
    try:
        journal = json.loads(path.read_bytes())
        entries, moved = (
            {name: {s: entry[s] for s in _JOURNALS} for name, entry in listed.items()}
            for listed in (journal["files"], journal.get("moved", {}))
        )
        renamed = dict(journal.get("renamed", {}))
        inside = all(name_before_stale(new) == old for old, new in renamed.items()) and all(
            (names.is_stored_member(name) if name in entries else names.is_inside(name))
            and all((parent := (root / name).parent).resolve() == parent for root in (folder, *roots))
            and not any((root / name).is_symlink() for root in roots)
            for name in (*entries, *moved, *renamed)
        )
        if journal["version"] in JOURNAL_VERSIONS and inside:
            return entries, moved, renamed
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise UnreadableError(
        str(path),
        f"this record of an interrupted save is not valid. {WORK} may hold the only copy of a file; "
        "keep those you want, then delete that folder.",
    )


def _replay_journal(folder: Path, side: str) -> Collection[str]:
    """Bring every file to its `side` version, and return the weight files' names. Doing it twice is harmless.

    Raises UnreadableError, and touches nothing, if a file is neither of the journal's two versions.
    """
    (entries, moved, renamed), work = _read_journal(folder, side), folder / WORK
    now = {name: digest((folder / name).read_bytes()) if (folder / name).exists() else None for name in entries}
    now |= {name: fingerprint(folder / name) for name in moved}
    for name, entry in (entries | moved).items():
        is_set_aside = name in moved and now[name] is None and (work / "old" / name).exists()
        if now[name] not in (*entry.values(), digest(_GATE)) and not is_set_aside:
            raise UnreadableError(
                name,
                f"a save was interrupted, and this file has changed since. The old and new files are in {WORK}; "
                "keep those you want, then delete that folder.",
            )
    coming = [name for name in moved if (work / side / name).exists()]
    is_due = bool(coming) or any(now[name] != entry[side] for name, entry in entries.items())
    for name, entry in entries.items() if is_due else ():
        is_to_come = now[name] == entry["old" if side == "new" else "new"] and (
            entry[side] is None or (work / side / name).exists()
        )
        if is_to_come and (gate := _gate(work, side, name)).is_file() and not gate.is_symlink():
            move(gate, folder / name)
            now[name] = digest(_GATE)
    sync_folder(folder)
    # Loaders fall back on a second copy, so it is aside for as long as a weight file may be missing.
    _rename_all(folder, renamed if side == "new" else {})
    for name, entry in moved.items():
        if side == "new" and name in coming and now[name]:
            _move_making_folders(folder / name, work / "old" / name)
        elif name in coming or entry[side] is None:
            delete(folder / name)
    gated = [name for name in entries if now[name] == digest(_GATE)]
    _put_in_place(
        folder, side, entries, [name for name in entries if now[name] not in (entries[name][side], digest(_GATE))]
    )
    for name in coming:
        _move_making_folders(work / side / name, folder / name)
    _rename_all(folder, {new: old for old, new in renamed.items()} if side == "old" else {})
    sync_folder(folder)
    # The config is last, since no load of the tokenizer gets past it.
    _put_in_place(folder, side, entries, sorted(gated, key=names.CONFIG.__eq__))
    sync_folder(folder)
    return moved.keys()


def _put_in_place(folder: Path, side: str, entries: Entries, files: Iterable[str]) -> None:
    for name in files:
        if entries[name][side] is None:
            delete(folder / name)
        else:
            _move_making_folders(folder / WORK / side / name, folder / name)


def _rename_all(folder: Path, renamed: Mapping[str, str]) -> None:
    for old, new in renamed.items():
        if os.path.lexists(folder / old) and not os.path.lexists(folder / new):
            move(folder / old, folder / new)


def _move_making_folders(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    move(path, target)


def _remove_work_folder(work: Path, set_aside: Collection[str] = ()) -> None:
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
    moved = _replay_journal(folder, side) if side else ()
    with suppress(OSError):
        _remove_work_folder(work, moved)
    if side == "new":
        return ("A save of this folder had been interrupted, and has now been completed.",)
    return ("A save of this folder had been interrupted, and has been rolled back.",) if side else ()
