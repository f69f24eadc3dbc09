"""A forked process has its parent's objects, but not its threads or children, and any lock may be held for good."""

import os
import sys
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def start_anew_after_fork(self) -> None: ...


_followers: "WeakSet[ForkAware]" = WeakSet()


def follow_forks(follower: ForkAware) -> None:
    _followers.add(follower)


def _after_fork() -> None:
    for follower in list(_followers):
        follower.start_anew_after_fork()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
