"""Reading a token table's rows, and the arithmetic that starts new ones. Only a block is in memory at a time."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...storage.streams import BLOCK_BYTES, read_block
from .parts import TokenTable, sample_of
from .safetensors_header import Header

Rows = NDArray[Any]
# As a share of an ordinary row's length. It survives rounding to bfloat16.
NOISE = 0.005
_MOST_DRAWS = 100
# numpy has no bfloat16. It is the upper half of a float32.
_STORED = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": "<u2",
    "I64": "<i8",
    "I32": "<i4",
    "I16": "<i2",
    "I8": "i1",
}


class Slab:
    """Rows that follow each other in a file. A table on axis 0 is one slab, and one on axis 1 is several."""

    def __init__(self, stream: BinaryIO, table: TokenTable, offset: int) -> None:
        self._stream, self._table, self._offset = stream, table, offset
        self.rows = table.rows
        self.width = math.prod(table.tensor.shape[table.axis + 1 :])
        self.row_bytes = self.width * table.tensor.item_bytes
        self.rows_in_block = max(BLOCK_BYTES // self.row_bytes, 1)

    def place_of(self, row: int) -> int:
        return self._offset + row * self.row_bytes

    def read(self, first: int, count: int) -> bytes:
        self._stream.seek(self.place_of(first))
        return read_block(self._table.file, self._stream, count * self.row_bytes)

    def blocks(self, first: int, count: int) -> Iterator[bytes]:
        for start in range(first, first + count, self.rows_in_block):
            yield self.read(start, min(self.rows_in_block, first + count - start))

    def values(self, rows: Sequence[int]) -> Rows:
        return self.decoded(b"".join(self.read(row, 1) for row in rows))

    def mean_of(self, rows: Sequence[int]) -> bytes:
        if self._table.kind == "routing":  # Its values name experts, so a mean would name others.
            return self.read(rows[0], 1)
        blocks = (rows[start : start + self.rows_in_block] for start in range(0, len(rows), self.rows_in_block))
        return self.encoded(sum(self.values(block).sum(axis=0, dtype=np.float64) for block in blocks) / len(rows))

    def mean(self, between_blocks: Callable[[], object]) -> bytes:
        if self._table.kind == "routing":
            return self.read(0, 1)
        total = np.zeros(self.width)
        for block in self.blocks(0, self._table.rows):
            between_blocks()
            total += self.decoded(block).sum(axis=0, dtype=np.float64)
        return self.encoded(total / self._table.rows)

    def zeros(self) -> bytes:
        return self.read(0, 1) if self._table.kind == "routing" else bytes(self.row_bytes)

    def decoded(self, data: bytes) -> Rows:
        stored = np.frombuffer(data, _STORED[self._table.tensor.dtype]).reshape(-1, self.width)
        return (stored.astype("<u4") << 16).view("<f4") if self._table.tensor.dtype == "BF16" else stored

    def encoded(self, row: Any) -> bytes:
        if self._table.tensor.dtype != "BF16":
            return bytes(row.astype(_STORED[self._table.tensor.dtype]).tobytes())
        bits = row.astype("<f4").view("<u4").astype("<u8")
        rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # To the nearest, and ties to even, as torch does.
        return bytes(np.where(np.isnan(row), 0x7FC0, rounded).astype("<u2").tobytes())


def seeded_noise(token: str, draw: int, width: int) -> Rows:
    """Bytes with a deviation of 74. A hash gives the same ones with every version of numpy."""
    return np.frombuffer(hashlib.shake_128(f"{draw} {token}".encode()).digest(width), np.int8)


class DistinctRows:
    """Tells equal starts apart. A mean loses the order of its pieces, so <a12> would be <a21> to the model.

    The first row with a start keeps it exactly, unless one of the `taken` rows has it. The noise is seeded by the
    token's name alone, so every checkpoint, and each stored copy of a tied table, gets the same.
    """

    def __init__(self, slab: Slab, taken: Iterable[int]) -> None:
        self._slab = slab
        self._seen = {hash(slab.read(row, 1)) for row in taken if row < slab.rows}
        sample = slab.values(sample_of(range(slab.rows))).astype(np.float64)
        usual = float(np.sqrt(np.median(np.mean(sample**2, axis=1))))
        self._scale = NOISE * (usual if 0 < usual < math.inf else 1)

    def told_apart(self, start: bytes, token: str) -> bytes:
        row = start
        for draw in range(_MOST_DRAWS):  # In a narrow table of 16 bits, a draw can round away.
            if hash(row) not in self._seen:
                break
            noise = seeded_noise(token, draw, self._slab.width)
            row = self._slab.encoded(self._slab.decoded(start)[0] + noise * np.float32(self._scale / 74))
        self._seen.add(hash(row))
        return row


def slabs_of(stream: BinaryIO, header: Header, table: TokenTable) -> list[Slab]:
    """Of the tensor of that name in this header, which may have other rows than `table`."""
    tensor = next(tensor for tensor in header.tensors if tensor.name == table.tensor.name)
    count = math.prod(tensor.shape[: table.axis])
    starts = range(header.length + tensor.start, header.length + tensor.end, (tensor.end - tensor.start) // count)
    return [Slab(stream, table._replace(tensor=tensor), start) for start in starts]
