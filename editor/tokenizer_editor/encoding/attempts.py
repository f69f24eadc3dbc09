"""Loading changed copies of a folder that failed, within a limit."""

import time
from collections.abc import Sequence

from ..core.cancel import Cancel
from ..core.snapshot.snapshot import Snapshot
from .loader import Loader
from .worker.protocol import Attempt

MOST_ATTEMPTS = 60
MOST_SECONDS = 60.0


class OutOfAttemptsError(Exception):
    """The search has had all its loads, or all its time."""


class Attempts:
    """One search's loads. `part` is a model's config or its processor, or None for the tokenizer."""

    def __init__(self, part: str | None, texts: Sequence[str], cancel: Cancel | None) -> None:
        self.part, self.texts, self._cancel = part, texts, cancel
        self._left, self._deadline = MOST_ATTEMPTS, time.monotonic() + MOST_SECONDS

    def load(self, loader: Loader, snapshot: Snapshot) -> Attempt:
        if self._cancel:
            self._cancel.check()
        seconds = self._deadline - time.monotonic()
        if self._left <= 0 or seconds <= 0:
            raise OutOfAttemptsError
        self._left -= 1
        found = loader.attempt(snapshot, self.part, self.texts, seconds, self._cancel)
        if time.monotonic() >= self._deadline:  # It was cut short, which proves nothing.
            raise OutOfAttemptsError
        return found
