"""Sentences for the user: in a dialog's layout, or floating over a page so that nothing moves."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from PySide6.QtCore import QEvent, QObject, QRect, Qt
from PySide6.QtWidgets import QFrame, QLabel, QToolButton, QWidget

from ...core.errors import CancelledError
from ..live.jobs import single_shot
from ..live.queue import Reply
from . import theme
from .basics import MARGIN, STRETCH, IconButton, column, label, link, row

Level = Literal["error", "warning", "note"]
Place = Literal["bottom", "top", "corner"]
# One in a corner keeps within the preview, and off the buttons beside it.
_WIDEST: dict[Place, int] = {"bottom": 560, "top": 384, "corner": 384}
_NOTE_MS, _MS_A_CHARACTER = 6000, 50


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
    """It floats over `host`, and moves up if it would cover what `avoid` gives. Notes that `fade` go in time."""

    def __init__(
        self, host: QWidget, place: Place = "bottom", avoid: Callable[[], QRect] = QRect, fades: bool = False
    ) -> None:
        super().__init__(host)
        self._host, self._place, self._avoid, self._fades = host, place, avoid, fades
        self.buttons: list[QToolButton] = []
        self._fading = single_shot(self, 0, self._fade)
        self._is_built = False
        self._actions: Mapping[str, Callable[[], object]] = {}
        self._offers = row(STRETCH)
        self._column.addLayout(self._offers)
        self._column.setContentsMargins(MARGIN, MARGIN - 2, 4, MARGIN - 2)

    def _build(self) -> None:
        """Add the Dismiss button on first use, since most notices never show."""
        self._is_built = True
        dismiss = IconButton("close", "Dismiss", partial(self.say, ""))
        dismiss.setFixedSize(20, 20)
        self._line.addWidget(dismiss, 0, Qt.AlignmentFlag.AlignTop)
        self._host.installEventFilter(self)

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
        self._move_into_place()
        self._fading.stop()
        if self._fades and level == "note" and not offers:
            self._fading.start(_NOTE_MS + _MS_A_CHARACTER * len(text))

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

    def _fade(self) -> None:
        if self.underMouse():
            self._fading.start(_NOTE_MS)
        else:
            self.hide()

    def _area(self) -> QRect:
        return self._host.rect().adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)

    def _move_into_place(self) -> None:
        area = self._area()
        wanted = max(self.fontMetrics().horizontalAdvance(self.text()[:200]), self._offers.sizeHint().width()) + 72
        width = min(area.width(), wanted, _WIDEST[self._place])
        box = QRect(0, 0, width, self._column.totalHeightForWidth(width))
        box.moveCenter(area.center())
        box.moveBottom(area.bottom())
        if self._place != "bottom":
            box.moveRight(area.right())
        if self._place == "corner" and box.intersects(self._avoid()):
            above = self._avoid().top() - MARGIN - box.height()
            # With no room above, the middle is where there are no buttons.
            box.moveTop(above if above >= area.top() else area.center().y())
        elif self._place == "top" or box.intersects(self._avoid()):
            box.moveTop(area.top())
        self.setGeometry(box)
        self.raise_()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and not self.isHidden():
            self._move_into_place()
        return False


class NoticeBeside(Notice):
    """A notice that covers `anchor`, and as much below it as it needs."""

    def __init__(self, host: QWidget, anchor: QWidget) -> None:
        super().__init__(host, "top")
        self._anchor = anchor

    def _area(self) -> QRect:
        return QRect(self._anchor.mapTo(self._host, self._anchor.rect().topLeft()), self._anchor.size())

    def _move_into_place(self) -> None:
        super()._move_into_place()
        self.move(self._area().left(), max(min(self.y(), self._host.height() - self.height()), 0))
