"""The Files tab as an editor."""

import json

import pytest
from PySide6.QtWidgets import QApplication

from tests.support import CONFIG, TOKENIZER, contents, read
from tests.workflows.holding_up import hold_up
from tokenizer_editor.gui.files import panel as files_panel


def show(user, name):
    user.tab("Files")
    user.let_background_finish()
    panel = user.workspace.files
    names = [each.removesuffix(" •") for each in user.column(panel.table, 0)]
    user.click_cell(panel.table, names.index(name), 0)
    user.let_background_finish()
    return panel


def type_over(user, old, new):
    user.paste_into(user.workspace.files.search.input, old)
    user.let_background_finish()
    user.press("Escape")
    user.type(new)


def test_typed_text_is_one_step_that_reaches_every_file(user, make, judges):
    before = contents(folder := make("chat"))
    user.open(folder)
    show(user, TOKENIZER)
    type_over(user, "im_end", "eot")
    type_over(user, "<sep>", "<cut>")
    user.press("Ctrl+Return")
    assert {"<|eot|>", "<cut>"} < user.workspace.document.snapshot.table.by_content.keys()
    user.let_background_finish()
    user.press("Ctrl+Z")
    assert not user.sees_unsaved_mark
    user.menu("Redo")
    user.press("Ctrl+S")
    assert contents(folder)[CONFIG] == before[CONFIG].replace(b"im_end", b"eot").replace(b"<sep>", b"<cut>")
    judges.assert_agree(folder)


def test_an_error_is_marked_at_its_line_and_stops_a_save(user, make):
    before = contents(folder := make("bert"))
    user.open(folder)
    panel = show(user, CONFIG)
    type_over(user, "64", "sixty")
    user.wait(panel.message.text)
    assert b"model_max_length" in before[CONFIG].splitlines()[panel.editor.error_line - 1]
    user.press("Ctrl+S")
    assert contents(folder) == before and b"sixty" in panel.editor.buffer.data
    with user.answering("Cancel") as texts:
        user.press("Ctrl+W")
    assert "unsaved changes" in texts[0]
    user.press("Escape")
    assert b"sixty" in panel.editor.buffer.data
    user.click(panel.revert)
    user.wait(lambda: not (panel.message.text() or user.workspace.banner.text()))
    assert panel.editor.buffer.content() == before[CONFIG] and not user.sees_unsaved_mark


def test_saving_takes_what_is_typed_and_keeps_the_line_ends(user, make):
    path = (folder := make("bert")) / CONFIG
    path.write_bytes(before := path.read_bytes().replace(b"\n", b"\r\n"))
    user.open(folder)
    show(user, CONFIG)
    type_over(user, "64", '32,\n\t"mine": 1')
    user.press("Ctrl+S")
    assert path.read_bytes() == before.replace(b"64", b'32,\r\n    "mine": 1')


@pytest.mark.parametrize("indent", [None, 2])
def test_typing_far_into_a_large_file_changes_only_that(indent, user, make):
    value = read(folder := make("bert"), CONFIG) | {"notes": [f"né {n} \u2028 😀" for n in range(30_000)]}
    (folder / CONFIG).write_bytes(before := json.dumps(value, indent=indent, ensure_ascii=False).encode())
    user.open(folder)
    panel = show(user, CONFIG)
    type_over(user, "né 29000", "x")
    user.press("Right", "Right", "Right", "Delete", "Ctrl+Home", "Ctrl+A", "Ctrl+C")
    typed = before.replace("né 29000 \u2028 😀".encode(), "x \u2028 ".encode())
    assert len(panel.editor.toPlainText()) < 50_000 and QApplication.clipboard().text().encode() == typed
    user.press("Ctrl+S")
    assert (folder / CONFIG).read_bytes() == typed


def test_a_file_that_does_not_parse_opens_at_its_line_and_is_mended(user, make):
    before = contents(folder := make("bert"))
    (folder / CONFIG).write_bytes(before[CONFIG].replace(b"64,", b"64"))
    user.start_opening(folder)
    user.let_background_finish()
    panel = user.workspace.files
    assert panel.isVisible() and panel.editor.error_line == panel.editor.buffer.line_at(panel.editor.selection[1])
    assert not user.action("Save").isEnabled()
    type_over(user, "64", "64,")
    user.press("Ctrl+Return")
    user.wait(lambda: user.workspace.files is not panel)
    assert user.pieces()[0] == "[CLS]" and user.sees_unsaved_mark
    user.press("Ctrl+S")
    assert contents(folder) == before


def test_a_binary_model_says_where_it_is_edited(user, make):
    user.open(make("t5-spm"))
    assert "under Vocabulary" in show(user, "spiece.model").editor.placeholderText()


def test_a_file_that_is_being_read_does_not_show_the_last_ones_text(user, make, monkeypatch):
    user.open(folder := make("bert"))
    panel = show(user, CONFIG)
    _, go_on = hold_up(monkeypatch, files_panel, "Buffer")
    user.click_cell(panel.table, user.column(panel.table, 0).index(TOKENIZER), 0)
    assert not panel.editor.toPlainText() and panel.editor.isReadOnly()
    go_on.set()
    user.let_background_finish()
    assert (folder / TOKENIZER).read_text("utf-8").startswith(panel.editor.toPlainText()) and panel.editor.top == 0


def test_the_text_has_the_unsaved_edits_and_its_place_outlasts_an_undo(user, make):
    user.open(make("bert"))
    user.click_token("[MASK]", column=4)
    panel = show(user, CONFIG)
    assert '"lstrip": true' in panel.editor.toPlainText() and f"{CONFIG} •" in user.column(panel.table, 0)
    user.click(panel.copy)
    assert QApplication.clipboard().text().encode() == user.workspace.document.snapshot.contents()[CONFIG]
    user.click(panel.editor)
    user.press("PgDown")
    top = panel.editor.top
    user.press("Ctrl+Z")
    user.let_background_finish()
    assert panel.state.text() == "It has no unsaved edits." and panel.editor.top == top > 0


def test_a_byte_that_is_no_text_has_to_be_typed_over(user, make):
    path = (folder := make("bert")) / "vocab.txt"
    path.write_bytes((before := path.read_bytes()).replace(b"hello", b"h\xe9llo"))
    user.open(folder)
    panel = show(user, "vocab.txt")
    type_over(user, "world", "worlds")
    user.press("Ctrl+Return")
    assert "UTF-8" in panel.message.text()
    type_over(user, "\\xe9", "e")
    type_over(user, "worlds", "world")
    user.press("Ctrl+S")
    assert path.read_bytes() == before
