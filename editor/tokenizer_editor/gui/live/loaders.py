"""Keeping real loaders in step with the document."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from ...core.cancel import Cancel
from ...core.errors import CancelledError, LoaderUnavailableError
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders, Server
from ...encoding.threads import start_daemon
from .document import LiveDocument
from .jobs import LatestJob
from .quiet_timer import QuietTimer

CONFIRM_AFTER_MS = 500


def _close_in_background(loaders: Loaders | None) -> None:
    if loaders:
        try:
            start_daemon(loaders.close)
        except LoaderUnavailableError:
            loaders.close()


class LiveLoaders(QObject):
    """Loads the latest snapshot in fresh children, while the previous ones go on answering."""

    changed = Signal()
    stopped_or_resumed = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.loaders: Loaders | None = None
        # A load that could not start, and the user's Stop. Both last until `resume` or the next edit.
        self.error, self.is_stopped = "", False
        self.python: str | None = None
        self.server: Server | None = None
        self.target: Snapshot | None = None
        self._pool = document.pool
        self._cancel = Cancel()
        self._jobs = LatestJob(self, keep_overtaken=True)
        self._quiet_timer = QuietTimer(document, CONFIRM_AFTER_MS, self._load)

    @property
    def is_exact(self) -> bool:
        loaders, wanted = self.loaders, (self.target, self.python, self.server)
        return loaders is not None and (loaders.snapshot, loaders.python, loaders.asked_server) == wanted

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
        self._quiet_timer.stop()
        if again or not self._can_preview:
            self._load()
        elif snapshot and not self.is_exact:
            self._quiet_timer.restart()  # While the quick way keeps the preview right, the real load can wait.
        self.changed.emit()

    def stop(self) -> None:
        self._quiet_timer.stop()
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
        is_confirming, server = self._can_preview, self.server

        def load() -> Loaders:
            assert snapshot
            cancel.check()
            loaders = Loaders(snapshot, pool, python, cancel, one_at_a_time=is_confirming, server=server)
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
        self._quiet_timer.stop()
        self.target = None
        self._cancel.set()
        self._jobs.drop()
        if self.loaders:
            self.loaders.close()
        self.loaders = None
