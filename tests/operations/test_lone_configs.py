"""A config with no vocabulary: no id is guessed, and no name is changed behind the vocabulary's back."""

import shutil

import pytest

import tokenizer_editor
from tests.support import CONFIG, SHARED, contents, snapshot
from tokenizer_editor.operations.placing import known_next_id


@pytest.fixture
def pair(make, tmp_path):
    """A whole folder, and its config alone."""

    def made(kind):
        (lone := tmp_path / "lone").mkdir()
        shutil.copy((whole := make(kind)) / CONFIG, lone)
        return whole, lone

    return made


def test_no_first_id_is_offered_where_the_last_token_is_not_the_last_id(pair, cli):
    _, lone = pair("pegasus-style")
    assert known_next_id(state := snapshot(lone), state) is None
    said = cli("add", lone, "<new>", "--in-place", status=None)
    assert said.status and "the next free id is unknown" in said.err and "--first-id" in said.err


def test_t5s_sentinels_show_the_first_id(pair):
    whole, lone = pair("t5-style")
    assert known_next_id(state := snapshot(lone), state) == snapshot(whole).size


def test_attaching_gives_a_token_with_a_guessed_id_its_true_one(pair, cli, judges):
    whole, lone = pair("pegasus-style")
    guessed, true = snapshot(lone).size, snapshot(whole).size
    cli("add", lone, "<new>", "--special", "--first-id", guessed, "--in-place")
    assert f"goes after it, to id {true}" in cli("attach", lone, whole, "--in-place").err
    assert judges.ids(lone, "<new>")[0] == true > guessed
    assert snapshot(lone).name_of(guessed) == snapshot(whole).name_of(guessed)


@pytest.mark.parametrize("edit", [["rename", "<|im_end|>", "<|done|>"], ["remove", "<sep>", "--renumber"]])
def test_an_edit_that_the_vocabulary_would_miss_is_refused_unless_allowed(edit, pair, cli):
    before = contents(lone := pair("chat")[1])
    words = [edit[0], lone, *edit[1:], "--in-place"]
    said = cli(*words, status=1).err
    assert "Attach the vocabulary" in said and "--allow edit-misses-vocabulary" in said and contents(lone) == before
    cli(*words, "--allow", "edit-misses-vocabulary")
    assert snapshot(lone).id_of(edit[1]) is None


def test_a_token_added_since_opening_is_renamed_and_so_is_any_after_attaching(pair, judges):
    whole, lone = pair("chat")
    size, end = snapshot(whole).size, snapshot(whole).id_of("<|im_end|>")
    with tokenizer_editor.open(lone) as editor:
        editor.add("<a>", first_id=size)
        editor.rename("<a>", "<b>")
        with pytest.raises(tokenizer_editor.RefusedError, match=r"allow=\['edit-misses-vocabulary'\] to open\(\)"):
            editor.rename("<|im_end|>", "<|done|>")
        editor.attach_vocabulary(whole)
        editor.rename("<|im_end|>", "<|done|>")
        editor.save()
    assert judges.ids(lone, "<|done|><b>") == [end, size]


@pytest.mark.corpus
def test_a_token_added_to_the_real_pegasus_config_gets_its_true_id(cli, judges, tmp_path):
    lone, whole = tmp_path / "lone", tmp_path / "whole"
    cli("add", SHARED / "page-copies" / "pegasus-x.txt", "<new>", "--first-id", 106, "--out", lone)
    cli("attach", lone, SHARED / "corpus" / "pegasus-x", "--out", whole)
    assert snapshot(whole).id_of("<new>") == 96103
    judges.assert_agree(whole)
