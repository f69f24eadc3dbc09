"""Lists of tokens to import and export: text with one a line, CSV, TSV or JSON."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from itertools import islice, repeat, takewhile
from typing import Any, NamedTuple

from .. import limits
from ..errors import UnreadableError
from ..notes import add_note
from ..phrases import count, quote, quote_text, some
from ..schema.token import FLAGS, AddedToken, NewToken
from ..values import Json
from . import markdown, page_copy
from .json_reader import has_more_items, parse_json, under_key
from .tables import SURE_HEADERS, Column, Table, is_number, plain_name
from .text import lines_of
from .total_rows import is_total

CONTENT_COLUMNS = ("content", "token", "tokens")
_SPELLINGS = {"singleword": "single_word", "normalised": "normalized"}
_LIST_KEYS = ("tokens", "added_tokens", "additional_special_tokens")
# A list, a list under a key, or an object from tokens to ids.
_OPENING = rf'\A(?:\s*\[|{under_key("|".join(_LIST_KEYS))}|\s*\{{(?=\s*"[^\n]{{0,200}}?"\s*:\s*\d))'
_EXPORTED = ("id", "content", *FLAGS)
_CLOSING_ROWS = 4
_TABLES = (".csv", ".tsv")
_TRUE = {"true", "t", "1", "1.0", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero"}
_FALSE = {"false", "f", "0", "0.0", "no", "n", "falsch", "faux", "falso"}
# What a spreadsheet would run as a formula, or turn into a number, date or boolean.
_NOT_TEXT = re.compile(r"'*(?:\s*[=+\-@]|[\t\r]|\.?\d[\d.,/:eE%-]*\Z|(?i:true|false)\Z)")


def write_table(tokens: Iterable[AddedToken], separator: str = ",", unnumbered: Container[str] = ()) -> str:
    """A table that `read_list` reads back. A leading apostrophe keeps =A1 text in a spreadsheet."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\r\n")
    writer.writerow(_EXPORTED)
    for token in tokens:
        content = "'" + token.content if _NOT_TEXT.match(token.content) else token.content
        token_id = "" if token.content in unnumbered else token.id
        writer.writerow([token_id, content, *("true" if flag else "false" for flag in token.flag_values)])
    return output.getvalue()


def write_json(tokens: Iterable[AddedToken], unnumbered: Container[str] = ()) -> str:
    objects = (token.as_dict() | ({"id": None} if token.content in unnumbered else {}) for token in tokens)
    return "[" + ",\n ".join(json.dumps(each, ensure_ascii=False) for each in objects) + "]\n"


class Row(NamedTuple):
    """A row of a table that may give ids. `line` is where it stands, or its place in a JSON list."""

    line: int
    id: int | None
    token: NewToken


def read_list(name: str, text: str, column: str | None = None) -> list[NewToken]:
    """Its kind follows the name's ending, or else the text. With a `column` it is a table.

    It adds a note for whatever it leaves out, and raises UnreadableError.
    """
    if page_copy.is_copy(text):
        return [row.token for row in _json_rows(name, page_copy.whole_tokens(text), None, with_ids=False)]
    name, text = bare_list(name, text)
    if found := _column_in(name, text, column):
        return from_table(text, *found, is_picked=bool(column))
    if is_too_long(name, text):
        raise too_many_tokens(name)
    if _is_json_list(name, text):
        return [row.token for row in _json_rows(name, parse_json(name, text), column, with_ids=False)]
    return list(map(NewToken, filter(None, text.replace("\r", "\n").split("\n")), repeat({})))


def read_rows(name: str, text: str) -> list[Row]:
    """A table or a JSON list with its ids. Cells that were copied without their header are taken as exported."""
    name, text = bare_list(name, text)
    if _is_json_list(name, text):
        if is_too_long(name, text):
            raise too_many_tokens(name)
        return _json_rows(name, parse_json(name, text), None)
    table = Table.of(name, text, CONTENT_COLUMNS)
    if (column := table.headed(CONTENT_COLUMNS)) is None and _has_exported_columns(table):
        column = Column(1, _EXPORTED[: table.width])
    if column is None or SURE_HEADERS.isdisjoint(map(_key, column.header)):
        raise UnreadableError(name, "it needs a header with the columns id and content, as an exported table has.")
    rows = _table_rows(text, table, column, is_picked=False)
    return [Row(line, _id(name, cells.get("id"), line), token) for line, cells, token in rows]


def _has_exported_columns(table: Table) -> bool:
    """Ids and names, with all the flags or none, and no header."""
    rows = (row for row in table.head if row[0].strip())
    is_id_and_name = all(row[0].strip().isdecimal() and len(row) == table.width for row in rows)
    return table.width in (2, len(_EXPORTED)) and is_id_and_name and any(row[0].strip() for row in table.head)


def has_ids(text: str) -> bool:
    """Whether pasted text is rows that have ids."""
    if page_copy.is_copy(text):
        return False
    if is_json(text):
        return re.search(r'\{\s*"id"\s*:', text[:200]) is not None
    column = (table := Table.of("", text, CONTENT_COLUMNS)).headed(CONTENT_COLUMNS)
    return "id" in map(_key, column.header) if column else table.separator == "\t" and _has_exported_columns(table)


def bare_list(name: str, text: str) -> tuple[str, str]:
    """Without Markdown's wrapping. The name gets the ending of the kind that a fence declares."""
    if name.lower().endswith(".json") and is_json(text):
        return name, text
    kind, text = markdown.unwrapped(name, text)
    return name if name.lower().endswith(kind) else f"{name}, read as {kind}", text


def is_too_long(name: str, start: str, column: str | None = None) -> bool:
    """Whether a list, or the lines at its `start`, has too many tokens. It counts no further, and builds none."""
    if _is_json_list(name, start):
        return has_more_items(start, _OPENING, limits.ADDED_TOKENS)
    return _passes_limit(start, _column_in(name, start, column))


def too_many_tokens(name: str) -> UnreadableError:
    return UnreadableError(name, f"it has too many tokens; the limit is {limits.ADDED_TOKENS:,}.")


def _passes_limit(text: str, found: tuple[Table, Column] | None) -> bool:
    cells = found and (row[found[1].place] for _, row in found[0].rows(lines_of(text), found[1]))
    beyond = islice(filter(None, cells or re.finditer(r"[^\r\n]+", text)), limits.ADDED_TOKENS, None)
    return text.count("\n") + text.count("\r") >= limits.ADDED_TOKENS and any(beyond)


def _is_json_list(name: str, text: str) -> bool:
    return name.lower().endswith(".json") or (not name.lower().endswith(_TABLES) and is_json(text))


def _column_in(name: str, text: str, chosen: str | None) -> tuple[Table, Column] | None:
    """Where the tokens are, if the list is a table."""
    if _is_json_list(name, text):
        return None
    if not (chosen or name.lower().endswith(_TABLES) or is_structured(text) or _plain_table(name, text)):
        return None
    # Unless the user says that this is the column, a stray separator may as well start another.
    stray = next((each for each in ",;\t" if each in text), ",")
    table = Table.of(name, text, [chosen]) if chosen else Table.of(name, text, CONTENT_COLUMNS, stray)
    return table, table.column(chosen, CONTENT_COLUMNS, "column")


def _plain_table(name: str, text: str) -> Table | None:
    """Text is a table if tabs divide most rows, or if another separator sets off a column of numbers with a header."""
    if 2 * (table := Table(name, text, "\t")).even_rows() > len(table.head) or table.preamble:
        return table
    tables = (Table(name, text, separator) for separator in ",;")
    return next((each for each in tables if each.even_rows() == len(each.head) > 2 and _has_counts(each)), None)


def _has_counts(table: Table) -> bool:
    return any(not is_number(first) and all(map(is_number, rest)) for first, *rest in zip(*table.head, strict=True))


def table_to_pick_from(name: str, text: str) -> Table | None:
    """The list as a table, if it is one that does not say which of its columns holds the tokens."""
    if name.lower().endswith(_TABLES):
        found = (table := Table.of(name, text, CONTENT_COLUMNS)).headed(CONTENT_COLUMNS)
        if found and not table.is_in_doubt(found):
            return None
        if found:
            table.header_row = table.lines.index(found.line)
        return table
    if _is_json_list(name, text) or is_structured(text) or page_copy.is_copy(text):
        return None
    return table if (table := Table(name, text, "\t")).even_rows() else _plain_table(name, text)


def from_table(text: str, table: Table, column: Column, is_picked: bool = True) -> list[NewToken]:
    """A column's tokens, with the flags that the header names. One that the user did not pick may have no gaps."""
    return [token for _, _, token in _table_rows(text, table, column, is_picked)]


def _table_rows(text: str, table: Table, column: Column, is_picked: bool) -> Iterator[tuple[int, Json, NewToken]]:
    name, (place, header, header_line) = table.name, column
    if _passes_limit(text, (table, column)):
        raise too_many_tokens(name)
    names = ["content" if key in CONTENT_COLUMNS and not is_picked else key for key in map(_key, header)]
    if any(names.count(key) > 1 for key in ("content", *FLAGS)):
        raise UnreadableError(name, "the header must name the token's column, and each flag's, once.", header_line)
    if title := [
        table.separator.join(row) for line, row in zip(table.lines, table.head, strict=True) if line < header_line
    ]:
        add_note(f"Left out {count(len(title), 'line')} above the header: {some(map(quote_text, title))}.")
    is_padded = not is_picked and header[place] != header[place].strip()
    for line, row in _without_total(text, table, column):
        if cell := row[place]:
            content, cells = _from_cell(cell), dict(zip(names, row, strict=False))
            if is_padded and content != content.strip():
                cause = "there are spaces around the separators, which cannot be told from a token's own. Remove them."
                raise UnreadableError(name, cause, header_line)
            yield line, cells, NewToken(content, _flags(name, cells, line))
        elif not is_picked:
            raise UnreadableError(name, "this row has no token.", line)


def _without_total(text: str, table: Table, column: Column) -> Iterator[tuple[int, list[str]]]:
    """A total may have a few rows under it, such as a mean or a source."""
    end, before = deque[tuple[int, list[str]]](), 0
    for each in table.rows(lines_of(text), column):
        end.append(each)
        if len(end) > _CLOSING_ROWS:
            before = end[0][0]
            yield end.popleft()
    for line, row in end:
        earlier = takewhile(lambda each: each[0] < line, table.rows(lines_of(text), column))  # noqa: B023
        verdict, is_last = is_total(row, (cells for _, cells in earlier), column, line > before + 1), line == end[-1][0]
        shown, before = quote_text(" ".join(filter(None, row))), line
        if verdict and is_last:
            add_note(f"Left out the total on line {line}: {shown}.")
        elif verdict or (verdict is None and is_last):
            cause = f"{shown} may be the table's total. If so, end the table above it. If it is a token, move it up."
            raise UnreadableError(table.name, cause, line)
        else:
            yield line, row


def column_cells(text: str) -> list[str]:
    """The cells of one column that was copied from a spreadsheet. There are none if the text is anything else."""
    if is_json(text) or is_wrapped(text) or _plain_table("", text):
        return []
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return [_from_cell(_unquoted(line)) for line in lines] if all(lines) else []


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes a cell that holds a quote. Any other quotes are the token's own."""
    is_quoted = '""' in cell and re.fullmatch(r'"(?:[^"]|"")+"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _from_cell(cell: str) -> str:
    """Without the apostrophe that `write_table` puts first."""
    return cell[1:] if cell[:1] == "'" and _NOT_TEXT.match(cell) else cell


def is_json(text: str) -> bool:
    """Whether it starts as a JSON list does and a token such as [CLS] does not."""
    return re.match(r'\s*(?:\[\s*(?:\{\s*)?"|\{\s*"[^\n]*"\s*:)', text) is not None


def is_structured(text: str) -> bool:
    """Whether it is JSON, or has a header that names the tokens and another column."""
    if is_json(text):
        return True
    column = (table := Table.of("", text, CONTENT_COLUMNS)).headed(CONTENT_COLUMNS)
    if column is None:
        return False
    is_table = sum(map(bool, column.header)) > 1 and 2 * table.even_rows() > len(table.head)
    return is_table or bool(SURE_HEADERS.intersection(map(_key, column.header)))


def is_wrapped(text: str) -> bool:
    """Whether it has lines that are no tokens, as a page's copy or Markdown does."""
    return page_copy.is_copy(text) or markdown.is_markdown(text)


def _json_rows(name: str, value: Any, column: str | None, with_ids: bool = True) -> list[Row]:
    if isinstance(value, dict):
        nested = [value[key] for key in _LIST_KEYS if isinstance(value.get(key), list)]
        if not nested and all(type(item) is int for item in value.values()):
            nested = [[{"id": value[key], "content": key} for key in sorted(value, key=value.__getitem__)]]
        value = nested[0] if nested else value
    if not isinstance(value, list):
        raise UnreadableError(name, "expected a list of tokens, or an object from tokens to ids.")
    if len(value) > limits.ADDED_TOKENS:
        raise too_many_tokens(name)
    rows = []
    for number, item in enumerate(value, 1):
        fields = {_key(key): field for key, field in item.items()} if isinstance(item, dict) else {"content": item}
        content = fields.get(_key(column)) if column else fields.get("content", fields.get("token"))
        if not isinstance(content, str):
            raise UnreadableError(name, f"item {number} must be a string, or have a “{column or 'content'}” string.")
        token_id = _id(name, fields.get("id"), None) if with_ids else None
        rows.append(Row(number, token_id, NewToken(content, _flags(name, fields, None))))
    return rows


def _id(name: str, cell: Any, line: int | None) -> int | None:
    """A spreadsheet may set off the thousands, and pandas writes 7.0 in a column that has a gap."""
    if not (text := "" if cell is None else str(cell).strip()):
        return None
    if not (match := re.fullmatch(r"([0-9]{1,10}|[0-9]{1,3}(?:[,.' \xa0\u202f][0-9]{3}){1,3})(?:\.00?)?", text)):
        raise UnreadableError(name, f"an id must be a whole number, not {quote(text)}.", line)
    return int(re.sub(r"\D", "", match[1]))


def as_flag(cell: Any) -> bool | None:
    """None if it spells neither true nor false."""
    word = str(cell).strip().lower()
    return True if word in _TRUE else False if word in _FALSE else None


def _key(name: str) -> str:
    return _SPELLINGS.get(plain := plain_name(name), plain)


def _flags(name: str, fields: dict[str, Any], line: int | None) -> dict[str, bool]:
    flags = {}
    for flag in FLAGS:
        if (cell := fields.get(flag)) is None:
            continue
        if (value := as_flag(cell)) is not None:
            flags[flag] = value
        elif str(cell).strip():
            raise UnreadableError(name, f"{flag} must be true or false, not {quote(str(cell))}.", line)
    return flags
