"""A recipe of version 1 gives what it gave, or is refused where that was harmful."""

import shutil

import pytest

from tests.support import CONFIG, ROOT, TOKENIZER, contents, read, snapshot, write


@pytest.fixture
def old(tmp_path):
    """Release 0.2.0 recorded recipe.json, which removes the last token and adds words, on its way to recipe-result."""
    shutil.unpack_archive(ROOT / "tests" / "released" / "27b2015.zip", tmp_path / "old")
    return tmp_path / "old"


def tokenizer_of(folder):
    return read(folder, TOKENIZER), read(folder, CONFIG), read(folder, "config.json")


def test_a_released_recipe_gives_the_files_that_it_gave(old, cli):
    for _ in range(2):
        cli("apply", old / "unedited", "--recipe", old / "recipe.json", "--weights", "--in-place")
        assert tokenizer_of(old / "unedited") == tokenizer_of(old / "recipe-result")


def test_a_step_that_is_appended_leaves_the_old_steps_their_meaning(old, cli):
    cli("set", old / "recipe-result", "model_max_length", 9, "--in-place", "--record", old / "recipe.json")
    assert read(old, "recipe.json")["version"] == 2
    cli("apply", old / "unedited", "--recipe", old / "recipe.json", "--weights", "--in-place")
    assert tokenizer_of(old / "unedited") == tokenizer_of(old / "recipe-result")


@pytest.mark.parametrize(
    ("kind", "word", "cause"),
    [
        ("chat", "Müller", "[token-decodes-differently]"),
        ("bert", "thing", "[token-splits-words]"),
        ("t5-style", "the", "as one entry already"),
    ],
)
def test_a_word_that_version_1_added_harmfully_needs_version_2(kind, word, cause, make, cli, tmp_path):
    before, steps = contents(folder := make(kind)), [{"op": "add", "tokens": [word]}]
    write(tmp_path, "r.json", {"version": 1, "steps": steps})
    assert cause in cli("apply", folder, "--recipe", tmp_path / "r.json", "--in-place", status=1).err
    assert contents(folder) == before
    write(tmp_path, "r.json", {"version": 2, "steps": steps})
    cli("apply", folder, "--recipe", tmp_path / "r.json", "--in-place")


def test_a_list_in_a_file_keeps_its_meaning_when_a_step_is_appended(make, cli, tmp_path):
    (tmp_path / "list.txt").write_text("zq\n<a>\n")
    write(tmp_path, "r.json", {"version": 1, "steps": [{"op": "add", "from": "list.txt"}]})
    cli("apply", first := make("bert"), "--recipe", tmp_path / "r.json", "--in-place")
    cli("set", first, "model_max_length", 9, "--in-place", "--record", tmp_path / "r.json")
    cli("apply", second := make("bert"), "--recipe", tmp_path / "r.json", "--in-place")
    assert contents(second) == contents(first) and not snapshot(first).table.by_content["zq"].single_word


def test_a_harmful_step_is_still_refused_once_another_is_appended(make, cli, tmp_path):
    write(tmp_path, "r.json", {"version": 1, "steps": [{"op": "add", "tokens": ["the"]}]})
    cli("set", folder := make("t5-style"), "model_max_length", 9, "--dry-run", "--record", tmp_path / "r.json")
    assert "as one entry already" in cli("apply", folder, "--recipe", tmp_path / "r.json", "--in-place", status=1).err
