"""JSON that keeps its source text, so that writing it back changes only what was edited.

Edits never mutate a parsed value: they copy the containers on the way to the change. Whatever
`render` finds to be the same object as was parsed is copied from the source, character for character.
"""

import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice
from operator import eq, is_
from typing import Any

from ..derived import cached
from .json_reader import line_at

_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[,:][ \t\r\n]*")
# The encoder holds the interpreter lock for a whole batch.
_BATCH = 500
_PIECE = 1 << 14
_decode = json.JSONDecoder().raw_decode
# A vocabulary's pairs are held as tuples.
_CONTAINERS = (dict, list, tuple)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _keys(container: Any) -> Iterable[Any]:
    return container if isinstance(container, dict) else range(len(container))


def _are_flat_objects(values: Sequence[Any]) -> bool:
    are_objects = set(map(type, values)) == {dict} and all(values)
    return are_objects and set(_CONTAINERS).isdisjoint(map(type, chain.from_iterable(map(dict.values, values))))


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
        if margin is None or self.indent is None or not value or not isinstance(value, _CONTAINERS):
            return self._encoder(self.comma)(value)
        inner = margin + self.indent
        lead = self.newline + inner
        members = value.values() if isinstance(value, dict) else value
        if set(_CONTAINERS).isdisjoint(map(type, members)):
            # json's own indent option gives up the C encoder.
            body = self._encoder("," + lead)(value)[1:-1]
        else:
            body = ("," + lead).join(self.members(value, _keys(value), inner))
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return opening + lead + body + self.newline + margin + closing

    def _dump_all(self, values: list[Any], margin: str | None) -> Iterator[str]:
        """As `dump` of each, but several times quicker for many objects such as tokens."""
        if not _are_flat_objects(values):
            return (self.dump(value, margin) for value in values)
        opening, comma, closing = "{", self.comma, "}"
        if margin is not None and self.indent is not None:
            lead = self.newline + margin + self.indent
            opening, comma, closing = "{" + lead, "," + lead, self.newline + margin + "}"
        # No string holds a bare line break, so one can stand for each comma.
        bodies = self._encoder("\n")(values)[2:-2].split("}\n{")
        return (opening + body.replace("\n", comma) + closing for body in bodies)

    def members(self, container: Any, keys: Iterable[Any], margin: str | None) -> Iterator[str]:
        """Some items of a list, or members of an object."""
        remaining = iter(keys)
        while batch := list(islice(remaining, _BATCH)):
            values = self._dump_all([container[key] for key in batch], margin)
            if isinstance(container, dict):
                values = (self.dump(key, None) + self.colon + value for key, value in zip(batch, values, strict=True))
            yield from values


class JsonText:
    """Valid UTF-8 JSON and the value parsed from it. All edited versions of a file share the one that was read."""

    def __init__(self, data: bytes, value: Any) -> None:
        # One character a byte. A single emoji would otherwise make Python store four bytes for each.
        self.text = text = data.decode("latin-1")
        self.value = value
        self._data, self._bytes = data, memoryview(data)
        # Only the latest rendering is kept: one for each undo step would hold a copy of the file each.
        self._latest = (value, data)
        self._start = _skip(_SPACE, text, 0)
        self._end = len(text)
        while text[self._end - 1] in " \t\r\n":
            self._end -= 1
        self._spans: dict[int, Sequence[int]] = {}

    @cached
    def _style(self) -> _Style:
        return _Style(self.text)

    def render(self, value: Any) -> bytes:
        if value is self.value:
            return self._data
        latest = self._latest
        if latest[0] is not value:
            latest = self._latest = (value, self._patched(value))
        return latest[1]

    def _patched(self, value: Any) -> bytes:
        # Into one buffer: parts kept for a join would leave holes in the heap, more of them at each rendering.
        out = BytesIO()
        self._copy(0, self._start, out)
        self._patch(self.value, value, self._start, self._end, "", out)
        self._copy(self._end, len(self.text), out)
        return out.getvalue()

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the deepest member on `path` that exists."""
        value, start, end = self.value, self._start, self._end
        for step in path:
            keys = list(_keys(value)) if isinstance(value, _CONTAINERS) else []
            if step not in keys:
                break
            index = keys.index(step)
            _, start, end = self._members(value, start, end)[3 * index : 3 * index + 3]
            value = value[step]
        return line_at(self.text, start)

    def _members(self, container: Any, start: int, end: int) -> Sequence[int]:
        """For each member in turn: where it starts, where its value starts, and where it ends."""
        if start not in self._spans:
            self._spans[start] = array("q", self._walk(container, start, end))
        return self._spans[start]

    def _walk(self, container: Any, start: int, end: int) -> Iterator[int]:
        text = self.text
        position = _skip(_SPACE, text, start + 1)
        for remaining in range(len(container) - 1, -1, -1):
            yield position
            if isinstance(container, dict):
                position = _skip(_PUNCTUATION, text, _decode(text, position)[1])
            yield position
            # The last member, usually the whole vocabulary, need not be parsed to find its end.
            position = _decode(text, position)[1] if remaining else self._end_of_last(end)
            yield position
            position = _skip(_PUNCTUATION, text, position)

    def _end_of_last(self, end: int) -> int:
        position = end - 1
        while self.text[position - 1] in " \t\r\n":
            position -= 1
        return position

    def _copy(self, start: int, end: int, out: BytesIO) -> None:
        """In pieces: copying a whole vocabulary at once would keep the window's thread waiting for 20 ms."""
        while end - start > _PIECE:
            out.write(self._bytes[start : start + _PIECE])
            start += _PIECE
        out.write(self._bytes[start:end])

    def _patch(self, old: Any, new: Any, start: int, end: int, margin: str | None, out: BytesIO) -> None:
        alike = type(old) is type(new)
        if old is not new and alike and old and new and isinstance(old, _CONTAINERS):
            (self._replace_members if _is_replaced(old, new) else self._patch_members)(old, new, start, end, out)
        elif old is new or (alike and old == new and repr(old) == repr(new)):
            self._copy(start, end, out)
        else:
            out.write(self._style.dump(new, margin).encode("latin-1"))

    def _replace_members(self, old: Any, new: Any, start: int, end: int, out: BytesIO) -> None:
        """Laid out like the first old member, without a walk through the others."""
        text = self.text
        first, last = _skip(_SPACE, text, start + 1), self._end_of_last(end)
        lead = text[start + 1 : first]
        is_inline = "\n" not in lead or "\n" not in text[first : _decode(text, first)[1]]
        members = self._style.members(new, _keys(new), None if is_inline else lead.rpartition("\n")[2])
        self._copy(start, first, out)
        out.write(("," + lead if "\n" in lead else self._style.comma).join(members).encode("latin-1"))
        self._copy(last, end, out)

    def _patch_members(self, old: Any, new: Any, start: int, end: int, out: BytesIO) -> None:
        text, style, is_extended = self.text, self._style, _is_extended(old, new)
        spans = [*islice(self._walk(old, start, end), 4)] if is_extended else self._members(old, start, end)
        lead = text[start + 1 : spans[0]]
        margin = lead.rpartition("\n")[2] if "\n" in lead else None
        comma = text[spans[2] : spans[3]] if len(old) > 1 else "," + lead if "\n" in lead else style.comma
        old_values = list(old.values()) if isinstance(old, dict) else old
        # Where siblings are written on one line each, so is a new one.
        inline = len(old) > 0 and start != self._start and isinstance(old_values[0], _CONTAINERS)
        inline = inline and bool(old_values[0]) and text.find("\n", spans[1], spans[2]) < 0
        fresh_margin = None if inline else margin

        if is_extended:  # The old members need no walk.
            self._copy(start, last := self._end_of_last(end), out)
            for added in style.members(new, islice(_keys(new), len(old), None), fresh_margin):
                out.write((comma + added).encode("latin-1"))
            self._copy(last, end, out)
            return
        self._copy(start, spans[0], out)
        separator, indexes = comma.encode(), _pair_up(old, new)
        fresh_keys = (key for key, index in zip(_keys(new), indexes, strict=True) if index is None)
        fresh = style.members(new, fresh_keys, fresh_margin)
        for position, (key, index) in enumerate(zip(_keys(new), indexes, strict=True)):
            if position and index and indexes[position - 1] == index - 1:
                out.write(self._bytes[spans[3 * index - 1] : spans[3 * index]])
            elif position:
                out.write(separator)
            if index is None:
                out.write(next(fresh).encode("latin-1"))
            elif new[key] is old_values[index]:
                self._copy(spans[3 * index], spans[3 * index + 2], out)
            else:
                member, value_start, value_end = spans[3 * index : 3 * index + 3]
                self._copy(member, value_start, out)
                self._patch(old_values[index], new[key], value_start, value_end, margin, out)
        self._copy(spans[-1], end, out)


def _is_extended(old: Any, new: Any) -> bool:
    """Whether it is a vocabulary, or its merges, that only has more at its end."""
    if not _BATCH <= len(old) < len(new):
        return False
    if not isinstance(old, dict):
        return all(map(is_, old, new))
    return {*map(type, chain(old.values(), new.values()))} == {int} and all(map(eq, old.items(), new.items()))


def _is_replaced(old: Any, new: Any) -> bool:
    """Whether it is a vocabulary, or its merges, of which little is left and some is new."""
    if len(old) < _BATCH or all(map(eq, islice(old, _BATCH), new)):
        return False
    values = (each.values() if isinstance(each, dict) else each for each in (old, new))
    if not {*map(type, chain(*values))} <= {int, str, tuple}:
        return False
    shared = len(set(new).intersection(old))
    return shared < min(len(old) // 2, len(new))


def _pair_up(old: Any, new: Any) -> list[int | None]:
    """For each new member, the place of the old one that it is most like. Any pairing is correct."""
    if isinstance(old, dict):
        return list(map({key: index for index, key in enumerate(old)}.get, new))
    by_identity = {id(item): index for index, item in enumerate(old)}
    kept = {identity for identity in map(id, new) if identity in by_identity}
    indexes: list[int | None] = []
    expected = 0
    for item in new:
        in_place = expected < len(old) and (
            old[expected] is item or (id(item) not in by_identity and id(old[expected]) not in kept)
        )
        index = expected if in_place else by_identity.get(id(item))
        indexes.append(index)
        if index is not None:
            expected = index + 1
    return indexes
