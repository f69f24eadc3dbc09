"""Public models, from the Hub to their answers."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, model_info

import tokenizer_editor
from tests.corpus.material import ENGLISH, documents, write_lines
from tests.support import read, snapshot

pytestmark = [pytest.mark.torch, pytest.mark.hub]


def original(model):
    """The commit that the editor reads. File by file, since a mirror may not list a commit's tree."""
    found = model_info(model)
    names = [file.rfilename for file in found.siblings if "/" not in file.rfilename]
    wanted = [name for name in names if name.endswith((".json", ".txt", ".model")) or name == "model.safetensors"]
    paths = [hf_hub_download(model, name, revision=found.sha) for name in wanted]
    return Path(paths[0]).parent


def test_smollm2_with_a_pad_token_and_four_markers_answers_as_before(torch_judge, tmp_path):
    model, out = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "out"
    with tokenizer_editor.open(f"hf://{model}") as editor:
        editor.add("<tool_call>", "</tool_call>", "<think>", "</think>")
        editor.set_role("pad", "<|pad|>")
        editor.export(out, weights=True, like={"<tool_call>": "call a function"})
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    answer = torch_judge("reply", out, chat)
    assert "Paris" in answer and answer == torch_judge("reply", original(model), chat)
    assert torch_judge("compare", original(model), out, "The capital of France")["gap"] == 0
    assert torch_judge("reply", out, "<think>Hm.</think><tool_call><|pad|>", 3)
    assert [read(out, "config.json")[key] for key in ("vocab_size", "pad_token_id")] == [49157, 49156]


def test_flan_t5_with_50_more_sentinels_still_translates(torch_judge, cli, tmp_path):
    model, out = "google/flan-t5-small", tmp_path / "out"
    cli("range", f"hf://{model}", "<extra_id_{n}>", 100, 149, "--weights", "--out", out)
    question = "translate English to German: The house is small."
    answer = torch_judge("reply", out, question)
    assert "Haus" in answer and answer == torch_judge("reply", original(model), question)
    assert (
        torch_judge("reply", out, "The <extra_id_149> is small.", 3) and read(out, "config.json")["vocab_size"] == 32150
    )


def test_a_pickled_flan_t5_keeps_its_head(torch_judge, cli, tmp_path):
    torch_judge("as_pickle", folder := shutil.copytree(original("google/flan-t5-small"), tmp_path / "pickled"))
    cli("range", folder, "<extra_id_{n}>", 100, 149, "--weights", "--out", tmp_path / "out")
    assert "Haus" in torch_judge("reply", tmp_path / "out", "translate English to German: The house is small.")


def test_bert_with_300_words_fills_a_mask(torch_judge, cli, tmp_path):
    model, out = "google-bert/bert-base-uncased", tmp_path / "out"
    stems = ["cardi", "hepat", "nephr", "neur", "oste", "derm", "gastr", "pulm", "myel", "angi"]
    words = [
        f"{stem}{middle}{end}"
        for stem in stems
        for middle in ("ozo", "ixa", "uvi", "aly", "eque")
        for end in ("mab", "nib", "pril", "statin", "vir", "cillin")
    ]
    cli("add", f"hf://{model}", *words, "--weights", "--out", out)
    assert snapshot(out).size == snapshot(out).embedding_rows == 30822
    assert torch_judge("reply", out, f"{words[-1]} is sold in Paris, the capital of [MASK].") == "france"
    assert torch_judge("compare", original(model), out, "The capital of France")["gap"] < 1e-6


def test_smollm2_extended_answers_as_before_and_runs_on_its_new_entries(torch_judge, cli, tmp_path):
    model, out, texts = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "out", documents(0, 1000)
    cli(
        "extend",
        f"hf://{model}",
        "--text",
        write_lines(tmp_path / "a.txt", texts),
        "--entries",
        300,
        "--weights",
        "--out",
        out,
    )
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    assert torch_judge("reply", out, chat) == torch_judge("reply", original(model), chat)
    assert max(torch_judge("run", out, texts[0])["ids"]) >= 49152 and read(out, "config.json")["vocab_size"] == 49452


def test_flan_t5_trimmed_to_a_sentence_pair_still_translates_it(torch_judge, cli, tmp_path):
    model, out = "google/flan-t5-small", tmp_path / "out"
    question = "translate English to German: The house is small."
    answer = torch_judge("reply", original(model), question)
    text = write_lines(tmp_path / "a.txt", ["The house is small.", answer])
    cli("trim", f"hf://{model}", "--text", text, "--weights", "--out", out)
    assert torch_judge("reply", out, question) == answer and read(out, "config.json")["vocab_size"] < 1000


def test_flan_t5_that_keeps_newlines_answers_as_before(torch_judge, cli, judges, tmp_path):
    model, out = "google/flan-t5-small", tmp_path / "out"
    cli("change-pipeline", f"hf://{model}", "keep-newlines", "--weights", "--out", out)
    question = "translate English to German: The house is small."
    assert torch_judge("reply", out, question) == torch_judge("reply", original(model), question)
    assert judges.ids(out, text := "One\n\ntwo.").count(32100) == 2
    assert {each["decoded"][0] for each in judges.load(out, [text], whole=True).values()} == {f"{text}</s>"}


def test_distilgpt2_with_split_digits_and_a_new_vocabulary_runs(torch_judge, cli, judges, tmp_path):
    digits, out, texts = tmp_path / "digits", tmp_path / "out", [*documents(0, 1000), "12345 " * 500]
    cli("change-pipeline", "hf://distilbert/distilgpt2", "split-digits", "--weights", "--out", digits)
    assert judges.ids(digits, "12345") == [16, 17, 18, 19, 20]
    text = write_lines(tmp_path / "a.txt", texts)
    cli("retrain", digits, "--text", text, "--entries", 500, "--weights", "--out", out)
    assert torch_judge("run", out, texts[0])["ids"] == judges.ids(out, texts[0]) and len(judges.ids(out, "12345")) == 5
    assert [read(out, "config.json")[key] for key in ("vocab_size", "eos_token_id")] == [500, 499]


def test_t5_small_with_150_sentinels_in_its_own_layout_fills_blanks_as_before(torch_judge, cli, tmp_path):
    model, out = "google-t5/t5-small", tmp_path / "out"
    cli("set", f"hf://{model}", "extra_ids", 150, "--renumber", "--weights", "--out", out)
    assert snapshot(out).ids_of(["<extra_id_149>", "<extra_id_0>"]) == [32000, 32149]
    for text in ("The <extra_id_0> walks in <extra_id_1> park.", "Paris is the <extra_id_0> of <extra_id_1>."):
        assert torch_judge("reply", out, text) == torch_judge("reply", original(model), text) != ""


def test_distilgpt2_with_smollm2s_tokenizer_drafts_for_it(torch_judge, cli, tmp_path):
    other, out = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "out"
    cli("adopt", "hf://distilbert/distilgpt2", f"hf://{other}", "--weights", "--out", out)
    found = torch_judge("drafted", original(other), out, "The president of the United States said on")
    assert found["helped"] == found["alone"] and found["passes"] < found["tokens"]
    assert read(out, "generation_config.json")["eos_token_id"] == [2, 0, 1]
    before = torch_judge("bits_a_byte", original("distilbert/distilgpt2"), ENGLISH[:12])
    # A dozen sentences scatter more than the benchmark's text, on which the target is held.
    assert torch_judge("bits_a_byte", out, ENGLISH[:12]) < 1.1 * before


def test_the_untrained_rows_of_pythias_head_do_not_spoil_the_map(torch_judge, cli, tmp_path):
    model, out = "EleutherAI/pythia-70m", tmp_path / "out"
    cli("adopt", f"hf://{model}", "hf://distilbert/distilgpt2", "--weights", "--out", out)
    assert torch_judge("bits_a_byte", out, ENGLISH[:12]) < 1.07 * torch_judge(
        "bits_a_byte", original(model), ENGLISH[:12]
    )


def test_bert_with_robertas_tokenizer_fills_a_mask(torch_judge, cli, tmp_path):
    cli(
        "adopt",
        "hf://google-bert/bert-base-cased",
        "hf://FacebookAI/roberta-base",
        "--weights",
        "--out",
        tmp_path / "out",
    )
    assert torch_judge("reply", tmp_path / "out", " The capital of France is <mask>.") == " Paris"
