"""Adding a word to the base vocabulary, and removing entries from it."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.cancel import Cancel
from ...core.errors import RefusedError
from ...core.escapes import unescape, visible
from ...core.phrases import count, quote_some
from ...core.schema.merges import Maker
from ...core.schema.vocabulary import piece_text
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied
from ...operations.trimming import RemoveEntries
from ...operations.words import AddWords
from ..live.document import LiveDocument
from ..live.jobs import single_shot
from ..widgets.basics import LineEdit, checkbox, label
from ..widgets.dialog import Dialog
from ..widgets.losses import renumbering_caution
from ..widgets.tables import RowsModel, TableView
from ..widgets.text import ESCAPES_HELP
from .origins import origin

_FORECAST_AFTER_MS = 300


def _new_entries(applied: Applied) -> list[str]:
    after = applied.snapshot
    return [after.name_of(index) or "" for index in sorted(applied.id_map.new)]


class AddWordDialog(Dialog):
    """`added` is given the word's own entry."""

    def __init__(self, parent: QWidget, document: LiveDocument, added: Callable[[str], object]) -> None:
        super().__init__(parent, "Add a word to the vocabulary", "Add", 640, 380)
        self._document, self._added, self._cancel = document, added, Cancel()
        self.word = LineEdit("Word", "One word", ESCAPES_HELP, mono=True)
        self.after_space = checkbox(
            "As it stands after a &space", "To most tokenizers, the same word with no space before it is another.", True
        )
        model = RowsModel[tuple[str, ...]](
            ("id", "new entry", "stands for", "merge"), lambda cells: cells, mono=(1, 2, 3)
        )
        self.table = TableView("New entries", model, ("0000000", None, None, None), "Type a word.")
        hint = "Unlike an added token, an entry keeps its space and does not break other words up. No id moves."
        self.set_body(self.word, self.after_space, label(hint, wrap=True, muted=True), self.table, grow=self.table)
        self.pause = single_shot(self, _FORECAST_AFTER_MS, self._forecast)
        for signal in (self.word.textChanged, self.after_space.toggled):
            signal.connect(lambda: self.pause.start())
        self.finished.connect(self._cancel.set)

    def _operation(self) -> AddWords:
        if not (word := unescape(self.word.text())):
            raise RefusedError("Type a word.")
        return AddWords(words=[word], without_space=not self.after_space.isChecked())

    def _forecast(self) -> None:
        unsaved, context = self._document.unsaved, Context(self._document.pool, cancel=self._cancel)
        try:
            operation = self._operation()
        except RefusedError as error:
            self.forecasts.drop()
            self._refuse(str(error) if self.word.text() else "")
            return
        self.forecasts.submit(lambda: _rows(operation.perform(unsaved, context)), self._show, self._refuse)

    def _show(self, forecast: tuple[list[tuple[str, ...]], str]) -> None:
        self.table.empty_text = "Nothing to add."
        self.table.show_rows(forecast[0])
        self.message.say(forecast[1], "note")

    def _refuse(self, reason: str) -> None:
        self.table.empty_text = "Nothing to add." if reason else "Type a word."
        self.table.show_rows(())
        self.message.say(reason)

    def apply(self) -> None:
        def done(applied: Applied) -> None:
            for name in _new_entries(applied)[-1:]:
                self._added(name)

        self.pause.stop()
        self._document.apply(self._operation(), self.reply(done))


def _rows(applied: Applied) -> tuple[list[tuple[str, ...]], str]:
    after = applied.snapshot
    assert after.vocabulary
    rows: list[tuple[str, ...]] = [
        (
            str(after.id_of(name)),
            visible(name),
            visible(piece_text(name, after.is_byte_level)),
            origin(after.vocabulary, name),
        )
        for name in _new_entries(applied)
    ]
    return rows, " ".join(note.text for note in applied.notes if not note.is_routine)


class RemoveEntriesDialog(Dialog):
    """The entries that go with the chosen ones come first, since those are the surprise."""

    def __init__(self, parent: QWidget, document: LiveDocument, entries: list[str]) -> None:
        super().__init__(parent, "Remove base entries", "Remove", 700, 420)
        self._document, self._operation = document, RemoveEntries(entries=entries)
        self.question = label(f"Remove {quote_some(entries)}?", wrap=True)
        model = RowsModel[tuple[str, Maker | None]](
            ("id", "entry", "stands for", "why it goes"), partial(_fate, document.snapshot), mono=(1, 2)
        )
        self.table = TableView("What goes", model, ("0000000", None, None, None), "Working out what depends on them…")
        self.set_body(self.question, self.table, grow=self.table)
        self.ok.setEnabled(False)
        self.forecasts.submit(partial(self._operation.plan, document.snapshot), self._show, self._refuse)

    def _show(self, following: Mapping[str, Maker]) -> None:
        entries = self._operation.entries
        self.table.show_rows([*following.items(), *((name, None) for name in entries)])
        if following:
            more = f"{count(len(following), 'other entry')} would lose a merge, and go too."
            self.question.setText(f"{self.question.text()} {more}")
        self.message.say(renumbering_caution(self._document.weights), "warning")
        self.ok.setEnabled(True)

    def _refuse(self, reason: str) -> None:
        self.table.empty_text = "Nothing can be removed."
        self.table.show_rows(())
        self.message.say(reason)

    def apply(self) -> None:
        self._document.apply(self._operation, self.reply())


def _fate(snapshot: Snapshot, row: tuple[str, Maker | None]) -> tuple[str, ...]:
    name, maker = row
    why = f"merged from {visible(maker.left)} + {visible(maker.right)}" if maker else "selected"
    return str(snapshot.id_of(name)), visible(name), visible(piece_text(name, snapshot.is_byte_level)), why
