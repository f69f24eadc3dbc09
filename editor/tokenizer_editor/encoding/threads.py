"""Threads that start only where a memory limit leaves room for them.

One that gets its stack, but no memory for its first call, dies before it reports in, and `Thread.start` waits for ever.
"""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from ..core.errors import LoaderUnavailableError

P = ParamSpec("P")
T = TypeVar("T")
_USUAL_STACK_BYTES = 8 << 20
_SPARE_BYTES = 4 << 20
# glibc reserves this much address space for a new thread if it can, which may leave none.
_ARENA_BYTES = 64 << 20
_SPARE_BESIDE_ARENA = 256 << 10
# Two threads must not both count on the same room. By process id, since a fork may find its parent's lock held.
_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)


def limit_text(limit: int) -> str:
    return f"This process is limited to {limit >> 20:,} MB (see ulimit)."


def _require_room() -> None:
    if sys.platform == "linux":
        import resource

        stack, _ = resource.getrlimit(resource.RLIMIT_STACK)
        for kind, column in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
            if (limit := resource.getrlimit(kind)[0]) >= 0:
                used = int(Path("/proc/self/statm").read_bytes().split()[column]) * resource.getpagesize()
                left = limit - used - (stack if stack > 0 else _USUAL_STACK_BYTES)
                goes_to_arena = kind == resource.RLIMIT_AS and 0 <= left - _ARENA_BYTES < _SPARE_BESIDE_ARENA
                if left < _SPARE_BYTES or goes_to_arena:
                    raise LoaderUnavailableError(f"The editor has run out of memory. {limit_text(limit)}")


def _with_room(start: Callable[[], T]) -> T:
    """Call `start`, which starts one thread. Raises LoaderUnavailableError if there is no room, or it is refused."""
    with _locks[os.getpid()]:
        with suppress(OSError):  # There may be no /proc.
            _require_room()
        try:
            return start()
        except RuntimeError as error:
            raise LoaderUnavailableError(f"The editor could not start a thread: {error}.") from None


class ThreadPool(ThreadPoolExecutor):
    """Only its first `size` jobs are taken to need a thread, so it is of size 1, or has a thread for each job."""

    def __init__(self, size: int, name: str) -> None:
        super().__init__(size, name)
        self._unstarted = size

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        hand_over = partial(super().submit, fn, *args, **kwargs)
        if self._unstarted <= 0:
            return hand_over()
        future = _with_room(hand_over)
        self._unstarted -= 1
        return future


def start_daemon(work: Callable[[], object]) -> threading.Thread:
    _with_room((thread := threading.Thread(target=work, daemon=True)).start)
    return thread
