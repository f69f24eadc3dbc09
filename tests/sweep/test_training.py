"""Before and after real training, with peft as the judge."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import tokenizer_editor
from tests.corpus.chats import chat, healthy, write_records
from tests.support import TORCH_PYTHON, build, snapshot

pytestmark = pytest.mark.torch
TOOL_TOKENS = ["<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"]
TINY = """
import sys, transformers as t
shape = dict(hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)
config = t.LlamaConfig(vocab_size=int(sys.argv[2]), tie_word_embeddings=sys.argv[3] == "True", **shape)
t.LlamaForCausalLM(config).save_pretrained(sys.argv[1])
"""


def train(start, data, jobs):
    command = [TORCH_PYTHON, Path(__file__).with_name("training.py"), start, data, json.dumps(jobs)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def unmoved(adapter, start):
    with tokenizer_editor.open(adapter) as editor:
        found = [problem for problem in editor.check(start) if problem.rule == "row-not-trained"]
    return [{name for each in found if side in each.topic for name in each.tokens} for side in ("embeddings", "head")]


def option_in(sentence):
    return {"trainable_token_indices": json.loads(re.search(r"trainable_token_indices=(\{.*?\}|\[.*?\])", sentence)[1])}


@pytest.mark.hub
def test_smollm2_from_tool_tokens_to_a_checked_adapter(cli, tmp_path):
    start, clean = tmp_path / "smol", tmp_path / "clean.jsonl"
    like = "--like", "<tool_call>", "call a function"
    cli("starter", "hf://HuggingFaceTB/SmolLM2-135M-Instruct", "chatml", "--weights", *like, "--out", start)
    faults = ["{", chat(answer=""), chat("<|im_start|>system"), chat(answer="and so on " * 200)]
    data = write_records(tmp_path / "data.jsonl", [*healthy(3), *faults])
    report = cli("audit", start, "--data", data, "--max-length", 512, "--clean", clean, "--json", status=1).json
    assert [each["check"] for each in report["findings"]] == [
        "unreadable",
        "empty-answer",
        "control-token-in-text",
        "truncated",
    ]
    report = cli("audit", start, "--data", clean, "--max-length", 512, "--json").json
    assert (report["records"], report["findings"]) == (3, [])
    frozen, trained = str(tmp_path / "frozen"), str(tmp_path / "trained")
    train(start, clean, {frozen: {}, trained: option_in(" ".join(report["notes"]))})
    said = cli("check", frozen, "--start", start, status=1).out
    assert "error [row-not-trained]" in said and all(name in said for name in TOOL_TOKENS)
    assert option_in(said) == {"trainable_token_indices": snapshot(start).ids_of(TOOL_TOKENS)}
    checked = cli("check", trained, "--start", start, status=None)
    assert "row-not-trained" not in checked.out and "moved the rows of 4 of 4" in checked.err


@pytest.mark.parametrize("is_tied", [True, False])
def test_the_check_agrees_with_what_peft_loads(is_tied, tmp_path):
    base, start = build("chat", tmp_path / "base"), tmp_path / "start"
    subprocess.run([TORCH_PYTHON, "-c", TINY, base, str(snapshot(base).size), str(is_tied)], check=True)
    data = write_records(tmp_path / "data.jsonl", healthy(3) * 2)
    with tokenizer_editor.open(base) as editor:
        editor.use_starter("chatml")
        editor.export(start, weights=True)
        advised = option_in(" ".join(editor.audit(data)["notes"]))
    ids, tying = snapshot(start).ids_of(TOOL_TOKENS), {"ensure_weight_tying": is_tied}
    options = [
        advised,
        {},
        {"trainable_token_indices": ids[:1]},
        {"modules_to_save": ["embed_tokens"]},
        {"modules_to_save": ["embed_tokens"], **tying},
        {"modules_to_save": ["lm_head"]},
        {"modules_to_save": ["embed_tokens", "lm_head"]},
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["embed_tokens"], **tying},
        {"target_modules": ["lm_head"]},
    ]
    results = train(start, data, {str(tmp_path / str(number)): each for number, each in enumerate(options)})
    assert unmoved(tmp_path / "0", start) == [set(), set()]
    for (adapter, moved), option in zip(results.items(), options, strict=True):
        expected = [{name for name, index in zip(TOOL_TOKENS, ids, strict=True) if index not in side} for side in moved]
        assert unmoved(adapter, start) == unmoved(adapter, base) == expected, option


@pytest.mark.hub
@pytest.mark.parametrize("model", ["openai-community/gpt2", "distilbert/distilgpt2"])
def test_the_published_glitch_tokens_come_first(model, cli):
    first = [each["content"] for each in cli("untrained", f"hf://{model}", "--json").json[:12]]
    published = (
        "ĠexternalToEVA quickShip ĠTheNitrome embedreportprint rawdownload reportprint ĠRandomRedditor oreAndOnline"
    )
    assert set(published.split()) <= set(first)
