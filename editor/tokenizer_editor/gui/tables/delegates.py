"""Cell painting and editing for the token table."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QLineEdit, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ...model.errors import RefusedError
from ...model.escapes import unescape
from .. import theme
from ..widgets import LineEdit
from .base import CHECK, EDIT, Index

ESCAPES_HELP = (
    "Type \\n for a newline, \\t for a tab, \\uXXXX for any character and \\\\ for a backslash. ␣ is a space."
)


class FlagDelegate(QStyledItemDelegate):
    """A centred check box. A click on it leaves the selection alone, so that it can apply to all of it."""

    @staticmethod
    def _box(cell: QRect) -> QRect:
        box = QRect(0, 0, 13, 13)
        box.moveCenter(cell.center())
        return box

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        palette, box = option.palette, self._box(option.rect)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        if selected:
            painter.fillRect(option.rect, palette.highlight())
        ink = (palette.highlightedText() if selected else palette.text()).color()
        painter.setPen(ink if selected else palette.mid().color())
        painter.drawRect(box)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DotLine))
            painter.drawRect(option.rect.adjusted(1, 1, -2, -2))
        if index.data(CHECK) in (Qt.CheckState.Checked, Qt.CheckState.Checked.value):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(ink, 2))
            x, y = box.x(), box.y()
            painter.drawLine(x + 3, y + 7, x + 6, y + 10)
            painter.drawLine(x + 6, y + 10, x + 11, y + 4)
        painter.restore()

    def editorEvent(self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index) -> bool:
        if isinstance(event, QMouseEvent):
            on_box = self._box(option.rect).adjusted(-4, -4, 4, 4).contains(event.position().toPoint())
            if not on_box or event.button() != Qt.MouseButton.LeftButton or event.type() == QEvent.Type.MouseMove:
                return False
            if event.type() != QEvent.Type.MouseButtonRelease:
                return True
        elif not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space):
            return False
        is_on = index.data(CHECK) in (Qt.CheckState.Checked, Qt.CheckState.Checked.value)
        model.setData(index, Qt.CheckState.Unchecked if is_on else Qt.CheckState.Checked, CHECK)
        return True


class ContentDelegate(QStyledItemDelegate):
    """Edits a token in its escaped form. While `check` objects to the name, Enter keeps the editor open."""

    objected = Signal(str)
    renamed = Signal(object, object)

    def __init__(self, parent: QObject, check: Callable[[str, str], None]) -> None:
        super().__init__(parent)
        self.editor: QLineEdit | None = None
        self._check = check
        self._old = ""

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
        self._old = unescape(text)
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
            self.renamed.emit(self._old, new)
            self._old = new

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab) and self.objection():
                return True
            if event.key() == Qt.Key.Key_Escape:
                self.objected.emit("")
        return super().eventFilter(watched, event)
