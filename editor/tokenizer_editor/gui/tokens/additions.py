"""The part of Add and Generate range that shows what would be added, before anything is."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from ...core.escapes import visible
from ...core.notes import collecting_notes
from ...core.phrases import count, id_phrase
from ...core.schema.ranges import pattern_of
from ...core.schema.token import Flags, short_flags
from ...core.snapshot.id_space import Stretch, id_space
from ...core.snapshot.snapshot import Snapshot
from ...operations.adding import Addition
from ...operations.base import Applied
from ...operations.placing import SKIPPED, Placement, Planned, free_slots
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets import theme
from ..widgets.attaching import FirstId
from ..widgets.basics import Choice, column, holding, label, row
from ..widgets.dialog import EditDialog
from ..widgets.tables import RowsModel, TableView
from .cautions import cautions
from .flag_boxes import FlagBoxes
from .id_strip import IdStrip

_NO_TOKEN = (*SKIPPED, "base entry")
_OUTCOMES = {
    "new": "new",
    "kept": "keeps its id",
    "in vocabulary": "in the vocabulary",
    "already added": "skipped: already added",
    "repeated": "skipped: repeated",
    "one entry already": "skipped: is one entry",
    "base entry": "becomes a base entry",
    "counted": "made by the class",
}


@dataclass(frozen=True)
class Forecast:
    planned: Sequence[Planned]
    summary: str
    warning: str
    stretches: list[Stretch]
    can_apply: bool
    # Each set of flags that the tokens have.
    flags: Sequence[Flags] = ()


def rows_needed(rows: int | None, needed: int) -> str:
    if rows is None:
        return ""
    return f" The model has {rows:,} embedding rows" + (
        f" and will need {needed:,}." if needed > rows else ", which is enough."
    )


def _summary(planned: Sequence[Planned]) -> str:
    """“302 tokens to add: 298 get ids 30522–30819, and 4 keep their ids in the vocabulary.”"""
    new, slots, known = (
        [i.id for i in planned if i.outcome == fate] for fate in ("new", "takes slot", "in vocabulary")
    )
    parts = [
        (len(new), "gets", "get", f"the new {id_phrase(new)}"),
        (len(slots), "takes over", "take over", f"the reserved {id_phrase(slots)}"),
        (len(known), "keeps its id", "keep their ids", "in the vocabulary"),
    ]
    total = len(new) + len(slots) + len(known)
    said = [
        f"{f'{n:,}' if n < total else 'it' if n == 1 else 'they'} {one if n == 1 else many} {rest}"
        for n, one, many, rest in parts
        if n
    ]
    summary = f"{count(total, 'token')} to add: {', and '.join(said)}." if total else "Nothing to add."
    if words := sum(item.outcome == "base entry" for item in planned):
        entries = f"{count(words, 'word')} would not decode as an added token, and {'goes' if words == 1 else 'go'}"
        summary = f"{summary if total else ''} {entries} into the base vocabulary.".strip()
    skipped = len(planned) - total - words
    return summary + (f" {skipped:,} {'is' if skipped == 1 else 'are'} skipped." if skipped else "")


def forecast(unsaved: Unsaved, addition: Callable[[], Addition]) -> Forecast:
    snapshot, rows = unsaved.edited, unsaved.embedding_rows
    with collecting_notes() as left_out:
        operation = addition()
    planned = operation.forecast(snapshot)
    has_entries = any(item.outcome == "base entry" for item in planned)
    fresh = [item for item in planned if item.outcome not in _NO_TOKEN]
    ids, summary = [item.id for item in fresh], _summary(planned)
    if ids and not has_entries:  # Only the loader can tell how many entries a word takes.
        summary += rows_needed(rows, max(snapshot.size, max(ids) + 1))
    tokens = [item.token for item in fresh]
    return Forecast(
        planned,
        summary,
        "\n".join([*dict.fromkeys(note.text for note in left_out), *cautions(snapshot, tokens)]),
        id_space(snapshot, unsaved.saved, rows, ids),
        bool(ids) or has_entries or (operation.listed and bool(planned)),
        [dict(each) for each in {tuple(item.token.flags.items()) for item in fresh}],
    )


def spare_slots(snapshot: Snapshot) -> list[tuple[str, int]]:
    """The commonest patterns of free slots, and how many each has."""
    return Counter(map(pattern_of, free_slots(snapshot))).most_common(12)


def _cells(item: Planned) -> tuple[str, ...]:
    return (
        {"base entry": "", "counted": "?"}.get(item.outcome, str(item.id)),
        visible(item.token.content),
        "" if item.outcome in _NO_TOKEN else short_flags(item.token.flags),
        _OUTCOMES.get(item.outcome) or f"replaces {visible(item.slot or '')}",
    )


class AdditionDialog(EditDialog):
    """A subclass supplies the inputs on the left, and `addition`."""

    def __init__(
        self, parent: QWidget, title: str, accept: str, document: LiveDocument, added: Callable[[list[str]], None]
    ) -> None:
        super().__init__(parent, document, title, accept, 980, 580)
        self._added = added
        self.flags = FlagBoxes(document.snapshot.stored_flags, document.snapshot.can("configs"))
        self.place = Choice(
            "Where to put them",
            ["After the last id"],
            "Taking over spare tokens needs no resize of the model.",
        )
        self._find_slots()
        self.first_id = FirstId(document)
        model = RowsModel[Planned](
            ("id", "token", "flags", "result"),
            _cells,
            mono=(0, 1),
            tint=lambda item: theme.colours().difference_tint if item.outcome in SKIPPED else None,
        )
        self.table = TableView(
            "Resulting tokens",
            model,
            ("000000", None, "special, lstrip, rstrip", "skipped: already added"),
            "The tokens and their ids appear here.",
        )
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # Slots differ only in their endings.
        self.summary, self.strip = label(wrap=True), IdStrip()
        self.busy.appeared.connect(lambda: self.summary.setText("Working out the ids…"))
        self.strip.chosen.connect(self._show_stretch)
        self.flags.changed.connect(self.update_forecast)
        self.place.currentIndexChanged.connect(self.update_forecast)
        self.first_id.input.textChanged.connect(self.update_forecast)
        self.first_id.attached.connect(self.update_forecast)
        self.first_id.attached.connect(self._find_slots)

    def _find_slots(self) -> None:
        snapshot = self.document.snapshot
        LatestJob(self).pass_over(len(snapshot.table.tokens), partial(spare_slots, snapshot), self._offer_slots)

    def _offer_slots(self, slots: list[tuple[str, int]]) -> None:
        for pattern, number in slots:
            if self.place.findData(pattern) < 0:
                self.place.addItem(f"Into {visible(pattern)} ({number:,} free)", pattern)
        if slots and not self.document.snapshot.can("resize"):
            self.place.setCurrentIndex(1)

    def lay_out(self, inputs: QLayout) -> None:
        place = row(label("Place"), self.place, grow=self.place)
        left = holding(column(inputs, self.flags, place, self.first_id, grow=inputs))
        halves = holding(row(left, self.table, grow={left: 4, self.table: 5}, gap=14))
        self.set_body(halves, self.summary, self.strip, grow=halves)
        self.update_forecast()

    def addition(self) -> Callable[[], Addition]:
        """Read the inputs now; the result builds the operation, perhaps in another thread."""
        raise NotImplementedError

    def placement(self) -> Placement:
        return Placement(self.flags.listed.isChecked(), self.place.currentData(), self.first_id.value())

    def forecaster(self) -> Callable[[], Forecast]:
        return partial(forecast, self.document.unsaved, self.addition())

    def update_forecast(self) -> None:
        self.forecast(self.forecaster, self.show_forecast)

    def show_forecast(self, result: Forecast) -> None:
        self.table.show_rows(result.planned)
        self.summary.setText(result.summary)
        self.strip.show_stretches(result.stretches)
        self.message.say(result.warning, "warning")
        self.ok.setEnabled(result.can_apply)

    def refuse(self, reason: str) -> None:
        super().refuse(reason)
        self.strip.show_stretches([])
        self.summary.setText("")

    def _show_stretch(self, stretch: Stretch) -> None:
        self.table.select_rows(
            [i for i, item in enumerate(self.table.source.rows) if stretch.start <= item.id < stretch.end]
        )

    def apply(self) -> None:
        addition, before = self.addition(), self.document.snapshot.table.by_content

        def reveal(applied: Applied) -> None:
            self._added([name for name in applied.snapshot.table.by_content if name not in before])

        self.document.work_out_and_apply(self.windowTitle(), lambda _: addition(), self.reply(reveal))
