"""Editing the cells of the token table."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ...model.errors import RefusedError
from ...model.escapes import unescape
from ..widgets import theme
from ..widgets.basics import LineEdit
from ..widgets.tables import CHECK, EDIT, Index
from ..widgets.text import ESCAPES_HELP
from .arrangement import tokens_in
from .model import TokenModel

BOX = 13


def box_in(cell: QRect) -> QRect:
    box = QRect(0, 0, BOX, BOX)
    box.moveCenter(cell.center())
    return box


class FlagDelegate(QStyledItemDelegate):
    """A centred check box. A click on it leaves the selection alone, so that it can apply to all of it."""

    def __init__(self, model: TokenModel) -> None:
        super().__init__(model)
        self._model = model

    def editorEvent(self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index) -> bool:
        if isinstance(event, QMouseEvent):
            on_box = box_in(option.rect).adjusted(-4, -4, 4, 4).contains(event.position().toPoint())
            if not on_box or event.button() != Qt.MouseButton.LeftButton or event.type() == QEvent.Type.MouseMove:
                return False
            if event.type() != QEvent.Type.MouseButtonRelease:
                return True
        elif not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space):
            return False
        is_on = self._model.is_on(index.row(), index.column())
        model.setData(index, Qt.CheckState.Unchecked if is_on else Qt.CheckState.Checked, CHECK)
        return True


class ContentDelegate(QStyledItemDelegate):
    """Edits a token in its escaped form. While `check` objects to the name, Enter keeps the editor open."""

    objected = Signal(str)
    # The token's id, the name that it had when the editor opened, and its new name.
    renamed = Signal(object, object, object)

    def __init__(self, model: TokenModel, check: Callable[[str, str], None]) -> None:
        super().__init__(model)
        self.editor: QLineEdit | None = None
        self._model, self._check = model, check
        self._id, self._old = 0, ""

    def objection(self) -> str:
        try:
            if self.editor:
                self._check(self._old, unescape(self.editor.text()))
        except RefusedError as error:
            return str(error)
        return ""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        self.editor = LineEdit("Token", tip=ESCAPES_HELP)
        self.editor.setParent(parent)
        self.editor.setText(text := index.data(EDIT))
        self.editor.setFont(theme.monospace())
        self.editor.textEdited.connect(lambda: self.objected.emit(self.objection()))
        self._id, self._old = tokens_in(self._model.rows[index.row()])[0].id, unescape(text)
        return self.editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """Set once, on creation: a repaint of the table must not undo the typing."""

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self.editor:
            self.editor = None
        super().destroyEditor(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if objection := self.objection():
            self.objected.emit(objection)
        elif isinstance(editor, QLineEdit) and (new := unescape(editor.text())) != self._old:
            old, self._old = self._old, new
            self.renamed.emit(self._id, old, new)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab) and self.objection():
                return True
            if event.key() == Qt.Key.Key_Escape:
                self.objected.emit("")
        return super().eventFilter(watched, event)
