"""Choosing how many of the learnt entries to add, and which to strike."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QShortcut
from PySide6.QtWidgets import QFileDialog, QSpinBox, QWidget

from ...core.cancel import Cancel
from ...core.errors import EditorError
from ...core.escapes import visible
from ...core.phrases import count
from ...core.progress import Progress
from ...core.schema.vocabulary import piece_text
from ...encoding.context import Context
from ...features.corpus.extending import Gain, Study, nothing_to_learn, study
from ...features.corpus.learning import Candidate, adding, learn, without_struck
from ...features.corpus.reading import Corpus
from ...features.corpus.tally import Tally
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..live.jobs import single_shot
from ..widgets.basics import LineEdit, OneLine, button, checkbox, column, holding, label, label_for, row
from ..widgets.dialog import Dialog
from ..widgets.keys import Standard, sequences, with_keys
from ..widgets.tables import RowsModel, TableView
from .chart import SavingsChart
from .chooser import CORPUS_FILES

_MOST_OFFERED, _USUAL_COUNT = 32_000, 2000
_MEASURE_AFTER_MS = 300


class Offer(NamedTuple):
    study: Study
    candidates: list[Candidate]
    keeps_ascii: bool


def _offer(found: Study, keeps_ascii: bool, context: Context) -> Offer:
    if not (candidates := learn(found.tally, _MOST_OFFERED, keeps_ascii, context)):
        raise nothing_to_learn(keeps_ascii)
    return Offer(found, candidates, keeps_ascii)


def prepare(tally: Tally | None, unsaved: Unsaved, corpus: Corpus, context: Context) -> Offer:
    return _offer(study(unsaved, corpus, [], context, tally), False, context)


class ExtendDialog(Dialog):
    def __init__(self, parent: QWidget, document: LiveDocument, offer: Offer) -> None:
        super().__init__(parent, "Extend the vocabulary", "Add", 960, 560)
        self._document, self._offer, self._snapshot = document, offer, offer.study.tally.snapshot
        self._struck: set[str] = set()
        self._kept: set[str] = set()
        self._cancel = Cancel()
        self._pause = single_shot(self, _MEASURE_AFTER_MS, self._measure)
        self.count = QSpinBox(minimum=1, singleStep=100)
        self.count.setAccessibleName("Entries")
        self.count.setMinimumWidth(90)
        caption = label_for(self.count, "&Entries")
        self.available = OneLine()
        self.keep_ascii = checkbox(
            "Leave &ASCII words alone", "Learn only entries that hold another character, so English stays as it is."
        )
        self.chart = SavingsChart()
        self.gain, self.cost, self.change = label(wrap=True, bold=True), label(wrap=True), label(wrap=True)
        self.other = button(
            "Other text…", self._choose_other, "Try the entries on text of your own that should not change."
        )
        entries = self._build_entries()
        halves = row(self.chart, entries, grow={self.chart: 4, entries: 5})
        self.set_body(
            row(caption, self.count, self.available, self.keep_ascii, grow=self.available),
            charts := holding(halves),
            self.gain,
            self.cost,
            row(self.change, self.other, grow=self.change),
            grow=charts,
        )
        self._use(offer)
        self.count.setValue(_USUAL_COUNT)
        self._on_choice()
        self.chart.chosen.connect(self.count.setValue)
        self.count.valueChanged.connect(self._on_choice)
        self.keep_ascii.clicked.connect(self._learn_again)
        self.finished.connect(lambda: self._cancel.set())
        self.count.setFocus()
        self.count.selectAll()

    def _build_entries(self) -> QWidget:
        self.search = LineEdit("Search the new entries", "Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._show_rows)
        model = RowsModel[Candidate](
            ("new entry", "merged from", "saves"),
            self._cells,
            mono=(0, 1),
            icon=lambda each, place: "close" if place == 0 and each.name not in self._kept else None,
        )
        model.header_tips[2] = "Tokens saved in the held-back tenth of your text. Entries are in the order learnt."
        self.table = TableView("New entries", model, (None, None, "goes with it"), "No entry matches.")
        self.table.search_box = self.search
        self.strike = button(
            "Strike", self._toggle_struck, with_keys("Leave these out, with those merged from them", Standard.Delete)
        )
        self.table.selectionModel().selectionChanged.connect(self._show_strike)
        key = QShortcut(self.table)
        key.setKeys(sequences(Standard.Delete))
        key.setContext(Qt.ShortcutContext.WidgetShortcut)
        key.activated.connect(self.strike.click)
        return holding(column(row(self.search, self.strike), self.table))

    def _text(self, name: str) -> str:
        return piece_text(name, self._snapshot.is_byte_level)

    def _cells(self, each: Candidate) -> tuple[str, str, str]:
        fate = f"{each.saved:,}" if each.name in self._kept else "struck" if each.name in self._struck else "goes too"
        return visible(self._text(each.name)), " + ".join(visible(self._text(part)) for part in each.needs), fate

    @property
    def _listed(self) -> list[Candidate]:
        return self._offer.candidates[: self.count.value()]

    @property
    def _chosen(self) -> list[Candidate]:
        return without_struck(self._listed, self._struck)

    def _use(self, offer: Offer) -> None:
        self._offer, most = offer, len(offer.candidates)
        self.count.setMaximum(most)
        self.table.setColumnHidden(1, not any(each.needs for each in offer.candidates))
        self._work_out_shares()

    def _work_out_shares(self) -> None:
        candidates, tokens = self._offer.candidates, sum(map(len, self._offer.study.tally.probe.ids))
        self._kept = {each.name for each in without_struck(candidates, self._struck)}
        gains = (each.saved / tokens if each.name in self._kept else 0 for each in candidates)
        self.chart.shares = list(accumulate(gains, initial=0.0))

    def _on_choice(self) -> None:
        """The chart's figure at once, and the real loader's when the choice has paused."""
        number, cost = len(self._chosen), self._offer.study.cost
        self.chart.show_shares(self.chart.shares, self.count.value())
        self.gain.setText(f"Saves about {self.chart.shares[self.count.value()]:.1%} of the tokens.")
        self.cost.setText(
            cost.sentence(number) if cost else f"The model needs {number:,} more rows in each token table."
        )
        self.available.setText(self._account(number))
        self.change.setText("Trying them on other text…")
        self.message.say("")  # It was about the last choice.
        self.ok.setText(f"Add {count(number, 'new entry')}")
        self.ok.setEnabled(number > 0)
        self._show_rows()
        self.forecasts.drop()
        self._cancel = self._cancel.renewed()
        self._pause.start()

    def _account(self, kept: int) -> str:
        most, struck = len(self._offer.candidates), sum(each.name in self._struck for each in self._listed)
        offered = f"of up to {most:,}" if most == _MOST_OFFERED else f"of the {most:,} that this text gives"
        merged = self.count.value() - kept - struck
        return (
            offered + f", less {struck:,} struck" * bool(struck) + f" and {merged:,} merged from those" * bool(merged)
        )

    def _show_rows(self) -> None:
        query = self.search.text().casefold().replace("␣", " ")
        rows = [each for each in self._listed if query in self._text(each.name).casefold()] if query else self._listed
        if rows != self.table.source.rows:
            self.table.clearSelection()
        self.table.show_rows(rows)
        self._show_strike()

    def _show_strike(self) -> None:
        selected = {each.name for each in self.table.selected()}
        self.strike.setEnabled(bool(selected))
        self.strike.setText("Restore" if selected and selected <= self._struck else "Strike")

    def _toggle_struck(self) -> None:
        selected = {each.name for each in self.table.selected()}
        self._struck = self._struck - selected if selected <= self._struck else self._struck | selected
        self._work_out_shares()
        self._on_choice()

    @property
    def is_settled(self) -> bool:
        return not (self._pause.isActive() or self.is_waiting) and self.forecasts.is_idle

    def _measure(self) -> None:
        context = Context(self._document.pool, cancel=self._cancel)
        self.forecasts.submit(partial(Gain.of, self._offer.study, self._chosen, context), self._show_gain, self._refuse)

    def _show_gain(self, gain: Gain) -> None:
        self.gain.setText(gain.saving)
        self.change.setText(gain.side_effect)
        if gain.cautions:
            self.message.say(" ".join(gain.cautions), "warning")

    def _refuse(self, reason: str) -> None:
        self.change.setText("")
        self.message.say(reason)

    def _learn_again(self) -> None:
        found, keeps_ascii = self._offer.study, self.keep_ascii.isChecked()
        self._change_offer("Learning entries", partial(_offer, found, keeps_ascii))

    def _choose_other(self) -> None:
        offer, tally, unsaved = self._offer, self._offer.study.tally, self._document.unsaved

        def with_other(context: Context) -> Offer:
            return offer._replace(study=study(unsaved, tally.corpus, paths, context, tally))

        if paths := QFileDialog.getOpenFileNames(self, "Choose text that should not change", "", CORPUS_FILES)[0]:
            self._change_offer("Reading the other text", with_other)

    def _change_offer(self, title: str, make: Callable[[Context], Offer]) -> None:
        def work(progress: Progress, cancel: Cancel) -> Offer:
            return make(Context(self._document.pool, None, progress, cancel))

        def done(offer: Offer) -> None:
            self._use(offer)
            self._on_choice()

        def restore_tick(_: EditorError) -> None:
            self.keep_ascii.setChecked(self._offer.keeps_ascii)

        self.message.say("")
        self.run(title, work, self.reply(done, closes=False).after_failure(restore_tick))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter ends a search or a number. It must not add entries whose figures have not been seen."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or self.ok.hasFocus():
            super().keyPressEvent(event)
        elif self.search.hasFocus() and self.table.source.rows:
            self.table.setFocus()
            self.table.select_rows([0])
        elif self.count.hasFocus():
            self.ok.setFocus()

    def apply(self) -> None:
        self._document.apply(adding(self._chosen), self.reply())
