"""The middle of the window: the start page, or one open document."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from ...encoding.pool import Pool
from ...model.cancel import Cancel
from ...model.errors import CancelledError, EditorError
from ...model.progress import Progress
from ...storage.reading import SAMPLE, Opened
from ...storage.source import Source
from ..live.queue import Job, JobQueue, Reply
from ..widgets.progress import ProgressShower
from ..widgets.prompts import read_tokenizer
from ..widgets.questions import tell
from .preferences import Preferences
from .workspace import Workspace


class DocumentStack(QStackedWidget):
    # Another document is shown, or none.
    switched = Signal()
    # What can be done has changed.
    changed = Signal()

    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.pool, self.preferences = pool, Preferences.load()
        self.workspace: Workspace | None = None
        # For reading a document, which has no queue of its own yet.
        self.queue = JobQueue(self)
        ProgressShower(self.queue, self)

    @property
    def usable_workspace(self) -> Workspace | None:
        return self.workspace if self.workspace and self.workspace.isEnabled() else None

    def show_document(self, opened: Opened | None) -> None:
        if old := self.workspace:
            old.shut_down()
            self.removeWidget(old)
            old.deleteLater()
        self.workspace = workspace = Workspace(opened, self.pool, self.preferences) if opened else None
        if workspace:
            self.setCurrentIndex(self.addWidget(workspace))
            for signal in (
                workspace.document.changed,
                workspace.tokens.selection_changed,
                workspace.tabs.currentChanged,
            ):
                signal.connect(self.changed)
            workspace.tokens.table.setFocus()
            self.remember(workspace.document.source)
        self.switched.emit()
        self.changed.emit()

    def remember(self, source: Source) -> None:
        if source.address and not source.address.startswith(SAMPLE):
            self.preferences.remember(source.address)

    def load(self, title: str, read: Callable[[Progress, Cancel], Opened]) -> None:
        """Replace the document, whose edits have been saved or given up. It takes no more meanwhile."""

        def failed(error: EditorError) -> None:
            self._allow_edits(True)
            if not isinstance(error, CancelledError):
                tell(self, "Cannot open", str(error), warn=True)

        if self.queue.is_idle:
            self._allow_edits(False)
            self.queue.submit(Job(title, read, Reply(self, self.show_document, failed)))

    def load_address(self, address: str) -> None:
        self.load(f"Opening {address}", partial(read_tokenizer, address))

    def _allow_edits(self, is_allowed: bool) -> None:
        if self.workspace:
            self.workspace.setEnabled(is_allowed)
            self.changed.emit()
