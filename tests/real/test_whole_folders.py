"""The reported faults of whole model folders, each with its right value."""

import runpy

import pytest

from tests.support import SHARED, contents, read, snapshot

pytestmark = [pytest.mark.hub, pytest.mark.corpus]


@pytest.fixture
def faulty(tmp_path):
    return lambda name: runpy.run_path(str(SHARED / "faults" / "whole_folder.py"))["CASES"][name](tmp_path / name)


def rules(cli, folder):
    problems = cli("check", folder, "--json", status=None).json["problems"]
    return {problem["rule"] for problem in problems if problem["severity"] != "note"}


def test_smollm2_is_padded_with_a_token_that_has_a_row(faulty, cli):
    cli("role", folder := faulty("pad_id_past_rows"), "pad", "<|pad|>", "--out", waiting := folder.with_name("waiting"))
    assert read(waiting, "config.json")["pad_token_id"] == 2 and "id-waits-for-rows" in rules(cli, waiting)
    cli("fix", folder, "--rule", "pad-equals-eos", "--rule", "class-changes-tokenization", "--in-place")
    assert read(folder, "config.json")["pad_token_id"] == 0 and not rules(cli, folder)


def test_whisper(faulty, cli):
    folder = faulty("renumber_leaves_suppressed_id")
    assert "in its own code" in cli("rename", folder, "<|transcribe|>", "<|write|>", "--in-place", status=1).err
    assert "one stop id" in cli("stop", folder, ".", "--in-place", status=1).err
    assert "another time" in cli("remove", folder, "<|0.00|>", "--renumber", "--in-place", status=1).err
    assert "not as “fr”" in cli("rename", folder, "<|fr|>", "<|xx|>", "--dry-run").err
    assert "Pad with “<|startoflm|>”" in cli("check", folder).out
    assert "to mean silence" in cli("remove", folder, "<|nocaptions|>", "--renumber", "--in-place", status=1).err
    cli("remove", folder, "<|startoflm|>", "--renumber", "--in-place")
    generation = read(folder, "generation_config.json")
    assert 50362 not in generation["suppress_tokens"] and generation["no_timestamps_token_id"] == 50362


def test_wav2vec2(faulty, cli, judges):
    cli("add", folder := faulty("ctc_add_refused"), "Ä", "--in-place")
    assert judges.ids(folder, "BÄR UND") == [24, 32, 13, 4, 16, 9, 14]
    nested = faulty("nested_ctc_vocabulary")
    assert not rules(cli, nested) and judges.ids(nested, "HI") == [11, 10]


def test_nllb(faulty, cli, judges):
    folder = faulty("source_language_refused")
    assert not rules(cli, folder)
    cli("set", folder, "src_lang", '"deu_Latn"', "--in-place")
    assert judges.ids(folder, "a")[0] == 32


@pytest.mark.parametrize(
    ("name", "words", "said"),
    [
        ("remove_ignores_processor_template", ("remove", "<spare>"), "chat_template.json"),
        ("template_builds_the_marker", ("remove", "<|user|>"), "the chat template"),
        ("unset_role_breaks_v4", ("role", "cls", "--unset"), "transformers 4 cannot load"),
    ],
)
def test_an_edit_that_cannot_be_followed_is_refused(name, words, said, faulty, cli):
    assert said in cli(words[0], faulty(name), *words[1:], "--in-place", status=1).err


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("image_id_is_another_token", "model-config-id"),
        ("token_type_ids_in_v4", "token-type-ids-rejected"),
        ("mistral_split_pattern", "mistral-split-pattern"),
        ("generation_prompt_always", "generation-prompt-ignored"),
        ("template_fails_on_tool_call", "template-fails-on-tool-call"),
    ],
)
def test_a_fault_is_found_and_fixed(name, rule, faulty, cli):
    folder = faulty(name)
    assert rule in rules(cli, folder)
    cli("fix", folder, "--rule", rule, "--in-place")
    assert rule not in rules(cli, folder)


@pytest.mark.parametrize("name", ["named_template_dropped", "rename_misses_processor"])
def test_an_export_carries_every_file(name, faulty, cli, tmp_path):
    cli("export", folder := faulty(name), "--out", tmp_path / "out")
    assert contents(tmp_path / "out") == contents(folder) == snapshot(folder).contents()
