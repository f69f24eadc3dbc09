"""Tabs that follow the document only while they are on screen."""

from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from ..background import Latest
from ..busy import Busy
from ..document import Document
from ..tables.base import Table
from ..widgets import column, holding


class Page(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._stale = True
        document.changed.connect(self.invalidate)

    def refresh(self) -> None:
        raise NotImplementedError

    def commit(self) -> bool:
        """Finish what is being typed. False if it is refused."""
        return True

    def invalidate(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._stale = False
            self.refresh()
        super().showEvent(event)

    def set_scrolling_layout(self, layout: QLayout) -> None:
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setWidget(holding(layout))
        self.setLayout(column(self.scroller))


class JobPage(Page):
    """Its `table` is filled by one of `jobs`, which `busy` reports and stops."""

    table: Table[Any]

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.jobs, self.busy = Latest(self), Busy(self.stop, self.refresh)
        self.jobs.working.connect(self.busy.set_working)

    def stop(self) -> None:
        self.jobs.drop()
        self.busy.set_state("stopped")
        self.table.empty_text = "Stopped."
        self.table.show_rows(())
