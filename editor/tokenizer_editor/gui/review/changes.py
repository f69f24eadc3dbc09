"""The Changes and History panes."""

from functools import partial

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QSyntaxHighlighter

from ..live.document import LiveDocument
from ..live.queue import Reply
from ..widgets import theme
from ..widgets.basics import MARGIN, column, splitter
from ..widgets.page import JobPage, Page
from ..widgets.tables import PickTable, RowsModel
from ..widgets.text import TextBox
from .diffs import FileChange, diff_style, file_changes


class _DiffColours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        self.setFormat(0, self.currentBlock().length(), diff_style(text))


class ChangesPanel(JobPage):
    """The diff of each file that a save would write."""

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        model = RowsModel[FileChange](("file", "lines"), lambda entry: (entry.name, entry.counts))
        self.table = PickTable("Changed files", model, (None, "+00,000 −000"), header=False)
        self.table.selectionModel().selectionChanged.connect(self._show_diff)
        self.diff = TextBox("Diff", read_only=True)
        self.diff.setLineWrapMode(TextBox.LineWrapMode.NoWrap)
        self._colours = _DiffColours(self.diff.document())
        theme.on_change(self._colours.rehighlight)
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
        self.table.show_rows(diffs, "No file differs from what is on disk.")
        self.table.select_first(lambda entry: chosen and entry.name == chosen.name)
        self._show_diff()

    def _show_diff(self) -> None:
        chosen = self.table.current()
        self.diff.setPlainText("\n".join(chosen.lines) if chosen else "")


class HistoryPanel(Page):
    """Every edit. Choosing one goes back, or forward, to it."""

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        model = RowsModel[int](("step", "state"), self._cells)
        self.table = PickTable("History", model, (None, "current, saved"), header=False)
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
        title = history.steps[position - 1].operation.title if position else "Opened"
        return title, ", ".join(name for name, holds in states.items() if holds)

    def refresh(self) -> None:
        self.table.show_rows(range(len(self.document.history.steps) + 1))
        self.table.select_rows([self.document.history.position])
