"""What a number of entries gains. Clicking or dragging in a chart chooses how many."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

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


class _Chart(QWidget):
    """A curve over a number of entries, filled up to the chosen `_count`."""

    chosen = Signal(int)

    def __init__(self, measure: str, unit: str) -> None:
        super().__init__()
        self._titles, self._count = (measure, unit), 0
        self.setAccessibleName(f"{measure.capitalize()} against {unit}")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(300, 180)

    def _curve(self) -> Mapping[int, float]:
        """In order, with a point at `_count` if that is in its range."""
        raise NotImplementedError

    def _shares(self, entries: int, value: float) -> tuple[float, float]:
        """How far a point is along each axis."""
        raise NotImplementedError

    def _entries_at(self, share: float) -> int:
        raise NotImplementedError

    def _marks(self) -> tuple[Iterable[int], Mapping[float, str]]:
        """Those of each axis."""
        raise NotImplementedError

    @property
    def _plot(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(
            self.fontMetrics().horizontalAdvance("100.0%") + 4, 2 * line, -34, -2 * line - 10
        )

    def point_at(self, entries: int, value: float = 0) -> QPointF:
        plot, (across, up) = self._plot, self._shares(entries, value)
        return QPointF(plot.left() + plot.width() * across, plot.bottom() - plot.height() * up)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and self._curve():
            share = (event.position().x() - self._plot.left()) / self._plot.width()
            self.chosen.emit(self._entries_at(min(max(share, 0), 1)))

    def paintEvent(self, event: QPaintEvent) -> None:
        shade, bottom = theme.colours(), self._plot.bottom()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(shade.base))
            painter.setPen(QColor(shade.line))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            self._paint_titles(painter)
            if not (curve := {place: self.point_at(place, value) for place, value in self._curve().items()}):
                return
            self._paint_marks(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if chosen := [point for place, point in curve.items() if place <= self._count]:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(shade.selection))
                feet = [QPointF(point.x(), bottom) for point in (chosen[-1], chosen[0])]
                painter.drawPolygon(QPolygonF([*chosen, *feet]))
            painter.setPen(QPen(QColor(shade.accent), 2))
            painter.drawPolyline(QPolygonF(list(curve.values())))
            if point := curve.get(self._count):
                painter.drawLine(point, QPointF(point.x(), bottom))
                painter.setBrush(QColor(shade.accent))
                painter.drawEllipse(point, 4, 4)

    def _paint_titles(self, painter: QPainter) -> None:
        plot, line, (measure, unit) = self._plot, self.fontMetrics().height(), self._titles
        painter.setPen(QColor(theme.colours().muted))
        painter.drawText(QRectF(8, 5, plot.width(), line), _ALIGN.AlignLeft, measure)
        painter.drawText(QRectF(plot.left(), plot.bottom() + line + 5, plot.width(), line), _ALIGN.AlignHCenter, unit)

    def _paint_marks(self, painter: QPainter) -> None:
        shade, plot, line, (sizes, values) = theme.colours(), self._plot, self.fontMetrics().height(), self._marks()
        for value, text in values.items():
            y = self.point_at(1, value).y()
            painter.setPen(QColor(shade.line))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(QColor(shade.muted))
            painter.drawText(QRectF(0, y - line / 2, plot.left() - 6, line), _ALIGN.AlignRight, text)
        for entries in sizes:
            place = QRectF(self.point_at(entries).x() - 40, plot.bottom() + 3, 80, line)
            painter.drawText(place, _ALIGN.AlignHCenter, f"{entries:,}")


def _levels(top: float) -> list[float]:
    return [mark * round_step(top) for mark in range(int(top / round_step(top)) + 1)]


class SavingsChart(_Chart):
    def __init__(self) -> None:
        super().__init__("tokens saved", "entries added")
        # The share saved by none of the entries, by the first, by the first two, and so on.
        self.shares: Sequence[float] = [0.0]

    def show_shares(self, shares: Sequence[float], count: int) -> None:
        self.shares, self._count = shares, min(count, len(shares) - 1)
        self.update()

    @property
    def _spans(self) -> tuple[int, float]:
        return max(len(self.shares) - 1, 1), max(self.shares[-1] * 1.08, 0.004)

    def _curve(self) -> Mapping[int, float]:
        places = {*range(0, len(self.shares), max(len(self.shares) // 600, 1)), len(self.shares) - 1, self._count}
        return {place: self.shares[place] for place in sorted(places)}

    def _shares(self, entries: int, value: float) -> tuple[float, float]:
        return entries / self._spans[0], value / self._spans[1]

    def _entries_at(self, share: float) -> int:
        step = 10 ** max(len(str(most := self._spans[0])) - 3, 0)
        return int(min(max(round(share * most / step) * step, 1), most))

    def _marks(self) -> tuple[Iterable[int], Mapping[float, str]]:
        most, top = self._spans
        return range(0, most + 1, max(int(round_step(most)), 1)), {v: f"{100 * v:.3g}%" for v in _levels(top)}


class SizesChart(_Chart):
    """Its sizes double from one mark to the next."""

    def __init__(self) -> None:
        super().__init__("tokens a word", "ids in all")
        self.figures: Mapping[int, float] = {}

    def show_figures(self, figures: Mapping[int, float], count: int) -> None:
        self.figures, self._count = dict(sorted(figures.items())), count
        self.update()

    def figure_at(self, size: int) -> float | None:
        """Between the two nearest sizes that were tried."""
        if size in self.figures:
            return self.figures[size]
        for (low, left), (high, right) in pairwise(self.figures.items()):
            if low < size < high:
                return left + (right - left) * math.log(size / low) / math.log(high / low)
        return None

    @property
    def _range(self) -> tuple[float, int]:
        return min(min(self.figures), max(self.figures) / 2), max(self.figures)

    @property
    def _top(self) -> float:
        return max(*self.figures.values(), 1) * 1.08

    def _curve(self) -> Mapping[int, float]:
        figure = self.figure_at(self._count)
        return dict(sorted({**self.figures, **({} if figure is None else {self._count: figure})}.items()))

    def _shares(self, entries: int, value: float) -> tuple[float, float]:
        low, high = self._range
        return math.log(entries / low) / math.log(high / low), value / self._top

    def _entries_at(self, share: float) -> int:
        low, high = self._range
        return int(float(f"{low * (high / low) ** share:.2g}"))

    def _marks(self) -> tuple[Iterable[int], Mapping[float, str]]:
        (low, high), sizes = self._range, (125 << power for power in range(13))
        return (size for size in sizes if low <= size <= high), {v: f"{v:.3g}" for v in _levels(self._top)}
