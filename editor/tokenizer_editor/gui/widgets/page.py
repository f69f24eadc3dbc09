"""Tabs that follow the document only while they are on screen."""

from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from .busy import BusyBar
from .tables import TableView


class Page(QWidget):
    def __init__(self, document: LiveDocument) -> None:
        super().__init__()
        self.document = document
        self._stale = True
        document.changed.connect(self.invalidate)

    def refresh(self) -> None:
        raise NotImplementedError

    def invalidate(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._stale = False
            self.refresh()
        super().showEvent(event)


class JobPage(Page):
    """A tab whose `table` is filled in the background by `jobs`. `busy` shows that work, and can stop it."""

    table: TableView[Any]

    def __init__(self, document: LiveDocument) -> None:
        super().__init__(document)
        self.jobs, self.busy = LatestJob(self), BusyBar(self.stop, self.refresh)
        self.jobs.working.connect(self.busy.set_working)

    def stop(self) -> None:
        self.jobs.drop()
        self.busy.set_state("stopped")
        self.table.show_rows((), "Stopped.")
