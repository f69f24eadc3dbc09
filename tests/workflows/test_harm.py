"""The one question that lets harm through."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.support import CONFIG, append, contents, read, snapshot, update, write
from tests.workflows.test_with_the_model import model_section
from tokenizer_editor.app.opening import open_address

SPLITS, MISSES = "[token-splits-words]", "[old-name-remains]"


def add_inside_words(user, word):
    user.tool("Add")
    dialog = user.dialog()
    user.type(word)
    user.click(user.forecast().flags.boxes["single_word"])
    user.click(dialog.ok)


def rename(user, old, new):
    user.click_token(old, double=True)
    user.press("Ctrl+A")
    user.type(new)


def test_a_save_asks_once_about_all_harm_and_enter_does_not_allow_it(user, make):
    append(folder := make("bert"), "<a>", special=True)
    update(folder, CONFIG, own_marker="<a>")
    files = contents(folder)
    user.open(folder)
    rename(user, "<a>", "<b>\n")
    add_inside_words(user, "ell")
    with user.answering(lambda _: user.press("Return")) as asked:
        user.press("Ctrl+S")
    assert SPLITS in asked[0] and MISSES in asked[0]
    assert contents(folder) == files and QApplication.activeModalWidget() is None and user.sees_unsaved_mark
    with user.answering("Write anyway", "Close"):
        user.press("Ctrl+S")
    assert snapshot(folder).id_of("ell") and snapshot(folder).id_of("<b>") and not user.sees_unsaved_mark
    add_inside_words(user, "orl")
    with user.answering("Cancel") as asked:
        user.press("Ctrl+S")
    assert "“orl”" in asked[0] and snapshot(folder).id_of("orl") is None


@pytest.mark.parametrize("job", ["Save", "Export"])
def test_a_dialog_outlasts_a_no_and_writes_after_a_yes(job, user, make, tmp_path):
    update(folder := make("model"), CONFIG, own_marker="<eom>")
    before = contents(tmp_path)
    user.open(folder)
    rename(user, "<eom>", "<end>\n")
    user.add("<a>")
    user.menu(job)
    dialog, _ = model_section(user)
    if job == "Export":
        user.fill(dialog.input, str(folder := tmp_path / "out"))
    with user.answering("Cancel") as asked:
        user.click(dialog.ok)
    assert MISSES in asked[0] and contents(tmp_path) == before
    assert user.dialog() is dialog and not (dialog.is_waiting or dialog.message.text())
    with user.answering("Write anyway", "Close"):
        user.click(dialog.ok)
    assert snapshot(folder).id_of("<a>") == open_address(str(folder)).weights.rows - 1
    assert QApplication.activeModalWidget() is None and not user.sees_unsaved_mark


def test_a_batch_names_each_harm_and_its_answer_holds_for_that_preview_alone(user, make, tmp_path):
    folders = [make("bert"), make("chat")]
    for folder in folders:
        append(folder, "<a>", special=True)
    update(folders[1], CONFIG, own_marker="<a>")
    steps = [{"op": "rename", "old": "<a>", "new": "<b>"}, {"op": "add", "tokens": ["orld"], "single_word": False}]
    write(tmp_path, "r.json", {"version": 2, "steps": steps})
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.paste_into(dialog.recipe, str(tmp_path / "r.json"))
    user.paste_into(dialog.folders, str(folders[0]))
    with user.answering("Go on anyway"):
        user.click(dialog.preview)
    assert dialog.ok.isEnabled()
    user.paste_into(dialog.folders, "\n".join(map(str, folders)))
    with user.answering("Cancel") as asked:
        user.click(dialog.preview)
    assert SPLITS in asked[0] and MISSES in asked[0] and not dialog.ok.isEnabled()
    with user.answering("Go on anyway"):
        user.click(dialog.preview)
    user.click(dialog.ok)
    assert dialog.message.text() == "Wrote 2 folders." and read(folders[1], CONFIG)["own_marker"] == "<a>"
    assert all(snapshot(folder).id_of("orld") for folder in folders)


def test_a_marker_that_is_renamed_to_a_word_leaves_other_words_alone_with_no_question(user, make, judges):
    append(folder := make("bert"), "<a>")
    hello = judges.ids(folder, "hello")
    user.open(folder)
    rename(user, "<a>", "ell\n")
    user.press("Ctrl+S")
    assert snapshot(folder).table.by_content["ell"].single_word and judges.ids(folder, "hello") == hello


def test_a_range_of_words_leaves_other_words_alone(user, make, judges):
    before = judges.ids(folder := make("bert"), text := "shell1 hell12")
    user.open(folder)
    user.press("Ctrl+G")
    user.dialog()
    user.type("hell{n}\t0\t2\n")
    user.press("Ctrl+S")
    assert judges.ids(folder, "hell1")[1] == snapshot(folder).id_of("hell1") and judges.ids(folder, text) == before
