"""Where a workspace's parts are: panes that resize, fold, and give their room to the tab in use."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QSplitter, QWidget

from ..widgets.basics import IconButton, column, flush, holding, splitter
from ..widgets.tabs import Tabs
from .preferences import Preferences

_UNLIMITED = 2**24 - 1
_HEIGHTS = [390, 215]


class Layout(QWidget):
    """The `wide` pages start with the preview and the panes folded, and remember that apart from the other pages.

    `under` maps each bar beneath the tabs to the pages that it goes with.
    """

    def __init__(
        self,
        parent: QWidget,
        preferences: Preferences,
        tabs: Tabs,
        panes: Tabs,
        preview: QWidget,
        under: Mapping[QWidget, Collection[QWidget]],
        wide: Collection[QWidget],
        splitters: Mapping[str, QSplitter],
    ) -> None:
        super().__init__(parent)
        self._preferences, self._tabs, self._panes, self._preview = preferences, tabs, panes, preview
        self._under, self._wide = under, wide
        self._is_enlarged = False
        self._top = holding(flush(tabs, *under, grow=tabs))
        self._left = splitter(Qt.Orientation.Vertical, (self._top, _HEIGHTS[0]), (panes, _HEIGHTS[1]))
        self._left.setStretchFactor(0, 1)
        halves = splitter(Qt.Orientation.Horizontal, (self._left, 870), (preview, 400))
        halves.setStretchFactor(0, 1)
        self.setLayout(column(halves))
        self.preview_switch = IconButton("side", "Show or hide the preview (Ctrl+B)", self.toggle_preview)
        self.enlarge, self.fold = (
            IconButton("enlarge", "", self.toggle_enlarged),
            IconButton("choose", "", self.toggle_panes),
        )
        tabs.header.add(self.preview_switch)
        panes.header.add(self.enlarge, self.fold)
        self._splitters = {"halves": halves, "left": self._left, **splitters}
        for name, each in self._splitters.items():
            if state := preferences.layout.get(name):
                each.restoreState(QByteArray.fromBase64(state.encode()))
                each.setHandleWidth(1)
        self._open_sizes: list[int] = []
        tabs.changed.connect(self.show_tabs)
        panes.bar.tabBarClicked.connect(lambda: self._set("panes", False))

    def _key(self, part: str) -> str:
        return f"{part}, wide" if self._tabs.current in self._wide else part

    def _is_folded(self, part: str) -> bool:
        return self._preferences.folded.get(self._key(part), self._tabs.current in self._wide)

    def _set(self, part: str, is_folded: bool) -> None:
        self._preferences.folded[self._key(part)] = is_folded
        self._arrange()

    def toggle_preview(self) -> None:
        self._set("preview", not self._is_folded("preview"))

    def toggle_panes(self) -> None:
        self._is_enlarged = False
        self._set("panes", not self._is_folded("panes"))

    def toggle_enlarged(self) -> None:
        self._is_enlarged = not self._is_enlarged
        self._set("panes", False)

    def show_preview(self) -> None:
        self._set("preview", False)

    def show_panes(self) -> None:
        self._set("panes", False)

    def show_tabs(self) -> None:
        self._is_enlarged = False
        self._arrange()

    def _arrange(self) -> None:
        panes, is_folded = self._panes, self._is_folded("panes")
        for bar, pages in self._under.items():
            bar.setVisible(self._tabs.current in pages)
        self._preview.setVisible(not self._is_folded("preview"))
        if is_folded and not panes.pages.isHidden() and self.isVisible() and not self._top.isHidden():
            self._open_sizes = self._left.sizes()
        was_folded = panes.pages.isHidden()
        self._top.setVisible(not self._is_enlarged)
        panes.pages.setVisible(not is_folded)
        panes.setMaximumHeight(panes.header.height() if is_folded else _UNLIMITED)
        if is_folded:
            self._left.setSizes([self._left.height(), 1])
        elif was_folded:
            self._left.setSizes(self._open_sizes or _HEIGHTS)
        self.fold.show_as(*(("up", "Unfold (Ctrl+J)") if is_folded else ("choose", "Fold (Ctrl+J)")))
        self.enlarge.show_as(
            *(("shrink", "Restore its size") if self._is_enlarged else ("enlarge", "Enlarge (Ctrl+Shift+J)"))
        )

    def remember(self) -> None:
        for name, each in self._splitters.items():
            # A folded part, or one that was never shown, has no size worth keeping.
            if (
                all(each.sizes())
                and each.testAttribute(Qt.WidgetAttribute.WA_Resized)
                and not (each is self._left and self._panes.pages.isHidden())
            ):
                self._preferences.layout[name] = bytes(each.saveState().toBase64().data()).decode()
