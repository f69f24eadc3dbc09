"""A file's text while it is typed in. Places are offsets into its UTF-8. It imports no Qt."""

import json
import re
from typing import NamedTuple

from ...core.formats.base import File, JsonFile

_MOST_MATCHES = 100_000
_LONG_LINE, _BLOCK = 2000, 1 << 16
# After a comma between two values, where a lexer can start.
_BETWEEN_VALUES = re.compile(rb'(?<=["\d\]}]),(?= ?["\[{])')
_STRAY = re.compile("[\udc80-\udcff]")

Span = tuple[int, int]


class _Edit(NamedTuple):
    start: int
    old: bytes
    new: bytes


class Buffer:
    """`began_as` are the file's bytes when the typing began. It has line feeds here even if it has CRLF there."""

    def __init__(self, file: File) -> None:
        self.file, self.began_as, data = file, file.data, file.readable
        # A byte that is no text shows as an escape, and is that byte again in `content` until it has been typed over.
        self._escaped: dict[bytes, bytes] = {}
        if not isinstance(file, JsonFile):
            encoding = json.detect_encoding(data)
            strays = set(_STRAY.findall(data.decode(encoding, "surrogateescape"))) if "8" in encoding else ()
            self._escaped = {b"\\x%x" % byte: bytes([byte]) for byte in (ord(each) & 0xFF for each in strays)}
            data = data.decode(encoding, "backslashreplace").encode()
        self.lines = data.count(b"\n") + 1
        self._is_crlf = b"\r\n" in data[:4096] and data.count(b"\r\n") == self.lines - 1
        self.data = bytearray(data.replace(b"\r\n", b"\n") if self._is_crlf else data)
        self.done: list[_Edit] = []
        self.undone: list[_Edit] = []
        self.version = 0
        self._counted = (0, 1)

    def content(self) -> bytearray:
        """With the file's own line ends. It may change with the next key."""
        data = self.data.replace(b"\n", b"\r\n") if self._is_crlf else self.data
        for escape, byte in self._escaped.items():
            data = data.replace(escape, byte)
        return data

    def replace(self, start: int, end: int, new: bytes) -> None:
        """The letters of a word that is being typed are one step to undo."""
        edit, last = _Edit(start, bytes(self.data[start:end]), new), self.done[-1] if self.done else None
        self._make(edit)
        goes_on = last is not None and not (edit.old or self.undone) and start == last.start + len(last.new)
        if last and goes_on and (last.new[-1:] + new).isalnum():
            self.done[-1] = last._replace(new=last.new + new)
        else:
            self.done.append(edit)
        self.undone.clear()

    def undo(self) -> int:
        """Returns where the cursor belongs, as `redo` does."""
        self.undone.append(edit := self.done.pop())
        return self._make(_Edit(edit.start, edit.new, edit.old))

    def redo(self) -> int:
        self.done.append(edit := self.undone.pop())
        return self._make(edit)

    def _make(self, edit: _Edit) -> int:
        self.line_at(min(edit.start, self._counted[0]))
        self.data[edit.start : edit.start + len(edit.old)] = edit.new
        self.lines += edit.new.count(b"\n") - edit.old.count(b"\n")
        self.version += 1
        return edit.start + len(edit.new)

    def line_at(self, place: int) -> int:
        """It counts from the last place asked for, which is usually near."""
        (known, line), count = self._counted, self.data.count
        self._counted = place, line + count(b"\n", known, place) - count(b"\n", place, known)
        return self._counted[1]

    def start_of(self, line: int) -> int:
        place, left = 0, min(line, self.lines) - 1
        while (in_block := self.data.count(b"\n", place, place + _BLOCK)) < left:
            place, left = place + _BLOCK, left - in_block
        for _ in range(left):
            place = self.data.index(b"\n", place) + 1
        return place

    def break_before(self, place: int) -> int:
        """The start of its line or, in a long one, of a value or a character."""
        if not 0 < place < len(self.data):
            return max(min(place, len(self.data)), 0)
        near = max(place - _LONG_LINE, 0)
        if (line_end := self.data.rfind(b"\n", near, place)) >= 0 or near == 0:
            return line_end + 1
        if commas := [match.end() for match in _BETWEEN_VALUES.finditer(bytes(self.data[near:place]))]:
            return near + commas[-1]
        return self.character_at(place)

    def character_at(self, place: int) -> int:
        """The start of the character that holds this byte."""
        place = min(place, len(self.data))
        return next(at for at in range(place, -1, -1) if at == len(self.data) or self.data[at] & 0xC0 != 0x80)

    def place_of(self, key: str, token: str) -> int:
        """That of a dotted key or, where the key's value holds it, of the token."""
        place = 0
        for part in filter(None, key.split(".")):
            place = max(self.data.find(f"{json.dumps(part, ensure_ascii=False)}:".encode(), place), place)
        if not token or "_id" in key or "_index" in key:
            return place
        is_json = self.file.name.endswith(".json")
        quoted = [b'"%s"' % each for each in _spellings(token)] if is_json else [f"\n{token}\n".encode()]
        return min((at + 1 for each in quoted if (at := self.data.find(each, place)) >= 0), default=place)


def _spellings(text: str) -> list[bytes]:
    """A token is also found as JSON spells it."""
    forms = text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]
    return [form.encode(errors="replace") for form in dict.fromkeys(forms)]


def matches(data: bytearray, query: str) -> list[Span]:
    found: list[Span] = []
    for spelling in _spellings(query) if query else ():
        end = 0
        while len(found) < _MOST_MATCHES and (start := data.find(spelling, end)) >= 0:
            found.append((start, end := start + len(spelling)))
    return sorted(found)
