"""Working out all that a save with the model would do, before anything is downloaded or written."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ...core.cancel import Cancel
from ...core.errors import ChangedOnDiskError, RefusedError, UnreadableError
from ...core.phrases import quote_some
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied
from ...operations.unsaved import Unsaved
from ...storage.belongings import STALE, LeftOut, belongings
from ...storage.hub_address import is_hub_address
from ...storage.other_files import model_code, sizes_of
from . import on_hub
from .id_readers import needs_model, require_readers_to_follow
from .opening import weights_now
from .operations import FitToWeights
from .parts import Obstacle, TokenTable
from .row_plan import RowOptions, RowPlan, plan_rows
from .script import script_for
from .streaming import Copied, Output, Rendered, Resized
from .weights import Weights, weights_in


class UnsupportedWeightsError(RefusedError):
    """The editor cannot change these weights, but `script` can."""

    def __init__(self, obstacle: Obstacle, script: str) -> None:
        self.reason, self.script = f"The model cannot follow. {obstacle.file}: {obstacle.cause}", script
        way_out = f" Write the folder without the model, then run this with torch:\n\n{script}" if script else ""
        super().__init__(self.reason + way_out)


@dataclass(frozen=True)
class ModelPlan:
    """`fitted` is the edit that makes the configs fit the new rows. `downloads` have their sizes.

    `unread` are other files of tensors, such as a projector's. `stale` are those that a save in place sets aside,
    each with its new name.
    """

    weights: Weights
    rows: RowPlan
    fitted: Applied
    in_place: bool
    outputs: Sequence[Output]
    left_out: Mapping[str, LeftOut]
    downloads: Mapping[str, int]
    unread: Sequence[str]
    stale: Mapping[str, str]
    unsaved: Unsaved

    @property
    def snapshot(self) -> Snapshot:
        return self.fitted.snapshot

    @property
    def size(self) -> int:
        return sum(output.size for output in self.outputs)

    @property
    def changed(self) -> list[str]:
        return [output.name for output in self.outputs if not isinstance(output, Copied)]

    @property
    def tables(self) -> list[tuple[TokenTable, int]]:
        """Each with the rows that it will have."""
        return [(table, self.rows.rows_of(table)) for table in self.weights.part.tables]


def rows_to_follow(unsaved: Unsaved, options: RowOptions) -> RowPlan | None:
    """As far as that is known without the Hub. None where there is no model, or nothing in it that could follow."""
    weights = weights_in(unsaved)
    if weights is None or (weights.files and not weights.part.tables and not weights.obstacle):
        return None
    if weights.obstacle and weights.obstacle.kind == "foreign":
        return None
    has_vocabulary = unsaved.edited.vocabulary and weights.tokenizer.vocabulary
    return plan_rows(weights.part, unsaved, options) if has_vocabulary else None


class Need(NamedTuple):
    """Whether the weights would no longer fit or would have rows that were never started, and whose doing that is.

    Where it `is_required`, the edits cannot be written without the model.
    """

    is_needed: bool = False
    by_unsaved_edits: bool = False
    is_required: bool = False


def need_for_model(unsaved: Unsaved) -> Need:
    if needs_model(unsaved):
        return Need(True, True, True)
    rows, id_map = rows_to_follow(unsaved, RowOptions()), unsaved.id_map
    saved, written = (snapshot.architecture.output_rows for snapshot in (unsaved.saved, unsaved.edited))
    is_needed = rows is not None and (bool(rows) or written not in (None, rows.before))
    return Need(
        is_needed, is_needed and bool(id_map or id_map.restarted or saved != written or (rows and rows.restored))
    )


def fit_to(weights: Weights, snapshot: Snapshot) -> Applied:
    """What a save with the model has made of this snapshot's configs, if it left these weights."""
    assert weights.rows
    per_layer = next((table.rows for table in weights.part.tables if table.kind == "per layer"), None)
    return FitToWeights(rows=weights.rows, per_layer_rows=per_layer).apply(snapshot)


def plan_model(
    unsaved: Unsaved, options: RowOptions, context: Context, in_place: bool, target: Path | None = None
) -> ModelPlan:
    """Read the weights' headers again, on the Hub if they are there, and plan every file of the save.

    Raises RefusedError if something that reads the ids cannot follow, and UnsupportedWeightsError, with a script
    that writes to `target`, if only torch could change these weights.
    """
    edited, source, weights = unsaved.edited, unsaved.source, _as_they_are_now(unsaved, context)
    if (obstacle := weights.obstacle) and obstacle.kind in ("absent", "damaged"):
        raise UnreadableError(obstacle.file, obstacle.cause)
    unsaved = replace(unsaved, weights=weights)
    require_readers_to_follow(unsaved, with_model=True)
    if obstacle and obstacle.kind == "foreign":
        raise UnsupportedWeightsError(obstacle, "")
    if edited.vocabulary is None or weights.tokenizer.vocabulary is None:
        raise RefusedError(
            "The model cannot follow a tokenizer that has no vocabulary. Attach one, and save that first."
        )
    rows = plan_rows(weights.part, unsaved, options)
    fitted = FitToWeights(rows=rows.after, per_layer_rows=rows.per_layer_rows(weights.part.tables)).apply(edited)
    if obstacle:
        raise UnsupportedWeightsError(obstacle, script_for(obstacle, source, edited, fitted.snapshot, rows, target))
    if not weights.part.tables:  # An adapter that has none is carried as it is.
        rows = RowPlan(rows.before, rows.before, rows.readable, options=options)
        fitted = Applied(fitted.operation, edited, fitted.id_map, ())
    _refuse_ids_of_another_table(edited, rows)
    sizes = sizes_of(source) | {file.name: file.header.file_size for file in weights.files}
    others = belongings(sizes, weights.file_names, model_code(edited, source, sizes))
    outputs = [output for output in _weight_outputs(weights, rows) if not (in_place and isinstance(output, Copied))]
    if not in_place:
        outputs += [Copied(name, weights.folder / name, size) for name, size in others.carried.items()]
    wanted = [*weights.file_names, *others.carried] if source.hub else []
    downloads = {name: sizes[name] for name in wanted if not (weights.folder / name).exists()}
    unread = [name for name in others.unread if in_place or name in others.carried]
    # An adapter with no table is not rewritten, but a copy that was merged with its base has the old rows.
    outdated = others.stale if outputs else others.copies if needs_model(unsaved) else ()
    stale = {name: _stale_name(weights.folder, name) for name in outdated} if in_place else {}
    return ModelPlan(weights, rows, fitted, in_place, outputs, others.left_out, downloads, unread, stale, unsaved)


def _stale_name(folder: Path, name: str) -> str:
    free = (f"{name}{STALE}{f'-{number}' * (number > 1)}" for number in count(1))
    return next(each for each in free if not os.path.lexists(folder / each))


def _as_they_are_now(unsaved: Unsaved, context: Context) -> Weights:
    """Training may have gone on since they were opened. That is fine as long as they have the same rows."""
    source = unsaved.source
    if source.suffix:
        raise RefusedError(
            f"A {source.noun}'s tensors are always copied as they are, so it takes no options for the weights."
        )
    if (known := weights_in(unsaved)) is None:
        where = "is a lone file" if source.lone else "has no model.safetensors or other weights beside it"
        if is_hub_address(source.address) and source.hub is None:
            where = "has no weights in your cache, and the Hub gave no answer"
        raise RefusedError(f"There is no model to follow: {source.name} {where}.")
    if source.hub and not known.files:
        return on_hub.read_headers(known, source.hub, context.progress, context.cancel or Cancel())
    if changed := source.changed_in(source.read()):
        raise ChangedOnDiskError(changed)
    if (now := weights_now(unsaved)) is None:
        raise ChangedOnDiskError(known.file_names or ["The model"])
    if known.files and now.files and (now.rows, now.part.lag) != (known.rows, known.part.lag):
        raise ChangedOnDiskError(now.file_names)
    return now


def _refuse_ids_of_another_table(edited: Snapshot, rows: RowPlan) -> None:
    first = edited.architecture.first_id_of_another_table
    if first is None:
        return
    touched = [index for index in (*rows.started, *rows.moved, *rows.moved.values()) if index >= first]
    if touched or rows.after != rows.before:
        subject = quote_some(filter(None, map(edited.name_of, touched))) or "another number of rows"
        raise RefusedError(
            f"The model cannot follow for {subject}: its code looks up the ids from {first} on in another part's "
            "table. Take over reserved slots below that id instead."
        )


def _weight_outputs(weights: Weights, rows: RowPlan) -> list[Output]:
    outputs: list[Output] = []
    for file in weights.files:
        tables = [table for table in weights.part.tables if table.file == file.name and rows.changes(table)]
        size = file.header.file_size
        outputs.append(
            Resized(file.name, file, tables, rows) if tables else Copied(file.name, file.path, size, file.header)
        )
    if index := weights.index:
        more = [
            (math.prod(table.shape_with(rows.rows_of(table) - table.rows)), table.tensor.item_bytes)
            for table in weights.part.tables
            if table.file in index.shards
        ]
        grown = index.grown(sum(items * size for items, size in more), sum(items for items, _ in more))
        is_same = grown is index
        path = weights.folder / index.name
        outputs.append(Copied(index.name, path, len(index.data)) if is_same else Rendered(index.name, grown.data))
    return outputs
