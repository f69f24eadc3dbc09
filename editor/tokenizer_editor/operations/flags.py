"""Changing flags, and membership of the special list."""

from collections.abc import Collection
from typing import Annotated

from ..core.errors import RefusedError
from ..core.phrases import quote
from ..core.schema.changes import Add, SetFlags
from ..core.schema.roles import role_phrase
from ..core.schema.token import Flags, make_token
from ..core.snapshot.snapshot import Snapshot
from .base import TokensOperation, WithFlags
from .fields import InvalidFieldError, Option
from .token_store import keep_family_rules, unwritten_specials, with_ids_written, with_token_store
from .uses import require_added, require_known


class ChangeFlags(WithFlags, TokensOperation):
    """Change tokens' flags.

    A token that stops being special leaves the special list.
    """

    op = "flags"
    method = "set_flags"

    @property
    def title(self) -> str:
        changes = ", ".join(f"{flag} {'on' if value else 'off'}" for flag, value in self.flags.items())
        return f"Turn {changes} for {self.subject}"

    def check_complete(self) -> None:
        super().check_complete()
        if not self.flags:
            raise InvalidFieldError("flags", "give a flag to change, such as special or lstrip.")

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return _set_flags(snapshot, self.tokens, self.flags)


class ListTokens(TokensOperation):
    """Put tokens on the list of additional special tokens, which makes them special."""

    op = "list"
    method = "set_listed"

    unset: Annotated[bool, Option("take them off the list instead")] = False

    @property
    def title(self) -> str:
        return f"Take {self.subject} off the special list" if self.unset else f"List {self.subject} as special"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if not self.unset:
            return set_list(snapshot, [*snapshot.listed, *self.tokens])
        chosen = set(self.tokens)
        return set_list(snapshot, [name for name in snapshot.listed if name not in chosen])


def _set_flags(snapshot: Snapshot, contents: Collection[str], flags: Flags) -> Snapshot:
    chosen = set(contents)
    unwritten = [token for token in unwritten_specials(snapshot) if token.content in chosen]
    tokens = require_added(snapshot, chosen - {token.content for token in unwritten}) + unwritten
    unspecial = flags.get("special") is False
    for role, content in snapshot.roles.items():
        if unspecial and content in chosen:
            raise RefusedError(f"{quote(content)} has {role_phrase(role)}, so loaders always make it special.")
    for token in tokens if snapshot.family.forces_flags else ():
        wanted = make_token(token.id, token.content, {**token.flags, **flags})
        if snapshot.family.as_loaded(wanted, snapshot.base_ids) != wanted:
            raise RefusedError(f"{snapshot.class_name} sets the flags of {quote(token.content)} itself, on every load.")
    if all(getattr(token, flag) == value for token in tokens for flag, value in flags.items()):
        return snapshot.apply(SetFlags(chosen, flags))
    result = with_token_store(with_ids_written(snapshot))
    mask = snapshot.roles.get("mask_token")
    if mask in chosen and "mask_token" not in snapshot.written_roles and snapshot.family_in_4.forces_mask_flags:
        result = result.with_setting("mask_token", mask)
    stores = [file.tokens for file in (result.tokenizer, result.config) if file and file.tokens is not None]
    if unwritten or any(len(store) < len(result.table.tokens) for store in stores):
        result = result.apply(Add(tokens, result.base_ids))  # A file that lacks the token cannot hold its flags.
    result = result.apply(SetFlags(chosen, flags))
    if unspecial and chosen & set(result.listed):
        result = result.with_listed([content for content in result.listed if content not in chosen])
    return keep_family_rules(snapshot, result)


def make_special(snapshot: Snapshot, contents: Collection[str]) -> Snapshot:
    """Turn existing tokens, added or not, into special added tokens."""
    added = snapshot.table.by_content
    new = [make_token(require_known(snapshot, name), name, {"special": True}) for name in contents if name not in added]
    ordinary = {name for name in contents if name in added and not added[name].special}
    if snapshot.family.forces_flags:
        forced = {
            name
            for name in contents
            if not snapshot.family.as_loaded(make_token(0, name, {"special": True}), snapshot.base_ids).special
        }
        new, ordinary = [snapshot.family.as_loaded(token, snapshot.base_ids) for token in new], ordinary - forced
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
    return keep_family_rules(snapshot, result.with_listed(contents))
