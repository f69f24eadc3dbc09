"""Offering a config's vocabulary, wherever the lack of it is in the way."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...operations.attaching import AttachVocabulary
from ...operations.placing import first_id_help, known_next_id
from ..live.document import LiveDocument
from .basics import LineEdit, button, column, label, row
from .prompts import Prompt, ask_address, parse_id

ATTACH = "Attach vocabulary…"


def attach_vocabulary(parent: QWidget, document: LiveDocument, then: Callable[[], object] | None = None) -> Prompt:
    """If the other tokenizer does not fit, the dialog stays open for another."""

    def attach(prompt: Prompt, address: str) -> None:
        document.apply(AttachVocabulary(other=address), prompt.reply(lambda _: then and then()))

    return ask_address(parent, "Attach a vocabulary", attach)


class FirstId(QWidget):
    """The next free id, asked for only where there is no vocabulary to tell it. It is filled in only if it is known."""

    attached = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self.input, is_needed = LineEdit("First id", "required"), document.snapshot.vocabulary is None
        known = known_next_id(document.snapshot, document.history.opened) if is_needed else None
        self.input.setText("" if known is None else str(known))
        self.attach = button(ATTACH, partial(attach_vocabulary, self, document, self._on_attached))
        hint = label(first_id_help(known), wrap=True, muted=True)
        self.setLayout(column(row(label("First id"), self.input, self.attach), hint))
        if not is_needed:
            self.hide()

    def _on_attached(self) -> None:
        self.input.clear()
        self.hide()
        self.attached.emit()

    def value(self) -> int | None:
        return parse_id(self.input.text()) if self.input.text() else None
