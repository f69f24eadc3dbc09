"""Parsed JSON, and comparing it."""

from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import compress, count
from operator import is_not
from typing import Any

Json = dict[str, Any]


class _Absence(Enum):
    ABSENT = "absent"


# Stands for a key that is not there, where null is a value of its own.
ABSENT: Any = _Absence.ABSENT


def same(one: Any, other: Any) -> bool:
    """Equality that tells 1, 1.0 and true apart."""
    if one is other:
        return True
    if type(one) is not type(other) or one != other:
        return False
    if isinstance(one, dict):
        return all(same(value, other[key]) for key, value in one.items())
    return not isinstance(one, list | tuple) or all(map(same, one, other))


def shared_ends(one: Sequence[Any], other: Sequence[Any]) -> tuple[int, int]:
    """How many of the very same items two lists start with, and how many of the rest they end with."""
    shorter = min(len(one), len(other))
    head = next(compress(count(), map(is_not, one, other)), shorter)
    tail = next(compress(count(), map(is_not, reversed(one), reversed(other))), shorter)
    return head, min(tail, shorter - head)


def consecutive(ids: Iterable[int]) -> list[tuple[int, int]]:
    """Each stretch of ids that follow one another, as its first and one past its last."""
    spans: list[list[int]] = []
    for number in sorted(ids):
        if spans and spans[-1][1] == number:
            spans[-1][1] += 1
        else:
            spans.append([number, number + 1])
    return [(first, end) for first, end in spans]


def shared_start(one: Sequence[Any], other: Sequence[Any]) -> int:
    """How many items, or characters, two sequences start with in common."""
    return next(
        (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )
