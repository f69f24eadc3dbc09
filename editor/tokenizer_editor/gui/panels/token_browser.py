"""Looking through the added tokens: filtering, sorting, grouping and selecting."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import cast

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ...model.errors import CancelledError
from ...model.escapes import count
from ...model.ranges import Run
from ...model.token import AddedToken
from ..background import over_tokens
from ..document import Document
from ..live import Monitor
from ..tables.token_model import CONTENT, ID, KINDS, STATUS, Row, TokenModel, View, tokens_in
from ..tables.token_table import TokenTable
from ..widgets import Choice, LineEdit, Message, checkbox, column, label, row

# Given the rows about to be shown, the places of those to select. None leaves the selection alone.
Pick = Callable[[Sequence[Row]], list[int] | None]


def _first_ids(rows: Iterable[Row]) -> list[int]:
    return [each.tokens[0].id if isinstance(each, Run) else each.id for each in rows]


def _holding_only(names: Collection[str], rows: Sequence[Row]) -> list[int]:
    return [
        index
        for index, each in enumerate(rows)
        if (all(token.content in names for token in each.tokens) if isinstance(each, Run) else each.content in names)
    ]


def _following(selected: Sequence[Row], old: Sequence[Row], rows: Sequence[Row]) -> list[int] | None:
    """Where the selected rows went, if any row moved."""
    if (ids := _first_ids(rows)) == _first_ids(old):
        return None
    chosen = {token.id for each in selected for token in tokens_in(each)}
    return [index for index, first in enumerate(ids) if first in chosen]


class TokenBrowser(QWidget):
    selection_changed = Signal()

    def __init__(self, document: Document, monitor: Monitor, grouped: bool) -> None:
        super().__init__()
        self._document, self._monitor = document, monitor
        self._arrangements = 0
        self._is_setting_controls = False
        self.model = TokenModel(document.snapshot)
        self.filter = LineEdit("Filter tokens", "Filter by text or id")
        self.filter.setClearButtonEnabled(True)
        self.kind = Choice("Show", KINDS)
        self.grouped = checkbox("Group ranges", "Fold each range, such as <extra_id_99..0>, into one row.", grouped)
        self.shown = label(muted=True)
        self.message = Message()
        self.table = TokenTable(self.model)
        self._set_up_table()
        self.setLayout(
            column(
                row(self.filter, self.kind, self.grouped, self.shown, grow=self.filter),
                self.table,
                self.message,
                margin=6,
            )
        )
        for signal in (self.filter.textChanged, self.kind.currentIndexChanged, self.grouped.toggled):
            signal.connect(self._rearrange)
        document.changed.connect(self._on_edit)
        monitor.changed.connect(self._on_problems)
        self._refresh()
        if grouped:  # That may be a job to wait for, which needs the window to be whole.
            QTimer.singleShot(0, self, self._rearrange)

    def _set_up_table(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(ID, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._rearrange)
        # Without this, a click on a header selects the whole column as well as sorting it.
        header.sectionPressed.disconnect()
        table.clicked.connect(self._on_click)
        table.selectionModel().selectionChanged.connect(self.selection_changed)
        self.model.modelReset.connect(self.selection_changed)

    def selected_tokens(self) -> list[AddedToken]:
        rows = self.table.selected()
        if not self.model.view.grouped:
            return cast(list[AddedToken], rows)
        # An unfolded range and its tokens may both be selected.
        tokens = list(chain.from_iterable(map(tokens_in, rows)))
        return list(dict(zip(map(id, tokens), tokens, strict=True)).values())

    def selected_range(self) -> Run | None:
        """The range that the current row is, or belongs to."""
        current = self.table.current()
        if current is None or isinstance(current, Run):
            return current
        table = self._document.snapshot.table
        runs = over_tokens(self, "Looking for ranges", len(table.tokens), lambda: table.runs)
        return next((run for run in runs if run.spec and run.tokens[0].id <= current.id <= run.tokens[-1].id), None)

    def reveal(self, contents: Collection[str]) -> None:
        """Select these tokens, lifting any filter or fold that hides them."""
        wanted, table = set(contents), self._document.snapshot.table
        self._set_controls(replace(self.model.view, text="", kind=KINDS[0]))
        if self.model.view.grouped:
            self._refresh()  # It finds the runs as a job. If that is cancelled, nothing is grouped.
        for run in table.runs if self.model.view.grouped else ():
            if run.spec and 0 < sum(token.content in wanted for token in run.tokens) < len(run.tokens):
                self.model.unfolded.add(run.tokens[0].id)
        self._refresh(partial(_holding_only, wanted))
        self.table.setFocus()

    def toggle_fold(self) -> None:
        if self.model.view.grouped and (run := self.selected_range()):
            self.model.unfolded ^= {run.tokens[0].id}
            self._refresh(lambda rows: [index for index, each in enumerate(rows) if each is run])

    def _on_click(self, index: QModelIndex) -> None:
        if index.column() == ID and isinstance(self.model.rows[index.row()], Run):
            self.toggle_fold()

    def _rearrange(self) -> None:
        if self._is_setting_controls:
            return
        header = self.table.horizontalHeader()
        self.model.view = View(
            self.filter.text(),
            self.kind.currentText(),
            self.grouped.isChecked(),
            header.sortIndicatorSection(),
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        self.table.clearSelection()
        self._refresh()

    def _set_controls(self, view: View) -> None:
        """All at once, and leaving the arranging to the caller."""
        self.model.view, self._is_setting_controls = view, True
        self.filter.setText(view.text)
        self.kind.setCurrentText(view.kind)
        self.grouped.setChecked(view.grouped)
        order = Qt.SortOrder.DescendingOrder if view.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(view.column, order)
        self._is_setting_controls = False

    def _on_edit(self) -> None:
        self.message.say("")
        self.model.set_snapshots(self._document.snapshot, self._document.saved)
        self._refresh_with_selection()

    def _on_problems(self) -> None:
        if not self.model.set_problems(self._monitor.problems, self._monitor.drift):
            return
        if self._monitor.drift:
            width = self.fontMetrics().horizontalAdvance(max(self._monitor.drift.values(), key=len)) + 36
            self.table.setColumnWidth(STATUS, max(width, self.table.columnWidth(STATUS)))
        if self.model.view.kind == "With problems":
            self._refresh_with_selection()
        self.model.repaint()

    def _refresh_with_selection(self) -> None:
        """In another order than by id, or of one kind only, rows can move from under the selection."""
        view = self.model.view
        selected = self.table.selected() if view.column != ID or view.kind != KINDS[0] else []
        self._refresh(partial(_following, selected, self.model.rows) if selected else None)

    def _refresh(self, pick: Pick | None = None) -> None:
        def arrange() -> tuple[Sequence[Row], list[int] | None]:
            rows = self.model.visible_rows()
            return rows, pick(rows) if pick else None

        self._fit_ids()
        self._arrangements = turn = self._arrangements + 1
        is_instant, size = self.model.view.is_plain and not pick, len(self._document.snapshot.table.tokens)
        try:
            rows, picked = arrange() if is_instant else over_tokens(self, "Arranging the tokens", size, arrange)
        except CancelledError:
            self._set_controls(View())
            self._rearrange()
            self.message.say("Cancelled, so every token is shown, by id.", "note")
            return
        if turn == self._arrangements:  # Otherwise a later one was shown while this one was worked out.
            self._show(rows)
            if picked is not None:
                self.table.select_rows(picked, CONTENT)

    def _show(self, rows: Sequence[Row]) -> None:
        total = len(self._document.snapshot.table.tokens)
        self.table.empty_text = (
            "No token matches the filter." if total else "No added tokens yet. Use Add or Generate range."
        )
        self.table.show_rows(rows)
        self.shown.setText(count(total, "token") if len(rows) == total else f"{count(len(rows), 'row')} of {total:,}")

    def _fit_ids(self) -> None:
        digits = max(len(str(self._document.snapshot.size)), 4)
        self.table.setColumnWidth(
            ID,
            self.fontMetrics().horizontalAdvance("0" * (2 * digits + 3 if self.model.view.grouped else digits)) + 22,
        )
