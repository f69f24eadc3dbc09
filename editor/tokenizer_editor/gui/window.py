"""The main window: the start page, or one open document."""

import traceback
from types import TracebackType

from PySide6.QtCore import QByteArray, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from ..encoding.pool import Pool
from ..model.escapes import count
from ..storage.reading import Opened
from . import theme, token_commands
from .file_commands import FileCommands
from .menus import Menus
from .preferences import Preferences, Scheme
from .start_page import StartPage
from .widgets import ask, label
from .workspace import Workspace

_NAME = "Tokenizer Editor"


class Window(QMainWindow):
    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.preferences = Preferences.load()
        self.workspace: Workspace | None = None
        self._pool = pool
        self._reporting = False
        theme.apply(self.preferences.theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self.files = FileCommands(self, pool)
        self.menus = Menus(self)
        self.start_page = StartPage(
            [self.menus.actions[name] for name in ("Open folder", "Open file", "Open from the Hub")]
        )
        self.start_page.address_chosen.connect(self.files.open)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start_page)
        self.setCentralWidget(self._pages)
        self.facts = label(muted=True)
        self.statusBar().addWidget(self.facts, 1)
        self.setWindowIcon(theme.icon("app"))
        self.setAcceptDrops(True)
        # Leave room for the frame, whose size is not known before the window shows.
        self.resize((self.screen().availableSize() - QSize(8, 36)).boundedTo(QSize(1320, 840)))
        self.restoreGeometry(QByteArray.fromBase64(self.preferences.layout.get("window", "").encode()))
        self.menus.paint_icons()
        self.show_document(None)

    def show_document(self, opened: Opened | None) -> None:
        if old := self.workspace:
            old.shut_down()
            self._pages.removeWidget(old)
            old.deleteLater()
        self.workspace = space = Workspace(opened, self._pool, self.preferences) if opened else None
        if space:
            self._pages.setCurrentIndex(self._pages.addWidget(space))
            self.menus.attach_to(space.tokens.table)
            space.document.changed.connect(self._describe)
            space.tokens.selection_changed.connect(self.menus.update)
            space.tabs.currentChanged.connect(self.menus.update)
            space.tokens.range_activated.connect(self.menus.actions["Edit range"].trigger)
            space.vocabulary.attach_requested.connect(lambda: token_commands.attach(space))
            space.tokens.table.setFocus()
        self.start_page.recent.show_rows(list(self.preferences.recent))
        self._describe()

    def _describe(self) -> None:
        self.menus.update()
        if self.workspace is None:
            self.setWindowTitle(_NAME)
            self.facts.setText("")
            return
        document = self.workspace.document
        snapshot, rows = document.snapshot, document.snapshot.embedding_rows
        self.setWindowTitle(f"{document.source.name}{'*' if document.is_modified else ''} — {_NAME}")
        size = [snapshot.vocabulary.kind, count(snapshot.size, "token")] if snapshot.vocabulary else ["no vocabulary"]
        self.facts.setText(
            " · ".join([snapshot.class_name[:60], *size, *([count(rows, "embedding row")] if rows else [])])
        )

    def use_theme(self, scheme: Scheme) -> None:
        self.preferences.theme = scheme
        self._follow_system()

    def _follow_system(self) -> None:
        theme.apply(self.preferences.theme)
        self.menus.paint_icons()

    def report_exception(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Snapshots are immutable, so the document is whole whatever went wrong."""
        if self._reporting:
            return
        self._reporting = True
        try:
            text = f"Something unexpected went wrong: {kind.__name__}: {error}\n\nYour document and its edits are kept."
            ask(
                self,
                "Unexpected error",
                text,
                details="".join(traceback.format_exception(kind, error, trace)),
                warn=True,
            )
        finally:
            self._reporting = False

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := next((url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()), None):
            event.acceptProposedAction()
            # Opening may ask a question, and the program that the file came from is waiting.
            QTimer.singleShot(0, self, lambda: self.files.open(path))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_close():
            event.ignore()
            return
        self.preferences.layout["window"] = bytes(self.saveGeometry().toBase64().data()).decode()
        self.show_document(None)
        self.preferences.save()
