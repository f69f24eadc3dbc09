"""Keeping real loaders, and the list of problems, in step with the document."""

import threading
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Signal

from ..checks.problem import Problem
from ..checks.rules.loading import loaded_ids
from ..checks.runner import by_severity, read_problems, run_problems, with_origins
from ..encoding.loaders import Loaders
from ..encoding.pool import Pool
from ..model.cancel import Cancel
from ..model.errors import CancelledError
from ..snapshot.snapshot import Snapshot
from .background import Latest, Pause
from .document import Document

CONFIRM_AFTER_MS = 500
_CHECK_MS = 150


def _close_in_background(loaders: Loaders | None) -> None:
    if loaders:
        threading.Thread(target=loaders.close, daemon=True).start()


class Track(QObject):
    """Loads the latest snapshot in fresh children, while the previous ones go on answering."""

    changed = Signal()
    stopped_or_resumed = Signal()

    def __init__(self, parent: QObject, pool: Pool) -> None:
        super().__init__(parent)
        self.loaders: Loaders | None = None
        # A load that could not start, and the user's Stop. Both last until `resume` or the next edit.
        self.error, self.is_stopped = "", False
        self.python: str | None = None
        self.target: Snapshot | None = None
        self._pool = pool
        self._cancel = Cancel()
        self._jobs = Latest(self, keep_overtaken=True)
        self._pause = Pause(self, CONFIRM_AFTER_MS, self._load)

    @property
    def is_exact(self) -> bool:
        return self.loaders is not None and (self.loaders.snapshot, self.loaders.python) == (self.target, self.python)

    @property
    def is_halted(self) -> bool:
        return self.is_stopped or bool(self.error)

    @property
    def _can_preview(self) -> bool:
        return bool(self.target and self.loaders and self.loaders.working.can_preview(self.target))

    def follow(self, snapshot: Snapshot | None, again: bool = False) -> None:
        if snapshot is self.target and not again:
            return
        self.target, self.error = snapshot, ""
        self._set_stopped(False)
        if snapshot is None:
            self._cancel = self._cancel.renewed()
            _close_in_background(self.loaders)
            self.loaders = None
        self._pause.stop()
        if again or not self._can_preview:
            self._load()
        elif snapshot and not self.is_exact:
            self._pause.restart(snapshot)  # While the quick way keeps the preview right, the real load can wait.
        self.changed.emit()

    def stop(self) -> None:
        self._pause.stop()
        self._cancel = self._cancel.renewed()
        self._set_stopped(True)
        self.changed.emit()

    def resume(self) -> None:
        self.error = ""
        self._set_stopped(False)
        if not self.is_exact:
            self._load()
        self.changed.emit()

    def _set_stopped(self, is_stopped: bool) -> None:
        if is_stopped != self.is_stopped:
            self.is_stopped = is_stopped
            self.stopped_or_resumed.emit()

    def _load(self) -> None:
        snapshot, pool, python, cancel = self.target, self._pool, self.python, self._cancel
        # A load that only confirms the quick way leaves a core free for the window.
        is_confirming = self._can_preview

        def load() -> Loaders:
            assert snapshot
            cancel.check()
            loaders = Loaders(snapshot, pool, python, cancel, one_at_a_time=is_confirming)
            loaders.outlive_cancel()
            if cancel.is_set():
                loaders.close()
                raise CancelledError
            return loaders

        if snapshot:
            self._jobs.submit(load, self._loaded, partial(self._failed, snapshot, python))

    def _loaded(self, loaders: Loaders) -> None:
        # Changing over to a load that edits have overtaken would only hold up the preview of those edits.
        if self.target is None or (self._can_preview and loaders.snapshot is not self.target):
            _close_in_background(loaders)
            return
        _close_in_background(self.loaders)
        if self.loaders is None:
            self._pool.warm_up()  # The first edit's load should not wait for an import.
        self.loaders, self.error = loaders, ""
        self.changed.emit()

    def _failed(self, snapshot: Snapshot, python: str | None, message: str) -> None:
        if (snapshot, python) == (self.target, self.python):
            self.error = message
            self.changed.emit()

    def close(self) -> None:
        self._pause.stop()
        self.target = None
        self._cancel.set()
        self._jobs.drop()
        if self.loaders:
            self.loaders.close()
        self.loaders = None


@dataclass(frozen=True)
class _Findings:
    snapshot: Snapshot | None
    problems: list[Problem]
    # For each token that some loader numbers differently, what to say beside its id.
    drift: dict[str, str]


@dataclass
class _Round:
    """The checks begun since the last change to the document. The next change stops them."""

    overtaken: Cancel = field(default_factory=Cancel)
    has_read: bool = False
    loaders: Loaders | None = None


class Monitor(QObject):
    """Rules that read the files follow a pause in the edits; those that run the tokenizer, a real load."""

    changed = Signal()

    def __init__(self, document: Document, track: Track, pool: Pool) -> None:
        super().__init__(document)
        self._document, self._track, self._pool = document, track, pool
        self._read = self._ran = _Findings(None, [], {})
        self._saved_read = self._saved_ran = _Findings(None, [], {})
        self._round = _Round()
        self._cancel = Cancel()
        self._reading, self._running = Latest(self), Latest(self)
        self._pause = Pause(self, _CHECK_MS, self._check)
        document.changed.connect(self._start_over)
        track.stopped_or_resumed.connect(self._on_stop_or_resume)
        track.changed.connect(lambda: self._pause.restart(document.snapshot))
        self._pause.restart(document.snapshot)

    @property
    def problems(self) -> list[Problem]:
        return by_severity([*self._read.problems, *self._ran.problems])

    @property
    def drift(self) -> dict[str, str]:
        return self._ran.drift

    @property
    def is_current(self) -> bool:
        return self._read.snapshot is self._ran.snapshot is self._document.snapshot

    def can_fix(self, problem: Problem) -> bool:
        """A fix is worked out for one snapshot, and may not suit a later one."""
        snapshot = self._document.snapshot
        return any(found.snapshot is snapshot and problem in found.problems for found in (self._read, self._ran))

    def _on_stop_or_resume(self) -> None:
        self._cancel = self._cancel.renewed()
        self._start_over()

    def _start_over(self) -> None:
        self._round.overtaken.set()
        self._round = _Round()
        self._pause.restart(self._document.snapshot)
        self.changed.emit()

    def _check(self) -> None:
        if self._track.is_stopped:
            return
        if not self._round.has_read:
            self._round.has_read = True
            self._check_files()
        self._check_loaders()

    def _check_files(self) -> None:
        snapshot, saved, overtaken = self._document.snapshot, self._document.saved, self._round.overtaken

        def check() -> _Findings:
            problems = read_problems(snapshot, overtaken)
            if self._saved_read.snapshot is not saved:
                self._saved_read = _Findings(saved, problems if snapshot is saved else read_problems(saved), {})
            return _Findings(snapshot, with_origins(problems, snapshot, self._saved_read.problems, saved), {})

        self._reading.submit(check, self._show_read)

    def _check_loaders(self) -> None:
        loaders, saved = self._track.loaders, self._document.saved
        if loaders is None or loaders is self._round.loaders:
            return
        # What the saved state has is worth knowing after any edit: it tells old problems from new.
        is_baseline = loaders.snapshot is saved and self._saved_ran.snapshot is not saved
        if not (self._track.is_exact or is_baseline):
            return
        self._round.loaders, python, cancel = loaders, self._track.python, self._cancel
        overtaken = cancel if is_baseline else self._round.overtaken

        def check() -> _Findings:
            snapshot, problems = loaders.snapshot, run_problems(loaders, overtaken)
            if snapshot is saved:
                self._saved_ran = _Findings(saved, problems, {})
            elif problems and self._saved_ran.snapshot is not saved:
                with Loaders(saved, self._pool, python, cancel) as original:
                    self._saved_ran = _Findings(saved, run_problems(original), {})
            drift = {
                name: f"written {snapshot.id_of(name)}, {'not loaded' if i is None else f'loads as {i}'}"
                for loader in reversed(loaders.real)
                for name, i in loaded_ids(snapshot, loader).items()
            }
            return _Findings(
                snapshot,
                with_origins(problems, snapshot, [*self._saved_read.problems, *self._saved_ran.problems], saved),
                drift,
            )

        self._running.submit(check, self._show_ran, lambda message: self._show_ran(_not_run(loaders.snapshot, message)))

    def _show_read(self, findings: _Findings) -> None:
        self._read = findings
        self.changed.emit()

    def _show_ran(self, findings: _Findings) -> None:
        self._ran = findings
        self.changed.emit()

    def close(self) -> None:
        self._pause.stop()
        self._cancel.set()
        self._round.overtaken.set()
        self._reading.drop()
        self._running.drop()


def _not_run(snapshot: Snapshot, cause: str) -> _Findings:
    return _Findings(snapshot, [Problem("check-not-run", "warning", "", f"The loaders could not be run. {cause}")], {})
