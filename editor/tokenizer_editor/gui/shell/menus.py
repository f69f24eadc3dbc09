"""The menus and the toolbar, built from the table of actions."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton, QWidget

from ..widgets import theme
from ..widgets.basics import menu_text, tooltip
from ..widgets.keys import sequences
from .actions import MENUS, Action, Menu, Targets


class Menus:
    def __init__(self, window: QMainWindow, targets: Targets) -> None:
        self._targets = targets
        self._built: list[tuple[Action, QAction]] = []
        self.toolbar = bar = window.addToolBar("Main")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        bar.setIconSize(QSize(16, 16))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for menu in MENUS:
            if bar.actions() and any(isinstance(entry, Action) and entry.toolbar for entry in menu.entries):
                bar.addSeparator()
            self._build(menu, window.menuBar().addMenu(menu.text))
        self.actions = {action.id: built for action, built in self._built}

    def _build(self, menu: Menu, widget: QMenu) -> None:
        choices = QActionGroup(widget)
        for entry in menu.entries:
            if entry is None:
                widget.addSeparator()
            elif isinstance(entry, Menu):
                self._build(entry, widget.addMenu(entry.text))
            else:
                self._built.append((entry, built := self._add(entry, widget)))
                if entry.is_chosen:
                    built.setCheckable(True)
                    built.setChecked(entry.is_chosen(self._targets))
                    choices.addAction(built)

    def _add(self, action: Action, menu: QMenu) -> QAction:
        if action.fill:
            submenu = menu.addMenu(action.text)
            submenu.aboutToShow.connect(lambda: self._fill(action, submenu))
            built = submenu.menuAction()
        else:
            built = menu.addAction(action.text)
            built.setShortcuts(sequences(action.keys))
            built.triggered.connect(lambda: self._run(action))
        built.setMenuRole(action.role)
        if action.in_table:
            built.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        if action.toolbar:
            built.setIconText(action.toolbar)
            self.toolbar.addAction(built)
            if action.fill and isinstance(tool := self.toolbar.widgetForAction(built), QToolButton):
                tool.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        _describe(built, action, "")
        return built

    def _fill(self, action: Action, menu: QMenu) -> None:
        assert action.fill
        menu.clear()
        action.fill(self._targets, menu)

    def _run(self, action: Action) -> None:
        assert action.run
        if action.commits_first:
            self._targets.workspace.document.when_committed(partial(action.run, self._targets))
        else:
            action.run(self._targets)

    def attach_to(self, table: QWidget) -> None:
        table.addActions([built for action, built in self._built if action.in_table or action.id == "uses"])
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def empty_submenus(self) -> None:
        """Clear the submenus that are filled on opening, whose entries would keep a closed document alive."""
        for action, built in self._built:
            if action.fill and (submenu := QMenu.menuInAction(built)):
                submenu.clear()

    def paint_icons(self) -> None:
        for action, built in self._built:
            if action.icon:
                built.setIcon(theme.icon(action.icon))

    def update(self) -> None:
        workspace = self._targets.stack.usable_workspace
        is_broken = workspace is not None and workspace.document.snapshot.unreadable is not None
        for action, built in self._built:
            usable = workspace if action.while_broken or not is_broken else None
            built.setEnabled(action.needs is None or bool(usable and action.needs(usable)))
            if action.subject:
                _describe(built, action, action.subject(workspace) if workspace else "")


def _describe(built: QAction, action: Action, subject: str) -> None:
    name = action.text.replace("&", "").rstrip("…") + (f": {subject}" if subject else "")
    keys = built.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    built.setText(action.text + (f": {menu_text(subject)}" if subject else ""))
    built.setToolTip(tooltip(f"{name} ({keys})" if keys else name))
