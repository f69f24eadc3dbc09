"""The Added tokens tab: editing in the table."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex, QTimer, Signal
from PySide6.QtWidgets import QAbstractItemView

from ...app.document import State
from ...core.errors import EditorError, RefusedError
from ...core.escapes import unescape
from ...core.phrases import quote
from ...core.schema.runs import Run
from ...core.schema.token import AddedToken, check_content
from ...operations.base import Operation
from ...operations.flags import ChangeFlags
from ...operations.renaming import RenameTokens
from ..live.document import LiveDocument
from ..live.problems import LiveProblems
from ..widgets.basics import LineEdit
from ..widgets.cells import CheckDelegate, Reader, TextDelegate
from ..widgets.tables import Index
from ..widgets.text import ESCAPES_HELP
from .arrangement import CONTENT, FLAG_COLUMNS, ID, ROLE, tokens_in
from .browser import TokenBrowser


class TokensPanel(TokenBrowser):
    """The browser, with renaming in a cell and flags that can be clicked."""

    range_activated = Signal()

    def __init__(self, document: LiveDocument, live_problems: LiveProblems, grouped: bool) -> None:
        super().__init__(document, live_problems, grouped)
        table = self.table
        self._editing = TextDelegate(document, table, self._begin_renaming)
        self._editing.objected.connect(self._show_objection)
        table.setItemDelegateForColumn(CONTENT, self._editing)
        self._flags = CheckDelegate(self)
        for index, flag in FLAG_COLUMNS.items():
            self.table.setColumnHidden(index, flag not in document.snapshot.stored_flags)
            table.setItemDelegateForColumn(index, self._flags)
        if any(document.snapshot.usual_roles.values()):  # There are roles with long names.
            table.setColumnWidth(ROLE, table.fontMetrics().horizontalAdvance("eom_token, eot_token, bos, eos, pad"))
        table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        table.doubleClicked.connect(self._on_double_click)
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

    def _begin_renaming(self, index: Index) -> tuple[LineEdit, Reader]:
        editor, token = LineEdit("Token", tip=ESCAPES_HELP), tokens_in(self.model.rows[index.row()])[0]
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

        if in_selection:  # The view narrows the selection to the clicked row once this click is over.
            QTimer.singleShot(0, self, lambda: selection.select(kept, selection.SelectionFlag.ClearAndSelect))
        self.set_flag(tokens, FLAG_COLUMNS[column], value)

    def _on_double_click(self, index: QModelIndex) -> None:
        if index.column() == CONTENT and isinstance(self.model.rows[index.row()], Run):
            self.range_activated.emit()
