"""What the window does while work takes long. The tests hold the work up themselves, and time nothing."""

import sys
import tempfile
import threading

import pytest
from PySide6.QtWidgets import QApplication

from tests.encoding.failures import FAILURES
from tests.support import CONFIG, TOKENIZER, update
from tests.workflows.holding_up import cancelling_at, hold_up
from tokenizer_editor.gui import live, recovery
from tokenizer_editor.gui.background import wait_for
from tokenizer_editor.gui.panels import changes, compare, id_panel, vocabulary
from tokenizer_editor.model.errors import CancelledError, LoaderUnavailableError
from tokenizer_editor.operations.adding import add, named
from tokenizer_editor.storage.backups import RECOVERY


def add_token(user, name):
    user.tool("Add")
    dialog = user.dialog()
    user.type(name)
    user.click(dialog.ok)


def test_a_long_job_shows_progress_and_can_be_cancelled(user):
    def job(progress, cancel):
        progress("Halfway")
        cancel.wait()

    with cancelling_at(user, "Halfway"), pytest.raises(CancelledError):
        wait_for(user.window, "Long job", job)


def test_a_real_load_replaces_a_quick_preview_that_it_contradicts(user, make, monkeypatch):
    # Only the list names this token, so transformers makes it up, and the quick way cannot know that it goes.
    update(folder := make("bert"), CONFIG, additional_special_tokens=["<ghost>"])
    user.open(folder)
    preview = user.space.preview
    user.fill(preview.text, "<ghost>")
    assert "<ghost>" in user.pieces()
    loading, go_on = hold_up(monkeypatch, live, "Loaders")
    user.tab("Special tokens")
    user.click_cell(user.space.roles.listed, 0, 1)
    user.click(user.space.roles.unlist)
    user.wait(lambda: loading.is_set() and preview.loader.text().endswith("confirming…"))
    assert "<ghost>" in user.column(preview.pieces, 0)
    go_on.set()
    assert "<ghost>" not in user.pieces() and "confirming" not in preview.loader.text()


def test_a_load_that_edits_have_overtaken_is_never_shown(user, make, monkeypatch):
    user.open(make("bert"))
    user.fill(user.space.preview.text, "<one><two>")
    track, shown = user.space.track, set()
    track.changed.connect(lambda: shown.add(track.loaders.snapshot))
    loading, go_on = hold_up(monkeypatch, live, "Loaders")
    add_token(user, "<one>")
    user.wait(loading.is_set)
    add_token(user, "<two>")
    go_on.set()
    assert user.pieces() == ["[CLS]", "<one>", "<two>", "[SEP]"]
    assert shown == {user.space.document.saved, user.space.document.snapshot}


def test_a_new_training_environment_is_loaded_even_if_an_edit_overtook_it_and_was_undone(user, make, monkeypatch):
    user.open(make("bert"))
    monkeypatch.setattr(user.space.track._pause, "_milliseconds", 10**9)
    loading, go_on = hold_up(monkeypatch, live, "Loaders")
    user.space.use_python(sys.executable)
    user.wait(loading.is_set)
    add_token(user, "<one>")
    go_on.set()
    user.wait(lambda: user.space.track._jobs.is_idle)
    monkeypatch.setattr(user.space.track._pause, "_milliseconds", 0)
    user.tool("Undo")
    user.choose(user.space.preview.beside, "your Python")
    user.settle()
    assert user.space.preview.count.text().endswith("the same beside")


def test_a_check_that_an_edit_stopped_is_run_again_after_undo(user, make, monkeypatch):
    user.open(make("bert"))
    checking, go_on = hold_up(monkeypatch, live, "run_problems")
    add_token(user, "<one>")
    user.wait(checking.is_set)
    add_token(user, "<two>")
    user.tool("Undo")
    go_on.set()
    user.settle()
    assert user.space.problems.status.text() == "" and list(user.token_ids())[-1] == "<one>"


def test_a_far_undo_shows_progress_and_cancelling_it_changes_nothing(user, make):
    user.open(make("bert"))
    document, go_on = user.space.document, threading.Event()
    go_on.set()
    for number in range(40):
        document.edit("Add", lambda state, n=number: go_on.wait(60) and add(state, named([f"<t{n}>"], {})))
    go_on.clear()
    user.tab("History")
    with cancelling_at(user, "Step 1 of 3"):
        user.click_cell(user.space.history.table, 3, 0)
    go_on.set()
    assert list(user.token_ids())[-1] == "<t39>" and user.space.history.table.selected() == [40]
    user.click_cell(user.space.history.table, 3, 0)
    assert list(user.token_ids())[-1] == "<t2>"


def test_edits_that_never_pause_are_still_kept_for_recovery(user, make):
    user.open(make("bert"))
    user.click_token("[MASK]", column=4)
    user.wait(lambda: user.press("Space") or list(RECOVERY.paths()))
    assert len(list(RECOVERY.paths())) == 1


def test_closing_neither_waits_for_a_recovery_file_nor_leaves_one(user, make, monkeypatch):
    user.open(make("bert"))
    rendering, go_on = hold_up(monkeypatch, recovery, "changed_files")
    running = set(threading.enumerate())
    add_token(user, "<one>")
    user.wait(rendering.is_set)
    writers = [thread for thread in set(threading.enumerate()) - running if thread.daemon]
    with user.answering("Discard"):
        user.menu("Close")
    assert user.space is None and any(thread.is_alive() for thread in writers)
    go_on.set()
    user.wait(lambda: not any(thread.is_alive() for thread in writers))
    assert list(RECOVERY.paths()) == []


def test_a_slow_preview_says_so_and_can_be_stopped(user, make):
    parts, text, _ = FAILURES["runaway regex"]
    update(folder := make("word-level"), TOKENIZER, **parts)
    user.open(folder)
    preview, report = user.space.preview, user.space.track.loaders.default.report
    user.paste_into(preview.text, text.replace("a" * 31, "a" * 24))
    user.wait(preview.busy.button.isVisible)
    assert preview.loader.text() == "Tokenizing…"
    user.click(preview.busy.button)
    assert preview.message.text().startswith("Stopped") and preview.busy.button.text() == "Resume"
    user.fill(preview.text, "hello")
    assert user.pieces() == ["[CLS]", "hello", "[SEP]"] and not preview.message.isVisible()
    assert user.space.track.loaders.default.report is not report, "the child was waited for, not stopped"


def test_a_stopped_preview_stays_stopped_when_the_confirming_load_arrives(user, make, monkeypatch):
    parts, text, _ = FAILURES["runaway regex"]
    update(folder := make("word-level"), TOKENIZER, **parts)
    user.open(folder)
    preview, (_, go_on) = user.space.preview, hold_up(monkeypatch, live, "Loaders")
    add_token(user, "<one>")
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
    assert dialog.origin.text() == "9,000 tokens from the clipboard"
    user.click(dialog.ok)
    assert [token.content for token in user.space.document.snapshot.table.tokens[5:] if token.special] == names


def test_the_first_load_can_be_stopped_and_resumed(user, make, monkeypatch):
    _, go_on = hold_up(monkeypatch, live, "Loaders")
    user.window.files.open(str(make("bert")))
    preview, problems = user.space.preview, user.space.problems
    user.wait(preview.busy.bar.isVisible)
    assert preview.loader.text() == "Loading…"
    user.click(preview.busy.button)
    go_on.set()
    user.wait(lambda: user.space.track._jobs.is_idle)
    assert (preview.loader.text(), problems.status.text()) == ("Not loaded", "Checks stopped.")
    assert user.column(preview.pieces, 0) == [] and not preview.busy.bar.isVisible()
    user.click(preview.busy.button)
    assert user.pieces()[0] == "[CLS]" and not preview.busy.isVisible() and not problems.busy.isVisible()


@pytest.mark.parametrize("going_on", ["Resume", "an edit"])
def test_stopped_checks_leave_the_preview_working_and_say_that_it_is_not_confirmed(user, make, monkeypatch, going_on):
    user.open(make("bert"))
    preview, problems = user.space.preview, user.space.problems
    loading, go_on = hold_up(monkeypatch, live, "Loaders")
    add_token(user, "<one>")
    user.wait(lambda: loading.is_set() and problems.busy.isVisible())
    user.click(problems.busy.button)
    go_on.set()
    user.fill(preview.text, "<one>")
    user.wait(lambda: user.column(preview.pieces, 0) == ["[CLS]", "<one>", "[SEP]"] and user.space.track._jobs.is_idle)
    assert preview.loader.text().endswith("not confirmed") and problems.status.text() == "Checks stopped."
    if going_on == "Resume":
        user.click(problems.busy.button)
    else:
        add_token(user, "<two>")
    user.settle()
    assert "confirm" not in preview.loader.text() and problems.status.text() == "" and not problems.busy.isVisible()


def test_the_first_checks_can_be_stopped_and_resumed(user, make, monkeypatch):
    update(folder := make("bert"), CONFIG, additional_special_tokens=["<ghost>"])
    user.open(folder)
    expected = list(user.problems())
    checking, go_on = hold_up(monkeypatch, live, "run_problems")
    user.window.files.open(str(folder))
    problems = user.space.problems
    user.wait(lambda: checking.is_set() and problems.busy.isVisible())
    user.click(problems.busy.button)
    go_on.set()
    user.wait(lambda: user.space.monitor._running.is_idle)
    assert problems.status.text() == "Checks stopped."
    user.click(problems.busy.button)
    assert list(user.problems()) == expected != []


def test_a_load_that_cannot_start_says_why_leaves_the_file_rules_on_and_is_tried_again(user, make, monkeypatch):
    update(folder := make("bert"), CONFIG, pad_token="<nope>")
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "missing"))
    user.window.files.open(str(folder))
    preview, problems = user.space.preview, user.space.problems
    user.wait(lambda: "temporary folder" in preview.message.text() and "<nope>" in str(user.column(problems.table, 2)))
    assert problems.status.text() == "Checks stopped." and problems.failure.text() == preview.message.text()
    monkeypatch.undo()
    user.click(preview.busy.button)
    assert user.pieces()[0] == "[CLS]" and not problems.failure.isVisible()


def test_the_failure_of_an_overtaken_load_stops_nothing(user, make, monkeypatch):
    def fail(*_, **__):
        raise LoaderUnavailableError("No room.")

    user.open(make("bert"))
    monkeypatch.setattr(live, "Loaders", fail)
    loading, go_on = hold_up(monkeypatch, live, "Loaders")
    add_token(user, "<one>")
    user.wait(loading.is_set)
    monkeypatch.undo()
    add_token(user, "<two>")
    go_on.set()
    user.settle()
    assert user.space.problems.status.text() == user.space.problems.failure.text() == ""


def test_loading_in_a_new_training_environment_shows_progress(user, make, monkeypatch):
    user.open(make("bert"))
    _, go_on = hold_up(monkeypatch, live, "Loaders")
    user.space.use_python(sys.executable)
    user.wait(user.space.problems.busy.bar.isVisible)
    go_on.set()
    user.wait(lambda: user.space.problems.status.text() == "")
    assert user.space.track.loaders.all[-1].report


@pytest.mark.parametrize(
    ("tab", "module", "job"),
    [("Vocabulary", vocabulary, "_search"), ("Compare", compare, "compare"), ("Changes", changes, "_diffs")],
)
def test_a_slow_tab_shows_progress_and_can_be_stopped_and_resumed(user, make, monkeypatch, tab, module, job):
    user.open(make("bert"))
    add_token(user, "<one>")
    page, (_, go_on) = getattr(user.space, tab.lower()), hold_up(monkeypatch, module, job)
    user.tab(tab)
    user.wait(page.busy.bar.isVisible)
    user.click(page.busy.button)
    go_on.set()
    user.wait(lambda: page.jobs.is_idle)
    assert user.column(page.table, 0) == [] and page.table.empty_text == "Stopped."
    user.click(page.busy.button)
    user.wait(lambda: user.column(page.table, 0))
    assert not page.busy.isVisible()


@pytest.mark.parametrize("pause", [0, 10**9])
def test_a_slow_id_strip_shows_progress_and_nothing_out_of_date_once_stopped(user, make, monkeypatch, pause):
    user.open(make("bert"))
    ids = user.space.ids
    user.wait(lambda: ids.strip.stretches)
    _, go_on = hold_up(monkeypatch, id_panel, "id_space")
    monkeypatch.setattr(ids._pause, "_milliseconds", pause)
    add_token(user, "<one>")
    user.wait(ids.busy.bar.isVisible)
    user.click(ids.busy.button)
    go_on.set()
    user.wait(lambda: ids._jobs.is_idle)
    assert ids.strip.stretches == [] and ids.busy.button.text() == "Resume"
    user.click(ids.busy.button)
    user.wait(lambda: ids.strip.stretches)
    assert "unsaved" in [stretch.kind for stretch in ids.strip.stretches] and not ids.busy.isVisible()


def test_loading_what_goes_beside_the_preview_can_be_stopped_and_asked_for_again(user, make, monkeypatch):
    user.open(make("bert"))
    preview, cancels, load = user.space.preview, [], live.Loaders
    monkeypatch.setattr(live, "Loaders", lambda *given, **options: cancels.append(given[-1]) or load(*given, **options))
    _, go_on = hold_up(monkeypatch, live, "Loaders")
    user.choose(preview.beside, "saved state")
    user.wait(preview.beside_busy.bar.isVisible)
    user.click(preview.beside_busy.button)
    go_on.set()
    user.wait(lambda: cancels and not preview.message.isVisible())
    assert cancels[0].is_set() and preview.beside.currentText() == "nothing" and not preview.beside_busy.isVisible()
    user.choose(preview.beside, "saved state")
    user.settle()
    assert preview.count.text().endswith("the same beside") and not preview.beside_busy.isVisible()


def test_a_load_beside_the_preview_that_cannot_start_says_why(user, make, monkeypatch):
    user.open(folder := make("bert"))
    preview = user.space.preview
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "missing"))
    user.choose(preview.beside, "saved state")
    user.wait(lambda: "temporary folder" in preview.message.text())
    assert user.column(preview.pieces, 0)[0] == "[CLS]" and not preview.beside_busy.isVisible()
