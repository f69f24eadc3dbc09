"""Editing in a table's cells: check boxes, and text that can be refused."""

from collections.abc import Callable
from functools import cache
from math import ceil

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from ...app.document import State
from ...core.errors import EditorError, RefusedError
from ...operations.base import Operation
from ..live.document import LiveDocument
from ..live.queue import Reply
from . import theme
from .basics import claims_undo_key
from .tables import CHECK, EDIT, Index

_BOX = 14
_SUBMITTING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)


def _box_in(cell: QRect) -> QRect:
    box = QRect(0, 0, _BOX, _BOX)
    box.moveCenter(cell.center())
    return box


@cache
def _check_box(is_on: bool, is_fixed: bool, shade: theme.Colours, scale: float) -> QImage:
    image = QImage(side := ceil(_BOX * scale), side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not is_fixed:
            painter.setPen(QColor(shade.accent if is_on else shade.edge))
            painter.setBrush(QColor(shade.accent if is_on else shade.base))
            painter.drawRoundedRect(QRectF(0.5, 0.5, _BOX - 1, _BOX - 1), 3, 3)
        if is_on:
            painter.setPen(QPen(QColor(shade.muted if is_fixed else "#ffffff"), 1.7, c=Qt.PenCapStyle.RoundCap))
            painter.drawPolyline([QPointF(3.5, 7.3), QPointF(6, 9.8), QPointF(10.5, 4.3)])
    return image


def paint_check_box(painter: QPainter, cell: QRect, is_on: bool, shade: theme.Colours, is_fixed: bool = False) -> None:
    """One that cannot be changed is a bare tick."""
    painter.drawImage(_box_in(cell).topLeft(), _check_box(is_on, is_fixed, shade, painter.device().devicePixelRatioF()))


class CheckDelegate(QStyledItemDelegate):
    """A centred check box. A click on it leaves the selection alone, so that it can apply to all of it.

    A double click anywhere in its cell changes it once.
    """

    _is_second_click = False

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.features &= ~QStyleOptionViewItem.ViewItemFeature.HasCheckIndicator

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (state := index.data(CHECK)) is not None:
            is_fixed = not index.flags() & Qt.ItemFlag.ItemIsUserCheckable
            paint_check_box(
                painter, option.rect, Qt.CheckState(state) == Qt.CheckState.Checked, theme.colours(), is_fixed
            )

    def editorEvent(self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index) -> bool:
        if not index.flags() & Qt.ItemFlag.ItemIsUserCheckable:
            return False
        if isinstance(event, QMouseEvent):
            on_box = _box_in(option.rect).adjusted(-4, -4, 4, 4).contains(event.position().toPoint())
            is_selecting = event.modifiers() or event.type() == QEvent.Type.MouseMove
            if event.button() != Qt.MouseButton.LeftButton or is_selecting:
                return False
            if event.type() != QEvent.Type.MouseButtonRelease:
                self._is_second_click = event.type() == QEvent.Type.MouseButtonDblClick
                if on_box or not self._is_second_click:
                    return on_box
            elif self._is_second_click or not on_box:  # On the box, the first click has changed it already.
                return on_box
        elif not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space):
            return False
        is_on = Qt.CheckState(index.data(CHECK)) == Qt.CheckState.Checked
        model.setData(index, Qt.CheckState.Unchecked if is_on else Qt.CheckState.Checked, CHECK)
        return True


# It checks a typed text, raising to refuse it, and gives what to do with it.
Reader = Callable[[str], Callable[[], object]]


class TextDelegate(QStyledItemDelegate):
    """Makes the text typed in a table's cell one of the document's drafts. While it is refused, the editor stays open.

    `begin` gives the editor for a cell and its reader, which remembers what the cell was, whatever the rows do next.
    """

    # A refusal, or None once there is none.
    objected = Signal(object)

    def __init__(
        self, document: LiveDocument, table: QTableView, begin: Callable[[Index], tuple[QLineEdit, Reader]]
    ) -> None:
        super().__init__(table)
        self._document, self.widget, self.is_refused = document, table, False
        self.editor: QLineEdit | None = None
        self._begin = begin
        self._read: Reader | None = None
        self._settled = ""
        # New rows would close the cell's editor, and lose what is in it.
        table.model().modelAboutToBeReset.connect(self.commit)
        document.add_draft(self)

    def objection(self) -> RefusedError | None:
        try:
            if self.editor and self._read and self.editor.text() != self._settled:
                self._read(self.editor.text())
        except RefusedError as error:
            return error
        return None

    def commit(self) -> None:
        """Close the editor and make its edit, unless that is refused."""
        if objection := self.objection():
            self.objected.emit(objection)
        elif editor := self.editor:
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)
        self.is_refused = objection is not None

    def apply(self, title: str, make: Callable[[State], Operation], done: Callable[[], object] = lambda: None) -> None:
        """Queue the edit for a typed text. If it is refused, so is whatever waits for the drafts."""

        def refused(error: EditorError) -> None:
            self.is_refused = True
            self.objected.emit(error)

        self._document.apply_draft(title, make, Reply(self, lambda _: done(), refused))

    def abandon(self) -> None:
        if editor := self.editor:
            self._settled = editor.text()
            self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        self.editor, self._read = self._begin(index)
        self._settled = index.data(EDIT)
        self.editor.setParent(parent)
        self.editor.setFont(theme.monospace())
        self.editor.setText(self._settled)
        return self.editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """Set once, on creation: a repaint of the table must not undo the typing."""

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(option.rect)

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self.editor:
            self.editor = self._read = None
        super().destroyEditor(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if objection := self.objection():
            self.objected.emit(objection)
        elif self.editor and self._read and self.editor.text() != self._settled:
            self._settled = self.editor.text()
            self._read(self._settled)()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in _SUBMITTING_KEYS and (objection := self.objection()):
                self.objected.emit(objection)
                return True
            if event.key() == Qt.Key.Key_Escape:
                self.objected.emit(None)
        if event.type() == QEvent.Type.FocusOut and (objection := self.objection()):
            self.objected.emit(objection)
            return False  # Qt would close the editor, and the text would be lost.
        # With nothing typed, Undo is meant for the document.
        if self.editor and self.editor.text() == self._settled and claims_undo_key(event):
            return True
        return super().eventFilter(watched, event)
