import sys

import pytest

from tests.serving.folders import make_folder
from tests.serving.gguf_files import IDS, ROWS, TOKENS, USER_DEFINED, differing, stored, write_gguf
from tests.serving.runtimes import llama_ids
from tests.support import CONFIG, LLAMA_CPP, TOKENIZER, TORCH_PYTHON, append, read, update, write
from tokenizer_editor.features.gguf.file import GgufFile
from tokenizer_editor.features.gguf.snapshot import GgufSnapshot
from tokenizer_editor.gui.live import recovery
from tokenizer_editor.gui.shell.preferences import Preferences
from tokenizer_editor.storage import backups

MISSES = "llama-cpp-misses-token"


@pytest.fixture
def llama(tmp_path):
    update(folder := make_folder("llama", tmp_path / "llama", is_real=False), "config.json", vocab_size=610)
    return folder


def say_where(user, *targets, llama_cpp=None):
    user.click(user.workspace.problems.serving)
    dialog = user.dialog()
    for target in targets:
        user.click(dialog.ticks[target])
    if llama_cpp:
        user.fill(dialog.folder, str(llama_cpp))
    user.click(dialog.ok)
    return dialog


def export_to(user, path, typed=None):
    user.fill(user.dialog().input, str(typed or path))
    user.click(user.dialog().ok)
    user.wait(lambda: user.workspace.document.source.address == str(path))
    user.wait(lambda: user.dialog().windowTitle() == "Exported")
    summary = user.dialog().details.toPlainText()
    user.click(user.dialog().ok)
    return summary


def test_ticking_a_target_shows_its_problems_and_their_fix_reaches_the_disk(user, llama):
    append(llama, "<tool>", only=TOKENIZER)
    user.open(llama)
    assert MISSES not in user.problems()
    say_where(user, "llama.cpp", "vllm")
    assert user.problems()[MISSES].inherited and user.problems()["vllm-stop-ids"].inherited
    panel = user.workspace.problems
    assert panel.serving.text() == "Target: llama.cpp +1" and Preferences.load().targets == ["llama.cpp", "vllm"]
    user.select_problem(MISSES)
    assert "“<tool>” is id 600" in panel.details.toPlainText() and "b9222" in panel.details.toPlainText()
    user.click(panel.fix_all)
    assert MISSES not in user.problems()
    user.tool("Export")
    export_to(user, out := llama.with_name("out"))
    assert read(out, "added_tokens.json") == {"<tool>": 600}
    say_where(user, "llama.cpp", "vllm")
    assert "vllm-stop-ids" not in user.problems() and panel.serving.text() == "Where it will run…"


def test_a_folder_with_no_llama_cpp_in_it_is_refused_in_the_dialog(user, llama, tmp_path):
    user.open(llama)
    dialog = say_where(user, llama_cpp=tmp_path)
    user.wait(lambda: "no llama-tokenize" in dialog.message.text())
    user.click(dialog.environment)
    user.fill(user.dialog().input, sys.executable)
    user.click(user.dialog().ok)
    user.wait(lambda: Preferences.load().python == sys.executable)
    assert user.dialog() is dialog and dialog.folder.text() == str(tmp_path)
    assert dialog.python.text() == sys.executable and not dialog.message.text()
    user.click(dialog.cancel)
    user.choose(user.workspace.preview.beside, "llama.cpp")
    user.settle()
    assert "Where it will run" in user.workspace.preview.message.text() and Preferences.load().llama_cpp is None


@pytest.mark.llama_cpp
def test_llama_cpp_stands_beside_transformers_with_the_differences_marked(user, llama):
    user.window.preferences.python = TORCH_PYTHON
    (llama / "chat_template.jinja").write_text("{% for m in messages %}<s>{{ m.content }} </s> {% endfor %}")
    append(llama, "<tool>", only=TOKENIZER, special=True)
    user.open(llama)
    say_where(user, llama_cpp=LLAMA_CPP)
    preview = user.workspace.preview
    user.wait(lambda: user.workspace.document.serving.server)
    user.fill(preview.text, "<tool>")
    user.choose(preview.beside, "llama.cpp")
    user.settle()
    assert "does not find “<tool>”" in " ".join(each.message for each in user.workspace.live_problems.problems)
    user.wait(lambda: preview.result and preview.result.other)
    assert "≠" in user.column(preview.pieces, 2) and "600" in user.column(preview.pieces, 1)
    assert "600" not in user.column(preview.pieces, 4)
    user.click(preview.stored)
    user.settle()
    assert "neither pads nor truncates" in preview.message.text() and user.pieces()[-1] == "<tool>"
    listed = [row for row in user.column(user.workspace.problems.table, 0) if "gives other ids" in row]
    assert any(row.endswith("a chat") for row in listed) and not any(row.endswith(".json") for row in listed)
    table = user.workspace.problems.table
    user.choose(preview.beside, "nothing")
    user.click_cell(table, next(i for i, row in enumerate(user.column(table, 0)) if row.endswith("a chat")), 0)
    user.click(user.workspace.problems.go)
    user.wait(lambda: preview.result and preview.result.other)
    assert "</s>" in preview.text.text() and "≠" in user.column(preview.pieces, 2)
    user.press("Ctrl+Z")
    assert preview.text.text() == "<tool>"
    rows = user.column(table, 0)
    user.click_cell(table, next(i for i, row in enumerate(rows) if "other ids" in row and "<tool>" in row), 0)
    user.click(user.workspace.problems.go)
    assert preview.text.text() == "a <tool> b"


@pytest.mark.llama_cpp
@pytest.mark.hub
def test_a_piece_that_llama_cpp_only_spells_otherwise_is_not_marked(user, tmp_path):
    user.window.preferences.python = TORCH_PYTHON
    user.open(make_folder("bert", tmp_path / "bert", is_real=True))
    say_where(user, llama_cpp=LLAMA_CPP)
    user.wait(lambda: user.workspace.document.serving.server)
    preview = user.workspace.preview
    user.fill(preview.text, "plain tokens")
    user.choose(preview.beside, "llama.cpp")
    user.settle()
    user.wait(lambda: preview.result and preview.result.other)
    assert user.column(preview.pieces, 3) == ["[CLS]", "▁plain", "▁token", "s", "[SEP]"]
    assert set(user.column(preview.pieces, 2)) == {""} and preview.count.text() == "5 tokens = 5 beside"


def test_a_gguf_is_edited_in_the_tables_and_exported_as_a_new_file(user, tmp_path):
    user.open(old := write_gguf(tmp_path / "tiny.gguf"))
    assert user.token_ids()["<|im_end|>"] == IDS["<|im_end|>"] and user.window.facts.text().startswith("GGUF")
    preview = user.workspace.preview
    assert not preview.stored.isVisible() and not preview.modes.isTabVisible(1)
    user.click_token("<|im_end|>", double=True)
    user.press("Ctrl+A")
    user.type("<|done|>\n")
    user.wait(lambda: "now has a stop id for “<|done|>”" in user.workspace.banner.text())
    user.tab("Special tokens")
    user.let_background_finish()
    user.click_special("end of turn", "stops")
    user.select_problem("llama-cpp-turn-does-not-stop")
    user.click(user.workspace.problems.fix)
    assert "llama-cpp-turn-does-not-stop" not in user.problems()
    user.tab("Added tokens")
    user.click_token("<tool>", column=2)
    user.tab("Special tokens")
    assert user.special("end of turn") == "<|done|>"
    user.tab("Chat template")
    assert "<|done|>" in user.rendered()
    for title in ("Settings", "Vocabulary", "Corpus", "Compare", "Files", "Changes"):
        user.tab(title)
        user.let_background_finish()
    assert not user.workspace.corpus.text.choose.isEnabled()
    assert '+4: "<|done|>" control' in user.workspace.changes.diff.toPlainText()
    user.tool("Save")
    assert user.dialog().input.text() == str(tmp_path / "tiny-edited.gguf")
    assert "<|im_end|> → <|done|>" in export_to(user, new := tmp_path / "new.gguf")
    assert differing(old, new) == {"tokens", "token_type", "chat_template", "eot_token_id"}
    assert not user.sees_unsaved_mark
    user.tool("Undo")
    user.tool("Export")
    export_to(user, again := tmp_path / "again.gguf", typed=tmp_path / "again")
    assert differing(new, again) == {"token_type"}


def test_the_add_dialog_offers_a_ggufs_slots_and_says_at_once_that_it_gets_no_row(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf"))
    user.tool("Add")
    dialog = user.dialog()
    user.type("<new>")
    user.wait(lambda: dialog.place.currentText().startswith("Into"))
    slots = dialog.place.currentText()
    user.choose(dialog.place, dialog.place.itemText(0))
    user.wait(lambda: "convert it again" in user.forecast().message.text())
    user.choose(dialog.place, slots)
    user.click(user.forecast().ok)
    assert user.token_ids()["<new>"] == IDS["[PAD293]"]


def test_a_word_and_a_preset_take_a_ggufs_slots_with_no_flag_that_it_lacks(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf", model="gpt2", token_merges=["h e"]))
    user.tool("Add")
    dialog = user.dialog()
    user.wait(lambda: dialog.place.currentText().startswith("Into"))
    user.type("he")
    user.wait(lambda: "to spell ordinary text" in user.forecast().message.text())
    user.paste_into(dialog.input, "Zürich")
    user.wait(lambda: user.column(user.forecast().table, 1) == ["Zürich"])
    assert user.column(dialog.table, 2) == [""] and not dialog.message.text()
    user.click(dialog.ok)
    assert user.token_ids()["Zürich"] == IDS["[PAD293]"]
    user.tool("Generate range")
    dialog = user.dialog()
    for index in range(1, dialog.preset.count()):
        user.choose(dialog.preset, dialog.preset.itemText(index))
        assert {flag for flag, is_on in dialog.flags.shown.items() if is_on} <= {"special"}
        assert not dialog.flags.listed.isChecked()
    user.click(dialog.cancel)


def test_what_a_gguf_cannot_do_is_refused_at_once_or_not_offered(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf"))
    say_where(user, "vllm", "transformers.js")
    user.settle()
    rows = user.column(user.workspace.problems.table, 0)
    assert len(set(rows)) == len(rows) and any(row.endswith("GGUF header vLLM") for row in rows)
    user.select_problem("check-not-run")
    assert user.workspace.problems.details.toPlainText().endswith("llama.cpp.\nThe rule is check-not-run.")
    user.click_token("<tool>")
    user.menu("Remove")
    assert "rows cannot come, go or move" in user.forecast().message.text() and not user.dialog().ok.isEnabled()
    user.click(user.dialog().cancel)
    user.tab("Vocabulary")
    assert not user.workspace.vocabulary.add_word.isEnabled()
    user.tab("Compare")
    assert not user.workspace.compare.measure.isEnabled()


def test_a_token_that_stops_for_its_name_is_shown_as_in_use(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf", chat_template=None))
    user.click_token("<|im_end|>")
    bar = user.workspace.uses
    user.wait(lambda: [link.text() for link in bar.links] == ["stop ids"])
    user.click(bar.all)
    user.wait(lambda: "No token can be removed" in user.dialog().message.text())
    user.press("Escape")
    user.click(bar.links[0])
    assert user.workspace.roles.table.current().content == "<|im_end|>"


def test_a_new_range_in_a_gguf_is_not_one_of_spare_slots(user, tmp_path):
    rows = ROWS | {f"[PAD{index}]": USER_DEFINED for index in range(293, 310)}
    user.open(write_gguf(tmp_path / "tiny.gguf", rows))
    user.tool("Generate range")
    user.wait(lambda: user.dialog().place.currentText().startswith("Into"))
    assert user.column(user.forecast().table, 1) == [f"<token_{n}>" for n in range(10)]
    user.click(user.dialog().ok)
    assert user.token_ids()["<token_0>"] == IDS["[PAD293]"]


def test_unsaved_edits_to_a_gguf_are_kept_for_recovery(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf"))
    user.click_token("<tool>", column=2)
    user.wait(user.workspace.recovery_writer.path.exists)
    bundle = backups.read_bundle(user.workspace.recovery_writer.path)
    assert bundle.was_made_for(user.workspace.document.source) and not list(recovery.orphans())
    assert GgufSnapshot.of(GgufFile.parse(*bundle.over({}).values())).table.by_content["<tool>"].special


@pytest.mark.llama_cpp
def test_the_preview_of_a_gguf_is_llama_cpps(user, tmp_path):
    user.open(write_gguf(tmp_path / "tiny.gguf"))
    say_where(user, llama_cpp=LLAMA_CPP)
    user.wait(lambda: user.workspace.document.serving.server)
    user.click_token("<tool>", double=True)
    user.press("Ctrl+A")
    user.type("<call>\n")
    user.fill(user.workspace.preview.text, "he<call>")
    assert user.pieces() == ["<s>", "▁he", "<call>"] and user.problems() == {}
    user.tool("Export")
    export_to(user, new := tmp_path / "new.gguf")
    assert (
        stored(new)[TOKENS][5] == "<call>" and llama_ids(new, "he<call>") == user.workspace.preview.result.encoding.ids
    )


def test_a_comparison_with_a_lone_config_gives_no_all_clear(user, tmp_path):
    (other := tmp_path / "config").mkdir()
    write(other, CONFIG, {"eos_token": "<halt>", "pad_token": "<tool>"})
    user.open(write_gguf(tmp_path / "tiny.gguf"))
    user.tab("Compare")
    panel = user.workspace.compare
    user.click(panel.choose)
    user.fill(user.dialog().input, str(other))
    user.click(user.dialog().ok)
    user.wait(lambda: "were not compared" in panel.summary.text())
    user.click_cell(panel.table, next(i for i, row in enumerate(user.column(panel.table, 2)) if "<tool>" in row), 0)
    user.click(panel.bring)
    user.tab("Special tokens")
    user.let_background_finish()
    assert user.special("pad") == "<tool>"


def test_enter_still_accepts_a_dialog_after_a_click_on_ok_was_refused(user, llama, tmp_path):
    user.open(llama)
    dialog = say_where(user, llama_cpp=tmp_path / "missing")
    user.wait(lambda: "is not a folder" in dialog.message.text())
    dialog.ok.setFocus()
    user.click(dialog.folder)
    user.press("Ctrl+A", "Backspace")
    assert not dialog.message.text()
    user.press("Return")
    user.wait(lambda: Preferences.load().targets == ["llama.cpp"])


def test_a_dialog_opens_on_its_first_field_and_not_on_ok(user, llama):
    user.open(llama)
    user.click(user.workspace.problems.serving)
    user.press("Space", "Return")
    user.wait(lambda: Preferences.load().targets == ["llama.cpp"])
