"""Inputs whose text becomes an edit, and that show a refusal where it was typed."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from ...model.errors import CancelledError, EditorError
from ...model.escapes import escape
from ...operations.base import Applied, Operation
from ...snapshot.snapshot import Snapshot
from ..live.document import LiveDocument
from ..live.queue import Reply
from . import theme
from .basics import LineEdit, Message, claims_undo_key
from .text import ESCAPES_HELP

_SUGGESTIONS = 200


class TextDraft(QObject):
    """Keeps a text box and the document in step. Refused text stays where it was typed, with the reason.

    `stored` is the document's text for it. `operation` makes the edit for a typed text, or raises to refuse it.
    """

    accepted = Signal()

    def __init__(
        self,
        document: LiveDocument,
        widget: QWidget,
        stored: Callable[[Snapshot], str],
        operation: Callable[[str], Operation],
    ) -> None:
        super().__init__(widget)
        self.widget, self.message = widget, Message()
        self._document, self._stored, self._operation = document, stored, operation
        self._shown = ""
        self._sent: str | None = None
        self._refused: str | None = None
        self._refused_in: Snapshot | None = None
        document.add_draft(self)

    def typed(self) -> str:
        raise NotImplementedError

    def display(self, text: str) -> None:
        raise NotImplementedError

    @property
    def is_refused(self) -> bool:
        return self._refused is not None and self.typed() == self._refused != self._shown

    def refresh(self) -> None:
        """Follow the document, unless that would wipe what has been typed since."""
        if (text := self._stored(self._document.snapshot)) == self._shown:
            return
        if self._sent is None and self.typed() in (self._shown, self._refused):
            self.revert()
        self._shown = text

    def revert(self) -> None:
        self._shown, self._sent, self._refused = self._stored(self._document.snapshot), None, None
        self.display(self._shown)
        self.message.say("")

    def commit(self) -> None:
        text, document = self.typed(), self._document
        is_known_refusal = text == self._refused and self._refused_in is document.snapshot and document.queue.is_idle
        if is_known_refusal or text == (self._shown if self._sent is None else self._sent):
            return
        self._sent = text
        reply = Reply[Applied](self, lambda _: self._accept(text), partial(self._refuse, text))
        try:
            operation = self._operation(text)
        except EditorError as error:
            self._refuse(text, error)
        else:
            document.apply_draft(operation.title, lambda _: operation, reply)

    def _accept(self, text: str) -> None:
        if self._sent == text and self.typed() == text:
            self.revert()
        elif self._sent == text:
            self._shown, self._sent = self._stored(self._document.snapshot), None
        self.accepted.emit()

    def _refuse(self, text: str, error: EditorError) -> None:
        self._sent = None if self._sent == text else self._sent
        self._refused, self._refused_in = text, None if isinstance(error, CancelledError) else self._document.snapshot
        self.message.say(str(error))


class LineDraft(TextDraft):
    """It is committed when it is left, and Escape reverts it."""

    def __init__(
        self,
        document: LiveDocument,
        edit: QLineEdit,
        stored: Callable[[Snapshot], str],
        operation: Callable[[str], Operation],
    ) -> None:
        super().__init__(document, edit, stored, operation)
        self.edit = edit
        edit.editingFinished.connect(self.commit)
        self._revert = revert = edit.addAction(theme.icon("undo"), QLineEdit.ActionPosition.TrailingPosition)
        revert.setText("Revert")
        revert.setShortcut(Qt.Key.Key_Escape)
        revert.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        revert.setVisible(False)
        revert.triggered.connect(self.revert)
        edit.textChanged.connect(lambda text: revert.setVisible(text != self._shown))
        edit.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # With nothing typed, Undo is meant for the document.
        return claims_undo_key(event) and self.typed() in (self._shown, self._sent)

    def typed(self) -> str:
        return self.edit.text()

    def display(self, text: str) -> None:
        if text != self.typed():
            self.edit.setText(text)
            self.edit.setCursorPosition(0)
        self._revert.setVisible(False)


class TokenPicker(LineEdit):
    """A token's name in escaped form, completed from the added tokens and then the base vocabulary."""

    def __init__(self, name: str, placeholder: str, tip: str, document: LiveDocument) -> None:
        super().__init__(name, placeholder, f"{tip}\n{ESCAPES_HELP}", mono=True)
        self._document = document
        self._names = QStringListModel(self)
        self._completer = QCompleter(self._names, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setWidget(self)
        if popup := self._completer.popup():
            popup.installEventFilter(self)
        self._completer.activated.connect(self._picked)
        self.textEdited.connect(self._suggest)
        self._browse = self.addAction(theme.icon("choose"), QLineEdit.ActionPosition.TrailingPosition)
        self._browse.setText("Choose a token")
        self._browse.triggered.connect(lambda: self._suggest(""))

    def popup(self) -> QWidget | None:
        return self._completer.popup()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The completer swallows a click on another box, and what is typed next would land in this one."""
        if event.type() == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            popup, place = self.popup(), event.globalPosition().toPoint()
            clicked = self.window().childAt(self.window().mapFromGlobal(place))
            if popup and not popup.geometry().contains(place) and clicked and clicked is not self:
                popup.hide()
                if clicked.focusPolicy() & Qt.FocusPolicy.ClickFocus or clicked.focusProxy():
                    clicked.setFocus(Qt.FocusReason.MouseFocusReason)
                return True
        return False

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
