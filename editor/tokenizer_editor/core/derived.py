"""Remembering what was worked out from an immutable object, for as long as that object lives."""

from collections.abc import Callable, Hashable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

S = TypeVar("S")
P = ParamSpec("P")
T = TypeVar("T")


def derived(work_out: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Unlike `lru_cache`, it keeps no closed document alive. The result must not refer to its source."""
    results: WeakKeyDictionary[S, dict[Hashable, T]] = WeakKeyDictionary()

    def remembering(source: S, /, *arguments: P.args, **options: P.kwargs) -> T:
        known, key = results.setdefault(source, {}), (arguments, *options.items())
        if key not in known:
            known[key] = work_out(source, *arguments, **options)
        return known[key]

    return remembering


class cached(Generic[T]):
    """`functools.cached_property` without the lock that, up to Python 3.11, all instances share.

    That lock makes the window wait for other threads, and a process forked while it is held waits for ever.
    """

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        # Threads that race all get the first one's result.
        value: T = vars(instance).setdefault(self._work_out.__name__, self._work_out(instance))
        return value
