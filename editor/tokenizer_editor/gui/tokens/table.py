"""The added-token table paints its own rows. Cell by cell through the model, Qt takes three times as long."""

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit

from ..widgets import theme
from ..widgets.cells import paint_check_box
from ..widgets.tables import SHOWN_CHARACTERS, TableView
from .arrangement import CONTENT, FLAG_COLUMNS, ID, STATUS, TokenRow
from .model import HEADERS, TokenModel

_MARGIN, _ICON = 3, 16
_ALIGNED = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)


class TokenTable(TableView[TokenRow]):
    """Selected rows can be dragged. Qt's own drag asks for every selected cell, and waits in a nested event loop."""

    # The row that they were dropped in front of.
    dropped = Signal(int)

    def __init__(self, model: TokenModel) -> None:
        super().__init__("Added tokens", model, ["0" * 6, None, *HEADERS[2:7], "bos, eos, pad", "placeholder   "])
        self._model, self._mono = model, theme.monospace()
        # A press on a selected row waits to see whether it becomes a drag.
        self._press: QMouseEvent | None = None
        self._drop_row: int | None = None
        self._pointer_y = 0
        self.is_second_click = False
        self._scrolling = QTimer(self, interval=40)
        self._scrolling.timeout.connect(self._follow_pointer)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        self.is_second_click = False
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        can_drag = self.state() != self.State.EditingState and index.column() not in FLAG_COLUMNS
        if is_plain and can_drag and self.selectionModel().isSelected(index):
            self._press = QMouseEvent(
                event.type(),
                event.position(),
                event.globalPosition(),
                event.button(),
                event.buttons(),
                event.modifiers(),
            )
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)  # Once the rows have changed, Qt turns this into a press.
        self.is_second_click = True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press is None:
            super().mouseMoveEvent(event)
            return
        self._pointer_y = round(event.position().y())
        if self._drop_row is None and abs(self._pointer_y - self._press.position().y()) > self.rowHeight(0) / 2:
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._scrolling.start()
        if self._scrolling.isActive():
            self._aim()

    def _follow_pointer(self) -> None:
        """Past an edge the table scrolls, the faster the further."""
        beyond = min(self._pointer_y, 0) + max(self._pointer_y - self.viewport().height(), 0)
        rows = (abs(beyond) // 8 + 1) * ((beyond > 0) - (beyond < 0))
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() + rows)
        self._aim()

    def _aim(self) -> None:
        row = self.rowAt(min(max(self._pointer_y, 0), self.viewport().height()) + self.rowHeight(0) // 2)
        self._drop_row = row if row >= 0 else len(self._model.rows)
        self.viewport().update()

    def _end_drag(self) -> None:
        self._scrolling.stop()
        self._drop_row = None
        self.viewport().unsetCursor()
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        (press, row), self._press = (self._press, self._drop_row), None
        self._end_drag()
        if row is not None:
            self.dropped.emit(row)
            return
        if press:
            super().mousePressEvent(press)
        super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.currentIndex()
        if event.key() == Qt.Key.Key_Escape and self._press:
            self._press = None
            self._end_drag()
        elif event.text().isdecimal() and current.column() == ID and current.flags() & Qt.ItemFlag.ItemIsEditable:
            self.edit(current)
            if isinstance(editor := self.viewport().focusWidget(), QLineEdit):
                editor.setText(event.text())
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._model.rows:
            super().paintEvent(event)
        # Below the last row, rowAt gives -1.
        first, last = self.rowAt(event.rect().top()), self.rowAt(event.rect().bottom())
        if first < 0:
            return
        columns = [(self.columnViewportPosition(index), self.columnWidth(index)) for index in range(len(HEADERS))]
        shade = theme.colours()
        with QPainter(self.viewport()) as painter:
            for row in range(first, last + 1 if last >= 0 else len(self._model.rows)):
                top, height = self.rowViewportPosition(row), self.rowHeight(row)
                self._paint_row(painter, row, [QRect(left, top, width, height) for left, width in columns], shade)
            if self._drop_row is not None:
                top = self.rowViewportPosition(0) + self._drop_row * self.rowHeight(0)
                painter.fillRect(QRect(0, top - 1, self.viewport().width(), 2), QColor(shade.accent))

    def _paint_row(self, painter: QPainter, row: int, cells: list[QRect], shade: theme.Colours) -> None:
        model = self._model
        is_selected = self.selectionModel().isSelected(model.createIndex(row, ID))
        if is_selected or row % 2:
            painter.fillRect(cells[0] | cells[-1], QColor(shade.selection if is_selected else shade.alternate))
        if self.hasFocus() and (current := self.currentIndex()).row() == row:
            painter.setPen(QColor(shade.accent))
            painter.drawRect(cells[current.column()].adjusted(0, 0, -1, -1))
        for column, cell in enumerate(cells):
            if column in FLAG_COLUMNS:
                if cell.width():  # A GGUF hides most of them.
                    paint_check_box(painter, cell, model.is_on(row, column), shade)
                continue
            area = cell.adjusted(_MARGIN, 0, -_MARGIN, 0)
            if column == STATUS and (name := model.severity(row)):
                theme.icon(name).paint(painter, QRect(area.left(), area.top(), _ICON, area.height()))
                area.adjust(_ICON + 2 * _MARGIN, 0, 0, 0)
            if text := model.text(row, column)[:SHOWN_CHARACTERS]:
                painter.setPen(QColor(shade.muted if column == ID else shade.text))
                painter.setFont(self._mono if column in (ID, CONTENT) else self.font())
                shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
                painter.drawText(area, _ALIGNED, shown)
