"""The middle of the window: the start page, or one of the open documents."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from ...core.cancel import Cancel
from ...core.errors import BaseNotFoundError, CancelledError, DamagedCopyError, EditorError
from ...core.progress import Progress
from ...encoding.pool import Pool
from ...storage.reading import SAMPLE, MendableError, Opened
from ...storage.source import Source
from ..live.queue import Job, JobQueue, Reply
from ..weights.base_model import ask_for_base
from ..widgets.progress import ProgressShower
from ..widgets.prompts import Prompt, open_with_tables
from ..widgets.questions import ask, tell
from .preferences import Preferences
from .workspace import Workspace

# A large tokenizer's child processes take most of a gigabyte.
_KEPT_LOADED = 2


class DocumentStack(QStackedWidget):
    """`workspaces` are in the order of their tabs."""

    added = Signal(object)
    # Another document is shown, or none.
    switched = Signal()
    # What can be done has changed.
    changed = Signal()

    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.pool, self.preferences = pool, Preferences.load()
        self.workspaces: list[Workspace] = []
        self._latest_first: list[Workspace] = []
        # For reading a document, which has no queue of its own yet.
        self.queue = JobQueue(self)
        ProgressShower(self.queue, self)

    @property
    def workspace(self) -> Workspace | None:
        return next(iter(self._latest_first), None)

    @property
    def usable_workspace(self) -> Workspace | None:
        return self.workspace if self.workspace and self.workspace.isEnabled() else None

    def show_document(self, opened: Opened) -> None:
        """One that is open already comes to the front, with its edits."""
        address = opened.source.address
        same = next((each for each in self.workspaces if address and each.document.source.address == address), None)
        if same and same.document.snapshot.unreadable and not same.files.draft.is_typed:
            self.add_document(opened, in_place_of=same)
        elif same:
            self.switch_to(same)
        else:
            self.add_document(opened)

    def add_document(self, opened: Opened, in_place_of: Workspace | None = None) -> Workspace:
        if self.workspace:
            self.workspace.remember()
        if in_place_of:
            in_place_of.keep_texts()
        workspace = Workspace(opened, self.pool, self.preferences, self)
        self.workspaces.insert(self.workspaces.index(in_place_of) if in_place_of else len(self.workspaces), workspace)
        self.addWidget(workspace)
        workspace.changed.connect(self.changed)
        workspace.mended.connect(self._take_mended)
        self.added.emit(workspace)
        if in_place_of:
            workspace.tabs.bar.setCurrentIndex(in_place_of.tabs.bar.currentIndex())
            self._drop(in_place_of)
        self.switch_to(workspace)
        if not in_place_of:
            workspace.tokens.table.setFocus()
        workspace.show_broken_file()
        self.remember(workspace.document.source)
        return workspace

    def _take_mended(self, opened: Opened) -> None:
        self.add_document(opened, in_place_of=cast(Workspace, self.sender()))

    def switch_to(self, workspace: Workspace | None) -> None:
        if workspace:
            self._latest_first = [workspace, *(other for other in self._latest_first if other is not workspace)]
            workspace.wake()
            self.setCurrentWidget(workspace)
        for other in self._latest_first[_KEPT_LOADED:]:
            other.doze()
        self.switched.emit()
        self.changed.emit()

    def step(self, by: int) -> None:
        if self.workspace:
            self.switch_to(self.workspaces[(self.workspaces.index(self.workspace) + by) % len(self.workspaces)])

    def close_document(self, workspace: Workspace) -> None:
        """Close it without asking: its edits have been saved or given up."""
        if workspace in self.workspaces:
            self._drop(workspace)
            self.switch_to(self.workspace)

    def close_all(self) -> None:
        """The one in front goes last, so that its layout and texts are those remembered."""
        for workspace in self._latest_first[::-1]:
            self._drop(workspace)
        self.switch_to(None)

    def _drop(self, workspace: Workspace) -> None:
        workspace.shut_down()
        self.workspaces.remove(workspace)
        self._latest_first.remove(workspace)
        self.removeWidget(workspace)
        workspace.deleteLater()

    def remember(self, source: Source) -> None:
        if source.address and not source.address.startswith(SAMPLE):
            self.preferences.remember(source.address)

    def load(self, title: str, read: Callable[[Progress, Cancel], Opened]) -> None:
        self.queue.submit(Job(title, read, Reply(self, self.show_document, self._tell_why_not)))

    def reload(self, workspace: Workspace) -> None:
        """Read it again without asking: its edits have been saved or given up. It takes no more meanwhile."""
        self.open_part(workspace, workspace.document.source.part)

    def open_part(self, workspace: Workspace, part: str | None) -> None:
        """As `reload`, with that part picked."""
        address = workspace.document.source.address
        read = partial(open_with_tables, address, part=part, base=workspace.document.source.base_address)

        def failed(error: EditorError) -> None:
            self._allow_edits(workspace, True)
            if isinstance(error, MendableError):
                replace(error.opened)
            else:
                self._tell_why_not(error)

        def replace(opened: Opened) -> None:
            if workspace in self.workspaces:
                self.add_document(opened, in_place_of=workspace)

        self._allow_edits(workspace, False)
        self.queue.submit(Job(f"Opening {address}", read, Reply(workspace, replace, failed)))

    def _tell_why_not(self, error: EditorError) -> None:
        if isinstance(error, MendableError):
            self.show_document(error.opened)
        elif isinstance(error, DamagedCopyError) and (address := error.address):
            opening = partial(self.load, f"Opening {address}", partial(open_with_tables, address))
            ask(self, "Cannot open", str(error), {"Open it from the Hub": opening, "Cancel": None})
        elif isinstance(error, BaseNotFoundError):
            naming = partial(ask_for_base, self, error.named, partial(self._open_with_base, error.file))
            ask(self, "Cannot open", str(error), {"Choose the base model…": naming, "Cancel": None})
        elif not isinstance(error, CancelledError):
            tell(self, "Cannot open", str(error), warn=True)

    def _open_with_base(self, adapter: str, prompt: Prompt, base: str) -> None:
        prompt.run(f"Opening {base}", partial(open_with_tables, adapter, base=base), prompt.reply(self.show_document))

    def _allow_edits(self, workspace: Workspace, is_allowed: bool) -> None:
        workspace.setEnabled(is_allowed)
        self.changed.emit()
