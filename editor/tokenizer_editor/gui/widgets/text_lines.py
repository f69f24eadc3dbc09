"""Where the letters of a text box are on screen."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QTextBlock, QTextCursor, QTextLine
from PySide6.QtWidgets import QPlainTextEdit

from .text import Utf16

# Qt has no glyph for a tab, nor for the whitespace at which it breaks a line.
_BLANKS = re.compile(r"\t|[^\S\xa0]+\Z")


class ScreenLine:
    """One line as wrapped. `start` and `end` are positions in the document; a paragraph's last takes in its break."""

    def __init__(self, editor: QPlainTextEdit, block: QTextBlock, line: QTextLine, origin: QPointF) -> None:
        self._line, self._block, self._offset = line, block, block.position()
        self._left, self._top, self._height = origin.x(), round(origin.y() + line.y()), round(line.height())
        self._space = editor.fontMetrics().horizontalAdvance(" ")
        layout = block.layout()
        self.start = self._offset + line.textStart()
        length = line.textLength() + (line.lineNumber() == layout.lineCount() - 1)
        # Spaces and invisible characters never wrap, so a line can hold more of them than it has pixels.
        self.end = self.start + min(length, editor.viewport().width())
        if layout.preeditAreaText():  # An input method's draft is laid out, but is not in the document yet.
            self.end = max(min(self.end, self._offset + layout.preeditAreaPosition()), self.start)
        self._blanks: dict[int, QRect] = {}
        self._measure_blanks()

    def _text(self) -> str:
        cursor, last = QTextCursor(self._block), self._block.document().characterCount() - 1
        cursor.setPosition(min(self.start, last))
        cursor.setPosition(min(self.end, last), QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText()

    def _measure_blanks(self) -> None:
        units = Utf16(text := self._text())
        for match in _BLANKS.finditer(text):
            first = self.start + units.of(match.start())
            carets = map(self._caret_at, range(first, first + len(match[0]) + 1))
            for blank, (before, after) in enumerate(pairwise(carets), first):
                self._blanks[blank] = self._box(before, before + self._break_width() if after == before else after)
                if after == before and match.end() == len(text):  # The caret stops at a break, and at the edge.
                    self.end = blank + 1
                    return

    def _break_width(self) -> int:
        return -self._space if self._block.textDirection() == Qt.LayoutDirection.RightToLeft else self._space

    def _caret_at(self, position: int) -> float:
        return cast(tuple[float, int], self._line.cursorToX(position - self._offset))[0]

    def _box(self, one: float, other: float) -> QRect:
        left, right = sorted((round(self._left + one), round(self._left + other)))
        return QRect(left, self._top, right - left, self._height)

    def boxes(self, start: int, end: int) -> Iterator[QRect]:
        """Several where the direction or the font changes. Caret positions alone would be wrong there."""
        for run in self._line.glyphRuns(start - self._offset, end - start):
            box = run.boundingRect()
            yield self._box(box.left(), box.right())
        yield from (self._blanks[position] for position in range(start, end) if position in self._blanks)


def lines_between(editor: QPlainTextEdit, top: int, bottom: int) -> Iterator[ScreenLine]:
    """By the viewport's rows of pixels. One paragraph can have thousands of lines, so they are bisected."""
    block = editor.firstVisibleBlock()
    origin = editor.blockBoundingGeometry(block).topLeft() + editor.contentOffset()
    while block.isValid() and origin.y() <= bottom:
        height, layout = editor.blockBoundingRect(block).height(), block.layout()
        numbers = range(layout.lineCount())
        first = bisect_left(numbers, top + 1 - origin.y(), key=lambda number: layout.lineAt(number).rect().bottom())
        for line in map(layout.lineAt, numbers[first:]):
            if origin.y() + line.y() > bottom:
                return
            yield ScreenLine(editor, block, line, origin)
        block, origin = block.next(), origin + QPointF(0, height)
