"""Bringing the tokens in line with a table of them that was edited elsewhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Self

from pydantic import SkipValidation

from ..core.errors import RefusedError
from ..core.formats.token_lists import Row
from ..core.notes import collecting_notes
from ..core.phrases import count, in_a_row, quote, quote_some
from ..core.schema.token import Flags, NewToken
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..storage.token_sources import read_rows
from .adding import AddTokens
from .base import Operation
from .compound import Steps
from .fields import Option
from .flags import ChangeFlags
from .moving import Reorder
from .placing import Placement, known_next_id
from .renaming import RenameTokens
from .unsaved import Unsaved
from .uses import require_known
from .usual_flags import usual_flags, with_usual_flags


class UpdateFromFile(Operation):
    """Rename, re-flag, move and add tokens as a table says, such as one that `tokens --csv` wrote.

    A row with a known id changes that token. A name that another id has is a move, and any other row is added.
    """

    op = "update"
    reads_elsewhere = can_move_ids = True

    source: Annotated[
        str, Option("a CSV, TSV or JSON table with ids", "FILE", "from", is_address=True, by_position=True)
    ]
    encoding: Annotated[str | None, Option("the table's text encoding, if it is not UTF-8", "NAME")] = None

    @property
    def title(self) -> str:
        return "Update from a table"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return UpdateTokens.read(self.title, partial(read_rows, self.source, self.encoding)).resolve(unsaved, context)


@dataclass
class _Plan:
    """`ids` are those that the rows ask for. `kept` has the flags for tokens that are there, by their new names."""

    renames: dict[str, str] = field(default_factory=dict)
    new: list[NewToken] = field(default_factory=list)
    ids: dict[str, int] = field(default_factory=dict)
    kept: dict[str, Flags] = field(default_factory=dict)


class UpdateTokens(Operation):
    """`UpdateFromFile`, once its rows are known. A token that no row names is never removed."""

    name: str
    rows: SkipValidation[Sequence[Row]]
    remarks: Sequence[str] = ()

    @classmethod
    def read(cls, name: str, reader: Callable[[], Sequence[Row]]) -> Self:
        """It will tell what the reader left out."""
        with collecting_notes() as left_out:
            rows = reader()
        return cls(name=name, rows=rows, remarks=[note.text for note in left_out])

    @property
    def title(self) -> str:
        return self.name

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        steps, plan = Steps(unsaved, context), _plan(unsaved.edited, self.rows)
        if plan.renames:
            has_flag = any("single_word" in plan.kept[new] for new in plan.renames.values())
            steps.take(RenameTokens.of(plan.renames, keep_flags=has_flag))
        if plan.new:
            steps.take(_addition(steps.snapshot, unsaved, plan))
        if order := _order(steps.snapshot, plan):
            steps.take(Reorder(tokens=order))
        reflagged = 0
        for change in list(_flag_changes(steps.snapshot, plan.kept)):
            steps.take(change)
            reflagged += len(change.tokens)
        done = {"renamed": len(plan.renames), "re-flagged": reflagged, "moved": len(order), "added": len(plan.new)}
        summary = in_a_row([f"{number:,} {verb}" for verb, number in done.items() if number]) or "nothing to change"
        elsewhere = [name for name, token_id in plan.ids.items() if steps.snapshot.id_of(name) != token_id]
        gaps = [f"Loaders leave no gaps, so {quote_some(elsewhere)} got another id than the table's."] * bool(elsewhere)
        return steps.as_one(self.title, [*self.remarks, *gaps], f"{count(len(self.rows), 'row')}: {summary}.")


def _plan(snapshot: Snapshot, rows: Sequence[Row]) -> _Plan:
    plan, rows, added = _Plan(), _distinct(rows), snapshot.table.by_content
    moving = {
        name for _, token_id, (name, _) in rows if token_id is not None and snapshot.id_of(name) not in (None, token_id)
    }
    named = {row.token.content for row in rows}
    for line, token_id, token in rows:
        name, holder = token.content, None if token_id is None else snapshot.name_of(token_id)
        is_known = snapshot.id_of(name) is not None
        if name in snapshot.unnumbered.by_content:
            require_known(snapshot, name)
        if holder and holder != name and holder not in added and not is_reserved(holder):
            raise RefusedError(
                f"Row {line}: id {token_id} is the base entry {quote(holder)}, so this table seems to be another "
                "tokenizer's. To add its tokens, import it, which ignores ids."
            )
        if name in moving and name not in added:
            raise RefusedError(f"Row {line}: {quote(name)} is id {snapshot.id_of(name)} of the base vocabulary.")
        if holder and not is_known and holder not in moving:
            if holder in named:
                raise RefusedError(f"Row {line} renames {quote(holder)}, which another row still names.")
            plan.renames[holder], plan.kept[name] = name, token.flags
        elif name in added:
            plan.kept[name] = token.flags
        elif holder != name or token.flags:  # An entry that is only listed at its own id stays an entry.
            plan.new.append(token)
        if token_id is not None:
            plan.ids[name] = token_id
    plan.new.sort(key=lambda token: plan.ids.get(token.content, 2**32))
    return plan


def _distinct(rows: Sequence[Row]) -> list[Row]:
    by_name, by_id = dict[str, Row](), dict[int, Row]()
    for row in rows:
        first = by_name.setdefault(row.token.content, row)
        if first[1:] != row[1:]:
            rest = "other flags" if first.id == row.id else "another id"
            raise RefusedError(f"Rows {first.line} and {row.line} both name {quote(row.token.content)}, with {rest}.")
        if row.id is not None and (other := by_id.setdefault(row.id, first)) is not first:
            raise RefusedError(f"Rows {other.line} and {row.line} both have id {row.id}. Leave a new token's id empty.")
    return list(by_name.values())


def _addition(snapshot: Snapshot, unsaved: Unsaved, plan: _Plan) -> AddTokens:
    """A word that is to have a certain id is a token, where otherwise it might become several base entries."""
    tokens = [
        NewToken(name, flags or (usual_flags(name) if name in plan.ids else flags))
        for name, flags in with_usual_flags(snapshot, plan.new, {})
    ]
    first_id = None
    if snapshot.vocabulary is None:
        given = [plan.ids[name] for name, _ in tokens if plan.ids.get(name, -1) >= snapshot.size]
        first_id = known_next_id(snapshot, unsaved.opened) or min(given, default=None)
    return AddTokens.of(tokens, Placement(first_id=first_id))


def _order(snapshot: Snapshot, plan: _Plan) -> list[str]:
    """The tokens that change ids, by their new ones. Those in the way take the ids that are left, in order."""
    wanted, new = dict[int, str](), {token.content for token in plan.new}
    for name, token_id in plan.ids.items():
        if snapshot.id_of(name) in (None, token_id):
            continue
        if snapshot.name_of(token_id) is not None:
            wanted[token_id] = name
        elif name not in new:
            raise RefusedError(
                f"{quote(name)} cannot move to id {token_id}: no token has it, and loaders leave no gaps."
            )
    movers = set(wanted.values())
    in_the_way = [held for token_id in sorted(wanted) if (held := snapshot.name_of(token_id)) and held not in movers]
    left = sorted(set(snapshot.ids_of(movers)) - wanted.keys())
    wanted |= zip(left, in_the_way, strict=True)
    return [wanted[token_id] for token_id in sorted(wanted)]


def _flag_changes(snapshot: Snapshot, wanted: Mapping[str, Flags]) -> Iterator[ChangeFlags]:
    alike: dict[tuple[tuple[str, bool], ...], list[str]] = {}
    for name, flags in wanted.items():
        token = snapshot.table.by_content[name]
        if changed := tuple((flag, value) for flag, value in flags.items() if getattr(token, flag) != value):
            alike.setdefault(changed, []).append(name)
    return (ChangeFlags(tokens=names, **dict[str, Any](changed)) for changed, names in alike.items())
