"""Keeping unsaved edits on disk, and finding those that a crashed window left."""

import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from PySide6.QtCore import QObject, Signal

from ...storage.backups import RECOVERY, RowNotes
from ...storage.renaming import move
from ...storage.source import Source
from .document import LiveDocument
from .jobs import LatestJob, single_shot

_DELAY_MS = 300
# Writing a large table takes long, so it is done less often.
_TOKENS_A_MILLISECOND = 50


def _lock_for(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def discard(path: Path) -> None:
    for suffix in (".zip", ".partial", ".lock"):
        with suppress(OSError):
            path.with_suffix(suffix).unlink()


def set_aside(path: Path) -> Path:
    """Stop offering a bundle, without destroying it."""
    kept = path.parent / "not-restored" / path.name
    with suppress(OSError):
        kept.parent.mkdir(exist_ok=True)
        move(path, kept)
        discard(path)
    return kept


def orphans() -> Iterator[Path]:
    """A living window holds the lock on its own file."""
    for path in RECOVERY.paths():
        try:
            with _lock_for(path):
                pass
        except (Timeout, OSError):
            continue
        yield path


class RecoveryWriter(QObject):
    failed = Signal(str)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.path = RECOVERY.folder / f"{uuid.uuid4().hex}.zip"
        self._document = document
        self._owner = _lock_for(self.path)
        self._writing = threading.Lock()
        # So that an earlier state is never written after a later one, or after closing.
        self._turns, self._last_turn = count(), 0
        self._jobs = LatestJob(self)
        self._timer = single_shot(self, _DELAY_MS, lambda: self._jobs.submit(self._writer(), self._report))
        document.changed.connect(self._on_edit)
        if document.state.is_modified:  # A file was mended before it opened.
            self._on_edit()

    def _on_edit(self) -> None:
        # Not restarted by each edit, or steady work would never be kept.
        if not self._timer.isActive():
            self._timer.start(_DELAY_MS + len(self._document.snapshot.table.tokens) // _TOKENS_A_MILLISECOND)

    def keep_now(self) -> bool:
        return not self._writer()()

    def _writer(self) -> Callable[[], str]:
        state, turn = self._document.state, next(self._turns)
        snapshot, source = state.snapshot, state.source
        if not state.is_modified:
            return partial(self._write, turn, source, None)

        def render_and_write() -> str:
            # Pasted text has no source to read again.
            stored = snapshot.stored_files
            changed = state.changed_in(snapshot) if source.address else list(stored)
            files = {name: stored[name].data if name in stored else None for name in changed}
            rows = RowNotes(state.history.id_map, state.unsaved.restarted, set_aside=state.unsaved.set_aside)
            return self._write(turn, source, files, rows)

        return render_and_write

    def _write(
        self, turn: int, source: Source, files: Mapping[str, bytes | None] | None, rows: RowNotes | None = None
    ) -> str:
        """Only this part makes closing wait. Rendering a large table takes far longer."""
        with self._writing:
            if turn < self._last_turn:
                return ""
            self._last_turn = turn
            try:
                if files is None:
                    self.path.unlink(missing_ok=True)
                    return ""
                RECOVERY.made_folder()
                if not self._owner.is_locked:
                    self._owner.acquire()
                RECOVERY.keep(source, files, self.path, rows)
            except OSError as error:
                return f"Unsaved edits cannot be kept for crash recovery: {error.strerror}."
            return ""

    def _report(self, message: str) -> None:
        if message:
            self.failed.emit(message)

    def close(self) -> None:
        self._timer.stop()
        self._jobs.drop()
        with self._writing:
            self._last_turn = sys.maxsize
            self._owner.release(force=True)
            discard(self.path)
