"""Removing tokens without moving any other id, or renumbering on request."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Annotated

from ..core.notes import add_note
from ..core.phrases import count, id_phrase, id_spans, quote_some
from ..core.schema.changes import Add, Drop, DropEntries, Rename
from ..core.schema.id_map import IdMap
from ..core.schema.runs import find_runs
from ..core.schema.token import AddedToken, make_token
from ..core.schema.vocabulary import MARKER, is_reserved
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Operation, TokensOperation
from .compound import Compound
from .entries import editable_vocabulary
from .fields import Option
from .renumbering import move_tokens, refuse_moving_fixed_ids
from .token_store import is_reached, keep_family_rules, released, with_ids_written
from .unsaved import Unsaved
from .uses import refuse_if_in_use, require_added

PLACEHOLDER = "<|unused_"
_MOST_EXPLAINED = 12


class RemoveTokens(TokensOperation):
    """Remove tokens. No other id moves.

    A token inside the base vocabulary stays there, as an ordinary entry, unless it is a marker of a Unigram.
    """

    op = "remove"
    can_move_ids = True

    renumber: Annotated[bool, Option("close the gaps instead of leaving placeholders")] = False
    # Whether the last tokens leave placeholders too. Unless a recipe says, those that have a row in the weights do.
    keep_ids: bool | None = None
    # Whether a Unigram's markers stay as entries too.
    keep_entries: bool = False

    @property
    def title(self) -> str:
        return f"Remove {quote_some(self.tokens)}"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return with_ids_kept_or_not(self, unsaved)

    def plan(self, snapshot: Snapshot) -> "Removal":
        removed = require_added(snapshot, self.tokens)
        snapshot.require("resize")
        refuse_if_in_use(snapshot, self.tokens)
        first, matched = _first_appended_id(snapshot), set() if self.keep_entries else self._matched_entries(snapshot)
        ending = {token.id: token for token in removed if token.id >= first or token.content in matched}
        staying = (token.id for token in reversed(snapshot.table.tokens) if token.id >= first)
        last = next((i for i in chain(staying, reversed(range(first)) if matched else ()) if i not in ending), -1)
        held = [] if self.renumber else [token_id for token_id in ending if self.keep_ids or token_id < last]
        freed = sorted(ending.keys() - held)
        later = range(freed[0], snapshot.size) if freed and matched else snapshot.table.by_id
        moved = {i: i - shift for i in later if i not in ending and (shift := bisect_left(freed, i))}
        placeholders = {ending[token_id].content: placeholder(snapshot, token_id) for token_id in held}
        return Removal(placeholders, moved, matched)

    def _matched_entries(self, snapshot: Snapshot) -> set[str]:
        """Unigram finds a marker in text by its entry alone, so that has to go as well."""
        if snapshot.vocabulary is None or snapshot.vocabulary.kind != "Unigram":
            return set()
        markers = (name for name in self.tokens if name in snapshot.base_ids and MARKER.fullmatch(name))
        return {name for name in markers if self.renumber or not is_placeholder(name)}

    def edit(self, snapshot: Snapshot) -> Snapshot:
        removal, gone = self.plan(snapshot), set(self.tokens)
        result = with_ids_written(snapshot) if gone & snapshot.base_ids.keys() else snapshot
        result = released(result, (gone - snapshot.base_ids.keys()) | removal.entries)
        if result.written_list is None and gone & set(result.listed):
            result = result.with_listed(result.listed)
        result = result.apply(Drop(gone))
        if held := {name: token.content for name, token in removal.placeholders.items() if name in removal.entries}:
            result = result.apply(Rename(held, snapshot.table.by_content))
        if deleted := removal.entries - held.keys():
            result = result.apply(DropEntries(deleted, removal.moved, editable_vocabulary(result).prefix))
        result = result.apply(Add(list(removal.placeholders.values()), result.base_ids))
        result = move_tokens(result, removal.moves_in(snapshot), removal.moved)
        if deleted:
            refuse_moving_fixed_ids(snapshot, result)
        result = keep_family_rules(snapshot, result)
        if still := [name for name in self.tokens if is_reached(result, name)]:
            add_note(
                f"{quote_some(still)} stays in the base vocabulary, where text still reaches it. To delete it, "
                "remove it under Vocabulary, or with remove-entries."
            )
        if lines := removal.explain(snapshot):
            add_note("\n".join(lines), is_routine=True)
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        removal = self.plan(before)
        return IdMap(
            removal.moved,
            frozenset(before.ids_of(name for name in self.tokens if after.id_of(name) is None)),
            frozenset(token.id for token in removal.placeholders.values()),
        )

    def removed(self) -> list[str]:
        return self.tokens


@dataclass(frozen=True)
class Removal:
    """What removing some tokens does. `placeholders` go by the names that they replace. `entries` leave the base."""

    placeholders: Mapping[str, AddedToken]
    moved: Mapping[int, int]
    entries: set[str]

    def moves_in(self, snapshot: Snapshot) -> list[tuple[AddedToken, int]]:
        return [(token, self.moved[token.id]) for token in snapshot.table.tokens if token.id in self.moved]

    def explain(self, snapshot: Snapshot) -> list[str]:
        lines = []
        if held := self.placeholders.values():
            names, ids = quote_some(token.content for token in held), id_spans(token.id for token in held)
            lines.append(f"Id {ids} is held by the placeholder {names}, so no other token gets it.")
        return lines + explain_moves(self.moves_in(snapshot))


def explain_moves(moves: Sequence[tuple[AddedToken, int]]) -> list[str]:
    """A line for each of the first ranges and lone tokens, with a count of the rest."""
    lines, rest, new_ids = [], len(moves), {token.id: new_id for token, new_id in moves}
    alike = ([token for token, _ in group] for _, group in groupby(moves, lambda move: move[1] - move[0].id))
    for run in islice(chain.from_iterable(map(find_runs, alike)), _MOST_EXPLAINED):
        old, rest = [token.id for token in run.tokens], rest - len(run.tokens)
        lines.append(f"“{run.label()}” moves from {id_phrase(old)} to {id_spans(map(new_ids.__getitem__, old))}.")
    return lines + [f"So {'does' if rest == 1 else 'do'} {count(rest, 'more token')}."] * bool(rest)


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
