"""Typing a token's name, with completion."""

from itertools import chain, islice

from PySide6.QtCore import QEvent, QObject, QRect, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QStyledItemDelegate, QWidget

from ...core.escapes import escape
from ...core.snapshot.snapshot import Snapshot
from . import theme
from .basics import LineEdit
from .text import ESCAPES_HELP

_SUGGESTIONS = 200


class _ClickPasser(QObject):
    """A completer swallows a click on another box, and what is typed next would land in this one."""

    def __init__(self, owner: QWidget, popup: QWidget) -> None:
        super().__init__(popup)
        self._owner, self._popup = owner, popup
        popup.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.MouseButtonPress or not isinstance(event, QMouseEvent):
            return False
        place, window = event.globalPosition().toPoint(), self._owner.window()
        if self._popup.geometry().contains(place) or (clicked := window.childAt(window.mapFromGlobal(place))) is None:
            return False
        self._popup.hide()
        if clicked.focusPolicy() & Qt.FocusPolicy.ClickFocus or clicked.focusProxy():
            clicked.setFocus(Qt.FocusReason.MouseFocusReason)
        return True


class TokenCompleter(QCompleter):
    """A list of names under a text box. It filters nothing: its owner chooses what to `offer`."""

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner)
        self._owner, self._names = owner, QStringListModel(self)
        self.setModel(self._names)
        self.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.setMaxVisibleItems(10)
        self.setWidget(owner)
        view = self.popup()
        assert view
        self.view = view
        view.setProperty("popup", True)
        view.setItemDelegate(QStyledItemDelegate(view))
        _ClickPasser(owner, view)

    def offer(self, names: list[str], under: QRect, selects_first: bool) -> None:
        """Show the list, wide enough for the names. With none, it closes."""
        self._names.setStringList(names)
        if not names:
            self.view.hide()
            return
        self.view.setFont(self._owner.font())
        under.setWidth(max(under.width(), self._owner.fontMetrics().horizontalAdvance(max(names, key=len)[:50]) + 30))
        self.complete(under)
        self.view.setCurrentIndex(self._names.index(0 if selects_first else -1))


class TokenPicker(LineEdit):
    """A token's name in escaped form, completed from the added tokens and then the base vocabulary."""

    # Enter was pressed, or a name picked, while the list was open.
    picked = Signal()

    def __init__(self, name: str, snapshot: Snapshot) -> None:
        super().__init__(name, "Type a token", ESCAPES_HELP, mono=True)
        self._snapshot = snapshot
        self._completer = TokenCompleter(self)
        self._completer.activated.connect(self._pick)
        self.textEdited.connect(self._suggest)
        browse = self.addAction(theme.icon("choose"), QLineEdit.ActionPosition.TrailingPosition)
        browse.setText("Choose a token")
        browse.triggered.connect(lambda: self._suggest(""))

    def _suggest(self, typed: str) -> None:
        text = typed.casefold().replace("␣", " ")
        names = chain(self._snapshot.table.by_content, self._snapshot.base_ids if text else ())
        found = dict.fromkeys(islice((name for name in names if text in name.casefold()), _SUGGESTIONS))
        shown = [escape(name) for name in found]
        # Nothing is preselected: Enter must mean the name as typed.
        self._completer.offer([] if shown == [typed] else shown, self.rect(), selects_first=False)

    def _pick(self, text: str) -> None:
        self.setText(text)
        self.picked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self._completer.view
        if popup.isVisible() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if popup.currentIndex().isValid():
                event.ignore()  # The completer takes it.
            else:
                popup.hide()
                self.picked.emit()
        elif event.key() == Qt.Key.Key_Down and not popup.isVisible():
            self._suggest("")
        else:
            super().keyPressEvent(event)
