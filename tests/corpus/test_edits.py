"""Extending and trimming as ordinary edits: refusals, undo, recipes, comparisons and the weights."""

import json
import shutil

import numpy as np
import pytest

import tokenizer_editor
from tests.corpus.material import documents, write_lines
from tests.support import TOKENIZER, V4_PYTHON, append, contents, editing, read, snapshot, with_weights, write
from tests.weight_files import EMBEDDING, TABLES, load
from tokenizer_editor import RefusedError


@pytest.mark.parametrize(
    ("kind", "words", "reason"),
    [
        ("t5-style", ["extend", "--entries", 5], "changed 69% of English documents"),
        ("word-level", ["trim"], "this is WordLevel"),
        ("codegen2-style", ["extend", "--entries", 0], "greater than 0"),
        ("codegen2-style", ["add-words", "COVID-19"], "cuts “COVID-19” up"),
        ("llama", ["add-words", "two words"], "cuts “two␣words” up"),
        ("codegen2-style", ["add-words", "a<sep>"], "The added token “<sep>” matches"),
        ("bert", ["add-words", "森"], "lacks a character"),
        ("codegen2-style", ["remove-entries", "a"], "needed to spell ordinary text"),
        ("llama", ["remove-entries", "<0x41>"], "needed to spell ordinary text"),
        ("bert", ["remove-entries", "[CLS]"], "added token"),
        ("vocab-txt", ["remove-entries", "[CLS]"], "in use"),
        ("bert", ["remove-entries", "nothing"], "There is no token"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(kind, words, reason, make, cli, text):
    before = contents(folder := make(kind))
    corpus = ["--text", text] * (words[0] in ("extend", "trim"))
    assert reason in cli(words[0], folder, *words[1:], *corpus, "--in-place", status=1).err
    assert contents(folder) == before


def test_a_gap_in_the_ids_must_be_mended_first(make, cli, text):
    append(folder := make("codegen2-style"), "<late>", skip=2)
    assert "Mend those problems first" in cli("trim", folder, "--text", text, "--dry-run", status=1).err


def test_a_corpus_that_gives_too_little_says_so(make, cli, text, tmp_path):
    folder = make("codegen2-style")
    said = cli("extend", folder, "--text", text, "--entries", 100_000, "--dry-run", "--json")
    assert f"gives only {said.json['corpus']['entries']:,} new entries, not 100,000" in said.err
    once = write_lines(tmp_path / "once.txt", ["qz"])
    assert "gives no new entry" in cli("extend", folder, "--text", once, "--entries", 5, "--dry-run", status=1).err


def test_no_entry_is_learnt_that_only_the_class_could_reach(make, cli, tmp_path):
    with editing(folder := make("codegen2-style"), TOKENIZER) as value:  # As SmolLM2's, which GPT2Tokenizer ignores.
        steps = [{"type": "Digits", "individual_digits": True}, value["pre_tokenizer"]]
        value["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    size, text = snapshot(folder).size, write_lines(tmp_path / "a.txt", ["in 2024 qzx"] * 3)
    cli("extend", folder, "--text", text, "--entries", 20, "--in-place")
    new = [snapshot(folder).name_of(index) for index in range(size, snapshot(folder).size)]
    assert "Ġqzx" in new and not any(character.isdigit() for character in "".join(new))
    assert "cuts “2024” up" in cli("add-words", folder, "2024", "--dry-run", status=1).err


def test_an_entry_that_no_text_reaches_stops_the_save(make, cli, tmp_path):
    folder = make("codegen2-style")
    assert "Ġt" in snapshot(folder).base_ids
    write(tmp_path, "r.json", {"version": 1, "steps": [{"op": "add-entries", "entries": [["t", "q"], ["Ġ", "tq"]]}]})
    assert (
        "No text would reach “Ġtq”" in cli("apply", folder, "--recipe", tmp_path / "r.json", "--in-place", status=1).err
    )


def test_an_entry_that_a_loader_had_wrong_before_does_not_stop_the_save(make, cli, text):
    with ((folder := make("vocab-txt")) / "vocab.txt").open("a", encoding="utf-8") as stream:
        stream.write("\u2028\n")
    assert "over all" in cli("extend", folder, "--text", text, "--entries", 5, "--in-place").err


def test_entries_after_whispers_timestamps_are_refused_unless_allowed(make, cli, text):
    before, words = contents(folder := make("whisper")), ["--text", text, "--entries", 5, "--in-place"]
    for edit in (
        ["extend", folder, *words],
        ["add", folder, "Müller", "--in-place"],
        ["add", folder, "stent", "--in-place"],
    ):
        assert "--allow token-after-timestamps" in cli(*edit, status=1).err
    assert contents(folder) == before
    said = cli("extend", folder, *words, "--allow", "token-after-timestamps", "--json")
    assert "token-after-timestamps" in [each["rule"] for each in said.json["problems"]] and "pipeline drops" in said.err


def test_each_is_one_undo_step_that_needs_no_corpus(make, text):
    sentence = documents(0)[0]
    with tokenizer_editor.open(make("codegen2-style")) as editor:
        states = [editor.encode(sentence)]
        assert editor.measure([text])["documents"] == 150
        assert editor.extend(text, 60)["entries"] == 60 == len(editor.diff()["added"])
        states.append(editor.encode(sentence))
        figures = editor.trim(text)
        trimmed = editor.encode(sentence)
        assert len(states[1].ids) < len(states[0].ids) and trimmed.tokens == states[1].tokens
        assert len(editor.id_map) == figures["ids_after"] - 60
        text.unlink()
        for state in reversed(states):
            editor.undo()
            assert editor.encode(sentence) == state
        editor.redo(), editor.redo()
        assert editor.encode(sentence) == trimmed


EDITS = {
    "extend": [["add", "<before>"], ["extend", "--entries", 30], ["add", "<after>"]],
    "trim": [["trim"]],
    "both": [["trim"], ["extend", "--entries", 30], ["add", "<after>"]],
    "words": [["add-words", "qzx"], ["remove-entries", "he"]],
    "at a freed id": [["remove", "<mask_1>"], ["add-words", "qzx"]],
}


@pytest.mark.parametrize("edits", EDITS)
@pytest.mark.sampled(3)
def test_a_recipe_needs_no_corpus_and_is_harmless_twice(edits, make, cli, text, tmp_path):
    folder, recipe, compared = make("codegen2-style"), tmp_path / "r.json", tmp_path / "d.json"
    edited, replayed = (shutil.copytree(folder, tmp_path / name) for name in ("edited", "replayed"))
    for command, *words in EDITS[edits]:
        corpus = ["--text", text] * (command in ("extend", "trim"))
        cli(command, edited, *words, *corpus, "--in-place", "--record", recipe)
    text.unlink()
    for _ in range(2):
        cli("apply", replayed, "--recipe", recipe, "--in-place")
        assert contents(replayed) == contents(edited)
    assert cli("diff", folder, edited, "--record", compared, "--json", status=1).json["left_out"] == []
    cli("apply", folder, "--recipe", compared, "--in-place")
    cli("diff", folder, edited)


@pytest.mark.parametrize(
    ("edits", "steps"),
    [
        ([["rename", "##a", "<x>"]], ["rename"]),
        ([["rename", "##a", "<x>"], ["add-words", "qzx"]], ["rename", "add-entries"]),
        ([["remove-entries", "##a"], ["add-words", "qzx"]], ["remove-entries", "add-entries"]),
    ],
)
def test_a_difference_tells_a_renamed_entry_from_a_removed_one(edits, steps, make, cli, tmp_path):
    edited = shutil.copytree(folder := make("bert"), tmp_path / "edited")
    for command, *words in edits:
        cli(command, edited, *words, "--in-place", "--allow", "character-becomes-unknown")
    assert cli("diff", folder, edited, "--record", tmp_path / "r.json", "--json", status=1).json["left_out"] == []
    assert [step["op"] for step in read(tmp_path, "r.json")["steps"]] == steps


def test_a_step_may_name_a_corpus_beside_the_recipe(make, cli, text, tmp_path):
    steps = [{"op": "extend", "text": "text.txt", "entries": 25}, {"op": "trim", "text": ["text.txt"]}]
    write(tmp_path, "r.json", {"version": 2, "steps": steps})
    by_recipe, by_commands = make("llama"), make("llama")
    cli("apply", by_recipe, "--recipe", tmp_path / "r.json", "--in-place")
    cli("extend", by_commands, "--text", text, "--entries", 25, "--in-place")
    cli("trim", by_commands, "--text", text, "--in-place")
    assert contents(by_recipe) == contents(by_commands)


def test_a_hand_written_extend_runs_each_time_and_says_so(make, cli, text, tmp_path):
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "extend", "text": "text.txt", "entries": 5}]})
    once, fresh = make("llama"), make("llama")
    size, words = snapshot(once).size, ["--recipe", tmp_path / "r.json", "--in-place"]
    assert "It runs each time" in cli("apply", once, *words).err
    assert "These files are what the recipe makes of" in cli("apply", once, fresh, *words, status=1).err
    assert [snapshot(once).size, snapshot(fresh).size] == [size + 5, size]
    assert "It runs each time" in cli("apply", once, *words).err and snapshot(once).size == size + 10


def test_diff_sums_up_many_entries_and_lists_them_as_json(make, cli, text, tmp_path):
    cli("trim", folder := make("t5-style"), "--text", text, "--out", out := tmp_path / "out")
    found, gone = cli("diff", folder, out, "--json", status=1).json, snapshot(folder).size - snapshot(out).size
    assert (len(found["removed"]), found["settings"], found["renamed"]) == (gone, [], [])
    lines = cli("diff", folder, out, status=1).out.splitlines()
    assert len(lines) < 6 and any(f"{gone} base entries" in line for line in lines)


@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "llama-spm", "bert"])
def test_a_new_row_starts_from_the_pieces_that_its_entry_replaces(kind, make, cli, judges, tmp_path):
    folder, out, word = with_weights(make(kind)), tmp_path / "out", "schein" + "森" * kind.startswith("llama")
    cli("add-words", folder, word, "--weights", "--out", out)
    (lead, old), (_, new) = (judges.ask("v5", each, ["a", f"a {word}"])["ids"] for each in (folder, out))
    place = 2 if kind != "codegen2-style" else 1
    pieces, before, after = old[place : place + len(old) - len(lead)], load(folder), load(out)
    for name in TABLES:
        assert np.array_equal(after[name][: len(before[name])], before[name])
        assert np.allclose(after[name][new[place]], before[name][pieces].mean(axis=0), atol=1e-6)


def test_beside_weights_a_trim_needs_them_and_each_row_follows_its_entry(make, cli, text, tmp_path):
    before, rows = contents(folder := make("model")), load(folder)
    write(tmp_path, "r.json", {"version": 1, "steps": [{"op": "trim", "text": "text.txt"}]})
    for words in (["trim", "--text", text], ["remove-entries", "he"], ["apply", "--recipe", tmp_path / "r.json"]):
        for where in (["--in-place"], ["--out", tmp_path / "out"], ["--dry-run"]):
            assert "give --weights" in cli(words[0], folder, *words[1:], *where, status=1).err
    assert contents(folder) == before and not (tmp_path / "out").exists()
    cli("trim", folder, "--text", text, "--weights", "--in-place", "--id-map", tmp_path / "ids.json")
    ids = read(tmp_path, "ids.json")["ids"]
    assert read(folder, "config.json")["vocab_size"] == len(ids) < len(rows[EMBEDDING])
    for name in TABLES:
        assert np.array_equal(load(folder)[name][list(ids.values())], rows[name][list(map(int, ids))])


@pytest.mark.parametrize(("model", "writes"), [("BertModel", False), ("BertLMHeadModel", True)])
def test_only_a_model_that_writes_is_told_that_the_corpus_must_cover_its_output(model, writes, make, cli, text):
    write(folder := make("bert"), "config.json", {"model_type": "bert", "architectures": [model]})
    assert ("cover its output too" in cli("trim", folder, "--text", text, "--dry-run").err) == writes


def test_undoing_a_saved_trim_needs_the_model_too(make, text):
    with tokenizer_editor.open(folder := make("model")) as editor:
        rows = load(folder)[EMBEDDING]
        editor.trim(text)
        kept = list(editor.id_map)
        editor.save(weights=True)
        editor.undo()
        with pytest.raises(RefusedError, match="pass weights=True"):
            editor.save()
        editor.save(weights=True)
    assert np.array_equal(load(folder)[EMBEDDING][kept], rows[kept])


def test_the_id_map_overwrites_only_an_id_map(make, cli, text, tmp_path):
    folder, path = make("bert"), tmp_path / "ids.json"
    assert "is no id map" in cli("trim", folder, "--text", text, "--id-map", text, "--in-place", status=2).err
    for _ in range(2):
        cli("trim", folder, "--text", text, "--id-map", path, "--dry-run")
    assert json.loads(path.read_text())["version"] == 1
    assert text.read_text(encoding="utf-8").splitlines() == documents(0)


@pytest.mark.parametrize("kind", ["llama", "llama-spm", "bert", "codegen2-style"])
def test_a_word_that_is_copied_into_the_base_splits_no_other_unless_that_is_said(kind, make, cli, judges):
    cli("add", folder := make(kind), "erin", "--single-word", "--no-normalized", "--in-place")
    texts, names = ["gathering erins"], ["v5", *["v4", "slow"] * bool(V4_PYTHON and kind != "codegen2-style")]
    before = [judges.ask(name, folder, texts)["ids"] for name in names]
    is_told = "may now be cut there" in cli("add-words", folder, "qzx", "--in-place").err
    assert is_told == (kind in ("bert", "llama-spm"))
    assert is_told or [judges.ask(name, folder, texts)["ids"] for name in names] == before
    assert ("text still reaches it" in cli("remove", folder, "erin", "--in-place").err) == is_told
    cli("remove-entries", folder, "erin", "--in-place")
    assert judges.ask("v5", folder, texts)["ids"] == before[0]


def test_a_new_wordpiece_entry_makes_no_word_unknown_and_a_stray_marker_stops_nothing(make, cli, judges, text):
    with ((folder := make("vocab-txt")) / "vocab.txt").open("a", encoding="utf-8") as stream:
        stream.write("##cß\n▁\n")
    cli("add-words", folder, "abc", "--in-place")
    assert list(map(snapshot(folder).name_of, judges.ids(folder, "abcß"))) == ["[CLS]", "abc", "##ß", "[SEP]"]
    assert cli("extend", folder, "--text", text, "--entries", 20, "--dry-run", "--json").json["corpus"]["entries"] == 20


@pytest.mark.parametrize("name", ["model.onnx", "onnx/model.onnx", "m.gguf", "pytorch_model.bin", "model.safetensors"])
@pytest.mark.sampled(3)
def test_beside_weights_that_cannot_follow_a_trim_needs_a_copy_of_the_tokenizer(name, make, cli, text, tmp_path):
    run = tmp_path / "run"
    folders = [shutil.copytree(make("chat"), run / f"checkpoint-{number}") for number in (1, 2)]
    (folders[1] / name).parent.mkdir(exist_ok=True)
    (folders[1] / name).write_bytes(b"cut off")
    write(tmp_path, "r.json", {"version": 1, "steps": [{"op": "trim", "text": "text.txt"}]})
    for words in (["trim", folders[1], "--text", text], ["apply", run, "--recipe", tmp_path / "r.json"]):
        for where in (["--in-place"], ["--out", tmp_path / "out"]):
            assert f"The model cannot follow. {name}: " in cli(*words, *where, status=1).err
    cli("export", folders[1], "--out", tmp_path / "out")
    cli("trim", tmp_path / "out", "--text", text, "--in-place")


def test_a_recorded_trim_is_refused_for_another_vocabulary(make, cli, text, tmp_path):
    cli("trim", make("bert"), "--text", text, "--dry-run", "--record", recipe := tmp_path / "r.json")
    assert "made for another vocabulary" in cli("apply", make("chat"), "--recipe", recipe, "--in-place", status=1).err
