"""What has been typed is never lost or overtaken, whatever the user asks for next."""

import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.support import CONFIG, ROOT, contents, read, snapshot, update
from tests.workflows.holding_up import hold_up
from tokenizer_editor.app import document
from tokenizer_editor.gui.widgets import progress
from tokenizer_editor.gui.widgets.cells import TextDelegate
from tokenizer_editor.operations.flags import ChangeFlags


def test_a_token_typed_for_the_list_is_saved(user, make):
    user.open(folder := make("chat"))
    user.type_special("listed", "<sep>")
    user.press("Ctrl+S")
    assert snapshot(folder).listed == ["<sep>"] and not user.sees_unsaved_mark
    assert user.special("listed", token="<sep>") == "<sep>" and user.workspace.banner.text().startswith("Saved")


def test_a_click_on_another_box_while_suggestions_show_takes_the_typing_there(user, make):
    user.open(make("chat"))
    user.type_special("mask", "<mask_1")
    popup, other = user.focus(), user.workspace.preview.text
    assert popup.isWindow()
    # An open popup gets every click, wherever it is.
    place = popup.mapFromGlobal(other.mapToGlobal(other.rect().center()))
    QTest.mouseClick(popup, Qt.MouseButton.LeftButton, pos=place)
    user.rest()
    user.type("zz")
    assert "zz" in other.text() and "no token “<mask_1”" in user.workspace.roles.message.text()


def test_text_that_is_refused_stops_the_save(user, make):
    before = contents(folder := make("chat"))
    user.open(folder)
    user.click_token("<sep>", column=4)
    user.type_special("listed", "<nowhere>")
    user.tab("Settings")
    user.press("Ctrl+S")
    assert contents(folder) == before and user.sees_unsaved_mark and "been refused" in user.workspace.banner.text()
    assert "no token “<nowhere>”" in user.workspace.roles.message.text()
    user.click(user.workspace.roles.table.findChildren(QLineEdit)[-1])
    user.press("Escape", "Ctrl+S")
    assert snapshot(folder).table.by_content["<sep>"].lstrip


@pytest.mark.parametrize("asked", ["by the button", "from the menu"])
def test_a_template_typed_just_before_the_safe_fixes_holds(asked, user, make):
    update(folder := make("chat"), CONFIG, clean_up_tokenization_spaces=True)
    user.open(folder)
    user.tab("Chat template")
    user.paste_into(user.workspace.chat.template.editor, template := "{{ messages[0].content }}<|im_end|>")
    user.click(user.workspace.problems.fix_all) if asked == "by the button" else user.menu("Apply safe fixes")
    user.press("Ctrl+S")
    saved = read(folder, CONFIG)
    assert (saved["chat_template"], saved["clean_up_tokenization_spaces"]) == (template, False)
    assert user.workspace.chat.template.editor.text() == template


def test_what_is_typed_during_a_save_stays_unsaved_and_on_screen(user, make, monkeypatch):
    user.open(folder := make("chat"))
    user.tab("Chat template")
    editor, (writing, go_on) = user.workspace.chat.template.editor, hold_up(monkeypatch, document, "write_in_place")
    user.paste_into(editor, "first")
    with user.hurrying():
        user.press("Ctrl+S")
        user.wait(writing.is_set)
        QTest.keyClicks(editor, " and second")
    go_on.set()
    user.wait(
        lambda: (
            user.action("Undo").isEnabled()
            and user.sees_unsaved_mark
            and read(folder, CONFIG)["chat_template"] == "first"
        )
    )
    user.rest()
    assert editor.text() == "first and second"
    user.press("Ctrl+S")
    assert read(folder, CONFIG)["chat_template"] == "first and second" and not user.sees_unsaved_mark


def test_jobs_asked_for_in_a_hurry_happen_in_order(user, make, monkeypatch):
    user.open(folder := make("bert"))
    _, go_on = hold_up(monkeypatch, ChangeFlags, "edit")
    monkeypatch.setattr(progress, "PROGRESS_AFTER_MS", 10**9)
    with user.hurrying():
        user.click_token("[MASK]", column=4)
        user.click_token("[MASK]", column=5)
        user.press("Ctrl+S")
        user.click_token("[MASK]", column=6)
        assert not user.sees_unsaved_mark
    go_on.set()
    user.rest()
    saved = snapshot(folder).table.by_content["[MASK]"]
    assert (saved.lstrip, saved.rstrip, saved.single_word) == (True, True, False) and user.sees_unsaved_mark


def test_closing_waits_for_what_is_being_typed_and_then_asks(user, make):
    user.open(folder := make("bert"))
    user.tab("Settings")
    user.fill(user.setting("model_max_length"), "77")
    with user.answering("Save"):
        user.window.close()
    user.wait(lambda: not user.window.isVisible())
    assert read(folder, CONFIG)["model_max_length"] == 77


def test_no_work_runs_in_a_nested_event_loop():
    sources = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "editor").rglob("gui/**/*.py")}
    assert [name for name, text in sources.items() if re.search(r"\.exec\(|QEventLoop|processEvents", text)] == [
        "launch.py"
    ]


@pytest.mark.parametrize("table", ["tokens", "roles"])
def test_a_document_closes_with_a_refused_entry_still_in_its_cell(table, user, make):
    user.open(make("bert"))
    if table == "roles":
        user.type_special("pad", "<nowhere>")
    else:
        user.click_token("[MASK]", double=True)
        user.press("Ctrl+A", "Backspace")
    with user.answering("Discard"):
        user.press("Ctrl+W")
    user.wait(lambda: not user.window.findChildren(TextDelegate))
    assert user.window.start_page.isVisible()
