"""The Changes and History panes."""

from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, Qt
from PySide6.QtGui import QSyntaxHighlighter
from PySide6.QtWidgets import QAbstractItemView, QPlainTextEdit

from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets import theme
from ..widgets.basics import MARGIN, column, splitter
from ..widgets.page import JobPage, Page
from ..widgets.tables import RowsModel, TableView
from .diffs import FileChange, diff_style, file_changes


class _DiffColours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        self.setFormat(0, self.currentBlock().length(), diff_style(text))


class ChangesPanel(JobPage):
    """The diff of each file that a save would write."""

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        model = RowsModel[FileChange](("file", "lines"), lambda entry: (entry.name, entry.counts))
        self.table = TableView("Changed files", model, (None, "+00,000 −000"))
        self.table.horizontalHeader().hide()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._show_diff)
        self.diff = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.diff.setAccessibleName("Diff")
        self.diff.setFont(theme.monospace())
        self._colours = _DiffColours(self.diff.document())
        parts = splitter(Qt.Orientation.Horizontal, (self.table, 280), (self.diff, 520))
        self.setLayout(column(parts, margin=MARGIN))

    def refresh(self) -> None:
        self.table.empty_text = "Comparing…"
        self.jobs.submit(
            partial(file_changes, self.document.saved, self.document.snapshot, self.document.source.flaws), self._show
        )

    def stop(self) -> None:
        super().stop()
        self._show_diff()

    def _show(self, diffs: list[FileChange]) -> None:
        chosen = self.table.current()
        self.table.empty_text = "No file differs from what is on disk."
        self.table.show_rows(diffs)
        self.table.select_rows(
            [next((i for i, entry in enumerate(diffs) if chosen and entry.name == chosen.name), 0)] if diffs else []
        )
        self._show_diff()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and hasattr(self, "_colours"):
            self._colours.rehighlight()
        super().changeEvent(event)

    def _show_diff(self) -> None:
        chosen = self.table.current()
        self.diff.setPlainText("\n".join(chosen.lines) if chosen else "")


class HistoryPanel(Page):
    """Every edit. Choosing one goes back, or forward, to it."""

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.table = TableView("History", RowsModel[int](("step", "state"), self._cells), (None, "current, saved"))
        self.table.horizontalHeader().hide()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        for signal in (self.table.clicked, self.table.activated):
            signal.connect(self._go_to)
        self.setLayout(column(self.table, margin=MARGIN))

    def _go_to(self, index: QModelIndex) -> None:
        # If that is cancelled, the selection goes back.
        self.document.go_to(index.row(), Reply(self, failed=lambda _: self.refresh()))

    def _cells(self, position: int) -> tuple[str, str]:
        history = self.document.history
        states = {
            "current": position == history.position,
            "undone": position > history.position,
            "saved": position == history.saved_position,
        }
        steps = ["Opened", *(step.operation.title for step in history.steps[position - 1 : position])]
        return steps[-1] if position else steps[0], ", ".join(name for name, holds in states.items() if holds)

    def refresh(self) -> None:
        self.table.show_rows(range(len(self.document.history.steps) + 1))
        self.table.select_rows([self.document.history.position])
