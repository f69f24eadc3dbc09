"""The tabs and panes of one open document, laid out. `Navigation` leads between them."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...core.snapshot.snapshot import Snapshot
from ...encoding.pool import Pool
from ...storage.reading import Opened
from ..live.disk import DiskWatch
from ..live.document import LiveDocument
from ..live.loaders import LiveLoaders
from ..live.problems import LiveProblems
from ..live.recovery import RecoveryWriter
from ..preview.panel import Neighbour, PreviewPanel
from ..recipes.actions import RecipeActions
from ..review.changes import ChangesPanel, HistoryPanel
from ..review.compare import ComparePanel
from ..review.problems import ProblemsPanel
from ..tokens.actions import TokenActions
from ..tokens.arrangement import tokens_in
from ..tokens.id_panel import IdPanel
from ..tokens.panel import TokensPanel
from ..uses.bar import UsesBar
from ..vocabulary.panel import VocabularyPanel
from ..widgets.basics import column
from ..widgets.messages import Notice
from ..widgets.progress import ProgressShower
from ..widgets.tabs import Tabs
from .layout import PANES, TABS, Layout, Tab
from .preferences import Preferences

if TYPE_CHECKING:
    from ..chat.panel import ChatPanel
    from ..corpus.panel import CorpusPanel
    from ..files.panel import FilesPanel
    from ..roles.panel import RolesPanel
    from ..settings.panel import SettingsPanel

P = TypeVar("P", bound=QWidget)


class Pages(QWidget):
    # What can be done has changed.
    changed = Signal()
    # The id of an entry of the action table.
    action_requested = Signal(str)
    # A file that did not parse does now, so this `Opened` is to take the document's place.
    mended = Signal(object)
    # A page asks to be shown another.
    id_chosen, tokens_added, measure_requested = Signal(object), Signal(object), Signal()
    record_chosen = Signal(object, object, str)

    def __init__(self, opened: Opened, pool: Pool, preferences: Preferences, parent: QWidget) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.document = document = LiveDocument(opened, pool, preferences.python, self)
        ProgressShower(document.queue, self)
        self.live_loaders, self._reference = LiveLoaders(document), LiveLoaders(document)
        self.live_loaders.python, document.serving = preferences.python, preferences.serving
        self.live_loaders.server = self._reference.server = document.serving.server
        # Connected first, so that everyone else hears of an edit with the loaders already following it.
        document.changed.connect(self.wake)
        self.live_problems = LiveProblems(
            document, self.live_loaders, preferences.ignored.get(opened.source.address, ())
        )
        self.recovery_writer, self.disk = RecoveryWriter(document), DiskWatch(document)
        self.tokens = TokensPanel(document, self.live_problems, preferences.group_ranges)
        self.preview = PreviewPanel(document, self.live_loaders, self._reference, preferences.preview_text)
        self.problems = ProblemsPanel(document, self.live_loaders, self.live_problems)
        self.changes, self.history = ChangesPanel(document), HistoryPanel(document)
        self.ids, self.uses = IdPanel(document), UsesBar(document)
        self._lay_out()
        self.banner, self.disk_notice = Notice(self.tabs), Notice(self.tabs)
        self.token_actions = TokenActions(document, self.tokens, self.banner, self.tokens_added.emit)
        self.recipe_actions = RecipeActions(self, document, self.banner)

    def wake(self) -> None:
        self.live_loaders.follow(self.document.snapshot)

    def _lay_out(self) -> None:
        self.tabs, self.panes = Tabs("Tabs", *TABS), Tabs("Panes", *PANES)
        self.panes.header.add(self.problems.summary, self.changes.busy, self.problems.tools, grow=self.problems.summary)
        self.arrangement = Layout(
            self,
            self._preferences,
            self.tabs,
            self.panes,
            self.preview,
            {self.uses: (Tab.ADDED_TOKENS, Tab.SPECIAL_TOKENS), self.ids: (Tab.ADDED_TOKENS, Tab.VOCABULARY)},
        )
        self.setLayout(column(self.arrangement))
        self.arrangement.keep_sizes({"preview": self.preview.splitter, "problems": self.problems.splitter})
        later = ("roles", "settings", "chat", "vocabulary", "corpus", "compare", "files")
        self.tabs.set_pages(self.tokens, *(partial(getattr, self, name) for name in later))
        self.panes.set_pages(self.problems, self.changes, self.history)

    def _added(self, page: P) -> P:
        self.tabs.pages.addWidget(page)
        return page

    # Each of these tabs is made when it is first wanted, so that opening a tokenizer does not wait for them.

    @cached_property
    def roles(self) -> "RolesPanel":
        from ..roles.panel import RolesPanel

        page = self._added(RolesPanel(self.document))
        page.selection_changed.connect(self._on_selection)
        page.uses_requested.connect(partial(self.action_requested.emit, "uses"))
        return page

    @cached_property
    def settings(self) -> "SettingsPanel":
        from ..settings.panel import SettingsPanel

        page = self._added(SettingsPanel(self.document, self.live_loaders))
        self.preview.text.textChanged.connect(lambda: page.pipeline.follow(self.preview.text.text()))
        page.pipeline.follow(self.preview.text.text())
        page.pipeline.corpus_requested.connect(lambda: self.corpus.text.choose_text())
        page.pipeline.corpus_tab_requested.connect(self.measure_requested)
        page.pipeline.use(self.corpus.corpus if "corpus" in vars(self) else None)
        return page

    @cached_property
    def chat(self) -> "ChatPanel":
        from ..chat.panel import ChatPanel

        page = self._added(ChatPanel(self.document, self.live_loaders, self._preferences.conversation))
        page.output.token_chosen.connect(self.id_chosen)
        page.conversation.editor.edited.connect(self._keep_conversation)
        self.arrangement.keep_sizes(page.splitters)
        return page

    @cached_property
    def vocabulary(self) -> VocabularyPanel:
        page = self._added(VocabularyPanel(self.document))
        page.untrained.corpus_requested.connect(lambda: self.corpus.text.choose_text())
        page.untrained.slot_chosen.connect(self.token_actions.add_into)
        page.untrained.use(self.corpus.corpus if "corpus" in vars(self) else None)
        return page

    @cached_property
    def corpus(self) -> "CorpusPanel":
        from ..corpus.panel import CorpusPanel

        page = self._added(CorpusPanel(self.document))
        page.compare_with(self.preview.compared)
        page.add_requested.connect(self.token_actions.add_named)
        page.remove_requested.connect(self.token_actions.remove_named)
        page.chosen.connect(lambda corpus: self.vocabulary.untrained.use(corpus))
        page.chosen.connect(lambda corpus: self.settings.pipeline.use(corpus) if "settings" in vars(self) else None)
        page.chosen.connect(lambda corpus: self.compare.use(corpus) if "compare" in vars(self) else None)
        page.audit.record_chosen.connect(self.record_chosen)
        page.audit.starter_requested.connect(partial(self.action_requested.emit, "starter"))
        return page

    @cached_property
    def compare(self) -> ComparePanel:
        page = self._added(ComparePanel(self.document))
        page.other_changed.connect(self._compare_with)
        page.preview_requested.connect(self._preview_both)
        page.measure_requested.connect(self.measure_requested)
        page.record_requested.connect(self.recipe_actions.record_difference_from)
        page.corpus_requested.connect(lambda: self.corpus.text.choose_text())
        page.use(self.corpus.corpus if "corpus" in vars(self) else None)
        return page

    @cached_property
    def files(self) -> "FilesPanel":
        from ..files.panel import FilesPanel

        page = self._added(FilesPanel(self.document))
        page.mended.connect(self.mended)
        self.tabs.changed.connect(page.draft.commit)  # So that the next tab shows what was typed.
        return page

    def _keep_conversation(self) -> None:
        if (pane := self.chat.conversation).editor.text() != pane.audited:
            self._preferences.keep_text("conversation", pane.own_text)

    def _on_selection(self) -> None:
        self.uses.follow(self.selected_token)
        self.changed.emit()

    @property
    def selected_token(self) -> str | None:
        """The name of the current token under Added tokens or Special tokens, whichever is in front."""
        if self.arrangement.tab is Tab.SPECIAL_TOKENS:
            return self.roles.selected_token
        current = self.tokens.table.current() if self.tabs.current is self.tokens else None
        return tokens_in(current)[0].content if current else None

    @property
    def has_selected_tokens(self) -> bool:
        return self.tabs.current is self.tokens and self.tokens.table.selectionModel().hasSelection()

    def _compare_with(self, other: Snapshot | None) -> None:
        self.preview.compared = other
        self.preview.refresh()
        if "corpus" in vars(self):
            self.corpus.compare_with(other)

    def _preview_both(self) -> None:
        self.arrangement.show_preview()
        self.preview.show_beside(Neighbour.COMPARED if self.compare.other else Neighbour.SAVED)
