import gc
import subprocess
import sys
import tempfile
import time
import weakref

import psutil
import pytest
from PySide6 import __version_info__
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.support import CONFIG, ROOT, contents, read, snapshot, update
from tests.workflows.test_with_the_model import read_summary
from tokenizer_editor.gui.shell.preferences import Preferences
from tokenizer_editor.storage.backups import RECOVERY
from tokenizer_editor.storage.reading import sample_names


@pytest.mark.parametrize("row", range(len(sample_names())))
def test_each_sample_opens_from_the_start_page_and_tokenizes(row, user):
    user.click_cell(user.window.start_page.samples, row, 0)
    assert len(user.pieces()) > 5 and user.window.windowTitle().startswith(sample_names()[row])


def test_drop_a_file_close_and_reopen_from_recent(user, make):
    data, folder = QMimeData(), make("bert")
    data.setUrls([QUrl.fromLocalFile(str(folder / CONFIG))])
    details = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    point = QPointF if __version_info__ >= (6, 12) else QPoint
    QApplication.sendEvent(user.window, QDragEnterEvent(point(99, 99), *details))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(99, 99), *details))
    user.wait(lambda: user.workspace)
    user.menu("Close")
    user.click_cell(user.window.start_page.recent, 0, 0)
    assert user.workspace.document.source.folder == folder


def test_unreadable_input_is_explained_and_pasted_text_opens(user, make):
    folder = make("t5-style")
    QApplication.clipboard().setText("owner/model\nraw\n" + (folder / CONFIG).read_text())
    with user.answering("OK") as texts:
        user.start_opening(str(folder.parent))
    assert "there is no tokenizer here" in texts[0]
    user.press("Ctrl+Shift+V")
    assert len(user.token_ids()) == 103 and "copied from a web page" in user.workspace.banner.text()
    banner = user.workspace.banner
    assert banner.rect().adjusted(2, 2, -2, -2).contains(banner.buttons[0].geometry())


def test_saving_a_page_copy_asks_for_a_name_and_leaves_the_copy_alone(user, make, tmp_path):
    data = b"owner/model\nraw\n" + (make("t5-style") / CONFIG).read_bytes()
    (copy := tmp_path / "page.txt").write_bytes(data)
    user.open(copy)
    message = user.problems()["file-encoding"].message
    user.tab("Settings")
    user.fill(user.setting("model_max_length"), "99\n")
    user.press("Ctrl+S")
    assert user.dialog().input.text() == str(tmp_path / "page-edited")
    user.click(user.dialog().ok)
    summary = read_summary(user)
    assert "model_max_length" in summary and message not in summary and "error)" not in summary
    assert copy.read_bytes() == data and read(tmp_path / "page-edited", CONFIG)["model_max_length"] == 99
    assert "file-encoding" not in user.problems() and not user.sees_unsaved_mark


def edit(user):
    user.click_token("[MASK]", column=4)
    user.wait(lambda: user.sees_unsaved_mark)


def test_closing_asks(user, make):
    user.open(folder := make("bert"))
    edit(user)
    with user.answering("Cancel"):
        user.window.close()
    assert user.window.isVisible()
    with user.answering("Save"):
        user.window.close()
    user.wait(lambda: not user.window.isVisible())
    assert snapshot(folder).table.by_content["[MASK]"].lstrip
    assert list(RECOVERY.paths()) == []


def test_review_the_changes_save_and_restore_the_previous_version(user, make):
    user.open(folder := make("bert"))
    before = contents(folder)
    edit(user)
    user.tab("Changes")
    user.wait(lambda: user.column(user.workspace.changes.table, 1) == ["+1 −1", "+1 −1"])
    assert '+      "lstrip": true,' in user.workspace.changes.diff.toPlainText()
    user.press("Ctrl+S")
    assert contents(folder) != before
    user.menu("Restore previous version")
    user.press("Ctrl+S")
    assert contents(folder) == before
    user.tab("History")
    user.click_cell(user.workspace.history.table, 1, 0)
    assert user.sees_unsaved_mark and user.workspace.document.snapshot.table.by_content["[MASK]"].lstrip


def test_a_change_on_disk_offers_export_or_reload(user, make, tmp_path):
    user.open(folder := make("bert"))
    edit(user)
    update(folder, CONFIG, theirs=1)
    theirs = contents(folder)
    with user.answering("Reload and lose my edits") as texts:
        user.press("Ctrl+S")
    assert (
        CONFIG in texts[0] and contents(folder) == theirs and user.workspace.document.snapshot.settings["theirs"] == 1
    )
    edit(user)
    update(folder, CONFIG, theirs=2)
    with user.answering("Export elsewhere…", tmp_path / "mine", "Close"):
        user.press("Ctrl+S")
    assert snapshot(tmp_path / "mine").table.by_content["[MASK]"].lstrip and snapshot(folder).settings["theirs"] == 2


def test_saving_a_sample_offers_export(user, tmp_path):
    user.open("sample:pegasus-style")
    with user.answering("Export…", tmp_path / "out", "Close"):
        user.press("Ctrl+S")
    assert len(snapshot(tmp_path / "out").table.tokens) == 106


VICTIM = """
import sys
from PySide6.QtWidgets import QApplication
from tests.workflows.user import User
from tokenizer_editor.encoding.pool import Pool
application = QApplication([])
user = User(Pool())
user.start_opening(sys.argv[1])
user.click_token("[MASK]", column=4)
assert "transformers" not in sys.modules
application.exec()
"""


def crash_with_an_unsaved_edit(folder):
    with subprocess.Popen([sys.executable, "-c", VICTIM, str(folder)], cwd=ROOT) as victim:
        while not list(RECOVERY.paths()):
            assert victim.poll() is None
            time.sleep(0.05)
        children = psutil.Process(victim.pid).children()
        victim.kill()
    _, alive = psutil.wait_procs(children, timeout=1)
    return alive


def test_edits_survive_a_kill_and_the_children_do_not(user, make):
    before = contents(folder := make("bert"))
    alive = crash_with_an_unsaved_edit(folder)
    user.wait(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in alive))
    with user.answering("Restore"):
        user.window.opening.start(None)
    assert user.column(user.workspace.tokens.table, 8)[-1] == "changed" and contents(folder) == before
    user.press("Ctrl+S")
    assert snapshot(folder).table.by_content["[MASK]"].lstrip
    user.wait(lambda: not list(RECOVERY.paths()))


def test_edits_are_not_restored_over_a_source_that_has_changed(user, make):
    crash_with_an_unsaved_edit(folder := make("bert"))
    update(folder, CONFIG, theirs=1)
    with user.answering("OK") as texts:
        user.window.opening.start(None)
    assert "has changed since" in texts[0] and user.workspace is None and len(list(RECOVERY.folder.rglob("*.zip"))) == 1


def test_an_unexpected_exception_shows_a_message_and_keeps_the_document(user, make, monkeypatch):
    user.open(make("bert"))
    edit(user)
    monkeypatch.setattr(sys, "excepthook", user.window.report_exception)
    monkeypatch.setattr("tokenizer_editor.gui.tokens.actions.RangeDialog", None)
    with user.answering("OK") as texts:
        user.press("Ctrl+G")
    assert "TypeError" in texts[0] and user.workspace.document.snapshot.table.by_content["[MASK]"].lstrip


def test_the_program_opens_the_folder_it_is_given(make, home):
    folder = make("bert")
    with subprocess.Popen([sys.executable, "-m", "tokenizer_editor", str(folder)], stderr=subprocess.PIPE) as program:
        while not (home / "preferences.json").exists():
            assert program.poll() is None, program.stderr.read()
            time.sleep(0.05)
        program.kill()
    assert Preferences.load().recent == [str(folder)]


@pytest.mark.hub
def test_open_from_the_hub_by_name_and_revision(user):
    user.press("Ctrl+Shift+H")
    dialog = user.dialog()
    user.type("not a name\n")
    assert "hf://OWNER/NAME" in dialog.message.text()
    user.fill(dialog.name, "google-t5/t5-small\tmain\n")
    assert user.pieces()[0] == "▁Hello" and user.window.windowTitle().startswith("google-t5/t5-small@main")


def test_a_closed_document_is_let_go(user, make):
    user.open(make("chat"))
    user.add("<one>")
    for title in (
        "Vocabulary",
        "Compare",
        "Files",
        "Chat template",
        "Settings",
        "Changes",
        "Special tokens",
        "Added tokens",
    ):
        user.tab(title)
        user.settle()
    vocabulary = weakref.ref(user.workspace.document.snapshot.vocabulary)
    with user.answering("Discard"):
        user.press("Ctrl+W")
    user.open(make("bert"))
    user.wait(lambda: gc.collect() >= 0 and vocabulary() is None)


def test_a_save_that_cannot_be_verified_says_so_and_writes_nothing(user, make, monkeypatch):
    before = contents(folder := make("bert"))
    user.open(folder)
    edit(user)
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "missing"))
    with user.answering("OK") as texts:
        user.press("Ctrl+S")
    assert "could not be verified" in texts[0] and contents(folder) == before and user.sees_unsaved_mark


def test_a_training_environment_that_has_gone_stops_a_save_but_not_the_preview(user, make, tmp_path):
    user.window.preferences.python = str(tmp_path / "gone")
    user.open(make("bert"))
    assert user.pieces()[0] == "[CLS]" and "could not be started" in user.problems()["check-not-run"].message
    with user.answering("OK") as texts:
        user.press("Ctrl+S")
    assert "gone could not be started" in texts[0]
