"""Starting new rows from the model that their tokens came from: as it has them, or mapped to this model."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ...core.errors import RefusedError, UnreadableError
from ...core.schema.id_map import Donor
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from .at_hand import tables_at_hand, weights_on_disk
from .effective_rows import EffectiveRows, Side
from .opening import counterpart, open_with_weights
from .parts import Part, TokenTable
from .row_map import Reader, RowMap, are_alike, blocks_of
from .row_plan import RowPlan
from .rows import Rows, Slab
from .stored_table import StoredTable
from .untrained import own_head
from .weights import Weights

# With fewer shared tokens for each of the donor's columns, a map would mostly fit noise.
_LEAST_SHARED_A_COLUMN = 2


class DonatedRows:
    """`rows` are the new ones that it can start, each with the donor's id. It takes them as they are if the two
    models `share_a_base`, and otherwise through a `RowMap` for each table.
    """

    def __init__(self, donor: Donor, asked: Sequence[int], theirs: Weights, ours: Part, plan: RowPlan) -> None:
        self.label, self._model, self._is_tied = donor.label, EffectiveRows(theirs), own_head(ours) is None
        their_table, our_table = self._model.table("embedding"), StoredTable.of(ours, "embedding")
        size = min(filter(None, (their_table.rows, theirs.rows))) if their_table and our_table else 0
        ids = {row: theirs.tokenizer.id_of(name) for row, name in donor.names.items()}
        known = {row: index for row, index in ids.items() if index is not None and index < size}
        kept = ((plan.sources.get(row, row), index) for row, index in known.items())
        self._shared = sorted((old, index) for old, index in kept if old is not None and old < plan.readable)
        self.share_a_base = can_map = False
        if our_table and their_table and self._shared:
            own_ids, their_ids = zip(*self._shared, strict=True)
            self.share_a_base = are_alike(our_table.values, own_ids, self._reader("embedding"), their_ids)
            # A classifier that was made of the same base has no head to give.
            self.share_a_base &= self._is_tied or not self._model.is_tied
            can_map = len(own_ids) >= _LEAST_SHARED_A_COLUMN * their_table.width
        self.rows = {row: known[row] for row in asked if row in known} if self.share_a_base or can_map else {}

    def _reader(self, side: Side) -> Reader:
        if not self._model.has_adapter and (table := self._model.table(side)):
            return table.values

        def read(ids: Sequence[int]) -> Rows:
            found = self._model.rows(side, ids)
            return np.array([found[index].values for index in ids])

        return read

    def _side_for(self, table: TokenTable) -> Side:
        """Each stored copy of a tied table must get the same rows."""
        return "head" if table.kind in ("head", "bias") and not self._is_tied else "embedding"

    def _trained(self, table: TokenTable) -> Reader | None:
        """The donor's own version of one of our tables."""
        model, name = self._model, table.tensor.name
        is_main = table.has_vectors and table.kind != "per layer"
        for twin in model.base.tables if model.base and not (is_main and model.has_adapter) else ():
            is_named_alike = name.endswith(twin.tensor.name) or twin.tensor.name.endswith(name)
            if is_named_alike and twin.shape_with(1) == table.shape_with(1) and twin.rows > max(self.rows.values()):
                assert model.base
                return StoredTable(model.base.file_of(twin), twin).values
        return self._reader("head" if table.kind == "head" else "embedding") if is_main else None

    def for_table(self, table: TokenTable, old: Slab, tick: Callable[[], object]) -> Iterator[tuple[int, bytes]]:
        """Each of `rows`, for a table that is one slab. `tick` is called between blocks."""
        if not self.rows or table.kind == "adapter":
            return
        read = self._trained(table) if self.share_a_base else None
        if read is None and table.kind != "routing":
            theirs = partial(_ticking, self._reader(self._side_for(table)), tick)
            own_ids, their_ids = zip(*(pair for pair in self._shared if pair[0] < table.rows), strict=True)
            mapping = RowMap(lambda ids: old.values(ids).astype(np.float32, copy=False), own_ids, theirs, their_ids)
            read = lambda ids: mapping(theirs(ids))  # noqa: E731
        for rows in blocks_of(list(self.rows)) if read else ():
            assert read
            data = old.encoded(read([self.rows[row] for row in rows]))
            yield from ((row, data[at * old.row_bytes : (at + 1) * old.row_bytes]) for at, row in enumerate(rows))


def _ticking(read: Reader, tick: Callable[[], object], ids: Sequence[int]) -> Rows:
    tick()
    return read(ids)


def donated_rows(part: Part, plan: RowPlan, context: Context, may_download: bool) -> list[DonatedRows | None]:
    """For each of the plan's donors, as its model is now. None for one that would have to be downloaded first."""
    found: list[DonatedRows | None] = []
    for donor, asked in plan.donated:
        try:
            other = Unsaved.of(counterpart(open_with_weights(donor.address, context), part.tokenizer))
            is_far = not may_download and other.weights and not weights_on_disk(other)
            found.append(None if is_far else DonatedRows(donor, asked, tables_at_hand(other, context), part, plan))
        except (RefusedError, UnreadableError) as error:
            raise RefusedError(
                f"Nothing was written, because new rows start from {donor.label}, which cannot be read. {error} "
                "To do without it, choose to start new rows from their pieces."
            ) from None
    return found
