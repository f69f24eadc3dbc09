"""Recipes whose result the names alone cannot show, and runs in which some folders have had them."""

import pytest

import tokenizer_editor
from tests.support import contents, make_run, read, snapshot, update, write

SWAP = [("rename", "<sep>", "<t>"), ("rename", "<eom>", "<sep>"), ("rename", "<t>", "<eom>")]
REMOVE_AND_ADD = [("remove", "<sep>"), ("add", "<sep>", "<c>")]
SWAP_STEP = {"op": "rename", "names": {"<sep>": "<eom>", "<eom>": "<sep>"}}


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", "chat", 3)


@pytest.fixture
def recipe(tmp_path):
    return tmp_path / "recipe.json"


def by_commands(edits, folder, recipe, cli):
    for command, *words in edits:
        cli(command, folder, *words, "--in-place", "--record", recipe)


def by_python(edits, folder, recipe, cli):
    with tokenizer_editor.open(folder) as editor:
        for method, *words in edits:
            getattr(editor, method)(*words)
        editor.record(recipe)
        editor.save()


def ids(folder):
    return snapshot(folder).ids_of(["<sep>", "<eom>"])


@pytest.mark.parametrize("edit", [by_commands, by_python])
@pytest.mark.parametrize("edits", [SWAP, REMOVE_AND_ADD])
def test_the_checkpoint_fixed_by_hand_stays_and_the_others_follow(edits, edit, run, recipe, cli, home, monkeypatch):
    edit(edits, run[0], recipe, cli)
    fixed = contents(run[0])
    for number in range(2):
        monkeypatch.setenv("TOKENIZER_EDITOR_HOME", str(home / f"empty-{number}"))
        cli("apply", run[0].parent, "--recipe", recipe, "--in-place")
        assert [contents(folder) for folder in run] == [fixed] * 3


def test_the_far_side_of_a_recorded_comparison_stays_too(run, recipe, cli, tmp_path):
    by_commands(SWAP, run[0], tmp_path / "other.json", cli)
    swapped = ids(run[0])
    cli("diff", run[1], run[0], "--record", recipe, status=1)
    cli("apply", run[0].parent, "--recipe", recipe, "--in-place")
    assert list(map(ids, run)) == [swapped] * 3


def test_steps_added_later_are_all_that_the_fixed_checkpoint_gets(run, recipe, cli):
    by_commands(SWAP, run[0], recipe, cli)
    swapped = ids(run[0])
    cli("add", run[1], "<late>", "--dry-run", "--record", recipe)
    cli("apply", run[0].parent, "--recipe", recipe, "--in-place")
    assert ids(run[0]) == swapped and contents(run[0]) == contents(run[2]) and snapshot(run[0]).id_of("<late>")


@pytest.mark.parametrize("edits", [SWAP, REMOVE_AND_ADD])
def test_with_no_recorded_result_a_mixed_run_is_refused(edits, run, recipe, cli):
    by_commands(edits, run[1], recipe, cli)
    write(recipe.parent, recipe.name, {"version": 2, "steps": read(recipe.parent, recipe.name)["steps"]})
    before = contents(run[0].parent)
    said = cli("apply", run[0].parent, "--recipe", recipe, "--in-place", status=1).err
    assert f"{run[1]}: These files are what the recipe makes of" in said and contents(run[0].parent) == before


def test_a_swap_with_no_result_runs_each_time_and_says_so(run, recipe, cli):
    write(recipe.parent, recipe.name, {"version": 2, "steps": [SWAP_STEP]})
    before = ids(run[0])
    for expected in (before[::-1], before):
        assert "It runs each time" in cli("apply", run[0], "--recipe", recipe, "--in-place").err
        assert ids(run[0]) == expected


def test_dry_runs_record_the_result_of_all_their_steps(run, recipe, cli):
    sep, size = snapshot(run[0]).id_of("<sep>"), snapshot(run[0]).size
    for command, *words in REMOVE_AND_ADD:
        cli(command, run[0], *words, "--dry-run", "--record", recipe)
    assert read(recipe.parent, recipe.name)["result"] == {"<sep>": size} != {"<sep>": sep}


@pytest.mark.parametrize("edit", [by_commands, by_python])
def test_a_step_that_would_reach_later_tokens_is_skipped_where_the_result_shows(edit, run, recipe, cli):
    edits = [("replace", "_", "-"), ("add", "<my_own>"), ("set", "model_max_length", 99)]
    edit(edits, run[0], recipe, cli)
    fixed, stored = contents(run[0]), read(recipe.parent, recipe.name)
    assert (stored["result_covers"], stored["result"]["<my_own>"]) == (1, snapshot(run[0]).id_of("<my_own>"))
    cli("set", run[0], "model_max_length", 5, "--in-place")
    for _ in range(2):
        assert "skips step 1" in cli("apply", run[0].parent, "--recipe", recipe, "--in-place").err
        assert [contents(folder) for folder in run] == [fixed] * 3


@pytest.mark.parametrize("has_had_it", [False, True])
def test_a_later_step_does_not_guess_the_result_of_a_swap_that_has_none(has_had_it, run, recipe, cli):
    steps = [{"op": op, "old": old, "new": new} for op, old, new in SWAP]
    write(recipe.parent, recipe.name, {"version": 2, "steps": steps})
    if has_had_it:
        cli("apply", run[0], "--recipe", recipe, "--in-place")
    cli("add", run[0], "<late>", "--in-place", "--record", recipe)
    assert "result" not in read(recipe.parent, recipe.name)


def test_a_swap_that_is_taken_back_by_hand_and_recorded_applies_the_other_way(run, recipe, cli, tmp_path):
    before = ids(run[0])
    by_commands(SWAP, run[0], recipe, cli)
    cli("apply", run[0].parent, "--recipe", recipe, "--in-place")
    by_commands(SWAP, run[0], tmp_path / "back.json", cli)
    cli("apply", run[0].parent, "--recipe", tmp_path / "back.json", "--in-place")
    assert list(map(ids, run)) == [before] * 3


def test_a_list_that_has_grown_is_read_again(run, recipe, cli):
    write(recipe.parent, recipe.name, {"version": 1, "steps": [SWAP_STEP, {"op": "add", "from": "list.txt"}]})
    for text in ("<x>\n", "<x>\n<y>\n"):
        (recipe.parent / "list.txt").write_text(text)
        cli("apply", run[0], "--recipe", recipe, "--in-place")
    assert snapshot(run[0]).id_of("<y>")


def test_a_mistyped_rename_onto_a_word_is_refused_and_onto_a_token_is_remarked_on(run, recipe, cli):
    word = next(name for name in snapshot(run[0]).base_ids if name.isalpha() and len(name) > 2)
    for new, status, said in ((word, 1, "There is no token"), ("<sep>", 0, "counts as renamed")):
        write(recipe.parent, recipe.name, {"version": 1, "steps": [{"op": "rename", "old": "<typo>", "new": new}]})
        assert said in cli("apply", run[0], "--recipe", recipe, "--in-place", status=status).err
        assert contents(run[0]) == contents(run[1])
    with tokenizer_editor.open(run[0]) as editor:
        assert "counts as renamed" in editor.apply(recipe)[0]


def test_a_removal_that_is_caught_up_with_drops_no_other_step(run, recipe, cli):
    steps = [{"op": "remove", "tokens": ["<nope>"]}, {"op": "set", "key": "foo", "value": None}]
    write(recipe.parent, recipe.name, {"version": 1, "steps": steps})
    cli("apply", run[0], "--recipe", recipe, "--in-place")
    assert b'"foo": null' in contents(run[0])["tokenizer_config.json"]


@pytest.mark.parametrize("names", [{"<sep>": "<eom>", "<eom>": "<end>"}, {"<eom>": "<end>", "<sep>": "<eom>"}])
def test_one_step_that_hands_a_name_on_needs_no_recorded_result(names, run, recipe, cli):
    write(recipe.parent, recipe.name, {"version": 2, "steps": [{"op": "rename", "names": names}]})
    before = ids(run[0])
    for _ in range(2):
        cli("apply", run[0], "--recipe", recipe, "--in-place")
        assert snapshot(run[0]).ids_of(["<eom>", "<end>"]) == before


@pytest.mark.parametrize("spare", [0, 2])
def test_a_name_handed_on_is_said_to_have_a_learnt_id_only_if_the_model_has_that_row(spare, make, recipe, cli):
    update(folder := make("bert"), "config.json", vocab_size=snapshot(folder).size + spare)
    cli("add", folder, "<a>", "<b>", "--special", "--in-place")
    write(
        recipe.parent, recipe.name, {"version": 2, "steps": [{"op": "rename", "names": {"<a>": "<b>", "<b>": "<c>"}}]}
    )
    assert ("has learnt" in cli("apply", folder, "--recipe", recipe, "--dry-run").err) == bool(spare)
