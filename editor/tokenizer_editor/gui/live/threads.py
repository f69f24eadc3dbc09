"""The one way from a background thread back to the window's."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from ...core.errors import LoaderUnavailableError
from ...encoding.threads import start_daemon

T = TypeVar("T")
Delivery = tuple[QObject, Callable[["Future[Any]"], object], "Future[Any]"]


class _Courier(QObject):
    """It outlives every window. A thread that emitted on a job's owner could do so while Qt deletes it, and crash."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        # Taken for good before PySide's own exit handler deletes this object too.
        self._in_use = threading.Lock()
        atexit.register(self._in_use.acquire)

    def post(self, delivery: Delivery) -> None:
        with self._in_use:
            self._posted.emit(delivery)

    def _deliver(self, delivery: Delivery) -> None:
        owner, finished, future = delivery
        if isValid(owner):
            finished(future)


_courier = cache(_Courier)


def in_background(
    owner: QObject, work: Callable[[], T], finished: Callable[["Future[T]"], object], head_start: float = 0
) -> None:
    """`finished` is called on the window's thread, unless `owner` is gone by then. The head start is in seconds."""
    courier = _courier()
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        courier.post((owner, finished, future))

    try:
        start_daemon(run).join(head_start)
    except LoaderUnavailableError as error:
        future.set_exception(error)
        courier.post((owner, finished, future))
