"""What the dialogs share: a message line, and an OK button that stays open on a refusal."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLayout, QWidget

from ...model.errors import CancelledError, EditorError
from ..background import Latest
from ..busy import Busy
from ..widgets import Message, column, row


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, accept: str | None, width: int = 460, height: int = 0) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(min(width, 640))
        self.resize(width, height)
        self.message = Message()
        # For working out what OK would do. Cancel gives that up too.
        self.forecasts, self.busy = Latest(self), Busy()
        self.forecasts.working.connect(self.busy.set_working)
        self.finished.connect(self.forecasts.drop)
        self.buttons = QDialogButtonBox()
        self.ok = self.buttons.addButton(accept or "Close", QDialogButtonBox.ButtonRole.AcceptRole)
        self.ok.setDefault(True)
        if accept:
            self.buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setAutoDefault(False)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.ok.click)

    def event(self, event: QEvent) -> bool:
        # Qt does not grow a window for text that wraps.
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show) and (layout := self.layout()):
            self.resize(self.width(), max(self.height(), layout.totalMinimumHeightForWidth(self.width())))
        return super().event(event)

    def set_body(self, *items: QWidget | QLayout | None, grow: QWidget | None = None) -> None:
        foot = row(self.busy, self.buttons, grow=self.buttons)
        self.setLayout(column(*items, self.message, foot, margin=12, grow=grow))

    def apply(self) -> None:
        """Do the dialog's job, or raise to keep it open."""

    def accept(self) -> None:
        try:
            self.apply()
        except CancelledError:
            return
        except EditorError as error:
            self.message.say(str(error))
            return
        super().accept()
