"""An installed copy, outside the checkout, opens a window with its icons and samples."""

import os
import sys
import tempfile
import time

from PySide6.QtWidgets import QApplication

import tokenizer_editor
from tokenizer_editor.encoding.pool import Pool
from tokenizer_editor.gui.shell.window import Window
from tokenizer_editor.operations.presets import presets

assert tokenizer_editor.__file__.startswith(sys.prefix)
with tempfile.TemporaryDirectory() as home, Pool() as pool:
    os.environ.update(QT_QPA_PLATFORM="offscreen", TOKENIZER_EDITOR_HOME=home)
    application = QApplication([])
    window = Window(pool)
    window.show()
    for icon in (window.windowIcon(), window.menus.actions["save"].icon()):
        image = icon.pixmap(32).toImage()
        assert any(image.pixelColor(x, 16).alpha() for x in range(32))
    assert len(window.start_page.samples.source.rows) == 5 and presets()
    window.opening.open("sample:t5-style")
    deadline = time.monotonic() + 120
    while window.workspace is None or window.workspace.preview.result is None:
        assert time.monotonic() < deadline, window.workspace and window.workspace.preview.message.text()
        application.processEvents()
        time.sleep(0.01)
    print("The installed window opens a sample with", window.workspace.preview.loader.text())
    window.close()
