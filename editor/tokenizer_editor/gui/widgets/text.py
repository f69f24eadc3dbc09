"""The text box that the others build on, and turning Python's offsets into Qt's."""

import re
from bisect import bisect_left

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QPlainTextEdit

from . import theme
from .basics import claims_export_key

ESCAPES_HELP = (
    "Type \\n for a newline, \\t for a tab, \\uXXXX for any character and \\\\ for a backslash. ␣ is a space."
)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    """Turns a text's offsets, which count code points, into Qt's positions, which count UTF-16 units."""

    def __init__(self, text: str) -> None:
        self._points = [] if text.isascii() else [match.start() for match in _ASTRAL.finditer(text)]

    def of(self, point: int) -> int:
        return point + bisect_left(self._points, point)


class TextBox(QPlainTextEdit):
    """A box for several lines of plain text. Tab leaves it."""

    def __init__(self, name: str, placeholder: str = "", read_only: bool = False, mono: bool = True) -> None:
        super().__init__(placeholderText=placeholder, readOnly=read_only, tabChangesFocus=True)
        self.setAccessibleName(name)
        if mono:
            self.setFont(theme.monospace())

    def event(self, event: QEvent) -> bool:
        return not claims_export_key(event) and super().event(event)

    def text(self) -> str:
        """toPlainText() would turn no-break spaces into spaces."""
        return self.document().toRawText().replace("\u2029", "\n")

    def show_text(self, text: str) -> None:
        """Replace the text without jumping back to the top."""
        if text != self.text():
            position = self.verticalScrollBar().value()
            self.setPlainText(text)
            self.verticalScrollBar().setValue(position)
