"""Progress and Cancel for a queue's job, once it has run for a while."""

import time
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QWidget
from shiboken6 import isValid

from ..live.queue import Job, JobQueue
from .basics import STRETCH, button, column, label, row

PROGRESS_AFTER_MS = 400
_FOCUS_SETTLES_MS = 200
_STEPS = 1000


class ProgressDialog(QDialog):
    def __init__(self, parent: QWidget, job: Job[Any]) -> None:
        super().__init__(parent)
        self._cancel = job.reply.cancel
        self.setWindowTitle("Working")
        self.setModal(True)
        self.setMinimumWidth(420)
        self.status, self.bar = label(wrap=True), QProgressBar(maximum=0, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self._button = button("Cancel", self.reject)
        self.setLayout(
            column(label(job.title, wrap=True, bold=True), self.status, self.bar, row(STRETCH, self._button), margin=14)
        )

    def follow(self, job: Job[Any]) -> None:
        amount = None if job.reply.cancel.is_set() else job.amount
        status = f"{job.status} {amount}" if amount else job.status
        self.status.setText("Cancelling…" if job.reply.cancel.is_set() else status)
        # Qt counts in 32 bits, which a model's bytes pass.
        self.bar.setMaximum(_STEPS if amount else 0)
        self.bar.setValue(_STEPS * amount.done // max(amount.total, 1) if amount else 0)

    def reject(self) -> None:
        self._cancel.set()
        self._button.setEnabled(False)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        self.reject()


def _outermost(widget: QWidget) -> QWidget:
    return _outermost(parent) if (parent := widget.parentWidget()) else widget


def _take_focus_back(window: QWidget) -> None:
    """A window manager may hand it to the dialog below, just as that closes too, and so leave it with none."""
    if QApplication.activeWindow() is None:
        (QApplication.activeModalWidget() or window).activateWindow()


class ProgressShower(QObject):
    def __init__(self, queue: JobQueue, parent: QWidget) -> None:
        super().__init__(parent)
        self._parent = parent
        self._since: float | None = None
        self._dialog: ProgressDialog | None = None
        queue.ticked.connect(self._show)
        queue.ended.connect(self._hide)

    def _show(self, job: Job[Any]) -> None:
        self._since = self._since or time.monotonic()
        if self._dialog is None and time.monotonic() - self._since > PROGRESS_AFTER_MS / 1000:
            self._dialog = ProgressDialog(QApplication.activeModalWidget() or self._parent, job)
            self._dialog.show()
        if self._dialog and isValid(self._dialog):
            self._dialog.follow(job)

    def _hide(self) -> None:
        if self._dialog and isValid(self._dialog):
            if QApplication.activeWindow():  # Otherwise the user has gone to another program.
                window = _outermost(self._parent)
                QTimer.singleShot(_FOCUS_SETTLES_MS, window, partial(_take_focus_back, window))
            self._dialog.accept()
            self._dialog.deleteLater()
        self._since = self._dialog = None
