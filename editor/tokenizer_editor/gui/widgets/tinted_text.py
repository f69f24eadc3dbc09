"""A text box that tints each token. Only the tokens on screen are tinted, so its cost does not grow with the text."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QMimeData, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen

from ...core import limits
from . import theme
from .spans import ADDED, DIFFERS, LIT, TRAINED_ADDED, PlacedSpans, Spans, fills
from .text import TextBox, Utf16
from .text_lines import lines_between

_UNDERLINED = (ADDED, TRAINED_ADDED, DIFFERS, LIT)


def _underline(painter: QPainter, box: QRect, look: int) -> None:
    """Mark a tinted token with a line too, so that colour is not the only sign."""
    left, right, floor = box.left(), box.right(), box.bottom()
    if look in (ADDED, TRAINED_ADDED):
        painter.drawLine(left, floor - 1, right, floor - 1)
    elif look == DIFFERS:
        painter.drawPoints([QPoint(x, floor - abs(x % 4 - 2)) for x in range(left, right + 1)])
    else:
        painter.drawPoints([QPoint(x, floor - 1) for x in range(left, right + 1, 2)])


class TintedText(TextBox):
    """It paints the tints itself, since Qt draws a whole line again for each of its own extra selections."""

    hovered = Signal(object)
    token_clicked = Signal(int)
    refused = Signal(str)

    def __init__(self, name: str, placeholder: str = "", read_only: bool = False) -> None:
        super().__init__(name, placeholder, read_only)
        self.set_spans(Spans(), Utf16(""))
        self.setMouseTracking(True)
        self.setAcceptDrops(False)  # A dropped file is for the window to open.
        self.setMinimumHeight(2 * self.fontMetrics().height() + 12)
        self.document().contentsChange.connect(self._follow_edit)

    def set_spans(self, spans: Spans, units: Utf16) -> None:
        self._spans = PlacedSpans(spans, units, self.document().characterCount() - 1)
        self._boxed, self._tinted_text = spans.boxed, self.text()
        self._highlighted: int | None = None
        self.viewport().update()

    def highlight(self, token: int | None) -> None:
        if token != self._highlighted:
            self._highlighted = token
            self.viewport().update()

    def _follow_edit(self, position: int, _removed: int, added: int) -> None:
        if self.text() == self._tinted_text:  # The same text brings no new spans.
            self._spans.forget_edits()
        else:
            self._spans.follow_edit(position, added, self.document().characterCount() - 1)

    def _boxes(self, top: int, bottom: int) -> Iterator[tuple[int, int, QRect]]:
        for line in lines_between(self, top, bottom):
            for token, look, start, end in self._spans.between(line.start, line.end):
                for box in line.boxes(start, end):
                    yield token, LIT if token == self._highlighted else look, box

    def paintEvent(self, event: QPaintEvent) -> None:
        shade = theme.colours()
        colours = {look: QColor(name) for look, name in fills(shade).items()}
        # The pieces of one character share its box, so the lit one goes on top.
        boxes = sorted(self._boxes(event.rect().top(), event.rect().bottom()), key=lambda each: each[1] == LIT)
        with QPainter(self.viewport()) as painter:
            painter.setPen(self.palette().text().color())
            for _, look, box in boxes:
                painter.fillRect(box, colours[look])
                if look in _UNDERLINED:
                    _underline(painter, box, look)
            painter.setPen(QPen(QColor(shade.error), 2))
            for token, _, box in boxes:
                if token in self._boxed:
                    painter.drawRect(box.adjusted(0, 1, 0, -1))
        super().paintEvent(event)

    def token_at(self, point: QPoint) -> int | None:
        return max((token for token, _, box in self._boxes(point.y(), point.y()) if box.contains(point)), default=None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self.token_at(event.position().toPoint()))
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        # A plain click only places the caret.
        asks = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if (
            asks
            and not self.textCursor().hasSelection()
            and (token := self.token_at(event.position().toPoint())) is not None
        ):
            self.token_clicked.emit(token)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)
        super().leaveEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        kept = len(self.text()) - len(self.textCursor().selectedText())
        if (size := kept + len(source.text())) > limits.PREVIEW_CHARACTERS:
            self.refused.emit(f"That would be {size:,} characters; the preview takes {limits.PREVIEW_CHARACTERS:,}.")
        else:
            super().insertFromMimeData(source)
