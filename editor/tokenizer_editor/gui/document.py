"""The open tokenizer: its history, what is on disk, and one signal for every change."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from ..model.cancel import Cancel
from ..model.errors import CancelledError, EditorError
from ..model.progress import Progress
from ..snapshot.history import History, Step
from ..snapshot.snapshot import Edit, Snapshot
from ..storage.reading import Opened
from ..storage.source import Source
from .background import wait_for


def prepared(snapshot: Snapshot) -> Snapshot:
    """Derive what the tables will ask for, so that the window's thread need not."""
    _ = snapshot.table.by_content, snapshot.roles, snapshot.listed, snapshot.size, snapshot.base_ids
    return snapshot


class Document(QObject):
    # An edit is about to be worked out. It may yet be refused.
    started = Signal()
    changed = Signal()
    # An edit had a side effect that the user should hear of.
    noted = Signal(str)

    def __init__(self, opened: Opened, parent: QWidget) -> None:
        super().__init__(parent)
        self._window = parent
        self.history = History(opened.snapshot)
        self.source = opened.source
        self._saved_step: Step | None = None

    @property
    def snapshot(self) -> Snapshot:
        return self.history.current

    @property
    def saved(self) -> Snapshot:
        return self.history.saved

    @property
    def is_modified(self) -> bool:
        return self.history.last_step is not self._saved_step

    @property
    def saved_position(self) -> int | None:
        steps = [None, *self.history.steps]
        return steps.index(self._saved_step) if self._saved_step in steps else None

    @property
    def _parent(self) -> QWidget:
        return QApplication.activeModalWidget() or self._window

    def edit(self, title: str, edit: Edit) -> None:
        """One undo step. Raises, with nothing changed, if the edit is refused or cancelled."""
        before = self.snapshot
        self.started.emit()
        after = wait_for(self._parent, title, lambda *_: prepared(edit(before)))
        if self.snapshot is not before:  # Another edit slipped in while this one was worked out.
            return self.edit(title, edit)
        if self.history.do(title, edit, after):
            self.changed.emit()
            if notes := [note.text for note in after.notes[len(before.notes) :] if not note.is_routine]:
                self.noted.emit(" ".join(notes))
        return None

    def attempt(self, title: str, edit: Edit) -> str:
        """Like `edit`, but returns the reason for a refusal, or an empty string."""
        try:
            self.edit(title, edit)
        except EditorError as error:
            return str(error)
        return ""

    def go_to(self, position: int) -> None:
        """Undo or redo. Going far may replay many edits; cancelling that leaves the document where it is."""
        history, before = self.history, self.snapshot
        if position == history.position or not 0 <= position <= len(history.steps):
            return

        def replay(progress: Progress, cancel: Cancel) -> dict[int, Snapshot]:
            found = history.replay(position, progress, cancel)
            prepared(found[position])
            return found

        try:
            replayed = wait_for(self._parent, "Undoing" if position < history.position else "Redoing", replay)
        except CancelledError:
            return
        if self.snapshot is before:  # Otherwise an edit slipped in, and the position means something else.
            history.go_to(position, replayed)
            self.changed.emit()

    def mark_saved(self, source: Source) -> None:
        if self.snapshot.flaws:
            self.history.do("Save as plain UTF-8", lambda snapshot: replace(snapshot, flaws={}))
        self.source, self.history.saved, self._saved_step = source, self.snapshot, self.history.last_step
        self.changed.emit()
