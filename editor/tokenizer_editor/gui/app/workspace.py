"""Everything shown for one open document, and how its parts lead to each other."""

from functools import partial

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from ...checks.problem import Problem
from ...encoding.pool import Pool
from ...formats.templates import KEY as TEMPLATE_KEY
from ...snapshot.id_space import Stretch
from ...snapshot.snapshot import Snapshot
from ...storage.reading import Opened
from ..chat.panel import TemplatePanel
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.loaders import LiveLoaders
from ..live.problems import LiveProblems
from ..live.recovery import RecoveryWriter
from ..preview.panel import CHAT, Neighbour, PreviewPanel
from ..recipes.actions import RecipeActions
from ..review.changes import ChangesPanel, HistoryPanel
from ..review.compare import ComparePanel
from ..review.problems import ProblemsPanel
from ..roles.panel import RolesPanel
from ..settings.panel import SettingsPanel
from ..tokens.actions import TokenActions
from ..tokens.id_panel import IdPanel
from ..tokens.panel import TokensPanel
from ..vocabulary.panel import VocabularyPanel
from ..weights.unfit import warn_of_undone_rows
from ..widgets.basics import Message, column, holding
from ..widgets.progress import ProgressShower
from .preferences import Preferences

TABS = ("Added tokens", "Special tokens", "Settings", "Chat template", "Vocabulary", "Compare")
PANES = ("Problems", "Changes", "History")


class Workspace(QWidget):
    def __init__(self, opened: Opened, pool: Pool, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.document = document = LiveDocument(opened, pool, preferences.python, self)
        ProgressShower(document.queue, self)
        self.live_loaders, self._reference = LiveLoaders(document), LiveLoaders(document)
        self.live_loaders.python = preferences.python
        # Connected first, so that everyone else hears of an edit with the loaders already following it.
        document.changed.connect(lambda: self.live_loaders.follow(document.snapshot))
        self.live_problems = LiveProblems(document, self.live_loaders)
        self.recovery_writer = RecoveryWriter(document)
        self.banner = Message(closable=True)
        self.tokens = TokensPanel(document, self.live_problems, preferences.group_ranges)
        self.roles, self.settings = RolesPanel(document), SettingsPanel(document)
        self.template, self.vocabulary = TemplatePanel(document, self.live_loaders), VocabularyPanel(document)
        self.compare = ComparePanel(document)
        self.preview = PreviewPanel(document, self.live_loaders, self._reference, lambda: self.template.current_name)
        self.problems = ProblemsPanel(document, self.live_loaders, self.live_problems)
        self.changes, self.history = ChangesPanel(document), HistoryPanel(document)
        self.ids = IdPanel(document)
        self.token_actions = TokenActions(document, self.tokens, self.banner, self.reveal)
        self.recipe_actions = RecipeActions(self, document, self.banner)
        self._lay_out()
        self._connect()

        self.live_loaders.follow(document.snapshot)
        self.banner.say("\n".join(opened.all_notices), "warning")

    def _lay_out(self) -> None:
        self.tabs, self.panes = QTabWidget(documentMode=True), QTabWidget(documentMode=True)
        pages = (self.tokens, self.roles, self.settings, self.template, self.vocabulary, self.compare)
        for page, title in zip(
            pages,
            TABS,
            strict=True,
        ):
            self.tabs.addTab(page, title)
        for pane, title in zip((self.problems, self.changes, self.history), PANES, strict=True):
            self.panes.addTab(pane, title)
        left = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        left.addWidget(holding(column(self.tabs, self.ids, grow=self.tabs)))
        left.addWidget(self.panes)
        left.setStretchFactor(0, 1)
        left.setSizes([480, 180])
        halves = QSplitter(childrenCollapsible=False)
        halves.addWidget(left)
        halves.addWidget(self.preview)
        halves.setSizes([840, 440])
        self._splitters = {"halves": halves, "left": left, "preview": self.preview.splitter}
        for name, splitter in self._splitters.items():
            if state := self._preferences.layout.get(name):
                splitter.restoreState(QByteArray.fromBase64(state.encode()))
        self.setLayout(column(halves, self.banner, grow=halves))

    def _connect(self) -> None:
        self.document.changed.connect(lambda: self.banner.say(""))
        self.document.changed.connect(partial(warn_of_undone_rows, self.document, self.banner))
        self.document.noted.connect(partial(self.banner.say, level="note"))
        self.recovery_writer.failed.connect(partial(self.banner.say, level="warning"))
        self.live_problems.changed.connect(self._count_problems)
        self.problems.chosen.connect(self._show_problem)
        self.preview.piece_chosen.connect(self._show_piece)
        self.ids.strip.chosen.connect(self._show_stretch)
        self.compare.other_changed.connect(self._compare_with)
        self.compare.preview_requested.connect(self._preview_both)
        self.compare.record_requested.connect(self.recipe_actions.record_difference_from)
        self.tokens.range_activated.connect(self.token_actions.edit_range)
        self.document.held_up_by.connect(self._show_refused)
        self.tabs.currentChanged.connect(self._on_tab)

    def _show_refused(self, widget: QWidget) -> None:
        for index in range(self.tabs.count()):
            if (page := self.tabs.widget(index)) and page.isAncestorOf(widget):
                self.tabs.setCurrentWidget(page)
        self.banner.say("An entry here is not valid. Correct it, or press Escape in it to revert.")

    def show_page(self, index: int) -> None:
        """By its place among the tabs and then the panes."""
        tabs, position = (self.tabs, index) if index < len(TABS) else (self.panes, index - len(TABS))
        tabs.setCurrentIndex(position)
        tabs.tabBar().setFocus()
        tabs.focusNextChild()

    def focus_search(self) -> None:
        in_vocabulary = self.tabs.currentWidget() is self.vocabulary
        self.tabs.setCurrentWidget(self.vocabulary if in_vocabulary else self.tokens)
        box = self.vocabulary.search if in_vocabulary else self.tokens.filter
        box.setFocus()
        box.selectAll()

    @property
    def has_selected_tokens(self) -> bool:
        return self.tabs.currentWidget() is self.tokens and self.tokens.table.selectionModel().hasSelection()

    def reveal(self, contents: list[str]) -> None:
        self.tabs.setCurrentWidget(self.tokens)
        self.tokens.reveal(contents)

    def use_python(self, python: str | None) -> None:
        self.document.python = self.live_loaders.python = python
        self.live_loaders.follow(self.document.snapshot, again=True)

    def shut_down(self) -> None:
        self._preferences.group_ranges = self.tokens.grouped.isChecked()
        for name, splitter in self._splitters.items():
            self._preferences.layout[name] = bytes(splitter.saveState().toBase64().data()).decode()
        for jobs in self.findChildren(LatestJob):
            jobs.drop()
        for part in (self.document.queue, self.live_problems, self.recovery_writer, self.live_loaders, self._reference):
            part.close()

    def _count_problems(self) -> None:
        number = len(self.live_problems.problems)
        self.panes.setTabText(0, f"Problems ({number})" if number else "Problems")

    def _on_tab(self) -> None:
        if self.tabs.currentWidget() is self.template and self.document.snapshot.templates:
            self.preview.modes.setCurrentIndex(CHAT)

    def _show_problem(self, problem: Problem) -> None:
        snapshot, key = self.document.snapshot, problem.setting
        if added := [name for name in problem.tokens if name in snapshot.table.by_content]:
            self.reveal(added)
        elif key == TEMPLATE_KEY:
            self.tabs.setCurrentWidget(self.template)
        elif key and key.endswith(("_token", "_token_sent")):
            self.tabs.setCurrentWidget(self.roles)
            self.roles.focus_setting(key)
        elif key:
            self.tabs.setCurrentWidget(self.settings)
            self.settings.focus_setting(key)
        elif problem.tokens:
            self._show_piece(problem.tokens[0])

    def _show_piece(self, name: str) -> None:
        snapshot = self.document.snapshot
        if name in snapshot.table.by_content:
            self.reveal([name])
        elif name in snapshot.base_ids:
            self.tabs.setCurrentWidget(self.vocabulary)
            self.vocabulary.reveal(name)

    def _show_stretch(self, stretch: Stretch) -> None:
        snapshot = self.document.snapshot
        if added := [token.content for token in snapshot.table.tokens if stretch.start <= token.id < stretch.end]:
            self.reveal(added)
        elif (name := snapshot.name_of(stretch.start)) is not None:
            self._show_piece(name)
        else:
            self.banner.say(stretch.explain(), "note")

    def _compare_with(self, other: Snapshot | None) -> None:
        self.preview.compared = other
        self.preview.refresh()

    def _preview_both(self) -> None:
        self.preview.show_beside(Neighbour.COMPARED if self.compare.other else Neighbour.SAVED)
