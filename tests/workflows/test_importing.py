"""Tables, encodings and the flags that new tokens get."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from tests.support import CONFIG, TOKENIZER, snapshot
from tokenizer_editor.gui.widgets import theme
from tokenizer_editor.snapshot.id_space import id_space

ROWS = [("Term", "Category", "Frequency"), ("Ménière", "disease", "3"), ("hell", "place", "12"), ("ALT", "enzyme", "7")]


def warnings(user):
    return {rule for rule, problem in user.problems().items() if problem.severity != "note" and not problem.inherited}


def test_an_excel_file_shows_its_columns_once_its_encoding_is_named(user, make, tmp_path):
    (sheet := tmp_path / "terms.csv").write_bytes("".join(",".join(row) + "\r\n" for row in ROWS).encode("cp1252"))
    user.open(make("bert"))
    dialog = user.workspace.token_actions.add()
    with user.answering(sheet):
        user.click(user.dialog().from_file)
    assert (
        "not UTF-8" in user.forecast().message.text()
        and "Encoding" in dialog.message.text()
        and not dialog.ok.isEnabled()
    )
    user.choose(dialog.sheet.encodings, "Western")
    assert dialog.sheet.table.source.headers == list(ROWS[0])
    assert user.column(user.forecast().table, 1) == ["Ménière", "hell", "ALT"]
    user.click_cell(dialog.sheet.table, 0, 1)
    user.click(dialog.sheet.has_header)
    assert user.column(user.forecast().table, 1) == ["Category", "disease", "place", "enzyme"]
    user.choose(dialog.sheet.encodings, "Central")
    assert user.column(user.forecast().table, 1)[0] == "Category"


@pytest.mark.parametrize("where", ["table", "dialog"])
def test_pasted_cells_give_one_column(where, user, make):
    user.open(make("bert"))
    QApplication.clipboard().setText("".join("\t".join(row[::-1]) + "\r\n" for row in ROWS))
    if where == "dialog":
        user.tool("Add")
        user.dialog()
    user.press("Ctrl+V")
    user.choose((dialog := user.forecast()).sheet.columns, "Term")
    user.click(dialog.ok)
    assert list(user.token_ids())[-3:] == ["Ménière", "hell", "ALT"] and not warnings(user)


@pytest.mark.parametrize("kind", ["bert", "word-level", "t5-style", "codegen2-style", "codereviewer-style"])
@pytest.mark.sampled(3)
def test_the_default_flags_bring_no_warning(kind, user, make):
    user.open(make(kind))
    user.tool("Add")
    dialog = user.dialog()
    user.type("<tool_call>\n<think>\n<|user|>\n[ENT]\nhell\nALT\nMetformin\ncovid-19")
    assert user.forecast().flags.boxes["special"].checkState() == Qt.CheckState.PartiallyChecked
    user.click(dialog.ok)
    user.press("Ctrl+G")
    user.dialog()
    user.type("<Loc{n}>\t0\t5\n")
    tokens = user.workspace.document.snapshot.table.by_content
    assert [tokens[name].special for name in ("<think>", "<|user|>", "hell", "<Loc0>")] == [False, True, False, True]
    assert warnings(user) <= {"ids-past-embeddings"}


def test_the_summary_says_which_tokens_get_which_ids(user, make):
    size = snapshot(folder := make("bert")).size
    user.open(folder)
    user.tool("Add")
    user.dialog()
    user.type("hello\nworld\nnew1\nnew2\n[MASK]")
    said = f"4 tokens to add: 2 get the new ids {size}–{size + 1}, and 2 keep their ids in the vocabulary."
    assert user.forecast().summary.text().startswith(f"{said} 1 is skipped.")


def test_a_token_matched_through_the_normalizer_is_marked_and_leads_to_its_row(user, make):
    user.open(make("bert"))
    user.tool("Add")
    dialog = user.dialog()
    user.type("ELL")
    user.forecast()
    for flag in ("single_word", "normalized"):
        user.click(dialog.flags.boxes[flag])
    user.click(dialog.ok)
    user.fill((preview := user.workspace.preview).text, "hello")
    place = [piece.lower() for piece in user.pieces()].index("ell")
    picture = preview.text.viewport().grab().toImage()
    assert QColor(theme.colours().added_tint).rgb() in {picture.pixel(x, 8) for x in range(80)}
    user.click_token("[MASK]")
    user.click_cell(preview.pieces, place, 0)
    assert user.workspace.selected_token == "ELL"


def test_the_range_dialog_opens_on_the_next_stretch_with_the_first_free_id(user, make):
    size = snapshot(folder := make("t5-style")).size
    (folder / TOKENIZER).unlink()
    user.open(folder / CONFIG)
    user.press("Ctrl+G")
    dialog = user.forecast()
    assert user.column(dialog.table, 1)[0] == "<extra_id_100>" and dialog.first_id.input.text() == str(size)
    user.click(dialog.ok)
    assert user.token_ids()["<extra_id_109>"] == size + 9


def test_a_sparse_sheet_loses_no_row(user, make):
    user.open(make("bert"))
    QApplication.clipboard().setText("aspirin\t\nibuprofen\t\nmetformin\tnote\ninsulin\t\n")
    user.press("Ctrl+V")
    assert user.column(user.forecast().table, 1) == ["aspirin", "ibuprofen", "metformin", "insulin"]


def test_words_that_would_get_worse_are_named_and_spaces_are_trimmed_only_when_asked(user, make):
    user.open(make("codegen2-style"))
    QApplication.clipboard().setText("Term\tn\nthe \t1\nzebra\t2\n")
    user.press("Ctrl+V")
    dialog = user.forecast()
    assert user.column(dialog.table, 1) == ["the␣", "zebra"]
    user.click(dialog.sheet.trims)
    assert user.column(user.forecast().table, 1) == ["the", "zebra"]
    assert dialog.message.text().startswith("The vocabulary has “the” as one token")


def test_every_caution_is_told_and_one_tick_leaves_out_the_words_that_get_worse(user, make):
    user.open(make("codegen2-style"))
    QApplication.clipboard().setText("the\nMénière\nzebra\n stent")
    user.press("Ctrl+V")
    dialog = user.forecast()
    assert user.column(dialog.table, 3) == ["gets worse", "gets worse", "new", "new"]
    said = dialog.message.text()
    assert "“Ménière” would decode wrongly" in said and "has “the” as one token" in said and "“␣stent” starts" in said
    user.click(dialog.leaves_out)
    assert user.column(user.forecast().table, 1) == ["zebra", "␣stent"] and dialog.leaves_out.isVisible()
    user.click(dialog.ok)
    added = user.token_ids()
    assert list(added)[-2:] == ["zebra", "␣stent"] and not {"the", "Ménière"} & set(added)
    assert warnings(user) == {"ids-past-embeddings"}


def test_a_range_that_a_claim_cuts_is_named_as_parts(make):
    before = snapshot(make("t5-style"))
    parts = id_space(before, before, [before.id_of("<extra_id_50>")])[-4:-1]
    assert [part.name.partition("<")[0] for part in parts] == ["part of ", "to be added", "part of "]
