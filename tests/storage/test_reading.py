import json
import shutil

import pytest

from tests.support import CONFIG, KINDS, SPECIALS, TOKENIZER, contents, editing, read, snapshot, update
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core import limits
from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.storage.reading import open_text


@pytest.mark.parametrize("kind", KINDS)
def test_an_unedited_export_is_byte_identical_and_has_no_weights(kind, make, cli, tmp_path):
    folder = make(kind)
    expected = contents(folder)
    for name in ("model.safetensors", "pytorch_model.bin", "README.md"):
        (folder / name).write_bytes(b"other")
    cli("export", folder, "--out", tmp_path / "out")
    assert contents(tmp_path / "out") == expected


@pytest.mark.parametrize("name", [TOKENIZER, "config.json", "merges.txt", "model.safetensors", "trainer_state.json"])
def test_any_file_opens_its_folder(name, make):
    folder = make("codegen2-style")
    (folder / "model.safetensors").write_bytes(b"\xff\0")
    (folder / "trainer_state.json").write_text('{"step": 1}')
    assert open_address(str(folder / name)).source.folder == folder


@pytest.mark.parametrize("name", [TOKENIZER, CONFIG])
def test_a_lone_file_opens_under_any_name(name, make, tmp_path, cli):
    folder, lone = make("t5-style"), tmp_path / "download (1).txt"
    shutil.copy(folder / name, lone)
    assert list(snapshot(lone).files) == [name]
    cli("flags", lone, "<extra_id_3>", "--lstrip", "--in-place")
    assert snapshot(lone).table.by_content["<extra_id_3>"].lstrip
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bom_or_utf16_reads_like_the_clean_file_and_is_saved_as_utf8(encoding, make, cli):
    folder = make("bert")
    clean = contents(folder)
    for name in (CONFIG, TOKENIZER, "vocab.txt"):
        (folder / name).write_bytes(clean[name].decode().encode(encoding))
    assert "plain UTF-8" in cli("export", folder, "--in-place").err
    assert contents(folder) == clean


def test_line_endings_survive_an_edit(make, cli):
    folder = make("bert")
    for name, data in contents(folder).items():
        (folder / name).write_bytes(data.replace(b"\n", b"\r\n"))
    cli("add", folder, "[ENT]", "--into", "[unused{n}]", "--in-place")
    for data in contents(folder).values():
        assert b"[ENT]" in data and data.count(b"\n") == data.count(b"\r\n")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
            ": this is a Git LFS pointer",
        ),
        (b"<!DOCTYPE html>\n<html><body></body></html>", ": this is an HTML page"),
        (b" \n", ": the file is empty"),
        (b'{\n"a": [1,\n2', ", line 3: the file is cut off"),
        (b'{\n"a": "b', ", line 2: the file is cut off"),
        (b'{\n"a": 1,\n}', ", line 2: JSON allows no trailing comma"),
        (b'{\n"a": {"a": 1},\n"a": 2}', ', line 3: duplicate key "a"'),
        (b'{\n"added_tokens": {}}', ", line 2: wrong type: added_tokens must be a list"),
        (
            b'{"added_tokens": [\n{"id": 1, "content": "a",\n"special": "yes"}]}',
            ", line 3: wrong type: added_tokens[0].special",
        ),
        (b'{"added_tokens": [\n{"id": "1", "content": "a"}]}', ", line 2: wrong type: added_tokens[0].id"),
        (b'{"a": "\\ud83d\\ude00",\n"b": "\\ud83d"}', ", line 2: \\ud83d is a lone surrogate"),
        (b'{\n"version": "2.0"}', ", line 2: it is in format 2.0"),
        (b'{\n"a": "\xe9"}', ", line 2: this is not UTF-8"),
        (b"[]", ", line 1: wrong type"),
        (b'{"a":' + b"[" * 100 + b"]" * 100 + b"}", ", line 1: it is nested more than 100 deep"),
        (b"[" * 100_000, ", line 1: it is nested more than 100 deep"),
        (b'{"added_tokens": [{"id": 1, "content": "' + b"a" * 10_001 + b'"}]}', ", line 1: past the limit"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_unreadable_input_names_the_file_the_cause_and_the_line(data, message, make, cli):
    folder = make("t5-style")
    (folder / TOKENIZER).write_bytes(data)
    assert cli("tokens", folder, status=2).err.startswith(TOKENIZER + message)


def test_a_file_past_the_size_limit_is_refused_unread(make, cli):
    folder = make("t5-style")
    with (folder / TOKENIZER).open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    assert "the limit is 256 MB" in cli("tokens", folder, status=2).err


def test_too_many_added_tokens_are_refused(make, cli):
    folder = make("t5-style")
    (folder / TOKENIZER).write_text(json.dumps({"added_tokens": [0] * (limits.ADDED_TOKENS + 1)}))
    assert "the limit is 1,000,000" in cli("tokens", folder, status=2).err


def test_one_bad_optional_file_does_not_keep_the_rest_from_opening(make, cli, tmp_path):
    folder = make("t5-style")
    (folder / SPECIALS).write_text("{")
    result = cli("tokens", folder, "--json")
    assert len(result.json) == 103 and SPECIALS in result.err
    cli("add", folder, "<new>", "--out", tmp_path / "out")
    assert (tmp_path / "out" / SPECIALS).read_text() == "{"


def page_copies(text):
    lines = text.split("\n")
    return {
        "header": "owner / model\nuploader's picture\nraw\n" + "\n".join(line.strip() for line in lines),
        "table": "\n".join(f"| {line.strip()} | |" for line in lines),
        "numbered": "owner/model\n12\n"
        + "".join(f"{n}{' ' if line[0] == ' ' else ''}{line.strip()}" for n, line in enumerate(lines, 1)),
    }


@pytest.mark.parametrize("style", ["header", "table", "numbered"])
def test_text_copied_from_a_web_page_opens_if_it_is_whole(style, make):
    folder = make("t5-style")
    text = page_copies((folder / CONFIG).read_text().strip())[style]
    opened = open_text(text)
    assert opened.snapshot.settings == read(folder, CONFIG) and "copied from a web page" in opened.all_notices[0]
    with pytest.raises(UnreadableError, match=r"copied from a web page and is cut off.*download"):
        open_text(text[:3000])


def test_a_page_copy_that_lost_whitespace_is_refused(make):
    text = " ".join(page_copies((make("codegen2-style") / CONFIG).read_text().strip())["header"].split(" ")).replace(
        " " * 31, " "
    )
    with pytest.raises(UnreadableError, match="collapses whitespace"):
        open_text(text)


def test_old_role_objects_are_read_and_keep_their_form(make, cli):
    folder = make("no-decoder")
    update(folder, CONFIG, eos_token={"__type": "AddedToken", "content": "<|endoftext|>", "normalized": True})
    cli("role", folder, "eos", "<eom>", "--in-place")
    assert read(folder, CONFIG)["eos_token"] == {
        "__type": "AddedToken",
        "content": "<eom>",
        "normalized": True,
    }


def test_an_untouched_disagreement_survives_a_save(make, cli):
    folder = make("t5-style")
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["added_tokens"][5]["lstrip"] = True
    cli("add", folder, "<new>", "--in-place")
    state = snapshot(folder)
    assert state.tokenizer.tokens[5].lstrip and not state.config.tokens[5].lstrip


@pytest.mark.parametrize("name", ["vocab.json", "vocab.txt", "config.json", "tokenizer.model", CONFIG])
def test_a_tokenizer_json_opens_under_another_members_name(name, make, cli, tmp_path):
    source, folder = make("t5-style"), tmp_path / "download"
    folder.mkdir()
    shutil.copy(source / TOKENIZER, folder / name)
    assert cli("tokens", folder / name).out == cli("tokens", folder).out != ""
    cli("add", folder / name, "<new>", "--in-place")
    assert list(contents(folder)) == [name] and snapshot(folder / name).id_of("<new>")


def test_among_other_files_a_misnamed_one_is_named_for_what_it_is(make, cli):
    (folder := make("t5-style")).joinpath(TOKENIZER).rename(folder / "vocab.json")
    assert "vocab.json: this is a tokenizer.json under another name" in cli("tokens", folder).err
    assert list(snapshot(folder / "vocab.json").files) == [TOKENIZER]
