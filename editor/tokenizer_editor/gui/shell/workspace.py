"""Everything shown for one open document."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QPoint, QRect, Signal
from PySide6.QtWidgets import QWidget

from ...core.phrases import some
from ...core.snapshot.snapshot import Snapshot
from ...encoding.pool import Pool
from ...features.serving.targets import Serving
from ...storage.reading import Opened
from ..live.disk import DiskWatch
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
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
from ..weights.unfit import warn_of_undone_rows
from ..widgets.basics import column
from ..widgets.cells import TextDelegate
from ..widgets.harm import ask_about
from ..widgets.messages import Notice
from ..widgets.progress import ProgressShower
from ..widgets.tabs import Tabs
from .layout import PANES, TABS, Layout, Tab
from .navigation import Navigation
from .preferences import Preferences

if TYPE_CHECKING:
    from ..chat.panel import ChatPanel
    from ..corpus.panel import CorpusPanel
    from ..files.panel import FilesPanel
    from ..roles.panel import RolesPanel
    from ..settings.panel import SettingsPanel

P = TypeVar("P", bound=QWidget)


class Workspace(QWidget):
    # What can be done has changed.
    changed = Signal()
    # The id of an entry of the action table.
    action_requested = Signal(str)

    def __init__(self, opened: Opened, pool: Pool, preferences: Preferences, parent: QWidget) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.document = document = LiveDocument(opened, pool, preferences.python, self)
        ProgressShower(document.queue, self)
        self.live_loaders, self._reference = LiveLoaders(document), LiveLoaders(document)
        self.live_loaders.python, document.serving = preferences.python, preferences.serving
        self.live_loaders.llama_cpp = self._reference.llama_cpp = preferences.llama_cpp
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
        self.banner, self.disk_notice = Notice(self, "corner", self._panes_area, fades=True), Notice(self, "top")
        self.panes.installEventFilter(self.banner)  # They reach its corner once the preview is hidden.
        self.go = Navigation(self)
        self.token_actions = TokenActions(document, self.tokens, self.banner, self.go.to_tokens)
        self.recipe_actions = RecipeActions(self, document, self.banner)
        self._connect()

        self.wake()
        self.banner.say("\n".join(opened.all_notices), "warning")

    def _lay_out(self) -> None:
        self.tabs, self.panes = Tabs("Tabs", *TABS), Tabs("Panes", *PANES)
        self.panes.header.add(self.changes.busy, self.problems.tools)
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

    def _panes_area(self) -> QRect:
        return QRect(self.panes.mapTo(self, QPoint()), self.panes.size())

    # Each of these tabs is made when it is first wanted, so that opening a tokenizer does not wait for them.

    def _added(self, page: P) -> P:
        self.tabs.pages.addWidget(page)
        return page

    @cached_property
    def roles(self) -> "RolesPanel":
        from ..roles.panel import RolesPanel

        page = self._added(RolesPanel(self.document))
        page.selection_changed.connect(self._on_selection)
        return page

    @cached_property
    def settings(self) -> "SettingsPanel":
        from ..settings.panel import SettingsPanel

        return self._added(SettingsPanel(self.document))

    @cached_property
    def chat(self) -> "ChatPanel":
        from ..chat.panel import ChatPanel

        page = self._added(ChatPanel(self.document, self.live_loaders, self._preferences.conversation))
        page.output.token_chosen.connect(self.go.to_id)
        page.conversation.editor.edited.connect(
            lambda: self._preferences.keep_text("conversation", page.conversation.own_text)
        )
        self.arrangement.keep_sizes(page.splitters)
        return page

    @cached_property
    def vocabulary(self) -> VocabularyPanel:
        return self._added(VocabularyPanel(self.document))

    @cached_property
    def corpus(self) -> "CorpusPanel":
        from ..corpus.panel import CorpusPanel

        page = self._added(CorpusPanel(self.document))
        page.compare_with(self.preview.compared)
        page.add_requested.connect(self.token_actions.add_named)
        page.remove_requested.connect(self.token_actions.remove_named)
        return page

    @cached_property
    def compare(self) -> ComparePanel:
        page = self._added(ComparePanel(self.document))
        page.other_changed.connect(self._compare_with)
        page.preview_requested.connect(self._preview_both)
        page.measure_requested.connect(lambda: self.go.to_corpus().show_comparison())
        page.record_requested.connect(self.recipe_actions.record_difference_from)
        return page

    @cached_property
    def files(self) -> "FilesPanel":
        from ..files.panel import FilesPanel

        return self._added(FilesPanel(self.document))

    def _connect(self) -> None:
        self.document.changed.connect(lambda: self.banner.say(""))
        self.document.changed.connect(partial(warn_of_undone_rows, self.document, self.banner))
        self.document.noted.connect(partial(self.banner.say, level="note"))
        self.document.held_up_by.connect(self.go.to_refused)
        self.document.harm_found.connect(lambda harm: ask_about(harm, self.document, self))
        self.recovery_writer.failed.connect(partial(self.banner.say, level="warning"))
        self.disk.changed.connect(self._tell_of_disk)
        self.live_problems.changed.connect(self._count_problems)
        self.live_problems.ignored_changed.connect(self.keep_ignored)
        self.problems.chosen.connect(self.go.to_problem)
        self.problems.export_requested.connect(partial(self.action_requested.emit, "export"))
        self.problems.serving_requested.connect(partial(self.action_requested.emit, "serving"))
        self.live_problems.changed.connect(self.preview.look_for_llama_cpp)
        self.preview.piece_chosen.connect(self.go.to_id)
        self.preview.text_changed.connect(partial(self._preferences.keep_text, "preview_text"))
        self.uses.chosen.connect(self.go.to_use)
        self.ids.strip.chosen.connect(self.go.to_stretch)
        self.tokens.range_activated.connect(self.token_actions.edit_range)
        for signal in (
            self.document.changed,
            self.tokens.selection_changed,
            self.tabs.changed,
        ):
            signal.connect(self._on_selection)

    def _on_selection(self) -> None:
        self.uses.follow(self.selected_token)
        self.changed.emit()

    @property
    def selected_token(self) -> str | None:
        """In either table."""
        if self.arrangement.tab is Tab.SPECIAL_TOKENS:
            return self.roles.selected_token
        current = self.tokens.table.current() if self.tabs.current is self.tokens else None
        return tokens_in(current)[0].content if current else None

    @property
    def has_selected_tokens(self) -> bool:
        return self.tabs.current is self.tokens and self.tokens.table.selectionModel().hasSelection()

    def use_python(self, python: str | None) -> None:
        self.document.python = self.live_loaders.python = python
        self.live_loaders.follow(self.live_loaders.target, again=True)

    def use_serving(self, serving: Serving) -> None:
        self.document.serving = serving
        if serving.llama_cpp != self.live_loaders.llama_cpp:
            for each in (self.live_loaders, self._reference):
                each.llama_cpp = serving.llama_cpp
                each.follow(each.target, again=True)
        self.live_problems.follow_serving()

    def wake(self) -> None:
        self.live_loaders.follow(self.document.snapshot)

    def doze(self) -> None:
        """Let its child processes go, while it is behind other documents."""
        self.preview.show_beside(Neighbour.NOTHING)
        self.live_loaders.follow(None)

    def keep_ignored(self) -> None:
        """Under the address that the document has now, which an export changes."""
        if address := self.document.source.address:
            self._preferences.ignored.pop(address, None)
            if self.live_problems.ignored:
                self._preferences.ignored[address] = sorted(self.live_problems.ignored)
            self._preferences.save()

    def remember(self) -> None:
        """For the next document, and the next run."""
        self._preferences.group_ranges = self.tokens.grouped.isChecked()
        self.arrangement.remember()

    def keep_texts(self) -> None:
        """Before a reload: what was typed or chosen in another document may have displaced them."""
        if text := self.preview.own_text:
            self._preferences.keep_text("preview_text", text)
        if "chat" in vars(self) and (conversation := self.chat.conversation.own_text):
            self._preferences.keep_text("conversation", conversation)

    def shut_down(self) -> None:
        self.remember()
        for jobs in self.findChildren(LatestJob):
            jobs.drop()
        self.uses.follow(None)
        # PySide crashes if it has to filter the events of an editor that is being deleted.
        for cell in self.findChildren(TextDelegate):
            cell.abandon()
        parts = (
            self.document.queue,
            self.live_problems,
            self.recovery_writer,
            self.disk,
            self.live_loaders,
            self._reference,
        )
        for part in parts:
            part.close()

    def _tell_of_disk(self) -> None:
        def request(action: str) -> None:
            self._tell_of_disk()  # It still holds if the user cancels.
            self.action_requested.emit(action)

        offers: dict[str, Callable[[], object]] = {"Reload": partial(request, "reload")}
        if self.document.state.is_modified:
            offers["Export my edits…"] = partial(request, "export")
        said = f"Something else has changed {some(self.disk.files)} on disk. The window still shows what it read."
        self.disk_notice.say(said if self.disk.files else "", "warning", offers)

    def _count_problems(self) -> None:
        number = len(self.live_problems.problems)
        self.panes.bar.setTabText(0, f"Problems ({number})" if number else "Problems")

    def _compare_with(self, other: Snapshot | None) -> None:
        self.preview.compared = other
        self.preview.refresh()
        if "corpus" in vars(self):
            self.corpus.compare_with(other)

    def _preview_both(self) -> None:
        self.arrangement.show_preview()
        self.preview.show_beside(Neighbour.COMPARED if self.compare.other else Neighbour.SAVED)
