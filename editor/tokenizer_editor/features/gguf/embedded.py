"""The tokenizer.json that a GGUF may carry. It follows by id, since the GGUF may spell a name in its own way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from ...core.errors import RefusedError, UnreadableError
from ...core.formats import names
from ...core.formats.parse import parse_file
from ...core.formats.tokenizer_json import TokenizerFile
from ...core.phrases import quote
from ...core.schema.changes import Add, Rename, SetFlags, SetRole, Side
from ...core.schema.token import AddedToken, make_token
from .header import STRING, Header
from .keys import ADDED_TYPES, EMBEDDED, SPECIAL_TYPES

# The roles that a tokenizer.json can hold, and where its post-processor adds each.
_ROLES: dict[str, Side | None] = {
    "bos_token": "start",
    "eos_token": "end",
    "sep_token": "end",
    "pad_token": None,
    "unk_token": None,
}


class Said(NamedTuple):
    """All that a GGUF says which a tokenizer.json says too."""

    entries: Sequence[str]
    types: Sequence[int]
    role_ids: Mapping[str, int]
    framing: Mapping[str, bool]

    @classmethod
    def of(
        cls, entries: Sequence[str], types: Sequence[int], ids: Mapping[str, int], framing: Mapping[str, bool]
    ) -> Self:
        return cls(entries, types, {role: ids[role] for role in _ROLES if role in ids}, framing)


def read_embedded(header: Header) -> TokenizerFile | None:
    if not (data := header.get(EMBEDDED, STRING)):
        return None
    try:
        file, _ = parse_file(names.TOKENIZER, data)
    except UnreadableError as error:
        raise RefusedError(f"{EMBEDDED} cannot be read, so it cannot follow: {error.cause}") from None
    return file if isinstance(file, TokenizerFile) else None


def followed(file: TokenizerFile, old: Said, new: Said) -> TokenizerFile:
    if old.entries != new.entries or old.types != new.types:
        file = _with_rows(file, old, new)
    if old.role_ids == new.role_ids and old.framing == new.framing:
        return file
    held = _names_by_id(file)
    for role, side in _ROLES.items():
        was, now = old.role_ids.get(role), new.role_ids.get(role)
        is_framed = new.framing.get(setting := f"add_{role}")
        if was == now and old.framing.get(setting) == is_framed:
            continue
        if now is not None and now not in held:
            held = _names_by_id(file := _with_tokens(file, new, [now]))
        token, old_name = (
            None if now is None else make_token(now, held[now], {}),
            None if was is None else held.get(was),
        )
        if was != now:
            file = file.apply(SetRole(role, token, old_name, was, side))
        elif side and token:
            file = _framed(file, side, token, bool(is_framed))
    return file


def _names_by_id(file: TokenizerFile) -> dict[int, str]:
    return {**file.vocabulary.names, **{token.id: token.content for token in file.tokens}}


def _with_rows(file: TokenizerFile, old: Said, new: Said) -> TokenizerFile:
    rows = zip(old.entries, new.entries, old.types, new.types, strict=True)
    changed = [index for index, (was, now, kind, new_kind) in enumerate(rows) if was != now or kind != new_kind]
    held = _names_by_id(file)
    renames = {held[i]: new.entries[i] for i in changed if i in held and old.entries[i] != new.entries[i]}
    if needed := file.vocabulary.merge_needing(renames.keys() & file.vocabulary.ids.keys()):
        raise RefusedError(f"A merge in {EMBEDDED} needs {quote(needed[1])}, so that would not load without it.")
    if taken := set(renames.values()).intersection(held.values()) - renames.keys():
        raise RefusedError(f"{quote(min(taken))} is already another token in {EMBEDDED}.")
    file = file.apply(Rename(renames, [token.content for token in file.tokens])) if renames else file
    file = _with_tokens(file, new, [index for index in changed if new.types[index] in ADDED_TYPES])
    retyped, held = [index for index in changed if old.types[index] != new.types[index]], _names_by_id(file)
    for special in (True, False):
        contents = {held[index] for index in retyped if (new.types[index] in SPECIAL_TYPES) == special}
        file = file.apply(SetFlags(contents, {"special": special}))
    return file


def _with_tokens(file: TokenizerFile, said: Said, ids: Sequence[int]) -> TokenizerFile:
    """Loaders count ids, so the padding rows before a new token become tokens too."""
    held = _names_by_id(file)
    wanted = sorted({*ids, *range(max(held, default=-1) + 1, max(ids, default=0))})
    flags = ({"special": said.types[index] in SPECIAL_TYPES, "normalized": False} for index in wanted)
    tokens = [make_token(i, held.get(i, said.entries[i]), each) for i, each in zip(wanted, flags, strict=True)]
    return file.apply(Add(tokens, file.vocabulary.ids))


def _framed(file: TokenizerFile, side: Side, token: AddedToken, is_wanted: bool) -> TokenizerFile:
    if any(name == token.content for name, _ in file.frame[side]) == is_wanted:
        return file
    return (
        file.with_frame_token(side, token) if is_wanted else file.with_frame_token_replaced(side, token.content, None)
    )
