"""A forked process has its parent's objects, but not its threads or children, and any lock may be held for good."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import isfunction
from typing import Protocol, TypeVar
from weakref import WeakSet

T = TypeVar("T")


class ForkAware(Protocol):
    def start_anew_after_fork(self) -> None: ...


_followers: "WeakSet[ForkAware]" = WeakSet()
_gate = threading.Condition()
# The thread of each call that has begun, and the threads that wait to fork.
_calls: dict[object, int] = {}
_forking: set[int] = set()


def follow_forks(follower: ForkAware) -> None:
    _followers.add(follower)


@contextmanager
def holding_off_forks() -> Iterator[None]:
    """A call may hold locks that are not ours, such as an import's or pydantic's. So a fork waits for it to end."""
    call, thread = object(), threading.get_ident()
    try:
        with _gate:
            _gate.wait_for(lambda: not _forking or thread in _calls.values())
            _calls[call] = thread
        yield
    finally:
        with _gate:
            _calls.pop(call, None)
            _gate.notify_all()


def calls_hold_off_forks(cls: type[T]) -> type[T]:
    for name, member in list(vars(cls).items()):
        if isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(holding_off_forks()(member.fget)))
        elif isfunction(member):
            setattr(cls, name, holding_off_forks()(member))
    return cls


def _before_fork() -> None:
    _gate.acquire()
    _forking.add(thread := threading.get_ident())
    _gate.wait_for(lambda: set(_calls.values()) <= {thread})


def _after_fork_in_parent() -> None:
    _forking.discard(threading.get_ident())
    _gate.notify_all()
    _gate.release()


def _after_fork_in_child() -> None:
    _forking.clear()
    _gate.release()


def _start_followers_anew() -> None:
    for follower in list(_followers):
        follower.start_anew_after_fork()


def make_forks_wait_for_calls() -> None:
    """The newest hook runs first. Ours must wait for the calls before a library's takes a lock that they need."""
    if sys.platform != "win32":
        from concurrent.futures import ThreadPoolExecutor  # noqa: F401

        from filelock import FileLock  # noqa: F401

        os.register_at_fork(
            before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
        )


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_followers_anew)
