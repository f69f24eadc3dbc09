"""A Jinja editor with highlighting, line numbers and a marked error line."""

import re

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from ...model.template import STRING
from ...model.vocabulary import MARKER
from ..widgets import theme
from ..widgets.basics import claims_export_key, claims_undo_key
from ..widgets.text import Utf16, plain_text

_OPENING = re.compile(r"\{[{%#]")
_INSIDE = re.compile(
    rf"(?P<string>{STRING})|(?P<end>[%}}]\}})|\b(?P<keyword>(?:end)?(?:if|for|set|macro|generation)|elif|else|in|not|and|or|is)\b"
)
_TEXT, _CODE, _COMMENT = -1, 1, 2


def _style(colour: str, bold: bool = False) -> QTextCharFormat:
    style = QTextCharFormat()
    style.setForeground(QColor(colour))
    if bold:
        style.setFontWeight(QFont.Weight.Bold)
    return style


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        shade, units = theme.colours(), Utf16(text)
        code = "#8ab8ff" if shade is theme.DARK else shade.accent

        def paint(start: int, end: int, style: QTextCharFormat) -> None:
            self.setFormat(units.of(start), units.of(end) - units.of(start), style)

        state, position = self.previousBlockState(), 0
        while position < len(text):
            if state == _COMMENT:
                end = text.find("#}", position)
                stop, state = (len(text), _COMMENT) if end < 0 else (end + 2, _TEXT)
                paint(position, stop, _style(shade.muted))
            elif state == _CODE:
                match = _INSIDE.search(text, position)
                stop = match.end() if match else len(text)
                paint(position, stop, _style(code))
                if match and not match["end"]:
                    paint(
                        match.start(),
                        stop,
                        _style(shade.good) if match["string"] else _style(code, bold=True),
                    )
                state = _TEXT if match and match["end"] else _CODE
            elif match := _OPENING.search(text, position):
                stop, state = match.start(), _COMMENT if match[0] == "{#" else _CODE
            else:
                break
            position = stop
        for marker in MARKER.finditer(text):
            paint(*marker.span(), _style(shade.warning, bold=True))
        self.setCurrentBlockState(state)


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEdit") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, painter, shade = self._editor, QPainter(self), theme.colours()
        painter.fillRect(self.rect(), QColor(shade.alternate))
        block = editor.firstVisibleBlock()
        while (
            block.isValid()
            and (top := editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top()) < self.height()
        ):
            number = block.blockNumber() + 1
            painter.setPen(QColor(shade.error if number == editor.error_line else shade.muted))
            area = QRect(0, round(top), self.width() - 5, editor.fontMetrics().height())
            painter.drawText(area, Qt.AlignmentFlag.AlignRight, f"{'✕' if number == editor.error_line else ''}{number}")
            block = block.next()
        painter.end()


class CodeEdit(QPlainTextEdit):
    """Undo belongs to the document, which holds the template's history with everything else."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.error_line: int | None = None
        self.setAccessibleName(name)
        self.setFont(theme.monospace())
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self._highlighter = _Highlighter(self.document())
        self._gutter = _Gutter(self)
        self.setViewportMargins(self.fontMetrics().horizontalAdvance("00000") + 4, 0, 0, 0)
        self.updateRequest.connect(lambda: self._gutter.update())

    def text(self) -> str:
        return plain_text(self)

    def mark_error(self, line: int | None) -> None:
        self.error_line, selections = line, []
        if line and (block := self.document().findBlockByNumber(line - 1)).isValid():
            selection = QTextEdit.ExtraSelection()
            selection.cursor = QTextCursor(block)
            selection.format.setBackground(QColor(theme.colours().difference_tint))
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            selections.append(selection)
        self.setExtraSelections(selections)
        self._gutter.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.contentsRect()
        self._gutter.setGeometry(area.left(), area.top(), self.viewportMargins().left(), area.height())

    def event(self, event: QEvent) -> bool:
        if claims_undo_key(event) or claims_export_key(event):
            event.ignore()
            return False
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "_gutter"):
            self._highlighter.rehighlight()
        return super().event(event)
