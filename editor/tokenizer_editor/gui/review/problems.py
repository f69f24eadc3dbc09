"""The Problems pane."""

from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractItemView, QMenu, QPlainTextEdit, QSplitter, QWidget

from ...checks.fixing import FixProblems
from ...checks.problem import Fix, Problem
from ...checks.runner import RULES
from ..live.document import LiveDocument
from ..live.loaders import CONFIRM_AFTER_MS, LiveLoaders
from ..live.problems import LiveProblems
from ..widgets.basics import STRETCH, Message, button, column, label, menu_text, row
from ..widgets.busy import BusyBar, BusyState
from ..widgets.progress import PROGRESS_AFTER_MS
from ..widgets.tables import RowsModel, TableView

_STATUS = {"idle": "", "working": "Checking…", "stopped": "Checks stopped."}


def _cells(problem: Problem) -> tuple[str, ...]:
    return problem.severity, "" if problem.inherited else "new", problem.message


class ProblemsPanel(QWidget):
    chosen = Signal(object)
    # The fix is no edit, but an export with the model.
    export_requested = Signal()

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders, live_problems: LiveProblems) -> None:
        super().__init__()
        self._document, self._live_loaders, self._live_problems = document, live_loaders, live_problems
        self._menu = QMenu(self)
        model = RowsModel(
            ("severity", "", "problem"),
            _cells,
            icon=lambda problem, index: None if index else problem.severity,
        )
        self.table = TableView("Problems", model, ("warning    ", "new", None))
        self.table.horizontalHeader().hide()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._show_current)
        self.table.activated.connect(lambda index: self.chosen.emit(model.rows[index.row()]))
        self.table.clicked.connect(self._on_click)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(
            lambda point: self._menu.popup(self.table.viewport().mapToGlobal(point))
        )
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("Problem details")
        self.details.setTabChangesFocus(True)
        self.status, self.message, self.failure = label(muted=True), Message(), Message()
        self.busy = BusyBar(live_loaders.stop, live_loaders.resume, CONFIRM_AFTER_MS + PROGRESS_AFTER_MS)
        self.fix = button("Fix", self._fix_current)
        self.more = button("Other fixes", lambda: None)
        self.more.setMenu(self._menu)
        self.fix_all = button(
            "Apply safe fixes",
            self.apply_safe_fixes,
            "A safe fix keeps every written id and discards nothing.",
        )
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.table)
        splitter.addWidget(self.details)
        splitter.setSizes([330, 470])
        buttons = row(self.fix_all, self.status, self.busy, STRETCH, self.fix, self.more)
        self.setLayout(column(splitter, self.failure, self.message, buttons, margin=4, grow=splitter))
        live_problems.changed.connect(self._refresh)
        live_loaders.changed.connect(self._show_state)
        self._refresh()

    def _on_click(self, index: QModelIndex) -> None:
        self.chosen.emit(self.table.source.rows[index.row()])
        self.table.setFocus()  # So that the arrow keys go on to the next problem.

    def _show_state(self) -> None:
        live_loaders = self._live_loaders
        is_done = self._live_problems.is_current and live_loaders.is_exact
        state: BusyState = "idle" if is_done else "stopped" if live_loaders.is_halted else "working"
        self.busy.set_state(state)
        self.status.setText(_STATUS[state])
        self.failure.say(live_loaders.error)
        self.table.empty_text = _STATUS[state] or "No problems found."
        self.table.viewport().update()

    def _refresh(self) -> None:
        problems, chosen = self._live_problems.problems, self.table.current()
        self._show_state()
        self.table.show_rows(problems)
        same = [i for i, p in enumerate(problems) if chosen and (p.rule, p.key) == (chosen.rule, chosen.key)]
        self.table.select_rows(same[:1])
        self.fix_all.setEnabled(any(problem.fix and problem.fix.safe for problem in problems))
        self._show_current()

    def _show_current(self) -> None:
        problem = self.table.current()
        fixes = problem.fixes if problem and self._live_problems.can_fix(problem) else ()
        text = ""
        if problem:
            origin = "It was there before your edits." if problem.inherited else "Your edits introduced it."
            safety = (
                ""
                if not problem.fix
                else " The fix is safe."
                if problem.fix.safe
                else " The fix is not marked safe: it is your call."
            )
            text = (
                f"{problem.message}\n{origin}{safety}\n{problem.rule}, "
                f"in {problem.file}: {RULES[problem.rule].explanation}"
            )
        if text != self.details.toPlainText():
            self.details.setPlainText(text)
        for widget in (self.details, self.fix):
            widget.setVisible(problem is not None)
        self.fix.setEnabled(bool(fixes))
        title = f"Fix: {problem.fix.title}" if problem and problem.fix else "No automatic fix"
        self.fix.setText(menu_text(title if len(title) < 74 else title[:72] + "…"))
        self.fix.setMinimumWidth(1)
        self.more.setVisible(len(fixes) > 1)
        self._menu.clear()
        for fix in fixes:
            action = QAction(menu_text(fix.title + (" (safe)" if fix.safe else "")), self._menu)
            action.triggered.connect(partial(self._apply, fix), Qt.ConnectionType.QueuedConnection)
            self._menu.addAction(action)

    def _fix_current(self) -> None:
        if (problem := self.table.current()) and problem.fix:
            self._apply(problem.fix)

    def _apply(self, fix: Fix) -> None:
        if fix.needs_model and not fix.operations:
            self.export_requested.emit()
        else:
            self._document.apply(fix.operation, self.message.reply())

    def apply_safe_fixes(self) -> None:
        self._document.apply(FixProblems(), self.message.reply())
