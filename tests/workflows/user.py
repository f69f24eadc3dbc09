"""Drives the real window with clicks and keys, and reads what it shows."""

import time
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
    QMenu,
    QMessageBox,
)
from shiboken6 import isValid

from tokenizer_editor.gui.live.jobs import LatestJob
from tokenizer_editor.gui.live.queue import JobQueue
from tokenizer_editor.gui.review.reports import SavedDialog
from tokenizer_editor.gui.review.transplant import AdoptDialog, MergeDialog
from tokenizer_editor.gui.shell.window import Window
from tokenizer_editor.gui.widgets.tabs import TabHeader

PATIENCE = 180  # seconds; one wait may cover a run of llama.cpp's converter


class User:
    def __init__(self, pool):
        self.is_patient = True
        self.window = Window(pool)
        self.window.preferences.folded.setdefault("panes", False)  # Most tests read the problems.
        self.window.resize(1280, 700)
        self.window.show()
        self._activate(self.window)

    @property
    def workspace(self):
        return self.window.workspace

    def _activate(self, window):
        QApplication.processEvents()  # Let a dialog that has just closed give up the focus first.
        window.activateWindow()
        assert QTest.qWaitForWindowActive(window)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            QTest.qWait(1)
            time.sleep(0.002)  # qWait keeps the interpreter lock.

    def open(self, path):
        self.start_opening(path)
        self.settle()

    def start_opening(self, path):
        self.window.opening.open(str(path))
        self.rest()

    def rest(self):
        """Let the window do what it has been asked to, as a person would before the next click."""
        QApplication.processEvents()
        self.wait(lambda: not self.is_patient or all(queue.is_idle for queue in self.window.findChildren(JobQueue)))

    @contextmanager
    def hurrying(self):
        """Go on clicking and typing while jobs are still queued."""
        self.is_patient = False
        yield
        self.is_patient = True

    def let_background_finish(self):
        self.wait(lambda: all(jobs.is_idle for jobs in self.window.findChildren(LatestJob)))

    @property
    def sees_unsaved_mark(self):
        return "* —" in self.window.windowTitle()

    def add(self, *names):
        self.tool("Add")
        dialog = self.dialog()
        self.type("\n".join(names))
        self.click(dialog.ok)

    def settle(self):
        """Wait until the preview and the problems describe the current edit."""
        self.rest()
        self.wait(lambda: self.workspace.preview.is_settled and self.workspace.live_problems.is_current)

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
        top = QApplication.activePopupWidget() or top
        return top.focusWidget() or top

    def press(self, *shortcuts):
        for shortcut in shortcuts:
            combination = QKeySequence(shortcut)[0]
            QTest.keyClick(self.focus(), combination.key(), combination.keyboardModifiers())
            self.rest()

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
        self.rest()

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

    def action(self, name):
        """By the text that its menu shows."""
        actions = self.window.menus.actions.values()
        return next(each for each in actions if each.text().replace("&", "").partition(":")[0].rstrip("…") == name)

    def tool(self, name):
        self.click(self.window.menus.toolbar.widgetForAction(self.action(name)))

    def menu(self, name):
        assert self.action(name).isEnabled()
        self.action(name).trigger()
        self.rest()

    def tab(self, title):
        bars = (
            self.workspace.tabs.bar,
            self.workspace.panes.bar,
            self.workspace.preview.modes,
            self.workspace.preview.details.bar,
            *(each.bar for each in self.workspace.tabs.current.findChildren(TabHeader)),
        )
        bar, index = next(
            (bar, i) for bar in bars for i in range(bar.count()) if bar.tabText(i).partition(" (")[0] == title
        )
        QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
        self.rest()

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
        self.rest()

    def click_token(self, shown, column=1, **options):
        table = self.workspace.tokens.table
        self.click_cell(table, self.column(table, 1).index(shown), column, **options)

    def special_row(self, role, token=None):
        """Its place in the special-token table. "listed" with no token is the row in which one is typed."""
        rows = self.workspace.roles.table.source.rows
        return next(i for i, row in enumerate(rows) if row.title == role and (row.role or row.content == token))

    def special(self, role, header="token", token=None):
        """What a cell shows: its text, or for a box True or False."""
        model = self.workspace.roles.model
        index = model.index(self.special_row(role, token), model.headers.index(header))
        state = index.data(Qt.ItemDataRole.CheckStateRole)
        return index.data() if state is None else Qt.CheckState(state) == Qt.CheckState.Checked

    def click_special(self, role, header="token", token=None, **options):
        table = self.workspace.roles.table
        self.click_cell(table, self.special_row(role, token), table.source.headers.index(header), **options)

    def type_special(self, role, text, token=None):
        self.tab("Special tokens")
        self.click_special(role, token=token, double=True)
        self.press("Ctrl+A", "Backspace")
        self.type(text)

    def setting(self, key):
        return self.workspace.settings.rows[key].field

    def pick(self, button, *titles):
        """From a button's menu, and its submenus."""
        menu = button.menu()
        menu.aboutToShow.emit()
        for title in titles:
            action = next(each for each in menu.actions() if each.text().startswith(title))
            menu = QMenu.menuInAction(action)
        assert action.isEnabled()
        action.trigger()
        self.rest()

    def select_problem(self, rule):
        self.click_cell(self.workspace.problems.table, self.problem_row(rule), 0)
        self.let_background_finish()

    def problem_row(self, rule):
        self.settle()
        return [problem.rule for problem in self.workspace.problems.table.source.rows].index(rule)

    def rendered(self):
        """The workbench's text, once what has been typed is in it."""
        self.workspace.document.commit_drafts()
        self.settle()
        self.wait(lambda: self.workspace.chat.is_settled)
        return self.workspace.chat.output.text.text()

    def token_ids(self):
        table = self.workspace.tokens.table
        return dict(zip(self.column(table, 1), map(int, self.column(table, 0)), strict=True))

    def pieces(self):
        self.settle()
        return self.column(self.workspace.preview.pieces, 0)

    def problems(self):
        self.settle()
        return {problem.rule: problem for problem in self.workspace.problems.table.source.rows}

    @contextmanager
    def answering(self, *answers):
        """Deal with blocking dialogs in turn. An answer is a button's text, a path to type, or a function."""
        waiting, texts, handled, failures = list(answers), [], [], []

        def answer():
            dialog = QApplication.activeModalWidget()
            if not isinstance(dialog, QDialog) or dialog in handled or dialog.windowTitle() == "Working":
                return
            # These do not block, and may come before the block ends.
            if isinstance(dialog, SavedDialog | AdoptDialog | MergeDialog) and not waiting:
                return
            handled.append(dialog)
            QTimer.singleShot(0, lambda: respond(dialog))

        def respond(dialog):
            try:
                texts.append(dialog.text() if isinstance(dialog, QMessageBox) else dialog.windowTitle())
                self._respond(dialog, waiting.pop(0))
            except BaseException as error:
                failures.append(AssertionError(f"{texts}: {error!r}"))
                if isValid(dialog):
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
        assert not failures, failures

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
            assert not (isValid(dialog) and dialog.isVisible()), dialog.message.text()

    def leave(self):
        while dialog := QApplication.activeModalWidget():
            QDialog.done(dialog, 0)
        self.window.stack.close_all()
        self.window.close()
        self.window.deleteLater()
        QApplication.processEvents()
