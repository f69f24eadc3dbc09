"""Reading the values of a stored token table, for the checks that judge its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UnreadableError
from ...core.formats.weight_names import is_adapter
from ...core.progress import Bytes
from ...encoding.context import Context
from .parts import Part, TokenTable, WeightFile
from .rows import Rows, slabs_of

_SAMPLED_ROWS = 512


@dataclass(frozen=True)
class StoredTable:
    """Its rows come as float32. Reading raises if the file has changed since it was opened."""

    file: WeightFile
    table: TokenTable

    @classmethod
    def of(cls, part: Part, kind: str) -> "StoredTable | None":
        """The model's own table of that kind, or else one that an adapter has whole."""
        tables = [table for table in part.tables if table.kind == kind and table.has_vectors]
        table = min(tables, key=lambda each: is_adapter(each.file), default=None)
        return cls(part.file_of(table), table) if table else None

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def width(self) -> int:
        return self.table.tensor.shape[-1]

    @property
    def module(self) -> str:
        """As peft's options name it."""
        return self.table.tensor.name.removesuffix(".weight").removesuffix(".base_layer").rpartition(".")[2]

    def values(self, rows: Sequence[int]) -> Rows:
        self._require_unchanged()
        with self.file.open() as stream:
            return slabs_of(stream, self.file.header, self.table)[0].values(rows).astype(np.float32)

    def sample(self) -> Rows:
        return self.values(range(0, self.rows, max(self.rows // _SAMPLED_ROWS, 1)))

    def blocks(self, context: Context) -> Iterator[Rows]:
        self._require_unchanged()
        with self.file.open() as stream:
            slab, done = slabs_of(stream, self.file.header, self.table)[0], 0
            for block in slab.blocks(0, self.rows):
                context.check_cancelled()
                context.progress("Reading the rows…", Bytes(done := done + len(block), self.rows * slab.row_bytes))
                yield slab.decoded(block).astype(np.float32, copy=False)

    def _require_unchanged(self) -> None:
        if self.file.has_changed:
            raise UnreadableError(self.file.name, "it has changed on disk since it was opened. Open the model again.")


def lengths(rows: Rows) -> Rows:
    return np.sqrt(np.einsum("...i,...i->...", rows, rows))  # type: ignore[no-any-return]
