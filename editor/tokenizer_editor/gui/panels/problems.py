"""The Problems pane."""

from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractItemView, QMenu, QPlainTextEdit, QSplitter, QWidget

from ...checks.problem import Fix, Problem
from ...checks.runner import RULES, apply_fixes
from ...encoding.loaders import Loaders
from ...encoding.pool import Pool
from ...model.errors import EditorError
from ..background import PROGRESS_AFTER_MS, wait_for
from ..busy import Busy, State
from ..document import Document
from ..live import CONFIRM_AFTER_MS, Monitor, Track
from ..tables.base import RowsModel, Table
from ..widgets import STRETCH, Message, button, column, label, menu_text, row

_STATUS = {"idle": "", "working": "Checking…", "stopped": "Checks stopped."}


def _cells(problem: Problem) -> tuple[str, ...]:
    return problem.severity, "" if problem.inherited else "new", problem.message


class ProblemsPanel(QWidget):
    chosen = Signal(object)

    def __init__(self, document: Document, track: Track, monitor: Monitor, pool: Pool) -> None:
        super().__init__()
        self._document, self._track, self._monitor, self._pool = document, track, monitor, pool
        self._menu = QMenu(self)
        model = RowsModel(
            ("severity", "", "problem"),
            _cells,
            icon=lambda problem, index: None if index else problem.severity,
        )
        self.table = Table("Problems", model, ("warning    ", "new", None))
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
        self.busy = Busy(track.stop, track.resume, CONFIRM_AFTER_MS + PROGRESS_AFTER_MS)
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
        monitor.changed.connect(self._refresh)
        track.changed.connect(self._show_state)
        self._refresh()

    def _on_click(self, index: QModelIndex) -> None:
        self.chosen.emit(self.table.source.rows[index.row()])
        self.table.setFocus()  # So that the arrow keys go on to the next problem.

    def _show_state(self) -> None:
        track = self._track
        is_done = self._monitor.is_current and track.is_exact
        state: State = "idle" if is_done else "stopped" if track.is_halted else "working"
        self.busy.set_state(state)
        self.status.setText(_STATUS[state])
        self.failure.say(track.error)
        self.table.empty_text = _STATUS[state] or "No problems found."
        self.table.viewport().update()

    def _refresh(self) -> None:
        problems, chosen = self._monitor.problems, self.table.current()
        self._show_state()
        self.table.show_rows(problems)
        same = [i for i, p in enumerate(problems) if chosen and (p.rule, p.key) == (chosen.rule, chosen.key)]
        self.table.select_rows(same[:1])
        self.fix_all.setEnabled(any(problem.fix and problem.fix.safe for problem in problems))
        self._show_current()

    def _show_current(self) -> None:
        problem = self.table.current()
        fixes = problem.fixes if problem and self._monitor.can_fix(problem) else ()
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
        self.message.say(self._document.attempt(fix.title, lambda snapshot: fix.operation.apply(snapshot).snapshot))

    def apply_safe_fixes(self) -> None:
        snapshot = self._document.snapshot
        try:
            result, fixed = wait_for(
                self,
                "Applying safe fixes",
                lambda _, cancel: apply_fixes(snapshot, (), partial(Loaders, pool=self._pool, cancel=cancel)),
            )
            self._document.edit("Apply safe fixes", lambda _: result)
            titles = "; ".join(problem.fixes[0].title for problem in fixed)
            self._document.noted.emit(f"Applied: {titles}." if fixed else "There is nothing that a safe fix mends.")
        except EditorError as error:
            self.message.say(str(error))
