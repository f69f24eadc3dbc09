"""A rename reaches the parser of answers, the list of control tokens, the normalizer and the decoder."""

import pytest

from tests.support import CONFIG, TOKENIZER, append, contents, editing, read, snapshot, update

CALLS = {"open_pattern": r"\s*<tool_call>", "close": "</tool_call>", "repeats": True, "content": "json"}
PARSER = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {"tool_calls": CALLS, "content": {"close": "<|im_end|>", "content": "text"}},
}


@pytest.fixture
def parsing(make):
    append(folder := make("chat"), "<tool_call>"), append(folder, "</tool_call>")
    update(folder, CONFIG, response_template=PARSER, chat_control_tokens=["<tool_call>", "</tool_call>"])
    return folder


def test_transformers_still_finds_a_call_under_its_new_markers(parsing, cli):
    from transformers import AutoTokenizer

    for old, new in (("<tool_call>", "[call.]"), ("</tool_call>", "[/call]"), ("<|im_end|>", "<|done|>")):
        cli("rename", parsing, old, new, "--in-place")
    answer = 'Yes [callx] [call.]{"name": "f"}[/call]<|done|>'
    found = AutoTokenizer.from_pretrained(parsing).parse_response(answer, prefix="<|im_start|>assistant\n")
    assert found == {"role": "assistant", "content": "Yes [callx]", "tool_calls": [{"name": "f"}]}
    assert read(parsing, CONFIG)["chat_control_tokens"] == ["[call.]", "[/call]"]


def test_a_token_that_the_parser_needs_is_not_removed(parsing, cli):
    assert "response_template" in cli("remove", parsing, "<tool_call>", "--in-place", status=1).err


def test_a_pattern_that_stands_for_two_tokens_stops_the_rename_of_one(parsing, cli):
    with editing(parsing, CONFIG) as config:
        config["response_template"]["fields"]["tool_calls"]["open_pattern"] = "</?tool_call>"
    before = contents(parsing)
    assert "Spell the name out" in cli("rename", parsing, "<tool_call>", "<call>", "--in-place", status=1).err
    assert contents(parsing) == before


def test_a_removed_token_leaves_the_control_tokens(make, cli):
    update(folder := make("chat"), CONFIG, chat_control_tokens=["<sep>", "<eom>"])
    cli("remove", folder, "<sep>", "--in-place")
    assert read(folder, CONFIG)["chat_control_tokens"] == ["<eom>"]


def test_a_token_that_the_normalizer_writes_and_the_decoder_reads_is_renamed_there(make, cli, judges):
    newline = append(folder := make("chat"), "<nl>", normalized=True)
    update(folder, CONFIG, tokenizer_class="PreTrainedTokenizerFast")
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["normalizer"] = {"type": "Replace", "pattern": {"String": "\n"}, "content": "<nl>"}
        back = {"type": "Replace", "pattern": {"String": "<nl>"}, "content": "\n"}
        tokenizer["decoder"] = {"type": "Sequence", "decoders": [tokenizer["decoder"], back]}
    cli("rename", folder, "<nl>", "<br>", "--in-place")
    a, b = snapshot(folder).ids_of("ab")
    for report in judges.load(folder, ["a\nb"], whole=True).values():
        assert (report["ids"], report["decoded"]) == ([[a, newline, b]], ["a\nb"])
