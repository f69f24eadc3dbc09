"""The added-token table's rows. It only asks for edits; it learns of them from the document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal

from ...checks.problem import Problem
from ...model.escapes import escape, visible
from ...model.ranges import Run
from ...model.roles import role_label
from ...model.token import FLAG_HELP, AddedToken
from ...model.vocabulary import is_reserved
from ...operations.removing import PLACEHOLDER
from ...snapshot.snapshot import Snapshot
from ..widgets import tooltip
from .base import ACCESSIBLE, CHECK, EDIT, TOOLTIP, Index, RowsModel

ID, CONTENT, ROLE, STATUS = 0, 1, 7, 8
FLAG_COLUMNS = {2: "special", 3: "normalized", 4: "lstrip", 5: "rstrip", 6: "single_word"}
HEADERS = ("id", "content", "special", "norm.", "lstrip", "rstrip", "word", "role", "status")
KINDS = ("All", "Special", "Not special", "With a role", "Reserved slots", "Unsaved", "With problems")
Row = AddedToken | Run
_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _SELECTABLE | Qt.ItemFlag.ItemIsEditable
_CHECKABLE = _SELECTABLE | Qt.ItemFlag.ItemIsUserCheckable
_STATES = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


def tokens_in(row: Row) -> Sequence[AddedToken]:
    return row.tokens if isinstance(row, Run) else (row,)


@dataclass
class View:
    """Which rows are shown, and in what order."""

    text: str = ""
    kind: str = KINDS[0]
    grouped: bool = False
    column: int = ID
    descending: bool = False

    @property
    def is_plain(self) -> bool:
        return self == View()


class TokenModel(RowsModel[Row]):
    flag_clicked = Signal(int, str, bool)

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(HEADERS, self._row_cells)
        self.header_tips = {column: f"{flag}: {FLAG_HELP[flag]}" for column, flag in FLAG_COLUMNS.items()}
        self.header_tips[ID] = "Ids follow from the order of tokens, so they cannot be typed."
        self.header_tips[ROLE] = "The token's roles. “listed” means it is in additional_special_tokens."
        self.view = View()
        # The first ids of ranges that the user has opened.
        self.unfolded: set[int] = set()
        self._marking: list[Problem] = []
        self._problems: dict[str, Problem] = {}
        self._drift: Mapping[str, str] = {}
        self.set_snapshots(snapshot, snapshot)

    def set_snapshots(self, snapshot: Snapshot, saved: Snapshot) -> None:
        self._snapshot, self._saved = snapshot, saved
        self._listed = set(snapshot.listed)

    def set_problems(self, problems: Sequence[Problem], drift: Mapping[str, str]) -> bool:
        """Whether any row is marked otherwise than before."""
        marking = [problem for problem in problems if problem.tokens and problem.severity != "note"]
        if (marking, drift) == (self._marking, self._drift):
            return False
        self._marking, self._drift, self._problems = marking, drift, {}
        for problem in reversed(marking):
            self._problems |= dict.fromkeys(problem.tokens, problem)
        return True

    def visible_rows(self) -> Sequence[Row]:
        view, table = self.view, self._snapshot.table
        if view.is_plain:
            return table.tokens
        keep = self._kind_filter()
        rows: list[Row] = []
        if view.grouped and not view.text:
            for run in table.runs:
                kept = [token for token in run.tokens if keep(token)] if keep else run.tokens
                folded = run.spec is not None and len(kept) == len(run.tokens)
                rows += [run] if folded else []
                rows += kept if not folded or run.tokens[0].id in self.unfolded else []
        else:
            tokens = list(filter(keep, table.tokens) if keep else table.tokens)
            if text := view.text.casefold().replace("␣", " "):
                number = int(text) if text.isdecimal() and len(text) < 12 else None
                tokens = [token for token in tokens if text in token.content.casefold() or token.id == number]
            rows += tokens
        if view.column != ID:
            rows.sort(key=self._sort_key(view.column))
        return rows[::-1] if view.descending else rows

    def _kind_filter(self) -> Callable[[AddedToken], bool] | None:
        in_role, saved = set(self._snapshot.roles.values()), self._saved.table.by_content
        filters: dict[str, Callable[[AddedToken], bool]] = {
            "Special": lambda token: token.special,
            "Not special": lambda token: not token.special,
            "With a role": lambda token: token.content in in_role,
            "Reserved slots": lambda token: is_reserved(token.content),
            "Unsaved": lambda token: saved.get(token.content) != token,
            "With problems": lambda token: token.content in self._problems,
        }
        return filters.get(self.view.kind)

    def _sort_key(self, column: int) -> Callable[[Row], Any]:
        if column == ROLE:
            in_role = set(self._snapshot.roles.values())
            return lambda row: ((name := tokens_in(row)[0].content) not in in_role, name not in self._listed)
        if column == STATUS:
            saved = self._saved.table.by_content
            return lambda row: ((name := tokens_in(row)[0].content) not in self._problems, name in saved)
        field = FLAG_COLUMNS.get(column, "content")
        return lambda row: getattr(tokens_in(row)[0], field)

    def _subject(self, row: Row) -> AddedToken:
        """The token that stands for a row. In a range, an end that has something to report."""
        first, last = tokens_in(row)[0], tokens_in(row)[-1]
        return first if first.content in self._problems or first is last else last

    def _row_cells(self, row: Row) -> Sequence[str]:
        tokens = tokens_in(row)
        first = tokens[0]
        if isinstance(row, Run):
            arrow = "▾" if first.id in self.unfolded else "▸"
            ids, content = f"{arrow} {first.id}–{tokens[-1].id}", f"{row.label()}  ({len(tokens):,})"
        else:
            ids, content = f"  {first.id}" if self.view.grouped else str(first.id), visible(first.content)
        roles = [role_label(role) for role in self._snapshot.roles_of(first.content)]
        role = ", ".join(roles) or ("listed" if first.content in self._listed else "")
        return (ids, content, "", "", "", "", "", role, self._status(self._subject(row)))

    def _status(self, token: AddedToken) -> str:
        if drift := self._drift.get(token.content):
            return drift
        old = self._saved.table.by_content.get(token.content)
        if old is None:
            is_placeholder = token.content.startswith(PLACEHOLDER)
            return "placeholder" if is_placeholder else "renamed" if token.id in self._saved.table.by_id else "new"
        if old != token:
            return "changed" if old.id == token.id else f"was {old.id}"
        problem = self._problems.get(token.content)
        return problem.severity if problem else "reserved" if is_reserved(token.content) else ""

    def _problem_of(self, row: Row) -> Problem | None:
        return self._problems.get(self._subject(row).content)

    def severity(self, row: int) -> str | None:
        problem = self._problem_of(self.rows[row])
        return problem.severity if problem else None

    def is_on(self, row: int, column: int) -> bool:
        return bool(getattr(tokens_in(self.rows[row])[0], FLAG_COLUMNS[column]))

    def cell_data(self, row: int, column: int, role: int) -> Any:
        if flag := FLAG_COLUMNS.get(column):
            if role == CHECK:
                return _STATES[self.is_on(row, column)]
            if role == ACCESSIBLE:
                return f"{flag} {'on' if self.is_on(row, column) else 'off'}"
            if role == TOOLTIP:
                return tooltip(self.header_tips[column])
        elif role == EDIT and column == CONTENT:
            return escape(self._subject(self.rows[row]).content)
        elif role == TOOLTIP and column == STATUS and (problem := self._problem_of(self.rows[row])):
            return tooltip(problem.message)
        return super().cell_data(row, column, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        if index.column() in FLAG_COLUMNS:
            return _CHECKABLE
        return _EDITABLE if index.column() == CONTENT and not isinstance(self.rows[index.row()], Run) else _SELECTABLE

    def setData(self, index: Index, value: Any, role: int = EDIT) -> bool:
        if role == CHECK and index.column() in FLAG_COLUMNS:
            self.flag_clicked.emit(
                index.row(), FLAG_COLUMNS[index.column()], Qt.CheckState(value) == Qt.CheckState.Checked
            )
        return False
