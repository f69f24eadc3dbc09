"""The part of Add and Generate range that shows what would be added, before anything is."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QFormLayout, QGridLayout, QLayout, QWidget

from ...model.errors import EditorError
from ...model.escapes import count, id_spans, quote, visible
from ...model.ranges import pattern_of
from ...model.token import FLAG_HELP, Flags
from ...model.vocabulary import piece_text
from ...operations.adding import Addition
from ...operations.base import Applied
from ...operations.placing import SKIPPED, Placement, Planned, free_slots
from ...snapshot.id_space import Stretch, id_space
from ...snapshot.snapshot import Snapshot
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets import theme
from ..widgets.basics import Choice, LineEdit, checkbox, column, holding, label, row
from ..widgets.dialog import Dialog
from ..widgets.prompts import FIRST_ID_HELP, parse_id
from ..widgets.tables import RowsModel, TableView
from .id_strip import IdStrip

_OUTCOMES = {
    "new": "new",
    "kept": "keeps its id",
    "in vocabulary": "keeps its vocabulary id",
    "already added": "skipped: already added",
    "repeated": "skipped: repeated",
}


@dataclass(frozen=True)
class Forecast:
    planned: Sequence[Planned]
    summary: str
    warning: str
    stretches: list[Stretch]
    can_apply: bool


def _warning(snapshot: Snapshot, names: Sequence[str]) -> str:
    if snapshot.is_byte_level and (
        odd := next((n for n in names if not n.isascii() and piece_text(n, True) != n), None)
    ):
        return f"{quote(odd)} will not decode to itself: a byte-level decoder reads its accented letters as bytes."
    if padded := next((name for name in names if name.strip() and name != name.strip()), None):
        return f"{quote(padded)} starts or ends with whitespace, which is kept as part of the token."
    return ""


def rows_needed(snapshot: Snapshot, needed: int) -> str:
    if (rows := snapshot.embedding_rows) is None:
        return ""
    return f" The model has {rows:,} embedding rows" + (
        f" and will need {needed:,}." if needed > rows else ", which is enough."
    )


def forecast(snapshot: Snapshot, saved: Snapshot, addition: Callable[[], Addition]) -> Forecast:
    planned = (operation := addition()).plan(snapshot)
    fresh = [item for item in planned if item.outcome not in SKIPPED]
    ids = [item.id for item in fresh]
    summary = f"{count(len(ids), 'token')} to add, id {id_spans(ids)}." if ids else "Nothing to add."
    if skipped := len(planned) - len(fresh):
        summary += f" {skipped:,} skipped."
    if ids:
        summary += rows_needed(snapshot, max(snapshot.size, max(ids) + 1))
    warning = _warning(snapshot, [item.token.content for item in fresh])
    return Forecast(
        planned,
        summary,
        warning,
        id_space(snapshot, saved, ids),
        bool(ids) or (operation.listed and bool(planned)),
    )


def spare_slots(snapshot: Snapshot) -> list[tuple[str, int]]:
    """The commonest patterns of free slots, and how many each has."""
    return Counter(map(pattern_of, free_slots(snapshot))).most_common(12)


def _cells(item: Planned) -> tuple[str, ...]:
    return (
        str(item.id),
        visible(item.token.content),
        _OUTCOMES.get(item.outcome) or f"replaces {visible(item.slot or '')}",
    )


class AdditionDialog(Dialog):
    """A subclass supplies the inputs on the left, and `addition`."""

    def __init__(
        self, parent: QWidget, title: str, accept: str, document: LiveDocument, added: Callable[[list[str]], None]
    ) -> None:
        super().__init__(parent, title, accept, 900, 560)
        self.document, self._added = document, added
        self.flag_boxes = {flag: checkbox(flag, text, flag == "normalized") for flag, text in FLAG_HELP.items()}
        self.listed = checkbox(
            "listed", "Also put them in additional_special_tokens, so that all_special_tokens has them."
        )
        self.flags_touched = False
        self.place = Choice(
            "Where to put them",
            ["After the last id"],
            "Taking over spare tokens needs no resize of the model.",
        )
        snapshot = document.snapshot
        LatestJob(self).pass_over(len(snapshot.table.tokens), partial(spare_slots, snapshot), self._offer_slots)
        self.first_id = LineEdit("First id", "required", FIRST_ID_HELP)
        model = RowsModel(
            ("id", "token", "result"),
            _cells,
            mono=(0, 1),
            tint=lambda item: theme.colours().difference_tint if item.outcome in SKIPPED else None,
        )
        self.table = TableView(
            "Resulting tokens",
            model,
            ("000000", None, "keeps its vocabulary id  "),
            "The tokens and their ids appear here.",
        )
        self.summary, self.strip = label(wrap=True), IdStrip()
        self.busy.appeared.connect(lambda: self.summary.setText("Working out the ids…"))
        self.strip.chosen.connect(self._show_stretch)
        for flag, box in self.flag_boxes.items():
            box.clicked.connect(partial(self._on_flag, flag))
        self.listed.clicked.connect(partial(self._on_flag, "listed"))
        self.place.currentIndexChanged.connect(self.update_forecast)
        self.first_id.textChanged.connect(self.update_forecast)

    def _offer_slots(self, slots: list[tuple[str, int]]) -> None:
        for pattern, number in slots:
            self.place.addItem(f"Into {visible(pattern)} ({number:,} free)", pattern)

    def lay_out(self, inputs: QLayout) -> None:
        flags, form = QGridLayout(), QFormLayout()
        for index, box in enumerate((*self.flag_boxes.values(), self.listed)):
            flags.addWidget(box, index // 3, index % 3)
        form.addRow("Place", self.place)
        if self.document.snapshot.vocabulary is None:
            form.addRow("First id", self.first_id)
            form.addRow(label(FIRST_ID_HELP, wrap=True, muted=True))
        left = column(inputs, label("Flags", bold=True), flags, form)
        left.setStretch(0, 1)
        halves = row(holding(left), self.table)
        halves.setSpacing(14)
        halves.setStretch(0, 4)
        halves.setStretch(1, 5)
        self.set_body(body := holding(halves), self.summary, self.strip, grow=body)
        self.update_forecast()

    @property
    def flags(self) -> Flags:
        return {flag: box.isChecked() for flag, box in self.flag_boxes.items()}

    def show_flags(self, flags: Flags, listed: bool) -> None:
        for flag, box in self.flag_boxes.items():
            box.setChecked(flags.get(flag, flag == "normalized" and not flags.get("special")))
        self.listed.setChecked(listed)

    def _on_flag(self, flag: str) -> None:
        checked = self.flag_boxes.get(flag, self.listed).isChecked()

        special, normalized = self.flag_boxes["special"], self.flag_boxes["normalized"]
        if flag == "listed" and checked and not special.isChecked():
            special.click()
        if flag == "special":
            normalized.setChecked(not checked)
            self.listed.setChecked(self.listed.isChecked() and checked)
        self.flags_touched = True
        self.update_forecast()

    def addition(self) -> Callable[[], Addition]:
        """Read the inputs now; the result builds the operation, perhaps in another thread."""
        raise NotImplementedError

    def placement(self) -> Placement:
        into, typed = self.place.currentData(), self.first_id.text()
        return Placement(self.listed.isChecked(), into, parse_id(typed) if typed else None)

    def forecaster(self) -> Callable[[], Forecast]:
        return partial(forecast, self.document.snapshot, self.document.saved, self.addition())

    def update_forecast(self) -> None:
        # Enter must work straight after typing, before the list has caught up; `apply` checks again.
        self.ok.setEnabled(True)
        try:
            self.forecasts.submit(self.forecaster(), self._show, self._refuse)
        except EditorError as error:
            self.forecasts.drop()
            self._refuse(str(error))

    def _show(self, result: Forecast) -> None:
        self.table.show_rows(result.planned)
        self.summary.setText(result.summary)
        self.strip.show_stretches(result.stretches, self.document.snapshot.embedding_rows)
        self.message.say(result.warning, "warning")
        self.ok.setEnabled(result.can_apply)

    def _refuse(self, reason: str) -> None:
        self.table.show_rows(())
        self.summary.setText("")
        self.message.say(reason)
        self.ok.setEnabled(False)

    def _show_stretch(self, stretch: Stretch) -> None:
        self.table.select_rows(
            [i for i, item in enumerate(self.table.source.rows) if stretch.start <= item.id < stretch.end]
        )

    def apply(self) -> None:
        addition, before = self.addition(), self.document.snapshot.table.by_content

        def reveal(applied: Applied) -> None:
            self._added([name for name in applied.snapshot.table.by_content if name not in before])

        self.document.work_out_and_apply(self.windowTitle(), lambda _: addition(), self.reply(reveal))
