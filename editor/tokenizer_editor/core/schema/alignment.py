"""Lining up two sequences, to show where they part."""

import re
from collections.abc import Hashable, Sequence
from itertools import zip_longest

_LOOK_AHEAD = 40
_WORD = re.compile(r"(\s*)(<[^<>\s]+>|\w+|\S|\Z)")
AlignedPair = tuple[int | None, int | None, bool]


def align(one: Sequence[Hashable], other: Sequence[Hashable]) -> list[AlignedPair]:
    """Rows of an index into each side, and whether they differ. Greedy, since difflib is too slow for a keystroke."""
    rows: list[AlignedPair] = []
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
    # Words are aligned without their spaces, which would match anywhere and pull the two sides apart.
    before, after = (list(_WORD.finditer(text)) for text in (original, result))
    spans = []
    for i, j, differs in align([word[2] for word in before], [word[2] for word in after]):
        if j is None:
            continue
        if after[j][1] and (i is None or before[i][1] != after[j][1]):
            spans.append(after[j].span(1))
        if differs and after[j][2]:
            spans.append(after[j].span(2))
    return spans
