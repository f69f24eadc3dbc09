"""Reading tokens to add from a list file or from another tokenizer."""

from pathlib import Path
from typing import NamedTuple

from ..core.cancel import Cancel
from ..core.errors import NeedsOptionError, UnreadableError
from ..core.formats import names, token_lists
from ..core.formats.json_reader import parse_json
from ..core.formats.parse import standard_name
from ..core.formats.text import decode, read_bytes, refuse_stand_in
from ..core.paths import typed_path
from ..core.progress import Progress, quietly
from ..core.schema.token import NewToken
from ..core.snapshot.snapshot import Snapshot
from .reading import is_path, read_address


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


def list_text(name: str, data: bytes, encoding: str | None) -> str:
    """In UTF-8, or the encoding that a byte order mark or the user names. None is ever guessed."""
    refuse_stand_in(name, data)
    try:
        return data.decode(encoding).removeprefix("\ufeff") if encoding else decode(name, data)[0]
    except LookupError:
        raise UnreadableError(
            name, f"there is no text encoding “{encoding}”. Examples are cp1252 and utf-16."
        ) from None
    except (UnreadableError, ValueError) as error:
        cause = f"this is not {encoding or 'UTF-8'} text. Excel in western Europe writes cp1252."
        raise NeedsOptionError(name, cause, "encoding", getattr(error, "line", None)) from None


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
    if is_workbook(path):
        raise UnreadableError(path.name, "this is a workbook. Save the sheet as CSV, or copy its cells and paste them.")
    text = list_text(path.name, read_bytes(path), encoding)
    value = parse_json(path.name, text) if path.suffix.lower() == ".json" else {}
    if standard_name(value) and ("model" in value or "added_tokens_decoder" in value or path.name == names.CONFIG):
        return tokens_of(read_address(address).snapshot)
    tokens = token_lists.read_list(path.name, text, column)
    if not tokens:
        raise UnreadableError(path.name, "there are no tokens in it.")
    return TokenList(tokens, {})
