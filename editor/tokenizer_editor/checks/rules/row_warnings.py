"""A fix that puts a token to use says so if the model cannot read that token yet."""

from dataclasses import replace

from ...core.snapshot.snapshot import Snapshot
from ..problem import Fix


def warning_of_row(snapshot: Snapshot, fix: Fix, token_id: int) -> Fix:
    """With no model here, only an id that no token has yet is in doubt."""
    rows = snapshot.embedding_rows
    if token_id < (rows or snapshot.size):
        return fix
    warning = f"no {snapshot.architecture.row_name} yet" if rows else "the model may need resizing"
    return replace(fix, title=f"{fix.title} ({warning})")


def warning_of_rows(snapshot: Snapshot, fix: Fix, *contents: str) -> Fix:
    """`contents` are the tokens that it brings into use. New ones take the next ids."""
    known = snapshot.ids_of(contents)
    new = len(contents) - len(known)
    return warning_of_row(snapshot, fix, snapshot.size + new - 1 if new else max(known))
