"""Giving a folder the files that an edit needs to write to, and what its class demands afterwards."""

import json
from collections.abc import Collection

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.base import File
from ..core.formats.conversion import unigram_tokenizer
from ..core.formats.model_config import STOP_KEY
from ..core.formats.role_files import DECODER
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.formats.vocabulary_files import AddedTokensFile
from ..core.notes import add_note
from ..core.phrases import quote_some, some
from ..core.schema.changes import Add, Release, SetListed
from ..core.schema.merges import makers
from ..core.schema.token import AddedToken, make_token
from ..core.snapshot.references import query_for
from ..core.snapshot.snapshot import Snapshot


def as_special(snapshot: Snapshot, content: str, token_id: int) -> AddedToken:
    """The token that a loader makes of a name which only a role or the list mentions."""
    for file in (snapshot.specials, snapshot.config):
        for reference in file.role_values.values() if file else ():
            if isinstance(reference, dict) and reference["content"] == content:
                flags = {name: value for name, value in reference.items() if isinstance(value, bool)}
                return make_token(token_id, content, flags | {"special": True})
    return make_token(token_id, content, {"special": True})


def unwritten_specials(snapshot: Snapshot) -> list[AddedToken]:
    """Base entries that load as special tokens only because a role or the list names them."""
    named = dict.fromkeys([*snapshot.roles.values(), *snapshot.listed])
    base, added = snapshot.base_ids, snapshot.table.by_content
    tokens = (as_special(snapshot, name, base[name]) for name in named if name in base and name not in added)
    return [snapshot.family.as_loaded(token, base) for token in tokens]


def with_token_store(snapshot: Snapshot) -> Snapshot:
    """Make sure that some file can hold tokens with their flags."""
    return snapshot if snapshot.tokenizer or snapshot.has_decoder else with_decoder(snapshot)


def with_decoder(snapshot: Snapshot) -> Snapshot:
    """`added_tokens_decoder` switches the legacy files off, so what they say moves into the config."""
    result = snapshot
    for role, content in snapshot.written_roles.items():
        if not snapshot.config or snapshot.config.roles.get(role) != content:
            result = result.with_setting(role, content)
    result = result.with_setting(DECODER, {})
    tokens = [*snapshot.table.tokens, *unwritten_specials(snapshot)]
    return result.apply(Add(tokens, snapshot.base_ids), SetListed(snapshot.written_list or ()))


def with_added_tokens_file(snapshot: Snapshot) -> Snapshot:
    """added_tokens.json, with each added token that is no control piece of the SentencePiece model."""
    pieces = [file.control_pieces for file in snapshot.files_of(SentencePieceFile)]
    tokens = [token for token in snapshot.table.tokens if not any(token.id in each for each in pieces)]
    file = snapshot.legacy_added or AddedTokensFile.create(names.ADDED, {})
    return snapshot.with_files(file.apply(Add(tokens, (), overwrite=True))) if tokens else snapshot


def with_defaults_written(snapshot: Snapshot) -> Snapshot:
    """Write down the roles and list that the class assumes, since the next class will not."""
    result = snapshot.with_listed(snapshot.listed) if snapshot.written_list is None else snapshot
    for role, content in snapshot.assumed_roles.items():
        if role not in snapshot.written_roles and snapshot.id_of(content) is not None:
            result = result.with_setting(role, content)
    return result


def with_ids_written(snapshot: Snapshot) -> Snapshot:
    """Write down the ids that the class works out, so that an edit cannot move them."""
    if snapshot.family.appends_role_tokens and snapshot.vocabulary:
        appended = [token for token in snapshot.table.tokens if token.id >= snapshot.vocabulary.size]
        is_held = snapshot.legacy_added and all(token.content in snapshot.legacy_added.value for token in appended)
        return (
            with_token_store(snapshot).apply(Add(appended, snapshot.base_ids)) if appended and not is_held else snapshot
        )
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
    if result.family != snapshot.family:
        result = with_defaults_written(result)
    add_note(f"tokenizer.json was added: without it {snapshot.family.name} computes some ids instead of reading them.")
    return result.apply(Add(tokens, snapshot.base_ids))


def is_reached(snapshot: Snapshot, name: str) -> bool:
    """Whether ordinary text would get this entry if it were no added token. Only a list of merges can keep it out."""
    vocabulary = snapshot.vocabulary
    if vocabulary is None or name not in vocabulary.ids or not name.isalnum():
        return False
    return vocabulary.kind != "BPE" or name in makers(vocabulary)


def released(snapshot: Snapshot, contents: Collection[str], kind: type[File] = File) -> Snapshot:
    """Take tokens that are no more off the lists in files of this kind, before their ids come to mean others."""
    query = query_for(snapshot, contents)
    changed = [new for file in snapshot.files_of(kind) if (new := file.apply(Release(query))) is not file]
    left = [each for file in changed for each in snapshot.files[file.name].references(query) if each.bond == "lists"]
    if not left:
        return snapshot
    tokens, places = dict.fromkeys(each.token for each in left), dict.fromkeys(each.place for each in left)
    add_note(f"{quote_some(tokens)} left {some(places)}.")
    return snapshot.with_files(*changed)


def keep_family_rules(before: Snapshot, after: Snapshot) -> Snapshot:
    if after is before:
        return after
    for family in after.families:
        after = family.restore_rules(before, after)
    refuse_new_failures(before, after)
    return _pooling_at_eos(before, after)


def _pooling_at_eos(before: Snapshot, after: Snapshot) -> Snapshot:
    """An old CLIP config makes the model take a text's highest id for its end, which a new token would now be."""
    config, eos = after.model_config, after.eos_ids
    if not (config and after.architecture.pools_at_highest_id and eos == [before.size - 1] != [after.size - 1]):
        return after
    add_note(
        f"{STOP_KEY} in config.json is now {eos[0]}, so that CLIP does not take a new token for the end of a text."
    )
    return after.with_files(config.with_key([*config.text_sections[0][0], STOP_KEY], eos[0]))


def refuse_new_failures(before: Snapshot, after: Snapshot) -> None:
    for key in after.family_in_4.failures_in_4(after):
        if key not in before.family_in_4.failures_in_4(before):
            raise RefusedError(explain_failure_in_4(after, key))


def explain_failure_in_4(snapshot: Snapshot, key: str) -> str:
    value = json.dumps(snapshot.written_roles.get(key, snapshot.settings.get(key)))
    converting = "" if snapshot.tokenizer else ", when it has no tokenizer.json to read"
    return f"With {key} {value}, transformers 4 cannot load {snapshot.family_in_4.name}{converting}."
