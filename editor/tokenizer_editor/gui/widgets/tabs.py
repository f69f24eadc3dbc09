"""Tabs over pages, with room for buttons at the end of their bar."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedWidget, QTabBar, QWidget

from .basics import STRETCH, column, row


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
        self._pages: Sequence[QWidget | Callable[[], QWidget]] = ()
        self.bar.currentChanged.connect(self._show_current)
        self._column = column(self.header, self.pages, grow=self.pages, gap=0)
        self.setLayout(self._column)

    def set_pages(self, *pages: QWidget | Callable[[], QWidget]) -> None:
        """A function stands for a page that is made when it is first wanted, and is added to `pages` then.

        Do this once the tabs are in their place: Qt styles a widget anew each time that an ancestor gets a parent.
        """
        self._pages = pages
        for page in pages:
            if isinstance(page, QWidget):
                self.pages.addWidget(page)

    def put_above_pages(self, widget: QWidget) -> None:
        self._column.insertWidget(1, widget)

    @property
    def current(self) -> QWidget:
        return self.page(self.bar.currentIndex())

    def page(self, index: int) -> QWidget:
        page = self._pages[index]
        return page if isinstance(page, QWidget) else page()

    def _show_current(self) -> None:
        self.pages.setCurrentWidget(current := self.current)
        for page in map(self.pages.widget, range(self.pages.count())):  # A hidden one must not make the window taller.
            if page:
                height = QSizePolicy.Policy.Preferred if page is current else QSizePolicy.Policy.Ignored
                page.setSizePolicy(page.sizePolicy().horizontalPolicy(), height)
        self.changed.emit()
