"""A file's text as rows to show and search. It is pure, so that any thread can work it out."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.formats import names
from ...core.formats.base import File

# A longer line goes on in the next rows. One line can be a whole vocabulary.
ROW_CHARACTERS = 110
_MOST_MATCHES = 100_000


@dataclass(frozen=True)
class Listing:
    """`starts` has each row's place in the text, and `lines` its line's number."""

    file: File
    text: str
    starts: Sequence[int]
    lines: Sequence[int]

    def row_text(self, row: int) -> str:
        return self.between(row, row).removesuffix("\n").removesuffix("\r")

    def between(self, first: int, last: int) -> str:
        return self.text[self.starts[first] : self.starts[last + 1] if last + 1 < len(self.starts) else None]

    def number(self, row: int) -> str:
        return "" if row and self.lines[row] == self.lines[row - 1] else str(self.lines[row])

    def row_at(self, place: int) -> int:
        return bisect_right(self.starts, place) - 1

    def matches(self, query: str) -> list[int]:
        """Where each begins. A token is also found as JSON spells it."""
        found: list[int] = []
        for spelling in dict.fromkeys(_spellings(query) if query else ()):
            place = -len(spelling)
            while len(found) < _MOST_MATCHES and (place := self.text.find(spelling, place + len(spelling))) >= 0:
                found.append(place)
        return sorted(found)

    def place_of(self, key: str, token: str) -> int:
        """That of a dotted key or, where the key's value holds it, of the token."""
        place = 0
        for part in key.split("."):
            place = max(self.text.find(json.dumps(part, ensure_ascii=False) + ":", place), place)
        holds_it = "_id" not in key and "_index" not in key
        quoted = [f'"{each}"' for each in _spellings(token)] if self.file.name.endswith(".json") else [f"\n{token}\n"]
        found = [at + 1 for each in quoted if holds_it and (at := self.text.find(each, place)) >= 0]
        return min(found, default=place)


def _spellings(text: str) -> tuple[str, ...]:
    return text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]


def listing_of(file: File) -> Listing:
    is_binary = file.name in (*names.SENTENCEPIECE, *names.SIDE_SENTENCEPIECE)
    text = "" if is_binary else file.readable.decode(errors="replace")
    starts, lines, place, number = array("I"), array("I"), 0, 0
    while place < len(text):
        end, number = text.find("\n", place) + 1 or len(text), number + 1
        for start in range(place, max(end - 1, place + 1), ROW_CHARACTERS):
            starts.append(start)
            lines.append(number)
        place = end
    return Listing(file, text, starts, lines)
