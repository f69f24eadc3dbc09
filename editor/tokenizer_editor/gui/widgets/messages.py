"""Sentences for the user: in a dialog, or at the foot of a part of the window."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, cast

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QLabel, QToolButton, QVBoxLayout, QWidget

from ...core.errors import CancelledError
from ..live.queue import Reply
from . import theme
from .basics import MARGIN, STRETCH, IconButton, column, label, link, row

Level = Literal["error", "warning", "note"]


class Message(QFrame):
    """A sentence with an icon for its level. Hidden while it has nothing to say."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.level: Level = "note"
        self._icon, self._text = QLabel(alignment=Qt.AlignmentFlag.AlignTop), label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._text.setMinimumWidth(1)
        self._line = row(self._icon, self._text, grow=self._text)
        self._column = column(self._line, gap=0)
        self.setLayout(self._column)
        theme.on_change(self._paint_icon)
        self.hide()

    def text(self) -> str:
        return self._text.text()

    def say(self, text: str, level: Level = "error") -> None:
        self.level = level
        self._text.setText(text if len(text) < 1500 else text[:1500] + "…")
        self._paint_icon()
        self.setVisible(bool(text))

    def reply(self, done: Callable[[Any], object] | None = None) -> Reply[Any]:
        """For a job whose refusal is to be shown here."""
        self.say("")
        return Reply(self, done, lambda error: self.say("" if isinstance(error, CancelledError) else str(error)))

    def _paint_icon(self) -> None:
        if self.text():
            self._icon.setPixmap(theme.icon(self.level).pixmap(16, 16))


class Notice(Message):
    """It takes its room from the foot of `host`, so it covers nothing, and what is in `host` stays where it is."""

    def __init__(self, host: QWidget) -> None:
        super().__init__(host)
        self._host = host
        self.buttons: list[QToolButton] = []
        self._is_built = False
        self._actions: Mapping[str, Callable[[], object]] = {}
        self._offers = row(STRETCH)
        self._column.addLayout(self._offers)
        self._column.setContentsMargins(MARGIN, 3, 4, 3)

    def _build(self) -> None:
        """On first use, since most notices never show, and by then the host is in its layout."""
        self._is_built = True
        dismiss = IconButton("close", "Dismiss", partial(self.say, ""))
        dismiss.setFixedSize(20, 20)
        self._line.addWidget(dismiss, 0, Qt.AlignmentFlag.AlignTop)
        above = self._host
        while (layout := _column_holding(above)) is None:
            above = cast(QWidget, above.parentWidget())
        layout.insertWidget(layout.indexOf(above) + 1, self)

    def say(self, text: str, level: Level = "error", offers: Mapping[str, Callable[[], object]] | None = None) -> None:
        """Show a text, with a button for each of the `offers`. An empty text hides the notice."""
        if not (text or self.text()):
            return
        if not self._is_built:
            self._build()
        self._offer(offers or {})
        if self.property("level") != level:
            self.setProperty("level", level)
            self.style().polish(self)
        super().say(text, level)
        self._fit(self._host.width())

    def _offer(self, offers: Mapping[str, Callable[[], object]]) -> None:
        """The same buttons stay: one may be under a mouse that is going down."""
        is_same, self._actions = list(offers) == list(self._actions), offers
        if is_same:
            return
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons = [link(title, partial(self._take, title)) for title in offers]
        for each in self.buttons:
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._offers.addWidget(each)
            each.show()

    def _take(self, title: str) -> None:
        action = self._actions[title]
        self.say("")
        action()

    def _fit(self, width: int) -> None:
        """A splitter gives wrapped text no more room unless it is made to."""
        self.setFixedHeight(self._column.totalHeightForWidth(width))
        self._column.setGeometry(self.contentsRect())  # Qt misses a resize that is made during another.

    def event(self, event: QEvent) -> bool:
        is_taken = super().event(event)
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self._fit(self.width())
        return is_taken


def _column_holding(widget: QWidget) -> QVBoxLayout | None:
    parent = cast(QWidget, widget.parentWidget())
    return next((each for each in parent.findChildren(QVBoxLayout) if each.indexOf(widget) >= 0), None)
