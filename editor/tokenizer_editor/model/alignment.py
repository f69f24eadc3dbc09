"""Lining up two sequences, to show where they part."""

import re
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

_LONGEST_EXACT = 1500
Row = tuple[int | None, int | None, bool]


def align(one: Sequence[Hashable], other: Sequence[Hashable]) -> list[Row]:
    """Rows of an index into each side, and whether they differ. A long differing middle is paired by position."""
    shortest = min(len(one), len(other))
    head = next((i for i in range(shortest) if one[i] != other[i]), shortest)
    tail = next((i for i in range(shortest - head) if one[-1 - i] != other[-1 - i]), shortest - head)
    a, b = one[head : len(one) - tail], other[head : len(other) - tail]
    blocks = [(0, len(a), 0, len(b))]
    if max(len(a), len(b)) <= _LONGEST_EXACT:
        blocks = [code[1:] for code in SequenceMatcher(None, a, b, autojunk=False).get_opcodes()]
    rows: list[Row] = [(i, i, False) for i in range(head)]
    for a_start, a_end, b_start, b_end in blocks:
        pairs = zip_longest(range(head + a_start, head + a_end), range(head + b_start, head + b_end))
        rows += [(i, j, i is None or j is None or one[i] != other[j]) for i, j in pairs]
    return rows + [(len(one) - i, len(other) - i, False) for i in range(tail, 0, -1)]


def changed_spans(original: str, result: str) -> list[tuple[int, int]]:
    """The stretches of `result` that `original` does not have."""
    before, after = (re.findall(r"\w+|.", text, re.DOTALL) for text in (original, result))
    starts = [0, *accumulate(map(len, after))]
    return [(starts[j], starts[j + 1]) for _, j, differs in align(before, after) if differs and j is not None]
