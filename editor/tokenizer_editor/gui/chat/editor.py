"""An editor for a template or a conversation, with colours, line numbers, a marked line and token completion."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice

from PySide6.QtCore import QEvent, QMimeData, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QTextEdit, QWidget

from ...core import limits
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets import theme
from ..widgets.basics import claims_undo_key
from ..widgets.keys import sequences
from ..widgets.syntax import Inked, Language, inked_lines, style_of
from ..widgets.text import TextBox, Utf16
from ..widgets.token_picker import TokenCompleter

_MARKER_BEGUN = re.compile(r"""[<\[][^\s<>\[\]'"]*\Z""")
_WORD_BEGUN = re.compile(r"\w*\Z")
_SUGGESTIONS = 100
# Past this, colouring a text would cost more than it gives.
_LONGEST_COLOURED = 200_000


class _Highlighter(QSyntaxHighlighter):
    """It paints what the lexer found, by line number. A line that is being typed in keeps its last colours."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._lines: Sequence[Sequence[Inked]] = ()

    def show_lines(self, lines: Sequence[Sequence[Inked]]) -> None:
        self._lines, block = lines, self.document().firstBlock()
        while block.isValid():
            if block.userState() != self._mark(block.blockNumber()):
                self.rehighlightBlock(block)
            block = block.next()

    def _inks(self, number: int) -> Sequence[Inked]:
        return self._lines[number] if number < len(self._lines) else ()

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
                number = block.blockNumber() + 1
                painter.setPen(QColor(shade.error if number == editor.error_line else shade.muted))
                area = QRect(0, round(top), self.width() - 5, editor.fontMetrics().height())
                painter.drawText(area, Qt.AlignmentFlag.AlignRight, f"{'✕' * (number == editor.error_line)}{number}")
                block = block.next()


class CodeEdit(TextBox):
    """A template's Undo belongs to the document, which holds its history with everything else."""

    # The text is another than before. Qt's own signal also fires for new colours.
    edited = Signal()
    pasted = Signal()
    refused = Signal(str)

    def __init__(self, name: str, document: LiveDocument, language: Language, placeholder: str) -> None:
        super().__init__(name, placeholder)
        self.error_line: int | None = None
        self._document, self._language, self._jobs = document, language, LatestJob(self)
        self._text = ""
        self._matches: list[QTextEdit.ExtraSelection] = []
        self.setUndoRedoEnabled(language == "json")
        self.setAcceptDrops(False)  # A dropped file is for the window to open.
        self._highlighter, self._gutter = _Highlighter(self.document()), _Gutter(self)
        self._completer = TokenCompleter(self)
        self._completer.activated.connect(self._complete)
        self._begun = ""
        self.setViewportMargins(self.fontMetrics().horizontalAdvance("0000") + 4, 0, 0, 0)
        self.updateRequest.connect(lambda: self._gutter.update())
        self.textChanged.connect(self._on_change)
        theme.on_change(self._highlighter.rehighlight)
        theme.on_change(self._show_marks)

    def text(self) -> str:
        return self._text

    def _on_change(self) -> None:
        if (text := super().text()) != self._text:
            self._text = text
            self.colour()
            self.edited.emit()

    def colour(self) -> None:
        text = self._text[:_LONGEST_COLOURED]
        is_typed_chat = self._language == "json" and not text.lstrip().startswith(("[", "{"))
        snapshot = self._document.snapshot
        # A config with no ids knows its special tokens by name alone.
        tokens = chain(
            snapshot.table.by_content, () if snapshot.vocabulary else (*snapshot.roles.values(), *snapshot.listed)
        )
        self._jobs.submit(
            partial(inked_lines, None if is_typed_chat else self._language, text, tokens), self._highlighter.show_lines
        )

    def mark_error(self, line: int | None) -> None:
        self.error_line = line
        self._show_marks()

    def go_to_line(self, line: int) -> None:
        if (block := self.document().findBlockByNumber(line - 1)).isValid():
            self.setTextCursor(QTextCursor(block))
            self.centerCursor()

    def mark_matches(self, cursors: Sequence[QTextCursor]) -> None:
        self._matches = [_marked(cursor, theme.colours().tints[2]) for cursor in cursors]
        self._show_marks()

    def _show_marks(self) -> None:
        marks = []
        if self.error_line and (block := self.document().findBlockByNumber(self.error_line - 1)).isValid():
            marks.append(_marked(QTextCursor(block), theme.colours().difference_tint))
            marks[0].format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections([*marks, *self._matches])
        self._gutter.update()

    def _suggest(self, is_asked: bool) -> None:
        """Unasked, only once two characters of a marker are typed."""
        cursor = self.textCursor()
        cursor.setPosition(max(cursor.block().position(), cursor.position() - 80), QTextCursor.MoveMode.KeepAnchor)
        match = _MARKER_BEGUN.search(cursor.selectedText()) or (
            _WORD_BEGUN.search(cursor.selectedText()) if is_asked else None
        )
        self._begun = begun = match[0] if match else ""
        tokens = self._document.snapshot.table.by_content if match and (is_asked or len(begun) > 1) else ()
        fits = (name for name in tokens if name != begun and (name.startswith(begun) or (is_asked and begun in name)))
        found = list(islice((name for name in fits if name.strip() and name.isprintable()), _SUGGESTIONS))
        start = self.viewportMargins().left() - self.fontMetrics().horizontalAdvance(begun)
        self._completer.offer(found, self.cursorRect().translated(start, 0), selects_first=True)

    def _complete(self, name: str) -> None:
        cursor = self.textCursor()
        cursor.setPosition(cursor.position() - Utf16(self._begun).of(len(self._begun)), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(name)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_open = self._completer.view.isVisible()
        if is_open and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            event.ignore()  # The completer takes it.
        elif QKeySequence(event.keyCombination()) in sequences("Ctrl+Space"):
            self._suggest(is_asked=True)
        else:
            before = self._text, self.textCursor().position()
            super().keyPressEvent(event)
            if (self._text, self.textCursor().position()) != before and (
                is_open or (event.text() and event.text().isprintable())
            ):
                self._suggest(is_asked=False)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if (size := len(source.text())) > limits.PREVIEW_CHARACTERS:
            self.refused.emit(f"That is {size:,} characters; the limit is {limits.PREVIEW_CHARACTERS:,}.")
        else:
            super().insertFromMimeData(source)
            self.pasted.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.contentsRect()
        self._gutter.setGeometry(area.left(), area.top(), self.viewportMargins().left(), area.height())

    def event(self, event: QEvent) -> bool:
        is_for_document = claims_undo_key(event) and not self.isUndoRedoEnabled()
        return not is_for_document and super().event(event)


def _marked(cursor: QTextCursor, colour: str) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor = cursor
    selection.format.setBackground(QColor(colour))
    return selection
