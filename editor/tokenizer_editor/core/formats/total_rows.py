"""Telling a spreadsheet's closing Total row from a token of that name."""

import re
from collections.abc import Iterable, Sequence
from math import isclose

from ..schema.vocabulary import MARKER
from .tables import SURE_HEADERS, Column, is_number, plain_name

_LABEL = re.compile(
    r"\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|итого|всего|合计|总计|合計)"
    r"(?P<more>\s*:.{0,30}| +\(?[0-9][0-9,.]*(?: \w+)?\)?)?\s*",
    re.IGNORECASE,
)


def is_total(last: Sequence[str], above: Iterable[Sequence[str]], column: Column, is_apart: bool) -> bool | None:
    """None if it cannot be told. `is_apart` says that an empty row stands before it."""
    place, label = next(((i, match) for i, cell in enumerate(last) if (match := _LABEL.fullmatch(cell))), (0, None))
    if label is None or not (rows := [[*row, *[""] * len(last)] for row in above]):
        return False
    names = [*map(plain_name, column.header), *[""] * len(last)]
    if any(names[i] != "id" and _sums_up(cell, [row[i] for row in rows]) for i, cell in enumerate(last)):
        return True
    if place != column.place:
        return not last[column.place].strip() or all(is_number(row[place]) or not row[place] for row in rows)
    has_own = [bool(cell) for i, cell in enumerate(last) if names[i] in SURE_HEADERS and rows[-1][i]]
    if any(has_own) or (label[0].islower() and not label["more"]):
        return False
    is_sure = label["more"] or is_apart or has_own or all(MARKER.fullmatch(row[place]) for row in rows)
    return True if is_sure or str(len(rows)) in last else None


def _sums_up(cell: str, above: Sequence[str]) -> bool:
    if cell.startswith("="):
        return True
    try:
        total, *parts = (float(each.replace(",", "").rstrip("% ") or 0) for each in (cell, *above))
    except ValueError:
        return False
    return len(parts) > 1 and total != 0 and isclose(total, sum(parts), rel_tol=1e-3)
