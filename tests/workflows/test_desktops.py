"""What differs between desktops, and the Help menu."""

import subprocess
import sys
from importlib.metadata import version

import pytest
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication

from tokenizer_editor import __version__
from tokenizer_editor.app import menu_entry
from tokenizer_editor.gui.live import last_error
from tokenizer_editor.gui.widgets import keys

DROP_ON_THE_DOCK = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMainWindow
from tokenizer_editor.encoding.pool import Pool
from tokenizer_editor.gui.shell import application, launch

def watch():
    window = next(each for each in QApplication.topLevelWidgets() if isinstance(each, QMainWindow))
    if window.workspace:
        print(window.workspace.document.source.name)
        window.close()

def run(self):
    QTimer.singleShot(0, lambda: self.sendEvent(self, QFileOpenEvent(sys.argv[1])))
    (timer := QTimer(interval=20)).timeout.connect(watch)
    timer.start()
    return QApplication.exec()

application.Application.exec = run
with Pool() as pool:
    launch.launch(None, pool)
"""


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(keys, "IS_MAC", True)


def test_a_macs_keys_need_no_fn_and_leave_the_systems_alone(mac, user, make):
    taken = [key.toString() for action in user.window.menus.actions.values() for key in action.shortcuts()]
    taken = list(filter(None, taken))
    assert len(taken) == len(set(taken))
    assert set(taken).isdisjoint(["Ctrl+H", "Ctrl+Alt+H", "Ctrl+M", "Ctrl+Tab", "Ctrl+Shift+Tab", "Ctrl+Space"])
    user.open(make("bert"))
    user.open(folder := make("bert"))
    user.add("<one>", "<two>")
    user.click_token("<one>")
    user.press("Return", "Ctrl+A")
    user.type("<firstx")
    user.press("Backspace")
    user.type(">\n")
    user.click_token("<two>")
    user.press("Backspace")
    user.click(user.forecast().ok)
    assert list(user.token_ids())[5:] == ["<first>"]
    user.press("Ctrl+Alt+F")
    assert user.dialog().windowTitle() == "Find and replace"
    user.press("Escape", "Meta+Tab")
    assert user.workspace.document.source.folder != folder
    assert user.action("Remove").shortcut() == QKeySequence("Backspace")


def test_only_quit_and_about_go_to_a_macs_application_menu(user):
    roles = {name: action.menuRole() for name, action in user.window.menus.actions.items()}
    moved = {name: role for name, role in roles.items() if role != QAction.MenuRole.NoRole}
    assert moved == {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}


def test_a_folder_dropped_on_the_dock_opens(make):
    command = [sys.executable, "-c", DROP_ON_THE_DOCK, folder := make("bert")]
    assert subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split() == [folder.name]


def test_diagnostics_have_the_versions_and_the_last_errors(user, make, tmp_path, monkeypatch):
    def copied():
        with user.answering("OK"):
            user.menu("Copy diagnostics")
        return QApplication.clipboard().text()

    monkeypatch.setattr(last_error, "_latest", {})
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    lines = copied().splitlines()
    assert {f"Tokenizer Editor: {__version__}", f"tokenizers: {version('tokenizers')}", "Last error: none"} < {*lines}
    user.open(make("bert"))
    monkeypatch.setattr(sys, "excepthook", user.window.report_exception)
    monkeypatch.setattr("tokenizer_editor.gui.tokens.actions.RangeDialog", None)
    with user.answering("OK", "OK"):
        user.press("Ctrl+G")
        user.wait(lambda: "Last unexpected error" in last_error.noted() and not QApplication.activeModalWidget())
        user.start_opening(tmp_path / "missing")
    user.window.preferences.python = f"{tmp_path.as_posix()}/python or {str(tmp_path / 'python')!r}"
    text = copied()
    assert "in generate_range" in text and "TypeError" in text and "UnreadableError: ~" in text
    assert "Document: BertTokenizer, WordPiece" in text and f"Loader tokenizers {version('tokenizers')}: loaded" in text
    assert tmp_path.name not in text


def test_diagnostics_have_an_error_that_only_a_tab_showed(user, make, tmp_path):
    (corpus := tmp_path / "broken.jsonl").write_text('{"text": "a"}\n{broken\n')
    user.open(make("bert"))
    user.tab("Corpus")
    with user.answering(corpus):
        user.click(user.workspace.corpus.text.choose)
    user.wait(lambda: user.workspace.corpus.is_settled)
    with user.answering("OK"):
        user.menu("Copy diagnostics")
    assert "broken.jsonl" in QApplication.clipboard().text()


def test_the_menu_entry_is_written_only_when_asked_for(user):
    for answers, exists in ((["Cancel"], False), (["Add", "OK"], True), (["Remove", "OK"], False)):
        with user.answering(*answers) as texts:
            user.menu("Add to the applications menu")
        assert menu_entry.location().exists() == exists and str(menu_entry.location()) in texts[-1]


def test_on_x11_fill_down_has_its_key_alone(monkeypatch):
    monkeypatch.setattr(QKeySequence, "keyBindings", lambda _: [QKeySequence("Del"), QKeySequence("Ctrl+D")])
    monkeypatch.setattr(keys, "IS_MAC", False)
    assert keys.sequences(keys.Standard.Delete) == [QKeySequence("Del")]
