"""A file that torch.save wrote, seen as the safetensors file that it would be. Its tensors stay on disk."""

import io
import math
import mmap
import os
import struct
import zipfile
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

from ...core import limits
from ...core.errors import UnreadableError
from ...core.formats.text import refuse_stand_in
from ...core.phrases import quote, size_text
from ...storage.streams import read_block
from .safetensors_header import Header, Tensor, header_of, item_bytes
from .unpickling import ForbiddenError, PickledTensor, Storage, unpickle

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
# Tensors may share or repeat their items, as tied tables and position ids do, but do not blow a file up past this.
_MOST_COPIES, _MOST_REPEATED_BYTES = 16, 64 << 20


class UnsafePickleError(UnreadableError):
    """The file is whole, but holds more than tensors."""


class View(NamedTuple):
    """Where a tensor's first item is in the file. It has `strides`, in bytes, unless its items follow each other."""

    start: int
    strides: tuple[int, ...] | None


Views = Mapping[str, View]
# Each storage's place in the file and its size, by its key.
_Spans = Mapping[str, tuple[int, int]]


def read_pickled(name: str, stream: BinaryIO) -> tuple[Header, Views]:
    """Tensors that share their bytes, as tied tables do, are each given in full. Raises UnreadableError."""
    refuse_stand_in(name, head := stream.read(200))
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    try:
        tensors, spans = _read_archive(stream) if head.startswith(b"PK\3\4") else _read_legacy(stream)
        if any(start + length > size for start, length in spans.values()):
            raise UnreadableError(name, "it is cut off. Download or copy it again.")
        if (header := _header(name, tensors)).file_size > _MOST_COPIES * size + _MOST_REPEATED_BYTES:
            raise ValueError
        return header, {key: _view(tensor, spans) for key, tensor in tensors.items()}
    except ForbiddenError as found:
        cause = f"this pickle holds {found}. The editor reads only named tensors, and runs nothing."
        raise UnsafePickleError(name, cause) from None
    except (ValueError, KeyError, EOFError, OverflowError, NotImplementedError, struct.error, zipfile.BadZipFile):
        raise UnreadableError(name, "it is cut off or damaged, or torch.save did not write it.") from None


def _read_archive(stream: BinaryIO) -> tuple[dict[str, PickledTensor], _Spans]:
    with zipfile.ZipFile(stream) as archive:
        entries = {entry.filename.partition("/")[2]: entry for entry in archive.infolist()}

    def span(record: str) -> tuple[int, int]:
        entry = entries[record]
        if entry.compress_type != zipfile.ZIP_STORED or entry.header_offset < 0:
            raise ForbiddenError("compressed data, which torch.save does not write")
        stream.seek(entry.header_offset)
        return entry.header_offset + 30 + sum(struct.unpack("<26xHH", stream.read(30))), entry.file_size

    def read(record: str) -> bytes:
        start, length = span(record)
        if length > limits.PICKLE_BYTES:
            raise ForbiddenError(f"more than {size_text(limits.PICKLE_BYTES)} besides its tensors")
        stream.seek(start)
        return stream.read(length)

    if "byteorder" in entries and read("byteorder") != b"little":
        raise ForbiddenError("big-endian numbers")
    tensors = _named_tensors(unpickle(io.BytesIO(read("data.pkl"))))
    return tensors, {key: span(f"data/{key}") for key in _storages(tensors)}


def _read_legacy(stream: BinaryIO) -> tuple[dict[str, PickledTensor], _Spans]:
    """Before torch 1.6: five pickles, and then each storage after its number of items."""
    start = io.BytesIO(stream.read(limits.PICKLE_BYTES))
    if (magic := unpickle(start)) != _LEGACY_MAGIC or type(magic) is not int:
        raise ValueError
    _, _, value, keys = (unpickle(start) for _ in range(4))
    tensors, position, spans = _named_tensors(value), start.tell(), {}
    storages = _storages(tensors)
    if type(keys) is not list or any(type(key) is not str for key in keys):
        raise ValueError
    for key in keys:
        spans[key] = position + 8, storages[key].items * item_bytes(storages[key].dtype)
        position = sum(spans[key])
    return tensors, spans


def _named_tensors(value: Any) -> dict[str, PickledTensor]:
    if type(value) is not dict:
        raise ForbiddenError("no dictionary of tensors")
    for key, item in value.items():
        if type(item) is not PickledTensor:
            raise ForbiddenError(f"{quote(key)}, which is no tensor")
    return value


def _storages(tensors: Mapping[str, PickledTensor]) -> dict[str, Storage]:
    return {tensor.storage.key: tensor.storage for tensor in tensors.values()}


def _view(tensor: PickledTensor, spans: _Spans) -> View:
    (start, length), item, items = spans[tensor.storage.key], item_bytes(tensor.dtype), math.prod(tensor.shape)
    axes = list(zip(tensor.shape, tensor.strides, strict=True))
    last = tensor.offset + sum((size - 1) * stride for size, stride in axes)
    if items and (last + 1) * item > length:
        raise ValueError
    is_dense = all(
        size < 2 or stride == math.prod(tensor.shape[axis + 1 :]) for axis, (size, stride) in enumerate(axes)
    )
    strides = tuple(stride * item * (size > 1) for size, stride in axes)
    return View(start + tensor.offset * item, None if is_dense or not items else strides)


def _header(name: str, tensors: Mapping[str, PickledTensor]) -> Header:
    """The widest types come first, which aligns every tensor."""
    entries, position = {}, 0
    for key, tensor in sorted(tensors.items(), key=lambda item: -item_bytes(item[1].dtype)):
        end = position + math.prod(tensor.shape) * item_bytes(tensor.dtype)
        entries[key] = {"dtype": tensor.dtype, "shape": list(tensor.shape), "data_offsets": [position, end]}
        position = end
    return header_of(name, {"__metadata__": {"format": "pt"}, **entries}, 0).with_shapes({})


class TensorStream(io.RawIOBase):
    """Reads a pickled file's tensors at the places that its `header` gives them. One read stays in one tensor."""

    def __init__(self, file: BinaryIO, header: Header, views: Views) -> None:
        self.name, self._file, self._header, self._views, self._position = file.name, file, header, views, 0
        self._starts = [header.length + tensor.start for tensor in header.in_file_order]

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert whence == os.SEEK_SET
        self._position = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        place = bisect_right(self._starts, self._position) - 1
        tensor, offset = self._header.in_file_order[place], self._position - self._starts[place]
        view, size = self._views[tensor.name], min(size, tensor.end - tensor.start - offset)
        self._position += size
        if view.strides:
            return self._gathered(tensor, view, offset, size)
        self._file.seek(view.start + offset)
        return read_block(self.name, self._file, size)

    def _gathered(self, tensor: Tensor, view: View, offset: int, size: int) -> bytes:
        """Of a tensor that is stored transposed, or otherwise out of order. Its pages are let go after each read."""
        import numpy as np

        row = (tensor.end - tensor.start) // tensor.shape[0]
        first, end = offset // row, -(-(offset + size) // row)
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            kind = f"<u{tensor.item_bytes}"
            data = np.ndarray(tensor.shape, kind, mapped, view.start, view.strides)[first:end].tobytes()
        return data[offset - first * row :][:size]

    def close(self) -> None:
        self._file.close()
        super().close()
