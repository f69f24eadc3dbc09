"""Add tokens: typed, pasted or imported."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from ...core.errors import RefusedError
from ...core.escapes import escape, unescape
from ...core.formats import token_lists
from ...core.schema.token import NewToken
from ...operations.adding import Addition, AddTokens
from ...operations.usual_flags import with_usual_flags
from ...storage.token_sources import tokens_of
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, button, column, label, row
from ..widgets.prompts import pick_tokenizer
from ..widgets.text import ESCAPES_HELP, TextBox
from .additions import AdditionDialog, Forecast
from .sheet import Imported, Sheet, from_file, from_text

_PASTED = "the clipboard"
# A longer list is read as a file would be: the text box would freeze the window while it took it in.
_MOST_PASTED_CHARACTERS = 500_000


def _is_import(text: str) -> bool:
    is_long = len(text) > _MOST_PASTED_CHARACTERS
    return is_long or token_lists.is_wrapped(text) or bool(token_lists.table_to_pick_from(_PASTED, text))


def _typed(text: str) -> list[NewToken]:
    if token_lists.is_structured(text):
        return token_lists.read_list("The pasted text", text)
    return [NewToken(unescape(line), {}) for line in text.split("\n") if line]


class _Input(TextBox):
    # Text that is a table, has lines that are no tokens, or is too long for the box.
    import_pasted = Signal(str)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if _is_import(source.text()):
            self.import_pasted.emit(source.text())
        else:
            super().insertFromMimeData(source)


class AddDialog(AdditionDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, added: Callable[[list[str]], None]) -> None:
        super().__init__(parent, "Add tokens", "Add", document, added)
        self.input = _Input("Tokens to add", "One token a line. Or paste a spreadsheet's cells, or a JSON list.")
        self.input.textChanged.connect(self._on_change)
        self.input.import_pasted.connect(self.paste)
        self.sheet = Sheet()
        self.sheet.changed.connect(self._on_change)
        self.sheet.encoding_chosen.connect(self._read_again)
        self.from_file = button("From a file…", self.import_file, "Text with one token a line, CSV, TSV or JSON.")
        self.from_tokenizer = button(
            "From a tokenizer…", self._import_tokenizer, "Another tokenizer's added tokens, with their flags."
        )
        self._hint = label(ESCAPES_HELP, wrap=True, muted=True)
        inputs = column(self.input, self._hint, self.sheet, row(self.from_file, self.from_tokenizer, STRETCH))
        self.lay_out(inputs)
        self.input.setFocus()

    def _on_change(self) -> None:
        text = self.input.text()
        for widget in (self.input, self._hint):  # A table needs their room.
            widget.setVisible(bool(text) or self.sheet.imported.grid is None)
        self.update_forecast()

    def show_forecast(self, result: Forecast) -> None:
        super().show_forecast(result)
        self.flags.suggest(result.flags)

    def paste(self, text: str) -> None:
        if _is_import(text):
            self._import(lambda: from_text(_PASTED, text))
        elif token_lists.is_structured(text):
            self.input.setPlainText(text)
        else:
            # Pasted lines are tokens as they stand, so a backslash in them is no escape.
            self.input.setPlainText("\n".join(map(escape, text.replace("\r\n", "\n").split("\n"))))

    def import_file(self) -> None:
        kinds = "Token lists (*.txt *.csv *.tsv *.json);;All files (*)"
        if path := QFileDialog.getOpenFileName(self, "Import tokens", "", kinds)[0]:
            self.sheet.show_import(Imported())
            self.sheet.encodings.setCurrentIndex(0)
            self._import(lambda: from_file(Path(path), None))

    def _read_again(self) -> None:
        if path := self.sheet.imported.path:
            encoding = self.sheet.encodings.encoding
            self._import(lambda: from_file(path, encoding))

    def _import(self, read: Callable[[], Imported]) -> None:
        self.forecasts.drop()  # Its result would wipe a refusal of the list.
        self.run("Reading the list", lambda *_: read(), self.reply(self.sheet.show_import, closes=False))

    def _import_tokenizer(self) -> None:
        pick_tokenizer(
            self,
            "Take tokens from another tokenizer",
            lambda opened: self.sheet.show_import(Imported.of(opened.source.name, tokens_of(opened.snapshot))),
        )

    def addition(self) -> Callable[[], Addition]:
        if self.sheet.imported.refusal:
            raise RefusedError(self.sheet.imported.refusal)
        text, imported, chosen = self.input.text(), self.sheet.reader(), dict(self.flags.chosen)
        placement, snapshot, ids = self.placement(), self.document.snapshot, self.sheet.imported.ids
        return lambda: AddTokens.of(with_usual_flags(snapshot, [*imported(), *_typed(text)], chosen), placement, ids)
