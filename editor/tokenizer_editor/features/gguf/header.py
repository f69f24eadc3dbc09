"""The start of a GGUF file: typed keys, then a list of tensors. Each value keeps its own bytes."""

import math
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Self

from ...core import limits
from ...core.derived import cached
from ...core.errors import UnreadableError
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote, size_text

MAGIC = b"GGUF"
UINT32, INT32, BOOL, STRING, ARRAY = 4, 5, 7, 8, 9
# The struct code of each type that has a fixed size.
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_LENGTH = struct.Struct("<Q")
_MOST_KEYS = _MOST_TENSORS = 100_000
_MOST_DIMENSIONS = 4
_EMBEDDINGS = b"token_embd.weight"
# For each tensor type, the bytes in a block, under the numbers that a block holds.
_BLOCK_BYTES = {
    1: {0: 4, 1: 2, 24: 1, 25: 2, 26: 4, 27: 8, 28: 8, 30: 2},
    32: {2: 18, 3: 20, 6: 22, 7: 24, 8: 34, 20: 18, 39: 17},
    256: {10: 84, 11: 110, 12: 144, 13: 176, 14: 210, 15: 292, 16: 66, 17: 74, 18: 98, 19: 50, 21: 110, 22: 82}
    | {23: 136, 29: 56, 34: 54, 35: 66},
}
_BLOCKS = {kind: (numbers, size) for numbers, sizes in _BLOCK_BYTES.items() for kind, size in sizes.items()}


def _string(data: bytes) -> bytes:
    return _LENGTH.pack(len(data)) + data


@dataclass(frozen=True)
class Value:
    """`data` is as the file has it. `longest` is the size of the longest string that was read for it."""

    kind: int
    data: bytes
    longest: int = field(default=0, compare=False)

    @classmethod
    def of(cls, kind: int, item: Any) -> Self:
        return cls(kind, _string(item) if kind == STRING else struct.pack(f"<{_NUMBERS[kind]}", item))

    @classmethod
    def of_list(cls, kind: int, items: Sequence[Any]) -> Self:
        data = (
            b"".join(map(_string, items)) if kind == STRING else struct.pack(f"<{len(items)}{_NUMBERS[kind]}", *items)
        )
        return cls(ARRAY, struct.pack("<IQ", kind, len(items)) + data)

    @property
    def item_kind(self) -> int | None:
        return int.from_bytes(self.data[:4], "little") if self.kind == ARRAY else None

    @property
    def length(self) -> int:
        """Of an array."""
        return int.from_bytes(self.data[4:12], "little")

    def read(self) -> Any:
        """A string is given as bytes, since a token need not be UTF-8."""
        data, kind = self.data, self.item_kind
        if kind is None:
            return data[8:] if self.kind == STRING else struct.unpack(f"<{_NUMBERS[self.kind]}", data)[0]
        if kind != STRING:
            return list(struct.unpack_from(f"<{self.length}{_NUMBERS[kind]}", data, 12))
        items, end, length_at = [], 12, _LENGTH.unpack_from
        for _ in range(self.length):
            start = end + 8
            end = start + length_at(data, end)[0]
            items.append(data[start:end])
        return items


@dataclass(frozen=True)
class Tensors:
    """Their `listing` as the file has it, and the bytes of data that it needs. Offsets count from the data's start."""

    count: int = 0
    listing: bytes = b""
    size: int = 0
    embedding_rows: int | None = None


@dataclass(frozen=True)
class Header:
    values: Mapping[str, Value]
    tensors: Tensors = Tensors()
    version: int = 3

    def get(self, key: str, kind: int) -> Any:
        """None unless it has this type."""
        value = self.values.get(key)
        return value.read() if value and value.kind == kind else None

    def text(self, key: str) -> str:
        return str((self.get(key, STRING) or b"").decode(errors="replace"))

    def with_values(self, changes: Mapping[str, Value | None]) -> Self:
        """None deletes a key. A new one comes last."""
        values = {key: value for key, value in {**self.values, **changes}.items() if value is not None}
        return self if values == self.values else replace(self, values=values)

    @property
    def alignment(self) -> int:
        found = self.get("general.alignment", UINT32)
        return 32 if found is None else int(found)

    @cached
    def size(self) -> int:
        keys = sum(12 + len(key.encode()) + len(value.data) for key, value in self.values.items())
        return 24 + keys + len(self.tensors.listing)

    @property
    def data_start(self) -> int:
        return self.size + -self.size % self.alignment

    def to_bytes(self) -> bytes:
        parts = [struct.pack("<4sIQQ", MAGIC, self.version, self.tensors.count, len(self.values))]
        for key, value in self.values.items():
            parts += (_string(key.encode()), struct.pack("<I", value.kind), value.data)
        return b"".join([*parts, self.tensors.listing])


class _Reader:
    """Every length is compared with what the file has left before anything of that length is read."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self._name, self._stream = name, stream
        self.file_size = stream.seek(0, 2)
        self._strings = 0
        self._place = "its header"
        stream.seek(0)

    def damaged(self, what: str) -> UnreadableError:
        return UnreadableError(self._name, f"this GGUF is damaged: {what}.")

    def _too_long(self, end: int) -> UnreadableError:
        if end > self.file_size:
            return UnreadableError(
                self._name, f"this GGUF is cut off or damaged: the file ends inside {self._place}. Copy it again."
            )
        return UnreadableError(self._name, f"its header passes the limit of {limits.GGUF_HEADER_BYTES >> 20} MB.")

    def _need(self, size: int) -> None:
        if (end := self._stream.tell() + size) > min(self.file_size, limits.GGUF_HEADER_BYTES):
            raise self._too_long(end)

    def _take(self, size: int) -> bytes:
        self._need(size)
        return self._stream.read(size)

    def _since(self, start: int) -> bytes:
        end = self._stream.tell()
        self._stream.seek(start)
        return self._stream.read(end - start)

    def _numbers(self, codes: str) -> tuple[int, ...]:
        return struct.unpack(f"<{codes}", self._take(struct.calcsize(f"<{codes}")))

    def _string(self) -> bytes:
        return self._take(*self._numbers("Q"))

    def _skip_strings(self, number: int) -> int:
        """Returns the size of the longest."""
        self._need(8 * number)
        self._strings += number
        if self._strings > limits.GGUF_STRINGS:
            raise UnreadableError(self._name, f"it has more tokens and merges than the limit, {limits.GGUF_STRINGS:,}.")
        read, end, last = self._stream.read, self._stream.tell(), min(self.file_size, limits.GGUF_HEADER_BYTES)
        longest = 0
        for _ in range(number):
            size = int.from_bytes(read(8), "little")
            if (end := end + 8 + size) > last:
                raise self._too_long(end)
            read(size)
            if size > longest:
                longest = size
        return longest

    def _value(self) -> Value:
        (kind,), start = self._numbers("I"), self._stream.tell()
        item_kind, number = self._numbers("IQ") if kind == ARRAY else (kind, 1)
        longest = 0
        if item_kind == STRING:
            longest = self._skip_strings(number)
        elif item_kind in _NUMBERS:
            self._need(size := number * struct.calcsize(f"<{_NUMBERS[item_kind]}"))
            self._stream.seek(size, 1)
        else:
            raise self.damaged(f"{self._place} has type {item_kind}, which llama.cpp does not read there")
        return Value(kind, self._since(start), longest)

    def _values(self, number: int) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for _ in range(number):
            self._place = "a key's name"
            try:
                key = self._string().decode()
            except UnicodeDecodeError:
                raise self.damaged("a key's name is not text") from None
            self._place = f"the key {quote(key[:80])}"
            if key in values:
                raise self.damaged(f"it has {self._place} twice")
            values[key] = self._value()
        return values

    def _tensors(self, number: int) -> Tensors:
        self._place, start, size, rows = "its list of tensors", self._stream.tell(), 0, None
        for _ in range(number):
            name, (dimensions,) = self._string(), self._numbers("I")
            if dimensions > _MOST_DIMENSIONS:
                raise self.damaged(f"a tensor has {dimensions:,} dimensions")
            *shape, kind, offset = self._numbers(f"{dimensions}QIQ")
            # Of a type that is newer than this list, only the start can be checked.
            numbers, block = _BLOCKS.get(kind, (1, 0))
            size = max(size, offset + math.prod(shape) // numbers * block)
            rows = shape[1] if name == _EMBEDDINGS and dimensions == 2 else rows
        return Tensors(number, self._since(start), size, rows)

    def header(self) -> Header:
        if self._stream.read(4) != MAGIC:
            raise UnreadableError(self._name, "this is not a GGUF file." if self.file_size else "the file is empty.")
        (version,) = self._numbers("I")
        if version not in (2, 3):
            which = "is big-endian" if version in (2 << 24, 3 << 24) else f"has version {version}"
            raise UnreadableError(self._name, f"this GGUF {which}. The editor reads little-endian versions 2 and 3.")
        tensors, keys = self._numbers("QQ")
        if keys > _MOST_KEYS or tensors > _MOST_TENSORS:
            raise self.damaged(f"it claims {keys:,} keys and {tensors:,} tensors")
        header = Header(self._values(keys), self._tensors(tensors), version)
        if header.alignment.bit_count() != 1 or header.alignment > 1 << 20:
            raise self.damaged(f"its tensors cannot be aligned to {header.alignment:,} bytes")
        return header


def read_header(name: str, stream: BinaryIO, with_data: bool = True) -> Header:
    """No tensor is read. `with_data`, the stream is a whole file, and must be long enough for them."""
    reader = _Reader(name, stream)
    header = reader.header()
    if (split := header.values.get("split.count")) and split.kind in _NUMBERS and (parts := split.read()) > 1:
        raise UnreadableError(
            name, f"this is one of {parts} parts of a split GGUF. Join them first, with llama-gguf-split --merge."
        )
    if (
        with_data
        and header.tensors.count
        and (missing := header.data_start + header.tensors.size - reader.file_size) > 0
    ):
        lacks = size_text(missing) if missing < 1 << 50 else "more than any disk holds"
        cause = f"its tensor data is short by {lacks}"
        raise UnreadableError(name, f"this GGUF is cut off or damaged: {cause}. Copy it again.")
    return header


def is_gguf(path: Path) -> bool:
    """Ollama keeps its models under names with no ending."""
    if path.suffix.lower() == ".gguf":
        return True
    with suppress(OSError), path.open("rb") if path.is_file() else BytesIO() as stream:
        return stream.read(len(MAGIC)) == MAGIC
    return False


def header_at(path: Path) -> Header:
    try:
        if path.exists() and not path.is_file():
            raise UnreadableError(path.name, "this is not a regular file.")
        with path.open("rb") as stream:
            refuse_stand_in(path.name, stream.read(20_000))
            return read_header(path.name, stream)
    except OSError as error:
        raise UnreadableError(str(path), f"{error.strerror}.") from None
