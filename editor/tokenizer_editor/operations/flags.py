"""Changing flags, and membership of the special list."""

from collections.abc import Collection

from ..model.changes import Add, SetFlags
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.roles import role_label
from ..model.token import Flags, check_flags, make_token
from ..snapshot.snapshot import Snapshot
from .family_rules import keep_family_rules, with_listed
from .files import unwritten_specials, with_config_key, with_ids_written, with_token_store
from .removing import require_added
from .renaming import require_known


def set_flags(snapshot: Snapshot, contents: Collection[str], flags: Flags) -> Snapshot:
    """A token that stops being special leaves the special list."""
    check_flags(flags)
    chosen = set(contents)
    unwritten = [token for token in unwritten_specials(snapshot) if token.content in chosen]
    tokens = require_added(snapshot, chosen - {token.content for token in unwritten}) + unwritten
    unspecial = flags.get("special") is False
    for role, content in snapshot.roles.items():
        if unspecial and content in chosen:
            raise RefusedError(f"{quote(content)} is the {role_label(role)} token, which loaders always make special.")
    if all(getattr(token, flag) == value for token in tokens for flag, value in flags.items()):
        return snapshot.apply(SetFlags(chosen, flags))
    result = with_token_store(with_ids_written(snapshot))
    # Unless the role is written down, transformers 4 gives the mask its class's flags.
    mask, is_bert = snapshot.roles.get("mask_token"), snapshot.family.name.endswith("BertTokenizer")
    if mask in chosen and "mask_token" not in snapshot.written_roles and not is_bert:
        result = with_config_key(result, "mask_token", mask)
    stores = [file.tokens for file in (result.tokenizer, result.config) if file and file.tokens is not None]
    if unwritten or any(len(store) < len(result.table.tokens) for store in stores):
        result = result.apply(Add(tokens, result.base_ids))  # A file that lacks the token cannot hold its flags.
    result = result.apply(SetFlags(chosen, flags))
    if unspecial and chosen & set(result.listed):
        result = with_listed(result, [content for content in result.listed if content not in chosen])
    return keep_family_rules(snapshot, result)


def make_special(snapshot: Snapshot, contents: Collection[str]) -> Snapshot:
    """Turn existing tokens, added or not, into special added tokens."""
    added = snapshot.table.by_content
    new = [make_token(require_known(snapshot, name), name, {"special": True}) for name in contents if name not in added]
    ordinary = {name for name in contents if name in added and not added[name].special}
    if not new and not ordinary:
        return snapshot
    result = with_token_store(snapshot)
    return result.apply(
        Add([*new, *(added[name] for name in ordinary)], result.base_ids),
        SetFlags(ordinary, {"special": True}),
    )


def set_list(snapshot: Snapshot, contents: list[str]) -> Snapshot:
    """Replace the list of additional special tokens."""
    contents, old = list(dict.fromkeys(contents)), set(snapshot.listed)
    if contents == snapshot.listed:
        return snapshot
    result = make_special(with_ids_written(snapshot), [content for content in contents if content not in old])
    return keep_family_rules(snapshot, with_listed(result, contents))


def set_listed(snapshot: Snapshot, contents: Collection[str], listed: bool) -> Snapshot:
    chosen = set(contents)
    return set_list(
        snapshot, [*snapshot.listed, *contents] if listed else [c for c in snapshot.listed if c not in chosen]
    )
