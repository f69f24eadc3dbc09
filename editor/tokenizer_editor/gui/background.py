"""Work off the window's thread: jobs where only the latest matters, and jobs that the user waits for."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from ..model.cancel import Cancel
from ..model.errors import CancelledError, EditorError
from ..model.progress import Progress
from ..snapshot.snapshot import Snapshot
from .widgets import STRETCH, button, column, label, row, single_shot

T = TypeVar("T")
_BLOCK_SECONDS = 0.015
PROGRESS_AFTER_MS = 400
# Any pass over this many tokens is done within the time that the window may stall.
_FEW_TOKENS = 12_000
_RETRY_MS = 100
_TOKENS_A_MILLISECOND = 100
# The jobs that the user is waiting for. Any other job would take the interpreter lock from them.
_awaited: "set[Future[Any]]" = set()


def _settle(future: "Future[T]", work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


class Latest(QObject):
    """Runs one job at a time. A job that a newer one has overtaken is skipped, or its result dropped."""

    # Whether a result is on its way.
    working = Signal(bool)
    _finished = Signal(object)

    def __init__(self, parent: QObject, keep_overtaken: bool = False) -> None:
        super().__init__(parent)
        self._keep_overtaken = keep_overtaken
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object], Callable[[str], object] | None] | None = None
        self._running = False
        self._wanted = True
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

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

    def drop(self) -> None:
        self._waiting, self._wanted = None, False
        self.working.emit(False)

    def _start(self) -> None:
        assert self._waiting
        (work, done, failed), self._waiting = self._waiting, None
        self._running = self._wanted = True

        def run() -> None:
            future: Future[Any] = Future()
            _settle(future, work)
            with suppress(RuntimeError):  # The window closed meanwhile.
                self._finished.emit((future, done, failed))

        threading.Thread(target=run, daemon=True).start()

    def _deliver(self, finished: Any) -> None:
        future, done, failed = finished
        wanted, self._running = self._wanted, False
        if self._waiting:
            self._start()
        elif wanted:
            self.working.emit(False)
        error = future.exception()
        if not wanted or isinstance(error, CancelledError):
            return
        if isinstance(error, EditorError) and failed:
            failed(str(error))
        else:
            done(future.result())


class Pause(QObject):
    """Runs an action that can wait: once it has not been restarted for a while, and no job is being waited for."""

    def __init__(self, parent: QObject, milliseconds: int, action: Callable[[], object]) -> None:
        super().__init__(parent)
        self._milliseconds, self._action = milliseconds, action
        self._timer = single_shot(self, milliseconds, self._fire)

    def restart(self, snapshot: Snapshot) -> None:
        """The larger the table, the longer the action would get in the way of a next edit, so the longer it waits."""
        self._timer.start(self._milliseconds + len(snapshot.table.tokens) // _TOKENS_A_MILLISECOND)

    def stop(self) -> None:
        self._timer.stop()

    def _fire(self) -> None:
        if _awaited:
            self._timer.start(_RETRY_MS)
        else:
            self._action()


class _ProgressDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, cancel: Cancel) -> None:
        super().__init__(parent)
        self._cancel = cancel
        self.setWindowTitle("Working")
        self.setModal(True)
        self.setMinimumWidth(420)
        self.status, bar = label(), QProgressBar(maximum=0, textVisible=False)
        bar.setAccessibleName("Progress")
        self._button = button("Cancel", self.reject)
        self.setLayout(
            column(label(title, wrap=True, bold=True), self.status, bar, row(STRETCH, self._button), margin=14)
        )

    def reject(self) -> None:
        self._cancel.set()
        self._button.setEnabled(False)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        self.reject()


def wait_for(parent: QWidget, title: str, work: Callable[[Progress, Cancel], T], writes: bool = False) -> T:
    """Run a job while the window keeps painting, with progress and Cancel if it takes long.

    A cancelled job is abandoned, unless it `writes`: then it is awaited, so that its outcome is known.
    """
    future: Future[T] = Future()
    cancel, messages = Cancel(), [""]
    thread = threading.Thread(target=_settle, args=(future, lambda: work(messages.append, cancel)), daemon=True)
    late = time.monotonic() + PROGRESS_AFTER_MS / 1000
    thread.start()
    thread.join(_BLOCK_SECONDS)

    def spin(is_over: Callable[[], bool], flags: QEventLoop.ProcessEventsFlag) -> None:
        loop, timer = QEventLoop(), QTimer(interval=5)
        timer.timeout.connect(lambda: loop.quit() if is_over() else None)
        timer.start()
        _awaited.add(future)
        try:
            while not is_over():
                loop.exec(flags)
                thread.join(0.001)
        finally:
            _awaited.remove(future)
            timer.stop()

    if not future.done():
        spin(lambda: future.done() or time.monotonic() > late, QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    if not future.done():
        dialog = _ProgressDialog(parent, title, cancel)

        def is_over() -> bool:
            dialog.status.setText("Cancelling…" if cancel.is_set() else messages[-1])
            return future.done() or (cancel.is_set() and not writes)

        dialog.show()
        spin(is_over, QEventLoop.ProcessEventsFlag.AllEvents)
        dialog.accept()
        dialog.deleteLater()
    if not writes:
        cancel.check()
    return future.result()


def over_tokens(parent: QWidget, title: str, tokens: int, work: Callable[[], T]) -> T:
    """Do a pass over a table: at once if it is small, and otherwise as `wait_for` does."""
    return work() if tokens <= _FEW_TOKENS else wait_for(parent, title, lambda *_: work())
