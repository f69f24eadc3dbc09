"""The menus, the toolbar and their shortcuts."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from .. import __version__
from ..model.errors import CancelledError
from . import theme, token_commands
from .widgets import ask, menu_text, tooltip
from .workspace import PANES, TABS, Workspace

if TYPE_CHECKING:
    from .window import Window

Needs = Literal["nothing", "document", "selection"]
Keys = QKeySequence.StandardKey
_QUICK_START = """1. Open a tokenizer folder, or a sample.
2. Add tokens or generate a range. Double-click a name to rename it; click a box to change a flag.
3. Type in the preview to see the result. Click a piece to find its row.
4. Read Problems, and review the files under Changes.
5. Save, or export to a new folder. The real loaders check the files first.

Whitespace is shown as ␣, ↵ and ⇥. When typing a token, use \\n, \\t, \\uXXXX and \\\\.
The manual is in the project's docs folder; “tokenizer-editor --help” lists the commands."""


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._needs: dict[QAction, Needs] = {}
        self._icons: dict[QAction, str] = {}
        self._table_actions: list[QAction] = []
        bar = window.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._tokens(bar.addMenu("&Tokens"))
        self._view(bar.addMenu("&View"))
        help_menu = bar.addMenu("&Help")
        self._add(help_menu, "&Quick start", lambda: ask(window, "Quick start", _QUICK_START), Keys.HelpContents)
        self._add(
            help_menu,
            "&About",
            lambda: ask(
                window,
                "About",
                f"Tokenizer Editor {__version__}\nAn editor for Hugging Face tokenizer files.",
            ),
        )
        self._toolbar()

    def _add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        keys: Keys | str = "",
        icon: str = "",
        needs: Needs = "nothing",
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys))
        action.triggered.connect(lambda: run())
        name = text.replace("&", "").rstrip("…")
        action.setToolTip(
            tooltip(f"{name} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})" if keys else name)
        )
        self.actions[name], self._needs[action] = action, needs
        if icon:
            self._icons[action] = icon
        return action

    def _on_document(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[Workspace], object],
        keys: Keys | str = "",
        icon: str = "",
        needs: Needs = "document",
    ) -> QAction:
        def run_if_open() -> None:
            if (space := self._window.workspace) and space.commit():
                with suppress(CancelledError):
                    run(space)

        return self._add(menu, text, run_if_open, keys, icon, needs)

    def _on_table(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[Workspace], object],
        keys: Keys | str,
        icon: str = "",
        needs: Needs = "selection",
    ) -> None:
        """Its keys also mean something in text boxes, so they work only in the table."""
        action = self._on_document(menu, text, run, keys, icon, needs)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._table_actions.append(action)

    def _file(self, menu: QMenu) -> None:
        files = self._window.files
        self._add(menu, "&Open folder…", files.open_folder, Keys.Open, "open").setIconText("Open")
        self._add(menu, "Open &file…", files.open_file, "Ctrl+Shift+O")
        self._add(menu, "Open from the &Hub…", files.open_hub, "Ctrl+Shift+H")
        self._add(menu, "Open &pasted text", files.open_pasted, "Ctrl+Shift+V")
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._fill_recent, recent))
        menu.addSeparator()
        self._add(menu, "&Save", files.save, Keys.Save, "save", "document")
        self._add(menu, "&Export…", files.export, "Ctrl+E", "export", "document")
        self._add(menu, "Re&load", files.reload, "F5", needs="document")
        self._add(menu, "Restore pre&vious version", files.restore_previous, needs="document")
        menu.addSeparator()
        self._on_document(menu, "&Attach vocabulary…", token_commands.attach)
        self._add(menu, "&Training environment…", files.choose_python)
        menu.addSeparator()
        self._add(menu, "&Close", files.close_document, Keys.Close, needs="document")
        self._add(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        for address in self._window.preferences.recent:
            menu.addAction(menu_text(address)).triggered.connect(
                lambda _=False, address=address: self._window.files.open(address)
            )
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)

    def _edit(self, menu: QMenu) -> None:
        def step(by: int, space: Workspace) -> None:
            space.document.go_to(space.document.history.position + by)

        def find(space: Workspace) -> None:
            in_vocabulary = space.tabs.currentWidget() is space.vocabulary
            space.tabs.setCurrentWidget(space.vocabulary if in_vocabulary else space.tokens)
            box = space.vocabulary.search if in_vocabulary else space.tokens.filter
            box.setFocus()
            box.selectAll()

        self._on_document(menu, "&Undo", partial(step, -1), Keys.Undo, "undo").setIconText("Undo")
        self._on_document(menu, "&Redo", partial(step, 1), Keys.Redo, "redo").setIconText("Redo")
        menu.addSeparator()
        self._on_table(menu, "&Copy tokens", token_commands.copy, Keys.Copy)
        self._on_table(menu, "&Paste tokens…", token_commands.paste, Keys.Paste, needs="document")
        menu.addSeparator()
        self._on_document(menu, "&Find", find, Keys.Find)
        self._on_document(menu, "Find and rep&lace…", token_commands.find_and_replace, "Ctrl+H")
        self._on_document(menu, "Apply &safe fixes", lambda space: space.problems.apply_safe_fixes())

    def _tokens(self, menu: QMenu) -> None:
        self._on_document(menu, "&Add…", token_commands.add, "Ctrl+N", "add")
        self._on_document(menu, "&Generate range…", token_commands.generate_range, "Ctrl+G", "range")
        self._on_document(menu, "&Import list…", token_commands.import_list, "Ctrl+I")
        menu.addSeparator()
        self._on_table(menu, "Re&name", token_commands.rename, "F2", "rename")
        self._on_table(menu, "&Edit range…", token_commands.edit_range, "Ctrl+R")
        self._on_table(menu, "Fold or &unfold range", lambda space: space.tokens.toggle_fold(), "Ctrl+Return")
        self._on_table(menu, "&Remove…", token_commands.remove, Keys.Delete, "remove")
        self._flags, self._role = menu.addMenu("&Flags"), menu.addMenu("R&ole")
        for submenu, fill in (
            (self._flags, token_commands.fill_flags_menu),
            (self._role, token_commands.fill_role_menu),
        ):
            submenu.aboutToShow.connect(
                lambda submenu=submenu, fill=fill: self._window.workspace and fill(self._window.workspace, submenu)
            )
            self._needs[submenu.menuAction()] = "selection"
            self._table_actions.append(submenu.menuAction())
        self._icons[self._flags.menuAction()] = "flags"
        self._on_table(menu, "E&xport selection…", token_commands.export_selection, "")

    def _view(self, menu: QMenu) -> None:
        def show(index: int) -> None:
            if space := self._window.workspace:
                tabs, position = (space.tabs, index) if index < len(TABS) else (space.panes, index - len(TABS))
                tabs.setCurrentIndex(position)
                tabs.tabBar().setFocus()
                tabs.focusNextChild()

        for index, name in enumerate((*TABS, *PANES)):
            self._add(menu, name, partial(show, index), f"Ctrl+{index + 1}", needs="document")
        self._on_document(menu, "Preview", lambda space: space.preview.focus_input(), "Ctrl+0")
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for scheme in ("system", "light", "dark"):
            action = self._add(themes, f"&{scheme.title()}", partial(self._window.use_theme, scheme))
            action.setCheckable(True)
            action.setChecked(scheme == self._window.preferences.theme)
            group.addAction(action)

    def _toolbar(self) -> None:
        self.toolbar = bar = self._window.addToolBar("Main")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        bar.setIconSize(QSize(16, 16))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for group in (
            ("Open folder", "Save", "Export"),
            ("Undo", "Redo"),
            ("Add", "Generate range", "Rename", "Remove"),
        ):
            if bar.actions():
                bar.addSeparator()
            bar.addActions([self.actions[name] for name in group])
        bar.addAction(self._flags.menuAction())
        if isinstance(flags := bar.widgetForAction(self._flags.menuAction()), QToolButton):
            flags.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

    def attach_to(self, table: QWidget) -> None:
        table.addActions(self._table_actions)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def paint_icons(self) -> None:
        for action, name in self._icons.items():
            action.setIcon(theme.icon(name))

    def update(self) -> None:
        space = self._window.workspace
        has_selection = bool(
            space and space.tabs.currentWidget() is space.tokens and space.tokens.table.selectionModel().hasSelection()
        )
        met = {"nothing": True, "document": space is not None, "selection": has_selection}
        for action, needs in self._needs.items():
            action.setEnabled(met[needs])
        steps, position = (space.document.history.steps, space.document.history.position) if space else ([], 0)
        for name, index in (("Undo", position - 1), ("Redo", position)):
            title = steps[index].title if 0 <= index < len(steps) else ""
            self.actions[name].setEnabled(bool(title))
            self.actions[name].setText(f"&{name}{': ' if title else ''}{menu_text(title)}")
            self.actions[name].setToolTip(tooltip(f"{name}: {title}" if title else name))
        self.actions["Attach vocabulary"].setEnabled(bool(space and space.document.snapshot.vocabulary is None))
