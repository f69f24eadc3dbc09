"""Tabs over pages, with room for buttons at the end of their bar."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar, QWidget

from .basics import STRETCH, flush, row


class TabHeader(QFrame):
    """A bar of tabs with a line under it."""

    def __init__(self, name: str, *titles: str) -> None:
        super().__init__()
        self.bar, self._corner = QTabBar(expanding=False, usesScrollButtons=False), row()
        self.bar.setAccessibleName(name)
        for title in titles:
            self.bar.addTab(title)
        self.setLayout(layout := row(self.bar, STRETCH, self._corner))
        layout.setContentsMargins(0, 0, 6, 0)
        self._line = layout
        self.setFixedHeight(self.fontMetrics().height() + 15)

    def add(self, *widgets: QWidget, grow: QWidget | None = None) -> None:
        """At the far end of the bar, unless one of them is to `grow` into the gap."""
        if grow:
            self._line.setStretch(1, 0)
            self._line.setStretch(2, 1)
        for widget in widgets:
            self._corner.addWidget(widget, int(widget is grow))


class Tabs(QWidget):
    changed = Signal()

    def __init__(self, name: str, *titles: str) -> None:
        super().__init__()
        self.header, self.pages = TabHeader(name, *titles), QStackedWidget()
        self.bar = self.header.bar
        self.bar.currentChanged.connect(self.pages.setCurrentIndex)
        self.bar.currentChanged.connect(self.changed)
        self.setLayout(flush(self.header, self.pages, grow=self.pages))

    def set_pages(self, *pages: QWidget) -> None:
        """Best done once this is in its place: Qt styles a widget anew each time that an ancestor gets a parent."""
        for page in pages:
            self.pages.addWidget(page)

    @property
    def current(self) -> QWidget:
        page = self.pages.currentWidget()
        assert page
        return page

    def show_page(self, page: QWidget) -> None:
        self.bar.setCurrentIndex(self.pages.indexOf(page))
