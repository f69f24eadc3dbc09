"""Lists of tokens to import and export: text with one a line, CSV, TSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

from .. import limits
from ..errors import UnreadableError
from ..phrases import quote
from ..schema.token import FLAGS, AddedToken, NewToken
from .json_reader import parse_json
from .tables import HEADER_WITHIN, SEPARATORS, Grid, rows_of, separator_of

_CONTENT_COLUMNS = {"content", "token", "tokens"}
_OTHER_COLUMNS = {"id", *FLAGS}
_SEPARATORS = ",\t;|"
_TABLES = ("csv", "tsv")
_TRUE = {"true", "t", "1", "1.0", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero"}
_FALSE = {"false", "f", "0", "0.0", "no", "n", "falsch", "faux", "falso"}
# What a spreadsheet would run as a formula, or turn into a number, date or boolean.
_NOT_TEXT = re.compile(r"'*(?:\s*[=+\-@]|[\t\r]|\.?\d[\d.,/:eE%-]*\Z|(?i:true|false)\Z)")


def write_table(tokens: Iterable[AddedToken], separator: str = ",") -> str:
    """A table that `read_list` reads back. A leading apostrophe keeps =A1 text in a spreadsheet."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\r\n")
    writer.writerow(["id", "content", *FLAGS])
    for token in tokens:
        content = "'" + token.content if _NOT_TEXT.match(token.content) else token.content
        writer.writerow([token.id, content, *("true" if flag else "false" for flag in token.flag_values)])
    return output.getvalue()


def write_json(tokens: Iterable[AddedToken]) -> str:
    return "[" + ",\n ".join(json.dumps(token.as_dict(), ensure_ascii=False) for token in tokens) + "]\n"


def read_list(name: str, text: str, column: str | None = None) -> list[NewToken]:
    """The kind of list follows the name's ending, and otherwise the text. With a `column` it is a table."""
    ending = _ending(name)
    if ending == "json" or (ending not in _TABLES and is_json(text)):
        tokens = _from_json(name, parse_json(name, text), column)
    elif column is not None:
        grid = grid_of(name, text)
        tokens = from_column(grid, *grid.find(column))
    elif table := _find_table(text, certain=ending in _TABLES):
        tokens = _from_table(name, text, table)
    elif ending in _TABLES:
        tokens = _from_one_column(name, text, "\t" if ending == "tsv" else ",;\t")
    else:
        tokens = [NewToken(line, {}) for line in re.split(r"\r\n|\n|\r", text) if line]
    if len(tokens) > limits.ADDED_TOKENS:
        raise UnreadableError(name, f"it has {len(tokens):,} tokens; the limit is {limits.ADDED_TOKENS:,}.")
    return tokens


def _ending(name: str) -> str:
    return name.rpartition(".")[2].lower()


def grid_of(name: str, text: str) -> Grid:
    return Grid.read(name, text, "\t" if _ending(name) == "tsv" else SEPARATORS)


def has_columns(name: str, text: str) -> bool:
    """Whether it is a table that does not say which of its columns holds the tokens."""
    if _ending(name) == "json" or is_json(text) or _find_table(text, certain=_ending(name) in _TABLES):
        return False
    return _ending(name) in _TABLES or separator_of(text, "\t") is not None


def from_column(grid: Grid, place: int, first_row: int) -> list[NewToken]:
    """Flag columns count, where the header names them."""
    header = [_column(cell) for cell in grid.rows[first_row - 1]] if first_row else []
    tokens = []
    for row in grid.rows_with(place, first_row):
        cells = {flag: cell for flag, cell in zip(header, row, strict=False) if flag in FLAGS}
        tokens.append(NewToken(_unguarded(row[place]), _flags(grid.name, cells, None)))
    return tokens


def is_json(text: str) -> bool:
    """Whether it starts as a JSON list does and a token such as [CLS] does not."""
    return re.match(r'\s*(?:\[\s*(?:\{\s*)?"|\{\s*"[^\n]*"\s*:)', text) is not None


def is_structured(text: str) -> bool:
    return is_json(text) or _find_table(text, certain=False) is not None


def _from_json(name: str, value: Any, column: str | None) -> list[NewToken]:
    if isinstance(value, dict):
        nested = [
            value[key]
            for key in ("tokens", "added_tokens", "additional_special_tokens")
            if isinstance(value.get(key), list)
        ]
        if nested:
            value = nested[0]
        elif all(type(item) is int for item in value.values()):
            value = sorted(value, key=value.__getitem__)
    if not isinstance(value, list):
        raise UnreadableError(name, "expected a list of tokens, or an object from tokens to ids.")
    tokens = []
    for number, item in enumerate(value, 1):
        fields = {_column(key): field for key, field in item.items()} if isinstance(item, dict) else {"content": item}
        content = fields.get(_column(column)) if column else fields.get("content", fields.get("token"))
        if not isinstance(content, str):
            raise UnreadableError(
                name, f"item {number} must be a string, or an object with a “{column or 'content'}” string."
            )
        cells = {flag: str(fields[flag]) for flag in FLAGS if fields.get(flag) is not None}
        tokens.append(NewToken(content, _flags(name, cells, None)))
    return tokens


def _column(cell: str) -> str:
    name = re.sub(r"[\s_-]+", "_", cell.strip().lower())
    return {"singleword": "single_word", "normalised": "normalized"}.get(name, name)


def _find_table(text: str, certain: bool) -> tuple[str, int] | None:
    """The separator and the position of the header, which may have a title above it."""
    lone = None
    for _, line in zip(range(HEADER_WITHIN), re.finditer(r"[^\r\n]+", text), strict=False):
        for separator in _SEPARATORS:
            columns = {_column(cell.strip().strip('"')) for cell in line[0][:2000].split(separator)}
            if columns & _CONTENT_COLUMNS and columns & _OTHER_COLUMNS:
                return separator, line.start()
            if (
                columns & _CONTENT_COLUMNS
                and certain
                and (lone is None or (len(columns) > 1 and lone[1] == line.start()))
            ):
                lone = separator, line.start()
    return lone


def _from_table(name: str, text: str, table: tuple[str, int]) -> list[NewToken]:
    separator, start = table
    # Blank lines stand in for the title, so that line numbers stay true.
    rows = (row for row in rows_of(name, "\n" * text.count("\n", 0, start) + text[start:], separator) if any(row[1]))
    header_line, header = next(rows)
    columns = [_column(cell) for cell in header]
    known = [column for column in columns if column in _CONTENT_COLUMNS | _OTHER_COLUMNS]
    if len(set(known)) < len(known) or len(_CONTENT_COLUMNS & set(known)) != 1:
        raise UnreadableError(name, "the header must name the token's column, and each flag's, once.", header_line)
    content_column = next(column for column in columns if column in _CONTENT_COLUMNS)
    tokens = []
    for line, row in rows:
        cells = dict(zip(columns, row, strict=False))
        content = cells.get(content_column, "")
        if row == header or (len(columns) > 1 and len(row) == 1 and not row[0].strip()):
            continue
        if any(row[len(columns) :]):
            raise UnreadableError(
                name,
                f"this row has more cells than the header. Quote a token that holds “{separator}”.",
                line,
            )
        if not content:
            raise UnreadableError(name, "this row has no token.", line)
        tokens.append(NewToken(_unguarded(content), _flags(name, {f: cells[f] for f in FLAGS if f in cells}, line)))
    heading = header[columns.index(content_column)]
    if heading != heading.strip() and any(content != content.strip() for content, _ in tokens):
        cause = "there are spaces around the separators, which cannot be told from a token's own. Remove them."
        raise UnreadableError(name, cause, header_line)
    return tokens


def _from_one_column(name: str, text: str, separators: str) -> list[NewToken]:
    separator = separator_of(text, separators) or next((s for s in separators if s in text), ",")
    tokens = []
    for _, row in rows_of(name, text, separator):
        if any(row[1:]):
            raise grid_of(name, text).needs_column()
        if row and row[0]:
            tokens.append(NewToken(_unguarded(row[0]), {}))
    return tokens


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell


def _flags(name: str, cells: dict[str, str], line: int | None) -> dict[str, bool]:
    flags = {}
    for flag, cell in cells.items():
        word = cell.strip().lower()
        if word in _TRUE or word in _FALSE:
            flags[flag] = word in _TRUE
        elif word:
            raise UnreadableError(name, f"{flag} must be true or false, not {quote(cell)}.", line)
    return flags
