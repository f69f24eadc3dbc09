"""Lining up two sequences, to show where they part."""

import re
from collections.abc import Hashable, Sequence
from itertools import accumulate, zip_longest

_LOOK_AHEAD = 40
Row = tuple[int | None, int | None, bool]


def align(one: Sequence[Hashable], other: Sequence[Hashable]) -> list[Row]:
    """Rows of an index into each side, and whether they differ. Greedy, since difflib is too slow for a keystroke."""
    rows: list[Row] = []
    i = j = 0
    while i < len(one) or j < len(other):
        if i < len(one) and j < len(other) and one[i] == other[j]:
            rows.append((i, j, False))
            i, j = i + 1, j + 1
            continue
        skip_one, skip_other = _nearest_match(one[i : i + _LOOK_AHEAD], other[j : j + _LOOK_AHEAD])
        rows += [(a, b, True) for a, b in zip_longest(range(i, i + skip_one), range(j, j + skip_other))]
        i, j = i + skip_one, j + skip_other
    return rows


def _nearest_match(one: Sequence[Hashable], other: Sequence[Hashable]) -> tuple[int, int]:
    first_seen = {item: index for index, item in reversed(list(enumerate(other)))}
    matches = [(index, first_seen[item]) for index, item in enumerate(one) if item in first_seen]
    return min(matches, key=sum, default=(len(one), len(other)))


def changed_spans(original: str, result: str) -> list[tuple[int, int]]:
    """The stretches of `result` that `original` does not have."""
    before, after = (re.findall(r"<[^<>\s]+>|\w+|.", text, re.DOTALL) for text in (original, result))
    starts = [0, *accumulate(map(len, after))]
    return [(starts[j], starts[j + 1]) for _, j, differs in align(before, after) if differs and j is not None]
