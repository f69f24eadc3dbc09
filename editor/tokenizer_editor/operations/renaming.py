"""Renaming tokens in every file, keeping their ids."""

from collections.abc import Mapping
from functools import partial

from ..model.changes import Add, Rename
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.template import rename_in_template
from ..model.token import check_content, make_token
from ..model.vocabulary import merge_parts
from ..snapshot.snapshot import Snapshot
from .family_rules import keep_family_rules, with_listed
from .files import with_config_key, with_ids_written, with_token_store


def require_known(snapshot: Snapshot, content: str) -> int:
    token_id = snapshot.id_of(content)
    if token_id is None:
        raise RefusedError(f"There is no token {quote(content)}.")
    return token_id


def rename(snapshot: Snapshot, names: Mapping[str, str]) -> Snapshot:
    """A base entry that was not an added token becomes one, or text would not produce it."""
    ids = {old: require_known(snapshot, old) for old in names if not snapshot.knows_by_name_only(old)}
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return snapshot
    seen = set()
    for new in names.values():
        check_content(new)
        if new in seen:
            raise RefusedError(f"Two tokens would both be named {quote(new)}.")
        if new not in names and (taken := snapshot.id_of(new)) is not None:
            raise RefusedError(f"{quote(new)} is already id {taken}.")
        if new not in names and snapshot.knows_by_name_only(new):
            raise RefusedError(f"{quote(new)} is already a token.")
        seen.add(new)
    result = with_ids_written(snapshot)
    ordinary = [
        make_token(ids[old], new, {"normalized": False})
        for old, new in names.items()
        if old in ids and old not in result.table.by_content
    ]
    special = {*result.roles.values(), *result.listed}
    ordinary = [
        make_token(token.id, token.content, {"special": True}) if result.name_of(token.id) in special else token
        for token in ordinary
    ]
    result = rename_everywhere(with_token_store(result) if ordinary else result, names)
    if ordinary:
        result = result.apply(Add(ordinary, result.base_ids))
    return keep_family_rules(snapshot, result)


def merge_obstacle(snapshot: Snapshot, contents: Mapping[str, str]) -> str | None:
    """Why these base entries cannot be renamed, if a BPE merge needs one."""
    vocabulary = snapshot.vocabulary
    in_base = {name for name in contents if name in snapshot.base_ids}
    if vocabulary and in_base and (needed := vocabulary.merge_needing(in_base)):
        merge = " + ".join(map(quote, merge_parts(needed[0])))
        return f"The BPE merge {merge} needs {quote(needed[1])}, so the tokenizer would not load without it."
    return None


def rename_everywhere(snapshot: Snapshot, names: Mapping[str, str]) -> Snapshot:
    """The rename itself, with no check that the new names are free."""
    if obstacle := merge_obstacle(snapshot, names):
        raise RefusedError(obstacle)
    # What a class assumes must be written down first, or it would bring the old name back.
    for role, content in snapshot.roles.items():
        if (
            content in names
            and not (snapshot.config and role in snapshot.config.roles)
            and role in snapshot.family.default_roles
        ):
            snapshot = with_config_key(snapshot, role, content)
    if snapshot.written_list is None and any(content in names for content in snapshot.listed):
        snapshot = with_listed(snapshot, snapshot.listed)
    in_template = partial(rename_in_template, names=names, tokens=snapshot.table.by_content)
    return snapshot.apply(Rename(names, in_template))
