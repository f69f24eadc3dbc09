"""Taking things from elsewhere: tokens from a list or another tokenizer, or a whole vocabulary."""

from pathlib import Path

from ..formats import names, token_lists
from ..formats.base import BrokenFile
from ..formats.json_reader import parse_json
from ..formats.parse import standard_name
from ..formats.text import decode, read_bytes, refuse_stand_in
from ..model.cancel import Cancel
from ..model.changes import Add, Drop
from ..model.errors import RefusedError, UnreadableError
from ..model.escapes import quote
from ..model.progress import Progress, quietly
from ..model.token import NewToken
from ..snapshot.snapshot import Snapshot
from ..storage.hub import SCHEME
from ..storage.reading import SAMPLE, open_address


def tokens_of(snapshot: Snapshot) -> list[NewToken]:
    return [NewToken(token.content, token.flags) for token in snapshot.table.tokens]


def read_tokens(address: str, progress: Progress = quietly, cancel: Cancel | None = None) -> list[NewToken]:
    """The tokens in a list file, or the added tokens of another tokenizer."""
    path = Path(address).expanduser()
    if address.startswith((SCHEME, SAMPLE)) or path.is_dir():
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


def attach_vocabulary(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """Copy another folder's vocabulary files, provided that this config's ids hold with them."""
    if snapshot.vocabulary is not None:
        raise RefusedError("This tokenizer already has a vocabulary.")
    files = [f for name, f in other.files.items() if name in names.VOCABULARY_FILES and not isinstance(f, BrokenFile)]
    if other.vocabulary is None or not files:
        raise RefusedError("That folder has no vocabulary either.")
    if (tokenizer := other.tokenizer) and snapshot.has_decoder:
        # The config's tokens are the document; the other folder's own additions stay behind.
        foreign = {token.content for token in tokenizer.tokens} - snapshot.table.by_content.keys()
        ours = tokenizer.apply(Drop(foreign)).apply(Add(snapshot.table.tokens, (), overwrite=True))
        files = [ours if file is tokenizer else file for file in files]
    result = snapshot.with_files(*files)
    assert result.vocabulary
    following = result.vocabulary.size
    for token in result.table.tokens:
        loaded = result.base_ids.get(token.content, following)
        following += token.content not in result.base_ids
        if loaded != token.id:
            owner = result.vocabulary.names.get(token.id)
            raise RefusedError(
                (
                    "That vocabulary does not fit: "
                    f"{quote(token.content)} is id {token.id} here, but would load as {loaded}"
                )
                + (f", because id {token.id} is {quote(owner)}." if owner else ".")
            )
    return result
