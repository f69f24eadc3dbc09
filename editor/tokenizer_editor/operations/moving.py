"""Editing ids: moving, swapping and sorting tokens. The ids in use stay the same, and only change hands."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from typing import Annotated

from pydantic import Field

from ..core.errors import RefusedError
from ..core.notes import add_note
from ..core.phrases import count, quote
from ..core.schema.id_map import IdMap
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Operation, TokensOperation
from .compound import Compound
from .fields import Option, Positional
from .removing import explain_moves
from .renumbering import renumbered
from .unsaved import Unsaved
from .uses import require_added, require_known

_DIGITS = re.compile(r"[0-9]{1,24}")


class _Rearrangement(Operation):
    can_move_ids = True

    def new_ids(self, snapshot: Snapshot) -> dict[str, int]:
        raise NotImplementedError

    def edit(self, snapshot: Snapshot) -> Snapshot:
        ids = self.new_ids(snapshot)
        result = renumbered(snapshot, ids)
        moves = [(t, ids[t.content]) for t in snapshot.table.tokens if ids.get(t.content, t.id) != t.id]
        if result is snapshot:
            add_note("No id changes: the tokens are there already.", is_routine=True)
        elif moves:
            add_note("\n".join(explain_moves(moves)), is_routine=True)
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        moves = ((require_known(before, name), new_id) for name, new_id in self.new_ids(before).items())
        return IdMap({old_id: new_id for old_id, new_id in moves if old_id != new_id})


class _TokensRearrangement(_Rearrangement, TokensOperation):
    def placed(self) -> Sequence[str]:
        return self.tokens


class MoveTokens(_TokensRearrangement):
    """Give added tokens the ids from one on. Those in between shift to make room."""

    op = "move"

    to: Annotated[int, Field(strict=False, ge=0), Option("the first token's id afterwards", "ID", read=int)]

    @property
    def title(self) -> str:
        return f"Move {self.subject} to id {self.to}"

    def new_ids(self, snapshot: Snapshot) -> dict[str, int]:
        chosen = dict.fromkeys(token.content for token in require_added(snapshot, self.tokens))
        table = snapshot.table
        for token_id in range(self.to, self.to + len(chosen)):
            if token_id not in table.by_id:
                raise RefusedError(_why_not_free(snapshot, token_id, len(chosen)))
        ids, others = sorted(table.by_id), [name for name in table.by_content if name not in chosen]
        if len(ids) != len(table.by_content):
            raise RefusedError("Some ids or names are used twice. Mend those problems first; a check lists them.")
        place = bisect_left(ids, self.to)
        return dict(zip([*others[:place], *chosen, *others[place:]], ids, strict=True))


def _why_not_free(snapshot: Snapshot, token_id: int, tokens: int) -> str:
    if owner := snapshot.name_of(token_id):
        return f"Id {token_id} belongs to the base entry {quote(owner)}. To trade places with it, swap them."
    if token_id < snapshot.size:
        return f"Id {token_id} is not an added token's, and tokens move among those."
    room = f", so {count(tokens, 'token')} can start at {snapshot.size - tokens} at most" * (tokens > 1)
    return f"The last id is {snapshot.size - 1}{room}. Loaders leave no gaps."


class SwapTokens(_Rearrangement):
    """Exchange two tokens' ids."""

    op = "swap"

    a: Annotated[str, Positional("A")]
    b: Annotated[str, Positional("B")]

    @property
    def title(self) -> str:
        return f"Swap {quote(self.a)} and {quote(self.b)}"

    def new_ids(self, snapshot: Snapshot) -> dict[str, int]:
        return {self.a: require_known(snapshot, self.b), self.b: require_known(snapshot, self.a)}

    def placed(self) -> Sequence[str]:
        return self.a, self.b

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        """A recipe records the order that results, which a second run does not turn back."""
        ids = self.new_ids(unsaved.edited)
        order = Reorder(tokens=sorted(ids, key=ids.__getitem__))
        return Compound(name=self.title, operations=[self], recorded=[order])

    def without(self, contents: Container[str]) -> Operation | None:
        return None if self.a in contents or self.b in contents else self


class Reorder(_TokensRearrangement):
    """Hand out the ids that these tokens have among them anew, in this order."""

    op = "reorder"
    has_command = False

    @property
    def title(self) -> str:
        return f"Reorder {self.subject}"

    def new_ids(self, snapshot: Snapshot) -> dict[str, int]:
        ids = {name: require_known(snapshot, name) for name in self.tokens}
        return dict(zip(ids, sorted(ids.values()), strict=True))


def in_natural_order(names: Iterable[str]) -> list[str]:
    """By name, with <a_9> before <a_10>."""

    def key(name: str) -> str:
        return _DIGITS.sub(lambda number: number[0].zfill(24), name)

    return sorted(names, key=key)
