"""The Corpus tab: what the user's own text costs, the audit of a dataset, and the way to a vocabulary that fits."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog

from ...checks.compare.on_text import TextReport
from ...core.errors import RefusedError
from ...core.phrases import quote_some
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...features.corpus.measuring import Measurement, TokenValue
from ...features.corpus.reading import Corpus
from ...features.corpus.trimming import plan_trim
from ...operations.base import Applied
from ...operations.entries import editable_vocabulary
from ...operations.unsaved import Unsaved
from ...operations.words import AddWords
from ..live.document import LiveDocument
from ..widgets.basics import GAP, MARGIN, OneLine, button, column, holding, label, row
from ..widgets.busy import BusyBar
from ..widgets.long_job import LongJob
from ..widgets.messages import Notice
from ..widgets.page import Page
from ..widgets.tabs import Tabs
from . import pages
from .audit_page import AuditPage
from .chooser import CorpusChooser
from .extend_dialog import ExtendDialog, prepare
from .job import Outcome, fields_of, work_out
from .train_dialog import RetrainDialog
from .trim_dialog import TrimDialog

T = TypeVar("T")
_COMPARISON, _AUDIT = 3, 4
_MOST_UNKNOWN = 20
_INVITATION = (
    "Choose some of your own text, to see what it costs and to fit the vocabulary to it.\n"
    "It can be text with one document a line, JSONL, CSV or Parquet, of any size, or a folder of those."
)


class CorpusPanel(Page):
    # The names of added tokens.
    add_requested = Signal(object)
    remove_requested = Signal(object)
    chosen = Signal(object)

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.measurement: Measurement | None = None
        self._other: Snapshot | None = None
        self._outcome = Outcome()
        # Whether the measurement waits, because the audit is in front.
        self._is_due = False
        self.headline, self.detail = label(bold=True), OneLine()
        self.jobs, self.busy = LongJob(self, document.pool, self.detail.setText), BusyBar(self.stop, self.refresh)
        self.jobs.working.connect(self.busy.set_working)
        self.jobs.working.connect(self.headline.setDisabled)
        self.text = CorpusChooser()
        self.text.chosen.connect(self._use)
        self.extend = button("Extend…", self.open_extend, "Learn new base entries from this text. No id moves.")
        self.trim = button("Trim…", self.open_trim, "Drop the base entries that this text does not need.")
        self.retrain = button(
            "Retrain…",
            partial(document.when_committed, self.open_retrain),
            "Learn a whole new base vocabulary from this text.",
        )
        for each in (self.text, self.extend, self.trim, self.retrain):
            each.setEnabled(document.snapshot.can("pipeline"))
        self._build_pages()
        self.message = Notice(self.tabs)
        top = row(self.text, self.extend, self.trim, self.retrain, grow=self.text)
        self.setLayout(column(top, self.tabs, margin=MARGIN, grow=self.tabs))
        self._summary = holding(line := row(self.headline, self.detail, self.busy, grow=self.detail))
        line.setContentsMargins(0, GAP, 0, 0)
        self.tabs.put_above_pages(self._summary)
        self.tabs.set_pages(self.words, self.added, self.suggested, self.changes, self.audit)
        self.tabs.changed.connect(self._on_page)
        self._show(Outcome())

    def _build_pages(self) -> None:
        titles = "Costliest words", "Token uses", "Suggested tokens", "Before and after", "Audit"
        self.tabs, self.audit = Tabs("Measurements", *titles), AuditPage(self.document)
        self.words = pages.words_page(lambda: self.document.snapshot.is_byte_level)
        self.add_entries = self.words.add_button(
            "Add as entries",
            self._add_entries,
            "Make each selected word one base entry, with the merges that it needs.",
        )
        self.added = pages.tokens_page("Token uses", "Marked: it saves nothing, or mostly matches inside other words.")
        self.select_useless = self.added.add_button(
            "Select useless", self._select_useless, "Control tokens and tokens in use are never selected.", False
        )
        self.remove = self.added.add_button(
            "Remove…", partial(self._request, self.added, self.remove_requested.emit), "Remove the selected tokens."
        )
        self.suggested = pages.tokens_page("Suggested tokens", "")
        self.add_tokens = self.suggested.add_button(
            "Add…", partial(self._request, self.suggested, self.add_requested.emit), "Add them as whole words."
        )
        self.changes = pages.changes_page()

    @property
    def is_settled(self) -> bool:
        return self.jobs.is_idle and self.audit.is_settled and self.document.queue.is_idle

    @property
    def corpus(self) -> Corpus | None:
        return self.text.corpus

    def _use(self, corpus: Corpus) -> None:
        self.message.say("")
        self._show(Outcome())
        self.audit.use(corpus)
        self.invalidate()
        self.chosen.emit(corpus)

    def _on_page(self) -> None:
        """The corpus is not read for a measurement and an audit at once."""
        is_audit = self.tabs.current is self.audit
        self._summary.setVisible(not is_audit)
        if not is_audit:
            self.audit.give_way()
        if self._is_due or (is_audit and self.jobs.is_working):
            self.refresh()

    def compare_with(self, other: Snapshot | None) -> None:
        """Choose what the “Before and after” page compares with. None is the saved state."""
        self._other = other
        self.invalidate()

    def show_comparison(self) -> None:
        self.tabs.bar.setCurrentIndex(_COMPARISON)
        if self.corpus is None and self.text.isEnabled():
            self.text.choose_text()

    def show_audit(self) -> None:
        self.tabs.bar.setCurrentIndex(_AUDIT)

    def choose_dataset(self) -> None:
        self.show_audit()
        self.text.choose_text()

    def refresh(self) -> None:
        if self.corpus is None:
            return
        self._is_due = self.tabs.current is self.audit
        if self._is_due:
            self.jobs.drop()
            self.jobs.submit(partial(fields_of, self.corpus), self._show_fields)
            return
        other = self._other or self.document.saved
        self.jobs.start(
            "Measuring…", partial(work_out, self.corpus, self.document.snapshot, other, self.measurement), self._show
        )

    def stop(self) -> None:
        self.jobs.drop()
        self._show(Outcome(self._outcome.fields, self._outcome.in_use, error="Stopped."))
        self.busy.set_state("stopped")

    def _show(self, outcome: Outcome) -> None:
        self.measurement = found = outcome.measurement
        self._show_fields(outcome)
        if found and (caution := found.tally.reading.caution):
            self.message.say(caution, "warning", {"Audit them": self.show_audit})
        headline, *details = found.sentences if found else [""]
        self.headline.setText(headline)
        self.detail.setText("\n".join(details))
        invitation = self.document.snapshot.lacks.get("pipeline", _INVITATION)
        lacking = outcome.error or ("Measuring…" if self.corpus else invitation)
        self.words.show_rows(
            [*found.unknown_words[:_MOST_UNKNOWN], *found.words] if found else [],
            "No word is split." if found else lacking,
        )
        self.added.show_rows(found.added if found else [], "There are no added tokens." if found else lacking)
        self.select_useless.setEnabled(any(value.is_useless for value in self.added.table.source.rows))
        none_saves = "No word would save tokens as an added token. Extend the vocabulary instead."
        self.suggested.show_rows(found.suggested if found else [], none_saves if found else lacking)
        self.suggested.hint.setText(f"Tried on {found.tally.reading.trial_name}." if found else "")
        self._show_comparison(outcome, lacking)

    def _show_fields(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.text.show_fields(outcome.fields, outcome.in_use)

    def _show_comparison(self, outcome: Outcome, lacking: str) -> None:
        found, report = outcome.measurement, outcome.comparison
        if found and isinstance(report, TextReport):
            self.changes.show_rows(report.changed, "Every document gives the same pieces.")
            side = "the tokenizer in Compare" if self._other else "the saved state"
            unit = "held-back document" if found.tally.reading.is_held_back else "document"
            self.changes.hint.setText(f"Against {side}: {report.summary(unit)}")
        else:
            same = "Nothing differs yet. Make an edit, or choose another tokenizer under Compare."
            self.changes.show_rows([], str(report or same) if found else lacking)
            self.changes.hint.setText("")

    def _select_useless(self) -> None:
        table = self.added.table
        table.select_rows([place for place, value in enumerate(table.source.rows) if value.is_useless])
        table.setFocus()

    def _request(self, page: pages.TablePage[TokenValue], request: Callable[[list[str]], object]) -> None:
        self.document.when_committed(partial(request, [value.content for value in page.table.selected()]))

    def _add_entries(self) -> None:
        selected = self.words.table.selected()
        unknown = [word.text.strip() for word in selected if word.is_unknown]

        def tell(applied: Applied | None = None) -> None:
            said = " ".join(note.text for note in applied.notes if note.is_routine) if applied else ""
            if not unknown:
                self.message.say(said, "note")
                return
            left_out = f"{quote_some(unknown)} cannot be an entry, since the vocabulary lacks a character of it."
            offer = {"Add as tokens…": partial(self.add_requested.emit, unknown)}
            self.message.say(f"{said} {left_out}".strip(), "warning", offer)

        if words := [word.text for word in selected if not word.is_unknown]:
            self.document.apply(AddWords(words=words, without_space=True), self.message.reply(tell))
        else:
            tell()

    def open_extend(self) -> None:
        work = partial(prepare, self.measurement.tally if self.measurement else None)
        self._open("Learning entries", work, partial(ExtendDialog, self, self.document), self.open_extend)

    def open_trim(self) -> None:
        self._open("Working out the trim", plan_trim, partial(TrimDialog, self, self.document), self.open_trim)

    def open_retrain(self) -> None:
        """Its dialog has the buttons to choose a text, and the tab then goes on with that one."""
        try:
            editable_vocabulary(self.document.snapshot)
        except RefusedError as error:
            self.message.say(f"{error} To train a tokenizer from nothing, choose File → New.")
            return

        def closed() -> None:
            if dialog.text.corpus and dialog.text.corpus != self.corpus:
                self.text.use(dialog.text.corpus)
            else:
                self.invalidate()

        self.audit.give_way()
        self.jobs.drop()
        (dialog := RetrainDialog(self, self.document, self.corpus)).finished.connect(closed)
        dialog.open()

    def _open(
        self,
        title: str,
        work: Callable[[Unsaved, Corpus, Context], T],
        dialog_for: Callable[[T], QDialog],
        again: Callable[[], object],
    ) -> None:
        """The measuring gives way meanwhile, so that the corpus is not read twice at once."""
        if (corpus := self.corpus) is None:
            self.text.choose_text(again)
            return
        self.audit.give_way()
        if is_interrupted := self.jobs.is_working:
            self.jobs.drop()

        def resume() -> None:
            if is_interrupted:
                self.refresh()

        def opened(found: T) -> None:
            (dialog := dialog_for(found)).rejected.connect(resume)
            dialog.open()

        reply = self.message.reply(opened).after_failure(lambda _: resume())
        self.document.when_committed(
            lambda: self.document.run(title, partial(work, self.document.unsaved, corpus), reply)
        )
