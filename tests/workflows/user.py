"""Drives the real window with clicks and keys, and reads what it shows."""

from contextlib import contextmanager

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
)

from tokenizer_editor.gui.window import Window

PATIENCE = 60_000


class User:
    def __init__(self, qtbot, pool):
        self.qtbot = qtbot
        self.window = Window(pool)
        self.window.resize(1280, 700)
        self.window.show()
        self._activate(self.window)

    @property
    def space(self):
        return self.window.workspace

    def _activate(self, window):
        QApplication.processEvents()  # Let a dialog that has just closed give up the focus first.
        window.activateWindow()
        assert QTest.qWaitForWindowActive(window)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def open(self, path):
        self.window.files.open(str(path))
        self.settle()

    def settle(self):
        """Wait until the preview and the problems describe the current edit."""
        self.wait(lambda: self.space.preview.is_settled and self.space.monitor.is_current)

    def dialog(self):
        self.wait(QApplication.activeModalWidget)
        self._activate(dialog := QApplication.activeModalWidget())
        return dialog

    def forecast(self):
        """The open dialog, once it shows what its OK button would do."""
        self.wait(lambda: self.dialog().forecasts.is_idle)
        return self.dialog()

    def focus(self):
        QApplication.processEvents()
        top = QApplication.activeModalWidget() or self.window
        if QApplication.focusWindow() is not top.windowHandle() and not QApplication.activePopupWidget():
            self._activate(top)
        return QApplication.activePopupWidget() or top.focusWidget() or top

    def press(self, *shortcuts):
        for shortcut in shortcuts:
            combination = QKeySequence(shortcut)[0]
            QTest.keyClick(self.focus(), combination.key(), combination.keyboardModifiers())
            QApplication.processEvents()

    def type(self, text):
        for character in text:
            if character in "\t\n":
                self.press("Tab" if character == "\t" else "Return")
            else:
                QTest.keyClicks(self.focus(), character)

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        self.focus()
        point = widget.rect().center()
        if isinstance(widget, QCheckBox):
            point.setX(8)
        QTest.mouseClick(
            widget.viewport() if hasattr(widget, "viewport") else widget, Qt.MouseButton.LeftButton, pos=point
        )
        QApplication.processEvents()

    def fill(self, widget, text):
        self.click(widget)
        self.press("Ctrl+A", "Backspace")
        self.type(text)

    def paste_into(self, widget, text):
        QApplication.clipboard().setText(text)
        self.click(widget)
        self.press("Ctrl+A", "Ctrl+V")

    def choose(self, combo, text):
        combo.setFocus()
        self.press("Home")
        while not combo.currentText().startswith(text):
            assert combo.currentIndex() < combo.count() - 1
            self.press("Down")

    def tool(self, name):
        self.click(self.window.menus.toolbar.widgetForAction(self.window.menus.actions[name]))

    def menu(self, name):
        assert self.window.menus.actions[name].isEnabled()
        self.window.menus.actions[name].trigger()
        QApplication.processEvents()

    def tab(self, title):
        bars = (
            self.space.tabs.tabBar(),
            self.space.panes.tabBar(),
            self.space.preview.modes,
            self.space.preview.details.tabBar(),
        )
        bar, index = next(
            (bar, i) for bar in bars for i in range(bar.count()) if bar.tabText(i).partition(" (")[0] == title
        )
        QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
        QApplication.processEvents()

    @staticmethod
    def column(table, column):
        model = table.model()
        return [model.index(row, column).data() for row in range(model.rowCount())]

    def click_cell(self, table, row, column, modifier=Qt.KeyboardModifier.NoModifier, double=False):
        self.focus()
        table.scrollTo(index := table.model().index(row, column))
        point = table.visualRect(index).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, point)
        if double:
            QTest.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, point)
        QApplication.processEvents()

    def click_token(self, shown, column=1, **options):
        table = self.space.tokens.table
        self.click_cell(table, self.column(table, 1).index(shown), column, **options)

    def token_ids(self):
        table = self.space.tokens.table
        return dict(zip(self.column(table, 1), map(int, self.column(table, 0)), strict=True))

    def pieces(self):
        self.settle()
        return self.column(self.space.preview.pieces, 0)

    def problems(self):
        self.settle()
        return {problem.rule: problem for problem in self.space.problems.table.source.rows}

    @contextmanager
    def answering(self, *answers):
        """Deal with blocking dialogs in turn. An answer is a button's text, a path to type, or a function."""
        waiting, texts, handled, failures = list(answers), [], [], []

        def answer():
            dialog = QApplication.activeModalWidget()
            if not isinstance(dialog, QDialog) or dialog in handled or dialog.windowTitle() == "Working":
                return
            handled.append(dialog)
            QTimer.singleShot(0, lambda: respond(dialog))

        def respond(dialog):
            try:
                texts.append(dialog.text() if isinstance(dialog, QMessageBox) else dialog.windowTitle())
                self._respond(dialog, waiting.pop(0))
            except BaseException as error:
                failures.append(AssertionError(f"{texts}: {error!r}"))
                dialog.reject()

        handled += [QApplication.activeModalWidget()]
        timer = QTimer(interval=10)
        timer.timeout.connect(answer)
        timer.start()
        try:
            yield texts
            self.wait(lambda: not waiting or failures)
        finally:
            timer.stop()
        assert not failures

    def _respond(self, dialog, answer):
        self._activate(dialog)
        if callable(answer):
            answer(dialog)
        elif isinstance(answer, str):
            self.click(next(button for button in dialog.findChildren(QAbstractButton) if button.text() == answer))
        elif isinstance(dialog, QFileDialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(answer))
            dialog.accept()
        else:
            self.press("Ctrl+A")
            self.type(f"{answer}\n")
            assert not dialog.isVisible(), dialog.message.text()

    def leave(self):
        while dialog := QApplication.activeModalWidget():
            dialog.reject()
        self.window.show_document(None)
        self.window.close()
        self.window.deleteLater()
        QApplication.processEvents()
