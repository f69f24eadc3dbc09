"""Speech and translation classes, and the class that transformers 5 picks."""

import pytest

from tests.support import CONFIG, TOKENIZER, read, snapshot, update, write


def test_a_letter_is_added_to_a_ctc_vocabulary_with_advice_that_fits(make, cli, judges):
    said = cli("add", folder := make("ctc"), "ä", "--in-place").err
    assert judges.ids(folder, "bä r") == [2, 31, 0, 18]
    assert "vocab_size=32" in said and "resize_token_embeddings" not in said
    assert "sets the flags" in cli("flags", folder, "[PAD]", "--no-lstrip", "--in-place", status=1).err


def test_each_language_of_mms_has_its_own_vocabulary(make, cli, judges):
    letters = read(folder := make("ctc"), "vocab.json")
    write(folder, "vocab.json", {"deu": {**letters, "a": 2, "b": 1}, "eng": letters})
    update(folder, CONFIG, target_lang="eng")
    assert cli("encode", folder, "ab", "--json").json["ids"] == [1, 2]
    assert "“deu”, “eng”" in cli("set", folder, "target_lang", '"fra"', "--in-place", status=1).err
    cli("set", folder, "target_lang", '"deu"', "--in-place")
    cli("rename", folder, "[UNK]", "<unknown>", "--in-place")
    assert judges.ids(folder, "ab?") == [2, 1, 27] and read(folder, "vocab.json")["eng"]["<unknown>"] == 27


def test_a_translators_languages_reach_the_frame_and_the_forced_token(make, cli, judges):
    cli("check", folder := make("nllb"), "--strict")
    cli("set", folder, "src_lang", '"deu_Latn"', "--in-place")
    assert judges.ids(folder, "a") == [32, 4, 5, 2]
    cli("set", folder, "legacy_behaviour", "true", "--in-place")
    assert judges.ids(folder, "a") == [4, 5, 2, 32]
    cli("set", folder, "tgt_lang", '"eng_Latn"', "--in-place")
    generation = read(folder, "generation_config.json")
    assert (generation["forced_bos_token_id"], generation["decoder_start_token_id"]) == (33, 2)
    assert "no language token" in cli("set", folder, "src_lang", '"de"', "--in-place", status=1).err


def test_a_language_code_can_be_added_used_and_renamed(make, cli, judges):
    cli("add", folder := make("nllb"), "tyv_Cyrl", "--listed", "--in-place")
    cli("set", folder, "src_lang", '"tyv_Cyrl"', "--in-place")
    cli("rename", folder, "tyv_Cyrl", "myv_Cyrl", "--in-place")
    cli("remove", folder, "deu_Latn", "--renumber", "--in-place")
    assert judges.ids(folder, "a")[0] == 35 and read(folder, CONFIG)["src_lang"] == "myv_Cyrl"
    assert "tgt_lang" in cli("remove", folder, "swh_Latn", "--in-place", status=1).err


@pytest.mark.parametrize(
    ("model_type", "named"),
    [
        ("mistral", "LlamaTokenizer"),
        ("granite", "GPT2Tokenizer"),
        ("olmo2", "GPT2Tokenizer"),
        ("umt5", "T5Tokenizer"),
        ("pegasus_x", "PegasusTokenizer"),
        ("qwen2", "PreTrainedTokenizerFast"),
        ("llama", "LlamaTokenizerFast"),
        ("gpt2", "CodeGenTokenizer"),
        ("gpt2", "NoSuchTokenizer"),
        ("roberta", None),
    ],
)
def test_the_class_is_the_one_that_transformers_5_picks(model_type, named, make, judges):
    update(folder := make("chat"), CONFIG, tokenizer_class=named)
    write(folder, "config.json", {"model_type": model_type})
    picked = judges.ask("v5", folder)["class"]
    assert snapshot(folder).class_name.replace("CodeGen", "GPT2") == picked.replace("CodeGen", "GPT2")


@pytest.mark.v4
def test_an_edit_after_which_transformers_4_cannot_load_is_refused(make, cli, judges):
    (qwen := make("no-decoder")).joinpath(TOKENIZER).unlink()
    write(qwen, CONFIG, {"tokenizer_class": "Qwen2Tokenizer"})
    write(qwen, "vocab.json", {"<|endoftext|>": 0, "a": 1, "Ġ": 2, "Ġa": 3})
    (qwen / "merges.txt").write_text("#version: 0.2\nĠ a\n", encoding="utf-8")
    for folder, key, value in ((make("vocab-txt"), "cls_token", None), (qwen, "add_prefix_space", True)):
        assert "error" not in judges.ask("v4", folder)
        said = cli("set", folder, key, "true" if value else "null", "--in-place", status=1).err
        update(folder, CONFIG, **{key: value})
        assert "transformers 4 cannot load" in said and "error" in judges.ask("v4", folder)


def test_a_phone_delimiter_is_no_token(make, cli, judges):
    settings = {"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer", "phone_delimiter_token": " ", "do_phonemize": False}
    update(folder := make("ctc"), CONFIG, **settings, bos_token=None, eos_token=None)
    cli("add", folder, "ʃ", "--in-place")
    assert judges.ids(folder, "a ʃ b") == [1, 29, 2]


def test_a_class_that_needs_another_package_is_unverified_and_no_error(tmp_path, cli):
    (folder := tmp_path / "fsmt").mkdir()
    for name in ("vocab-src.json", "vocab-tgt.json"):
        write(folder, name, {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3})
    (folder / "merges.txt").write_text("a b\n")
    write(folder, CONFIG, {"tokenizer_class": "FSMTTokenizer", "langs": ["en", "de"]})
    checked = cli("check", folder)
    assert "needs sacremoses, which the editor does not have" in checked.out and "no loader" in checked.err
