"""The program as the desktop knows it."""

import ctypes
import sys

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from ...app import menu_entry


class Application(QApplication):
    # A path was dropped on the icon in a Mac's Dock, or opened with the editor in Finder.
    asked_to_open = Signal(str)

    def __init__(self) -> None:
        # macOS also sends each argument as a file to open, even the script, and Qt drops only those that it knows.
        super().__init__([menu_entry.ID, *(sys.orig_argv[1:] if sys.platform == "darwin" else ())])
        if sys.platform == "win32":  # The taskbar would show Python's icon.
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(menu_entry.ID)
        elif menu_entry.location().exists():  # Wayland takes the icon from the entry.
            self.setDesktopFileName(menu_entry.ID)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.asked_to_open.emit(event.file())
            return True
        return super().event(event)
