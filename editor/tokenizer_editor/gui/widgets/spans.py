"""Which stretches of a text get which tint, and where Qt counts them to be."""

from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from . import theme
from .text import Utf16

ADDED, DIFFERS, LIT, TRAINED_ADDED = -1, -2, -3, -4
# Two shades of each, for neighbours.
PLAIN, TRAINED = (-5, -6), (-7, -8)


class Spans(NamedTuple):
    """The stretches to tint. A long text has too many to make an object of each.

    `tokens` are places in `offsets`, in the text's order. `looks` has, for each, a tint's number or a look.
    Those in `boxed` get a frame.
    """

    offsets: Sequence[Sequence[int]] = ()
    tokens: Sequence[int] = ()
    looks: Sequence[int] = ()
    boxed: Container[int] = ()


def next_tint(token_id: int, previous: int) -> int:
    """It follows the id and not the place, so an edit recolours only the tokens that it changes."""
    tints = len(theme.LIGHT.tints)
    return (token_id + (token_id % tints == previous)) % tints


def fills(shade: theme.Colours) -> dict[int, str]:
    return {
        **dict(enumerate(shade.tints)),
        **dict(zip((*PLAIN, *TRAINED), (*shade.plain_tints, *shade.trained_tints), strict=True)),
        ADDED: shade.added_tint,
        DIFFERS: shade.difference_tint,
        LIT: shade.hover_tint,
        TRAINED_ADDED: shade.trained_tints[1],
    }


class PlacedSpans:
    """Spans in Qt's positions. Until the next ones arrive, they stay on their letters while the text is edited."""

    def __init__(self, spans: Spans, units: Utf16, length: int) -> None:
        self._spans, self._units, self._first_length = spans, units, length
        self.forget_edits()

    def forget_edits(self) -> None:
        self._length = self._untouched_head = self._untouched_tail = self._first_length

    def follow_edit(self, position: int, added: int, length: int) -> None:
        self._length = length
        self._untouched_head = min(self._untouched_head, position)
        self._untouched_tail = min(self._untouched_tail, max(length - position - added, 0))

    def _start_of(self, token: int) -> int:
        start = self._units.of(self._spans.offsets[token][0])
        if start < self._untouched_head:
            return start
        return self._length - min(self._first_length - start, self._untouched_tail)

    def _end_of(self, token: int) -> int:
        end = self._units.of(self._spans.offsets[token][1])
        if self._first_length - end < self._untouched_tail:
            return end + self._length - self._first_length
        return min(end, self._untouched_head)

    def between(self, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        """Token, look, start and end of each span's part in a range."""
        tokens, looks = self._spans.tokens, self._spans.looks
        first = bisect_left(tokens, start + 1, key=self._end_of)
        for index in range(first, bisect_left(tokens, end, first, key=self._start_of)):
            token = tokens[index]
            low, high = max(self._start_of(token), start), min(self._end_of(token), end)
            if low < high:
                yield token, looks[index], low, high
