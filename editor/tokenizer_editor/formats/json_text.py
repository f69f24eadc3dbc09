"""JSON that keeps its source text, so that writing it back changes only what was edited.

Edits never mutate a parsed value: they copy the containers on the way to the change. Whatever
`render` finds to be the same object as was parsed is copied from the source, character for character.
"""

import json
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from .json_reader import line_at

_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[,:][ \t\r\n]*")
# The encoder holds the interpreter lock for a whole batch.
_BATCH = 500
_PIECE = 1 << 16
_decode = json.JSONDecoder().raw_decode


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _are_flat_objects(values: Sequence[Any]) -> bool:
    are_objects = set(map(type, values)) == {dict} and all(values)
    return are_objects and {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, values))))


class _Style:
    """How a file spells JSON, for the parts that are new."""

    def __init__(self, text: str) -> None:
        head = text[:4096]
        self.newline = "\r\n" if "\r\n" in head else "\n"
        indented = re.match(r"\s*[{\[][ \t]*\r?\n(?:[ \t]*\r?\n)*([ \t]*)", head)
        self.indent = indented[1] if indented else "  " if head.strip() in ("{}", "[]") else None
        colon = re.search(r'"([ \t]*:[ \t]?)[ \t]*["\d\[{tfn-]', head)
        self.colon = colon[1] if colon else ": "
        self.comma = ", " if self.colon.endswith(" ") else ","
        self._ascii = text.isascii() and re.search(r"\\u(?!00[0-7])", text) is not None
        self._encoders: dict[str, Callable[[Any], str]] = {}

    def _encoder(self, comma: str) -> Callable[[Any], str]:
        if comma not in self._encoders:
            encoder = json.JSONEncoder(ensure_ascii=self._ascii, separators=(comma, self.colon))
            self._encoders[comma] = lambda value: encoder.encode(value).encode().decode("latin-1")
        return self._encoders[comma]

    def dump(self, value: Any, margin: str | None) -> str:
        """`margin` is the indentation of the line that the value starts on; None keeps it on one line."""
        if margin is None or self.indent is None or not value or not isinstance(value, dict | list):
            return self._encoder(self.comma)(value)
        inner = margin + self.indent
        lead = self.newline + inner
        members = value.values() if isinstance(value, dict) else value
        if {dict, list}.isdisjoint(map(type, members)):
            # json's own indent option gives up the C encoder.
            body = self._encoder("," + lead)(value)[1:-1]
        else:
            keys = list(value) if isinstance(value, dict) else range(len(value))
            body = ("," + lead).join(self.members(value, keys, inner))
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return opening + lead + body + self.newline + margin + closing

    def dump_all(self, values: list[Any], margin: str | None) -> Iterator[str]:
        """As `dump` of each, but several times quicker for many objects such as tokens."""
        opening, comma, closing = "{", self.comma, "}"
        if margin is not None and self.indent is not None:
            lead = self.newline + margin + self.indent
            opening, comma, closing = "{" + lead, "," + lead, self.newline + margin + "}"
        for start in range(0, len(values), _BATCH):
            if _are_flat_objects(batch := values[start : start + _BATCH]):
                # No string holds a bare line break, so one can stand for each comma.
                bodies = self._encoder("\n")(batch)[2:-2].split("}\n{")
                yield from (opening + body.replace("\n", comma) + closing for body in bodies)
            else:
                yield from (self.dump(value, margin) for value in batch)

    def members(self, container: Any, keys: Sequence[Any], margin: str | None) -> Iterator[str]:
        """Some items of a list, or members of an object."""
        values = self.dump_all([container[key] for key in keys], margin)
        if isinstance(container, list):
            return values
        return (self.dump(key, None) + self.colon + value for key, value in zip(keys, values, strict=True))


class JsonText:
    """Valid UTF-8 JSON and the value parsed from it."""

    def __init__(self, data: bytes, value: Any) -> None:
        # One character a byte. A single emoji would otherwise make Python store four bytes for each.
        self.text = text = data.decode("latin-1")
        self.value = value
        self._start = _skip(_SPACE, text, 0)
        self._end = len(text)
        while text[self._end - 1] in " \t\r\n":
            self._end -= 1
        self._spans: dict[int, Sequence[int]] = {}

    @cached_property
    def _style(self) -> _Style:
        return _Style(self.text)

    def render(self, value: Any) -> bytes:
        parts = [self.text[: self._start]]
        self._patch(self.value, value, self._start, self._end, "", parts)
        parts.append(self.text[self._end :])
        # Joining bytes lets other threads run; joining a 9 MB string would not.
        return b"".join([part.encode("latin-1") for part in parts])

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the deepest member on `path` that exists."""
        value, start, end = self.value, self._start, self._end
        for step in path:
            keys = list(value) if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
            if step not in keys:
                break
            index = keys.index(step)  # type: ignore[arg-type]
            _, start, end = self._members(value, start, end)[3 * index : 3 * index + 3]
            value = value[step]
        return line_at(self.text, start)

    def _members(self, container: Any, start: int, end: int) -> Sequence[int]:
        """For each member in turn: where it starts, where its value starts, and where it ends."""
        if start not in self._spans:
            text, spans = self.text, array("q")
            position = _skip(_SPACE, text, start + 1)
            for remaining in range(len(container) - 1, -1, -1):
                spans.append(position)
                if isinstance(container, dict):
                    position = _skip(_PUNCTUATION, text, _decode(text, position)[1])
                spans.append(position)
                if remaining:
                    position = _decode(text, position)[1]
                else:
                    # The last member, usually the whole vocabulary, need not be parsed to find its end.
                    position = end - 1
                    while text[position - 1] in " \t\r\n":
                        position -= 1
                spans.append(position)
                position = _skip(_PUNCTUATION, text, position)
            self._spans[start] = spans
        return self._spans[start]

    def _copy(self, start: int, end: int, parts: list[str]) -> None:
        """In pieces: copying a whole vocabulary at once would keep the window's thread waiting for 20 ms."""
        while end - start > _PIECE:
            parts.append(self.text[start : start + _PIECE])
            start += _PIECE
        parts.append(self.text[start:end])

    def _patch(self, old: Any, new: Any, start: int, end: int, margin: str | None, parts: list[str]) -> None:
        alike = type(old) is type(new)
        if old is not new and alike and old and new and isinstance(old, dict | list):
            self._patch_members(old, new, start, end, parts)
        elif old is new or (alike and old == new and repr(old) == repr(new)):
            self._copy(start, end, parts)
        else:
            parts.append(self._style.dump(new, margin))

    def _patch_members(self, old: Any, new: Any, start: int, end: int, parts: list[str]) -> None:
        text, style, spans = self.text, self._style, self._members(old, start, end)
        lead = text[start + 1 : spans[0]]
        margin = lead.rpartition("\n")[2] if "\n" in lead else None
        comma = text[spans[2] : spans[3]] if len(old) > 1 else "," + lead if "\n" in lead else style.comma
        old_values = list(old.values()) if isinstance(old, dict) else old
        # Where siblings are written on one line each, so is a new one.
        inline = len(old) > 0 and start != self._start and isinstance(old_values[0], dict | list)
        inline = inline and bool(old_values[0]) and text.find("\n", spans[1], spans[2]) < 0
        fresh_margin = None if inline else margin

        parts.append(text[start : spans[0]])
        previous: int | None = None
        pairs = _pair_up(old, new)
        fresh = style.members(new, [key for key, index in pairs if index is None], fresh_margin)
        for position, (key, index) in enumerate(pairs):
            if position:
                follows = index is not None and previous == index - 1
                parts.append(text[spans[3 * index - 1] : spans[3 * index]] if follows and index else comma)
            value, previous = new[key], index
            if index is None:
                parts.append(next(fresh))
            elif value is old_values[index]:
                self._copy(spans[3 * index], spans[3 * index + 2], parts)
            else:
                member, value_start, value_end = spans[3 * index : 3 * index + 3]
                parts.append(text[member:value_start])
                self._patch(old_values[index], value, value_start, value_end, margin, parts)
        parts.append(text[spans[-1] : end])


def _pair_up(old: Any, new: Any) -> list[tuple[Any, int | None]]:
    """Each new key or position, with the old member that it is most like. Any pairing is correct."""
    if isinstance(old, dict):
        indexes = {key: index for index, key in enumerate(old)}
        return [(key, indexes.get(key)) for key in new]
    by_identity = {id(item): index for index, item in enumerate(old)}
    kept = {id(item) for item in new}
    pairs: list[tuple[Any, int | None]] = []
    expected = 0
    for position, item in enumerate(new):
        in_place = expected < len(old) and (
            old[expected] is item or (id(item) not in by_identity and id(old[expected]) not in kept)
        )
        index = expected if in_place else by_identity.get(id(item))
        pairs.append((position, index))
        if index is not None:
            expected = index + 1
    return pairs
