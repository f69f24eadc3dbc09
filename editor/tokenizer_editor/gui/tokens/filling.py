"""What filling down, or pasting a column, makes of some rows of the table. It is pure."""

from collections.abc import Sequence

from ...core.errors import RefusedError
from ...core.formats.tables import SURE_HEADERS, plain_name
from ...core.formats.token_lists import CONTENT_COLUMNS, Row, as_flag, column_cells
from ...core.schema.runs import series_from
from ...core.schema.token import AddedToken, NewToken
from .arrangement import CONTENT, FLAG_COLUMNS, ID

_HEADERS = {*SURE_HEADERS, *CONTENT_COLUMNS}


def _rows(tokens: Sequence[AddedToken], column: int, values: Sequence[str]) -> list[Row]:
    pairs = enumerate(zip(tokens, values, strict=True), 1)
    if column == ID:
        return [Row(line, int(value), NewToken(token.content, {})) for line, (token, value) in pairs]
    if flag := FLAG_COLUMNS.get(column):
        return [Row(line, t.id, NewToken(t.content, {flag: bool(as_flag(value))})) for line, (t, value) in pairs]
    return [Row(line, token.id, NewToken(value, {})) for line, (token, value) in pairs]


def filled_down(tokens: Sequence[AddedToken], column: int) -> list[Row]:
    """Names and ids count on from the first row. From any other column, all its flags are copied."""
    first = tokens[0]
    if column == ID:
        return _rows(tokens, ID, [str(first.id + place) for place in range(len(tokens))])
    if column == CONTENT:
        return _rows(tokens, CONTENT, series_from(first.content, tokens[1].content, len(tokens)))
    flags = first.flags
    return [Row(line, token.id, NewToken(token.content, flags)) for line, token in enumerate(tokens, 1)]


def pasted_over(
    text: str, selected: Sequence[AddedToken], below: Sequence[AddedToken], column: int
) -> list[Row] | None:
    """None if the text is no column for these rows, and so is tokens to add.

    Names need as many selected rows. Ids and flags also run on `below` a single one, and one flag fills them all.
    """
    if not (cells := column_cells(text)):
        return None
    if len(cells) > 1 and len(cells) != len(selected) and plain_name(cells[0]) in _HEADERS:
        cells = cells[1:]
    is_flags = column in FLAG_COLUMNS and all(as_flag(cell) is not None for cell in cells)
    if is_flags or (column == ID and all(cell.strip().isdecimal() and len(cell) < 12 for cell in cells)):
        tokens = selected if len(selected) > 1 else below[: len(cells)]
        cells = cells * len(tokens) if is_flags and len(cells) == 1 else cells
        if len(cells) != len(tokens):
            raise RefusedError(f"The clipboard has {len(cells):,} cells, for {len(tokens):,} rows.")
        return _rows(tokens, column, cells)
    return _rows(selected, CONTENT, cells) if len(cells) == len(selected) > 1 else None
