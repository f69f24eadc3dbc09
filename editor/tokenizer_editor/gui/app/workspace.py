"""Everything shown for one open document."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...encoding.pool import Pool
from ...model.escapes import some
from ...snapshot.snapshot import Snapshot
from ...storage.reading import Opened
from ..chat.panel import ChatPanel
from ..files.panel import FilesPanel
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
from ..roles.panel import RolesPanel
from ..settings.panel import SettingsPanel
from ..tokens.actions import TokenActions
from ..tokens.arrangement import tokens_in
from ..tokens.id_panel import IdPanel
from ..tokens.panel import TokensPanel
from ..uses.bar import UsesBar
from ..vocabulary.panel import VocabularyPanel
from ..weights.unfit import warn_of_undone_rows
from ..widgets.basics import column
from ..widgets.messages import Notice
from ..widgets.progress import ProgressShower
from ..widgets.tabs import Tabs
from .layout import Layout
from .navigation import Navigation
from .preferences import KEPT_CHARACTERS, Preferences

TABS = ("Added tokens", "Special tokens", "Settings", "Chat template", "Vocabulary", "Compare", "Files")
PANES = ("Problems", "Changes", "History")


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
        self.live_loaders.python = preferences.python
        # Connected first, so that everyone else hears of an edit with the loaders already following it.
        document.changed.connect(self.wake)
        self.live_problems = LiveProblems(
            document, self.live_loaders, preferences.ignored.get(opened.source.address, ())
        )
        self.recovery_writer, self.disk = RecoveryWriter(document), DiskWatch(document)
        self.tokens = TokensPanel(document, self.live_problems, preferences.group_ranges)
        self.roles, self.settings = RolesPanel(document), SettingsPanel(document)
        self.chat = ChatPanel(document, self.live_loaders, preferences.conversation)
        self.vocabulary, self.compare, self.files = (
            VocabularyPanel(document),
            ComparePanel(document),
            FilesPanel(document),
        )
        self.preview = PreviewPanel(document, self.live_loaders, self._reference, preferences.preview_text)
        self.problems = ProblemsPanel(document, self.live_loaders, self.live_problems)
        self.changes, self.history = ChangesPanel(document), HistoryPanel(document)
        self.ids, self.uses = IdPanel(document), UsesBar(document)
        self._kept_texts = self._own_texts()
        self._lay_out()
        self.banner, self.disk_notice = Notice(self, "corner", fades=True), Notice(self, "top")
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
            under={self.uses: (self.tokens, self.roles), self.ids: (self.tokens, self.vocabulary)},
            wide=(self.chat, self.files),
            splitters={"preview": self.preview.splitter, "problems": self.problems.splitter, **self.chat.splitters},
        )
        self.setLayout(column(self.arrangement))
        self.tabs.set_pages(
            self.tokens, self.roles, self.settings, self.chat, self.vocabulary, self.compare, self.files
        )
        self.panes.set_pages(self.problems, self.changes, self.history)
        self.arrangement.show_tabs()

    def _connect(self) -> None:
        self.document.changed.connect(lambda: self.banner.say(""))
        self.document.changed.connect(partial(warn_of_undone_rows, self.document, self.banner))
        self.document.noted.connect(partial(self.banner.say, level="note"))
        self.document.held_up_by.connect(self.go.to_refused)
        self.recovery_writer.failed.connect(partial(self.banner.say, level="warning"))
        self.disk.changed.connect(self._tell_of_disk)
        self.live_problems.changed.connect(self._count_problems)
        self.live_problems.ignored_changed.connect(self.keep_ignored)
        self.problems.chosen.connect(self.go.to_problem)
        self.problems.export_requested.connect(partial(self.action_requested.emit, "export"))
        self.preview.piece_chosen.connect(self.go.to_id)
        self.chat.output.token_chosen.connect(self.go.to_id)
        self.uses.chosen.connect(self.go.to_use)
        self.ids.strip.chosen.connect(self.go.to_stretch)
        self.compare.other_changed.connect(self._compare_with)
        self.compare.preview_requested.connect(self._preview_both)
        self.compare.record_requested.connect(self.recipe_actions.record_difference_from)
        self.tokens.range_activated.connect(self.token_actions.edit_range)
        for signal in (
            self.document.changed,
            self.tokens.selection_changed,
            self.roles.selection_changed,
            self.tabs.changed,
        ):
            signal.connect(self._on_selection)

    def _on_selection(self) -> None:
        self.uses.follow(self.selected_token)
        self.changed.emit()

    @property
    def selected_token(self) -> str | None:
        """In either table."""
        if self.tabs.current is self.roles:
            return self.roles.selected_token
        current = self.tokens.table.current() if self.tabs.current is self.tokens else None
        return tokens_in(current)[0].content if current else None

    @property
    def has_selected_tokens(self) -> bool:
        return self.tabs.current is self.tokens and self.tokens.table.selectionModel().hasSelection()

    def use_python(self, python: str | None) -> None:
        self.document.python = self.live_loaders.python = python
        self.live_loaders.follow(self.live_loaders.target, again=True)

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

    def _own_texts(self) -> dict[str, str | None]:
        return {"preview_text": self.preview.own_text, "conversation": self.chat.own_text}

    def remember(self) -> None:
        """For the next document, and the next run."""
        self._preferences.group_ranges = self.tokens.grouped.isChecked()
        self.arrangement.remember()
        for name, text in self._own_texts().items():
            if text != self._kept_texts[name]:
                self._kept_texts[name] = text
                setattr(self._preferences, name, text if text and len(text) <= KEPT_CHARACTERS else None)

    def shut_down(self) -> None:
        self.remember()
        for jobs in self.findChildren(LatestJob):
            jobs.drop()
        self.uses.follow(None)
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
        offers: dict[str, Callable[[], object]] = {"Reload": partial(self.action_requested.emit, "reload")}
        if self.document.state.is_modified:
            offers["Export my edits…"] = partial(self.action_requested.emit, "export")
        said = f"Something else has changed {some(self.disk.files)} on disk. The window still shows what it read."
        self.disk_notice.say(said if self.disk.files else "", "warning", offers)

    def _count_problems(self) -> None:
        number = len(self.live_problems.problems)
        self.panes.bar.setTabText(0, f"Problems ({number})" if number else "Problems")

    def _compare_with(self, other: Snapshot | None) -> None:
        self.preview.compared = other
        self.preview.refresh()

    def _preview_both(self) -> None:
        self.arrangement.show_preview()
        self.preview.show_beside(Neighbour.COMPARED if self.compare.other else Neighbour.SAVED)
