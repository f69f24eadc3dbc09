"""Reading tokens to add from a list file or from another tokenizer."""

from pathlib import Path

from ..formats import names, token_lists
from ..formats.json_reader import parse_json
from ..formats.parse import standard_name
from ..formats.text import decode, read_bytes, refuse_stand_in
from ..model.cancel import Cancel
from ..model.errors import UnreadableError
from ..model.progress import Progress, quietly
from ..model.token import NewToken
from ..snapshot.snapshot import Snapshot
from .reading import is_path, open_address


def tokens_of(snapshot: Snapshot) -> list[NewToken]:
    return [NewToken(token.content, token.flags) for token in snapshot.table.tokens]


def read_tokens(address: str, progress: Progress = quietly, cancel: Cancel | None = None) -> list[NewToken]:
    """The tokens in a list file, or the added tokens of another tokenizer."""
    path = Path(address).expanduser()
    if not is_path(address) or path.is_dir():
        return tokens_of(open_address(address, progress, cancel).snapshot)
    data = read_bytes(path)
    refuse_stand_in(path.name, data)
    text, _ = decode(path.name, data)
    value = parse_json(path.name, text) if path.suffix.lower() == ".json" else {}
    if standard_name(value) and ("model" in value or "added_tokens_decoder" in value or path.name == names.CONFIG):
        return tokens_of(open_address(address).snapshot)
    tokens = token_lists.read_list(path.name, text)
    if not tokens:
        raise UnreadableError(path.name, "there are no tokens in it.")
    return tokens
