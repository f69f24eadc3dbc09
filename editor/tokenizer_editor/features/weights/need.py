"""Whether edits call for a save with the model, as far as that is known without reading the weights again."""

from dataclasses import replace
from typing import NamedTuple

from ...operations.unsaved import Unsaved
from .id_readers import needs_model
from .row_plan import RowOptions, RowPlan, plan_rows
from .weights import weights_in


def _rows_to_follow(unsaved: Unsaved) -> RowPlan | None:
    """None where there is nothing that could follow."""
    weights = weights_in(unsaved)
    if weights is None or (weights.files and not weights.rows and not weights.obstacle):
        return None
    if weights.obstacle and weights.obstacle.kind == "foreign":
        return None
    has_vocabulary = unsaved.edited.vocabulary and weights.tokenizer.vocabulary
    return plan_rows(replace(weights.part, rows=weights.rows), unsaved, RowOptions()) if has_vocabulary else None


class Need(NamedTuple):
    """Whether the weights would no longer fit or would have rows that were never started, and whose doing that is.

    Where it `is_required`, the edits cannot be written without the model.
    """

    is_needed: bool = False
    by_unsaved_edits: bool = False
    is_required: bool = False


def need_for_model(unsaved: Unsaved) -> Need:
    return Need(True, True, True) if needs_model(unsaved) else max(map(_need_of_part, unsaved.each_part))


def _need_of_part(unsaved: Unsaved) -> Need:
    if (weights := weights_in(unsaved)) and weights.lacks_base and unsaved.id_map.new:
        return Need(True, True)
    rows, id_map = _rows_to_follow(unsaved), unsaved.id_map
    saved, written = (snapshot.architecture.output_rows for snapshot in (unsaved.saved, unsaved.edited))
    is_needed = rows is not None and (bool(rows) or written not in (None, rows.before))
    return Need(
        is_needed, is_needed and bool(id_map or id_map.restarted or saved != written or (rows and rows.restored))
    )
