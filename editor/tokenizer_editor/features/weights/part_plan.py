"""Working out what a save with the model would do to the weights that read one tokenizer's ids."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ...core.cancel import Cancel
from ...core.errors import ChangedOnDiskError, RefusedError, UnreadableError
from ...core.formats.layouts import inside
from ...core.formats.weight_names import written_name
from ...core.phrases import quote_some
from ...core.schema.id_map import IdMap
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied
from ...operations.compound import NoEdit
from ...operations.unsaved import Unsaved
from ...storage.belongings import STALE, LeftOut, belongings
from ...storage.other_files import model_code, sizes_of
from ...storage.source import Source
from . import on_hub
from .checkpoints import Checkpoint
from .id_readers import modules_with_an_input_for_each_id, needs_model
from .opening import weights_now
from .operations import FitToWeights
from .parts import Obstacle, TokenTable
from .row_plan import RowOptions, RowPlan, plan_rows
from .streaming import Copied, Output, Rendered, Resized
from .weights import Weights, weights_in


class UnsupportedWeightsError(RefusedError):
    """The editor cannot change these weights."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(f"The model cannot follow. {obstacle.file}: {obstacle.cause}")


@dataclass(frozen=True)
class Files:
    """What becomes of the files of `source`, by their paths in it. They go to the subfolder `folder`.

    `downloads` have their sizes. `unread` are other files of tensors, such as a projector's. `stale` are those that a
    save in place sets aside, each with its new name.
    """

    source: Source
    folder: str
    outputs: Sequence[Output]
    left_out: Mapping[str, LeftOut]
    downloads: Mapping[str, int]
    unread: Sequence[str]
    stale: Mapping[str, str]

    def path_of(self, name: str) -> str:
        return inside(self.folder, name)

    @property
    def size(self) -> int:
        return sum(output.size for output in self.outputs)

    @property
    def changed(self) -> list[str]:
        return [output.name for output in self.outputs if not isinstance(output, Copied)]


@dataclass(frozen=True)
class PartPlan:
    """`fitted` is the edit that makes the configs fit the new rows. `name` is empty for a plain folder's."""

    name: str
    unsaved: Unsaved
    weights: Weights
    rows: RowPlan
    fitted: Applied
    files: Files

    @property
    def tables(self) -> list[tuple[TokenTable, int]]:
        """Each under its file's path in the whole folder, with the rows that it will have."""
        return [(t._replace(file=self.files.path_of(t.file)), self.rows.rows_of(t)) for t in self.weights.part.tables]

    @property
    def planned(self) -> Unsaved:
        """For the rules, which must see the size that the model is about to have, and judge no row that will change."""
        weights, id_map = self.weights, replace(self.unsaved.id_map, restarted=frozenset(self.rows.sources))
        weights = weights.with_part(rows=self.rows.after, lag=IdMap()) if weights.part.tables else weights
        return replace(self.unsaved, edited=self.fitted.snapshot, id_map=id_map, weights=weights)


def with_weights_now(unsaved: Unsaved, context: Context) -> Unsaved:
    """Training may have gone on since they were opened. That is fine as long as they have the same rows."""
    known, hub = weights_in(unsaved), unsaved.source.of_model(unsaved.saved.place).hub
    if known is None:
        return unsaved
    if hub and not known.files:
        now = on_hub.read_headers(known, hub, context.progress, context.cancel or Cancel()).with_base_of(known)
    elif known.obstacle and known.obstacle.kind == "absent" and weights_now(unsaved) is None:
        now = known
    elif (found := weights_now(unsaved)) is None:
        raise ChangedOnDiskError(known.file_names or ["The model"])
    elif known.files and found.files and (found.part.rows, found.part.lag) != (known.part.rows, known.part.lag):
        raise ChangedOnDiskError(found.file_names)
    else:
        now = found
    if (obstacle := now.obstacle) and obstacle.kind in ("absent", "damaged"):
        raise UnreadableError(obstacle.file, obstacle.cause)
    return replace(unsaved, weights=now)


def plan_part(unsaved: Unsaved, options: RowOptions, in_place: bool, size: int | None = None) -> PartPlan:
    """Of weights that have just been read. `size` is the number of rows, if another's plan has settled that."""
    edited, weights = unsaved.edited, weights_in(unsaved)
    assert weights
    if weights.obstacle:
        raise UnsupportedWeightsError(weights.obstacle)
    if edited.vocabulary is None or weights.tokenizer.vocabulary is None:
        raise RefusedError(
            "The model cannot follow a tokenizer that has no vocabulary. Attach one, and save that first."
        )
    rows = plan_rows(weights.part, unsaved, options, size)
    fitted = FitToWeights(rows=rows.after, per_layer_rows=rows.per_layer_rows(weights.part.tables)).apply(edited)
    if not (weights.part.tables or weights.is_unread):  # An adapter that has none is carried as it is.
        rows = RowPlan(rows.before, rows.before, rows.readable, options=options)
        fitted = fitted if size else NoEdit().apply(edited)
    _refuse_ids_out_of_reach(edited, weights, rows)
    for cause in modules_with_an_input_for_each_id(unsaved) if rows.after != rows.before else ():
        raise RefusedError(f"The model cannot get another number of rows. {cause}")
    return PartPlan(edited.place.name, unsaved, weights, rows, fitted, _plan_files(unsaved, weights, rows, in_place))


def _plan_files(unsaved: Unsaved, weights: Weights, rows: RowPlan, in_place: bool) -> Files:
    place = unsaved.edited.place
    source = unsaved.source.of_model(place)
    sizes = sizes_of(source)
    others = belongings(sizes, weights.file_names, model_code(unsaved.edited, source, sizes))
    written = [each for each in weights.checkpoints if not in_place or _changes(each, weights, rows)]
    outputs = [output for each in written for output in _weight_outputs(each, weights, rows)]
    if in_place:
        outputs = [output for output in outputs if not isinstance(output, Copied)]
    else:
        outputs += [Copied(name, weights.folder / name, size) for name, size in others.carried.items()]
    sizes |= {file.name: file.header.file_size for file in weights.files if not sizes.get(file.name)}
    wanted = [*weights.file_names, *others.carried] if source.hub else []
    downloads = {name: sizes[name] for name in wanted if not (weights.folder / name).exists()}
    unread = [name for name in others.unread if in_place or name in others.carried]
    # An adapter with no table is not rewritten, but a copy that was merged with its base has the old rows.
    outdated = others.stale if outputs else others.copies if needs_model(unsaved) else ()
    pickles = [name for each in written if each.is_pickled for name in each.stored_names]
    stale = {name: stale_name(weights.folder, name) for name in (*pickles, *outdated)} if in_place else {}
    return Files(source, place.model or "", outputs, others.left_out, downloads, unread, stale)


def stale_name(folder: Path, name: str) -> str:
    free = (f"{name}{STALE}{f'-{number}' * (number > 1)}" for number in count(1))
    return next(each for each in free if not os.path.lexists(folder / each))


def _refuse_ids_out_of_reach(edited: Snapshot, weights: Weights, rows: RowPlan) -> None:
    first, why = (
        edited.architecture.first_id_of_another_table,
        "its code looks up the ids from {} on in another part's table",
    )
    for table in weights.part.tables:
        if table.kind == "head" and table.rows < rows.before:
            first, why = table.rows, "its head ends before id {}, so later ones are neither trained nor generated"
    if first is None:
        return
    touched = [index for index in (*rows.started, *rows.moved, *rows.moved.values()) if index >= first]
    if touched or rows.after != rows.before:
        subject = quote_some(filter(None, map(edited.name_of, touched))) or "another number of rows"
        raise RefusedError(
            f"The model cannot follow for {subject}: {why.format(first)}. "
            "Take over reserved slots below that id instead."
        )


def _changes(checkpoint: Checkpoint, weights: Weights, rows: RowPlan) -> bool:
    held = {file.name for file in checkpoint.files}
    return any(table.file in held and rows.changes(table) for table in weights.part.tables)


def _weight_outputs(checkpoint: Checkpoint, weights: Weights, rows: RowPlan) -> list[Output]:
    outputs: list[Output] = []
    more: list[tuple[int, int]] = []
    for file in checkpoint.files:
        tables = [table for table in weights.part.tables if table.file == file.name and rows.changes(table)]
        is_copy = not (tables or checkpoint.is_pickled) or weights.is_unread
        size = file.header.file_size
        outputs.append(
            Copied(file.name, file.path, size, file.header) if is_copy else Resized(file.name, file, tables, rows)
        )
        more += [(math.prod(t.shape_with(rows.rows_of(t) - t.rows)), t.tensor.item_bytes) for t in tables]
    if index := checkpoint.index:
        new = index.renamed(written_name) if checkpoint.is_pickled else index
        new = new.grown(sum(items * size for items, size in more), sum(items for items, _ in more))
        path = weights.folder / index.name
        outputs.append(Copied(index.name, path, len(index.data)) if new is index else Rendered(new.name, new.data))
    return outputs
