"""Removing tokens without moving any other id, or renumbering on request."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..model.changes import Add, Drop, MoveIds
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.token import AddedToken, make_token
from ..snapshot.snapshot import Snapshot
from .family_rules import keep_family_rules, with_listed
from .files import with_ids_written
from .uses import tokens_in_use

PLACEHOLDER = "<|unused_"


@dataclass(frozen=True)
class Removal:
    """What removing some tokens does to the others."""

    placeholders: list[AddedToken]
    moves: list[tuple[AddedToken, int]]


def require_added(snapshot: Snapshot, contents: Iterable[str]) -> list[AddedToken]:
    added = snapshot.table.by_content
    for content in (contents := list(contents)):
        if content not in added:
            known = f"{quote(content)} is id {snapshot.id_of(content)} of the base vocabulary, not an added token."
            raise RefusedError(known if content in snapshot.base_ids else f"There is no token {quote(content)}.")
    return [added[content] for content in dict.fromkeys(contents)]


def placeholder(snapshot: Snapshot, token_id: int) -> AddedToken:
    """A special token that only holds an id. It is a reserved slot for later additions."""
    candidates = (f"{PLACEHOLDER}{'0' * zeros}{token_id}|>" for zeros in range(100))
    return make_token(token_id, next(name for name in candidates if snapshot.id_of(name) is None), {"special": True})


def _first_appended_id(snapshot: Snapshot) -> int:
    if snapshot.vocabulary:
        return snapshot.vocabulary.size
    # With no vocabulary, only the unbroken run of ids at the end can have been appended.
    first = snapshot.size
    while first - 1 in snapshot.table.by_id:
        first -= 1
    return first


def plan_removal(snapshot: Snapshot, contents: Collection[str], renumber: bool) -> Removal:
    removed = require_added(snapshot, contents)
    for content, uses in tokens_in_use(snapshot, contents).items():
        raise RefusedError(f"{quote(content)} is in use by {', '.join(uses)}. Change that first, or rename the token.")
    gone = {token.content for token in removed}
    first = _first_appended_id(snapshot)
    appended = [token for token in snapshot.table.tokens if token.id >= first]
    if renumber:
        moves, shift = [], 0
        for token in appended:
            if token.content in gone:
                shift += 1
            elif shift:
                moves.append((token, token.id - shift))
        return Removal([], moves)
    last_kept = max((token.id for token in appended if token.content not in gone), default=-1)
    return Removal([placeholder(snapshot, t.id) for t in removed if first <= t.id < last_kept], [])


def remove(snapshot: Snapshot, contents: Collection[str], renumber: bool = False) -> Snapshot:
    """A token inside the base vocabulary stays there, as an ordinary entry."""
    removal, gone = plan_removal(snapshot, contents, renumber), set(contents)
    result = with_ids_written(snapshot) if gone & snapshot.base_ids.keys() else snapshot
    if result.written_list is None and gone & set(result.listed):
        result = with_listed(result, result.listed)
    result = move_tokens(result.apply(Drop(gone), Add(removal.placeholders, result.base_ids)), removal.moves)
    return keep_family_rules(snapshot, result)


def move_tokens(snapshot: Snapshot, moves: Collection[tuple[AddedToken, int]]) -> Snapshot:
    if not moves:
        return snapshot
    moved = [make_token(new_id, token.content, token.flags) for token, new_id in moves]
    return snapshot.apply(Add(moved, snapshot.base_ids, overwrite=True), MoveIds({token.id: i for token, i in moves}))
