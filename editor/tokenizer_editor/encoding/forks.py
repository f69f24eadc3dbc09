"""A forked process has its parent's objects, but not its threads or children, and any lock may be held for good."""

import os
import sys
import threading
from contextlib import ExitStack
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def start_anew_after_fork(self) -> None: ...


_followers: "WeakSet[ForkAware]" = WeakSet()
_awaited: "WeakSet[threading.RLock]" = WeakSet()
_forking = threading.RLock()
_held = ExitStack()


def lock_that_forks_wait_for() -> "threading.RLock":
    """Work under it may hold locks that are not ours, such as an import's. So a fork waits for that work to end."""
    _awaited.add(lock := threading.RLock())
    return lock


def follow_forks(follower: ForkAware) -> None:
    _followers.add(follower)


def _before_fork() -> None:
    for lock in [_forking, *_awaited]:
        _held.enter_context(lock)


def _let_go() -> None:
    _held.pop_all().close()


def _after_fork() -> None:
    _let_go()
    for follower in list(_followers):
        follower.start_anew_after_fork()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_let_go, after_in_child=_after_fork)
