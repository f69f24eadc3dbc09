"""Where a workspace's parts are: panes that resize, fold, and give their room to the tab in use."""

from collections.abc import Collection, Mapping
from enum import IntEnum

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from ..widgets.basics import IconButton, column, holding, splitter
from ..widgets.keys import with_keys
from ..widgets.tabs import Tabs
from .preferences import Preferences

_UNLIMITED = 2**24 - 1
_NARROWEST_TAB = 560
_HEIGHTS = [390, 215]


class Tab(IntEnum):
    ADDED_TOKENS, SPECIAL_TOKENS, SETTINGS, CHAT_TEMPLATE, VOCABULARY, CORPUS, COMPARE, FILES = range(8)


TABS = tuple(tab.name.replace("_", " ").capitalize() for tab in Tab)
PANES = ("Problems", "Changes", "History")
# These start with the preview folded too, and remember what is folded apart from the other tabs.
_WIDE = (Tab.CHAT_TEMPLATE, Tab.FILES)


class Layout(QWidget):
    """`under` maps each bar beneath the tabs to those that it goes with."""

    def __init__(
        self,
        parent: QWidget,
        preferences: Preferences,
        tabs: Tabs,
        panes: Tabs,
        preview: QWidget,
        under: Mapping[QWidget, Collection[Tab]],
    ) -> None:
        super().__init__(parent)
        self._preferences, self._tabs, self._panes, self._preview = preferences, tabs, panes, preview
        self._under = under
        self._is_enlarged = False
        # What was unfolded for a look. Only the fold buttons' choice is kept for the next document.
        self._opened: set[str] = set()
        self._top = holding(column(tabs, *under, grow=tabs, gap=0))
        tabs.pages.setMinimumWidth(_NARROWEST_TAB)  # Or the widest would set the window's width, shown or not.
        self._left = splitter(Qt.Orientation.Vertical, (self._top, _HEIGHTS[0]), (panes, _HEIGHTS[1]))
        self._left.setStretchFactor(0, 1)
        halves = splitter(Qt.Orientation.Horizontal, (self._left, 870), (preview, 400))
        halves.setStretchFactor(0, 1)
        self.setLayout(column(halves))
        self.preview_switch = IconButton("side", with_keys("Show or hide the preview", "Ctrl+B"), self.toggle_preview)
        self.enlarge = IconButton("enlarge", "", self.toggle_enlarged)
        self.fold = IconButton("choose", "", self.toggle_panes)
        tabs.header.add(self.preview_switch)
        panes.header.add(self.enlarge, self.fold)
        self._splitters: dict[str, QSplitter] = {}
        self.keep_sizes({"halves": halves, "left": self._left})
        self._open_sizes: list[int] = []
        tabs.changed.connect(self.show_tabs)
        panes.bar.tabBarClicked.connect(lambda: self.show_panes())
        self._arrange()

    @property
    def tab(self) -> Tab:
        return Tab(self._tabs.bar.currentIndex())

    def keep_sizes(self, splitters: Mapping[str, QSplitter]) -> None:
        """Restore these splitters' sizes from the last run, and include them in `remember`."""
        self._splitters |= splitters
        for name, each in splitters.items():
            if state := self._preferences.layout.get(name):
                each.restoreState(QByteArray.fromBase64(state.encode()))
                each.setHandleWidth(1)

    def _key(self, part: str) -> str:
        return f"{part}, wide" if self.tab in _WIDE else part

    def _is_folded(self, part: str) -> bool:
        usually = part == "panes" or self.tab in _WIDE
        return self._key(part) not in self._opened and self._preferences.folded.get(self._key(part), usually)

    def _set(self, part: str, is_folded: bool) -> None:
        self._opened.discard(self._key(part))
        self._preferences.folded[self._key(part)] = is_folded
        self._arrange()

    def toggle_preview(self) -> None:
        self._set("preview", not self._is_folded("preview"))

    def toggle_panes(self) -> None:
        self._is_enlarged = False
        self._set("panes", not self._is_folded("panes"))

    def toggle_enlarged(self) -> None:
        self._is_enlarged = not self._is_enlarged
        self.show_panes()

    def show_preview(self) -> None:
        self._set("preview", False)

    def show_panes(self) -> None:
        self._opened.add(self._key("panes"))
        self._arrange()

    def show_tabs(self) -> None:
        self._is_enlarged = False
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self._arrange()  # Another document may have folded something.

    def _arrange(self) -> None:
        panes, is_folded = self._panes, self._is_folded("panes")
        for bar, tabs in self._under.items():
            bar.setVisible(self.tab in tabs and not self._is_enlarged)
        self._preview.setVisible(not self._is_folded("preview"))
        was_shared = not (panes.pages.isHidden() or self._tabs.isHidden())
        if was_shared and self.isVisible():
            self._open_sizes = self._left.sizes()
        self._tabs.setVisible(not self._is_enlarged)  # The notices under the tabs stay.
        panes.pages.setVisible(not is_folded)
        panes.setMaximumHeight(panes.header.height() if is_folded else _UNLIMITED)
        if is_folded:
            self._left.setSizes([self._left.height(), 1])
        elif self._is_enlarged:
            self._top.updateGeometry()
            self._left.setSizes([1, self._left.height()])
        elif not was_shared:
            self._left.setSizes(self._open_sizes or _HEIGHTS)
        self.fold.show_as("up" if is_folded else "choose", with_keys("Unfold" if is_folded else "Fold", "Ctrl+J"))
        if self._is_enlarged:
            self.enlarge.show_as("shrink", "Restore its size")
        else:
            self.enlarge.show_as("enlarge", with_keys("Enlarge", "Ctrl+Shift+J"))

    def remember(self) -> None:
        for name, each in self._splitters.items():
            # A folded part, or one that was never shown, has no size worth keeping.
            if (
                all(each.sizes())
                and each.testAttribute(Qt.WidgetAttribute.WA_Resized)
                and not (each is self._left and (self._panes.pages.isHidden() or self._is_enlarged))
            ):
                self._preferences.layout[name] = bytes(each.saveState().toBase64().data()).decode()
