"""The added-token table paints its own rows. Cell by cell through the model, Qt takes three times as long."""

from functools import cache
from math import ceil

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPaintEvent, QPen

from ..widgets import theme
from ..widgets.tables import SHOWN_CHARACTERS, TableView
from .arrangement import CONTENT, FLAG_COLUMNS, ID, STATUS, TokenRow
from .delegates import BOX, box_in
from .model import HEADERS, TokenModel

_MARGIN, _ICON = 3, 16
_ALIGNED = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)


@cache
def _check_box(is_on: bool, ink: int, edge: int, scale: float) -> QImage:
    side = ceil((BOX + 1) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor.fromRgba(edge))
        painter.drawRect(QRectF(0.5, 0.5, BOX, BOX))
        if is_on:
            painter.setPen(QPen(QColor.fromRgba(ink), 2))
            painter.drawLine(3, 7, 6, 10)
            painter.drawLine(6, 10, 11, 4)
    return image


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
        with QPainter(self.viewport()) as painter:
            for row in range(first, last + 1 if last >= 0 else len(self._model.rows)):
                top, height = self.rowViewportPosition(row), self.rowHeight(row)
                self._paint_row(painter, row, [QRect(left, top, width, height) for left, width in columns])

    def _paint_row(self, painter: QPainter, row: int, cells: list[QRect]) -> None:
        model, palette, scale = self._model, self.palette(), self.devicePixelRatioF()
        is_selected = self.selectionModel().isSelected(model.createIndex(row, ID))
        if is_selected or row % 2:
            painter.fillRect(cells[0] | cells[-1], palette.highlight() if is_selected else palette.alternateBase())
        ink = (palette.highlightedText() if is_selected else palette.text()).color()
        shades = ink.rgba(), (ink if is_selected else palette.mid().color()).rgba()
        if self.hasFocus() and (current := self.currentIndex()).row() == row:
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DotLine))
            painter.drawRect(cells[current.column()].adjusted(1, 1, -2, -2))
        painter.setPen(ink)
        for column, cell in enumerate(cells):
            if column in FLAG_COLUMNS:
                painter.drawImage(box_in(cell).topLeft(), _check_box(model.is_on(row, column), *shades, scale))
                continue
            area = cell.adjusted(_MARGIN, 0, -_MARGIN, 0)
            if column == STATUS and (name := model.severity(row)):
                mode = QIcon.Mode.Selected if is_selected else QIcon.Mode.Normal
                theme.icon(name).paint(painter, QRect(area.left(), area.top(), _ICON, area.height()), mode=mode)
                area.adjust(_ICON + 2 * _MARGIN, 0, 0, 0)
            if text := model.text(row, column)[:SHOWN_CHARACTERS]:
                painter.setFont(self._mono if column in (ID, CONTENT) else self.font())
                shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
                painter.drawText(area, _ALIGNED, shown)
