"""Adding a word to the base vocabulary, and removing entries from it."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.cancel import Cancel
from ...core.errors import RefusedError
from ...core.escapes import unescape, visible
from ...core.phrases import count, quote, quote_some
from ...core.schema.merges import Maker
from ...core.schema.vocabulary import piece_text
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied
from ...operations.moving import SwapTokens
from ...operations.trimming import RemoveEntries
from ...operations.words import AddWords
from ..live.document import LiveDocument
from ..live.jobs import single_shot
from ..widgets.basics import LineEdit, OneLine, checkbox, label, row
from ..widgets.changes_dialog import ChangesDialog
from ..widgets.dialog import EditDialog
from ..widgets.losses import renumbering_caution
from ..widgets.prompts import parse_id
from ..widgets.tables import RowsModel, TableView
from ..widgets.text import ESCAPES_HELP
from .origins import origin

_FORECAST_AFTER_MS = 300
# The cells of each new entry, and the notes on them.
_Forecast = tuple[list[tuple[str, ...]], str]


def _new_entries(applied: Applied) -> list[str]:
    after = applied.snapshot
    return [after.name_of(index) or "" for index in sorted(applied.id_map.new)]


class AddWordDialog(EditDialog):
    """`added` is given the word's own entry."""

    def __init__(self, parent: QWidget, document: LiveDocument, added: Callable[[str], object]) -> None:
        super().__init__(parent, document, "Add a word to the vocabulary", "Add", 640, 380)
        self._added, self._cancel = added, Cancel()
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
        self.pause = single_shot(self, _FORECAST_AFTER_MS, lambda: self.forecast(self._prepare, self._show))
        for signal in (self.word.textChanged, self.after_space.toggled):
            signal.connect(lambda: self.pause.start())
        self.finished.connect(self._cancel.set)

    def operation(self) -> AddWords:
        if not (word := unescape(self.word.text())):
            raise RefusedError("Type a word.")
        return AddWords(words=[word], without_space=not self.after_space.isChecked())

    def _prepare(self) -> Callable[[], _Forecast]:
        operation, unsaved = self.operation(), self.document.unsaved
        context = Context(self.document.pool, cancel=self._cancel)
        return lambda: _forecast(operation.perform(unsaved, context))

    def _show(self, forecast: _Forecast) -> None:
        rows, notes = forecast
        self.table.show_rows(rows, "Nothing to add.")
        self.message.say(notes, "note")

    def refuse(self, reason: str) -> None:
        """OK stays on, since the next forecast waits for a pause and Enter need not."""
        self.table.show_rows((), "Nothing to add." if self.word.text() else "Type a word.")
        self.message.say(reason if self.word.text() else "")

    def apply(self) -> None:
        def done(applied: Applied) -> None:
            for name in _new_entries(applied)[-1:]:
                self._added(name)

        self.pause.stop()
        self.document.apply(self.operation(), self.reply(done))


def _forecast(applied: Applied) -> _Forecast:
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
    return rows, " ".join(applied.cautions)


class RemoveEntriesDialog(EditDialog):
    """The entries that go with the chosen ones come first, since those are the surprise."""

    def __init__(self, parent: QWidget, document: LiveDocument, entries: list[str]) -> None:
        super().__init__(parent, document, "Remove base entries", "Remove", 700, 420)
        self._entries = entries
        self.question = label(f"Remove {quote_some(entries)}?", wrap=True)
        model = RowsModel[tuple[str, Maker | None]](
            ("id", "entry", "stands for", "why it goes"), partial(_fate, document.snapshot), mono=(1, 2)
        )
        self.table = TableView("What goes", model, ("0000000", None, None, None), "Working out what depends on them…")
        self.set_body(self.question, self.table, grow=self.table)
        self.ok.setEnabled(False)
        self.forecasts.submit(partial(self.operation().plan, document.snapshot), self._show, self.refuse)

    def _show(self, dependents: Mapping[str, Maker]) -> None:
        self.table.show_rows([*dependents.items(), *((name, None) for name in self._entries)])
        if dependents:
            more = f"{count(len(dependents), 'other entry')} would lose a merge, and go too."
            self.question.setText(f"{self.question.text()} {more}")
        self.message.say(renumbering_caution(self.document.weights), "warning")
        self.ok.setEnabled(True)

    def refuse(self, reason: str) -> None:
        self.table.empty_text = "Nothing can be removed."
        super().refuse(reason)

    def operation(self) -> RemoveEntries:
        return RemoveEntries(entries=self._entries)


def _fate(snapshot: Snapshot, row: tuple[str, Maker | None]) -> tuple[str, ...]:
    name, maker = row
    why = f"merged from {visible(maker.left)} + {visible(maker.right)}" if maker else "selected"
    return str(snapshot.id_of(name)), visible(name), visible(piece_text(name, snapshot.is_byte_level)), why


class SwapEntryDialog(ChangesDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, name: str, reveal: Callable[[str], object]) -> None:
        self._name, self.other = name, LineEdit("The other id", mono=True)
        self.other.setText(str(document.snapshot.id_of(name)))
        self._partner = OneLine(muted=False)
        inputs = row(label(f"Swap {quote(name)} with id"), self.other, self._partner, grow=self._partner)
        super().__init__(parent, document, "Swap", self._prepare_swap, inputs, done=lambda _: reveal(name))
        self.other.textChanged.connect(self.refresh)
        self.other.setFocus()
        self.other.selectAll()

    def _prepare_swap(self) -> Callable[[], SwapTokens]:
        other = self.document.snapshot.name_of(token_id := parse_id(self.other.text()))
        self._partner.setText(quote(other) if other else "")
        if other is None:
            raise RefusedError(f"No token has id {token_id}.")
        return partial(SwapTokens, a=self._name, b=other)
