"""Telling whether a token's embedding row looks as if training never touched it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...core.derived import derived
from ...core.errors import UnreadableError
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.references import spare_among
from ...core.snapshot.snapshot import Snapshot
from .parts import Weights
from .reading import sample_of, stamp_of

if TYPE_CHECKING:
    from .rows import Rows

# As a share of an ordinary row's length.
_NEAR = 0.02


def untrained_tokens(snapshot: Snapshot, contents: Collection[str]) -> dict[str, str]:
    """Those of these tokens whose rows look untrained, each with what its row is."""
    return untrained_among(snapshot.weights, stored_rows(snapshot, contents))


def stored_rows(snapshot: Snapshot, contents: Collection[str]) -> dict[str, int]:
    """Where the weights on disk have each of these tokens."""
    if (weights := snapshot.weights) is None or not weights.tables:
        return {}
    kept = (name for name in contents if name not in snapshot.restarts)
    return {name: row for name in kept if (row := stored_row(snapshot, weights, name)) is not None}


def untrained_among(weights: Weights | None, rows: Mapping[str, int]) -> dict[str, str]:
    looks = _looks(weights, tuple(sorted(set(rows.values())))) if weights and rows else {}
    return {name: looks[row] for name, row in rows.items() if row in looks}


def trained_spare_rows(weights: Weights, ids: Iterable[int]) -> list[int]:
    """Those of these ids whose rows have no token, and yet are neither zero nor equal to another such row."""
    rows = sorted(i for i in set(ids) if i < (weights.rows or 0) and weights.tokenizer.name_of(i) is None)
    looks = _looks(weights, tuple(rows)) if rows else {}
    return [row for row in rows if row not in looks]


def stored_row(snapshot: Snapshot, weights: Weights, name: str) -> int | None:
    """A rule has only the names to go by. None where they leave it open, or where the row will be new anyway."""
    old, index = weights.tokenizer, snapshot.id_of(name)
    if index is None:
        return None
    if (row := old.id_of(name)) is None:
        was = old.name_of(index)
        row = index if was and snapshot.id_of(was) is None and not spare_among(old, [was]) else None  # It was renamed.
    elif row != index and weights.lag.follow(row) != index:
        # Renumbering leaves its old id empty or to a later token. Otherwise a rename may have handed the name on.
        successor = snapshot.name_of(row)
        row = row if index < row and (successor is None or (old.id_of(successor) or 0) > row) else None
    return row if row is not None and row < (weights.rows or 0) else None


@derived
def _looks(weights: Weights, rows: tuple[int, ...]) -> dict[int, str]:
    import numpy as np

    old = weights.tokenizer
    reserved = {*filter(is_reserved, old.table.by_content), *(old.vocabulary.reserved if old.vocabulary else ())}
    spare = [index for index in sorted(old.ids_of(reserved)) if index < (weights.rows or 0) and index not in rows]
    unused = [*sample_of(spare), *sample_of(range(old.size, weights.rows or 0))]
    ordinary = sample_of(range(min(old.size, weights.rows or 0)))
    if (values := _read(weights, [*rows, *ordinary, *unused])) is None or not np.isfinite(values).all():
        return {}
    asked, usual, idle = np.split(values.astype(np.float64), [len(rows), len(rows) + len(ordinary)])
    near, found = _NEAR * np.median(np.linalg.norm(usual, axis=1)), {}
    for row, value in zip(rows, asked, strict=True):
        if np.linalg.norm(value) < near:
            found[row] = "zero"
        elif ((np.linalg.norm(idle - value, axis=1) < near) & (np.array(unused) != row)).any():
            found[row] = "equal to an unused row"
    return found


def _read(weights: Weights, rows: Sequence[int]) -> "Rows | None":
    """None if there is no embedding table, or if its file is no longer the one that was opened."""
    from .rows import slabs_of

    if (table := next((table for table in weights.tables if table.kind == "embedding"), None)) is None:
        return None
    file = weights.file_of(table)
    try:
        with (path := weights.folder / file.name).open("rb") as stream:
            return slabs_of(stream, file.header, table)[0].values(rows) if stamp_of(path) == file.stamp else None
    except (OSError, UnreadableError):
        return None
