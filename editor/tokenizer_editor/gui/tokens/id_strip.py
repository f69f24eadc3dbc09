"""A picture of the id space."""

from itertools import accumulate

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from ...core.snapshot.id_space import KIND_NAMES, Stretch, StretchKind
from ..widgets import theme
from ..widgets.basics import tooltip

_SLIVER, _PADDING, _MOST_NAMED = 5, 6, 16
# A kind that is not plain has a pattern as well as a colour.
_PATTERNS: dict[StretchKind, Qt.BrushStyle] = {
    "reserved": Qt.BrushStyle.BDiagPattern,
    "unknown": Qt.BrushStyle.DiagCrossPattern,
}


def _fill(kind: StretchKind) -> QColor:
    shade = theme.colours()
    fills = {"base": shade.line, "added": shade.tints[0], "reserved": shade.tints[2], "unsaved": shade.added_tint}
    return QColor(fills.get(kind, shade.base))


def _captions(stretch: Stretch) -> tuple[str, str]:
    kind = KIND_NAMES[stretch.kind]
    remark = (
        "no row yet" if stretch.overflows else kind if stretch.kind == "unsaved" and kind not in stretch.name else ""
    )
    return stretch.name, stretch.span + (f" · {remark}" if remark else "")


class IdStrip(QWidget):
    """Each stretch with its name and its ids. Where there is no room to name all, the smallest are slivers."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.stretches: list[Stretch] = []
        self._current = 0
        self.setAccessibleName("Id space")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        self.setFixedHeight(2 * self.fontMetrics().height() + 6)

    def show_stretches(self, stretches: list[Stretch]) -> None:
        self.stretches = stretches
        self._current = min(self._current, max(len(stretches) - 1, 0))
        self.setAccessibleDescription(" ".join(stretch.explain() for stretch in stretches[:20]))
        self.update()

    def boxes(self) -> list[QRectF]:
        """The room that the names leave goes by the cube root of the sizes, so that one id shows beside 250,000."""
        stretches, measure = self.stretches, self.fontMetrics().horizontalAdvance
        sizes = [stretch.end - stretch.start for stretch in stretches]
        widths = [min(_SLIVER, self.width() / (3 * len(stretches)))] * len(stretches) if stretches else []
        room, named = self.width() - sum(widths), []
        by_weight = sorted(range(len(sizes)), key=lambda i: (not stretches[i].overflows, -sizes[i]))
        for index in by_weight[:_MOST_NAMED]:
            if (
                more := min(max(map(measure, _captions(stretches[index]))), 190) + 2 * _PADDING + 4 - widths[index]
            ) <= room:
                widths[index], room = widths[index] + more, room - more
                named.append(index)
        total = sum(sizes[index] ** (1 / 3) for index in named)
        for index in named:
            widths[index] += room * sizes[index] ** (1 / 3) / total
        return [
            QRectF(left, 0, width, self.height())
            for left, width in zip(accumulate(widths, initial=0.0), widths, strict=False)
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        shade, metrics = theme.colours(), self.fontMetrics()
        with QPainter(self) as painter:
            for index, (stretch, whole) in enumerate(zip(self.stretches, self.boxes(), strict=True)):
                box = whole.adjusted(0, 0, -min(2, whole.width() / 3), 0)
                painter.fillRect(box, _fill(stretch.kind))
                if stretch.kind in _PATTERNS:
                    ink = QColor(shade.muted)
                    ink.setAlpha(45)
                    painter.fillRect(box, QBrush(ink, _PATTERNS[stretch.kind]))
                if stretch.overflows:
                    painter.fillRect(QRectF(box.left(), box.bottom() - 2, box.width(), 2), QColor(shade.error))
                for line, text in enumerate(_captions(stretch) if box.width() > 3 * _PADDING else ()):
                    painter.setPen(QColor(shade.text))
                    painter.setOpacity(0.75 if line else 1)
                    shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(box.width()) - 2 * _PADDING)
                    painter.drawText(
                        round(box.left()) + _PADDING, 2 + metrics.ascent() + line * metrics.height(), shown
                    )
                painter.setOpacity(1)
                if self.hasFocus() and index == self._current:
                    painter.setPen(QPen(QColor(shade.accent), 2))
                    painter.drawRect(box.adjusted(1, 1, -1, -1))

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
        if (index := self._at(event.position().x())) is not None:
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
