"""Starting Qt, or saying what it lacks."""

import ctypes
import gc
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...encoding.pool import Pool

if TYPE_CHECKING:
    from .application import Application

_LIBRARIES = (
    "On Debian or Ubuntu, install them with:\n  sudo apt-get install libegl1 libgl1 libglib2.0-0 libdbus-1-3 "
    "libfontconfig1 libxkbcommon0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 "
    "libxcb-render-util0 libxcb-shape0"
    if sys.platform == "linux"
    else "Installing the editor again may bring them."
)
_COMMANDS = "The commands need no window: see tokenizer-editor --help."
_NO_DISPLAY = f"There is no display to open a window on. Run it from a desktop session, or over “ssh -X”.\n{_COMMANDS}"


def _lacks_library(error: Exception) -> str:
    return f"Qt needs system libraries that are missing ({error}).\n{_LIBRARIES}\n{_COMMANDS}"


def _platform_failure() -> str:
    from PySide6.QtCore import QLibraryInfo

    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)) / "platforms" / "libqxcb.so"
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        return _lacks_library(error)
    return _NO_DISPLAY


def _leave_modules_out_of_collections() -> None:
    """A full pass of the garbage collector freezes the window, and the loaded modules are half of its work."""
    importlib.import_module(".window", __package__)
    gc.freeze()


def _say(message: str) -> None:
    if sys.platform == "win32" and sys.__stderr__ is None:  # It was started with no console.
        ctypes.windll.user32.MessageBoxW(None, message, "Tokenizer Editor", 0)
    print(message, file=sys.stderr, flush=True)


def start_application(pool: Pool) -> "Application | None":
    """None, after saying why, if Qt cannot start."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        _say(_NO_DISPLAY)
        return None
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler

        from .application import Application
    except ImportError as error:
        _say(_lacks_library(error))
        return None

    def explain_instead_of_aborting(kind: QtMsgType, _context: object, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            _say(_platform_failure() if sys.platform == "linux" else text)
            pool.close()
            os._exit(2)

    qInstallMessageHandler(explain_instead_of_aborting)
    application = Application()
    qInstallMessageHandler(None)
    _leave_modules_out_of_collections()
    # Every call into Qt gives up the interpreter lock. While a job runs, it waits this long to get it back.
    sys.setswitchinterval(0.0001)
    # Python would not see Ctrl+C while Qt runs. Unsaved edits are in the recovery file.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return application


def launch(address: str | None, pool: Pool) -> int:
    if (application := start_application(pool)) is None:
        return 2
    from PySide6.QtCore import QTimer

    from .window import Window

    window = Window(pool)
    sys.excepthook = window.report_exception
    application.asked_to_open.connect(window.opening.open)
    application.setWindowIcon(window.windowIcon())  # A Mac's Dock shows this one.
    window.show()
    QTimer.singleShot(0, lambda: window.opening.start(address))
    return application.exec()
