"""A text box for code, with colours, line numbers, a marked line and marked matches."""

from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QTextEdit, QWidget

from ..live.jobs import LatestJob
from . import theme
from .syntax import Inked, Language, inked_lines, style_of
from .text import TextBox, Utf16

# Past this, colouring a text would cost more than it gives.
_LONGEST_COLOURED = 200_000


class _Highlighter(QSyntaxHighlighter):
    """It paints what the lexer found, by line number. A line that is being typed in keeps its last colours."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self.lines: Sequence[Sequence[Inked]] = ()

    def show_lines(self, lines: Sequence[Sequence[Inked]]) -> None:
        self.lines, block = lines, self.document().firstBlock()
        while block.isValid():
            if block.userState() != self._mark(block.blockNumber()):
                self.rehighlightBlock(block)
            block = block.next()

    def _inks(self, number: int) -> Sequence[Inked]:
        return self.lines[number] if number < len(self.lines) else ()

    def _mark(self, number: int) -> int:
        return hash(tuple(self._inks(number))) % 2**30

    def highlightBlock(self, text: str) -> None:
        shade, units, number = theme.colours(), Utf16(text), self.currentBlock().blockNumber()
        for start, end, ink in self._inks(number):
            self.setFormat(units.of(start), units.of(end) - units.of(start), style_of(ink, shade))
        self.setCurrentBlockState(self._mark(number))


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEdit") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, shade, block = self._editor, theme.colours(), self._editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(shade.alternate))
            while (
                block.isValid()
                and (top := editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top())
                < self.height()
            ):
                number = block.blockNumber() + editor.first_line
                painter.setPen(QColor(shade.error if number == editor.error_line else shade.muted))
                area = QRect(0, round(top), self.width() - 5, editor.fontMetrics().height())
                painter.drawText(area, Qt.AlignmentFlag.AlignRight, f"{'✕' * (number == editor.error_line)}{number}")
                block = block.next()


class CodeEdit(TextBox):
    """`first_line` is the number of its first line, where it shows only a part of a text."""

    # The text is another than before. Qt's own signal also fires for new colours.
    edited = Signal()

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__(name, placeholder)
        self.error_line: int | None = None
        self.first_line = 1
        self._text, self._is_replacing, self._jobs = "", False, LatestJob(self)
        self._matches: list[QTextEdit.ExtraSelection] = []
        self.setAcceptDrops(False)  # A dropped file is for the window to open.
        self._highlighter, self._gutter = _Highlighter(self.document()), _Gutter(self)
        self.fit_gutter(999)
        self.updateRequest.connect(lambda: self._gutter.update())
        self.textChanged.connect(self._on_change)
        theme.on_change(self._highlighter.rehighlight)
        theme.on_change(self._show_marks)

    def inks(self) -> tuple[Language | None, Iterable[str]]:
        """The text's language, and the tokens to pick out in it."""
        raise NotImplementedError

    def text(self) -> str:
        return self._text

    def _on_change(self) -> None:
        if not self._is_replacing and (text := super().text()) != self._text:
            self._text = text
            self.colour()
            self.edited.emit()

    def colour(self) -> None:
        language, tokens = self.inks()
        self._jobs.submit(
            partial(inked_lines, language, self._text[:_LONGEST_COLOURED], tokens), self._highlighter.show_lines
        )

    def show_coloured(self, text: str) -> None:
        """Put in a short text with its colours at once. It does not count as edited."""
        language, tokens = self.inks()
        self._jobs.drop()
        self._text, self._matches, self._highlighter.lines = text, [], inked_lines(language, text, tokens)
        self._is_replacing = True
        self.setPlainText(text)
        self._is_replacing = False
        self._show_marks()

    def fit_gutter(self, last_line: int) -> None:
        width = self.fontMetrics().horizontalAdvance("0" * (len(str(max(last_line, 999))) + 1)) + 8
        self.setViewportMargins(width, 0, 0, 0)
        self._place_gutter()

    def mark_error(self, line: int | None) -> None:
        self.error_line = line
        self._show_marks()

    def go_to_line(self, line: int) -> None:
        if (block := self.document().findBlockByNumber(line - self.first_line)).isValid():
            self.setTextCursor(QTextCursor(block))
            self.centerCursor()

    def mark_matches(self, cursors: Sequence[QTextCursor]) -> None:
        self._matches = [_marked(cursor, theme.colours().tints[2]) for cursor in cursors]
        self._show_marks()

    def _show_marks(self) -> None:
        marks = []
        if (
            self.error_line
            and (block := self.document().findBlockByNumber(self.error_line - self.first_line)).isValid()
        ):
            marks.append(_marked(QTextCursor(block), theme.colours().difference_tint))
            marks[0].format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections([*marks, *self._matches])
        self._gutter.update()

    def _place_gutter(self) -> None:
        area = self.contentsRect()
        self._gutter.setGeometry(area.left(), area.top(), self.viewportMargins().left(), area.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()


def _marked(cursor: QTextCursor, colour: str) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor = cursor
    selection.format.setBackground(QColor(colour))
    return selection
