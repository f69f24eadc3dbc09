"""A text box that tints each token. Only the tokens on screen are tinted, so its cost does not grow with the text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QResizeEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from ...model import limits
from .. import theme
from ..widgets import single_shot

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_MOST_TINTS = 4000
ADDED, DIFFERS = -1, -2


def plain_text(editor: QPlainTextEdit) -> str:
    """toPlainText() would turn no-break spaces into spaces."""
    return editor.document().toRawText().replace("\u2029", "\n")


class Utf16:
    """Offsets count code points; Qt counts UTF-16 units."""

    def __init__(self, text: str) -> None:
        self._points = [] if text.isascii() else [match.start() for match in _ASTRAL.finditer(text)]
        self._units = [point + index for index, point in enumerate(self._points)]

    def of(self, point: int) -> int:
        return point + bisect_left(self._points, point)

    def point_at(self, unit: int) -> int:
        return unit - bisect_left(self._units, unit)


class Spans(NamedTuple):
    """The stretches to tint. A long text has too many to make an object of each.

    `tokens` are places in `offsets`, in the text's order. `looks` has, for each, a tint's number, ADDED or DIFFERS.
    """

    offsets: Sequence[Sequence[int]] = ()
    tokens: Sequence[int] = ()
    looks: Sequence[int] = ()

    def start_of(self, token: int) -> int:
        return self.offsets[token][0]

    def holds(self, token: int) -> bool:
        return bisect_left(self.tokens, token) < bisect_right(self.tokens, token)

    def token_over(self, position: int) -> int | None:
        index = bisect_right(self.tokens, position, key=self.start_of) - 1
        return self.tokens[index] if index >= 0 and position < self.offsets[self.tokens[index]][1] else None


def next_tint(token_id: int, previous: int) -> int:
    """It follows the id and not the place, so an edit recolours, and repaints, only the tokens that it changes."""
    tints = len(theme.LIGHT.tints)
    return (token_id + (token_id % tints == previous)) % tints


class TintedText(QPlainTextEdit):
    hovered = Signal(object)
    token_clicked = Signal(int)
    refused = Signal(str)

    def __init__(self, name: str, placeholder: str = "", read_only: bool = False) -> None:
        super().__init__()
        self.spans = Spans()
        self._units = Utf16("")
        self._highlighted: int | None = None
        self._tints: list[QTextEdit.ExtraSelection] = []
        self.setAccessibleName(name)
        self.setPlaceholderText(placeholder)
        self.setReadOnly(read_only)
        self.setTabChangesFocus(True)
        self.setFont(theme.monospace())
        self.setMouseTracking(True)
        self.setAcceptDrops(False)  # A dropped file is for the window to open.
        self.setMinimumHeight(2 * self.fontMetrics().height() + 12)
        # Setting the tints can itself scroll or resize the view, and Qt crashes if they are set again meanwhile.
        self._tint_soon = single_shot(self, 0, self._tint)
        self.verticalScrollBar().valueChanged.connect(lambda: self._tint_soon.start())

    def text(self) -> str:
        return plain_text(self)

    def show_text(self, text: str) -> None:
        if text != self.text():
            self.setPlainText(text)

    def set_spans(self, spans: Spans, units: Utf16) -> None:
        self.spans, self._units, self._highlighted = spans, units, None
        self._tint()

    def highlight(self, token: int | None) -> None:
        if token != self._highlighted:
            self._highlighted = token
            self._apply()

    def _selections(self, styled: Iterable[tuple[int, QTextCharFormat]]) -> list[QTextEdit.ExtraSelection]:
        document, keep_anchor, found = self.document(), QTextCursor.MoveMode.KeepAnchor, []
        last, cursor = document.characterCount() - 1, QTextCursor(document)
        for token, style in styled:
            start, end = self.spans.offsets[token]
            cursor.setPosition(min(self._units.of(start), last))
            cursor.setPosition(min(self._units.of(end), last), keep_anchor)
            selection = QTextEdit.ExtraSelection()
            selection.cursor, selection.format = cursor, style
            found.append(selection)
        return found

    @staticmethod
    def _style(colour: str, underline: QTextCharFormat.UnderlineStyle | None = None) -> QTextCharFormat:
        style = QTextCharFormat()
        style.setBackground(QColor(colour))
        if underline:
            style.setUnderlineStyle(underline)
        return style

    def _points_on_screen(self) -> tuple[int, int]:
        """Whole lines, since with right-to-left text a line's ends need not be at its corners."""
        area = self.viewport().rect()
        corners = [self.cursorForPosition(QPoint(x, y)) for x in (0, area.right()) for y in (0, area.bottom())]
        top, bottom = (QTextCursor(pick(corners, key=QTextCursor.position)) for pick in (min, max))
        top.movePosition(QTextCursor.MoveOperation.StartOfLine)
        bottom.movePosition(QTextCursor.MoveOperation.EndOfLine)
        return self._units.point_at(top.position()), self._units.point_at(bottom.position())

    def _tint(self) -> None:
        self._tint_soon.stop()
        spans, shade, lines = self.spans, theme.colours(), QTextCharFormat.UnderlineStyle
        styles = dict(enumerate(map(self._style, shade.tints))) | {
            ADDED: self._style(shade.added_tint, lines.SingleUnderline),
            DIFFERS: self._style(shade.difference_tint, lines.WaveUnderline),
        }
        start, end = self._points_on_screen() if spans.tokens else (0, 0)
        first = max(bisect_left(spans.tokens, start, key=spans.start_of) - 1, 0)
        last = min(bisect_right(spans.tokens, end, key=spans.start_of), first + _MOST_TINTS)
        self._tints = self._selections((spans.tokens[i], styles[spans.looks[i]]) for i in range(first, last))
        self._apply()

    def _apply(self) -> None:
        lit, token = [], self._highlighted
        if token is not None and self.spans.holds(token):
            style = self._style(theme.colours().hover_tint, QTextCharFormat.UnderlineStyle.DotLine)
            lit = self._selections([(token, style)])
        self.setExtraSelections([*self._tints, *lit])

    def token_at(self, point: QPoint) -> int | None:
        cursor = self.cursorForPosition(point)
        caret = self.cursorRect(cursor)
        if not caret.top() <= point.y() <= caret.bottom():
            return None
        # The nearest caret position lies on either side of the character under the pointer.
        return self.spans.token_over(self._units.point_at(cursor.position()) - (point.x() < caret.x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self.token_at(event.position().toPoint()))
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        # A plain click in editable text only places the caret.
        asks = self.isReadOnly() or event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if (
            asks
            and not self.textCursor().hasSelection()
            and (token := self.token_at(event.position().toPoint())) is not None
        ):
            self.token_clicked.emit(token)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)
        super().leaveEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._tint_soon.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "_tint_soon"):
            self._tint_soon.start()
        super().changeEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        kept = len(self.text()) - len(self.textCursor().selectedText())
        if (size := kept + len(source.text())) > limits.PREVIEW_CHARACTERS:
            self.refused.emit(f"That would be {size:,} characters; the preview takes {limits.PREVIEW_CHARACTERS:,}.")
        else:
            super().insertFromMimeData(source)
