import pytest
from tokenizers import Tokenizer

from tests.checks.harness import prove_fixes, state_of
from tests.real.folders import CORPUS, download, fault_builders
from tests.support import TOKENIZER, contents, read, snapshot
from tokenizer_editor.app.opening import open_address

pytestmark = pytest.mark.hub
FAULTS = fault_builders()
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RULE_FOR = {
    "rename_misses_model_vocab": "id-taken-by-vocabulary",
    "rename_in_config_only": "token-name-conflict",
    "rename_misses_vocab_json": "vocabulary-file-conflict",
    "unused_slot_not_registered": "marker-not-registered",
    "removal_shifts_later_ids": "id-gap",
    "removed_token_comes_back": "token-missing-from-file",
    "removal_leaves_orphan_merge": "orphaned-merge",
    "ids_differ_between_files": "token-id-conflict",
    "added_in_tokenizer_json_only": "token-missing-from-file",
    "pad_beyond_embeddings": "ids-past-embeddings",
    "shipped_mask_beyond_embeddings": "ids-past-embeddings",
    "stale_post_processor_id": "post-processor-id",
    "shipped_pad_equals_eos": "pad-equals-eos",
    "generation_eos_misses_turn_end": "stop-ids-miss-turn-end",
    "special_map_beats_config": "role-conflict",
    "config_beats_special_map": "role-conflict",
    "lookalike_eos": "unknown-role-token",
    "double_bos": "double-bos",
    "add_bos_flag_ignored": "add-token-flag-ignored",
    "extra_ids_count_mismatch": "sentinel-count",
    "whisper_token_after_timestamps": "token-after-timestamps",
    "normalized_special_needs_space": "token-not-matched",
    "space_after_added_token": "token-gains-spaces",
    "byte_level_accent_corrupted": "token-decodes-differently",
    "rstrip_eats_newline": "token-swallows-whitespace",
    "short_token_splits_words": "token-splits-words",
    "parser_marker_is_special": "tool-marker-lost-in-decoding",
    "cleanup_damages_code": "cleanup-damages-text",
    "template_markers_not_tokens": "template-marker-not-token",
    "jinja_file_shadows_config": "template-conflict",
    "baked_truncation": "stored-truncation",
    "shipped_fixed_padding": "stored-padding",
    "missing_max_length": "no-length-limit",
    "v5_list_breaks_v4": "list-breaks-transformers-4",
    "shipped_class_overrides_pipeline": "class-changes-tokenization",
    "byte_order_mark": "file-encoding",
}


@pytest.mark.parametrize("name", FAULTS.CASES if FAULTS else [])
def test_each_reported_fault_is_found_and_its_fixes_are_sound(name, pool, judges, tmp_path):
    model, spoil, *_ = FAULTS.CASES[name]
    spoil(folder := download(f"{FAULTS.PUBLISHERS[model]}/{model}", tmp_path / "faulty"))
    found = prove_fixes(state_of(folder), RULE_FOR[name], pool, judges, tmp_path)
    assert RULE_FOR[name] in {problem.rule for problem in found if problem.severity != "note"}


@pytest.mark.parametrize(
    "model",
    [
        "openai-community/gpt2",
        "google-t5/t5-small",
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
        "openai/whisper-tiny",
    ],
)
def test_a_healthy_published_folder_has_no_error_and_few_warnings(model, cli):
    severities = [problem["severity"] for problem in cli("check", f"hf://{model}", "--json").json["problems"]]
    assert "error" not in severities and severities.count("warning") <= 3


def test_opening_by_name_fetches_no_weights_and_never_writes_to_the_cache(cli):
    opened = open_address("hf://google-t5/t5-small@main")
    assert set(opened.snapshot.files) == {
        "config.json",
        "generation_config.json",
        "spiece.model",
        TOKENIZER,
        "tokenizer_config.json",
    }
    for address in ("hf://google-t5/t5-small", opened.source.folder):
        assert "Hub cache" in cli("add", address, "<a>", "--in-place", status=1).err


def test_smollm2s_marker_is_renamed_everywhere_and_its_loaders_part(cli, judges, tmp_path):
    cli("rename", f"hf://{SMOL}", "<|im_start|>", "<|go|>", "--out", tmp_path / "out")
    assert not any(b"im_start" in data for data in contents(tmp_path / "out").values())
    assert judges.ids(tmp_path / "out", "<|go|>") == [1]
    found = [
        cli("encode", f"hf://{SMOL}", "a   45", "--json", "--loader", name).json["ids"]
        for name in ("tokenizers", "transformers")
    ]
    assert found == [[81, 333, 36, 37], [81, 256, 216, 36, 37]]


def test_whispers_generation_tables_follow_the_tokens(cli, tmp_path):
    folder = download("openai/whisper-tiny", tmp_path / "f")
    assert "task_to_id" in cli("remove", folder, "<|transcribe|>", "--in-place", status=1).err
    cli("rename", folder, "<|de|>", "<|xx|>", "--in-place")
    cli("remove", folder, "<|startoflm|>", "--renumber", "--in-place")
    generation, state = read(folder, "generation_config.json"), snapshot(folder)
    assert generation["lang_to_id"]["<|xx|>"] == state.id_of("<|xx|>")
    assert (
        generation["no_timestamps_token_id"] == state.id_of("<|notimestamps|>")
        and state.id_of("<|nocaptions|>") in generation["suppress_tokens"]
    )


def test_xlm_roberta_without_tokenizer_json_takes_a_rename(cli, judges, tmp_path):
    (folder := download("FacebookAI/xlm-roberta-base", tmp_path / "f")).joinpath(TOKENIZER).unlink()
    cli("rename", folder, "<mask>", "<m>", "--in-place")
    assert judges.ids(folder, "Hello<m>") == [0, 35378, 250001, 2]


def test_t5s_prefix_space_is_turned_off_only_if_allowed_since_its_class_puts_it_back(cli, judges, tmp_path):
    words = ["set", "hf://google-t5/t5-small", "add_prefix_space", "false", "--out", tmp_path / "out"]
    assert "class-changes-tokenization" in cli(*words, status=1).err
    words += ["--allow", "class-changes-tokenization"]
    assert "--allow decoder-loses-text" in cli(*words, status=1).err
    cli(*words, "--allow", "decoder-loses-text")
    assert judges.ask("raw", tmp_path / "out", ["ing"])["ids"] == [[53, 1]]
    # Its first step drops the spaces, and the prefix was all that marked them.
    written = Tokenizer.from_file(str(tmp_path / "out" / TOKENIZER))
    assert written.decode(written.encode("two words").ids) == "twowords"


@pytest.mark.corpus
def test_codegen2_is_rebuilt_from_gpt2(cli, judges, tmp_path):
    folder = download("openai-community/gpt2", tmp_path / "f")
    cli("range", folder, " ", 31, 2, "--repeat", "--in-place")
    cli("range", folder, "\t", 9, 2, "--repeat", "--in-place")
    cli("range", folder, "<dummy_{n}>", 0, 3, "--in-place")
    cli("add", folder, "<sep>", "<eom>", "--in-place")
    cli("range", folder, "<mask_{n}>", 899, 1, "--in-place")
    rebuilt = read(folder, TOKENIZER)["added_tokens"][1:]
    assert len(rebuilt) == 943 and rebuilt == read(CORPUS / "codegen2-1b", TOKENIZER)["added_tokens"][1:]
    assert judges.ids(folder, "a\t\t<mask_1>") == judges.ask("v5", CORPUS / "codegen2-1b", ["a\t\t<mask_1>"])["ids"][0]
