"""Everything shown for one open document."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ...core.formats.base import BrokenFile
from ...core.phrases import some
from ...encoding.context import Serving
from ...encoding.pool import Pool
from ...storage.reading import Opened
from ..live.jobs import LatestJob
from ..preview.panel import Neighbour
from ..weights.unfit import warn_of_undone_rows
from ..widgets.cells import TextDelegate
from ..widgets.harm import ask_about
from .layout import Tab
from .navigation import Navigation
from .pages import Pages
from .preferences import Preferences


class Workspace(Pages):
    def __init__(self, opened: Opened, pool: Pool, preferences: Preferences, parent: QWidget) -> None:
        super().__init__(opened, pool, preferences, parent)
        self.go = Navigation(self)
        self._connect()
        self.wake()
        if not opened.snapshot.unreadable:
            attach = {"Attach its vocabulary…": partial(self.action_requested.emit, "attach")}
            self.banner.say("\n".join(opened.all_notices), "warning", {} if opened.snapshot.vocabulary else attach)

    def _connect(self) -> None:
        self.document.changed.connect(lambda: self.banner.say(""))
        self.document.changed.connect(partial(warn_of_undone_rows, self.document, self.banner))
        self.document.noted.connect(partial(self.banner.say, level="note"))
        self.document.draft_withdrawn.connect(self.go.forget_refusal)
        self.id_chosen.connect(self.go.to_id)
        self.tokens_added.connect(self.go.to_tokens)
        self.measure_requested.connect(lambda: self.go.to_corpus().show_comparison())
        self.record_chosen.connect(self.go.to_record)
        self.tabs.changed.connect(self.go.forget_finding)
        self.document.held_up_by.connect(self.go.to_refused)
        self.document.harm_found.connect(lambda harm: ask_about(harm, self.document, self))
        self.recovery_writer.failed.connect(partial(self.banner.say, level="warning"))
        self.disk.changed.connect(self._tell_of_disk)
        self.live_problems.changed.connect(self._count_problems)
        self.live_problems.ignored_changed.connect(self.keep_ignored)
        self.problems.chosen.connect(self.go.to_problem)
        self.problems.action_requested.connect(self.action_requested)
        self.live_problems.changed.connect(self.preview.look_for_llama_cpp)
        self.preview.piece_chosen.connect(self.go.to_id)
        self.preview.text_changed.connect(partial(self._preferences.keep_text, "preview_text"))
        self.uses.chosen.connect(self.go.to_use)
        self.ids.strip.chosen.connect(self.go.to_stretch)
        self.tokens.range_activated.connect(self.token_actions.edit_range)
        self.tokens.role_activated.connect(self.token_actions.choose_role)
        self.tokens.problem_activated.connect(self.go.to_problem_list)
        self.tokens.move_requested.connect(self.token_actions.move)
        self.problems.summary.clicked.connect(self.go.to_problem_list)
        for signal in (
            self.document.changed,
            self.tokens.selection_changed,
            self.tabs.changed,
        ):
            signal.connect(self._on_selection)

    def show_broken_file(self) -> None:
        """If nothing can be done until it is mended, only the Files tab is open."""
        snapshot = self.document.snapshot
        if broken := snapshot.unreadable or next((f for f in snapshot.files_of(BrokenFile) if f.error.line), None):
            self.go.to_file(broken.name)
        for tab in Tab if snapshot.unreadable else ():
            self.tabs.bar.setTabEnabled(tab, tab is Tab.FILES)
        self.panes.setEnabled(snapshot.unreadable is None)

    def use_python(self, python: str | None) -> None:
        self.document.python = self.live_loaders.python = python
        self.live_loaders.follow(self.live_loaders.target, again=True)

    def use_serving(self, serving: Serving) -> None:
        self.document.serving = serving
        if serving.server != self.live_loaders.server:
            for each in (self.live_loaders, self._reference):
                each.server = serving.server
                each.follow(each.target, again=True)
        self.live_problems.follow_serving()

    def doze(self) -> None:
        """Let its child processes go, while it is behind other documents."""
        self.preview.show_beside(Neighbour.NOTHING)
        self.live_loaders.follow(None)

    def keep_ignored(self) -> None:
        """Store the ignored rules under the document's present address, which an export changes."""
        if address := self.document.source.address:
            self._preferences.ignored.pop(address, None)
            if self.live_problems.ignored:
                self._preferences.ignored[address] = sorted(self.live_problems.ignored)
            self._preferences.save()

    def remember(self) -> None:
        """Put the layout in the preferences, for the next document and the next run."""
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
