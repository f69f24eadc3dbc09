import io
import json
import os
import sys

import pytest

import tokenizer_editor
from tests.support import CHATML, CONFIG, TOKENIZER, contents, editing, make_run, program, snapshot, update, write
from tokenizer_editor.cli.arguments import parse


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


def test_diff_takes_every_line_of_plain_text_and_each_records_text(make, cli, tmp_path):
    cli("add", a := make("codegen2-style"), "<n>", "--out", b := tmp_path / "b")

    def compared(name, text, *options):
        (tmp_path / name).write_text(text, newline="")
        found = json.loads(cli("diff", a, b, "--text", tmp_path / name, *options, "--json", status=1).out)["text"]
        return found["lines"], [line[:2] for line in found["changed"]]

    assert compared("a.txt", "the\r\n\n \n<n>\ra\r\n") == (4, [[4, "<n>\ra"]])
    records = '{"id": "<n>", "text": "the"}\n\n{"id": "b", "text": "a <n>"}\n'
    assert compared("a.jsonl", records) == (2, [[3, "a <n>"]])
    assert compared("a.jsonl", records, "--field", "id") == (2, [[1, "<n>"]])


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


def reverse_merges(model):
    model["merges"].reverse()


def change_a_score(model):
    model["vocab"][7][1] -= 1


@pytest.mark.parametrize(
    ("kind", "change", "key"),
    [
        ("codegen2-style", reverse_merges, "merges[0]"),
        ("t5-style", change_a_score, "scores[7]"),
        ("t5-style", lambda model: model.update(unk_id=0), "model.unk_id"),
        ("codegen2-style", lambda model: model.update(ignore_merges=True), "model.ignore_merges"),
        ("bert", lambda model: model.update(continuing_subword_prefix="@@"), "model.continuing_subword_prefix"),
    ],
)
def test_diff_reports_every_part_of_the_model(kind, change, key, make, cli):
    a, b = make(kind), make(kind)
    with editing(b, TOKENIZER) as tokenizer:
        change(tokenizer["model"])
    assert [item["key"] for item in cli("diff", a, b, "--json", status=1).json["settings"]] == [f"{TOKENIZER}:{key}"]


def test_diff_reports_the_other_files_that_decide_a_tokenization(make, cli):
    a, b = make("codereviewer-style"), make("codereviewer-style")
    first, *merges = (b / "merges.txt").read_bytes().splitlines(keepends=True)
    (b / "merges.txt").write_bytes(first + b"".join(reversed(merges)))
    for folder, spelling in ((a, "color"), (b, "colour")):
        write(folder, "normalizer.json", {"hue": spelling})
    said = cli("diff", a, b, status=1).out
    assert "merges.txt:merges[0]" in said and "more" in said and "normalizer.json:hue" in said
    a, b = make("t5-spm"), make("t5-spm")
    model = snapshot(b).files["spiece.model"].parse()
    model.pieces[9].score -= 1
    (b / "spiece.model").write_bytes(model.SerializeToString())
    assert "spiece.model:scores[9]" in cli("diff", a, b, status=1).out


def test_diff_does_not_mind_how_merges_are_spelt_or_where_they_are_kept(make, cli):
    a, b, c = (make("codegen2-style") for _ in range(3))
    with editing(b, TOKENIZER) as tokenizer:
        merges = tokenizer["model"]["merges"]
        merges[:] = [merge.split(" ") if isinstance(merge, str) else " ".join(merge) for merge in merges]
    (c / TOKENIZER).unlink()
    assert cli("diff", a, b).out == cli("diff", a, c).out == ""


def test_a_problem_that_names_no_token_is_new_to_the_command_and_the_api_alike(make, cli):
    update(folder := make("chat"), CONFIG, chat_template="{{ bos_token }}" + CHATML)
    found = cli("set", folder, "add_bos_token", "true", "--dry-run", "--json")
    assert [problem["inherited"] for problem in found.json["problems"] if problem["rule"] == "double-bos"] == [False]
    assert "Already in the folder: warning [double-bos]" not in found.err
    with tokenizer_editor.open(folder) as editor:
        editor.set("add_bos_token", True)
        assert [problem.inherited for problem in editor.check() if problem.rule == "double-bos"] == [False]
        editor.save()
    assert "Already in the folder: warning [double-bos]" in cli("add", folder, "<a>", "--dry-run").err


@pytest.mark.parametrize("name", ["tags.txt", "tags.csv"])
def test_a_list_of_html_tags_is_a_list_and_a_web_page_is_not(name, make, cli, tmp_path):
    tags = ["<html>", "</html>", "<title>", "</title>", "<br>"]
    (tmp_path / name).write_text("\n".join(tags))
    cli("add", folder := make("word-level"), "--from", tmp_path / name, "--in-place")
    assert [token.content for token in snapshot(folder).table.tokens[5:]] == tags
    (tmp_path / name).write_text("<!DOCTYPE html>\n<html>\n<title>Sign in</title>\n</html>")
    assert "HTML page" in cli("add", folder, "--from", tmp_path / name, "--dry-run", status=2).err


def test_folders_among_the_tokens_get_a_warning_that_points_to_apply(cli, tmp_path):
    run = make_run(tmp_path / "run", "bert", 3)
    said = cli("add", *run, "<x>", "--dry-run").err
    assert said.startswith("Warning:") and "are folders" in said and "tokenizer-editor apply" in said
    assert "tokenizer-editor apply" in cli("remove", *run, "[MASK]", "--dry-run", status=1).err
    assert "Warning" not in cli("add", run[0], "/", ".", "..", "a" * 5000, "--dry-run").err


def test_a_commands_name_alone_is_the_command_and_a_folder_of_that_name_needs_a_dot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "apply").mkdir()
    assert (parse(["./apply"]).command, parse(["./apply"]).path) == (None, "./apply")
    with pytest.raises(SystemExit):
        parse(["apply"])
