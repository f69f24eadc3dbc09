"""A model is a list of parts. A part is a tokenizer with the tensors that read its ids, wherever they lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, cast

from ...core.schema.id_map import IdMap
from ...core.snapshot.snapshot import Snapshot
from ...storage.streams import reading
from .pickled import TensorStream, Views
from .safetensors_header import Header, Tensor

_SAMPLE = 32


class WeightFile(NamedTuple):
    """A file's header. The tensors stay on disk, and everything reads them through `open` and the header's offsets.

    `name` is its place in an export. `stamp` is its size and its time of change, which tell whether it is the same.
    A pickle has `views`, and the name and header of the safetensors file that it is written as.
    """

    name: str
    path: Path
    header: Header
    stamp: tuple[int, int] = (0, 0)
    views: Views | None = None

    def open(self) -> BinaryIO:
        """Raises UnreadableError."""
        if self.views is None:
            return reading(self.path)
        return cast(BinaryIO, TensorStream(reading(self.path), self.header, self.views))

    @property
    def has_changed(self) -> bool:
        return stamp_of(self.path) != self.stamp


class TokenTable(NamedTuple):
    """A tensor that has a row for each id along one `axis`."""

    file: str
    tensor: Tensor
    axis: int
    kind: Literal["embedding", "per layer", "head", "bias", "routing", "adapter"]

    @property
    def rows(self) -> int:
        return self.tensor.shape[self.axis]

    @property
    def has_vectors(self) -> bool:
        """Whether a row is what tells one token from another, as a bias or an adapter's update is not."""
        return self.kind in ("embedding", "per layer", "head") and self.axis == 0

    @property
    def takes_donated_rows(self) -> bool:
        """Whether any other model's rows can start it. Experts' ids and an adapter's update cannot be mapped."""
        return self.kind not in ("routing", "adapter") and math.prod(self.tensor.shape[: self.axis]) == 1

    def shape_with(self, rows: int) -> tuple[int, ...]:
        return (*self.tensor.shape[: self.axis], rows, *self.tensor.shape[self.axis + 1 :])


ObstacleKind = Literal["absent", "damaged", "unsupported", "foreign"]


class Obstacle(NamedTuple):
    """Why the editor cannot change these weights. Those of the kind "foreign" are for another runtime."""

    kind: ObstacleKind
    file: str
    cause: str


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of its `tables` are those of `tokenizer`'s ids, and `rows` is the `vocab_size` that they have.

    `lag` leads from that tokenizer to the saved one, past saves without the model.
    """

    tokenizer: Snapshot
    files: Sequence[WeightFile] = ()
    tables: Sequence[TokenTable] = ()
    rows: int | None = None
    lag: IdMap = field(default_factory=IdMap)

    @property
    def readable_rows(self) -> int | None:
        """The ids that it can read."""
        return self.tokenizer.architecture.readable_rows(self.rows)

    def file_of(self, table: TokenTable) -> WeightFile:
        return next(file for file in self.files if file.name == table.file)


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def sample_of(rows: Sequence[int]) -> Sequence[int]:
    """A few, evenly spread."""
    return rows[:: max(len(rows) // _SAMPLE, 1)][:_SAMPLE]
