"""The lengths of a dataset's records. Clicking or dragging in it moves the limit."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ..widgets import theme
from .chart import round_step

_ALIGN = Qt.AlignmentFlag


class LengthHistogram(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.bins: Sequence[int] = ()
        self._bin_width, self._has_longer, self._limit = 1, False, 0
        self.setAccessibleName("Records by their length in tokens")
        self.setToolTip("Records by their length in tokens. Drag to move the limit.")
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setMinimumSize(200, 70)

    def show_bins(self, bin_width: int, bins: Sequence[int], has_longer: bool) -> None:
        """With `has_longer`, the last bin also holds all longer records."""
        self._bin_width, self.bins, self._has_longer = bin_width, bins, has_longer
        self.update()

    def show_limit(self, limit: int) -> None:
        """0 is none."""
        self._limit = limit
        self.update()

    @property
    def _plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(10, 8, -22, -self.fontMetrics().height() - 6)

    @property
    def _most(self) -> int:
        return self._bin_width * max(len(self.bins), 1)

    def x_of(self, length: int) -> float:
        return self._plot.left() + self._plot.width() * min(length / self._most, 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.bins and event.buttons() & Qt.MouseButton.LeftButton:
            step = 2 ** max(self._most.bit_length() - 8, 0)
            length = round((event.position().x() - self._plot.left()) / self._plot.width() * self._most / step) * step
            self.chosen.emit(min(max(length, step), self._most))

    def paintEvent(self, event: QPaintEvent) -> None:
        shade, plot, line = theme.colours(), self._plot, self.fontMetrics().height()
        limit = self.x_of(self._limit) if 0 < self._limit <= self._most else None
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(shade.base))
            painter.setPen(QColor(shade.line))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if not any(self.bins):
                return
            lost = QRectF(QPointF(limit, plot.top()), plot.bottomRight()) if limit is not None else QRectF()
            painter.fillRect(lost, QColor(shade.difference_tint))
            for place, records in enumerate(self.bins):
                height = max(plot.height() * records / max(self.bins), 2) if records else 0
                left, right = (self.x_of(edge * self._bin_width) for edge in (place, place + 1))
                bar = QRectF(left, plot.bottom() - height, max(right - left - 1, 1), height)
                painter.fillRect(bar, QColor(shade.accent))
                painter.fillRect(bar.intersected(lost), QColor(shade.error))
            painter.setPen(QColor(shade.muted))
            for length in range(0, self._most + 1, max(int(round_step(self._most)), 1)):
                area = QRectF(self.x_of(length) - 40, plot.bottom() + 3, 80, line)
                painter.drawText(area, _ALIGN.AlignHCenter, f"{length:,}")
            if self._has_longer:
                painter.drawText(QRectF(plot.right() + 3, plot.bottom() - line, 20, line), _ALIGN.AlignLeft, "+")
            if limit is not None:
                painter.setPen(QPen(QColor(shade.text), 2))
                painter.drawLine(QPointF(limit, plot.top()), QPointF(limit, plot.bottom()))
