"""Makes a fork wait for the calls of the Python interface that other threads are in.

A forked process gets its parent's locks, but not the threads that would release them. A call may hold locks that are
not ours, such as an import's or pydantic's, so checking the process id is not enough.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from inspect import isfunction
from typing import TypeVar

T = TypeVar("T")

_gate = threading.Condition()
# The thread of each call that has begun, and the threads that wait to fork.
_calls: dict[object, int] = {}
_forking: set[int] = set()


@contextmanager
def holding_off_forks() -> Iterator[None]:
    """Marks one call, as a `with` block or as `@holding_off_forks()`. Calls may nest. The first sets the fork hook."""
    call, thread = object(), threading.get_ident()
    try:
        with _gate:
            _register_hook()
            _gate.wait_for(lambda: not _forking or thread in _calls.values())
            _calls[call] = thread
        yield
    finally:
        with _gate:
            _calls.pop(call, None)
            _gate.notify_all()


def calls_hold_off_forks(cls: type[T]) -> type[T]:
    """Marks each method and property that the class itself has by now. A base class needs its own decorator."""
    for name, member in list(vars(cls).items()):
        if isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(holding_off_forks()(member.fget)))
        elif isfunction(member):
            setattr(cls, name, holding_off_forks()(member))
    return cls


@cache
def _register_hook() -> None:
    if sys.platform != "win32":
        # The newest hook runs first. These libraries' hooks take locks that a call needs, so ours must be newer.
        from concurrent.futures import ThreadPoolExecutor  # noqa: F401

        from filelock import FileLock  # noqa: F401

        os.register_at_fork(before=_wait_for_calls, after_in_parent=_resume_parent, after_in_child=_resume_child)


def _wait_for_calls() -> None:
    _gate.acquire()
    _forking.add(thread := threading.get_ident())
    _gate.wait_for(lambda: set(_calls.values()) <= {thread})


def _resume_parent() -> None:
    _forking.discard(threading.get_ident())
    _gate.notify_all()
    _gate.release()


def _resume_child() -> None:
    _forking.clear()
    _gate.release()
