"""Starting a chat template from a usual format."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from ...core.escapes import visible
from ...core.phrases import count, quote_some
from ...core.snapshot.generation import adds_token, stop_tokens
from ...operations.starters import STARTERS, TOOL_USE_WINS, UseStarter
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..widgets.attaching import FirstId
from ..widgets.basics import checkbox, column, label, row
from ..widgets.dialog import EditDialog
from ..widgets.tables import PickTable, RowsModel, TableView


class _Forecast(NamedTuple):
    rows: Sequence[tuple[str, str, str]]
    summary: str
    warning: str


def _forecast(unsaved: Unsaved, operation: UseStarter) -> _Forecast:
    before = unsaved.edited
    applied, starter = operation.apply(before), STARTERS[operation.format]
    after = applied.snapshot
    rows = []
    for name in starter.tokens:
        token = after.table.by_content[name]
        as_new = "new, special" if token.special else "new, kept in decoding"
        fate = "already there" if name in before.table.by_content else as_new
        rows.append((str(token.id), visible(name), fate))
    new = sum(name not in before.table.by_content for name in starter.tokens)
    does = f"It {'replaces' if before.templates.get(operation.name) else 'writes'} the template"
    sentences = [f"{does} and adds {count(new, 'token')}." if new else f"{does}, and needs no new token."]
    if after.stops.ids != before.stops.ids:
        as_eos = (
            ", which becomes the eos token" if after.roles.get("eos_token") != before.roles.get("eos_token") else ""
        )
        sentences.append(f"Generation will stop at {quote_some(stop_tokens(after))}{as_eos}.")
    if (have := unsaved.embedding_rows) and after.size > max(have, before.size):
        sentences.append(f"The model has {have:,} embedding rows and will need {after.size:,}.")
    warning = TOOL_USE_WINS if any(note.text == TOOL_USE_WINS for note in applied.notes) else ""
    return _Forecast(rows, " ".join([*sentences, "A model follows a new format only once it is tuned on it."]), warning)


class StarterDialog(EditDialog):
    def __init__(self, parent: QWidget, document: LiveDocument, name: str) -> None:
        super().__init__(parent, document, "Start from a format", "Use this format", 760, 420)
        self._name = name
        self.formats = PickTable("Formats", RowsModel[str](("format",), lambda key: (STARTERS[key].title,)), (None,))
        self.formats.setFixedWidth(self.fontMetrics().horizontalAdvance("ChatML with reasoning") + 40)
        self.formats.show_rows(list(STARTERS))
        model = RowsModel[tuple[str, str, str]](("id", "token", "result"), tuple, mono=(0, 1))
        self.table = TableView("Its tokens", model, ("000000", None, "new, kept in decoding"))
        self.about, self.summary, self.first_id = label(wrap=True), label(wrap=True), FirstId(document)
        self.moves_bos = checkbox(
            "Stop adding bos to every text, since the template writes it",
            "Otherwise rendering a chat and then encoding it gives bos twice.",
            True,
        )
        right = column(self.about, self.table, self.moves_bos, self.first_id, grow=self.table)
        self.set_body(row(self.formats, right), self.summary)
        if not adds_token(document.snapshot, "add_bos_token"):
            self.moves_bos.hide()
        for signal in (
            self.formats.selectionModel().selectionChanged,
            self.moves_bos.clicked,
            self.first_id.input.textChanged,
            self.first_id.attached,
        ):
            signal.connect(lambda: self.forecast(self._prepare, self._show))
        # The format whose tokens are there already is the likeliest.
        known = [sum(name in document.snapshot.table.by_content for name in each.tokens) for each in STARTERS.values()]
        self.formats.select_rows([known.index(max(known))])
        self.formats.setFocus()

    def operation(self) -> UseStarter:
        chosen = self.formats.source.rows[self.formats.currentIndex().row()]
        return UseStarter(
            format=chosen, name=self._name, keep_bos=not self.moves_bos.isChecked(), first_id=self.first_id.value()
        )

    def _prepare(self) -> Callable[[], _Forecast]:
        operation = self.operation()
        self.about.setText(f"{STARTERS[operation.format].summary} Answers are marked for the assistant mask.")
        return partial(_forecast, self.document.unsaved, operation)

    def _show(self, forecast: _Forecast) -> None:
        self.table.show_rows(forecast.rows)
        self.summary.setText(forecast.summary)
        self.message.say(forecast.warning, "warning")

    def refuse(self, reason: str) -> None:
        super().refuse(reason)
        self.summary.setText("")
