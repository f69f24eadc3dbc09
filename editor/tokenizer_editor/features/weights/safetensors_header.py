"""A safetensors file's header: which tensors it holds, and where their bytes are."""

import json
import math
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ...core import limits
from ...core.derived import cached
from ...core.errors import UnreadableError
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote, size_text
from ...core.values import Json

_METADATA = "__metadata__"
_LENGTH_BYTES = 8
_MOST_AXES = 32
_BITS = {
    "F4": 4,
    **dict.fromkeys(("F6_E2M3", "F6_E3M2"), 6),
    **dict.fromkeys(("BOOL", "U8", "I8", "F8_E5M2", "F8_E4M3", "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ"), 8),
    **dict.fromkeys(("U16", "I16", "F16", "BF16"), 16),
    **dict.fromkeys(("U32", "I32", "F32"), 32),
    **dict.fromkeys(("U64", "I64", "F64", "C64"), 64),
}


def item_bytes(dtype: str) -> int:
    return _BITS[dtype] // 8


class Tensor(NamedTuple):
    """`start` and `end` count from the end of the header."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int
    end: int

    @property
    def item_bytes(self) -> int:
        return item_bytes(self.dtype)


@dataclass(frozen=True)
class Header:
    """`tensors` are in the order that it lists them. `length` is its own size in the file."""

    tensors: Sequence[Tensor]
    metadata: Mapping[str, str] | None
    length: int

    @cached
    def in_file_order(self) -> list[Tensor]:
        return sorted(self.tensors, key=lambda tensor: (tensor.start, tensor.end))

    @property
    def file_size(self) -> int:
        return self.length + max((tensor.end for tensor in self.tensors), default=0)

    def with_shapes(self, shapes: Mapping[str, tuple[int, ...]]) -> "Header":
        """The tensors keep their order, and with it their alignment."""
        placed, position = {}, 0
        for tensor in self.in_file_order:
            shape = shapes.get(tensor.name, tensor.shape)
            end = position + math.prod(shape) * _BITS[tensor.dtype] // 8
            placed[tensor.name], position = Tensor(tensor.name, tensor.dtype, shape, position, end), end
        tensors = [placed[tensor.name] for tensor in self.tensors]
        return Header(tensors, self.metadata, len(Header(tensors, self.metadata, 0).render()))

    def render(self) -> bytes:
        value: Json = {} if self.metadata is None else {_METADATA: self.metadata}
        for name, dtype, shape, *offsets in self.tensors:
            value[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        text = json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()
        text += b" " * (-len(text) % 8)
        return len(text).to_bytes(_LENGTH_BYTES, "little") + text


class _FaultError(Exception):
    """What is wrong with a header, in words for the user."""


@contextmanager
def _faults_of(name: str) -> Iterator[None]:
    try:
        yield
    except _FaultError as fault:
        raise UnreadableError(name, f"its header is not valid: {fault}") from None


def read_header(path: Path) -> Header:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableError(path.name, "this is not a regular file.")
        with path.open("rb") as stream:
            return parse_header(path.name, stream)
    except OSError as error:
        raise UnreadableError(path.name, f"{error.strerror}.") from None


def parse_header(name: str, stream: BinaryIO) -> Header:
    """It reads nothing past the header, and accepts no header that the safetensors library would reject."""
    head = stream.read(200)
    refuse_stand_in(name, head)
    size, length = stream.seek(0, os.SEEK_END), _LENGTH_BYTES + int.from_bytes(head[:_LENGTH_BYTES], "little")
    if not head[_LENGTH_BYTES:].startswith(b"{"):
        raise UnreadableError(name, "this is not a safetensors file." if head else "the file is empty.")
    if length > size:
        raise UnreadableError(
            name, f"it is cut off, or its header lies: that alone claims {length:,} of {size:,} bytes."
        )
    if length > limits.HEADER_BYTES:
        raise UnreadableError(
            name, f"its header has {size_text(length)}; the limit is {size_text(limits.HEADER_BYTES)}."
        )
    stream.seek(_LENGTH_BYTES)
    try:
        text = stream.read(length - _LENGTH_BYTES).decode()
        # The library rejects -0, which Python reads as 0. Looking at every number would double the time.
        with _faults_of(name):
            value = json.loads(text, object_pairs_hook=_without_repeats, parse_int=_unsigned if "-0" in text else None)
    except (ValueError, RecursionError):
        raise UnreadableError(name, "its header is not valid JSON.") from None
    header = header_of(name, value, length)
    if header.file_size != size:
        state = "is cut off" if size < header.file_size else "is longer than its header says"
        raise UnreadableError(
            name,
            f"it {state}: it has {size:,} bytes, and its tensors end at {header.file_size:,}. "
            "Download or copy it again.",
        )
    return header


def header_of(name: str, value: Json, length: int) -> Header:
    with _faults_of(name):
        metadata = value.get(_METADATA)
        if metadata is not None and not (isinstance(metadata, dict) and all(map(_is_text, metadata.values()))):
            raise _FaultError("its metadata holds something other than text.")
        if not all(map(_is_text, [*value, *(metadata or ())])):
            raise _FaultError("a name in it is not valid Unicode.")
        header = Header([_tensor(key, entry) for key, entry in value.items() if key != _METADATA], metadata, length)
        position = 0
        for tensor in header.in_file_order:
            if tensor.start != position:
                fault = "overlaps another tensor" if tensor.start < position else "has a gap before it"
                raise _FaultError(f"{quote(tensor.name)} {fault}.")
            position = tensor.end
    return header


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(value := dict(pairs)) < len(pairs):
        raise _FaultError("it has a key twice.")
    return value


def _unsigned(digits: str) -> int:
    if digits.startswith("-"):
        raise _FaultError("it holds a negative number.")
    return int(digits)


def _is_text(value: Any) -> bool:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return isinstance(value, str) and (value.isascii() or not any("\ud800" <= each <= "\udfff" for each in value))


def _are_sizes(value: Any, most: int) -> bool:
    return isinstance(value, list) and len(value) <= most and all(type(n) is int and 0 <= n < 2**63 for n in value)


def _tensor(name: str, entry: Any) -> Tensor:
    if not (isinstance(entry, dict) and entry.keys() == {"dtype", "shape", "data_offsets"}):
        raise _FaultError(f"{quote(name)} must have a dtype, a shape and offsets, and nothing else.")
    dtype, shape, offsets = entry["dtype"], entry["shape"], entry["data_offsets"]
    if not (isinstance(dtype, str) and dtype in _BITS):
        raise _FaultError(f"{quote(name)} has the unknown dtype {quote(str(dtype))}.")
    if not (_are_sizes(shape, _MOST_AXES) and _are_sizes(offsets, 2) and len(offsets) == 2):
        raise _FaultError(f"the shape or the offsets of {quote(name)} are not sizes.")
    # An axis of zero would hide any other.
    if math.prod(filter(None, shape)) >= 2**56 or math.prod(shape) * _BITS[dtype] != 8 * (offsets[1] - offsets[0]):
        raise _FaultError(
            f"the shape of {quote(name)} does not fit the {offsets[1] - offsets[0]:,} bytes given for it."
        )
    return Tensor(name, dtype, tuple(shape), *offsets)
