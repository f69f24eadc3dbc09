"""Holding background work back while the user is editing."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from .document import LiveDocument

_RETRY_MS = 100
_TOKENS_A_MILLISECOND = 100


class QuietTimer(QTimer):
    """Runs an action that can wait: once it has not been restarted for a while, and the queue is idle."""

    def __init__(self, document: LiveDocument, milliseconds: int, action: Callable[[], object]) -> None:
        super().__init__(document, singleShot=True)
        self._document, self._milliseconds, self._action = document, milliseconds, action
        self.timeout.connect(self._fire)

    def restart(self) -> None:
        """The larger the table, the longer the action would get in the way of a next edit, so the longer it waits."""
        self.start(self._milliseconds + len(self._document.snapshot.table.tokens) // _TOKENS_A_MILLISECOND)

    def _fire(self) -> None:
        if self._document.queue.is_idle:
            self._action()
        else:
            self.start(_RETRY_MS)
