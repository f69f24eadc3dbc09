"""The Corpus tab's tables, each with what can be done from it."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from PySide6.QtWidgets import QPushButton, QWidget

from ...checks.compare.on_text import ChangedLine
from ...core.escapes import visible
from ...core.schema.vocabulary import piece_text
from ...features.corpus.measuring import TokenValue, Word
from ..widgets.basics import GAP, OneLine, button, column, row
from ..widgets.tables import RowsModel, TableView

T = TypeVar("T")
NUMBER = "00,000,000"


class TablePage(QWidget, Generic[T]):
    def __init__(self, table: TableView[T], hint: str = "") -> None:
        super().__init__()
        self.table, self.hint = table, OneLine(hint)
        self._foot = row(self.hint, grow=self.hint)
        self.setLayout(layout := column(table, self._foot, grow=table))
        layout.setContentsMargins(0, GAP, 0, 0)
        self._on_selection: list[QPushButton] = []
        table.selectionModel().selectionChanged.connect(self._enable)

    def add_button(
        self, text: str, action: Callable[[], object], tip: str, needs_selection: bool = True
    ) -> QPushButton:
        self._foot.addWidget(added := button(text, action, tip))
        self._on_selection += [added] * needs_selection
        self._enable()
        return added

    def show_rows(self, rows: Sequence[T], empty: str) -> None:
        if rows != self.table.source.rows:
            self.table.clearSelection()
        self.table.show_rows(rows, empty)
        self._enable()

    def _enable(self) -> None:
        for each in self._on_selection:
            each.setEnabled(self.table.selectionModel().hasSelection())


def words_page(is_byte_level: Callable[[], bool]) -> TablePage[Word]:
    def cells(word: Word) -> tuple[str, ...]:
        pieces = " + ".join(visible(piece_text(piece, is_byte_level())) for piece in word.pieces)
        return visible(word.text), pieces, f"{word.uses:,}", "unknown" if word.is_unknown else f"{word.extra_tokens:,}"

    model = RowsModel[Word](
        ("word", "pieces", "uses", "extra tokens"),
        cells,
        mono=(0, 1),
        icon=lambda word, place: "warning" if place == 0 and word.is_unknown else None,
    )
    model.header_tips[3] = "What the word costs in the whole corpus, beyond one token for each use."
    table = TableView("Costliest words", model, (None, None, NUMBER, "extra tokens"))
    return TablePage(table, "The words that cost most in the whole corpus.")


def tokens_page(name: str, hint: str) -> TablePage[TokenValue]:
    def cells(value: TokenValue) -> tuple[str, ...]:
        inside = f"{value.inside:,}, as in {visible(value.example)}" if value.inside else ""
        return visible(value.content), f"{value.uses:,}", "" if value.saved is None else f"{value.saved:,}", inside

    model = RowsModel[TokenValue](
        ("token", "uses", "tokens saved", "matches inside other words"),
        cells,
        mono=(0,),
        icon=lambda value, place: "warning" if place == 0 and value.is_useless else None,
    )
    model.header_tips[2] = "How many more tokens the text would take without it. Below zero, it makes the text longer."
    return TablePage(TableView(name, model, (None, NUMBER, "tokens saved", None)), hint)


def changes_page() -> TablePage[ChangedLine]:
    model = RowsModel[ChangedLine](
        ("line", "document", "before", "after"), lambda line: [" ".join(str(cell)[:400].split()) for cell in line]
    )
    return TablePage(TableView("Changed documents", model, ("0000000", None, "before", "before")))
