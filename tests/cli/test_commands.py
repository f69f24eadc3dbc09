import io
import json
import os
import subprocess
import sys

import pytest

import tokenizer_editor
from tests.support import contents, snapshot


def program(*words, python=(), **options):
    command = [sys.executable, *python, "-m", "tokenizer_editor", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_tokens(make, cli):
    folder = make("codegen2-style")
    first = {
        "id": 0,
        "content": "<|endoftext|>",
        "single_word": False,
        "lstrip": False,
        "rstrip": False,
        "normalized": False,
        "special": True,
    }
    assert cli("tokens", folder, "--json").json[0] == first
    assert "␣×31" in cli("tokens", folder).out


@pytest.mark.parametrize("form", ["csv", "json", "folder"])
def test_add_reads_back_what_tokens_prints(form, make, cli, tmp_path):
    source, target, listing = make("codegen2-style"), make("word-level"), tmp_path / f"list.{form}"
    cli("add", source, "=A1", 'a,"b', "--lstrip", "--in-place")
    if form != "folder":
        listing.write_bytes(cli("tokens", source, f"--{form}").out.encode())
    cli("add", target, "--from", source if form == "folder" else listing, "--in-place")
    assert [(t.content, t.flags) for t in snapshot(target).table.tokens[5:]] == [
        (t.content, t.flags) for t in snapshot(source).table.tokens
    ]


def test_encode(make, cli, monkeypatch):
    folder = make("bert")
    result = cli("encode", folder, "Hello", "--json").json
    assert result.pop("loader").startswith("transformers 5")
    assert result == {
        "ids": [2, 11, 3],
        "tokens": ["[CLS]", "hello", "[SEP]"],
        "offsets": [[0, 0], [0, 5], [0, 0]],
        "decoded": "[CLS] hello [SEP]",
    }
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"hello")))
    result = cli(
        "encode", folder, "-", "--pair", "world", "--no-special-tokens", "--loader", "tokenizers", "--json"
    ).json
    assert result["ids"] == [11, 12] and result["loader"].startswith("tokenizers")
    assert "tokenizer.json" in cli("encode", make("vocab-txt"), "a", "--loader", "tokenizers", status=2).err


def test_a_dry_run_prints_the_diff_and_writes_nothing(make, cli):
    before = contents(folder := make("bert"))
    assert '+      "content": "--x",' in cli("add", folder, "--dry-run", "--special", "<a>", "--", "--x").out
    assert contents(folder) == before


def test_a_save_says_what_is_left_to_do(make, cli, tmp_path):
    size = snapshot(folder := make("t5-style")).size
    said = cli("range", folder, "<extra_id_{n}>", 100, 149, "--out", tmp_path / "out").err
    assert f"model.resize_token_embeddings({size + 50})" in said and f"50 ids to train: {size}–{size + 49}" in said
    assert snapshot(tmp_path / "out").table.tokens[-1].special


def test_diff(make, cli, tmp_path):
    a, b = make("chat"), make("chat")
    assert not any(cli("diff", a, b, "--json").json.values())
    for words in (
        ("rename", "<sep>", "<cut>"),
        ("remove", "<mask_1>", "--renumber"),
        ("range", "<n{n}>", 1, 5),
        ("flags", "<eom>", "--lstrip"),
        ("role", "pad", "<dummy_0>"),
        ("set", "model_max_length", 9),
    ):
        cli(words[0], b, *words[1:], "--in-place")
    found = cli("diff", a, b, "--json", status=1).json
    assert [(item["old"], item["new"]) for item in found["renamed"]] == [("<sep>", "<cut>")]
    assert [item["content"] for item in found["moved"]] == ["<|im_start|>", "<|im_end|>"]
    assert (
        found["removed"] == [{"id": snapshot(a).id_of("<mask_1>"), "content": "<mask_1>"}] and len(found["added"]) == 5
    )
    assert {(item["content"], item["flag"]) for item in found["flags"]} == {
        ("<eom>", "lstrip"),
        ("<dummy_0>", "special"),
    }
    assert found["roles"] == [{"role": "pad", "old": None, "new": "<dummy_0>"}]
    assert {"key": "model_max_length", "old": 512, "new": 9} in found["settings"]
    (tmp_path / "text").write_text("the\n<n2> and <n2>\n")
    lines = cli("diff", a, b, "--text", tmp_path / "text", status=1).out.splitlines()
    assert lines[0].startswith("renamed") and any("<n1..5>" in line for line in lines)
    assert any("1 of 2 lines changed" in line for line in lines) and "       2 × <n2>" in lines


@pytest.mark.parametrize(
    "words",
    [
        ("add", "P", "x"),
        ("add", "P", "x", "--in-place", "--dry-run"),
        ("add", "P", "--dry-run"),
        ("flags", "P", "x", "--dry-run"),
        ("role", "P", "pad", "--dry-run"),
        ("tokns", "P"),
        ("tokens", "missing"),
        ("set", "P", "k", "left", "--dry-run"),
        ("tokens", "hf://a/b/c"),
    ],
)
def test_wrong_usage_and_unreadable_input_exit_with_2(words, make, cli):
    result = cli(*(make("bert") if word == "P" else word for word in words), status=2)
    assert result.err and not result.out


def test_the_commands_import_neither_qt_nor_the_loaders(make):
    result = program("add", make("bert"), "<a>", "--dry-run", "--json", python=["-X", "importtime"])
    assert json.loads(result.stdout)["changed"] == ["tokenizer.json", "tokenizer_config.json"]
    assert not {"PySide6", "transformers", "tokenizers"} & {
        line.rpartition("|")[2].strip() for line in result.stderr.splitlines()
    }


def test_version():
    assert program("--version").stdout == f"tokenizer-editor {tokenizer_editor.__version__}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("setting", [{}, {"QT_QPA_PLATFORM": "xcb"}])
def test_without_a_display_it_says_what_to_do(setting):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    result = program(env=environment | setting)
    assert result.returncode == 2 and "tokenizer-editor --help" in result.stderr
