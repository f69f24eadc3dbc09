"""Inputs that make an edit when they are left, and show a refusal where it was typed."""

from collections.abc import Callable
from itertools import chain, islice

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from ...model.errors import EditorError
from ...model.escapes import escape
from .. import theme
from ..document import Document
from ..tables.delegates import ESCAPES_HELP
from ..widgets import LineEdit, Message, claims_undo_key

_SUGGESTIONS = 200


class Field(QObject):
    """`apply` gets the typed text, and raises to refuse it. The text then stays, with the reason, until Escape."""

    def __init__(self, edit: QLineEdit, message: Message, apply: Callable[[str], None]) -> None:
        super().__init__(edit)
        self.edit, self.message = edit, message
        self._apply = apply
        self._shown = ""
        self._busy = False
        edit.editingFinished.connect(self.commit)
        revert = edit.addAction(theme.icon("undo"), QLineEdit.ActionPosition.TrailingPosition)
        revert.setText("Revert")
        revert.setShortcut(Qt.Key.Key_Escape)
        revert.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        revert.setVisible(False)
        revert.triggered.connect(lambda: self.show(self._shown, force=True))
        edit.textChanged.connect(lambda text: revert.setVisible(text != self._shown))
        self._revert = revert
        edit.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # With nothing typed, Undo is meant for the document.
        return claims_undo_key(event) and self.edit.text() == self._shown

    def show(self, text: str, force: bool = False) -> None:
        if force or self._busy or text != self._shown:
            self._shown = text
            self.edit.setText(text)
            self.edit.setCursorPosition(0)
            self._revert.setVisible(False)
            self.message.say("")

    def commit(self) -> bool:
        if self._busy or self.edit.text() == self._shown:
            return True
        self._busy = True
        try:
            self._apply(self.edit.text())
        except EditorError as error:
            self.message.say(str(error))
            return False
        finally:
            self._busy = False
        self.show(self._shown, force=True)
        return True


class TokenPicker(LineEdit):
    """A token's name in escaped form, completed from the added tokens and then the base vocabulary."""

    def __init__(self, name: str, placeholder: str, tip: str, document: Document) -> None:
        super().__init__(name, placeholder, f"{tip}\n{ESCAPES_HELP}", mono=True)
        self._document = document
        self._names = QStringListModel(self)
        self._completer = QCompleter(self._names, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setWidget(self)
        self._completer.activated.connect(self._picked)
        self.textEdited.connect(self._suggest)
        self._browse = self.addAction(theme.icon("choose"), QLineEdit.ActionPosition.TrailingPosition)
        self._browse.setText("Choose a token")
        self._browse.triggered.connect(lambda: self._suggest(""))

    def popup(self) -> QWidget | None:
        return self._completer.popup()

    def _suggest(self, typed: str) -> None:
        snapshot, text = self._document.snapshot, typed.casefold().replace("␣", " ")
        names = chain(snapshot.table.by_content, snapshot.base_ids if text else ())
        found = dict.fromkeys(islice((name for name in names if text in name.casefold()), _SUGGESTIONS))
        self._names.setStringList([escape(name) for name in found])
        self.setFocus()
        self._completer.complete()
        if popup := self._completer.popup():
            popup.setFont(self.font())
            # Nothing is preselected: Enter must mean the name as typed.
            popup.setCurrentIndex(self._names.index(-1))
            popup.setVisible(bool(found))

    def _picked(self, text: str) -> None:
        self.setText(text)
        self.editingFinished.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self._completer.popup()
        if popup and popup.isVisible() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if popup.currentIndex().isValid():
                event.ignore()  # The completer takes it.
                return
            popup.hide()
        if event.key() == Qt.Key.Key_Down:
            self._suggest("")
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "_browse"):
            self._browse.setIcon(theme.icon("choose"))
        super().changeEvent(event)
