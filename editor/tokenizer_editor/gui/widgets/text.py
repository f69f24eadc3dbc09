"""Text as Qt holds it, against text as Python does."""

import re
from bisect import bisect_left

from PySide6.QtWidgets import QPlainTextEdit

ESCAPES_HELP = (
    "Type \\n for a newline, \\t for a tab, \\uXXXX for any character and \\\\ for a backslash. ␣ is a space."
)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    """Offsets count code points; Qt counts UTF-16 units."""

    def __init__(self, text: str) -> None:
        self._points = [] if text.isascii() else [match.start() for match in _ASTRAL.finditer(text)]

    def of(self, point: int) -> int:
        return point + bisect_left(self._points, point)


def plain_text(editor: QPlainTextEdit) -> str:
    """toPlainText() would turn no-break spaces into spaces."""
    return editor.document().toRawText().replace("\u2029", "\n")
