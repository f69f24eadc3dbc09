"""Tokens saved against entries added. Clicking or dragging in it chooses how many."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from ..widgets import theme

_TICKS = 4
_ALIGN = Qt.AlignmentFlag


def round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, for about four marks."""
    power = 10.0 ** math.floor(math.log10(span / _TICKS))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= _TICKS + 1)


class SavingsChart(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        # The share saved by none of the entries, by the first, by the first two, and so on.
        self.shares: Sequence[float] = [0.0]
        self._count = 0
        self.setAccessibleName("Tokens saved against entries added")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(300, 180)

    def show_shares(self, shares: Sequence[float], count: int) -> None:
        self.shares, self._count = shares, min(count, len(shares) - 1)
        self.update()

    @property
    def _plot(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(
            self.fontMetrics().horizontalAdvance("100.0%") + 4, 2 * line, -24, -2 * line - 10
        )

    @property
    def _spans(self) -> tuple[int, float]:
        return max(len(self.shares) - 1, 1), max(self.shares[-1] * 1.08, 0.004)

    def point_at(self, entries: int, share: float = 0) -> QPointF:
        plot, (most, top) = self._plot, self._spans
        return QPointF(plot.left() + plot.width() * entries / most, plot.bottom() - plot.height() * share / top)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        plot, (most, _) = self._plot, self._spans
        if event.buttons() & Qt.MouseButton.LeftButton:
            step = 10 ** max(len(str(most)) - 3, 0)
            entries = round((event.position().x() - plot.left()) / plot.width() * most / step) * step
            self.chosen.emit(min(max(entries, 1), most))

    def paintEvent(self, event: QPaintEvent) -> None:
        shade, plot, (most, _) = theme.colours(), self._plot, self._spans
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(shade.base))
            painter.setPen(QColor(shade.line))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            self._paint_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            places = sorted({*range(0, len(self.shares), max(most // 600, 1)), len(self.shares) - 1, self._count})
            curve = {place: self.point_at(place, self.shares[place]) for place in places}
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(shade.selection))
            painter.drawPolygon(
                QPolygonF([*(p for place, p in curve.items() if place <= self._count), self.point_at(self._count)])
            )
            painter.setPen(QPen(QColor(shade.accent), 2))
            painter.drawPolyline(QPolygonF(list(curve.values())))
            painter.drawLine(curve[self._count], QPointF(curve[self._count].x(), plot.bottom()))
            painter.setBrush(QColor(shade.accent))
            painter.drawEllipse(curve[self._count], 4, 4)

    def _paint_axes(self, painter: QPainter) -> None:
        shade, plot, (most, top), line = theme.colours(), self._plot, self._spans, self.fontMetrics().height()
        for mark in range(int(top / (rise := round_step(top))) + 1):
            y = self.point_at(0, mark * rise).y()
            painter.setPen(QColor(shade.line))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(QColor(shade.muted))
            painter.drawText(
                QRectF(0, y - line / 2, plot.left() - 6, line), _ALIGN.AlignRight, f"{100 * mark * rise:.3g}%"
            )
        for entries in range(0, most + 1, max(int(round_step(most)), 1)):
            painter.drawText(
                QRectF(self.point_at(entries).x() - 40, plot.bottom() + 3, 80, line),
                _ALIGN.AlignHCenter,
                f"{entries:,}",
            )
        painter.drawText(QRectF(8, 5, plot.width(), line), _ALIGN.AlignLeft, "tokens saved")
        painter.drawText(
            QRectF(plot.left(), plot.bottom() + line + 5, plot.width(), line), _ALIGN.AlignHCenter, "entries added"
        )
