"""Work that the user waits for: one job at a time, in order, while the one event loop goes on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from ...core.cancel import Cancel
from ...core.errors import CancelledError, EditorError
from ...core.progress import Bytes, Progress
from . import last_error
from .threads import in_background

T = TypeVar("T")
# Most jobs are over by then, and run faster if the window's thread does not compete with them. No save is.
_HEAD_START_SECONDS = 0.005
_POLL_MS = 25


@dataclass(frozen=True)
class Reply(Generic[T]):
    """Where a job's outcome goes, on the window's thread, unless its `owner` is gone by then."""

    owner: QObject
    done: Callable[[T], object] | None = None
    failed: Callable[[EditorError], object] | None = None
    cancel: Cancel = field(default_factory=Cancel)

    def after_failure(self, action: Callable[[EditorError], object]) -> "Reply[T]":
        """The same reply, which calls `action` too once it has dealt with a failure."""

        def failed(error: EditorError) -> None:
            if self.failed:
                self.failed(error)
            action(error)

        return replace(self, failed=failed)


@dataclass(eq=False)
class Job(Generic[T]):
    """A cancelled job is abandoned, unless it `writes`: then it is awaited, so that its outcome is known.

    `may_start` is asked when its turn comes.
    """

    title: str
    work: Callable[[Progress, Cancel], T]
    reply: Reply[T]
    writes: bool = False
    may_start: Callable[[], bool] = lambda: True
    status: str = ""
    amount: Bytes | None = None

    def report(self, status: str, amount: Bytes | None = None) -> None:
        self.status, self.amount = status, amount


class JobQueue(QObject):
    # Every few moments while a job runs.
    ticked = Signal(object)
    # A job is over, and its reply is about to be given.
    ended = Signal()
    # One that was abandoned has run to its end after all.
    abandoned_ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: deque[Job[Any] | Callable[[], object]] = deque()
        self._running: Job[Any] | None = None
        self._is_replying = False
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._tick)

    @property
    def is_idle(self) -> bool:
        return self._running is None and not self._waiting

    @property
    def has_jobs(self) -> bool:
        return self._running is not None or any(isinstance(turn, Job) for turn in self._waiting)

    def submit(self, job: Job[Any]) -> None:
        self._waiting.append(job)
        self._advance()

    def then(self, action: Callable[[], object]) -> None:
        """Do something on the window's thread once the jobs before it are over: at once, if there are none."""
        self._waiting.append(action)
        self._advance()

    def set_aside(self) -> Callable[[], None]:
        """Take out all that waits. The result puts it back, behind whatever has come since."""
        turns, self._waiting = self._waiting, deque()

        def put_back() -> None:
            self._waiting += turns
            self._advance()

        return put_back

    def close(self) -> None:
        self._waiting.clear()
        self._poll.stop()
        if job := self._running:
            job.reply.cancel.set()
        self._running = None

    def _advance(self) -> None:
        while self._running is None and self._waiting and not self._is_replying:
            turn = self._waiting.popleft()
            if not isinstance(turn, Job):
                try:
                    turn()
                except BaseException:
                    self._advance()
                    raise
            elif turn.may_start():
                self._start(turn)
            else:
                _answer(turn.reply, CancelledError())

    def _start(self, job: Job[Any]) -> None:
        self._running = job
        self._poll.start()
        work = partial(job.work, job.report, job.reply.cancel)
        in_background(self, work, partial(self._deliver, job), 0 if job.writes else _HEAD_START_SECONDS)

    def _tick(self) -> None:
        if (job := self._running) and job.reply.cancel.is_set() and not job.writes:
            self._end(job, CancelledError())
        elif job:
            self.ticked.emit(job)

    def _deliver(self, job: Job[Any], future: "Future[Any]") -> None:
        if job is self._running:
            self._end(job, future.exception() or future)
        else:
            self.abandoned_ended.emit()

    def _end(self, job: Job[Any], outcome: "BaseException | Future[Any]") -> None:
        self._poll.stop()
        self._running = None
        self._is_replying = True
        try:
            self.ended.emit()
            _answer(job.reply, outcome)
        finally:
            self._is_replying = False
            self._advance()


def _answer(reply: Reply[Any], outcome: "BaseException | Future[Any]") -> None:
    is_wanted = isValid(reply.owner)
    if isinstance(outcome, Future):
        if reply.done and is_wanted:
            reply.done(outcome.result())
    elif isinstance(outcome, EditorError) and reply.failed:
        last_error.note(outcome)
        if is_wanted:
            reply.failed(outcome)
    elif not isinstance(outcome, CancelledError):
        if reply.failed and is_wanted:  # So that nothing goes on waiting.
            reply.failed(EditorError("Something unexpected went wrong."))
        raise outcome
