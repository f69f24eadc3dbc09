"""Making the written ids the ids that load."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.schema.changes import Add, Drop, MoveIds
from ...core.schema.token import AddedToken
from ...core.snapshot.snapshot import Snapshot
from ..base import TokensOperation
from ..removing import placeholder
from ..token_store import with_ids_written
from .base import IdRepair, Repair, present

MOST_PLACEHOLDERS = 100_000


def _rewritten(snapshot: Snapshot, tokens: Sequence[AddedToken]) -> Snapshot:
    return snapshot.apply(Add(tokens, snapshot.base_ids, overwrite=True)) if tokens else snapshot


def _holding(snapshot: Snapshot, ids: Iterable[int]) -> Snapshot:
    free = list(islice((i for i in ids if i not in snapshot.table.by_id), MOST_PLACEHOLDERS + 1))
    if len(free) > MOST_PLACEHOLDERS:
        raise RefusedError(f"That would take more than {MOST_PLACEHOLDERS:,} placeholders.")
    return snapshot.apply(Add([placeholder(snapshot, i) for i in free], snapshot.base_ids)) if free else snapshot


def _with_freed_ids_held(before: Snapshot, after: Snapshot) -> Snapshot:
    base = after.vocabulary.size if after.vocabulary else 0
    return _holding(after, (i for i in before.table.by_id if base <= i < after.size))


def closing_moves(snapshot: Snapshot) -> list[tuple[AddedToken, int]]:
    """Each token after a gap in the ids, and the id that it loads with."""
    base = snapshot.vocabulary.size if snapshot.vocabulary else snapshot.size
    appended = [token for token in snapshot.table.tokens if token.id >= base]
    ranks = {written: index for index, written in enumerate(sorted({token.id for token in appended}), base)}
    return [(token, ranks[token.id]) for token in appended if ranks[token.id] != token.id]


class FillGaps(IdRepair):
    """Hold each id that no token has with a placeholder."""

    op = "fill-gaps"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return _holding(snapshot, range(snapshot.vocabulary.size, snapshot.size)) if snapshot.vocabulary else snapshot


class CloseGaps(IdRepair):
    """Renumber the tokens after a gap to the ids that load."""

    op = "close-gaps"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        moves = closing_moves(snapshot)
        result = _rewritten(snapshot, [replace(token, id=new_id) for token, new_id in moves])
        if result.tokenizer is None:
            return result
        return result.with_files(result.tokenizer.apply(MoveIds({token.id: new_id for token, new_id in moves})))


class SortTokens(IdRepair):
    """Write the tokens in id order."""

    op = "sort-tokens"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.apply(Add((), (), overwrite=True))


class Deduplicate(IdRepair, TokensOperation):
    """Keep the first entry of each of these names, and hold the others' ids with placeholders."""

    op = "deduplicate"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return _with_freed_ids_held(snapshot, _rewritten(snapshot, present(snapshot, self.tokens)))


class DropEmptyToken(IdRepair):
    """Replace a token that has no content with a placeholder."""

    op = "drop-empty-token"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return _with_freed_ids_held(snapshot, snapshot.apply(Drop({""})))


class MoveToEnd(IdRepair, TokensOperation):
    """Give the next free ids to those of these tokens whose id belongs to another."""

    op = "move-to-end"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        owners = snapshot.vocabulary.names if snapshot.vocabulary else {}
        users = Counter(token.id for token in snapshot.table.tokens)
        tokens = [
            t for t in present(snapshot, self.tokens) if users[t.id] > 1 or owners.get(t.id, t.content) != t.content
        ]
        return _rewritten(snapshot, [replace(token, id=index) for index, token in enumerate(tokens, snapshot.size)])


class TakeIds(IdRepair, TokensOperation):
    """Write the ids that these tokens have in one `source` to every file."""

    op = "take-ids"

    source: Literal["tokenizer.json", "tokenizer_config.json", "vocabulary"]

    def mend(self, snapshot: Snapshot) -> Snapshot:
        tokens = present(snapshot, self.tokens)
        if self.source == "vocabulary":
            right = [replace(t, id=snapshot.base_ids[t.content]) for t in tokens if t.content in snapshot.base_ids]
            return _with_freed_ids_held(snapshot, _rewritten(snapshot, right))
        if self.source == names.CONFIG:
            wanted = set(self.tokens)
            tokens = [t for t in (snapshot.config.tokens or () if snapshot.config else ()) if t.content in wanted]
        return _rewritten(snapshot, tokens)


class WriteIds(Repair):
    """Add a tokenizer.json that writes down the ids which the class computes."""

    op = "write-ids"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return with_ids_written(snapshot)
