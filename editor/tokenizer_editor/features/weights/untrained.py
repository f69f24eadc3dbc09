"""Telling whether a token's embedding row looks as if training never touched it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...core.derived import derived
from ...core.errors import UnreadableError
from ...core.snapshot.references import reserved_names
from .parts import Part, sample_of

if TYPE_CHECKING:
    from .rows import Rows

# As a share of an ordinary row's length.
_NEAR = 0.02


def untrained_among(part: Part, rows: Mapping[str, int]) -> dict[str, str]:
    """Those of these tokens whose rows look untrained, each with what its row is."""
    looks = _looks(part, tuple(sorted(set(rows.values())))) if rows else {}
    return {name: looks[row] for name, row in rows.items() if row in looks}


def trained_spare_rows(part: Part, ids: Iterable[int]) -> list[int]:
    """Those of these ids whose rows have no token, and yet are neither zero nor equal to another such row."""
    rows = sorted(i for i in set(ids) if i < (part.rows or 0) and part.tokenizer.name_of(i) is None)
    looks = _looks(part, tuple(rows)) if rows else {}
    return [row for row in rows if row not in looks]


@derived
def _looks(part: Part, rows: tuple[int, ...]) -> dict[int, str]:
    import numpy as np

    old = part.tokenizer
    spare = [
        index for index in sorted(old.ids_of(reserved_names(old))) if index < (part.rows or 0) and index not in rows
    ]
    unused = [*sample_of(spare), *sample_of(range(old.size, part.rows or 0))]
    ordinary = sample_of(range(min(old.size, part.rows or 0)))
    if (values := _read(part, [*rows, *ordinary, *unused])) is None or not np.isfinite(values).all():
        return {}
    asked, usual, idle = np.split(values.astype(np.float64), [len(rows), len(rows) + len(ordinary)])
    near, found = _NEAR * np.median(np.linalg.norm(usual, axis=1)), {}
    for row, value in zip(rows, asked, strict=True):
        if np.linalg.norm(value) < near:
            found[row] = "zero"
        elif ((np.linalg.norm(idle - value, axis=1) < near) & (np.array(unused) != row)).any():
            found[row] = "equal to an unused row"
    return found


def _read(part: Part, rows: Sequence[int]) -> "Rows | None":
    """None if there is no embedding table, or if its file is no longer the one that was opened."""
    from .rows import slabs_of

    if (table := next((table for table in part.tables if table.kind == "embedding"), None)) is None:
        return None
    file = part.file_of(table)
    try:
        with file.open() as stream:
            return None if file.has_changed else slabs_of(stream, file.header, table)[0].values(rows)
    except (OSError, UnreadableError):
        return None
