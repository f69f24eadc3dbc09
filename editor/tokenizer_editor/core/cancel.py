"""A flag that one thread raises and a long job in another obeys."""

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
