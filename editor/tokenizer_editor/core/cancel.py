"""Stopping a long job: a flag that one thread raises and another obeys, and holding Ctrl+C back."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from .errors import CancelledError


class Cancel(Event):
    def check(self) -> None:
        if self.is_set():
            raise CancelledError

    def renewed(self) -> "Cancel":
        """Stop the jobs that obey this flag, and give another for those to come."""
        self.set()
        return Cancel()


@contextmanager
def uninterrupted(cancel: Cancel | None = None) -> Iterator[None]:
    """Ctrl+C waits until the end, so that what was written is also known to have been. It sets `cancel` at once."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    received = []

    def note(number: int, _: object) -> None:
        received.append(number)
        if cancel:
            cancel.set()

    handler = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)
