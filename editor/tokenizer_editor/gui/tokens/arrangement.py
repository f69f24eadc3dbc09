"""Which rows the token table shows, and in what order. It is pure, so that any thread can work it out."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from ...app.document import State
from ...core.schema.runs import Run
from ...core.schema.token import FLAG_HEADERS, AddedToken
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.snapshot import Snapshot

ID, CONTENT, ROLE, STATUS = 0, 1, 7, 8
FLAG_COLUMNS = dict(enumerate(FLAG_HEADERS, 2))
TokenRow = AddedToken | Run


def tokens_in(row: TokenRow) -> Sequence[AddedToken]:
    return row.tokens if isinstance(row, Run) else (row,)


class Showing(Enum):
    ALL = "All"
    SPECIAL = "Special"
    NOT_SPECIAL = "Not special"
    WITH_ROLE = "With a role"
    RESERVED = "Reserved slots"
    UNSAVED = "Unsaved"
    WITH_PROBLEMS = "With problems"


@dataclass(frozen=True)
class View:
    """`unfolded` holds the first ids of the ranges that the user has opened."""

    text: str = ""
    showing: Showing = Showing.ALL
    grouped: bool = False
    column: int = ID
    descending: bool = False
    unfolded: frozenset[int] = field(default=frozenset(), compare=False)

    @property
    def is_plain(self) -> bool:
        return self == View()

    def unfolding(self, contents: Container[str], snapshot: Snapshot) -> "View":
        """With each range opened that holds these tokens and others."""
        runs = snapshot.shown_table.runs if self.grouped else ()
        mixed = (run for run in runs if 0 < sum(token.content in contents for token in run.tokens) < len(run.tokens))
        return replace(self, unfolded=self.unfolded.union(run.tokens[0].id for run in mixed))


def arrange(view: View, state: State, with_problems: Container[str]) -> Sequence[TokenRow]:
    table = state.snapshot.shown_table
    if view.is_plain:
        return table.tokens
    keep = _filter_for(view.showing, state, with_problems)
    rows: list[TokenRow] = []
    if view.grouped and not view.text:
        for run in table.runs:
            kept = [token for token in run.tokens if keep(token)] if keep else run.tokens
            folded = run.spec is not None and len(kept) == len(run.tokens)
            rows += [run] if folded else []
            rows += kept if not folded or run.tokens[0].id in view.unfolded else []
    else:
        tokens = list(filter(keep, table.tokens) if keep else table.tokens)
        if text := view.text.casefold().replace("␣", " "):
            number = int(text) if text.isdecimal() and len(text) < 12 else None
            tokens = [token for token in tokens if text in token.content.casefold() or token.id == number]
        rows += tokens
    if view.column != ID:
        rows.sort(key=_sort_key(view.column, state, with_problems))
    return rows[::-1] if view.descending else rows


def _filter_for(showing: Showing, state: State, with_problems: Container[str]) -> Callable[[AddedToken], bool] | None:
    in_role, saved = set(state.snapshot.roles.values()), state.saved.table.by_content
    filters: dict[Showing, Callable[[AddedToken], bool]] = {
        Showing.SPECIAL: lambda token: token.special,
        Showing.NOT_SPECIAL: lambda token: not token.special,
        Showing.WITH_ROLE: lambda token: token.content in in_role,
        Showing.RESERVED: lambda token: is_reserved(token.content),
        Showing.UNSAVED: lambda token: saved.get(token.content) != token,
        Showing.WITH_PROBLEMS: lambda token: token.content in with_problems,
    }
    return filters.get(showing)


def _sort_key(column: int, state: State, with_problems: Container[str]) -> Callable[[TokenRow], Any]:
    if column == ROLE:
        in_role, listed = set(state.snapshot.roles.values()), set(state.snapshot.listed)
        return lambda row: ((name := tokens_in(row)[0].content) not in in_role, name not in listed)
    if column == STATUS:
        saved = state.saved.table.by_content
        return lambda row: ((name := tokens_in(row)[0].content) not in with_problems, name in saved)
    attribute = FLAG_COLUMNS.get(column, "content")
    return lambda row: getattr(tokens_in(row)[0], attribute)
