"""Finding out, just before a write, what each new row of a plan starts from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...core.errors import LoaderError, RefusedError
from ...core.phrases import quote
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.spelling import Spelling
from ...encoding.context import Context
from ...encoding.cutting import cut_entries
from ...encoding.loaders import Loaders
from ...encoding.runtimes import TRANSFORMERS
from ...operations.unsaved import Unsaved
from .parts import Part
from .row_plan import RowPlan

if TYPE_CHECKING:
    from .donated_rows import DonatedRows

Pieces = Mapping[int, Sequence[int]]


class NewRows(NamedTuple):
    """`pieces` are old rows to take the mean of. `donated` goes with the plan's, and is None where it was not read."""

    pieces: Pieces = {}
    donated: Sequence["DonatedRows | None"] = ()


def find_new_rows(part: Part, plan: RowPlan, unsaved: Unsaved, context: Context, is_dry_run: bool) -> NewRows:
    """Raises RefusedError. A dry run downloads nothing."""
    donated: list[DonatedRows | None] = []
    if plan.donated and part.tables:
        from .donated_rows import donated_rows  # It imports numpy.

        donated = donated_rows(part, plan, context, may_download=not is_dry_run)
    found = zip(plan.donated, donated if all(table.takes_donated_rows for table in part.tables) else (), strict=False)
    taken = {row for (_, asked), read in found for row in (read.rows if read else asked)}
    texts = {row: text for row, text in plan.texts.items() if row not in taken}
    pieces = _old_pieces(texts, part.tokenizer, plan, unsaved, context) if texts else {}
    for row, name in plan.started.items():
        if name in plan.options.like and row not in pieces:
            text = quote(plan.options.like[name])
            raise RefusedError(
                f"{quote(name)} cannot start like {text}: the model has no row for a piece of that text."
            )
    return NewRows({**plan.spellings, **pieces}, donated)


def _old_pieces(texts: Mapping[int, str], old: Snapshot, plan: RowPlan, unsaved: Unsaved, context: Context) -> Pieces:
    """For each row that starts from a text, the ids that the model has known that text by."""
    # A token that the old tokenizer has too must not start from its own row, or from one that is not there.
    own = {old.id_of(name) for name in {*unsaved.restarted, *plan.options.like}}
    without = [token.content for token in old.table.tokens if token.id >= plan.readable or token.id in own]
    with Loaders(old, context.pool, cancel=context.cancel, only=[TRANSFORMERS.key]) as loaders:
        loader = loaders.working
        entries = {row: name for row, name in texts.items() if row in plan.retrained}
        others, found = {row: text for row, text in texts.items() if row not in entries}, {}
        try:
            if loader.report and loader.runtime.is_real:
                found = dict(zip(others, loader.pieces(list(others.values()), without), strict=True))
                cut = cut_entries(loader, list(entries.values()), Spelling.of(unsaved.edited)) if entries else []
                found.update(zip(entries, cut, strict=True))
        except LoaderError as error:
            raise RefusedError(f"Nothing was written, because the new rows' pieces are unknown. {error}") from None
    return {
        row: known
        for row, ids in found.items()
        if (known := [piece for piece in ids if piece < plan.readable and piece not in own])
    }
