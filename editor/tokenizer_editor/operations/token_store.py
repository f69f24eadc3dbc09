"""Giving a folder the files that an edit needs to write to, and what its class demands afterwards."""

from ..formats.conversion import unigram_tokenizer
from ..formats.role_files import DECODER
from ..formats.sentencepiece_model import SentencePieceFile
from ..model.changes import Add, SetListed
from ..model.token import AddedToken, make_token
from ..snapshot.snapshot import Snapshot


def as_special(snapshot: Snapshot, content: str, token_id: int) -> AddedToken:
    """The token that a loader makes of a name which only a role or the list mentions."""
    for file in (snapshot.specials, snapshot.config):
        for reference in file.references.values() if file else ():
            if isinstance(reference, dict) and reference["content"] == content:
                flags = {name: value for name, value in reference.items() if isinstance(value, bool)}
                return make_token(token_id, content, flags | {"special": True})
    return make_token(token_id, content, {"special": True})


def unwritten_specials(snapshot: Snapshot) -> list[AddedToken]:
    """Base entries that load as special tokens only because a role or the list names them."""
    named = dict.fromkeys([*snapshot.roles.values(), *snapshot.listed])
    base, added = snapshot.base_ids, snapshot.table.by_content
    return [as_special(snapshot, name, base[name]) for name in named if name in base and name not in added]


def with_token_store(snapshot: Snapshot) -> Snapshot:
    """Make sure that some file can hold tokens with their flags."""
    if snapshot.tokenizer or snapshot.has_decoder:
        return snapshot
    # `added_tokens_decoder` switches the legacy files off, so what they say moves into the config.
    result = snapshot
    for role, content in snapshot.written_roles.items():
        if not snapshot.config or snapshot.config.roles.get(role) != content:
            result = result.with_setting(role, content)
    result = result.with_setting(DECODER, {})
    tokens = [*snapshot.table.tokens, *unwritten_specials(snapshot)]
    return result.apply(Add(tokens, snapshot.base_ids), SetListed(snapshot.written_list or ()))


def with_ids_written(snapshot: Snapshot) -> Snapshot:
    if not snapshot.computes_ids:
        return snapshot
    assert snapshot.vocabulary
    model = snapshot.file(snapshot.vocabulary.file, SentencePieceFile)
    assert model
    tokens = sorted([*snapshot.table.tokens, *unwritten_specials(snapshot)], key=lambda token: token.id)
    by_content = {token.content: token for token in tokens}
    bos, eos = (by_content.get(snapshot.roles.get(role, "")) for role in ("bos_token", "eos_token"))
    is_framed = not snapshot.family.always_ends
    roles = {**snapshot.family.default_roles, **snapshot.written_roles}
    vocabulary = snapshot.family.lay_out(model.pieces, snapshot.settings, roles)
    result = snapshot.with_files(unigram_tokenizer(model, vocabulary, tokens, bos if is_framed else None, eos))
    return result.apply(Add(tokens, snapshot.base_ids)).with_note(
        f"tokenizer.json was added: without it {snapshot.class_name} computes some ids, and this edit would move them."
    )


def keep_family_rules(before: Snapshot, after: Snapshot) -> Snapshot:
    return after if after is before else after.family.restore_rules(before, after)
