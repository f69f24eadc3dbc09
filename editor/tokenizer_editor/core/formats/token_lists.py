"""Lists of tokens to import and export: text with one a line, CSV, TSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable
from itertools import islice, repeat
from typing import Any

from .. import limits
from ..errors import UnreadableError
from ..phrases import quote
from ..schema.token import FLAGS, AddedToken, NewToken
from .json_reader import has_more_items, parse_json, under_key
from .tables import SURE_HEADERS, Column, Table, plain_name
from .text import lines_of

_CONTENT_COLUMNS = ("content", "token", "tokens")
_SPELLINGS = {"singleword": "single_word", "normalised": "normalized"}
_LIST_KEYS = ("tokens", "added_tokens", "additional_special_tokens")
# A list, a list under a key, or an object from tokens to ids.
_OPENING = rf'\A(?:\s*\[|{under_key("|".join(_LIST_KEYS))}|\s*\{{(?=\s*"[^\n]{{0,200}}?"\s*:\s*\d))'
_TABLES = (".csv", ".tsv")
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
    """Its kind follows the name's ending, or else the text. With a `column` it is a table. Raises UnreadableError."""
    if found := _column_in(name, text, column):
        return from_table(text, *found, is_picked=bool(column))
    if is_too_long(name, text):
        raise too_many_tokens(name)
    if _is_json_list(name, text):
        return _from_json(name, parse_json(name, text), column)
    return list(map(NewToken, filter(None, text.replace("\r", "\n").split("\n")), repeat({})))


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
    if _is_json_list(name, text) or not (chosen or name.lower().endswith(_TABLES) or is_structured(text)):
        return None
    # Unless the user says that this is the column, a stray separator may as well start another.
    stray = next((each for each in ",;\t" if each in text), ",")
    table = Table.of(name, text, [chosen]) if chosen else Table.of(name, text, _CONTENT_COLUMNS, stray)
    return table, table.column(chosen, _CONTENT_COLUMNS, "column")


def table_to_pick_from(name: str, text: str) -> Table | None:
    """The list as a table, if it is one that does not say which of its columns holds the tokens."""
    if name.lower().endswith(_TABLES):
        return None if (table := Table.of(name, text, _CONTENT_COLUMNS)).headed(_CONTENT_COLUMNS) else table
    is_known = _is_json_list(name, text) or is_structured(text)
    return table if not is_known and (table := Table(name, text, "\t")).even_rows() else None


def from_table(text: str, table: Table, column: Column, is_picked: bool = True) -> list[NewToken]:
    """A column's tokens, with the flags that the header names. One that the user did not pick may have no gaps."""
    name, (place, header, header_line) = table.name, column
    if _passes_limit(text, (table, column)):
        raise too_many_tokens(name)
    names = ["content" if key in _CONTENT_COLUMNS and not is_picked else key for key in map(_key, header)]
    if any(names.count(key) > 1 for key in ("content", *FLAGS)):
        raise UnreadableError(name, "the header must name the token's column, and each flag's, once.", header_line)
    tokens = []
    for line, row in table.rows(lines_of(text), column):
        if cell := row[place]:
            content = cell[1:] if cell[0] == "'" and _NOT_TEXT.match(cell) else cell
            tokens.append(NewToken(content, _flags(name, dict(zip(names, row, strict=False)), line)))
        elif not is_picked:
            raise UnreadableError(name, "this row has no token.", line)
    is_padded = not is_picked and header[place] != header[place].strip()
    if is_padded and any(content != content.strip() for content, _ in tokens):
        cause = "there are spaces around the separators, which cannot be told from a token's own. Remove them."
        raise UnreadableError(name, cause, header_line)
    return tokens


def is_json(text: str) -> bool:
    """Whether it starts as a JSON list does and a token such as [CLS] does not."""
    return re.match(r'\s*(?:\[\s*(?:\{\s*)?"|\{\s*"[^\n]*"\s*:)', text) is not None


def is_structured(text: str) -> bool:
    """Whether it is JSON, or has a header that names the tokens and an id or a flag."""
    column = Table.of("", text, _CONTENT_COLUMNS).headed(_CONTENT_COLUMNS)
    return is_json(text) or bool(column and SURE_HEADERS.intersection(map(_key, column.header)))


def _from_json(name: str, value: Any, column: str | None) -> list[NewToken]:
    if isinstance(value, dict):
        nested = [value[key] for key in _LIST_KEYS if isinstance(value.get(key), list)]
        has_ids = all(type(item) is int for item in value.values())
        value = nested[0] if nested else sorted(value, key=value.__getitem__) if has_ids else value
    if not isinstance(value, list):
        raise UnreadableError(name, "expected a list of tokens, or an object from tokens to ids.")
    if len(value) > limits.ADDED_TOKENS:
        raise too_many_tokens(name)
    tokens = []
    for number, item in enumerate(value, 1):
        fields = {_key(key): field for key, field in item.items()} if isinstance(item, dict) else {"content": item}
        content = fields.get(_key(column)) if column else fields.get("content", fields.get("token"))
        if not isinstance(content, str):
            raise UnreadableError(name, f"item {number} must be a string, or have a “{column or 'content'}” string.")
        tokens.append(NewToken(content, _flags(name, fields, None)))
    return tokens


def _key(name: str) -> str:
    return _SPELLINGS.get(plain := plain_name(name), plain)


def _flags(name: str, fields: dict[str, Any], line: int | None) -> dict[str, bool]:
    flags = {}
    for flag in FLAGS:
        word = "" if fields.get(flag) is None else str(fields[flag]).strip().lower()
        if word in _TRUE or word in _FALSE:
            flags[flag] = word in _TRUE
        elif word:
            raise UnreadableError(name, f"{flag} must be true or false, not {quote(str(fields[flag]))}.", line)
    return flags
