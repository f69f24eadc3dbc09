"""Writing a model's files as streams, and proving the result.

The bytes that stay are copied first, with gaps for the new rows. So the copying need not wait for the loaders,
which give the pieces that those rows start from.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ...core.derived import cached
from ...core.errors import RefusedError
from ...core.phrases import quote
from ...storage.streams import Meter, Writer, reading, writing
from .new_rows import NewRows
from .parts import Part, TokenTable, WeightFile
from .row_plan import RowPlan, Run
from .safetensors_header import Header, Tensor, read_header
from .set_aside import VERSION, tensor_name

if TYPE_CHECKING:
    from .rows import Slab

_MANY_RUNS = 500


class Output:
    """One file that is no part of the snapshot."""

    name: str

    @property
    def size(self) -> int:
        raise NotImplementedError

    def begin(self, folder: Path, meter: Meter) -> None:
        """Write all that is known without the loaders."""
        raise NotImplementedError

    def finish(self, folder: Path, meter: Meter, new_rows: NewRows) -> None:
        """Write the rest, and prove it."""


@dataclass(frozen=True)
class Rendered(Output):
    name: str
    data: bytes

    @property
    def size(self) -> int:
        return len(self.data)

    def begin(self, folder: Path, meter: Meter) -> None:
        with writing(folder / self.name, "new", meter) as writer:
            writer.write(self.data)


@dataclass(frozen=True)
class Copied(Output):
    """With a `header`, it is a weight file."""

    name: str
    source: Path
    length: int
    header: Header | None = None

    @property
    def size(self) -> int:
        return self.length

    def begin(self, folder: Path, meter: Meter) -> None:
        with reading(self.source) as source, writing(folder / self.name, "new", meter) as writer:
            writer.copy(source, 0, os.fstat(source.fileno()).st_size, 0)

    def finish(self, folder: Path, meter: Meter, new_rows: NewRows) -> None:
        if self.header:
            _check_with_library(folder / self.name, self.header)


@dataclass(frozen=True)
class Resized(Output):
    """A weight file whose `tables` follow a plan."""

    name: str
    file: WeightFile
    tables: Sequence[TokenTable]
    plan: RowPlan

    @cached
    def header(self) -> Header:
        shapes = {table.tensor.name: table.shape_with(self.plan.rows_of(table)) for table in self.tables}
        return self.file.header.with_shapes(shapes)

    @cached
    def _runs(self) -> dict[str, list[Run]]:
        return {table.tensor.name: self.plan.runs(table) for table in self.tables}

    @property
    def size(self) -> int:
        return self.header.file_size

    def begin(self, folder: Path, meter: Meter) -> None:
        from .rows import slabs_of

        old, tables = self.file.header, {table.tensor.name: table for table in self.tables}
        places = {tensor.name: self.header.length + tensor.start for tensor in self.header.tensors}
        with self.file.open() as source, writing(folder / self.name, "new", meter) as writer:
            writer.write(self.header.render())
            for tensor in old.in_file_order:
                if (table := tables.get(tensor.name)) is None:
                    writer.copy(source, old.length + tensor.start, tensor.end - tensor.start, places[tensor.name])
                    continue
                runs = self._runs[tensor.name]
                for was, now in zip(slabs_of(source, old, table), slabs_of(source, self.header, table), strict=True):
                    for start, length, first in runs:
                        if first is not None:
                            writer.copy(source, was.place_of(first), length * was.row_bytes, now.place_of(start))

    def finish(self, folder: Path, meter: Meter, new_rows: NewRows) -> None:
        with self.file.open() as source:
            with writing(folder / self.name, "begun", meter) as writer:
                for table in self.tables:
                    self._write_new_rows(table, source, writer, meter, new_rows)
            _check_with_library(folder / self.name, self.header)
            written = read_header(folder / self.name)
            with reading(folder / self.name) as result:
                for table in self.tables:
                    self._compare_kept_rows(table, source, result, written, meter)

    def _write_new_rows(
        self, table: TokenTable, source: BinaryIO, writer: Writer, meter: Meter, new_rows: NewRows
    ) -> None:
        from .rows import DistinctRows, slabs_of

        plan, slabs = self.plan, slabs_of(source, self.header, table)
        restored = self._restore_rows(table, slabs, writer)
        runs_of_new = [
            range(run.start, run.start + run.length) for run in self._runs[table.tensor.name] if run.source is None
        ]
        new = {row for run in runs_of_new for row in run} - restored
        for was, now in zip(slabs_of(source, self.file.header, table), slabs, strict=True):
            plain = was.zeros() if plan.options.init == "zeros" else None
            distinct = DistinctRows(was, plan.marker_rows) if table.has_vectors and plan.started else None
            if len(runs_of_new) > _MANY_RUNS:
                writer.prepare(now.place_of(0), now.rows * now.row_bytes)
            left = set(new)
            for donor in filter(None, new_rows.donated if len(slabs) == 1 else ()):
                for row, start in donor.for_table(table, was, lambda: meter(0)):
                    if distinct and not donor.share_a_base:
                        start = distinct.told_apart(start, plan.started[row])
                    if row in left:  # A per-layer table may end before it.
                        left.remove(row)
                        writer.write(start, now.place_of(row))
            for row in sorted(left):
                if known := [piece for piece in new_rows.pieces.get(row, ()) if piece < table.rows]:
                    start = was.mean_of(known)
                else:
                    start = plain = plain or was.mean(lambda: meter(0))
                if distinct and row in plan.started and (known or plan.options.init != "zeros"):
                    start = distinct.told_apart(start, plan.started[row])
                writer.write(start, now.place_of(row))

    def _restore_rows(self, table: TokenTable, slabs: Sequence["Slab"], writer: Writer) -> set[int]:
        """Write the rows that were set aside, and return their ids. A per-layer table may have had none for an id."""
        from .rows import slabs_of

        done = set[int]()
        for path in {stored.path for stored in self.plan.restored.values()}:
            header = read_header(path)
            kept = table._replace(tensor=next(each for each in header.tensors if each.name == tensor_name(table)))
            rows = {
                row: stored.position
                for row, stored in self.plan.restored.items()
                if stored.path == path and stored.position < kept.rows and row < self.plan.rows_of(table)
            }
            with reading(path) as source:
                for was, now in zip(slabs_of(source, header, kept), slabs, strict=True) if rows else ():
                    for row, position in rows.items():
                        writer.write(was.read(position, 1), now.place_of(row))
            done.update(rows)
        return done

    def _compare_kept_rows(
        self, table: TokenTable, source: BinaryIO, result: BinaryIO, written: Header, meter: Meter
    ) -> None:
        from .rows import slabs_of

        kept = [(start, length, first) for start, length, first in self._runs[table.tensor.name] if first is not None]
        for was, now in zip(slabs_of(source, self.file.header, table), slabs_of(result, written, table), strict=True):
            for start, length, first in kept:
                for old, new in zip(was.blocks(first, length), now.blocks(start, length), strict=True):
                    meter(0)
                    if old != new:
                        raise _unproven(self.name, f"the kept rows of {quote(table.tensor.name)} differ")


def _check_with_library(path: Path, header: Header) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as stored:
            slices = {name: stored.get_slice(name) for name in stored.keys()}  # noqa: SIM118
            found = {name: (each.get_dtype(), tuple(each.get_shape())) for name, each in slices.items()}
            metadata = stored.metadata()
    except SafetensorError as error:
        raise _unproven(path.name, f"the safetensors library cannot read it ({error})") from None
    if found != {tensor.name: (tensor.dtype, tensor.shape) for tensor in header.tensors} or metadata != header.metadata:
        raise _unproven(path.name, "the safetensors library reads other tensors than were written")


def _unproven(name: str, fault: str) -> RefusedError:
    return RefusedError(f"Nothing was changed, because the new {name} failed its check: {fault}.")


def write_rows(path: Path, part: Part, rows: Mapping[int, str], meter: Meter) -> None:
    """A safetensors file with these rows of each table, as far as the table reaches. Its metadata names them."""
    from .rows import slabs_of

    rows = dict(sorted(rows.items()))
    held = [(table, [row for row in rows if row < table.rows]) for table in part.tables]
    tensors = [
        Tensor(tensor_name(table), table.tensor.dtype, table.shape_with(len(ids)), place, place)
        for place, (table, ids) in enumerate(held)
    ]
    metadata = {"version": VERSION, "tokens": json.dumps(list(rows.values())), "ids": json.dumps(list(rows))}
    try:
        with writing(path, "new", meter) as writer:
            path.chmod(0o600)
            writer.write(Header(tensors, metadata, 0).with_shapes({}).render())
            for table, ids in held:
                with part.file_of(table).open() as source:
                    for slab, row in product(slabs_of(source, part.file_of(table).header, table), ids):
                        writer.write(slab.read(row, 1))
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise
