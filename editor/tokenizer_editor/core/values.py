"""Parsed JSON, and comparing it."""

from collections.abc import Callable, Iterable, Sequence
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
    """How many items, or characters, two sequences of one type start with in common."""
    return _longest(min(len(one), len(other)), lambda start, end: one[start:end] == other[start:end])


def changed_part(old: Sequence[Any], new: Sequence[Any]) -> tuple[int, int, int]:
    """Where two texts start to differ, and where that ends in the old one and in the new one."""
    head, (a, b) = shared_start(old, new), (len(old), len(new))
    tail = _longest(min(a, b) - head, lambda start, end: old[a - end : a - start] == new[b - end : b - start])
    return head, a - tail, b - tail


def _longest(most: int, is_alike: Callable[[int, int], bool]) -> int:
    """By slices, which compare at the speed of memory."""
    done, size = 0, 1 << 16
    while size and done < most:
        if is_alike(done, end := min(done + size, most)):
            done = end
        else:
            size = (end - done) // 2
    return done
