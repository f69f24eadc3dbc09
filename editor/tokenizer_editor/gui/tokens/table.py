"""The added-token table paints its own rows. Cell by cell through the model, Qt takes three times as long."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from ..widgets import theme
from ..widgets.cells import paint_check_box
from ..widgets.tables import SHOWN_CHARACTERS, TableView
from .arrangement import CONTENT, FLAG_COLUMNS, ID, STATUS, TokenRow
from .model import HEADERS, TokenModel

_MARGIN, _ICON = 3, 16
_ALIGNED = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)


class TokenTable(TableView[TokenRow]):
    def __init__(self, model: TokenModel) -> None:
        super().__init__("Added tokens", model, ["0" * 6, None, *HEADERS[2:7], "bos, eos, pad", "placeholder   "])
        self._model, self._mono = model, theme.monospace()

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
