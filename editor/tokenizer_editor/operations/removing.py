"""Removing tokens without moving any other id, or renumbering on request."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated

from ..core.notes import add_note
from ..core.phrases import id_phrase, id_spans, quote_some
from ..core.schema.changes import Add, Drop, MoveIds
from ..core.schema.id_map import IdMap
from ..core.schema.ranges import find_runs
from ..core.schema.token import AddedToken, make_token
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Operation, TokensOperation
from .compound import Compound
from .fields import Option
from .token_store import is_reached, keep_family_rules, released, with_ids_written
from .unsaved import Unsaved
from .uses import refuse_if_in_use, require_added

PLACEHOLDER = "<|unused_"


class RemoveTokens(TokensOperation):
    """Remove tokens. No other id moves.

    A token inside the base vocabulary stays there, as an ordinary entry.
    """

    op = "remove"
    can_move_ids = True

    renumber: Annotated[bool, Option("close the gaps instead of leaving placeholders")] = False
    # Whether the last tokens leave placeholders too. Unless a recipe says, those that have a row in the weights do.
    keep_ids: bool | None = None

    @property
    def title(self) -> str:
        return f"Remove {quote_some(self.tokens)}"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return with_ids_kept_or_not(self, unsaved)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        removal, gone = plan_removal(snapshot, self.tokens, self.renumber, self.keep_ids), set(self.tokens)
        result = with_ids_written(snapshot) if gone & snapshot.base_ids.keys() else snapshot
        result = released(result, gone - snapshot.base_ids.keys())
        if result.written_list is None and gone & set(result.listed):
            result = result.with_listed(result.listed)
        result = move_tokens(result.apply(Drop(gone), Add(removal.placeholders, result.base_ids)), removal.moves)
        result = keep_family_rules(snapshot, result)
        if still := [name for name in self.tokens if is_reached(result, name)]:
            add_note(
                f"{quote_some(still)} stays in the base vocabulary, where text still reaches it. To delete it, "
                "remove it under Vocabulary, or with remove-entries."
            )
        if lines := removal.explain():
            add_note("\n".join(lines), is_routine=True)
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        removal = plan_removal(before, self.tokens, self.renumber, self.keep_ids)
        return IdMap(
            {token.id: new_id for token, new_id in removal.moves},
            frozenset(before.ids_of(name for name in self.tokens if after.id_of(name) is None)),
            frozenset(token.id for token in removal.placeholders),
        )

    def removed(self) -> list[str]:
        return self.tokens


@dataclass(frozen=True)
class Removal:
    """What removing some tokens does to the others."""

    placeholders: list[AddedToken]
    moves: list[tuple[AddedToken, int]]

    def explain(self) -> list[str]:
        lines, new_ids = [], {token.id: new_id for token, new_id in self.moves}
        if held := self.placeholders:
            names, ids = quote_some(token.content for token in held), id_spans(token.id for token in held)
            lines.append(f"Id {ids} is held by the placeholder {names}, so no other token gets it.")
        for run in find_runs([token for token, _ in self.moves]):
            old = [token.id for token in run.tokens]
            lines.append(f"“{run.label()}” moves from {id_phrase(old)} to {id_spans(map(new_ids.__getitem__, old))}.")
        return lines


def placeholder(snapshot: Snapshot, token_id: int) -> AddedToken:
    """A special token that only holds an id. It is a reserved slot for later additions."""
    candidates = (f"{PLACEHOLDER}{'0' * zeros}{token_id}|>" for zeros in range(100))
    return make_token(token_id, next(name for name in candidates if snapshot.id_of(name) is None), {"special": True})


def is_placeholder(name: str) -> bool:
    return name.startswith(PLACEHOLDER) and is_reserved(name)


def have_rows(unsaved: Unsaved, contents: Iterable[str]) -> bool:
    """Whether the weights have learnt one of these ids. If it were freed, the next new token would get that row."""
    if unsaved.weights is None:
        return False
    known = unsaved.weights.tokenizer.size
    return any(token_id < min(known, unsaved.embedding_rows or known) for token_id in unsaved.edited.ids_of(contents))


def with_ids_kept_or_not(operation: Operation, unsaved: Unsaved) -> Operation:
    """Settle an operation's `keep_ids`, since the weights change under the history. Each folder settles its own."""
    if dict(operation)["keep_ids"] is not None or not operation.removed():
        return operation
    settled = operation.model_copy(update={"keep_ids": have_rows(unsaved, operation.removed())})
    return Compound(name=operation.title, operations=[settled], recorded=[operation])


def _first_appended_id(snapshot: Snapshot) -> int:
    if snapshot.vocabulary:
        return snapshot.vocabulary.size
    # With no vocabulary, only the unbroken run of ids at the end can have been appended.
    first = snapshot.size
    while first - 1 in snapshot.table.by_id:
        first -= 1
    return first


def plan_removal(
    snapshot: Snapshot, contents: Collection[str], renumber: bool, keep_ids: bool | None = None
) -> Removal:
    removed = require_added(snapshot, contents)
    snapshot.require("resize")
    refuse_if_in_use(snapshot, contents)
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
    end = max((token.id for token in appended if token.content not in gone), default=-1)
    held = (token.id for token in removed if token.id >= first and (keep_ids or token.id < end))
    return Removal([placeholder(snapshot, token_id) for token_id in held], [])


def move_tokens(snapshot: Snapshot, moves: Collection[tuple[AddedToken, int]]) -> Snapshot:
    if not moves:
        return snapshot
    moved = [make_token(new_id, token.content, token.flags) for token, new_id in moves]
    return snapshot.apply(Add(moved, snapshot.base_ids, overwrite=True), MoveIds({token.id: i for token, i in moves}))
