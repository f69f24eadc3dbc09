"""Small widgets and layout helpers. All show text as text: Qt would otherwise read <s> as markup."""

import html
from collections.abc import Callable, Iterable
from typing import Any, Literal

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...model import limits
from ...model.errors import CancelledError
from ..live.queue import Reply
from . import theme

Level = Literal["error", "warning", "note"]
STRETCH = None
EXPORT_KEY = "Ctrl+E"


def tooltip(text: str) -> str:
    """Tooltips have no plain-text mode."""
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


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setAutoDefault(False)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: action())
    return widget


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
    """Scrolling a page must not change the setting that passes under the pointer."""

    def __init__(self, name: str, items: Iterable[str] = (), tip: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(tooltip(tip))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(list(items))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _fill(layout: QBoxLayout, items: Iterable[QWidget | QLayout | None], margin: int, grow: QWidget | None) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item, int(item is grow))


def row(*items: QWidget | QLayout | None, margin: int = 0, grow: QWidget | None = None) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, margin, grow)
    return layout


def column(*items: QWidget | QLayout | None, margin: int = 0, grow: QWidget | None = None) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, margin, grow)
    return layout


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
    """On X11 a text box would keep it, for the end of the line."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    return QKeySequence(event.keyCombination()) == QKeySequence(EXPORT_KEY)


class Message(QWidget):
    """A sentence with an icon for its level. Hidden while it has nothing to say."""

    def __init__(self, closable: bool = False) -> None:
        super().__init__()
        self.level: Level = "note"
        self._icon, self._text = QLabel(), label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._text.setMinimumWidth(1)
        self.setLayout(layout := row(self._icon, self._text, margin=6 if closable else 0, grow=self._text))
        if closable:
            self._close = QToolButton(autoRaise=True)
            self._close.setAccessibleName("Dismiss")
            self._close.clicked.connect(lambda: self.say(""))
            layout.addWidget(self._close)
            self.setAutoFillBackground(True)
            self.setBackgroundRole(self.palette().ColorRole.Base)
        self._closable = closable
        self.hide()

    def text(self) -> str:
        return self._text.text()

    def say(self, text: str, level: Level = "error") -> None:
        self.level = level
        self._text.setText(text if len(text) < 1500 else text[:1500] + "…")
        self._paint_icons()
        self.setVisible(bool(text))

    def reply(self, done: Callable[[Any], object] | None = None) -> Reply[Any]:
        """For a job whose refusal is to be shown here."""
        self.say("")
        return Reply(self, done, lambda error: self.say("" if isinstance(error, CancelledError) else str(error)))

    def _paint_icons(self) -> None:
        self._icon.setPixmap(theme.icon(self.level).pixmap(16, 16))
        if self._closable:
            self._close.setIcon(theme.icon("close"))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.text():
            self._paint_icons()
        super().changeEvent(event)
