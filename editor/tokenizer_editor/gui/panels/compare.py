"""The Compare tab: this tokenizer against its saved state or another one."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog

from ...compare.differences import Line, TextReport, compare, compare_on_text, describe, read_lines
from ...encoding.loaders import Loaders
from ...encoding.pool import Pool
from ...model.cancel import Cancel
from ...model.errors import CancelledError, EditorError
from ...model.escapes import count
from ...model.progress import Progress
from ...model.token import NewToken
from ...operations.adding import add
from ...operations.placing import Placement
from ...snapshot.snapshot import Snapshot
from ...storage.reading import Opened
from ..background import wait_for
from ..dialogs.prompts import ask_first_id, pick_tokenizer
from ..dialogs.reports import TextReportDialog
from ..document import Document
from ..tables.base import RowsModel, Table
from ..widgets import STRETCH, Choice, Message, button, column, label, row
from .page import JobPage

_MEANING_CHANGED = ("renamed", "moved")


class ComparePanel(JobPage):
    # The other tokenizer, or None for the saved state.
    other_changed = Signal(object)
    preview_requested = Signal()

    def __init__(self, document: Document, pool: Pool) -> None:
        super().__init__(document)
        self._pool = pool
        self._others: list[Opened] = []
        self.against = Choice("Compare with", ["the saved state"])
        self.against.currentIndexChanged.connect(self._on_choice)
        self.summary, self.message = label(wrap=True), Message()
        model = RowsModel[Line](
            ("change", "ids", "before → after"),
            lambda line: (line.kind, line.ids, line.text),
            mono=(1, 2),
            icon=lambda line, index: "warning" if index == 0 and line.kind in _MEANING_CHANGED else None,
        )
        self.table = Table("Differences", model, ("renamed     ", "0000000–0000000", None))
        self.table.selectionModel().selectionChanged.connect(self._enable)
        self.choose = button("Another tokenizer…", self._choose)
        self.bring = button(
            "Bring over",
            self._bring,
            "Add the selected tokens, which only the other side has, with their flags.",
        )
        self.side_by_side = button("Show both in the preview", self.preview_requested.emit)
        self.measure = button(
            "Measure on a text file…",
            self._measure,
            "Count tokens before and after, and see which lines change.",
        )
        top = row(label("Compare with"), self.against, self.choose, grow=self.against)
        self.setLayout(
            column(
                top,
                self.summary,
                self.table,
                self.message,
                row(self.bring, self.busy, STRETCH, self.side_by_side, self.measure),
                margin=6,
                grow=self.table,
            )
        )

    @property
    def other(self) -> Snapshot | None:
        index = self.against.currentIndex()
        return self._others[index - 1].snapshot if index > 0 else None

    def _choose(self) -> None:
        if opened := pick_tokenizer(self, "Compare with another tokenizer"):
            self._others.append(opened)
            self.against.addItem(opened.source.name)
            self.against.setCurrentIndex(len(self._others))

    def _on_choice(self) -> None:
        self.other_changed.emit(self.other)
        self.table.clearSelection()
        self.invalidate()

    def refresh(self) -> None:
        before, after = self.other or self.document.saved, self.document.snapshot
        self.table.empty_text = "Comparing…"
        self.jobs.submit(lambda: describe(compare(before, after)), self._show)

    def stop(self) -> None:
        super().stop()
        self.summary.setText("")
        self._enable()

    def _show(self, lines: list[Line]) -> None:
        self.table.empty_text = "No differences." + (
            "" if self.other else " Make an edit, or choose another tokenizer."
        )
        self.table.show_rows(lines)
        changed = sum(len(line.tokens) for line in lines if line.kind in _MEANING_CHANGED)
        self.summary.setText(
            (
                f"{count(changed, 'id')} changed meaning: a model trained on the other "
                f"side knows {'it' if changed == 1 else 'them'} as something else."
            )
            if changed
            else "No id changed its meaning."
        )
        self._enable()

    def _missing(self) -> list[str]:
        return [name for line in self.table.selected() if line.kind == "removed" for name in line.tokens]

    def _enable(self) -> None:
        self.bring.setEnabled(bool(self._missing()))

    def _bring(self) -> None:
        theirs = (self.other or self.document.saved).table.by_content
        tokens = [NewToken(name, theirs[name].flags if name in theirs else {}) for name in self._missing()]
        try:
            placement = Placement(first_id=None if self.document.snapshot.vocabulary else ask_first_id(self))
        except CancelledError:
            return
        self.message.say(
            self.document.attempt(
                f"Bring over {count(len(tokens), 'token')}", partial(add, tokens=tokens, placement=placement)
            )
        )

    def _measure(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Choose a text file")
        before, after = self.other or self.document.saved, self.document.snapshot

        def measure(progress: Progress, cancel: Cancel) -> TextReport:
            lines = read_lines(Path(path))
            progress("Loading both tokenizers…")
            with (
                Loaders(before, self._pool, cancel=cancel) as a,
                Loaders(after, self._pool, cancel=cancel) as b,
            ):
                return compare_on_text(lines, a, b, progress)

        try:
            if path:
                TextReportDialog(self, Path(path).name, wait_for(self, "Measuring", measure)).open()
        except EditorError as error:
            self.message.say(str(error))
