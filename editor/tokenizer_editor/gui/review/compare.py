"""The Compare tab: this tokenizer against its saved state or another one."""

from functools import partial

from PySide6.QtCore import Signal

from ...app.document import State
from ...checks.compare.differences import compare, not_compared
from ...checks.compare.lines import DifferenceLine, Subject, describe
from ...core.phrases import count
from ...core.snapshot.snapshot import Snapshot
from ...features.recipes.recording import Recording, record_difference
from ...operations.base import Applied, Operation
from ...operations.compound import Compound
from ...storage.reading import Opened
from ..live.document import LiveDocument
from ..widgets.basics import MARGIN, STRETCH, Choice, OneLine, button, column, label, row
from ..widgets.messages import Notice
from ..widgets.page import JobPage
from ..widgets.prompts import pick_tokenizer
from ..widgets.tables import RowsModel, TableView
from .training import NOT_TRAINED, TrainingBar


class ComparePanel(JobPage):
    # The snapshot to start from, for a recipe that leads to this one.
    record_requested = Signal(object)
    # The other tokenizer, or None for the saved state.
    other_changed = Signal(object)
    preview_requested = Signal()
    measure_requested = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self._others: list[Opened] = []
        # The snapshot that the message is about.
        self._told_of: Snapshot | None = None
        self.against = Choice("Compare with", ["the saved state"])
        self.against.currentIndexChanged.connect(self._on_choice)
        self.summary = OneLine(muted=False)
        model = RowsModel[DifferenceLine](
            ("change", "ids", "the other side → this one"),
            lambda line: (line.kind, line.ids, line.text),
            mono=(1, 2),
            icon=lambda line, index: (
                "warning" if index == 0 and (line.changes_meaning or line.kind == NOT_TRAINED) else None
            ),
        )
        self.table = TableView("Differences", model, ("not trained      ", "0000000–0000000", None))
        self.message, self.training = Notice(self.table), TrainingBar(document)
        self._differences: list[DifferenceLine] = []
        self.training.changed.connect(self._list)
        self.table.selectionModel().selectionChanged.connect(self._enable)
        self.choose = button("Another tokenizer…", self._choose)
        self.bring = button(
            "Bring over",
            self._bring,
            "Make the selected tokens, flags, roles, settings and templates as the other side has them.",
        )
        self.record = button("Save as recipe…", self._record, "The steps that turn the other side into this one.")
        self.side_by_side = button("Preview both", self.preview_requested.emit)
        self.measure = button(
            "Measure on a corpus",
            self.measure_requested.emit,
            "Count tokens before and after, and see which documents change, under Corpus.",
        )
        self.measure.setEnabled(document.snapshot.can("pipeline"))
        top = row(label("Compare with"), self.against, self.choose, grow=self.against)
        foot = row(self.bring, self.record, self.busy, STRETCH, self.side_by_side, self.measure)
        self.setLayout(column(top, self.summary, self.training, self.table, foot, margin=MARGIN, grow=self.table))
        if document.weights and document.weights.base:
            self.offer(document.weights.base, " (its base model)")

    @property
    def _opened(self) -> Opened | None:
        index = self.against.currentIndex()
        return self._others[index - 1] if index > 0 else None

    @property
    def other(self) -> Snapshot | None:
        return self._opened.snapshot if self._opened else None

    def _choose(self) -> None:
        pick_tokenizer(self, "Compare with another tokenizer", self.compare_with)

    def offer(self, opened: Opened, remark: str = "") -> None:
        if opened not in self._others:
            self._others.append(opened)
            self.against.addItem(opened.source.name + remark)

    def compare_with(self, opened: Opened) -> None:
        self.offer(opened)
        self.against.setCurrentIndex(self._others.index(opened) + 1)

    def _on_choice(self) -> None:
        self.other_changed.emit(self.other)
        self.table.clearSelection()
        self._told_of = None
        self.invalidate()

    def refresh(self) -> None:
        before, after = self.other or self.document.saved, self.document.snapshot
        if after is not self._told_of:
            self._told_of = None
            self.message.say("")
        self.table.empty_text = "Comparing…"
        self.training.follow(self._opened)
        self.jobs.submit(lambda: describe(compare(before, after)), partial(self._show, not_compared(before, after)))

    def stop(self) -> None:
        super().stop()
        self._differences = []
        self.summary.setText("")
        self._enable()

    def _list(self) -> None:
        if (lines := [*self.training.lines, *self._differences]) != self.table.source.rows:
            self.table.clearSelection()
        self.table.show_rows(lines)

    def _show(self, caveat: str, lines: list[DifferenceLine]) -> None:
        advice = "" if self.other else " Make an edit, or choose another tokenizer."
        self._differences, self.table.empty_text = lines, f"No differences.{advice}"
        self._list()
        changed = sum(len(line.names) for line in lines if line.changes_meaning)
        self.summary.setText(
            (
                f"{count(changed, 'id')} changed meaning: a model trained on the other "
                f"side knows {'it' if changed == 1 else 'them'} as something else. {caveat}".rstrip()
            )
            if changed
            else caveat or "No id changed its meaning."
        )
        self._enable()

    def _enable(self) -> None:
        self.bring.setEnabled(any(line.kind != NOT_TRAINED for line in self.table.selected()))
        self.record.setEnabled(bool(self._differences))

    def _record(self) -> None:
        self.record_requested.emit(self.other or self.document.saved)

    def _bring(self) -> None:
        lines = [line for line in self.table.selected() if line.kind != NOT_TRAINED]
        other, recordings = self.other, list[Recording]()
        title = f"Bring over {count(len(lines), 'difference')}"

        def steps(state: State) -> Operation:
            subjects = set[Subject]().union(*(line.subjects for line in lines))
            recordings.append(record_difference(state.snapshot, other or state.saved, subjects))
            return Compound(name=title, operations=recordings[0].steps)

        def tell_the_rest(applied: Applied) -> None:
            self._told_of = applied.snapshot
            self.message.say(recordings[0].explain_left_out("Not brought over:", most=4), "warning")

        self.document.work_out_and_apply(title, steps, self.message.reply(tell_the_rest))
