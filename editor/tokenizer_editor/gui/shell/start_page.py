"""What the window shows before anything is open."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QWidget

from ...storage.reading import SAMPLE, sample_names
from ..widgets import theme
from ..widgets.basics import STRETCH, button, column, holding, label, row
from ..widgets.tables import PickTable, RowsModel

_SAMPLES = {
    "t5-style": "Unigram, with <extra_id_99..0> sentinels",
    "codegen2-style": "BPE, with whitespace runs and <mask_N>",
    "codereviewer-style": "Roberta roles and tags; no tokenizer.json",
    "clap-asm-style": "WordPiece, with stored padding",
    "pegasus-style": "Unigram, with <unk_N> and an offset",
}


def _recent_cells(address: str) -> tuple[str, str]:
    parent, _, name = address.replace("\\", "/").rpartition("/")
    return name, parent


class StartPage(QWidget):
    address_chosen = Signal(str)

    def __init__(self, actions: Sequence[QAction]) -> None:
        super().__init__()
        logo, title = QLabel(), label("Tokenizer Editor", bold=True)
        logo.setPixmap(theme.icon("app").pixmap(56, 56))
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2)
        title.setFont(font)
        tagline = label("Edit added tokens and special tokens, and save files that are proven to load.", muted=True)
        self.buttons = [button(action.text().replace("&", ""), action.trigger) for action in actions]
        self.recent = self._list(
            "Recent", RowsModel[str](("name", "where"), _recent_cells), "What you open is listed here.", ""
        )
        samples = RowsModel[str](("name", "what"), lambda name: (name, _SAMPLES.get(name, "")))
        self.samples = self._list("Samples", samples, "", SAMPLE)
        self.samples.show_rows(sample_names())
        recent = column(label("Recent", bold=True), self.recent)
        lists = row(recent, column(label("Samples", bold=True), self.samples), gap=16)
        opening = row(*self.buttons, label("or drop a folder or file here", muted=True), STRETCH)
        card = holding(column(row(logo, column(title, tagline), STRETCH), opening, lists, gap=22))
        card.setMaximumWidth(940)
        self.setLayout(column(STRETCH, row(STRETCH, card, STRETCH, grow={card: 100}), STRETCH, STRETCH, margin=24))

    def _list(self, name: str, model: RowsModel[str], empty: str, prefix: str) -> PickTable[str]:
        table = PickTable(name, model, ("codereviewer-style ", None), empty, header=False)
        table.setCursor(Qt.CursorShape.PointingHandCursor)
        table.setFixedHeight(7 * table.verticalHeader().defaultSectionSize() + 4)
        for signal in (table.clicked, table.activated):
            signal.connect(lambda index: self._choose(prefix + model.rows[index.row()]))
        return table

    def _choose(self, address: str) -> None:
        if self.isVisible():  # The second half of a double click arrives after the page has gone.
            self.address_chosen.emit(address)
