"""Reading, fixing and ignoring problems."""

import pytest

from tests.checks.cases import CASES
from tests.real.folders import copy
from tests.support import CHATML, CONFIG, append, contents, read, update
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.operations.adding import AddTokens


def test_a_problem_shows_its_fixs_diff_and_stays_in_its_tab(user, make):
    update(
        folder := make("chat"), CONFIG, pad_token="<|im_end|>", chat_template="x" * 900 + CHATML.partition("{% if")[0]
    )
    user.open(folder)
    user.tab("Vocabulary")
    panel = user.workspace.problems
    user.select_problem("pad-equals-eos")
    assert user.workspace.vocabulary.isVisible() and not user.sees_unsaved_mark
    assert '-  "pad_token": "<|im_end|>"' in panel.details.toPlainText()
    user.choose(panel.fixes, "Pad with “<|pad|>”")
    user.wait(lambda: '+  "pad_token": "<|pad|>"' in panel.details.toPlainText())
    user.click(panel.fix)
    assert user.workspace.document.snapshot.roles["pad_token"] == "<|pad|>"
    user.select_problem("generation-prompt-ignored")
    assert (
        "{% if add_generation_prompt %}" in panel.details.toPlainText()
        and "xxx" * 20 not in panel.details.toPlainText()
    )
    user.click(panel.go)
    assert user.workspace.chat.isVisible()


def test_a_rules_problems_are_together_under_its_title(user, make):
    update(folder := make("chat"), "config.json", bos_token_id=5)
    update(folder, "generation_config.json", bos_token_id=6)
    user.open(folder)
    table, first = user.workspace.problems.table, user.problem_row("model-config-id")
    title = RULES["model-config-id"].title
    assert user.column(table, 0)[first : first + 2] == [
        f"warning: {title}, {file} bos_token" for file in ("config.json", "generation_config.json")
    ]
    assert table.rowHeight(first) > table.rowHeight(first + 1)


def test_a_rule_is_ignored_for_one_folder_and_its_files_stay_as_they_are(user, make):
    folders = [make("chat"), make("chat")]
    for folder in folders:
        update(folder, CONFIG, clean_up_tokenization_spaces=True)
    before = contents(folders[0])
    user.open(folders[0])
    user.select_problem(rule := "cleanup-damages-text")
    user.click(user.workspace.problems.ignore)
    user.menu("Apply safe fixes")
    assert rule not in user.problems() and user.workspace.document.snapshot.settings["clean_up_tokenization_spaces"]
    user.window.stack.close_all()
    user.open(folders[1])
    assert rule in user.problems()
    user.start_opening(folders[0])
    user.menu("Apply safe fixes")
    assert rule not in user.problems() and not user.sees_unsaved_mark and contents(folders[0]) == before
    user.click(user.workspace.problems.show_ignored)
    user.select_problem(rule)
    user.click(user.workspace.problems.ignore)
    assert not user.workspace.problems.show_ignored.isVisible() and not user.window.preferences.ignored


def test_an_ignored_rule_still_shows_what_would_stop_a_save(user, make):
    user.window.preferences.ignored[str(folder := make("chat"))] = ["token-decodes-differently"]
    user.open(folder)
    user.workspace.tokens.apply(AddTokens(tokens=["Müller"], single_word=True))
    assert "token-decodes-differently" in user.problems()


def test_examples_are_natural_text(user, make):
    append(folder := make("t5-style"), "Metformin", normalized=True)
    user.open(folder)
    assert (
        "“Metformin, he said” comes back from decoding as “Metformin , he said”"
        in user.problems()["token-gains-spaces"].message
    )


def test_a_tokens_own_outer_space_is_no_change_of_spacing(user, make):
    append(folder := make("codegen2-style"), " stent ", normalized=False)
    user.open(folder)
    assert " stent " in user.workspace.document.snapshot.table.by_content
    assert "token-gains-spaces" not in user.problems()


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["gemma3", "llama3-instruct"])
def test_a_published_config_is_mended_from_the_pane(name, user, tmp_path):
    user.open(folder := copy(name, tmp_path / name))
    message = user.problems()["stop-ids-miss-turn-end"].message
    assert "can run on" in message and "will run on" not in message
    while fixable := [rule for rule, problem in user.problems().items() if problem.fix]:
        user.select_problem(fixable[0])
        user.click(user.workspace.problems.fix)
    user.press("Ctrl+S")
    assert {problem.severity for problem in user.problems().values()} == {"note"}
    assert read(folder, CONFIG)["eos_token"] in ("<end_of_turn>", "<|eot_id|>")


def test_a_fix_never_overwrites_what_was_just_typed(user, make):
    update(folder := make("chat"), CONFIG, chat_template=CHATML.partition("{% if")[0])
    user.open(folder)
    user.tab("Chat template")
    user.tab("Problems")
    user.select_problem("generation-prompt-ignored")
    user.click(editor := user.workspace.chat.template.editor)
    user.type("z")
    user.workspace.problems.fix.click()
    user.rest()
    assert "z" in editor.text() and user.workspace.document.snapshot.templates["default"] == editor.text()


def test_a_failing_tool_call_leads_to_its_example_and_its_line(user, make):
    _, kind, spoil = CASES["template_fails_on_tool_call"]
    spoil(folder := make(kind))
    user.open(folder)
    user.select_problem("template-fails-on-tool-call")
    assert "\\n" not in user.workspace.problems.details.toPlainText()
    user.click(user.workspace.problems.go)
    user.rendered()
    chat = user.workspace.chat
    assert "fails on line 2" in chat.output.message.text() and chat.template.editor.textCursor().blockNumber() == 1
    assert user.workspace.problems.isVisible()


def test_typing_after_go_to_replaces_the_setting(user, make):
    update(folder := make("chat"), CONFIG, model_max_length=10**30)
    user.open(folder)
    user.select_problem(next(rule for rule, each in user.problems().items() if each.setting == "model_max_length"))
    user.click(user.workspace.problems.go)
    user.type("64\n")
    assert user.workspace.document.snapshot.settings["model_max_length"] == 64
