"""The Compare tab: this tokenizer against its saved state or another one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from ...features.corpus.reading import Corpus


class ComparePanel(JobPage):
    # The snapshot to start from, for a recipe that leads to this one.
    record_requested = Signal(object)
    # The other tokenizer, or None for the saved state.
    other_changed = Signal(object)
    preview_requested = Signal()
    measure_requested = Signal()
    corpus_requested = Signal()
    _corpus_changed = Signal(object)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self._others: list[Opened] = []
        # Those that were named to adopt or merge, and so are not where training started.
        self._donors: list[Opened] = []
        self._corpus: Corpus | None = None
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
        self.adopt = button("Adopt…", self.open_adopt, "Give this model the other side's tokenizer, whole.")
        self.merge = button("Merge…", self.open_merge, "Add the tokens that only the other side has.")
        top = row(label("Compare with"), self.against, self.choose, self.adopt, self.merge, grow=self.against)
        foot = row(self.bring, self.record, self.busy, STRETCH, self.side_by_side, self.measure)
        self.setLayout(column(top, self.summary, self.training, self.table, foot, margin=MARGIN, grow=self.table))
        self._show_transplants()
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

    def _show_transplants(self) -> None:
        for each in (self.adopt, self.merge):
            each.setVisible(self._opened is not None and self.document.snapshot.can("resize"))

    def use(self, corpus: "Corpus | None") -> None:
        self._corpus = corpus
        self._corpus_changed.emit(corpus)

    def _with_other(self, title: str, then: Callable[[Opened], object]) -> None:
        """Once what has been typed is in. It first asks for the other side, if there is none."""

        def chosen(opened: Opened) -> None:
            self._donors.append(opened)
            self.training.follow(None)
            self.compare_with(opened)
            self.document.when_committed(partial(then, opened))

        if self._opened:
            chosen(self._opened)
        else:
            pick_tokenizer(self, title, chosen)

    def open_adopt(self) -> None:
        from .transplant import AdoptDialog

        def show(other: Opened) -> None:
            dialog = AdoptDialog(self, self.document, other, self._corpus, self.corpus_requested.emit)
            self._corpus_changed.connect(dialog.use)
            dialog.open()

        self._with_other("The tokenizer to adopt", show)

    def open_merge(self) -> None:
        from .transplant import MergeDialog

        self._with_other("The tokenizer to merge with", lambda other: MergeDialog(self, self.document, other).open())

    def _on_choice(self) -> None:
        self._show_transplants()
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
        self.training.follow(None if self._opened in self._donors else self._opened)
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
