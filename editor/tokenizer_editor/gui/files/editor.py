"""Typing in a file. Whatever may reach past the loaded part, such as Undo or Select all, is done on the buffer."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication

from ...core.values import changed_part
from ..widgets.basics import claims_undo_key
from .view import TO_SHOWN, TO_TRUE, FileView

_Key = QKeySequence.StandardKey
_MOVING_KEYS = range(Qt.Key.Key_Home, Qt.Key.Key_PageDown + 1)
_TO_START = (_Key.MoveToStartOfDocument, _Key.SelectStartOfDocument)
_TO_END = (_Key.MoveToEndOfDocument, _Key.SelectEndOfDocument)


class FileEdit(FileView):
    # The buffer has changed.
    typed = Signal()
    # A key would have changed a text that is read only.
    blocked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setTabChangesFocus(False)
        self.edited.connect(self._take_typing)
        self._commands: dict[QKeySequence.StandardKey, Callable[[], object]] = {
            _Key.Cut: partial(self._copy, cuts=True),
            _Key.Copy: self._copy,
            _Key.Paste: lambda: self.insertFromMimeData(QApplication.clipboard().mimeData()),
            _Key.SelectAll: lambda: self.load(self.top, (0, self._size)),
        }
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for text, command in zip(("Cut", "Copy", "Paste", "Select all"), self._commands.values(), strict=True):
            self.addAction(text).triggered.connect(lambda _=False, command=command: command())

    def _take_typing(self) -> None:
        assert self.buffer
        start, old_end, new_end = changed_part(self._part.translate(TO_SHOWN), self._text)
        new, place = self._text[start:new_end].translate(TO_TRUE), self._start + len(self._part[:start].encode())
        self.buffer.replace(place, place + len(self._part[start:old_end].encode()), new.encode())
        self._part = self._part[:start] + new + self._part[old_end:]
        self._end = self._start + len(self._part.encode())
        self.typed.emit()

    def replace_selection(self, text: str) -> None:
        if self.buffer is None or self.isReadOnly():
            self.blocked.emit()
            return
        start, end = sorted(self.selection)
        self.buffer.replace(start, end, new := text.encode(errors="replace"))
        self._after_edit(start + len(new))

    def _after_edit(self, place: int) -> None:
        self.select((place, place))
        self.typed.emit()

    def revert(self) -> None:
        """Redo brings the typing back."""
        if self.buffer and (places := [self.buffer.undo() for _ in range(len(self.buffer.done))]):
            self._after_edit(places[-1])

    def _copy(self, cuts: bool = False) -> None:
        if text := self.createMimeDataFromSelection().text():
            QApplication.clipboard().setText(text)
            if cuts:
                self.replace_selection("")

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source and source.text():
            self.replace_selection(source.text().replace("\r\n", "\n"))

    def createMimeDataFromSelection(self) -> QMimeData:
        (start, end), data = sorted(self.selection), QMimeData()
        data.setText(self.buffer.data[start:end].decode() if self.buffer else "")
        return data

    def _steps_for(self, event: QKeyEvent) -> Sequence[object]:
        return (self.buffer.done if event.matches(_Key.Undo) else self.buffer.undone) if self.buffer else ()

    def event(self, event: QEvent) -> bool:
        # With nothing typed, Undo is meant for the document.
        is_for_document = isinstance(event, QKeyEvent) and claims_undo_key(event) and not self._steps_for(event)
        return not is_for_document and super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.buffer is None or event.key() == Qt.Key.Key_Escape:
            event.ignore()
        elif command := next((run for keys, run in self._commands.items() if event.matches(keys)), None):
            command()
        elif event.matches(_Key.Undo) or event.matches(_Key.Redo):
            if self._steps_for(event):
                self._after_edit(self.buffer.undo() if event.matches(_Key.Undo) else self.buffer.redo())
        elif event.key() == Qt.Key.Key_Tab and not self.isReadOnly():
            self.replace_selection("  " if self.buffer.file.name.endswith((".json", ".jinja")) else "\t")
        elif any(map(event.matches, (*_TO_START, *_TO_END))):
            place = self._size * any(map(event.matches, _TO_END))
            self.select((self.selection[0] if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else place, place))
        else:
            self._press_at_cursor(event)

    def _press_at_cursor(self, event: QKeyEvent) -> None:
        is_enter, text = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter), event.text() * event.text().isprintable()
        is_changing = is_enter or bool(text) or event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete)
        if self._far_position is not None and (is_changing or event.key() in _MOVING_KEYS):
            self.select(self.selection)
        if is_changing and (self.isReadOnly() or self._far_anchor is not None):
            self.replace_selection("\n" if is_enter else text)
        elif is_enter:
            line = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
            self.insertPlainText("\n" + line[: len(line) - len(line.lstrip(" \t"))])
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)
