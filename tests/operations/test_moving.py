"""Editing ids. The configs and the rows follow, and the real loaders agree."""

import random

import pytest

import tokenizer_editor
from tests.operations.test_edits import ids
from tests.support import KINDS, build, contents, dump, read, snapshot, update
from tests.weights.rows import rows_by_token, small_model
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.snapshot.loaded_ids import all_ids
from tokenizer_editor.operations.moving import MoveTokens, Reorder, SwapTokens, in_natural_order


def last_three(folder):
    return list(ids(folder))[-3:]


@pytest.mark.parametrize(
    ("tokens", "place", "order"),
    [(["<c>"], 0, "cab"), (["<a>"], 2, "bca"), (["<c>", "<a>"], 1, "bca"), (["<b>"], 1, "abc")],
)
def test_a_move_shifts_those_between_and_the_rows_follow(tokens, place, order, cli, judges, tmp_path):
    rows = rows_by_token(folder := small_model(tmp_path / "model"))
    cli("move", folder, *tokens, "--to", ids(folder)["<a>"] + place, "--weights", "--in-place")
    assert last_three(folder) == [f"<{name}>" for name in order] and rows_by_token(folder) == rows
    judges.assert_agree(folder)


def test_ids_are_not_saved_without_their_rows(cli, tmp_path):
    before = contents(folder := small_model(tmp_path / "model"))
    assert "--weights" in cli("swap", folder, "<a>", "<c>", "--in-place", status=1).err
    assert contents(folder) == before


def test_a_swap_reaches_the_model_configs(make, cli, judges):
    before = ids(folder := make("chat"))
    cli("swap", folder, "<|im_end|>", "<sep>", "--in-place")
    assert ids(folder) == before | {"<|im_end|>": before["<sep>"], "<sep>": before["<|im_end|>"]}
    assert read(folder, "config.json")["eos_token_id"] == before["<sep>"]
    assert read(folder, "generation_config.json")["eos_token_id"] == [before["<sep>"]]
    judges.assert_agree(folder)


@pytest.mark.parametrize("kind", ["bert", "vocab-txt"])
def test_tokens_of_the_base_vocabulary_swap_there_and_in_the_post_processor(kind, make, cli, judges):
    cli("swap", folder := make(kind), "[CLS]", "[MASK]", "--in-place")
    assert judges.ids(folder, "[MASK]") == [4, 2, 3]


@pytest.mark.parametrize(
    ("kind", "words", "reason"),
    [
        ("chat", ("move", "<sep>", "--to", 5), "belongs to the base entry"),
        ("chat", ("move", "<sep>", "--to", 99999), "Loaders leave no gaps"),
        ("chat", ("swap", "<sep>", "<nothing>"), "no token"),
        ("pegasus-spm", ("swap", "<unk_2>", "<unk_3>"), "numbers “<unk_2>” itself"),
        ("pegasus-spm", ("swap", "<pad>", "</s>"), "numbers “<pad>” itself"),
        ("t5-style", ("swap", "<unk>", "<pad>"), "has to keep id 2"),
    ],
)
def test_a_refusal_says_why(kind, words, reason, make, cli):
    before = contents(folder := make(kind))
    assert reason in cli(words[0], folder, *words[1:], "--in-place", status=1).err
    assert contents(folder) == before


@pytest.mark.parametrize("recorded_by", ["the command", "a comparison"])
def test_a_recorded_swap_is_not_turned_back_by_a_second_run(recorded_by, make, cli, tmp_path, home, monkeypatch):
    first, other, recipe = make("chat"), make("chat"), tmp_path / "recipe.json"
    cli("swap", first, "<sep>", "<eom>", "--in-place", *["--record", recipe] * (recorded_by == "the command"))
    if recorded_by == "a comparison":
        cli("diff", other, first, "--record", recipe, status=None)
    for number in range(2):
        monkeypatch.setenv("TOKENIZER_EDITOR_HOME", str(home / f"empty-{number}"))
        cli("apply", other, "--recipe", recipe, "--in-place")
        assert ids(other) == ids(first)


@pytest.mark.parametrize("command", ["swap", "move"])
def test_several_recorded_moves_are_made_once(command, cli, tmp_path):
    first, other, recipe = build("chat", tmp_path / "first"), build("chat", tmp_path / "other"), tmp_path / "r.json"
    for name, target in (("<mask_9>", "<mask_7>"), ("<mask_9>" if command == "swap" else "<mask_8>", "<mask_3>")):
        where = [target] if command == "swap" else ["--to", ids(first)[target]]
        cli(command, first, name, *where, "--in-place", "--record", recipe)
    for _ in range(2):
        cli("apply", other, "--recipe", recipe, "--in-place")
        assert contents(other) == contents(first)


def test_an_id_that_the_models_class_assumed_is_written_once_it_moves(make, cli):
    update(folder := make("bert"), "config.json", model_type="bert")
    cli("swap", folder, "[PAD]", "[MASK]", "--in-place")
    assert read(folder, "config.json") == {"model_type": "bert", "pad_token_id": 4}


def test_python_moves_and_undoes(make):
    with tokenizer_editor.open(make("chat")) as editor:
        before, (one, two) = editor.tokens, editor.tokens[-2:]
        editor.move(two.content, to=one.id)
        assert [token.content for token in editor.tokens[-2:]] == [two.content, one.content]
        editor.undo()
        assert editor.tokens == before


def test_numbers_sort_as_numbers():
    assert in_natural_order(["<b>", "<a_10>", "<a_9>"]) == ["<a_9>", "<a_10>", "<b>"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("vocab-txt", "ctc", "pegasus-spm")])
@pytest.mark.sampled(2)
def test_any_rearrangement_loads_as_shown_and_its_id_map_is_true(kind, make, judges, tmp_path):
    state, chance, made = snapshot(make(kind)), random.Random(kind), 0
    for _ in range(24):
        some = chance.sample(state.table.tokens, 3)
        names = [token.content for token in some]
        edits = MoveTokens(tokens=names[:1], to=some[1].id), SwapTokens(a=names[0], b=names[1]), Reorder(tokens=names)
        try:
            applied = chance.choice(edits).apply(state)
        except RefusedError:
            continue
        assert {name: applied.id_map.follow(i) for name, i in all_ids(state).items()} == all_ids(applied.snapshot)
        state, made = applied.snapshot, made + 1
    assert made
    judges.assert_agree(dump(state, tmp_path / "edited"))
