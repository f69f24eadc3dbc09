"""Beside weights, an id gets another meaning only in a save with the model."""

import pytest

import tokenizer_editor
from tests.support import CONFIG, TOKENIZER, contents, editing, snapshot, write
from tests.weight_files import SINGLE
from tests.weights.rows import rows_by_token, small_model, stored_rows, without
from tokenizer_editor.core.errors import NeedsModelError


def assert_needs_weights(cli, tmp_path, *words):
    before = contents(tmp_path)
    for place in (["--in-place"], ["--out", tmp_path / "out"], ["--dry-run"]):
        assert "--weights" in cli(*words, *place, status=1).err
    assert contents(tmp_path) == before
    cli(*words, "--weights", "--in-place")


@pytest.mark.parametrize("gone", ["<a>", "<c>"])
def test_renumbering_even_of_the_last_token(gone, folder, cli, tmp_path):
    before = rows_by_token(folder)
    assert_needs_weights(cli, tmp_path, "remove", folder, gone, "--renumber")
    assert rows_by_token(folder) == without(before, gone) and len(stored_rows(folder)) == len(before) - 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_recipe_that_renumbers(version, folder, cli, tmp_path):
    before, step = rows_by_token(folder), {"op": "remove", "tokens": ["<a>"], "renumber": True}
    write(tmp_path, "recipe.json", {"version": version, "steps": [step]})
    assert_needs_weights(cli, tmp_path, "apply", folder, "--recipe", tmp_path / "recipe.json")
    assert rows_by_token(folder) == without(before, "<a>")


def test_a_fix_that_changes_an_id_that_loads(cli, judges, tmp_path):
    """The last token is written after a gap, which loaders close. Spare rows leave open which id was learnt."""
    folder = small_model(tmp_path / "model", spare=3)
    last, before = snapshot(folder).id_of("<c>"), rows_by_token(folder)
    with editing(folder, TOKENIZER) as tokenizer, editing(folder, CONFIG) as config:
        tokenizer["added_tokens"][-1]["id"] += 1
        config["added_tokens_decoder"][str(last + 1)] = config["added_tokens_decoder"].pop(str(last))
    assert judges.ids(folder, "<c>")[1] == last
    assert_needs_weights(cli, tmp_path, "fix", folder, "--rule", "id-gap")
    assert judges.ids(folder, "<c>")[1] == last + 1 and before.items() <= rows_by_token(folder).items()


def test_python_is_told_its_own_option_and_keeps_the_edit(folder):
    before = rows_by_token(folder)
    with tokenizer_editor.open(folder) as editor:
        editor.remove("<a>", renumber=True)
        with pytest.raises(NeedsModelError, match="pass weights=True"):
            editor.save()
        editor.save(weights=True)
    assert rows_by_token(folder) == without(before, "<a>")


def test_the_last_token_leaves_a_placeholder_so_the_next_does_not_inherit_its_row(folder, cli):
    last, weights = snapshot(folder).id_of("<c>"), (folder / SINGLE).read_bytes()
    cli("remove", folder, "<c>", "--in-place")
    cli("add", folder, "<new>", "--in-place")
    assert snapshot(folder).ids_of([f"<|unused_{last}|>", "<new>"]) == [last, last + 1]
    assert (folder / SINGLE).read_bytes() == weights


def test_with_no_weights_the_last_token_leaves_none(folder, cli):
    size = snapshot(folder).size
    (folder / SINGLE).unlink()
    cli("remove", folder, "<c>", "--in-place")
    assert snapshot(folder).size == size - 1


@pytest.mark.parametrize("by", ["add", "rename"])
def test_taking_over_a_placeholder_needs_the_model_and_starts_its_row_anew(by, folder, cli, tmp_path):
    last, before = snapshot(folder).id_of("<c>"), rows_by_token(folder)
    cli("remove", folder, "<c>", "--in-place")
    words = ["<new>", "--into", "<|unused_{n}|>"] if by == "add" else [f"<|unused_{last}|>", "<new>"]
    assert_needs_weights(cli, tmp_path, by, folder, *words)
    after = rows_by_token(folder)
    assert snapshot(folder).id_of("<new>") == last and after["<new>"] not in before.values()
    assert without(after, "<new>") == without(before, "<c>")


def test_saves_without_the_model_leave_no_private_note(folder, cli, home, tmp_path):
    cli("add", folder, "<new>", "--out", tmp_path / "out", "--record", recipe := tmp_path / "recipe.json")
    cli("apply", folder, "--recipe", recipe, "--in-place")
    cli("remove", folder, "<a>", "--in-place")
    cli("remove", folder, "<b>", "--renumber", "--weights", "--in-place")
    assert {path.name for path in home.iterdir()} == {"previous", "dropped-rows"}
