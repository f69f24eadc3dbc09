"""Ways for a test to keep the window's work waiting, so that it need not time anything."""

import threading
from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from tokenizer_editor.gui.widgets.progress import ProgressDialog


def hold_up(monkeypatch, owner, name):
    """Returns an event that is set once the function is called, and one that lets it go on."""
    called, go_on, function = threading.Event(), threading.Event(), getattr(owner, name)

    def held_up(*arguments, **options):
        called.set()
        go_on.wait(60)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, held_up)
    return called, go_on


@contextmanager
def cancelling_at(user, status):
    def cancel_once_shown():
        if isinstance(dialog := QApplication.activeModalWidget(), ProgressDialog) and dialog.status.text() == status:
            user.press("Escape")

    timer = QTimer(interval=20)
    timer.timeout.connect(cancel_once_shown)
    timer.start()
    yield
    timer.stop()
