"""Children are used again: a warm one has spent seconds importing transformers."""

import os
import threading
from collections import defaultdict
from contextlib import AbstractContextManager, suppress

from ..core.errors import LoaderUnavailableError
from .child import Child
from .scratch import clear_abandoned

_MOST_SPARES = 2


class Pool(AbstractContextManager["Pool"]):
    """Lends out children, to any thread. In a forked process it leaves the parent's alone, and starts others."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._idle: list[Child] = []
        self._taken: set[Child] = set()
        self._is_closed = False
        clear_abandoned()

    @property
    def _lock(self) -> threading.Lock:
        """One for each process: a load can outlast an interrupted call, and hold the parent's during a fork."""
        return self._locks[os.getpid()]

    def _spares(self, python: str | None, warm: bool) -> list[Child]:
        return [child for child in self._idle if (child.python, child.is_warm) == (python, warm) and child.is_usable]

    def warm_up(self, warm: bool = True) -> None:
        """Start a spare, if there is none. If that fails, so will the first load, which says why."""
        with self._lock, suppress(LoaderUnavailableError):
            if not self._is_closed and not self._spares(None, warm):
                self._idle.append(Child(warm=warm))

    def check_open(self) -> None:
        if self._is_closed:
            raise LoaderUnavailableError("The editor has been closed, so it can no longer run the loaders.")

    def take(self, python: str | None = None, warm: bool = True) -> Child:
        with self._lock:
            self.check_open()
            for dead in [child for child in self._idle if not child.is_usable]:
                self._idle.remove(dead)
                dead.close()
            child = next(iter(self._spares(python, warm)), None)
            if child:
                self._idle.remove(child)
            else:
                child = Child(python, warm)
            self._taken.add(child)
            return child

    def give_back(self, child: Child) -> None:
        with self._lock:
            self._taken.discard(child)
            has_room = len(self._spares(child.python, child.is_warm)) < _MOST_SPARES and not self._is_closed
            if has_room and child.is_usable and not child.is_busy:
                child.tell("unload")
                self._idle.append(child)
                return
        child.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            children, self._idle, self._taken = [*self._idle, *self._taken], [], set()
        for child in children:
            child.close()

    def __exit__(self, *_: object) -> None:
        self.close()
