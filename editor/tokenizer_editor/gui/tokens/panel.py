"""The Added tokens tab: editing in the table."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QAbstractItemView

from ...app.document import State
from ...core.errors import EditorError, RefusedError
from ...core.escapes import unescape
from ...core.phrases import quote
from ...core.schema.token import AddedToken, check_content
from ...operations.base import Operation
from ...operations.flags import ChangeFlags
from ...operations.renaming import RenameTokens
from ..live.document import LiveDocument
from ..live.problems import LiveProblems
from ..widgets.basics import LineEdit
from ..widgets.cells import CheckDelegate, Reader, TextDelegate
from ..widgets.prompts import parse_id
from ..widgets.tables import Index
from ..widgets.text import ESCAPES_HELP
from .arrangement import CONTENT, FLAG_COLUMNS, ID, ROLE, STATUS, tokens_in
from .browser import TokenBrowser


class TokensPanel(TokenBrowser):
    """The browser, with names and ids that can be typed, flags that can be clicked, and rows that can be dragged."""

    range_activated, role_activated = Signal(), Signal()
    problem_activated = Signal(object)
    # Some tokens, and the id for the first of them.
    move_requested = Signal(object, object)

    def __init__(self, document: LiveDocument, live_problems: LiveProblems, grouped: bool) -> None:
        super().__init__(document, live_problems, grouped)
        table = self.table
        self._editing = TextDelegate(document, table, self._begin_editing)
        self._editing.objected.connect(self._show_objection)
        for index in (ID, CONTENT):
            table.setItemDelegateForColumn(index, self._editing)
        self._flags = CheckDelegate(self)
        for index, flag in FLAG_COLUMNS.items():
            self.table.setColumnHidden(index, flag not in document.snapshot.stored_flags)
            table.setItemDelegateForColumn(index, self._flags)
        table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        table.on_double_click = self._on_double_click
        table.dropped.connect(self._on_drop)
        self.model.box_clicked.connect(self._on_flag)

    def edit_current(self) -> None:
        self.table.setFocus()
        self.table.edit(self.model.index(self.table.currentIndex().row(), CONTENT))

    def set_flag(self, tokens: list[AddedToken], flag: str, value: bool) -> None:
        self.apply(ChangeFlags(tokens=[token.content for token in tokens], **{flag: value}))

    def apply(self, operation: Operation) -> None:
        """A refusal is shown under the table."""
        self._document.apply(operation, self.message.reply())

    def _show_objection(self, objection: EditorError | None) -> None:
        self.message.say(str(objection or ""))

    def _begin_editing(self, index: Index) -> tuple[LineEdit, Reader]:
        token = tokens_in(self.model.rows[index.row()])[0]
        if index.column() == ID:
            return LineEdit("Id"), lambda text: partial(self._ask_to_move, [token], parse_id(text))
        editor = LineEdit("Token", tip=ESCAPES_HELP)
        editor.textEdited.connect(lambda: self._show_objection(self._editing.objection()))

        def read(text: str) -> Callable[[], object]:
            self._check_name(token.content, new := unescape(text))
            return partial(self._rename, token.id, token.content, new)

        return editor, read

    def _rename(self, token_id: int, old: str, new: str) -> None:
        def renaming(state: State) -> Operation:
            # An undo that was still queued may have given the row another name.
            now = old if old in state.snapshot.table.by_content else state.snapshot.name_of(token_id)
            return RenameTokens(old=now or old, new=new)

        self._editing.apply(f"Rename {quote(old)}", renaming)

    def _check_name(self, old: str, new: str) -> None:
        check_content(new)
        if new != old and (taken := self._document.snapshot.id_of(new)) is not None:
            raise RefusedError(f"{quote(new)} is already id {taken}.")

    def _on_flag(self, row_number: int, column: int, value: bool) -> None:
        selection = self.table.selectionModel()
        in_selection, kept = selection.isSelected(self.model.index(row_number, ID)), selection.selection()
        tokens = self.selected_tokens() if in_selection else list(tokens_in(self.model.rows[row_number]))
        # The keys, such as those that fill down, go on from this cell.
        only_it = selection.SelectionFlag.ClearAndSelect | selection.SelectionFlag.Rows
        cell = self.model.index(row_number, column)
        selection.setCurrentIndex(cell, selection.SelectionFlag.NoUpdate if in_selection else only_it)
        if in_selection:  # The view narrows the selection to the clicked row once this click is over.
            QTimer.singleShot(0, self, lambda: selection.select(kept, selection.SelectionFlag.ClearAndSelect))
        self.set_flag(tokens, FLAG_COLUMNS[column], value)

    def _on_double_click(self, index: Index) -> str:
        if index.column() == CONTENT:
            self.range_activated.emit()
        elif index.column() == ROLE:
            self.role_activated.emit()
        elif index.column() == STATUS and (problem := self.model.problem_of(self.model.rows[index.row()])):
            self.problem_activated.emit(problem)
        elif index.column() == STATUS:
            return "The status follows from your edits and from the checks. This token has no problem."
        return ""  # The first click on a range's ids has folded or unfolded it.

    def _ask_to_move(self, tokens: list[AddedToken], to: int) -> None:
        """Once the cell's editor has closed, or it would take the focus back from the dialog."""
        QTimer.singleShot(0, self, lambda: self.move_requested.emit(tokens, to))

    def _on_drop(self, before_row: int) -> None:
        view, rows, tokens = self.model.view, self.model.rows, self.selected_tokens()
        if view.column != ID or view.descending:
            self.message.say("Rows can be dragged while the table is sorted by rising id.", "note")
            return
        ids = sorted(self._document.snapshot.shown_table.by_id)
        edge = tokens_in(rows[before_row])[0].id if before_row < len(rows) else tokens_in(rows[-1])[-1].id + 1
        place = bisect_left(ids, edge) - sum(token.id < edge for token in tokens)
        if [token.id for token in tokens] != ids[place : place + len(tokens)]:
            self._ask_to_move(tokens, ids[place])
