"""The command palette: every entry of the action table, found by typing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from ..widgets.basics import MARGIN, LineEdit, column
from ..widgets.tables import PickTable, RowsModel

_MOVING_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Command(NamedTuple):
    title: str
    menu: str
    action: QAction

    @property
    def keys(self) -> str:
        return self.action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)


def _plain(text: str) -> str:
    return re.sub("&(.)", r"\1", text)


def commands_in(actions: Sequence[QAction], menu: str = "", above: str = "") -> list[Command]:
    """The menu entries that can be run now. A submenu is filled as if it opened."""
    found = []
    for action in actions:
        if action.isSeparator() or not action.isEnabled():
            continue
        title = above + _plain(action.text())
        # In PySide6 6.8, action.menu() makes the menu's life depend on the action's Python object.
        if submenu := QMenu.menuInAction(action):
            submenu.aboutToShow.emit()
            found += commands_in(submenu.actions(), menu or title, f"{title}: " if menu else "")
        else:
            found.append(Command(title, menu, action))
    return found


class Palette(QFrame):
    def __init__(self, window: QWidget, commands: Sequence[Command]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self._commands = commands
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.input = LineEdit("Command", "Type a command")
        model = RowsModel[Command](("command", "menu", "keys"), lambda each: (each.title, each.menu, each.keys))
        model.muted = (1, 2)
        self.table = PickTable(
            "Commands", model, (None, "Tokens", "Ctrl+Shift+Tab"), "No command matches.", header=False
        )
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.input, self.table, margin=MARGIN))
        self.resize(600, 360)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 60)))
        self.input.textChanged.connect(self._filter)
        self.table.clicked.connect(self._run)
        self._filter()
        self.input.setFocus()

    def _filter(self) -> None:
        words = self.input.text().casefold().split()
        found = [
            each for each in self._commands if all(word in f"{each.title} {each.menu}".casefold() for word in words)
        ]
        found.sort(key=lambda each: not each.title.casefold().startswith(" ".join(words)))
        self.table.show_rows(found)
        self.table.select_first()

    def _run(self) -> None:
        if command := self.table.current():
            self.close()
            command.action.trigger()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        elif event.key() in _MOVING_KEYS:
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)
