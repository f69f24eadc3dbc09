"""Tables, encodings and the flags that new tokens get."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication
from tokenizers import Tokenizer

from tests.support import CONFIG, TOKENIZER, snapshot
from tokenizer_editor.core.schema.token import FLAG_HEADERS
from tokenizer_editor.core.snapshot.id_space import id_space
from tokenizer_editor.gui.widgets import theme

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
    # A Unigram decoder loses the spaces around any added word, whatever its flags.
    is_unigram = user.workspace.document.snapshot.vocabulary.kind == "Unigram"
    assert warnings(user) <= {"ids-past-embeddings", *["token-gains-spaces"] * is_unigram}


def test_the_summary_says_which_tokens_get_which_ids(user, make):
    size = snapshot(folder := make("bert")).size
    user.open(folder)
    user.tool("Add")
    dialog = user.dialog()
    user.type("hello\nworld\nnew1\nnew2\n[MASK]")
    assert user.forecast().summary.text() == f"2 tokens to add: they get the new ids {size}–{size + 1}. 3 are skipped."
    user.click(dialog.flags.boxes["lstrip"])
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


def test_spaces_are_trimmed_only_when_asked(user, make):
    user.open(make("codegen2-style"))
    QApplication.clipboard().setText("Term\tn\nthe \t1\nzebra\t2\n")
    user.press("Ctrl+V")
    dialog = user.forecast()
    assert user.column(dialog.table, 1) == ["the␣", "zebra"]
    user.click(dialog.sheet.trims)
    assert user.column(user.forecast().table, 1) == ["the", "zebra"]


def test_each_word_goes_in_as_it_does_no_harm_and_the_banner_lists_the_entries(user, make, judges):
    the = judges.ids(folder := make("codegen2-style"), text := "see the consistent")
    user.open(folder)
    QApplication.clipboard().setText("the\nMüller\nstent")
    user.press("Ctrl+V")
    dialog = user.forecast()
    assert user.column(dialog.table, 3) == ["skipped: is one entry", "becomes a base entry", "new"]
    assert user.column(dialog.table, 2) == ["", "", FLAG_HEADERS["single_word"]] and not dialog.message.text()
    assert "1 word would not decode as an added token" in dialog.summary.text()
    user.click(dialog.ok)
    said = user.workspace.banner.text()
    assert "“␣Müller”" in said.partition("the base vocabulary gains")[2] and "Skipped “the”" in said
    assert {"the", "Müller", "stent"} & set(user.token_ids()) == {"stent"}
    with user.answering("Close"):
        user.press("Ctrl+S")
    assert judges.ids(folder, text) == the and len(name := judges.ids(folder, " Müller")) == 1
    assert Tokenizer.from_file(str(folder / TOKENIZER)).decode(name) == " Müller"


def test_words_that_are_given_a_flag_are_added_tokens_and_every_caution_is_told(user, make):
    user.open(make("codegen2-style"))
    QApplication.clipboard().setText("the\nMénière\nzebra\n stent")
    user.press("Ctrl+V")
    user.click(user.forecast().flags.boxes["rstrip"])
    assert user.column(user.forecast().table, 3) == ["new"] * 4
    said = user.dialog().message.text()
    assert "“Ménière” would decode wrongly" in said and "has “the” as one token" in said and "“␣stent” starts" in said


def test_a_range_that_a_claim_cuts_is_named_as_parts(make):
    before = snapshot(make("t5-style"))
    parts = id_space(before, before, before.embedding_rows, [before.id_of("<extra_id_50>")])[-4:-1]
    assert [part.name.partition("<")[0] for part in parts] == ["part of ", "to be added", "part of "]
