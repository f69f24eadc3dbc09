import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.checks.cases import CASES
from tests.support import CHATML, CONFIG, TOKENIZER, V4_PYTHON, snapshot, update
from tokenizer_editor.operations.adding import AddTokens


def spoilt(make, name):
    _, kind, spoil = CASES[name]
    spoil(folder := make(kind))
    return folder


def test_a_piece_leads_to_its_row_and_an_entry_becomes_an_added_token(user, make):
    user.open(make("codegen2-style"))
    user.fill(user.workspace.preview.text, "<eom> the")
    user.settle()
    user.click_cell(user.workspace.preview.pieces, 0, 0)
    assert [token.content for token in user.workspace.tokens.selected_tokens()] == ["<eom>"]
    user.click_cell(user.workspace.preview.pieces, 1, 0)
    vocabulary = user.workspace.vocabulary
    user.wait(lambda: vocabulary.table.selected() == ["Ġthe"])
    user.fill(vocabulary.search, " the")
    user.wait(lambda: user.column(vocabulary.table, 2)[:1] == ["␣the"])
    user.fill(vocabulary.search, "65")
    user.wait(lambda: user.column(vocabulary.table, 0)[:1] == ["65"])
    user.click_cell(vocabulary.table, 0, 1)
    user.click(vocabulary.promote)
    assert 65 in user.token_ids().values()


def test_the_id_strip_explains_and_selects(user, make):
    user.open(make("t5-style"))
    strip = user.workspace.ids.strip
    user.wait(lambda: strip.stretches)
    assert "<extra_id_99..0>" in strip.stretches[2].explain()
    QTest.mouseClick(strip, Qt.MouseButton.LeftButton, pos=strip.boxes()[2].center().toPoint())
    assert len(user.workspace.tokens.selected_tokens()) == 100


def test_a_problem_leads_to_its_row_and_its_fix_can_be_undone(user, make):
    user.open(spoilt(make, "id_gap"))
    panel, written = user.workspace.problems, user.token_ids()["<a>"]
    assert user.problems()["id-gap"].inherited
    assert user.column(user.workspace.tokens.table, 8)[-1].startswith(f"written {written}, loads as {written - 2}")
    user.select_problem("id-gap")
    user.click(panel.go)
    assert [token.content for token in user.workspace.tokens.selected_tokens()] == ["<a>"]
    user.click(panel.fix)
    assert user.problems() == {} and f"<|unused_{written - 1}|>" in user.token_ids()
    user.tool("Undo")
    assert "id-gap" in user.problems()
    assert not panel.fix_all.isEnabled()  # The fix changes the id that the token loads with.


def test_a_new_problem_is_told_from_an_inherited_one_and_an_error_blocks_the_save(user, make):
    update(folder := make("chat"), "config.json", eos_token_id=5)
    user.open(folder)
    user.workspace.tokens.apply(AddTokens(tokens=["Müller"], single_word=True))
    inherited = {rule: problem.inherited for rule, problem in user.problems().items()}
    assert inherited == {"token-decodes-differently": False, "model-config-id": True}
    assert [text.split()[0] for text in user.column(user.workspace.problems.table, 0)] == ["new", "warning:"]
    with user.answering("Cancel") as texts:
        user.press("Ctrl+S")
    assert "Müller" in texts[0] and snapshot(folder).id_of("Müller") is None


def test_loaders_side_by_side_mark_where_they_part(user, make):
    user.open(spoilt(make, "class_changes_tokenization"))
    preview = user.workspace.preview
    user.fill(preview.text, "hello world!")
    user.settle()
    assert "gives other ids" in preview.message.text()
    user.choose(preview.beside, "tokenizers")
    user.settle()
    assert user.column(preview.pieces, 2) == ["", "", "≠", "≠", ""] and user.column(preview.pieces, 3)[2] == "[UNK]"


@pytest.mark.v4
def test_the_users_own_python_joins_the_preview_and_the_save(user, make):
    user.open(make("bert"))
    with user.answering(lambda _: user.type(f"{V4_PYTHON}\n")):
        user.menu("Training environment")
    user.choose((preview := user.workspace.preview).beside, "your Python")
    user.settle()  # The arrow keys pass another choice, whose result can still be on screen.
    user.wait(lambda: preview.result.other)
    assert preview.result.other.loader.startswith("transformers 4")
    user.press("Ctrl+S")
    assert "transformers 4" in user.workspace.banner.text()


def test_the_preview_survives_an_abort_and_recovers_on_undo(user, make):
    user.open(make("bert"))
    user.tab("Settings")
    user.click(user.workspace.preview.stored)
    user.click(user.setting("padding"))
    user.fill(user.setting("padding.strategy"), "4000000000\n")
    user.wait(lambda: "aborted" in user.workspace.preview.message.text())
    user.tool("Undo")
    assert user.pieces()[0] == "[CLS]" and not user.workspace.preview.message.text()


def test_the_preview_survives_a_panic_and_recovers_on_undo(user, make):
    user.open(make("chat"))
    user.click_token("<eom>", column=5)
    user.tool("Add")
    dialog = user.dialog()
    user.type(r"\n")
    user.click(dialog.flags.boxes["lstrip"])
    user.click(dialog.flags.boxes["normalized"])
    user.click(dialog.ok)
    user.paste_into(user.workspace.preview.text, "<eom>\n\nx")
    user.wait(lambda: "panicked" in user.workspace.preview.message.text())
    user.tool("Undo")
    assert user.pieces() == ["<eom>", "x"]


def test_a_folder_that_no_loader_takes_still_opens(user, make):
    update(folder := make("bert"), TOKENIZER, decoder={"type": "Nothing"})
    user.open(folder)
    assert "cannot load" in user.workspace.preview.message.text() and len(user.token_ids()) == 5


def test_preview_text_past_the_limit_is_refused(user, make):
    user.open(make("bert"))
    user.paste_into(user.workspace.preview.text, "a" * 1_000_001)
    assert "the preview takes 1,000,000" in user.workspace.preview.message.text()


def test_compare_bring_over_and_measure(user, make, cli, tmp_path):
    other = make("chat")
    cli("rename", other, "<sep>", "<cut>", "--in-place")
    user.open(make("codegen2-style"))
    user.tab("Compare")
    panel = user.workspace.compare
    with user.answering(other):
        user.click(panel.choose)
    user.wait(lambda: user.column(panel.table, 2)[:2] == ["<cut> → <sep>", "<|im_start|>"])
    user.click_cell(panel.table, 1, 2)
    user.click(panel.bring)
    assert user.workspace.document.snapshot.table.by_content["<|im_start|>"].special
    user.choose(panel.against, "the saved state")
    user.click(panel.side_by_side)
    user.fill(user.workspace.preview.text, "<|im_start|>")
    user.settle()
    assert user.workspace.preview.count.text().startswith("1 token ≠")
    (tmp_path / "text.txt").write_text("the\n<|im_start|>a<|im_start|>\n")
    with user.answering(tmp_path / "text.txt"):
        user.click(panel.measure)
    user.wait(lambda: user.workspace.corpus.is_settled)
    changes = user.workspace.corpus.changes
    assert changes.isVisible() and "1 of 2 documents changed" in changes.hint.text()
    assert [user.column(changes.table, place) for place in (0, 3)] == [["2"], ["3"]]


def test_a_problem_that_names_no_token_is_new_until_it_is_saved(user, make):
    update(folder := make("chat"), CONFIG, chat_template="{{ bos_token }}" + CHATML)
    user.open(folder)
    user.tab("Special tokens")
    user.click_special("bos", "starts")
    assert not user.problems()["double-bos"].inherited
    user.press("Ctrl+S")
    user.wait(lambda: user.problems()["double-bos"].inherited)
