"""Cell painting and editing for the token table."""

from collections.abc import Callable
from functools import cache
from math import ceil

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QLineEdit, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ...model.errors import RefusedError
from ...model.escapes import unescape
from .. import theme
from ..widgets import LineEdit
from .base import CHECK, EDIT, Index
from .token_model import TokenModel

ESCAPES_HELP = (
    "Type \\n for a newline, \\t for a tab, \\uXXXX for any character and \\\\ for a backslash. ␣ is a space."
)


_SELECTED, _FOCUSED = QStyle.StateFlag.State_Selected, QStyle.StateFlag.State_HasFocus
_BOX = 13


@cache
def _check_box(is_on: bool, ink: int, edge: int, scale: float) -> QImage:
    """Drawn once: five boxes a row would otherwise be half of the table's repaint."""
    side = ceil((_BOX + 1) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor.fromRgba(edge))
        painter.drawRect(QRectF(0.5, 0.5, _BOX, _BOX))
        if is_on:
            painter.setPen(QPen(QColor.fromRgba(ink), 2))
            painter.drawLine(3, 7, 6, 10)
            painter.drawLine(6, 10, 11, 4)
    return image


class FlagDelegate(QStyledItemDelegate):
    """A centred check box. A click on it leaves the selection alone, so that it can apply to all of it."""

    def __init__(self, model: TokenModel) -> None:
        super().__init__(model)
        self._model = model

    @staticmethod
    def _box(cell: QRect) -> QRect:
        box = QRect(0, 0, _BOX, _BOX)
        box.moveCenter(cell.center())
        return box

    def _is_on(self, index: Index) -> bool:
        return self._model.is_on(index.row(), index.column())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        palette, state, cell = option.palette, option.state, option.rect
        if _SELECTED in state:
            painter.fillRect(cell, palette.highlight())
            ink = edge = palette.highlightedText().color()
        else:
            ink, edge = palette.text().color(), palette.mid().color()
        box = _check_box(self._is_on(index), ink.rgba(), edge.rgba(), painter.device().devicePixelRatioF())
        painter.drawImage(self._box(cell).topLeft(), box)
        if _FOCUSED in state:
            painter.save()
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DotLine))
            painter.drawRect(cell.adjusted(1, 1, -2, -2))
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
        model.setData(index, Qt.CheckState.Unchecked if self._is_on(index) else Qt.CheckState.Checked, CHECK)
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
