"""The chat command and the starters, against transformers itself."""

import json

import pytest

import tokenizer_editor
from tests.checks.harness import problems_of, state_of
from tests.real.folders import CORPUS
from tests.support import CHATML, CONFIG, contents, snapshot, update
from tokenizer_editor.core.schema.examples import EXAMPLES, PLAIN, TOOLS
from tokenizer_editor.operations.starters import STARTERS


@pytest.fixture
def chat(cli, tmp_path):
    def run(folder, record, *options, status=0):
        (path := tmp_path / "chat.json").write_text(record if isinstance(record, str) else json.dumps(record))
        result = cli("chat", folder, path, "--json", *options, status=status)
        return result.err if status else result.json

    return run


@pytest.mark.parametrize("kind", ["codegen2-style", "t5-style", "chat"])
@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.sampled(4)
def test_a_starter_brings_no_warning_and_every_example_is_as_transformers_has_it(
    starter, kind, make, cli, chat, pool, judges
):
    folder = make(kind)
    before = {problem.rule for problem in problems_of(state_of(folder), pool)}
    cli("starter", folder, starter, "--in-place")
    assert {problem.rule for problem in problems_of(state_of(folder), pool)} - before <= {"ids-past-embeddings"}
    records = [example.as_record() | {"add_generation_prompt": True} for example in EXAMPLES.values()]
    for record, expected in zip(records, judges.chats(folder, records), strict=True):
        found = chat(folder, record)
        assert {key: found[key] for key in expected} == expected and 0 < sum(found["assistant_mask"]) < len(
            found["ids"]
        )
    once = contents(folder)
    cli("starter", folder, starter, "--in-place")
    assert contents(folder) == once


@pytest.mark.parametrize("starter", STARTERS)
def test_an_answer_is_trained_on_from_the_prompt_to_a_stop_token(starter, make):
    with tokenizer_editor.open(make("chat")) as editor:
        editor.use_starter(starter)
        whole = editor.chat(TOOLS.messages[:2], **TOOLS.variables)
        prompt = editor.chat(TOOLS.messages[:1], add_generation_prompt=True, **TOOLS.variables)
        trained = [each for each, is_trained in zip(whole.ids, whole.assistant_mask, strict=True) if is_trained]
        assert whole.ids[: len(prompt.ids) + len(trained)] == prompt.ids + trained and trained[-1] in editor.stop_ids
        assert '{"city": "Oslo"}' in whole.text and "Look up the weather" in prompt.text


def test_a_starter_leaves_bos_to_its_template_unless_told_not_to(make, cli, chat):
    cli("set", folder := make("chat"), "add_bos_token", "true", "--in-place")
    assert "twice" in cli("starter", folder, "chatml", "--keep-bos", "--dry-run").err
    assert "no longer adds it" in cli("starter", folder, "chatml", "--in-place").err
    assert chat(folder, PLAIN.messages)["tokens"][:2] == ["<|endoftext|>", "<|im_start|>"]
    assert "no such starter" in cli("starter", folder, "alpaca", "--in-place", status=2).err


def test_templates_are_picked_as_transformers_picks_them(make, chat):
    named = [{"name": "default", "template": CHATML}, {"name": "tool_use", "template": "{{ tools | length }}{{ x }}"}]
    update(folder := make("llava"), CONFIG, chat_template=named)
    assert chat(folder, PLAIN.messages)["assistant_mask"] is None
    assert chat(folder, TOOLS.as_record() | {"x": "!"})["text"] == "1!"
    assert chat(folder, TOOLS.as_record(), "--template", "default")["text"].startswith("<|im_start|>user")
    assert chat(folder, PLAIN.messages, "--processor")["tokens"][0] == "<image>"
    assert "There is default, tool_use" in chat(folder, PLAIN.messages, "--template", "rag", status=1)


def test_what_cannot_be_rendered_is_explained(make, chat):
    assert "no chat template" in chat(make("bert"), PLAIN.messages, status=1)
    update(folder := make("chat"), CONFIG, chat_template="\n{{ raise_exception('No ' + messages[0].content) }}")
    lines = "".join(json.dumps({"messages": [{"role": "user", "content": word}]}) + "\n" for word in "ab")
    assert "2 conversations. Pick one with --index" in chat(folder, lines, status=2)
    assert "declines this conversation on line 2: No b" in chat(folder, lines, "--index", 2, status=1)


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["qwen3", "mistral-v3"])
def test_published_templates(name, chat, judges):
    records = [TOOLS.as_record(), PLAIN.first(1, prompt=True).as_record() | {"enable_thinking": False}]
    for record, expected in zip(records, judges.chats(CORPUS / name, records), strict=True):
        found = chat(CORPUS / name, record)
        assert (found["text"], found["ids"], found["assistant_mask"]) == (expected["text"], expected["ids"], None)


@pytest.mark.parametrize("starter", STARTERS)
def test_a_starter_drops_nothing_from_a_less_usual_chat(starter, make):
    results = [{"temp": 31}, [{"temp": 32}], 33.5, [{"type": "text", "text": "34 degrees"}], [35]]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "Welcome!"},
        {"role": "user", "content": "Well?"},
        {"role": "assistant", "content": None, "tool_calls": [{"name": "now"}]},
        *({"role": "tool", "content": result} for result in results),
        {"role": "user", "content": "And?"},
    ]
    with tokenizer_editor.open(make("chat")) as editor:
        editor.use_starter(starter)
        text = editor.chat(messages).text
    parts = ["Be brief.", "Welcome!", '"now"', '{"temp": 31}', '[{"temp": 32}]', "33.5", "34 degrees", "[35]"]
    assert [text.count(part) for part in parts] == [1] * len(parts) and '"text"' not in text


def test_pythons_variables_win_over_a_records_and_bad_input_is_refused(make):
    update(folder := make("chat"), CONFIG, chat_template="{{ effort }}")
    with tokenizer_editor.open(folder) as editor:
        assert editor.chat(PLAIN.as_record() | {"chat_template_kwargs": {"effort": 1}}, effort=2).text == "2"
        with pytest.raises(tokenizer_editor.UnreadableError, match="lone surrogate"):
            editor.chat([{"role": "user", "content": "\ud800"}])


def test_a_starter_copies_no_wrong_id_and_tells_of_a_tool_template(make, cli):
    update(folder := make("codegen2-style"), "config.json", eos_token_id=2, bos_token_id=1)
    cli("template", folder, "old", "--name", "tool_use", "--in-place")
    assert "still uses the tool_use template" in cli("starter", folder, "chatml", "--in-place").err
    assert (state := snapshot(folder)).stops.ids == [state.id_of("<|im_end|>")]
