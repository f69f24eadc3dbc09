"""The table as a spreadsheet: ids that are typed or dragged, pasted rows and columns, and filling down."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

import tokenizer_editor
from tests.support import CONFIG, TOKENIZER, snapshot, write
from tests.weights.rows import rows_by_token, small_model
from tests.workflows.test_with_the_model import read_summary
from tokenizer_editor.gui.widgets.prompts import open_with_tables

SHIFT, LSTRIP = Qt.KeyboardModifier.ShiftModifier, 4


@pytest.fixture
def model(user, tmp_path):
    user.open(folder := small_model(tmp_path / "model"))
    return folder


def last(user, number=3):
    return "".join(list(user.token_ids())[-number:])


def select(user, first, other, column=1):
    user.click_token(first, column)
    user.click_token(other, column, modifier=SHIFT)


def accept(user):
    """Returns the changes that the dialog showed."""
    dialog = user.forecast()
    shown = list(zip(user.column(dialog.table, 1), user.column(dialog.table, 2), strict=True))
    user.click(dialog.ok)
    return shown


def test_a_typed_id_shows_what_shifts_and_the_rows_follow(user, model):
    rows, first = rows_by_token(model), user.token_ids()["<a>"]
    user.click_token("<c>", 0, double=True)
    user.type(f"{first}\n")
    assert user.forecast().summary.text() == "This moves 3 tokens." and last(user) == "<a><b><c>"
    accept(user)
    user.press("Ctrl+S")
    user.wait(user.dialog().ok.isEnabled)
    user.click(user.dialog().ok)
    read_summary(user)
    assert snapshot(model).id_of("<c>") == first and rows_by_token(model) == rows


def test_rows_are_dragged(user, model):
    table = user.workspace.tokens.table
    user.click_token("<a>")
    start = table.visualRect(table.currentIndex()).center()
    end = start + QPoint(0, table.rowHeight(0) * 3 // 2)
    QTest.mousePress(table.viewport(), Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(table.viewport(), end)
    QTest.mouseRelease(table.viewport(), Qt.MouseButton.LeftButton, pos=end)
    assert accept(user) == [("<b>", "moves"), ("<a>", "moves")] and last(user) == "<b><a><c>"


def test_two_are_swapped_and_a_selection_is_sorted(user, model):
    select(user, "<a>", "<b>")
    user.menu("Swap ids")
    accept(user)
    assert last(user) == "<b><a><c>"
    select(user, "<b>", "<c>")
    user.menu("Sort ids by name")
    accept(user)
    assert last(user) == "<a><b><c>"


@pytest.mark.parametrize("way", ["with the header", "without it", "from a file"])
def test_copied_rows_come_back_renamed_and_reflagged_as_one_step(way, user, model, tmp_path):
    before = user.token_ids()
    select(user, "<a>", "<c>")
    user.press("Ctrl+C")
    header, a, b, c = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    a[1], b[header.index("lstrip")] = "<x>", "TRUE"
    text = "\n".join(map("\t".join, [header, a, b, c][way == "without it" :]))
    if way == "from a file":
        (path := tmp_path / "table.tsv").write_text(text)
        with user.answering(path, lambda _: None):
            user.menu("Update from table")
    else:
        QApplication.clipboard().setText(text)
        user.press("Ctrl+V")
    assert accept(user) == [("<x>", "was <a>"), ("<b>", "lstrip on")] and user.token_ids()["<x>"] == before["<a>"]
    user.press("Ctrl+Z")
    assert user.token_ids() == before and not user.sees_unsaved_mark


def test_rows_that_come_straight_from_another_tokenizer_are_added(user, model, tmp_path):
    select(user, "<a>", "<b>")
    user.press("Ctrl+C")
    with tokenizer_editor.open(model) as editor:
        editor.replace("<", "<x")
        editor.export(tmp_path / "other", weights=True)
    user.open(tmp_path / "other")
    user.click_token("<xa>")
    user.press("Ctrl+V")
    user.click(user.forecast().ok)
    assert last(user, 5) == "<xa><xb><xc><a><b>"


def test_a_column_is_pasted_over_the_selection_and_names_fill_down(user, model):
    select(user, "<a>", "<b>")
    QApplication.clipboard().setText("<t08>\r\n<u>\r\n")
    user.press("Ctrl+V")
    accept(user)
    assert last(user) == "<t08><u><c>"
    select(user, "<t08>", "<c>")
    user.press("Ctrl+D")
    accept(user)
    assert last(user) == "<t08><t09><t10>"


def test_a_flag_fills_down(user, model):
    user.click_token("<a>", LSTRIP)
    user.click_token("<b>", LSTRIP, modifier=SHIFT)
    user.press("Ctrl+D")
    assert [token.lstrip for token in user.workspace.document.snapshot.table.tokens[-3:]] == [True, True, False]


def test_a_name_in_braces_becomes_a_counter_and_the_family_is_one_range(user, model):
    user.press("Ctrl+G")
    dialog = user.dialog()
    user.fill(dialog.pattern, "<|s{m}_{n:03}|>")
    assert "{m} has no values yet" in user.forecast().message.text()
    user.type("\t0..3")
    user.click(user.forecast().ok)
    user.click_token("<|s3_009|>")
    user.menu("Edit range")
    user.dialog()
    user.type("\t0..4")
    user.click(user.forecast().ok)
    assert user.workspace.document.snapshot.table.runs[-1].label() == "<|s{0..4}_000..009|>"


def test_pasted_examples_fill_in_the_pattern(user, model):
    user.press("Ctrl+G")
    user.paste_into((dialog := user.dialog()).pattern, "<loc0000>\n<loc0001>\n<loc0099>")
    assert [each.text() for each in (dialog.pattern, dialog.first, dialog.last)] == ["<loc{n:04}>", "0", "99"]


def test_extra_ids_grows_the_sentinels_and_can_lay_them_out_anew(user, make):
    user.open(make("t5-style"))
    before = user.token_ids()
    user.tab("Settings")
    user.press("Ctrl+F")
    user.type("extra")
    assert not user.setting("model_max_length").isVisible()
    user.fill(user.setting("extra_ids"), "200\n")
    assert len(user.workspace.document.snapshot.table.tokens) == len(before) + 100
    assert list(user.problems()) == ["ids-past-embeddings"]
    user.click(user.workspace.settings.rows["extra_ids"].renumber)
    accept(user)
    user.tab("Added tokens")
    assert last(user, 2) == "<extra_id_1><extra_id_0>"


def test_a_config_that_only_counts_its_sentinels_shows_them_and_its_range_opens_on_them(user, tmp_path):
    write(tmp_path, CONFIG, {"tokenizer_class": "T5Tokenizer", "extra_ids": 100})
    user.open(tmp_path / CONFIG)
    assert "<extra_id_99>" in user.column(user.workspace.tokens.table, 1)
    select(user, "<extra_id_99>", "<extra_id_98>")
    user.press("Ctrl+C", "Ctrl+V")
    assert "\n\t<extra_id_99>" in QApplication.clipboard().text() and "has no id yet" in user.forecast().message.text()
    user.press("Escape", "Ctrl+G")
    user.let_background_finish()
    dialog = user.forecast()
    assert dialog.pattern.text() == "<extra_id_{n}>" and {dialog.first.text(), dialog.last.text()} == {"0", "99"}


def test_a_small_screen_shows_twenty_rows_and_a_double_click_is_answered(user, make):
    del user.window.preferences.folded["panes"]
    user.window.resize(1320, 730)
    user.open(make("t5-style"))
    table = user.workspace.tokens.table
    assert table.viewport().height() // table.rowHeight(0) >= 20
    user.click_token("<extra_id_99>", 8, double=True)
    QTest.mouseRelease(table.viewport(), Qt.MouseButton.LeftButton)
    assert "no problem" in QToolTip.text()


def test_a_double_click_on_a_folded_ranges_ids_unfolds_it(user, make):
    user.open(make("t5-style"))
    panel = user.workspace.tokens
    user.click(panel.grouped)
    user.click_cell(panel.table, 3, 0, double=True)
    QTest.mouseRelease(
        panel.table.viewport(), Qt.MouseButton.LeftButton, pos=panel.table.visualRect(panel.model.index(3, 0)).center()
    )
    assert len(panel.model.rows) == 104


def test_export_proposes_a_folder_beside_a_lone_file(user, make, tmp_path):
    (tmp_path / "downloads").mkdir()
    user.open((make("bert") / TOKENIZER).rename(tmp_path / "downloads" / TOKENIZER))
    user.tool("Export")
    assert user.dialog().input.text() == str(tmp_path / "downloads" / "tokenizer-edited")


def test_a_cut_off_copy_offers_its_model(user, make, monkeypatch):
    asked, folder = [], make("bert")
    monkeypatch.setattr(
        "tokenizer_editor.gui.shell.document_stack.open_with_tables",
        lambda address, *rest: asked.append(address) or open_with_tables(str(folder), *rest),
    )
    QApplication.clipboard().setText("owner/model\nraw\n" + (make("t5-style") / CONFIG).read_text()[:2000])
    with user.answering("Open it from the Hub"):
        user.press("Ctrl+Shift+V")
    user.wait(lambda: user.workspace)
    assert asked == ["hf://owner/model"]
