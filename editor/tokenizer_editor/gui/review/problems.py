"""The Problems pane."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ...app.all_rules import RULES
from ...app.fixing import FixProblems
from ...checks.problem import Fix
from ...encoding.context import Serving
from ...features.serving.targets import LLAMA_CPP, TITLES
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.loaders import CONFIRM_AFTER_MS, LiveLoaders
from ..live.problems import LiveProblems, if_current
from ..widgets.basics import MARGIN, Choice, OneLine, button, column, holding, label, link, row, splitter
from ..widgets.busy import BusyBar, BusyState
from ..widgets.messages import Notice
from ..widgets.progress import PROGRESS_AFTER_MS
from .problem_detail import FixPreview, ProblemDetail, preview_of
from .problem_list import ProblemList, grouped

_STATUS = {"idle": "", "working": "Checking…", "stopped": "Checks stopped."}


def _serving_text(serving: Serving) -> str:
    named = list(dict.fromkeys([*serving.targets, *[LLAMA_CPP] * bool(serving.server)]))
    return f"Target: {TITLES[named[0]]}{f' +{len(named) - 1}' * (len(named) > 1)}" if named else "Where it will run…"


class _Summary(OneLine):
    """The worst problem, for when the pane is folded."""

    clicked = Signal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class ProblemsPanel(QWidget):
    """`summary` and `tools` go in the bar of the pane's tabs."""

    # The user wants to see where a problem is.
    chosen = Signal(object)
    # The id of an entry of the action table.
    action_requested = Signal(str)

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders, live_problems: LiveProblems) -> None:
        super().__init__()
        self._document, self._live_loaders, self._live_problems = document, live_loaders, live_problems
        self._previews, self._shows_ignored = LatestJob(self), False
        # Until the user picks one, the first problem is shown.
        self._is_picked = False
        self._previewed: tuple[object, ...] = ()
        self.table, self.details = ProblemList(), ProblemDetail()
        self.status, self.message, self.failure = label(muted=True), Notice(self.table), Notice(self.table)
        self.summary = _Summary()
        self.busy = BusyBar(live_loaders.stop, live_loaders.resume, CONFIRM_AFTER_MS + PROGRESS_AFTER_MS)
        self.fixes, self.no_fix = Choice("Fix", tip="The ways to mend it."), OneLine()
        self.fixes.setSizePolicy(self.no_fix.sizePolicy())
        self.fix = button("Apply fix", self._fix_current)
        self.go = button("Go to", self._go_to_current, "Show its token or setting. A double click does the same.")
        self.ignore = button(
            "Ignore", self._toggle_ignoring, "Hide this rule's problems for this folder. A save still checks them."
        )
        self.fix_all = link(
            "Apply safe fixes", self.apply_safe_fixes, "A safe fix keeps every written id and discards nothing."
        )
        self.show_ignored = link("", self._toggle_showing)
        self.serving = link(
            "",
            partial(self.action_requested.emit, "serving"),
            "Check it for llama.cpp, Ollama, vLLM or transformers.js too.",
        )
        self.tools = holding(row(self.status, self.busy, self.show_ignored, self.serving, self.fix_all))
        buttons = row(self.fix, self.fixes, self.no_fix, self.go, self.ignore, grow={self.fixes: 1, self.no_fix: 1})
        self._right = holding(column(self.details, buttons))
        self._right.setContentsMargins(MARGIN, 0, 0, 0)
        self.splitter = splitter(Qt.Orientation.Horizontal, (self.table, 340), (self._right, 500))
        self.setLayout(column(self.splitter, margin=MARGIN))
        self.table.selectionModel().selectionChanged.connect(self._show_current)
        self.table.installEventFilter(self)
        self.table.activated.connect(self._go_to_current)
        self.fixes.activated.connect(self._show_fix)
        live_problems.changed.connect(self._refresh)
        live_loaders.changed.connect(self._show_state)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self._is_picked |= event.type() == QEvent.Type.FocusIn
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self._show_fix()
        self._sum_up()

    def hideEvent(self, event: QHideEvent) -> None:
        self._sum_up()

    def _sum_up(self) -> None:
        worst = next(iter(self._live_problems.problems), None)
        if self.isVisible() or self.status.text():
            self.summary.setText("")
        elif worst:
            text = f"{worst.severity.capitalize()}: {RULES[worst.rule].title}"
            self.summary.setText(text, None if worst.severity == "note" else worst.severity)
        else:
            self.summary.setText(self._live_loaders.error or "No problems found.")

    def _show_state(self) -> None:
        live_loaders = self._live_loaders
        is_done = self._live_problems.is_current and live_loaders.is_exact
        state: BusyState = "idle" if is_done else "stopped" if live_loaders.is_halted else "working"
        self.busy.set_state(state)
        self.status.setText(_STATUS[state])
        self.failure.say(live_loaders.error)
        self.table.empty_text = _STATUS[state] or "No problems found."
        self.table.viewport().update()
        self._sum_up()

    def _refresh(self) -> None:
        live, chosen = self._live_problems, self.table.current() if self._is_picked else None
        rows = grouped(live.problems) + grouped(live.ignored_problems if self._shows_ignored else [])
        self._show_state()
        if (rows, live.ignored) != (self.table.source.rows, self.table.ignored):
            place = min(self.table.currentIndex().row(), len(rows) - 1) if chosen else 0
            self.table.ignored = live.ignored
            self.table.show_rows(rows)
            same = [i for i, p in enumerate(rows) if chosen and (p.rule, p.key) == (chosen.rule, chosen.key)]
            # Once a problem is mended, the next takes its place.
            self.table.select_rows(same[:1] or [place] * bool(rows))
        else:
            self.table.source.rows = rows
        self.fix_all.setEnabled(any(problem.fix and problem.fix.safe for problem in live.problems))
        self.serving.setText(_serving_text(self._document.serving))
        self.show_ignored.setText(f"{'Hide' if self._shows_ignored else 'Show'} {len(live.ignored_problems)} ignored")
        self.show_ignored.setVisible(bool(live.ignored_problems))
        self._show_current()

    def _show_current(self) -> None:
        problem = self.table.current()
        self._right.setVisible(bool(self.table.source.rows))
        titles = [fix.title for fix in problem.fixes] if problem else []
        if titles != [self.fixes.itemText(index) for index in range(self.fixes.count())]:
            self.fixes.set_items(titles)
        self.fixes.setVisible(len(titles) > 1)
        self.no_fix.setVisible(len(titles) < 2)
        self.no_fix.setText(titles[0] if titles else "There is no automatic fix." if problem else "")
        self.fix.setEnabled(bool(problem and titles and self._live_problems.can_fix(problem)))
        self.go.setEnabled(problem is not None and not problem.part)
        self.ignore.setEnabled(problem is not None)
        self.ignore.setText("Stop ignoring" if problem and problem.rule in self._live_problems.ignored else "Ignore")
        self._show_fix()

    def _current_fix(self) -> Fix | None:
        problem = self.table.current()
        return problem.fixes[self.fixes.currentIndex()] if problem and problem.fixes else None

    def _show_fix(self) -> None:
        problem, fix, snapshot = self.table.current(), self._current_fix(), self._document.snapshot
        can_preview = self.fix.isEnabled() and self.isVisible()
        if (wanted := (problem, fix, can_preview and id(snapshot))) == self._previewed:
            return
        self._previews.drop()
        if wanted[:2] != self._previewed[:2]:
            self.details.show_problem(problem, fix, FixPreview())
        self._previewed = wanted
        if fix and can_preview:
            show = partial(self.details.show_problem, problem, fix)
            self._previews.submit(
                partial(preview_of, fix, snapshot.parts.get(fix.part, snapshot)),
                show,
                lambda cause: show(FixPreview(remark=cause)),
            )

    def _go_to_current(self) -> None:
        if (problem := self.table.current()) and not problem.part:
            self.chosen.emit(problem)

    def _toggle_ignoring(self) -> None:
        if problem := self.table.current():
            self._live_problems.set_ignored(self._live_problems.ignored ^ {problem.rule})

    def _toggle_showing(self) -> None:
        self._shows_ignored = not self._shows_ignored
        self._refresh()

    def _fix_current(self) -> None:
        if (fix := self._current_fix()) and fix.needs_model and not fix.operations:
            self.action_requested.emit("export")  # The fix is no edit, but an export with the model.
        elif fix:
            self.table.setFocus()
            self._document.work_out_and_apply(
                fix.title, partial(if_current, fix, self._document.snapshot), self.message.reply()
            )

    def apply_safe_fixes(self) -> None:
        live = self._live_problems
        skipped = (live.ignored & RULES.keys()) - {problem.rule for problem in live.problems}
        reply = self.message.reply().after_failure(lambda _: self.summary.clicked.emit())
        self._document.apply(FixProblems(skip=sorted(skipped)), reply)
