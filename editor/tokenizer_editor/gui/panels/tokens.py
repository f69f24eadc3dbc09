"""The Added tokens tab: editing in the table."""

from functools import partial

from PySide6.QtCore import QModelIndex, QTimer, Signal
from PySide6.QtWidgets import QAbstractItemDelegate, QAbstractItemView

from ...model.errors import RefusedError
from ...model.escapes import count, quote
from ...model.ranges import Run
from ...model.token import AddedToken, check_content
from ...operations.flags import ChangeFlags
from ...operations.renaming import rename
from ...snapshot.snapshot import Edit
from ..document import Document
from ..live import Monitor
from ..tables.delegates import ContentDelegate, FlagDelegate
from ..tables.token_model import CONTENT, FLAG_COLUMNS, ID, tokens_in
from .token_browser import TokenBrowser


class TokensPanel(TokenBrowser):
    range_activated = Signal()

    def __init__(self, document: Document, monitor: Monitor, grouped: bool) -> None:
        super().__init__(document, monitor, grouped)
        self._pending: list[tuple[str, str]] = []
        table = self.table
        self._editing = ContentDelegate(table, self._check_name)
        self._editing.objected.connect(self.message.say)
        self._editing.renamed.connect(self._rename_soon)
        table.setItemDelegateForColumn(CONTENT, self._editing)
        self._flags = FlagDelegate(self.model)
        for index in FLAG_COLUMNS:
            table.setItemDelegateForColumn(index, self._flags)
        table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        table.doubleClicked.connect(self._on_double_click)
        self.model.flag_clicked.connect(self._on_flag)

    def edit_current(self) -> None:
        self.table.setFocus()
        self.table.edit(self.model.index(self.table.currentIndex().row(), CONTENT))

    def set_flag(self, tokens: list[AddedToken], flag: str, value: bool) -> None:
        subject = quote(tokens[0].content) if len(tokens) == 1 else count(len(tokens), "token")
        edit = ChangeFlags(tokens=[token.content for token in tokens], **{flag: value}).edit
        self.attempt(f"Turn {flag} {'on' if value else 'off'} for {subject}", edit)

    def attempt(self, title: str, edit: Edit) -> bool:
        """False, with the reason under the table, if the edit is refused."""
        self.message.say("")
        if refusal := self._document.attempt(title, edit):
            self.message.say(refusal)
        return not refusal

    def commit(self) -> bool:
        """Finish what is being typed. False if it is refused."""
        if editor := self._editing.editor:
            if objection := self._editing.objection():
                self.message.say(objection)
                return False
            self._editing.commitData.emit(editor)
            self._editing.closeEditor.emit(editor, QAbstractItemDelegate.EndEditHint.NoHint)
        return self._rename_pending()

    def _check_name(self, old: str, new: str) -> None:
        check_content(new)
        if new != old and (taken := self._document.snapshot.id_of(new)) is not None:
            raise RefusedError(f"{quote(new)} is already id {taken}.")

    def _rename_soon(self, old: str, new: str) -> None:
        # A long edit spins the event loop, which the view does not expect while it closes an editor.
        self._pending.append((old, new))
        QTimer.singleShot(0, self, self._rename_pending)

    def _rename_pending(self) -> bool:
        is_done = True
        while self._pending:
            old, new = self._pending.pop(0)
            is_done = self.attempt(f"Rename {quote(old)} to {quote(new)}", partial(rename, names={old: new}))
        return is_done

    def _on_flag(self, row_number: int, flag: str, value: bool) -> None:
        selection = self.table.selectionModel()
        in_selection, kept = selection.isSelected(self.model.index(row_number, ID)), selection.selection()
        tokens = self.selected_tokens() if in_selection else list(tokens_in(self.model.rows[row_number]))

        def apply() -> None:
            if in_selection:  # The view narrows the selection to the clicked row once this click is over.
                selection.select(kept, selection.SelectionFlag.ClearAndSelect)
            self.set_flag(tokens, flag, value)

        QTimer.singleShot(0, self, apply)

    def _on_double_click(self, index: QModelIndex) -> None:
        if index.column() == CONTENT and isinstance(self.model.rows[index.row()], Run):
            self.range_activated.emit()
