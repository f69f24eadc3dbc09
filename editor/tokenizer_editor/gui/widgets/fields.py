"""Inputs whose text becomes an edit, and that show a refusal where it was typed."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, Self

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from ...core.errors import CancelledError, EditorError
from ...core.snapshot.snapshot import Snapshot
from ...operations.base import Applied, Operation
from ..live.document import LiveDocument
from ..live.queue import Reply
from . import theme
from .basics import claims_undo_key
from .messages import Notice


class Refusal(NamedTuple):
    """`typed` is the refused text, or stands for it. `snapshot` refused it, unless its job was only cancelled."""

    typed: object
    snapshot: Snapshot | None

    @classmethod
    def of(cls, typed: object, error: EditorError, document: LiveDocument) -> Self:
        return cls(typed, None if isinstance(error, CancelledError) else document.snapshot)

    def would_recur(self, typed: object, document: LiveDocument) -> bool:
        return typed == self.typed and self.snapshot is document.snapshot and document.queue.is_idle


class TextDraft(QObject):
    """Keeps a text box and the document in step. Refused text stays where it was typed, with the reason.

    `stored` is the document's text for it. `operation` makes the edit for a typed text, or raises to refuse it.
    """

    accepted = Signal()

    def __init__(
        self,
        document: LiveDocument,
        widget: QWidget,
        message: Notice,
        stored: Callable[[Snapshot], str],
        operation: Callable[[str], Operation],
    ) -> None:
        super().__init__(widget)
        self.widget, self.message = widget, message
        self._document, self._stored, self._operation = document, stored, operation
        # The buttons that go with a refusal.
        self.offers: Callable[[EditorError], Mapping[str, Callable[[], object]]] = lambda _: {}
        self._shown = ""
        self._sent: str | None = None
        self._refusal: Refusal | None = None
        document.add_draft(self)

    def typed(self) -> str:
        raise NotImplementedError

    def display(self, text: str) -> None:
        raise NotImplementedError

    @property
    def is_refused(self) -> bool:
        return self._refusal is not None and self.typed() == self._refusal.typed != self._shown

    def refresh(self) -> None:
        """Follow the document, unless that would wipe what has been typed since."""
        if (text := self._stored(self._document.snapshot)) == self._shown:
            return
        if self._sent is None and (self.typed() == self._shown or self.is_refused):
            self.revert()
        self._shown = text

    def revert(self) -> None:
        self._shown, self._sent, self._refusal = self._stored(self._document.snapshot), None, None
        self.display(self._shown)
        self.message.say("")
        self._document.draft_withdrawn.emit()

    def commit(self) -> None:
        text, document = self.typed(), self._document
        is_known_refusal = self._refusal and self._refusal.would_recur(text, document)
        if text == self._shown and self._refusal:
            self._refusal = None
            self.message.say("")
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
        self._refusal = Refusal.of(text, error, self._document)
        self.message.say(str(error), "error", self.offers(error))


class LineDraft(TextDraft):
    """It is committed when it is left, and Escape reverts it."""

    def __init__(
        self,
        document: LiveDocument,
        edit: QLineEdit,
        message: Notice,
        stored: Callable[[Snapshot], str],
        operation: Callable[[str], Operation],
    ) -> None:
        super().__init__(document, edit, message, stored, operation)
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
