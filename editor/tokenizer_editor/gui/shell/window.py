"""The main window: the start page, or the open documents."""

import traceback
from functools import partial
from types import TracebackType

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QSizePolicy

from ...core.phrases import count
from ...encoding.pool import Pool
from ..live import last_error
from ..widgets import theme
from ..widgets.basics import MARGIN, OneLine, column, holding
from ..widgets.questions import ask
from ..widgets.theme import Scheme
from .actions import Targets
from .document_stack import DocumentStack
from .document_tabs import DocumentTabs
from .menus import Menus
from .model_bar import ModelBar
from .opening import Opening
from .palette import Palette, commands_in
from .saving import Saving
from .start_page import StartPage
from .workspace import Workspace

_NAME = "Tokenizer Editor"


class Window(QMainWindow):
    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.stack = stack = DocumentStack(pool)
        self.preferences = stack.preferences
        self._is_reporting = False
        theme.apply(self.preferences.theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self.saving = Saving(stack)
        self.opening = Opening(stack, self.saving)
        self.menus = Menus(
            self, Targets(stack, self.opening, self.saving, self.close, self.use_theme, self._show_palette)
        )
        self.model_bar = ModelBar(stack, self.opening)
        self.model_bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.menus.toolbar.addWidget(self.model_bar)
        self.start_page = StartPage(
            [self.menus.actions[name] for name in ("open-folder", "open-file", "open-hub", "new")]
        )
        self.start_page.address_chosen.connect(self.opening.open)
        stack.addWidget(self.start_page)
        stack.switched.connect(self._on_switch)
        stack.changed.connect(self._describe)
        stack.added.connect(self._attach)
        self.document_tabs = DocumentTabs(stack, self.opening.close)
        self.setCentralWidget(holding(column(self.document_tabs, stack, grow=stack, gap=0)))
        self.facts, self.place = OneLine(), OneLine()
        self.place.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        for each in (self.facts, self.place):
            each.setContentsMargins(MARGIN, 0, MARGIN, 0)
            self.statusBar().addWidget(each, 1)
        self.statusBar().setSizeGripEnabled(False)
        self.setWindowIcon(theme.icon("app"))
        self.setAcceptDrops(True)
        # Leave room for the frame, whose size is not known before the window shows.
        self.resize((self.screen().availableSize() - QSize(8, 36)).boundedTo(QSize(1320, 840)))
        self.restoreGeometry(QByteArray.fromBase64(self.preferences.layout.get("window", "").encode()))
        self.menus.paint_icons()
        stack.switch_to(None)

    @property
    def workspace(self) -> Workspace | None:
        return self.stack.workspace

    def _attach(self, workspace: Workspace) -> None:
        self.menus.attach_to(workspace.tokens.table)
        workspace.action_requested.connect(lambda name: self.menus.actions[name].trigger())

    def _show_palette(self) -> None:
        commands = [
            each for each in commands_in(self.menuBar().actions()) if each.action is not self.menus.actions["palette"]
        ]
        Palette(self, commands).show()

    def _on_switch(self) -> None:
        self.menus.empty_submenus()
        self.start_page.recent.show_rows(list(self.preferences.recent))

    def _describe(self) -> None:
        self.menus.update()
        if self.workspace is None:
            self.setWindowTitle(_NAME)
            self.facts.setText("")
            self.place.setText("")
            return
        document = self.workspace.document
        snapshot, rows = document.snapshot, document.unsaved.embedding_rows
        self.setWindowTitle(f"{document.source.name}{'*' if document.state.is_modified else ''} — {_NAME}")
        self.place.setText(document.source.address)
        size = [snapshot.vocabulary.kind, count(snapshot.size, "token")] if snapshot.vocabulary else ["no vocabulary"]
        part, table = [f"{snapshot.place.name} is shown"] * bool(snapshot.parts), [count(rows or 0, "embedding row")]
        self.facts.setText(" · ".join([*part, snapshot.class_name[:60], *size, *table * bool(rows)]))

    def use_theme(self, scheme: Scheme) -> None:
        self.preferences.theme = scheme
        self.preferences.save()
        self._follow_system()

    def _follow_system(self) -> None:
        theme.apply(self.preferences.theme)
        self.menus.paint_icons()

    def report_exception(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Snapshots are immutable, so the document is whole whatever went wrong."""
        last_error.note(error)
        if self._is_reporting:
            return
        self._is_reporting = True
        text = (
            f"Something unexpected went wrong: {kind.__name__}: {error}\n\nYour document and its edits are kept. "
            "Help → Copy diagnostics gives what a bug report needs."
        )
        details = "".join(traceback.format_exception(kind, error, trace))
        ask(self, "Unexpected error", text, {"OK": self._stop_reporting}, details, warn=True)

    def _stop_reporting(self) -> None:
        self._is_reporting = False

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        for path in (url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()):
            event.acceptProposedAction()
            # The program that the file came from is waiting.
            QTimer.singleShot(0, self, partial(self.opening.open, path))

    def closeEvent(self, event: QCloseEvent) -> None:
        self._close_documents(list(self.stack.workspaces))
        if self.workspace:  # The user is being asked, or a job is under way.
            event.ignore()
            return
        self.preferences.layout["window"] = bytes(self.saveGeometry().toBase64().data()).decode()
        self.preferences.save()

    def _close_documents(self, to_ask: list[Workspace]) -> None:
        """None closes until all may, so that Cancel leaves every one open."""
        if to_ask:
            self.saving.when_closable(to_ask[0], partial(self._close_documents, to_ask[1:]))
        elif self.workspace:
            self.stack.close_all()
            self.close()  # Qt ignores this while the window is closing already.
