"""The added-token table's rows. It only asks for edits; it learns of them from the document."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt

from ...checks.problem import Problem
from ...core.escapes import escape, visible
from ...core.schema.roles import role_label
from ...core.schema.runs import Run
from ...core.schema.token import FLAG_HEADERS, FLAG_HELP, AddedToken
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.snapshot import Snapshot
from ...operations.removing import is_placeholder
from ..widgets.basics import tooltip
from ..widgets.tables import ACCESSIBLE, CHECK, EDIT, TOOLTIP, Index, RowsModel
from .arrangement import CONTENT, FLAG_COLUMNS, ID, ROLE, STATUS, TokenRow, View, tokens_in

HEADERS = ("id", "token", *FLAG_HEADERS.values(), "role", "status")
_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _SELECTABLE | Qt.ItemFlag.ItemIsEditable
_CHECKABLE = _SELECTABLE | Qt.ItemFlag.ItemIsUserCheckable
_STATES = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class TokenModel(RowsModel[TokenRow]):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(HEADERS, self._row_cells)
        self.header_tips = {column: f"{flag}: {FLAG_HELP[flag]}" for column, flag in FLAG_COLUMNS.items()}
        self.header_tips[ID] = "Type another id, or drag selected rows, to move tokens."
        self.header_tips[ROLE] = "The token's roles. “listed” means it is in additional_special_tokens."
        self.centred = FLAG_COLUMNS
        self.view = View()
        self._marking: list[Problem] = []
        self.problems: dict[str, Problem] = {}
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
        self._marking, self._drift, self.problems = marking, drift, {}
        for problem in reversed(marking):
            self.problems |= dict.fromkeys(problem.tokens, problem)
        return True

    def _subject(self, row: TokenRow) -> AddedToken:
        """The token that stands for a row. In a range, an end that has something to report."""
        first, last = tokens_in(row)[0], tokens_in(row)[-1]
        return first if first.content in self.problems or first is last else last

    def _row_cells(self, row: TokenRow) -> Sequence[str]:
        tokens = tokens_in(row)
        first = tokens[0]
        if isinstance(row, Run):
            arrow = "▾" if first.id in self.view.unfolded else "▸"
            ids, content = f"{arrow} {first.id}–{tokens[-1].id}", f"{row.label()}  ({len(tokens):,})"
        else:
            ids, content = f"  {first.id}" if self.view.grouped else str(first.id), visible(first.content)
        if first.content in self._snapshot.unnumbered.by_content:
            status = f"by {self._snapshot.family_in_4.count_key}"
            return (f"{ids[0]} ?" if isinstance(row, Run) else "?", content, *[""] * 5, "listed", status)
        roles = [role_label(role) for role in self._snapshot.roles_of(first.content)]
        role = ", ".join(roles) or ("listed" if first.content in self._listed else "")
        status = self._status(self._subject(row))
        return (ids, content, *[""] * 5, role, "moved" if isinstance(row, Run) and status[:4] == "was " else status)

    def _status(self, token: AddedToken) -> str:
        if drift := self._drift.get(token.content):
            return drift
        old = self._saved.table.by_content.get(token.content)
        if old is None:
            return (
                "placeholder" if is_placeholder(token.content) else "renamed" if self._is_renamed(token.id) else "new"
            )
        if old != token:
            return "changed" if old.id == token.id else f"was {old.id}"
        problem = self.problems.get(token.content)
        return problem.severity if problem else "reserved" if is_reserved(token.content) else ""

    def _is_renamed(self, token_id: int) -> bool:
        """Not if the id's old token has made room for this one, which moves its neighbour too."""
        if (was := self._saved.table.by_id.get(token_id)) is None:
            return False
        if (now := self._snapshot.id_of(was.content)) is None:
            return True
        neighbour = token_id + (1 if now > token_id else -1)
        return self._snapshot.name_of(neighbour) == self._saved.name_of(neighbour)

    def problem_of(self, row: TokenRow) -> Problem | None:
        return self.problems.get(self._subject(row).content)

    def severity(self, row: int) -> str | None:
        problem = self.problem_of(self.rows[row])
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
        elif role == EDIT and column == ID:
            return self.text(row, ID).strip(" ?")
        elif role == EDIT and column == CONTENT:
            return escape(self._subject(self.rows[row]).content)
        elif role == TOOLTIP and column == STATUS and (problem := self.problem_of(self.rows[row])):
            return tooltip(problem.message)
        return super().cell_data(row, column, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        if index.column() in FLAG_COLUMNS:
            return _CHECKABLE
        return (
            _EDITABLE
            if index.column() in (ID, CONTENT) and not isinstance(self.rows[index.row()], Run)
            else _SELECTABLE
        )
