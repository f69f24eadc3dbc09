"""Telling whether a token's embedding row looks as if training never touched it, and a head as if it were tied."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...core.derived import derived
from ...core.errors import UnreadableError
from ...core.formats.weight_names import is_adapter
from ...core.snapshot.references import reserved_names
from .parts import Part, TokenTable, sample_of

if TYPE_CHECKING:
    from .rows import Rows

# As a share of an ordinary row's length.
NEAR = 0.02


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
def own_head(part: Part) -> str | None:
    """The name of a head whose rows are not the embeddings', by a sample of them."""
    import numpy as np

    tables = [table for table in part.tables if not is_adapter(table.file) and table.axis == 0]
    head = next((table for table in tables if table.kind == "head"), None)
    embeddings = [
        table for table in tables if table.kind == "embedding" and head and table.tensor.shape == head.tensor.shape
    ]
    if head is None or not embeddings or (ours := _read(part, sample := sample_of(range(head.rows)), head)) is None:
        return None
    theirs = (_read(part, sample, table) for table in embeddings)
    # One of two copies may have been rounded to fewer bits.
    is_tied = any(each is None or np.allclose(ours, each, rtol=0.01, atol=1e-6, equal_nan=True) for each in theirs)
    return None if is_tied else head.tensor.name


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
    near, found = NEAR * np.median(np.linalg.norm(usual, axis=1)), {}
    for row, value in zip(rows, asked, strict=True):
        if np.linalg.norm(value) < near:
            found[row] = "zero"
        elif ((np.linalg.norm(idle - value, axis=1) < near) & (np.array(unused) != row)).any():
            found[row] = "equal to an unused row"
    return found


def _read(part: Part, rows: Sequence[int], table: TokenTable | None = None) -> "Rows | None":
    """Of the embeddings by default. None if there is no such table, or if its file has changed since it was opened."""
    from .stored_table import StoredTable

    if (table := table or next((table for table in part.tables if table.kind == "embedding"), None)) is None:
        return None
    try:
        return StoredTable(part.file_of(table), table).values(rows)
    except (OSError, UnreadableError):
        return None
