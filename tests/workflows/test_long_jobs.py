"""What the window does while work takes long. The tests hold the work up themselves, and time nothing."""

import sys
import tempfile
import threading

import psutil
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QWindow
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.encoding.failures import FAILURES
from tests.support import CONFIG, TOKENIZER, update
from tests.workflows.holding_up import cancelling_at, hold_up
from tokenizer_editor.app.document import Document, State
from tokenizer_editor.checks.runner import Rules
from tokenizer_editor.core.errors import LoaderUnavailableError
from tokenizer_editor.gui.live import loaders as live_loaders
from tokenizer_editor.gui.review import changes, compare
from tokenizer_editor.gui.tokens import id_panel
from tokenizer_editor.gui.vocabulary import panel as vocabulary
from tokenizer_editor.operations.flags import ChangeFlags
from tokenizer_editor.storage.backups import RECOVERY


def name_environment(user):
    with user.answering(lambda _: user.type(f"{sys.executable}\n")):
        user.menu("Training environment")
    user.rest()


def test_a_slow_edit_shows_progress_and_cancelling_it_changes_nothing(user, make, monkeypatch):
    user.open(make("bert"))
    _, go_on = hold_up(monkeypatch, ChangeFlags, "edit")
    with cancelling_at(user, ""):
        user.click_token("[MASK]", column=4)
    go_on.set()
    user.add("<one>")
    user.tab("History")
    assert user.column(user.workspace.history.table, 0) == ["Opened", "Add “<one>”"]


def test_a_far_undo_shows_progress_and_cancelling_it_changes_nothing(user, make, monkeypatch):
    user.open(make("bert"))
    user.click_token("[MASK]")
    user.press("Right", "Right", "Right", *["Space"] * 40)
    user.tab("History")
    history, (_, go_on) = user.workspace.history.table, hold_up(monkeypatch, ChangeFlags, "edit")
    with cancelling_at(user, "Step 1 of 3"):
        user.click_cell(history, 3, 0)
    go_on.set()
    assert user.column(user.workspace.tokens.table, 8)[-1] == "" and history.selected() == [40]
    user.click_cell(history, 3, 0)
    assert user.column(user.workspace.tokens.table, 8)[-1] == "changed" and history.selected() == [3]


def test_a_load_that_edits_have_overtaken_is_never_shown(user, make, monkeypatch):
    user.open(make("bert"))
    preview = user.workspace.preview
    user.fill(preview.text, "<one><two>")
    first_loading, first_go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.add("<one>")
    user.wait(first_loading.is_set)
    monkeypatch.undo()
    second_loading, second_go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.add("<two>")
    first_go_on.set()
    user.wait(second_loading.is_set)
    assert preview.loader.text().endswith("confirming…") and user.column(preview.pieces, 0)[1:3] == ["<one>", "<two>"]
    second_go_on.set()
    assert user.pieces() == ["[CLS]", "<one>", "<two>", "[SEP]"] and "confirming" not in preview.loader.text()


def test_a_new_training_environment_is_loaded_even_if_an_edit_overtook_it_and_was_undone(user, make, monkeypatch):
    monkeypatch.setattr(live_loaders, "CONFIRM_AFTER_MS", 2000)
    user.open(make("bert"))
    loading, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    name_environment(user)
    user.wait(loading.is_set)
    user.add("<one>")
    go_on.set()
    user.let_background_finish()
    user.tool("Undo")
    user.choose(user.workspace.preview.beside, "your Python")
    user.settle()
    assert " = " in user.workspace.preview.count.text()


def test_a_real_load_replaces_a_quick_preview_that_it_contradicts(user, make, monkeypatch):
    # Only the list names this token, so transformers makes it up, and the quick way cannot know that it goes.
    update(folder := make("bert"), CONFIG, additional_special_tokens=["<ghost>"])
    user.open(folder)
    preview = user.workspace.preview
    user.fill(preview.text, "<ghost>")
    assert "<ghost>" in user.pieces()
    loading, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.tab("Special tokens")
    user.click_special("listed", token="<ghost>")
    user.click(user.workspace.roles.clear)
    user.wait(lambda: loading.is_set() and preview.loader.text().endswith("confirming…"))
    assert "<ghost>" in user.column(preview.pieces, 0)
    go_on.set()
    assert "<ghost>" not in user.pieces() and "confirming" not in preview.loader.text()


def test_a_check_that_an_edit_stopped_is_run_again_after_undo(user, make, monkeypatch):
    user.open(make("bert"))
    checking, go_on = hold_up(monkeypatch, Rules, "loader_findings")
    user.add("<one>")
    user.wait(checking.is_set)
    user.add("<two>")
    user.tool("Undo")
    go_on.set()
    user.settle()
    assert user.workspace.problems.status.text() == "" and list(user.token_ids())[-1] == "<one>"


def test_edits_that_never_pause_are_still_kept_for_recovery(user, make):
    user.open(make("bert"))
    user.click_token("[MASK]", column=4)
    user.wait(lambda: user.press("Space") or list(RECOVERY.paths()))
    assert len(list(RECOVERY.paths())) == 1


def test_closing_neither_waits_for_a_recovery_file_nor_leaves_one(user, make, monkeypatch):
    user.open(make("bert"))
    rendering, go_on = hold_up(monkeypatch, State, "changed_in")
    running = set(threading.enumerate())
    user.add("<one>")
    user.wait(rendering.is_set)
    writers = [thread for thread in set(threading.enumerate()) - running if thread.daemon]
    with user.answering("Discard"):
        user.menu("Close")
    assert user.workspace is None and any(thread.is_alive() for thread in writers)
    go_on.set()
    user.wait(lambda: not any(thread.is_alive() for thread in writers))
    assert list(RECOVERY.paths()) == []


def test_a_slow_preview_says_so_and_can_be_stopped(user, make):
    parts, text, _ = FAILURES["runaway regex"]
    update(folder := make("word-level"), TOKENIZER, **parts)
    user.open(folder)
    preview, children = user.workspace.preview, set(psutil.Process().children())
    user.paste_into(preview.text, text.replace("a" * 31, "a" * 24))
    user.wait(preview.busy.button.isVisible)
    assert preview.loader.text() == "Tokenizing…"
    user.click(preview.busy.button)
    assert preview.message.text().startswith("Stopped") and preview.busy.button.text() == "Resume"
    user.fill(preview.text, "hello")
    assert user.pieces() == ["[CLS]", "hello", "[SEP]"] and not preview.message.isVisible()
    assert children - set(psutil.Process().children()), "the child was waited for, not stopped"


def test_a_stopped_preview_stays_stopped_when_the_confirming_load_arrives(user, make, monkeypatch):
    parts, text, _ = FAILURES["runaway regex"]
    update(folder := make("word-level"), TOKENIZER, **parts)
    user.open(folder)
    preview, (_, go_on) = user.workspace.preview, hold_up(monkeypatch, live_loaders, "Loaders")
    user.add("<one>")
    user.paste_into(preview.text, text.replace("a" * 31, "a" * 24))
    user.wait(preview.busy.button.isVisible)
    user.click(preview.busy.button)
    go_on.set()
    assert user.pieces() == [] and preview.message.text().startswith("Stopped")


def test_a_long_paste_is_read_as_a_list(user, make):
    user.open(make("word-level"))
    names = [f"<|{number}\\n{'x' * 50}|>" for number in range(9000)]
    QApplication.clipboard().setText("\r\n".join(names))
    user.click_token("[PAD]")
    user.press("Ctrl+V")
    user.wait(lambda: QApplication.activeModalWidget().windowTitle() == "Add tokens")
    dialog = user.dialog()
    assert dialog.sheet.origin.text() == "9,000 tokens from the clipboard"
    user.click(dialog.ok)
    assert [token.content for token in user.workspace.document.snapshot.table.tokens[5:] if token.special] == names


def test_the_first_load_can_be_stopped_and_resumed(user, make, monkeypatch):
    _, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.start_opening(str(make("bert")))
    preview, problems = user.workspace.preview, user.workspace.problems
    user.wait(preview.busy.bar.isVisible)
    assert preview.loader.text() == "Loading…"
    user.click(preview.busy.button)
    go_on.set()
    user.let_background_finish()
    assert (preview.loader.text(), problems.status.text()) == ("Not loaded", "Checks stopped.")
    assert user.column(preview.pieces, 0) == [] and not preview.busy.bar.isVisible()
    user.click(preview.busy.button)
    assert user.pieces()[0] == "[CLS]" and not preview.busy.isVisible() and not problems.busy.isVisible()


@pytest.mark.parametrize("going_on", ["Resume", "an edit"])
def test_stopped_checks_leave_the_preview_working_and_say_that_it_is_not_confirmed(user, make, monkeypatch, going_on):
    user.open(make("bert"))
    preview, problems = user.workspace.preview, user.workspace.problems
    loading, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.add("<one>")
    user.wait(lambda: loading.is_set() and problems.busy.isVisible())
    user.click(problems.busy.button)
    go_on.set()
    user.fill(preview.text, "<one>")
    user.wait(lambda: user.column(preview.pieces, 0) == ["[CLS]", "<one>", "[SEP]"])
    user.let_background_finish()
    assert preview.loader.text().endswith("not confirmed") and problems.status.text() == "Checks stopped."
    if going_on == "Resume":
        user.click(problems.busy.button)
    else:
        user.add("<two>")
    user.settle()
    assert "confirm" not in preview.loader.text() and problems.status.text() == "" and not problems.busy.isVisible()


def test_the_first_checks_can_be_stopped_and_resumed(user, make, monkeypatch):
    update(folder := make("bert"), CONFIG, additional_special_tokens=["<ghost>"])
    user.open(folder)
    expected = list(user.problems())
    checking, go_on = hold_up(monkeypatch, Rules, "loader_findings")
    user.press("F5")
    problems = user.workspace.problems
    user.wait(lambda: checking.is_set() and problems.busy.isVisible())
    user.click(problems.busy.button)
    go_on.set()
    user.let_background_finish()
    assert problems.status.text() == "Checks stopped."
    user.click(problems.busy.button)
    assert list(user.problems()) == expected != []


def test_a_load_that_cannot_start_says_why_leaves_the_file_rules_on_and_is_tried_again(user, make, monkeypatch):
    update(folder := make("bert"), CONFIG, pad_token="<nope>")
    monkeypatch.setattr(tempfile, "tempdir", str(folder / CONFIG / "no folder"))
    user.start_opening(str(folder))
    preview, problems = user.workspace.preview, user.workspace.problems
    user.wait(
        lambda: "temporary folder" in preview.message.text() and "does not exist" in str(user.column(problems.table, 0))
    )
    assert problems.status.text() == "Checks stopped." and problems.failure.text() == preview.message.text()
    monkeypatch.undo()
    user.click(preview.busy.button)
    assert user.pieces()[0] == "[CLS]" and not problems.failure.isVisible()


def test_the_failure_of_an_overtaken_load_stops_nothing(user, make, monkeypatch):
    def fail(*_, **__):
        raise LoaderUnavailableError("No room.")

    user.open(make("bert"))
    monkeypatch.setattr(live_loaders, "Loaders", fail)
    loading, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.add("<one>")
    user.wait(loading.is_set)
    monkeypatch.undo()
    user.add("<two>")
    go_on.set()
    user.settle()
    assert user.workspace.problems.status.text() == user.workspace.problems.failure.text() == ""


def test_loading_in_a_new_training_environment_shows_progress(user, make, monkeypatch):
    user.open(make("bert"))
    _, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    name_environment(user)
    user.wait(user.workspace.problems.busy.bar.isVisible)
    go_on.set()
    user.wait(lambda: user.workspace.problems.status.text() == "")
    user.choose(user.workspace.preview.beside, "your Python")
    user.settle()
    assert " = " in user.workspace.preview.count.text()


@pytest.mark.parametrize(
    ("tab", "module", "job"),
    [
        ("Vocabulary", vocabulary, "search_entries"),
        ("Compare", compare, "compare"),
        ("Changes", changes, "file_changes"),
    ],
)
def test_a_slow_tab_shows_progress_and_can_be_stopped_and_resumed(user, make, monkeypatch, tab, module, job):
    user.open(make("bert"))
    user.add("<one>")
    page, (_, go_on) = getattr(user.workspace, tab.lower()), hold_up(monkeypatch, module, job)
    user.tab(tab)
    user.wait(page.busy.bar.isVisible)
    user.click(page.busy.button)
    go_on.set()
    user.wait(lambda: page.jobs.is_idle)
    assert user.column(page.table, 0) == [] and page.table.empty_text == "Stopped."
    user.click(page.busy.button)
    user.wait(lambda: user.column(page.table, 0))
    assert not page.busy.isVisible()


def test_a_slow_id_strip_shows_progress_and_nothing_out_of_date_once_stopped(user, make, monkeypatch):
    user.open(make("bert"))
    ids = user.workspace.ids
    user.wait(lambda: ids.strip.stretches)
    _, go_on = hold_up(monkeypatch, id_panel, "id_space")

    user.add("<one>")
    user.wait(ids.busy.bar.isVisible)
    user.click(ids.busy.button)
    go_on.set()
    user.let_background_finish()
    assert ids.strip.stretches == [] and ids.busy.button.text() == "Resume"
    user.click(ids.busy.button)
    user.wait(lambda: ids.strip.stretches)
    assert "unsaved" in [stretch.kind for stretch in ids.strip.stretches] and not ids.busy.isVisible()


def test_loading_what_goes_beside_the_preview_can_be_stopped_and_asked_for_again(user, make, monkeypatch):
    user.open(make("bert"))
    preview, cancels, load = user.workspace.preview, [], live_loaders.Loaders
    monkeypatch.setattr(
        live_loaders, "Loaders", lambda *given, **options: cancels.append(given[-1]) or load(*given, **options)
    )
    _, go_on = hold_up(monkeypatch, live_loaders, "Loaders")
    user.choose(preview.beside, "saved state")
    user.wait(preview.beside_busy.bar.isVisible)
    user.click(preview.beside_busy.button)
    go_on.set()
    user.wait(lambda: cancels and not preview.message.isVisible())
    assert cancels[0].is_set() and preview.beside.currentText() == "nothing" and not preview.beside_busy.isVisible()
    user.choose(preview.beside, "saved state")
    user.settle()
    assert " = " in preview.count.text() and not preview.beside_busy.isVisible()


def test_a_load_beside_the_preview_that_cannot_start_says_why(user, make, monkeypatch):
    user.open(folder := make("bert"))
    preview = user.workspace.preview
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "missing"))
    user.choose(preview.beside, "saved state")
    user.wait(lambda: "temporary folder" in preview.message.text())
    assert user.column(preview.pieces, 0)[0] == "[CLS]" and not preview.beside_busy.isVisible()


def test_the_window_takes_back_a_focus_that_was_lost_as_two_dialogs_closed(user, make, monkeypatch):
    user.open(make("bert"))
    _, go_on = hold_up(monkeypatch, Document, "apply")
    with user.hurrying():
        user.add("<slow>")
        user.wait(lambda: user.dialog().windowTitle() == "Working")
    # It is no widget, so while it has the focus the program has no active window.
    nowhere, lost = QWindow(), []

    def lose_focus():
        nowhere.show()
        nowhere.requestActivate()
        lost.append(QTest.qWaitForWindowActive(nowhere))

    user.workspace.document.queue.ended.connect(lambda: QTimer.singleShot(0, lose_focus))
    go_on.set()
    user.wait(lambda: lost and user.window.isActiveWindow())
    nowhere.close()
    assert lost == [True] and "<slow>" in user.token_ids()
