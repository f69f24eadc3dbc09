"""A word that is given to `add` goes in so that it, and all other text, comes out as it was written."""

import pytest
from tokenizers import Tokenizer

import tokenizer_editor
from tests.corpus.material import build_kind
from tests.serving.cases import spacing_every_stretch
from tests.support import CONFIG, TOKENIZER, contents, snapshot, update


def library(folder):
    return Tokenizer.from_file(str(folder / TOKENIZER))


def pieces(folder, text):
    return library(folder).encode(text, add_special_tokens=False).tokens


def decoded(folder, judges, text):
    return {report["decoded"][0] for report in judges.load(folder, [text], whole=True).values()}


@pytest.mark.parametrize("word", ["Müller", "café", "São Paulo"])
def test_an_accented_word_becomes_base_entries_of_a_byte_level_tokenizer(word, make, cli, judges):
    added = snapshot(folder := make("chat")).table.by_content.keys()
    said = cli("add", folder, word, "--in-place").err
    assert snapshot(folder).table.by_content.keys() == added
    assert [library(folder).decoder.decode([each]) for each in pieces(folder, f" {word}")] == [
        f" {part}" for part in word.split()
    ]
    assert all(f"“␣{part}”" in said for part in word.split())
    assert decoded(folder, judges, text := f"{word} and {word}, {word}s.") == {text}


def test_with_flags_such_a_word_is_refused_unless_that_is_allowed(make, cli):
    before = contents(folder := make("chat"))
    words = ["add", folder, "Müller", "--single-word", "--in-place"]
    assert "--allow token-decodes-differently" in cli(*words, status=1).err and contents(folder) == before
    cli(*words, "--allow", "token-decodes-differently")
    assert library(folder).decode([snapshot(folder).table.by_content["Müller"].id]) == "M\ufffdller"


def by_command(folder, word, cli):
    cli("add", folder, word, "--in-place")


def by_python(folder, word, cli):
    with tokenizer_editor.open(folder) as editor:
        editor.add(word)
        editor.save()


@pytest.mark.parametrize("add", [by_command, by_python])
def test_a_word_leaves_the_words_that_hold_it_alone(add, make, cli, judges):
    before = judges.ids(folder := make("bert"), "consistent stents")
    add(folder, "stent", cli)
    assert judges.ids(folder, "consistent stents") == before
    assert judges.ids(folder, "Stent") == [2, snapshot(folder).table.by_content["stent"].id, 3]


def test_a_marker_keeps_the_loaders_own_flags(make, cli):
    cli("add", folder := make("bert"), "<a>", "--in-place")
    token = snapshot(folder).table.by_content["<a>"]
    assert [flag for flag, is_on in token.flags.items() if is_on] == ["normalized"]


@pytest.mark.parametrize(("kind", "word"), [("bert", "Hello"), ("chat", "the"), ("t5-style", "the")])
def test_a_word_that_is_one_entry_already_is_skipped(kind, word, make, cli):
    before = contents(folder := make(kind))
    assert f"Skipped “{word}”" in cli("add", folder, word, "--in-place").err and contents(folder) == before


@pytest.mark.parametrize("form", [lambda _: None, spacing_every_stretch, lambda f: update(f, CONFIG, legacy=True)])
def test_beside_sentencepiece_a_word_gains_no_space(form, cli, judges, tmp_path):
    form(folder := build_kind("llama", tmp_path / "llama"))
    before = decoded(folder, judges, text := "A stent, Müller's stents (stent).")
    size = snapshot(folder).size
    cli("add", folder, "stent", "Müller", "--in-place")
    assert decoded(folder, judges, text) == before
    assert sum(token_id >= size for token_id in judges.ask("v5", folder, ["a stent b Müller"])["ids"][0]) == 2


@pytest.mark.parametrize(("words", "text"), [(["add", ".us"], "a.use"), (["range", "h{n}", 1, 3], "h2o")])
def test_a_word_with_a_sign_or_a_number_leaves_other_text_alone(words, text, make, cli):
    before = pieces(folder := make("bert"), text)
    cli(words[0], folder, *words[1:], "--in-place")
    assert pieces(folder, text) == before and snapshot(folder).table.tokens[-1].single_word


def test_a_word_that_unigram_decodes_with_other_spaces_is_named(make, cli):
    assert "[token-gains-spaces]" in cli("add", make("t5-style"), "stent", "--in-place").err


def test_only_this_tokenizers_other_vocabulary_files_are_said_to_stay_behind(make, cli):
    (second := (folder := make("chat")) / "qformer_tokenizer").mkdir()
    for path in (second / "spiece.model", folder / "dict.txt"):
        path.write_bytes(b"carried unread")
    said = cli("add", folder, "Müller", "--in-place").err
    assert "dict.txt cannot follow" in said and "spiece.model" not in said
