"""A background job that takes long enough to say how far it has come, and to be stopped."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from ...core.cancel import Cancel
from ...core.progress import Bytes
from ...encoding.context import Context
from ...encoding.pool import Pool
from ..live.jobs import LatestJob

T = TypeVar("T")
_POLL_MS = 100


class LongJob(LatestJob):
    """`tell` gets its progress. A job that is overtaken or dropped is cancelled."""

    def __init__(self, parent: QWidget, pool: Pool, tell: Callable[[str], object]) -> None:
        super().__init__(parent)
        self._pool, self._cancel = pool, Cancel()
        # The job's thread writes its progress here, and a timer shows it.
        self._status = [""]
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(lambda: tell(self._status[0]))
        self.working.connect(self._on_working)

    @property
    def is_working(self) -> bool:
        return self._poll.isActive()

    def start(
        self,
        message: str,
        work: Callable[[Context], T],
        done: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        self._cancel = cancel = self._cancel.renewed()
        self._status = status = [message]

        def progress(message: str, amount: Bytes | None = None) -> None:
            status[0] = f"{message} {amount}" if amount else message

        self.submit(partial(work, Context(self._pool, None, progress, cancel)), done, failed)

    def _on_working(self, is_working: bool) -> None:
        if is_working:
            self._poll.start()
        else:
            self._poll.stop()
            self._cancel.set()
