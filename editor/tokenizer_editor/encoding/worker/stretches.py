"""Encoding many texts, each distinct stretch between safe cuts once, and finding the tokens at some characters."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, count
from operator import add
from typing import Any, NamedTuple

from .loaded import LibraryTokenizer
from .safe_cuts import ANCHOR, safe_cuts

_MOST_KEPT, _LONGEST_KEPT = 100_000, 30
_ID_BYTES = array("I").itemsize


class Located(NamedTuple):
    """A text's ids. `starts` has the first token that ends after each of some characters, and `ends` the first that
    starts at or after each of some others.
    """

    ids: array[int]
    starts: list[int]
    ends: list[int]


class Wanted(NamedTuple):
    text: str
    starts: Sequence[int] = ()
    ends: Sequence[int] = ()


def _packed(ids: list[int]) -> bytes:
    return array("I", ids).tobytes()


class StretchEncoder:
    """Where no cut is safe, a text is one stretch. Any other than a text's first follows a space."""

    def __init__(self, loaded: LibraryTokenizer) -> None:
        self._backend, cuts = loaded.backend, safe_cuts(loaded)
        self._split = cuts.split if cuts else lambda text: [text]
        self._anchor = len(self._backend.encode(ANCHOR, add_special_tokens=False)) if cuts else 0
        self._known: dict[str, bytes] = {}

    def encode(self, texts: Sequence[Wanted]) -> list[Located]:
        known = self._known = self._known if len(self._known) < _MOST_KEPT else {}
        stretches = [self._split(each.text) for each in texts]
        places = [_places(each, parts) for each, parts in zip(texts, stretches)]
        firsts = [parts.pop(0) for parts in stretches]
        # Only an encoding has offsets, so a stretch with a character that is asked about is encoded in any case.
        asked = {parts[number - 1] for parts, found in zip(stretches, places) for number, _ in found if number}
        fresh = list(set(chain.from_iterable(stretches)).difference(known) | asked)
        batch = [*firsts, *(f"{ANCHOR} {stretch}" for stretch in fresh)]
        encodings = self._backend.encode_batch(batch, add_special_tokens=False)
        by_stretch = dict(zip(fresh, encodings[len(firsts) :]))
        # These are unlikely to come again.
        passing = [each for each in fresh if (each in asked or len(each) > _LONGEST_KEPT) and each not in known]
        known.update((stretch, _packed(each.ids[self._anchor :])) for stretch, each in by_stretch.items())
        found = [self._located(*each, by_stretch) for each in zip(texts, encodings, stretches, places)]
        for stretch in passing:
            del known[stretch]
        return found

    def _located(
        self,
        wanted: Wanted,
        first: Any,
        parts: list[str],
        places: list[tuple[int, int]],
        encodings: dict[str, Any],
    ) -> Located:
        packed, ids, found = [_packed(first.ids), *map(self._known.__getitem__, parts)], array("I"), []
        ids.frombytes(b"".join(packed))
        before = [0, *accumulate(map(len, packed))] if places else []
        for order, (number, character) in enumerate(places):
            own, skipped = (encodings[parts[number - 1]], self._anchor) if number else (first, 0)
            side = int(order < len(wanted.starts))
            token = bisect_right(range(len(own)), character, skipped, key=lambda t: own.token_to_chars(t)[side])
            found.append(before[number] // _ID_BYTES + token - skipped)
        return Located(ids, found[: len(wanted.starts)], found[len(wanted.starts) :])


def _places(wanted: Wanted, parts: list[str]) -> list[tuple[int, int]]:
    """For each start, and the character before each end: its stretch, and its place in what is encoded for that."""
    if not (wanted.starts or wanted.ends):
        return []
    ends, found = list(map(add, accumulate(map(len, parts)), count())), []
    for character in chain(wanted.starts, (end - 1 for end in wanted.ends)):
        number = min(bisect_right(ends, character), len(parts) - 1)
        found.append((number, character - ends[number - 1] + len(ANCHOR) if number else character))
    return found
