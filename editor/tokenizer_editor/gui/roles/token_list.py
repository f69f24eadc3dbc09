"""A titled list of tokens, with a box to add one and a button to take some off."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QSizePolicy, QWidget

from ...model.escapes import unescape, visible
from ...operations.base import Operation
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, button, column, label, row
from ..widgets.fields import LineDraft, TokenPicker
from ..widgets.tables import RowsModel, TableView


class Wording(NamedTuple):
    title: str
    box: str
    placeholder: str
    tip: str
    empty: str
    take_off: str


class TokenList(QWidget):
    """`operation` takes some tokens, and whether they are to leave the list."""

    def __init__(
        self, document: LiveDocument, words: Wording, operation: Callable[[list[str], bool], Operation]
    ) -> None:
        super().__init__()
        self._document, self._title = document, words.title
        self.picker = TokenPicker(words.box, words.placeholder, words.tip, document)
        adding = LineDraft(document, self.picker, lambda _: "", lambda text: operation([unescape(text)], False))
        self.message = adding.message
        model = RowsModel[str](("id", "token"), self._cells, mono=(0, 1))
        self.table = TableView(words.title, model, ("0000000", None), words.empty)
        # Two lists share a column, so each gives way before its button is pushed out of view.
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setMinimumHeight(self.fontMetrics().height() * 4)
        self._caption = label(bold=True)
        self.take_off = button(
            words.take_off, lambda: document.apply(operation(self.table.selected(), True), self.message.reply())
        )
        self.table.selectionModel().selectionChanged.connect(self._enable)
        adding.accepted.connect(self.table.scrollToBottom)
        self.setLayout(
            column(self._caption, self.picker, self.message, self.table, row(STRETCH, self.take_off), grow=self.table)
        )

    def _cells(self, content: str) -> tuple[str, str]:
        token_id = self._document.snapshot.id_of(content)
        return "?" if token_id is None else str(token_id), visible(content)

    def show_tokens(self, contents: Sequence[str]) -> None:
        self.table.show_rows(contents)
        self._caption.setText(f"{self._title} ({len(contents):,})")
        self._enable()

    def _enable(self) -> None:
        self.take_off.setEnabled(self.table.selectionModel().hasSelection())
