"""What the dialogs share: a message line, and an OK button that stays open on a refusal."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QKeySequence, QMoveEvent, QShortcut
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLayout, QPushButton, QWidget

from ...core.cancel import Cancel
from ...core.errors import CancelledError, EditorError
from ...core.progress import Progress
from ...operations.base import Operation
from ..live import last_error
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..live.queue import Job, JobQueue, Reply
from .basics import button, column, row
from .busy import BusyBar
from .messages import Message
from .progress import ProgressShower
from .tables import TableView

T = TypeVar("T")


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, accept: str | None, width: int = 460, height: int = 0) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(min(width, 640))
        self.resize(width, height)
        self.message = Message()
        # For working out what OK would do. Cancel gives that up too.
        self.forecasts, self.busy = LatestJob(self), BusyBar()
        self.forecasts.working.connect(self.busy.set_working)
        self.finished.connect(self.forecasts.drop)
        self._queue = JobQueue(self)
        ProgressShower(self._queue, self)
        self._awaited: Reply[Any] | None = None
        self._is_leaving = False
        self.buttons = QDialogButtonBox()
        self.ok = self.buttons.addButton(accept or "Close", QDialogButtonBox.ButtonRole.AcceptRole)
        if accept:
            self.cancel = self.buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
            self.cancel.setAutoDefault(False)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.ok.click)

    def event(self, event: QEvent) -> bool:
        # Qt does not grow a window for text that wraps.
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show) and (layout := self.layout()):
            self.resize(self.width(), max(self.height(), layout.totalMinimumHeightForWidth(self.width())))
        return super().event(event)

    def moveEvent(self, event: QMoveEvent) -> None:
        # While X11 frames a new window, it says that it is in the corner. A resize just then would leave it there.
        if event.spontaneous() and event.pos().isNull() and not self.windowHandle().isExposed():
            self.setGeometry(QRect(event.oldPos(), self.size()))

    def fit_height(self) -> None:
        """After a part has been shown or hidden. It moves only if its buttons would be off the screen."""
        if layout := self.layout():
            layout.activate()
            self.resize(self.width(), layout.totalMinimumHeightForWidth(self.width()))
        if (overhang := self.frameGeometry().bottom() - self.screen().availableGeometry().bottom()) > 0:
            self.move(self.x(), max(self.y() - overhang, self.screen().availableGeometry().top()))

    def add_button(self, text: str, action: Callable[[], object]) -> QPushButton:
        """Add a button at the other end from OK. It leaves the dialog open."""
        self.buttons.addButton(added := button(text, action), QDialogButtonBox.ButtonRole.ResetRole)
        return added

    def set_body(self, *items: QWidget | QLayout | None, grow: QWidget | None = None) -> None:
        foot = row(self.busy, self.buttons, grow=self.buttons)
        self.setLayout(column(*items, self.message, foot, margin=12, grow=grow))
        self.ok.setDefault(True)  # Qt remembers a default button only if it is in the dialog by then.

    def apply(self) -> None:
        """Do the dialog's job and `finish`, start a job with a `reply`, or raise to keep the dialog open."""
        self.finish()

    def finish(self) -> None:
        super().accept()

    def reply(self, done: Callable[[T], object] | None = None, closes: bool = True) -> Reply[T]:
        """For a job that the dialog waits for. A refusal is shown in it, and keeps it open."""

        def succeeded(result: T) -> None:
            self._awaited, self._is_leaving = None, False
            if closes:
                self.finish()
            if done:
                done(result)

        def failed(error: EditorError) -> None:
            self._awaited = None
            if self._is_leaving:
                self.reject()
            elif not isinstance(error, CancelledError):
                self.message.say(str(error))

        self._awaited = reply = Reply(self, succeeded, failed)
        return reply

    def run(self, title: str, work: Callable[[Progress, Cancel], T], reply: Reply[T], writes: bool = False) -> None:
        """A job of the dialog's own, which does not touch the document."""
        self._queue.submit(Job(title, work, reply, writes))

    @property
    def is_waiting(self) -> bool:
        return self._awaited is not None

    def accept(self) -> None:
        try:
            if not self.is_waiting:
                self.apply()
        except EditorError as error:
            last_error.note(error)
            self.message.say(str(error))

    def reject(self) -> None:
        """A job under way is cancelled first, and may turn out to be done."""
        if self._awaited is None:
            super().reject()
        else:
            self._is_leaving = True
            self._awaited.cancel.set()


class EditDialog(Dialog):
    """A dialog whose OK applies `operation`, and whose `table` shows beforehand what that would do."""

    table: TableView[Any]

    def __init__(
        self, parent: QWidget, document: LiveDocument, title: str, accept: str, width: int, height: int
    ) -> None:
        super().__init__(parent, title, accept, width, height)
        self.document = document
        # Why OK was refused for the present inputs. Their forecast may come later, and must not wipe that out.
        self._refusal = ""

    def operation(self) -> Operation:
        """The edit that the inputs describe. It raises to say what is wrong with them."""
        raise NotImplementedError

    def forecast(self, prepare: Callable[[], Callable[[], T]], show: Callable[[T], object]) -> None:
        """`prepare` reads the inputs, and gives the work for another thread. Either may raise to `refuse`."""

        def shown(result: T) -> None:
            show(result)
            if self._refusal:
                self.message.say(self._refusal)

        self._refusal = ""
        # Enter must work straight after typing, before the table has caught up; `apply` checks again.
        self.ok.setEnabled(True)
        try:
            self.forecasts.submit(prepare(), shown, self.refuse)
        except EditorError as error:
            self.forecasts.drop()
            self.refuse(str(error))

    def refuse(self, reason: str) -> None:
        self.table.show_rows(())
        self.message.say(reason)
        self.ok.setEnabled(False)

    def apply(self) -> None:
        self.document.apply(self.operation(), self.reply())

    def reply(self, done: Callable[[T], object] | None = None, closes: bool = True) -> Reply[T]:
        return super().reply(done, closes).after_failure(self._keep_refusal)

    def _keep_refusal(self, error: EditorError) -> None:
        self._refusal = "" if isinstance(error, CancelledError) else str(error)
