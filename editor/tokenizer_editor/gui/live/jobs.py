"""Work off the window's thread that nobody waits for, where only the latest matters."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from ...core.errors import CancelledError, EditorError
from . import last_error
from .threads import in_background

T = TypeVar("T")
# Any pass over this many tokens is done within the time that the window may stall.
FEW_TOKENS = 12_000


def single_shot(parent: QObject, milliseconds: int, action: Callable[[], object]) -> QTimer:
    """A timer to restart on every change, so that `action` runs once they pause."""
    timer = QTimer(parent, singleShot=True, interval=milliseconds)
    timer.timeout.connect(action)
    return timer


class LatestJob(QObject):
    """Runs one job at a time. A job that a newer one has overtaken is skipped, or its result dropped."""

    # Whether a result is on its way.
    working = Signal(bool)

    def __init__(self, parent: QObject, keep_overtaken: bool = False) -> None:
        super().__init__(parent)
        self._keep_overtaken = keep_overtaken
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object], Callable[[str], object] | None] | None = None
        self._running = False
        self._wanted = True

    @property
    def is_idle(self) -> bool:
        return not self._running

    def submit(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        self._waiting = (work, done, failed)
        self._wanted = self._keep_overtaken
        if not self._running:
            self._start()
        self.working.emit(True)

    def pass_over(self, tokens: int, work: Callable[[], T], done: Callable[[T], object]) -> None:
        """A pass over a table: at once if it is small, and otherwise as a job."""
        if tokens > FEW_TOKENS:
            self.submit(work, done)
        else:
            self.drop()
            done(work())

    def drop(self) -> None:
        self._waiting, self._wanted = None, False
        self.working.emit(False)

    def _start(self) -> None:
        assert self._waiting
        (work, done, failed), self._waiting = self._waiting, None
        self._running = self._wanted = True
        in_background(self, work, partial(self._deliver, done, failed))

    def _deliver(
        self, done: Callable[[T], object], failed: Callable[[str], object] | None, future: "Future[T]"
    ) -> None:
        wanted, self._running = self._wanted, False
        if self._waiting:
            self._start()
        elif wanted:
            self.working.emit(False)
        error = future.exception()
        if not wanted or isinstance(error, CancelledError):
            return
        if isinstance(error, EditorError) and failed:
            last_error.note(error)
            failed(str(error))
        else:
            done(future.result())
