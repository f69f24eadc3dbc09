"""Reading tokens to add from a list file or from another tokenizer."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core.cancel import Cancel
from ..core.errors import NeedsOptionError, UnreadableError
from ..core.formats import names, token_lists
from ..core.formats.json_reader import parse_json
from ..core.formats.parse import standard_name
from ..core.formats.text import decode, refuse_stand_in
from ..core.paths import typed_path
from ..core.progress import Progress, quietly
from ..core.schema.token import NewToken
from ..core.snapshot.snapshot import Snapshot
from .reading import is_path, read_address
from .streams import read_bytes

# So much of a list is counted before the rest is decoded, which can take four times its size.
_START_BYTES = 1 << 26


class TokenList(NamedTuple):
    """Only a tokenizer gives `ids`, for its tokens after the base vocabulary. A list's may be another model's."""

    tokens: list[NewToken]
    ids: dict[str, int]


def tokens_of(snapshot: Snapshot) -> TokenList:
    tokens = snapshot.table.tokens
    ids = {token.content: token.id for token in tokens if token.content not in snapshot.base_ids}
    return TokenList([NewToken(token.content, token.flags) for token in tokens], ids)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers")


def list_text(name: str, data: bytes, encoding: str | None, column: str | None = None) -> str:
    """In UTF-8, or the encoding that a byte order mark or the user names. None is ever guessed.

    Raises if it is in another encoding, or if its start already has too many tokens.
    """
    refuse_stand_in(name, data)
    is_long = False
    if len(data) > _START_BYTES:
        # The whole list may not have another fault that its start shows, or tells it better.
        with suppress(LookupError, ValueError, UnreadableError):
            start = data[:_START_BYTES].decode(encoding or json.detect_encoding(data), "ignore").removeprefix("\ufeff")
            is_long = token_lists.is_too_long(name, start.rpartition("\n")[0] or start, column)
    if is_long:
        raise token_lists.too_many_tokens(name)
    try:
        return data.decode(encoding).removeprefix("\ufeff") if encoding else decode(name, data)[0]
    except LookupError:
        raise UnreadableError(
            name, f"there is no text encoding “{encoding}”. Examples are cp1252 and utf-16."
        ) from None
    except (UnreadableError, ValueError) as error:
        cause = f"this is not {encoding or 'UTF-8'} text. Excel in western Europe writes cp1252."
        raise NeedsOptionError(name, cause, "encoding", getattr(error, "line", None)) from None


def _text_of(path: Path, encoding: str | None, column: str | None = None) -> str:
    if is_workbook(path):
        raise UnreadableError(path.name, "this is a workbook. Save the sheet as CSV, or copy its cells and paste them.")
    return list_text(path.name, read_bytes(path), encoding, column)


def read_rows(address: str, encoding: str | None = None) -> list[token_lists.Row]:
    """A table of this tokenizer's own tokens, with their ids."""
    path = typed_path(address)
    if not (rows := token_lists.read_rows(path.name, _text_of(path, encoding))):
        raise UnreadableError(path.name, "there are no tokens in it.")
    return rows


def read_tokens(
    address: str,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> TokenList:
    """The tokens in a list file, or the added tokens of another tokenizer."""
    path = typed_path(address)
    if not is_path(address) or path.is_dir():
        return tokens_of(read_address(address, progress, cancel).snapshot)
    text = _text_of(path, encoding, column)
    if path.suffix.lower() == ".json" and re.match(r"\s*\{", text) and not token_lists.is_too_long(path.name, text):
        value = parse_json(path.name, text)
        if standard_name(value) and ("model" in value or "added_tokens_decoder" in value or path.name == names.CONFIG):
            return tokens_of(read_address(address).snapshot)
    tokens = token_lists.read_list(path.name, text, column)
    if not tokens:
        raise UnreadableError(path.name, "there are no tokens in it.")
    return TokenList(tokens, {})
