"""Small widgets and layout helpers. All show text as text: Qt would otherwise read <s> as markup."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypeVar

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStyledItemDelegate,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...core import limits
from . import theme

L = TypeVar("L", bound=QBoxLayout)
Item = QWidget | QLayout | None
Grow = Item | Mapping[Item, int]
STRETCH = None
# Around a page, and between its parts.
MARGIN, GAP = 8, 6
EXPORT_KEY = "Ctrl+E"


def tooltip(text: str) -> str:
    """Escape a text for a tooltip, which has no plain-text mode."""
    return f"<qt>{html.escape(text[:2000]).replace(chr(10), '<br>')}</qt>" if text else ""


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def label(text: str = "", wrap: bool = False, muted: bool = False, bold: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    if muted:
        widget.setForegroundRole(widget.palette().ColorRole.PlaceholderText)
    if bold:
        font = widget.font()
        font.setBold(True)
        widget.setFont(font)
    return widget


def label_for(field: QWidget, text: str) -> QLabel:
    """Its Alt key leads to `field`."""
    (widget := label(text)).setBuddy(field)
    return widget


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setAutoDefault(False)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: action())
    return widget


def browse_button(edit: QLineEdit, browse: Callable[[], str], text: str = "Browse…") -> QPushButton:
    """It fills `edit` with the path that `browse` gives, unless that was cancelled."""
    return button(text, lambda: edit.setText(browse() or edit.text()))


def link(text: str, action: Callable[[], object], tip: str = "") -> QToolButton:
    """A quiet button, for a bar or a notice."""
    widget = QToolButton()
    widget.setProperty("link", True)
    widget.setText(text)
    widget.setToolTip(tooltip(tip))
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.clicked.connect(lambda: action())
    return widget


def menu_button(text: str, fill: Callable[[QMenu], object], tip: str = "") -> QPushButton:
    """`fill` fills its menu each time that it opens."""
    widget = button(text, lambda: None, tip)
    widget.setProperty("menu", True)
    widget.setMenu(menu := QMenu(widget))
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    return widget


class IconButton(QToolButton):
    def __init__(self, icon: str, name: str, action: Callable[[], object]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: action())
        self.show_as(icon, name)
        theme.on_change(self._paint_icon)

    def show_as(self, icon: str, name: str) -> None:
        self._icon_name = icon
        self._paint_icon()
        self.setAccessibleName(name)
        self.setToolTip(tooltip(name))

    def _paint_icon(self) -> None:
        self.setIcon(theme.icon(self._icon_name))


class OneLine(QLabel):
    """A line that takes the room that is left, and never asks for more. Its tooltip has the whole text."""

    def __init__(self, text: str = "", muted: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._is_muted = muted
        self.setText(text)

    def setText(self, text: str, level: Literal["warning", "error"] | None = None) -> None:
        self._shade = level or ("muted" if self._is_muted else "text")
        super().setText(text.partition("\n")[0][:1000])
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        shade, area = theme.colours(), self.contentsRect()
        with QPainter(self) as painter:
            painter.setPen(QColor(getattr(shade, self._shade)))
            cut = (
                Qt.TextElideMode.ElideLeft
                if self.alignment() & Qt.AlignmentFlag.AlignRight
                else Qt.TextElideMode.ElideRight
            )
            shown = self.fontMetrics().elidedText(self.text(), cut, area.width())
            painter.drawText(area, int(self.alignment()), shown)


def checkbox(text: str, tip: str, checked: bool = False) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setToolTip(tooltip(tip))
    widget.setChecked(checked)
    return widget


class LineEdit(QLineEdit):
    def __init__(self, name: str, placeholder: str = "", tip: str = "", mono: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setPlaceholderText(placeholder)
        self.setToolTip(tooltip(tip))
        # The default of 32,767 would silently cut a long token in its escaped form.
        self.setMaxLength(20 * limits.TOKEN_CHARACTERS)
        if mono:
            self.setFont(theme.monospace())

    def event(self, event: QEvent) -> bool:
        return not claims_export_key(event) and super().event(event)


class Choice(QComboBox):
    """A drop-down list that ignores the wheel, so that scrolling a page changes no setting under the pointer."""

    def __init__(self, name: str, items: Iterable[str] = (), tip: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(tooltip(tip))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(list(items))

    def set_items(self, items: Iterable[str], current: int = 0) -> None:
        self.clear()
        self.addItems(list(items))
        self.setCurrentIndex(current)

    def showPopup(self) -> None:
        if not (view := self.view()).property("popup"):  # Only this delegate follows the style sheet.
            view.setProperty("popup", True)
            view.setItemDelegate(QStyledItemDelegate(view))
            view.style().polish(view)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _fill(layout: L, items: Iterable[Item], margin: int, grow: Grow, gap: int) -> L:
    """`grow` is the item that takes the spare room, or each one's share of it."""
    shares = grow if isinstance(grow, Mapping) else {grow: 1}
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, shares.get(item, 0))
        else:
            layout.addWidget(item, shares.get(item, 0))
    return layout


def row(*items: Item, margin: int = 0, grow: Grow = None, gap: int = GAP) -> QHBoxLayout:
    return _fill(QHBoxLayout(), items, margin, grow, gap)


def column(*items: Item, margin: int = 0, grow: Grow = None, gap: int = GAP) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, margin, grow, gap)


def splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """Lay out parts with a handle between them. Each comes with the size that it starts at."""
    widget = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    for part, _ in parts:
        widget.addWidget(part)
    widget.setSizes([size for _, size in parts])
    return widget


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def claims_undo_key(event: QEvent) -> bool:
    """Whether a text box is about to keep Undo or Redo for itself."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    return event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo)


def claims_export_key(event: QEvent) -> bool:
    """Whether a text box is about to keep Export's key, as on X11 it would, for the end of the line."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    return QKeySequence(event.keyCombination()) == QKeySequence(EXPORT_KEY)
