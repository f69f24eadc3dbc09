"""Looking through the added tokens: filtering, sorting, grouping and selecting."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QWidget

from ...core.phrases import count
from ...core.schema.roles import role_label
from ...core.schema.runs import Run
from ...core.schema.token import AddedToken
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.problems import LiveProblems
from ..widgets.basics import MARGIN, Choice, LineEdit, checkbox, column, label, row
from ..widgets.busy import BusyBar
from ..widgets.messages import Notice
from .arrangement import CONTENT, ID, ROLE, STATUS, Showing, TokenRow, View, arrange, tokens_in
from .model import TokenModel
from .table import TokenTable

_WIDEST_ROLES = 300

# Given the rows about to be shown, the places of those to select. None leaves the selection alone.
Pick = Callable[[Sequence[TokenRow]], list[int] | None]


class _Arranged(NamedTuple):
    view: View
    rows: Sequence[TokenRow]
    picked: list[int] | None


def _first_ids(rows: Iterable[TokenRow]) -> list[int]:
    return [each.tokens[0].id if isinstance(each, Run) else each.id for each in rows]


def _holding_only(names: Collection[str], rows: Sequence[TokenRow]) -> list[int]:
    return [
        index
        for index, each in enumerate(rows)
        if (all(token.content in names for token in each.tokens) if isinstance(each, Run) else each.content in names)
    ]


def _moved_selection(
    selected: Sequence[TokenRow], old: Sequence[TokenRow], rows: Sequence[TokenRow]
) -> list[int] | None:
    """Where the selected rows went, if any row moved."""
    if (ids := _first_ids(rows)) == _first_ids(old):
        return None
    chosen = {token.id for each in selected for token in tokens_in(each)}
    return [index for index, first in enumerate(ids) if first in chosen]


class TokenBrowser(QWidget):
    selection_changed = Signal()

    def __init__(self, document: LiveDocument, live_problems: LiveProblems, grouped: bool) -> None:
        super().__init__()
        self._document, self._live_problems = document, live_problems
        # What to select once the rows that are on their way have come.
        self._pick: Pick | None = None
        self._to_reveal: Collection[str] = ()
        self._arranging, self._finding_range = LatestJob(self), LatestJob(self)
        self.busy = BusyBar(self._stop)
        for jobs in (self._arranging, self._finding_range):
            jobs.working.connect(self.busy.set_working)
        self._is_setting_controls = False
        self.model = TokenModel(document.snapshot)
        self.filter = LineEdit("Filter tokens", "Filter by text or id")
        self.filter.setClearButtonEnabled(True)
        self.kind = Choice("Show", (showing.value for showing in Showing))
        self.grouped = checkbox("Group ranges", "Fold each range, such as <extra_id_99..0>, into one row.", grouped)
        self.shown = label(muted=True)
        self.table = TokenTable(self.model)
        self.message = Notice(self.table)
        self._set_up_table()
        top = row(self.filter, self.kind, self.grouped, self.shown, self.busy, grow=self.filter)
        self.setLayout(column(top, self.table, margin=MARGIN))
        for signal in (self.filter.textChanged, self.kind.currentIndexChanged, self.grouped.toggled):
            signal.connect(self._rearrange)
        document.changed.connect(self._on_edit)
        live_problems.changed.connect(self._on_problems)
        self._rearrange()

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
        return self._tokens_of(self.table.selected())

    def _tokens_of(self, rows: list[TokenRow]) -> list[AddedToken]:
        if not self.model.view.grouped:
            return cast(list[AddedToken], rows)
        # An unfolded range and its tokens may both be among them.
        tokens = list(chain.from_iterable(map(tokens_in, rows)))
        return list(dict(zip(map(id, tokens), tokens, strict=True)).values())

    @property
    def column(self) -> int:
        return self.table.currentIndex().column()

    def tokens_from_current(self) -> Sequence[AddedToken]:
        """Down the table as it is shown."""
        return self._tokens_of(list(self.model.rows[max(self.table.currentIndex().row(), 0) :]))

    def find_selected_range(self, then: Callable[[Run | None], object]) -> None:
        """The range that the current row is, or belongs to."""
        current, table = self.table.current(), self._document.snapshot.shown_table
        if current is None or isinstance(current, Run):
            then(current)
            return

        def find() -> Run | None:
            ranges = (run for run in table.runs if run.spec)
            return next((run for run in ranges if run.tokens[0].id <= current.id <= run.tokens[-1].id), None)

        self._finding_range.pass_over(len(table.tokens), find, then)

    def reveal(self, contents: Collection[str]) -> None:
        """Select these tokens, lifting any filter or fold that hides them."""
        self._to_reveal = wanted = set(contents)
        text = typed if (typed := self.filter.text()) and all(typed in name for name in wanted) else ""
        self._set_controls(replace(self.model.view, text=text, showing=Showing.ALL))
        self._refresh(partial(_holding_only, wanted))
        self.table.setFocus()

    def toggle_fold(self) -> None:
        def toggle(run: Run | None) -> None:
            if run:
                self.model.view = replace(self.model.view, unfolded=self.model.view.unfolded ^ {run.tokens[0].id})
                self._refresh(lambda rows: [index for index, each in enumerate(rows) if each is run])

        if self.model.view.grouped:
            self.find_selected_range(toggle)

    def _on_click(self, index: QModelIndex) -> None:
        if index.column() == ID and isinstance(self.model.rows[index.row()], Run) and not self.table.is_second_click:
            self.toggle_fold()

    def _rearrange(self) -> None:
        if self._is_setting_controls:
            return
        header = self.table.horizontalHeader()
        self.model.view = View(
            self.filter.text(),
            Showing(self.kind.currentText()),
            self.grouped.isChecked(),
            header.sortIndicatorSection(),
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
            self.model.view.unfolded,
        )
        self._pick = None
        self.table.clearSelection()
        self._refresh()

    def _set_controls(self, view: View) -> None:
        """All at once, and leaving the arranging to the caller."""
        self.model.view, self._is_setting_controls = view, True
        self.filter.setText(view.text)
        self.kind.setCurrentText(view.showing.value)
        self.grouped.setChecked(view.grouped)
        order = Qt.SortOrder.DescendingOrder if view.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(view.column, order)
        self._is_setting_controls = False

    def _on_edit(self) -> None:
        self.message.say("")
        self.model.set_snapshots(self._document.snapshot, self._document.saved)
        self._refresh_with_selection()

    def _on_problems(self) -> None:
        if not self.model.set_problems(self._live_problems.problems, self._live_problems.drift):
            return
        if self._live_problems.drift:
            width = self.fontMetrics().horizontalAdvance(max(self._live_problems.drift.values(), key=len)) + 36
            self.table.setColumnWidth(STATUS, max(width, self.table.columnWidth(STATUS)))
        if self.model.view.showing is Showing.WITH_PROBLEMS:
            self._refresh_with_selection()
        self.model.repaint()

    def _refresh_with_selection(self) -> None:
        """In another order than by id, or of one kind only, rows can move from under the selection."""
        view = self.model.view
        selected = self.table.selected() if view.column != ID or view.showing is not Showing.ALL else []
        self._refresh(partial(_moved_selection, selected, self.model.rows) if selected and not self._pick else None)

    def _refresh(self, pick: Pick | None = None) -> None:
        self._pick = pick = pick or self._pick
        view, state = self.model.view, self._document.state
        with_problems, to_reveal = self.model.problems, self._to_reveal

        def work() -> _Arranged:
            opened = view.unfolding(to_reveal, state.snapshot) if to_reveal else view
            rows = arrange(opened, state, with_problems)
            return _Arranged(opened, rows, pick(rows) if pick else None)

        self._fit_columns()
        if view.is_plain:
            self._show(state.snapshot.shown_table.tokens)
        if view.is_plain and not pick:
            self._arranging.drop()
        else:
            self._arranging.pass_over(len(state.snapshot.shown_table.tokens), work, self._show_arranged)

    def _show_arranged(self, arranged: _Arranged) -> None:
        self.model.view, self._pick, self._to_reveal = arranged.view, None, ()
        if arranged.rows is not self.model.rows:
            self._show(arranged.rows)
        if arranged.picked is not None:
            self.table.select_rows(arranged.picked, CONTENT)

    def _stop(self) -> None:
        self._finding_range.drop()
        if not self._arranging.is_idle:
            self._set_controls(View())
            self._rearrange()
            self.message.say("Stopped, so every token is shown, by id.", "note")

    def _show(self, rows: Sequence[TokenRow]) -> None:
        total = len(self._document.snapshot.shown_table.tokens)
        empty = "No token matches the filter." if total else "No added tokens yet. Use Add or Generate range."
        self.table.show_rows(rows, empty)
        self.shown.setText(count(total, "token") if len(rows) == total else f"{count(len(rows), 'row')} of {total:,}")

    def _fit_columns(self) -> None:
        snapshot, measure = self._document.snapshot, self.fontMetrics().horizontalAdvance
        roles = (", ".join(map(role_label, snapshot.roles_of(name))) for name in set(snapshot.roles.values()))
        self.table.setColumnWidth(ROLE, min(max(map(measure, [*roles, "bos, eos, pad"])) + 14, _WIDEST_ROLES))
        digits = max(len(str(self._document.snapshot.size)), 4)
        self.table.setColumnWidth(
            ID,
            self.fontMetrics().horizontalAdvance("0" * (2 * digits + 3 if self.model.view.grouped else digits)) + 22,
        )
