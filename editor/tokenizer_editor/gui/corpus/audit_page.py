"""The Audit page of the Corpus tab: what would spoil training on a dataset, record by record."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QApplication, QFileDialog

from ...core.errors import EditorError, NeedsOptionError, RefusedError, UnreadableError
from ...core.formats.datasets import Sample
from ...core.snapshot.template_choice import template_choices
from ...encoding.context import Context
from ...features.corpus.audit import Audit, RecordFinding, records_with_errors
from ...features.corpus.auditing import audit, read_record
from ...features.corpus.cleaning import clean_name, write_clean
from ...features.corpus.cures import NEED_A_FORMAT
from ...features.corpus.files import Record
from ...features.corpus.reading import Corpus
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.problems import if_current
from ..live.queue import Reply
from ..widgets.basics import GAP, STRETCH, Choice, OneLine, button, column, holding, label, menu_text, row, splitter
from ..widgets.busy import BusyBar
from ..widgets.long_job import LongJob
from ..widgets.messages import Notice
from ..widgets.page import Page
from ..widgets.tables import PickTable, RowsModel
from .lengths import LengthsPane

_RECORD = 1
_AUTOMATIC = "The usual template"
_INVITATION = (
    "Choose a dataset, to see what would spoil training on it.\n"
    "It can hold chats, prompts with their answers, preferences or plain text."
)


def _described(result: Audit, finding: RecordFinding) -> str:
    return f"{result.place_of(finding.record)}: {finding.message}"


def _audit(unsaved: Unsaved, corpus: Corpus, template: str | None, context: Context) -> Audit:
    try:
        return audit(unsaved, corpus, template, context)
    except NeedsOptionError as error:
        raise RefusedError(
            f"{error}\nChoose one under Field. For a prompt with its answer, then add the answer's."
        ) from None


class Listing(NamedTuple):
    """The findings of the chosen check, how many each check has, and whether any record has no error."""

    findings: Sequence[RecordFinding]
    counts: Mapping[str, int]
    sentences: Sequence[str]
    has_good: bool

    @classmethod
    def of(cls, result: Audit, limit: int | None, check: str | None) -> "Listing":
        findings = result.findings(limit)
        counts = Counter(each.check for each in findings)
        shown = [each for each in findings if each.check == check] or findings
        return cls(
            shown, counts, result.sentences(findings, limit), len(records_with_errors(findings)) < result.records
        )


class AuditPage(Page):
    # A record's sample, or its text if it has none, the template's name, and what was found.
    record_chosen = Signal(object, object, str)
    starter_requested = Signal()

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.result: Audit | None = None
        self._corpus: Corpus | None = None
        self.headline, self.detail = label(bold=True), OneLine()
        self.jobs, self.busy = LongJob(self, document.pool, self.detail.setText), BusyBar(self.stop, self.refresh)
        self.jobs.working.connect(self.busy.set_working)
        self._listing = LatestJob(self)
        self.template = Choice("Template")
        self.template.activated.connect(self.refresh)
        self.check = Choice("Show the findings of")
        self.check.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.check.activated.connect(self._list)
        model = RowsModel[RecordFinding](
            ("check", "record", "finding"),
            lambda each: (each.check, f"{each.record:,} ›", each.message),
            icon=lambda each, place: each.severity if place == 0 else None,
        )
        model.header_tips[_RECORD] = "Click a record's number to open it."
        self.table = PickTable("Findings", model, ("control-token-in-text      ", "000,000 ›", None))
        self.lengths, self.about = LengthsPane(), label(wrap=True)
        self.about.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.open = button("Open record", self._open, "Show the selected record with its tokens and its mask.")
        self.cure = button("", self._cure)
        self.copy = button("Copy the LoRA option", self._copy)
        self.clean = button("Save the good records…", self._clean, "Write those that have no error to a new file.")
        halves = splitter(Qt.Orientation.Vertical, (self.table, 230), (self.lengths, 200))
        top = row(self.headline, self.detail, self.busy, self.check, self.template, grow=self.detail)
        foot = holding(row(self.open, self.cure, STRETCH, self.copy, self.clean))
        self.setLayout(layout := column(top, halves, self.about, foot, grow=halves))
        layout.setContentsMargins(0, GAP, 0, 0)
        self.message = Notice(foot)
        self.table.selectionModel().selectionChanged.connect(self._enable)
        self.table.clicked.connect(self._on_click)
        self.table.activated.connect(self._open)
        self.lengths.limit_changed.connect(self._list)
        self._show(None, _INVITATION)

    @property
    def is_settled(self) -> bool:
        return self.jobs.is_idle and self._listing.is_idle

    def use(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.jobs.drop()
        self.message.say("")
        self.invalidate()

    def give_way(self) -> None:
        """To another job on the same corpus. An audit that has not ended starts again when it is next shown."""
        if self.jobs.is_working:
            self.stop()
            if not self.isVisible():
                self.invalidate()

    def refresh(self) -> None:
        names = [choice.name for choice in template_choices(self.document.snapshot) if not choice.of_processor]
        chosen = self.template.currentText() if self.template.currentIndex() > 0 else None
        self.template.set_items([_AUTOMATIC, *names], names.index(chosen) + 1 if chosen in names else 0)
        self.template.setVisible(len(names) > 1)
        if self._corpus:
            self._show(None, "Auditing…")
            work = partial(_audit, self.document.unsaved, self._corpus, chosen if chosen in names else None)
            self.jobs.start("Auditing…", work, self._show, partial(self._show, None))

    def stop(self) -> None:
        self.jobs.drop()
        self._show(None, "Stopped.")
        self.busy.set_state("stopped")

    def _show(self, result: Audit | None, instead: str = "") -> None:
        self.result = result
        self._listing.drop()
        self.lengths.show_audit(result)
        for each in (self.headline, self.detail):
            each.setText("")
        self.table.clearSelection()
        self.table.show_rows((), instead)
        self.check.hide()
        self.clean.setEnabled(False)
        self._enable()
        self._list()

    def _list(self) -> None:
        """With a limit that is being dragged, there may be a finding for each of a million records."""
        if self.result:
            self._listing.submit(
                partial(Listing.of, self.result, self.lengths.limit, self.check.currentData()), self._show_list
            )

    def _show_list(self, listing: Listing) -> None:
        if listing.findings != self.table.source.rows:
            self.table.clearSelection()
        self.table.show_rows(listing.findings, "Nothing was found that would spoil training.")
        self.headline.setText(listing.sentences[0])
        self.detail.setText("\n".join(listing.sentences[1:]))
        chosen = self.check.currentData()
        self.check.set_items(["Every check"])
        for check, records in listing.counts.items():
            self.check.addItem(f"{check} ({records:,})", check)
        self.check.setCurrentIndex(max(self.check.findData(chosen), 0))
        self.check.setVisible(len(listing.counts) > 1)
        self.clean.setEnabled(bool(listing.findings) and listing.has_good)
        self._enable()

    @property
    def _to_cure(self) -> RecordFinding | None:
        return self.table.current() or next(iter(self.table.source.rows), None)

    def _enable(self) -> None:
        result, finding, check = self.result, self.table.current(), self._to_cure.check if self._to_cure else ""
        fix = result.cures.get(check) if result else None
        self.open.setEnabled(finding is not None)
        self.cure.setText(menu_text(fix.title) if fix else "Start from a format…")
        self.cure.setVisible(bool(fix) or check in NEED_A_FORMAT)
        self.copy.setVisible(bool(result and result.lora_option))
        if result and finding:
            self.about.setText(_described(result, finding))
        else:
            self.about.setText(" ".join([*result.trained, *result.advice]) if result else "")

    def _on_click(self, index: QModelIndex) -> None:
        if index.column() == _RECORD:
            self._open()

    def _open(self) -> None:
        if not ((result := self.result) and (finding := self.table.current()) and self.document.queue.is_idle):
            return

        def show(found: tuple[Record, Sample | None]) -> None:
            record, sample = found
            if sample or record.source:
                self.record_chosen.emit(sample or record.source, result.template, _described(result, finding))
            else:
                self.message.say(f"It cannot be shown. Look at {result.place_of(finding.record)}.", "note")

        self.document.run("Finding the record", partial(read_record, result, finding), self._reply(show))

    def _reply(self, done: Callable[[Any], object]) -> Reply[Any]:
        """For a job that reads the dataset again, which may have changed."""

        def offer(error: EditorError) -> None:
            if isinstance(error, UnreadableError):
                self.message.say(str(error), "error", {"Audit it again": self.refresh})

        return self.message.reply(done).after_failure(offer)

    def _cure(self) -> None:
        if self.result and (finding := self._to_cure):
            if fix := self.result.cures.get(finding.check):
                make = partial(if_current, fix, self.result.snapshot)
                self.document.work_out_and_apply(fix.title, make, self.message.reply())
            else:
                self.starter_requested.emit()

    def _copy(self) -> None:
        if self.result:
            QApplication.clipboard().setText(self.result.lora_option)
            self.message.say(f"Copied {self.result.lora_option}", "note")

    def _clean(self) -> None:
        if (result := self.result) is None:
            return
        if name := QFileDialog.getSaveFileName(self, "Save the good records", str(clean_name(result)))[0]:
            # The dialog has asked about a file that is there.
            write = partial(write_clean, result, self.lengths.limit, Path(name), may_replace=True)
            self.document.run("Writing the good records", write, self._reply(partial(self.message.say, level="note")))
