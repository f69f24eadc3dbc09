"""An editor for a template or a conversation, which completes the names of tokens."""

import re
from collections.abc import Iterable
from itertools import chain, islice

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QTextCursor,
)

from ...core import limits
from ..live.document import LiveDocument
from ..widgets.basics import claims_undo_key
from ..widgets.code_edit import CodeEdit
from ..widgets.keys import sequences
from ..widgets.syntax import Language
from ..widgets.text import Utf16
from ..widgets.token_picker import TokenCompleter

_MARKER_BEGUN = re.compile(r"""[<\[][^\s<>\[\]'"]*\Z""")
_WORD_BEGUN = re.compile(r"\w*\Z")
_SUGGESTIONS = 100


class ChatEdit(CodeEdit):
    """A template's Undo belongs to the document, which holds its history with everything else."""

    pasted = Signal()
    refused = Signal(str)

    def __init__(self, name: str, document: LiveDocument, language: Language, placeholder: str) -> None:
        super().__init__(name, placeholder)
        self._document, self._language = document, language
        self.setUndoRedoEnabled(language == "json")
        self._completer = TokenCompleter(self)
        self._completer.activated.connect(self._complete)
        self._begun = ""

    def inks(self) -> tuple[Language | None, Iterable[str]]:
        is_typed_chat = self._language == "json" and not self._text.lstrip().startswith(("[", "{"))
        snapshot = self._document.snapshot
        # A config with no ids knows its special tokens by name alone.
        by_name = () if snapshot.vocabulary else (*snapshot.roles.values(), *snapshot.listed)
        return None if is_typed_chat else self._language, chain(snapshot.table.by_content, by_name)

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

    def event(self, event: QEvent) -> bool:
        is_for_document = claims_undo_key(event) and not self.isUndoRedoEnabled()
        return not is_for_document and super().event(event)
