"""Remembering what was worked out from an immutable object, for as long as that object lives."""

from collections.abc import Callable, Hashable
from typing import Concatenate, ParamSpec, TypeVar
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
