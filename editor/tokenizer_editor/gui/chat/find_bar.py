"""Find and replace in the template. A token's case is data, so the search keeps to it."""

import re
from bisect import bisect_left
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QWidget

from ..widgets.basics import IconButton, LineEdit, button, column, row
from ..widgets.search_bar import SearchBar
from ..widgets.text import Utf16
from .editor import ChatEdit

_MOST_MARKED = 500


class FindBar(QWidget):
    def __init__(self, editor: ChatEdit) -> None:
        super().__init__()
        self._editor = editor
        self._spans: list[tuple[int, int]] = []
        self.search, self.replacement = SearchBar("Find in the template"), LineEdit("Replace with", "Replace with")
        self.replace, self.replace_all = button("Replace", self._replace), button("Replace all", self._replace_all)
        finding = row(self.search, IconButton("close", "Close (Escape)", self._close), grow=self.search)
        self.setLayout(column(finding, row(self.replacement, self.replace, self.replace_all, grow=self.replacement)))
        for first, second in pairwise((self.search.input, self.replacement, self.replace, self.replace_all)):
            self.setTabOrder(first, second)
        self.search.input.textChanged.connect(lambda: self._step(0))
        self.search.stepped.connect(self._step)
        self.replacement.returnPressed.connect(self._replace)
        editor.edited.connect(self._find)
        self.hide()

    def begin(self, text: str | None = None) -> None:
        """With the editor's selection, unless a text is given."""
        self.show()
        selected = self._editor.textCursor().selectedText()
        self.search.input.setText(text or (selected if selected.isprintable() else "") or self.search.input.text())
        self._step(0)
        self.search.begin()

    def _find(self) -> None:
        text, query = self._editor.text(), "" if self.isHidden() else self.search.input.text()
        units = Utf16(text)
        found = re.finditer(re.escape(query), text) if query else ()
        self._spans = [(units.of(match.start()), units.of(match.end())) for match in found]
        self._editor.mark_matches([self._cursor(span) for span in self._spans[:_MOST_MARKED]])
        self.search.show_count(min(self._place(), len(self._spans) - 1), len(self._spans))
        for each in (self.replace, self.replace_all):
            each.setEnabled(bool(self._spans))

    def _place(self) -> int:
        """That of the first match from the selection's start on."""
        return bisect_left(self._spans, (self._editor.textCursor().selectionStart(), 0))

    def _cursor(self, span: tuple[int, int]) -> QTextCursor:
        cursor = QTextCursor(self._editor.document())
        cursor.setPosition(span[0])
        cursor.setPosition(span[1], QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _is_on_match(self) -> bool:
        cursor = self._editor.textCursor()
        return (cursor.selectionStart(), cursor.selectionEnd()) in self._spans

    def _step(self, by: int) -> None:
        self._find()
        if self._spans:
            place = (self._place() + (by if by < 0 or self._is_on_match() else 0)) % len(self._spans)
            self._editor.setTextCursor(self._cursor(self._spans[place]))
            self.search.show_count(place, len(self._spans))

    def _replace(self) -> None:
        if self._is_on_match():
            self._editor.insertPlainText(self.replacement.text())
        self._step(0)

    def _replace_all(self) -> None:
        whole, spans = self._editor.textCursor(), self._spans
        whole.beginEditBlock()
        for span in reversed(spans):
            self._cursor(span).insertText(self.replacement.text())
        whole.endEditBlock()
        self.search.count.setText(f"{len(spans):,} replaced")
        self.search.input.setFocus()

    def _close(self) -> None:
        self.hide()
        self._find()
        self._editor.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)
