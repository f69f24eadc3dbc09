"""A picture of the id space."""

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from ...snapshot.id_space import KIND_NAMES, Stretch, StretchKind
from ..widgets import theme
from ..widgets.basics import tooltip

_BAR = 24
# Each kind has a pattern as well as a colour.
_PATTERNS: dict[StretchKind, Qt.BrushStyle] = {
    "reserved": Qt.BrushStyle.BDiagPattern,
    "unsaved": Qt.BrushStyle.Dense6Pattern,
    "unknown": Qt.BrushStyle.DiagCrossPattern,
}


def _fill(kind: StretchKind) -> QColor:
    shade = theme.colours()
    fills = {
        "base": shade.line,
        "added": shade.tints[0],
        "reserved": shade.tints[2],
        "unsaved": shade.added_tint,
    }
    return QColor(fills.get(kind, shade.base))


class IdStrip(QWidget):
    """Widths grow with the cube root of a stretch's size, so that one id shows beside 250,000."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.stretches: list[Stretch] = []
        self._rows: int | None = None
        self._current = 0
        self.setAccessibleName("Id space")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedHeight(_BAR + self.fontMetrics().height() + 8)

    def show_stretches(self, stretches: list[Stretch], rows: int | None) -> None:
        self.stretches, self._rows = stretches, rows
        self._current = min(self._current, max(len(stretches) - 1, 0))
        self.setAccessibleDescription(" ".join(stretch.explain() for stretch in stretches[:20]))
        self.update()

    def boxes(self) -> list[QRectF]:
        weights = [(stretch.end - stretch.start) ** (1 / 3) for stretch in self.stretches]
        scale, left, found = (self.width() - 1) / (sum(weights) or 1), 0.0, []
        for weight in weights:
            found.append(QRectF(left, 0, weight * scale, _BAR))
            left += weight * scale
        return found

    def _paint_box(self, painter: QPainter, box: QRectF, kind: StretchKind, overflows: bool) -> None:
        shade = theme.colours()
        painter.fillRect(box, _fill(kind))
        if kind in _PATTERNS:
            ink = QColor(shade.muted)
            ink.setAlpha(110)
            painter.fillRect(box, QBrush(ink, _PATTERNS[kind]))
        if overflows:
            painter.fillRect(QRectF(box.left(), box.bottom() - 4, box.width(), 4), QColor(shade.error))
        painter.setPen(QColor(shade.muted))
        painter.drawRect(box)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, metrics, shade = QPainter(self), self.fontMetrics(), theme.colours()
        for index, (stretch, box) in enumerate(zip(self.stretches, self.boxes(), strict=True)):
            self._paint_box(painter, box, stretch.kind, stretch.overflows)
            name = KIND_NAMES[stretch.kind]
            texts = (
                stretch.label or f"{name} ({stretch.end - stretch.start:,})",
                f"{stretch.end - stretch.start:,}",
            )
            painter.setPen(QColor(shade.text))
            painter.drawText(
                box,
                Qt.AlignmentFlag.AlignCenter,
                next((t for t in texts if metrics.horizontalAdvance(t) + 6 < box.width()), ""),
            )
            if self.hasFocus() and index == self._current:
                painter.setPen(QPen(QColor(shade.accent), 2))
                painter.drawRect(box.adjusted(1, 1, -1, -1))
        self._paint_legend(painter)
        painter.end()

    def _paint_legend(self, painter: QPainter) -> None:
        metrics, left = self.fontMetrics(), 0.0
        present = {stretch.kind for stretch in self.stretches}
        entries: list[tuple[StretchKind, bool, str]] = [
            (kind, False, name) for kind, name in KIND_NAMES.items() if kind in present
        ]
        if any(stretch.overflows for stretch in self.stretches):
            entries.append(("spare", True, f"past the {self._rows:,} embedding rows"))
        for kind, overflows, name in entries:
            self._paint_box(painter, QRectF(left, _BAR + 7, 14, metrics.height() - 4), kind, overflows)
            painter.drawText(round(left) + 19, _BAR + 5 + metrics.ascent(), name)
            left += metrics.horizontalAdvance(name) + 32

    def _at(self, x: float) -> int | None:
        return next((index for index, box in enumerate(self.boxes()) if box.left() <= x <= box.right()), None)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            index = self._at(event.pos().x())
            QToolTip.showText(
                event.globalPos(), "" if index is None else tooltip(self.stretches[index].explain()), self
            )
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._at(event.position().x())) is not None and event.position().y() <= _BAR:
            self._current = index
            self.chosen.emit(self.stretches[index])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if self.stretches and step:
            self._current = (self._current + step) % len(self.stretches)
            where = self.mapToGlobal(self.boxes()[self._current].bottomLeft().toPoint())
            QToolTip.showText(where, tooltip(self.stretches[self._current].explain()), self)
            self.update()
        elif self.stretches and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self.chosen.emit(self.stretches[self._current])
        else:
            super().keyPressEvent(event)
