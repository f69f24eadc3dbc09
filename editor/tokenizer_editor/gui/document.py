"""The open tokenizer: its history, what is on disk, and one signal for every change."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from ..folder.history import History, Step
from ..folder.reading import Opened
from ..folder.snapshot import Edit, Snapshot
from ..folder.source import Source
from ..model.errors import EditorError
from .background import wait_for


def prepared(snapshot: Snapshot) -> Snapshot:
    """Derive what the tables will ask for, so that the window's thread need not."""
    _ = snapshot.table.by_content, snapshot.roles, snapshot.listed, snapshot.size, snapshot.base_ids
    return snapshot


class Document(QObject):
    changed = Signal()
    # An edit had a side effect that the user should hear of.
    noted = Signal(str)

    def __init__(self, opened: Opened, parent: QWidget) -> None:
        super().__init__(parent)
        self._window = parent
        self.history = History(opened.snapshot)
        self.source = opened.source
        self.saved = opened.snapshot
        self._saved_step: Step | None = None

    @property
    def snapshot(self) -> Snapshot:
        return self.history.current

    @property
    def is_modified(self) -> bool:
        return self.history.last_step is not self._saved_step

    @property
    def saved_position(self) -> int | None:
        steps = [None, *self.history.steps]
        return steps.index(self._saved_step) if self._saved_step in steps else None

    def edit(self, title: str, edit: Edit) -> None:
        """One undo step. Raises, with nothing changed, if the edit is refused or cancelled."""
        before = self.snapshot
        parent = QApplication.activeModalWidget() or self._window
        after = wait_for(parent, title, lambda *_: prepared(edit(before)))
        if self.snapshot is not before:  # Another edit slipped in while this one was worked out.
            return self.edit(title, edit)
        if self.history.do(title, edit, after):
            self.changed.emit()
            if notes := after.notes[len(before.notes) :]:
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
        if position != self.history.position:
            self.history.go_to(position)
            self.changed.emit()

    def mark_saved(self, source: Source) -> None:
        if self.snapshot.flaws:
            self.history.do("Save as plain UTF-8", lambda snapshot: replace(snapshot, flaws={}))
        self.source, self.saved, self._saved_step = source, self.snapshot, self.history.last_step
        self.changed.emit()
