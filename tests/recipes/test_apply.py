import errno
import json
import signal

import pytest

import tokenizer_editor
from tests.support import CONFIG, TOKENIZER, append, build, contents, editing, make_run, read, snapshot, update, write
from tokenizer_editor.checks.compare.lines import Subject
from tokenizer_editor.cli.run import raising_on_interrupt
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.recipes.recording import record_difference
from tokenizer_editor.operations.renaming import RenameTokens
from tokenizer_editor.operations.stopping import StopAt
from tokenizer_editor.storage import backups, transaction

STEPS = [
    {"op": "add", "tokens": ["<think>", "</think>"]},
    {"op": "range", "pattern": "<loc{n:03}>", "first": 0, "last": 99, "special": True},
    {"op": "rename", "old": "<|im_start|>", "new": "<|turn|>"},
    {"op": "role", "role": "pad", "token": "<|endoftext|>"},
    {"op": "set", "key": "model_max_length", "value": 4096},
]


@pytest.fixture
def recipe(tmp_path):
    def written(*steps):
        write(tmp_path, "recipe.json", {"version": 2, "steps": list(steps)})
        return tmp_path / "recipe.json"

    return written


def test_commands_record_their_steps_and_a_run_ends_up_as_the_folder_they_edited(make, cli, judges, tmp_path):
    folder, path, run = make("chat"), tmp_path / "recipe.json", make_run(tmp_path / "run", "chat", 3)
    for words in (
        ("add", "<think>", "</think>"),
        ("range", "<loc{n:03}>", 0, 99, "--special"),
        ("rename", "<|im_start|>", "<|turn|>"),
        ("role", "pad", "<|endoftext|>"),
        ("set", "model_max_length", 4096),
    ):
        cli(words[0], folder, *words[1:], "--in-place", "--record", path)
    cli("rename", folder, "<nothing>", "x", "--in-place", "--record", path, status=1)
    assert json.loads(path.read_bytes()) == {"version": 2, "steps": STEPS}
    said = cli("apply", tmp_path / "run", "--recipe", path, "--in-place").err
    assert [contents(checkpoint) for checkpoint in run] == [contents(folder)] * 3
    assert said.index("checkpoint-500:") < said.index("checkpoint-1500:") < said.index("Wrote 3 folders")
    judges.assert_agree(run[0])
    again = cli("apply", *run, folder, "--recipe", path, "--in-place", "--json").json["folders"]
    assert [(each["changed"], each["written"]) for each in again] == [([], False)] * 4


def test_out_is_the_folder_for_one_tokenizer_and_gets_a_folder_for_each_of_several(recipe, cli, tmp_path):
    one, other = (make_run(tmp_path / name, "chat", 1)[0] for name in ("a", "b"))
    before = contents(one)
    for number, (paths, expected) in enumerate(
        (
            ([one], [""]),
            ([one.parent], ["checkpoint-500"]),
            ([one, other, one], ["a-checkpoint-500", "b-checkpoint-500"]),
        )
    ):
        cli("apply", *paths, "--recipe", recipe(*STEPS), "--out", out := tmp_path / f"out-{number}")
        assert sorted(path.parent for path in out.rglob(CONFIG)) == [out / name for name in expected]
        assert snapshot(out / expected[0]).id_of("<|turn|>")
    assert "not empty" in cli("apply", one, other, "--recipe", recipe(*STEPS), "--out", out, status=1).err
    assert '+      "content": "<think>",' in cli("apply", one, "--recipe", recipe(*STEPS), "--dry-run").out
    assert contents(one) == before


@pytest.mark.parametrize(
    ("spoil", "status", "said"),
    [
        (lambda folder: append(folder, "<|turn|>"), 1, "Step 3 (rename): “<|turn|>” is already id"),
        (lambda folder: (folder / TOKENIZER).write_text("{"), 2, "cut off"),
    ],
)
def test_nothing_is_written_unless_every_folder_passes(spoil, status, said, recipe, cli, tmp_path):
    run = make_run(tmp_path / "run", "chat", 3)
    spoil(run[-1])
    before = contents(tmp_path / "run")
    result = cli("apply", tmp_path / "run", "--recipe", recipe(*STEPS), "--in-place", "--json", status=status)
    assert [bool(each["error"]) for each in result.json["folders"]] == [False, False, True]
    assert said in result.err and "Nothing was written" in result.err and contents(tmp_path / "run") == before


def test_each_unlike_folder_is_verified_on_its_own(recipe, make, cli):
    sound, broken = make("t5-style"), make("bert")
    step = {"op": "set", "key": "tokenizer_class", "value": "T5Tokenizer"}
    assert "cannot load" in cli("apply", sound, broken, "--recipe", recipe(step), "--in-place", status=1).err


def test_like_folders_are_loaded_once(recipe, cli, tmp_path, monkeypatch):
    loads, load = [], Context.load
    monkeypatch.setattr(Context, "load", lambda *given: loads.append(given) or load(*given))
    make_run(tmp_path / "run", "bert", 12)
    cli("apply", tmp_path / "run", "--recipe", recipe(STEPS[-1]), "--in-place")
    assert len(loads) == 1


def test_the_report_says_which_were_written_when_the_disk_fails(recipe, cli, tmp_path, monkeypatch):
    run, write_durably = make_run(tmp_path / "run", "chat", 3), transaction.write_durably
    before = contents(run[0])

    def filling_up(path, data):
        if run[1] in path.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_durably(path, data)

    monkeypatch.setattr(transaction, "write_durably", filling_up)
    result = cli("apply", *run, "--recipe", recipe(*STEPS), "--in-place", "--json", status=2)
    assert [each["written"] for each in result.json["folders"]] == [True, False, False]
    assert (
        f"Wrote 1 of 3 folders: {run[0]}. Not written: {run[1]}, {run[2]}." in result.err and "No space" in result.err
    )
    assert contents(run[0]) != before == contents(run[1]) == contents(run[2])
    monkeypatch.undo()
    cli("apply", *run, "--recipe", recipe(*STEPS), "--in-place")
    assert contents(run[0]) == contents(run[1]) == contents(run[2])


def test_a_run_folder_that_is_a_tokenizer_itself_says_what_it_leaves_alone(recipe, make, cli):
    build("bert", (folder := make("bert")) / "checkpoint-1")
    assert "left alone: checkpoint-1" in cli("apply", folder, "--recipe", recipe(), "--dry-run").err


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"op": "ad"}, 'step 2, op: there is no operation "ad"'),
        ({"tokens": ["a"]}, "step 2, op: this is missing"),
        ("add", "step 2, op: a step must be an object"),
        ({"op": "add", "tokens": "<a>"}, "step 2 (add), tokens: expected a list, not '<a>'"),
        ({"op": "add", "tokens": ["<a>", 5]}, "step 2 (add), tokens, item 2: expected a string"),
        ({"op": "add", "tokens": ["<a>", ""]}, "step 2 (add), tokens, item 2: A token cannot be empty"),
        ({"op": "add", "tokens": [{"content": "<a>", "special": 1}]}, "tokens, item 1: expected a boolean"),
        ({"op": "add", "tokens": ["<a>"], "specail": True}, "step 2 (add), specail: there is no such key"),
        ({"op": "add", "tokens": ["<a>"], "special": "yes"}, "step 2 (add), special: expected a boolean"),
        ({"op": "add"}, "step 2 (add), tokens: give some"),
        ({"op": "add", "from": "nowhere.txt"}, "Step 2 (add): "),
        ({"op": "range", "pattern": "<a>", "first": 0, "last": 1}, "step 2 (range), pattern: The pattern needs {n}"),
        ({"op": "range", "pattern": "<{n}>", "first": "x", "last": 1}, "step 2 (range), first: this must be a number"),
        ({"op": "range", "pattern": "<{n}>", "first": 0, "last": 10**9}, "step 2 (range), last: That is 1,000,000,001"),
        ({"op": "range", "pattern": "<{n}>", "first": 0}, "step 2 (range), last: this is missing"),
        ({"op": "rename", "old": "a"}, "step 2 (rename), new: this is missing"),
        ({"op": "role", "role": "pad"}, "step 2 (role), token: give either"),
        ({"op": "set", "key": "model_max_length", "value": "long"}, "step 2 (set), value: model_max_length must be"),
        ({"op": "set", "key": "a"}, "step 2 (set), value: give either"),
        ({"op": "fix", "rule": "nonsense"}, "step 2 (fix), rule: there is no rule named"),
        ({"op": "add", "tokens": ["a"], "first-id": 1, "first_id": 2}, "first_id: this is given twice"),
    ],
)
def test_an_invalid_step_is_named_with_its_field(step, said, recipe, make, cli):
    before = contents(folder := make("bert"))
    assert said in cli("apply", folder, "--recipe", recipe(STEPS[0], step), "--in-place", status=2).err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"version": 3, "steps": []}', "needs a newer"),
        ('{"steps": []}', "version: this must be 2"),
        ('{"version": "1", "steps": []}', "version: this must be 2, with no quotes"),
        ('{"version": 2, "steps": [], "result": {"<a>": "5"}}', "result: this must give tokens their ids"),
        ('{"version": 2, "steps": [], "result_covers": 1}', "result_covers: this must be a number of steps"),
        ("[]", "steps: this is no recipe"),
        ('{"version": 1,\n"steps": [],}', "line 2: JSON allows no trailing comma"),
        ('{"model_max_length": 5}', "this is no recipe"),
    ],
)
def test_a_file_that_is_no_recipe_is_neither_applied_nor_recorded_over(text, said, make, cli, tmp_path):
    before, path = contents(folder := make("bert")), tmp_path / "file.json"
    path.write_text(text)
    assert said in cli("apply", folder, "--recipe", path, "--in-place", status=2).err
    assert said in cli("add", folder, "<a>", "--in-place", "--record", path, status=2).err
    assert said in cli("diff", folder, folder, "--record", path, status=2).err
    assert contents(folder) == before and path.read_text() == text


def test_a_recipe_as_people_type_and_save_it(make, cli, tmp_path):
    (tmp_path / "list.txt").write_text("<b>\n")
    steps = [{"Op": "Add", "tokens": ["<A>"], "--single-word": True, "no-normalized": True, "from": "list.txt"}]
    (tmp_path / "r.json").write_bytes(json.dumps({"Version": 1, "Steps": steps}).encode("utf-16"))
    cli("apply", folder := make("bert"), "--recipe", tmp_path / "r.json", "--in-place")
    found = [(token.content, token.single_word, token.normalized) for token in snapshot(folder).table.tokens[5:]]
    assert found == [("<A>", True, False), ("<b>", True, False)]


def test_a_recorded_list_is_written_out_and_a_fix_is_worked_out_for_each_folder(make, cli, tmp_path):
    path, sound, faulty = tmp_path / "recipe.json", make("bert"), make("bert")
    append(faulty, "<late>", only="tokenizer_config.json", special=True)
    (tmp_path / "list.csv").write_text("content,lstrip\n<a>,true\n<b>,\n")
    cli("fix", sound, "--dry-run", "--record", path)
    cli("add", sound, "--from", tmp_path / "list.csv", "--special", "--dry-run", "--record", path)
    assert json.loads(path.read_bytes())["steps"] == [
        {"op": "fix"},
        {"op": "add", "tokens": [{"content": "<a>", "lstrip": True}, "<b>"], "special": True},
    ]
    cli("apply", sound, faulty, "--recipe", path, "--in-place")
    cli("check", faulty, "--strict")


def test_diff_records_tokens_flags_roles_settings_and_templates(make, cli, tmp_path):
    a, b, path = make("chat"), make("chat"), tmp_path / "recipe.json"
    for words in (
        ("rename", "<sep>", "<cut>"),
        ("remove", "<eom>"),
        ("remove", "<mask_1>", "--renumber"),
        ("range", "<n{n}>", 1, 5, "--listed"),
        ("flags", "<mask_9>", "--lstrip"),
        ("role", "pad", "<dummy_0>"),
        ("set", "add_bos_token", "true"),
        ("set", "truncation", '{"max_length": 9}'),
        ("template", "{{ messages[0].content }}<|im_end|>"),
        ("template", "{{ tools }}", "--name", "tool_use"),
    ):
        cli(words[0], b, *words[1:], "--in-place")
    assert cli("diff", a, b, "--record", path, "--json", status=1).json["left_out"] == []
    assert {"op": "range", "pattern": "<n{n}>", "first": 1, "last": 5, "special": True, "listed": True} in read(
        tmp_path, "recipe.json"
    )["steps"]
    cli("apply", a, "--recipe", path, "--in-place")
    assert cli("diff", a, b).out == ""


def test_diff_says_what_the_steps_cannot_express(make, cli, tmp_path):
    a, b = make("chat"), make("chat")
    cli("add", b, "<a>", "--in-place")
    update(b, "config.json", vocab_size=9000)
    with editing(b, TOKENIZER) as tokenizer:
        tokenizer["model"]["merges"].reverse()
    said = cli("diff", a, b, "--record", tmp_path / "recipe.json", status=1).err
    assert "Recorded 1 step" in said and "cannot express" in said and "merges[0]" in said and "vocab_size" in said


def test_a_checkpoint_with_no_tokenizer_is_named(recipe, cli, tmp_path):
    make_run(run := tmp_path / "run", "chat", 1)
    (run / "logs").mkdir()
    (bare := run / "checkpoint-9").mkdir()
    write(bare, "config.json", {"vocab_size": 9})
    said = cli("apply", run, "--recipe", recipe(*STEPS), "--dry-run").err
    assert f"no tokenizer files: {bare}." in said and "logs" not in said


@raising_on_interrupt()  # A shell starts its background jobs with Ctrl+C ignored.
def test_an_interrupt_waits_for_the_folder_that_is_being_written(recipe, cli, tmp_path, monkeypatch):
    run, keep = make_run(tmp_path / "run", "chat", 3), backups.BackupStore.keep

    def interrupted(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        return keep(*arguments, **options)

    monkeypatch.setattr(backups.BackupStore, "keep", interrupted)
    result = cli("apply", *run[:2], "--recipe", recipe(*STEPS), "--in-place", "--json", status=130)
    assert [each["written"] for each in result.json["folders"]] == [True, False] and "Wrote 1 of 2" in result.err
    assert [bool(snapshot(folder).id_of("<think>")) for folder in run] == [True, False, False]
    assert len(list(backups.PREVIOUS.paths())) == 1
    with pytest.raises(KeyboardInterrupt, match="Wrote 1 of 2"):
        tokenizer_editor.apply(run[:2], recipe(*STEPS), in_place=True)
    assert "Saved" in cli("add", run[2], "<x>", "--in-place", status=130).err and snapshot(run[2]).id_of("<x>")


def test_python_refuses_what_is_no_path_or_rule(recipe, make):
    for paths in ([], "a\0b", [None]):
        with pytest.raises(tokenizer_editor.RefusedError):
            tokenizer_editor.apply(paths, recipe(*STEPS))
    with tokenizer_editor.open(make("chat")) as editor, pytest.raises(tokenizer_editor.RefusedError):
        editor.fix(None)


def test_a_recorded_shift_moves_the_tokens_and_says_so(make, cli, judges, tmp_path):
    one, other, path = make("chat"), make("chat"), tmp_path / "recipe.json"
    cli("add", one, "<a>", "<b>", "--in-place", "--record", path)
    cli("add", other, "<extra>", "<a>", "<b>", "--in-place")
    assert "in place of the 1 that it had" in cli("diff", one, other, "--record", path, status=1).err
    first = snapshot(one).id_of("<a>")
    advice = cli("apply", one, "--recipe", path, "--in-place", "--json").json["folders"][0]["advice"]
    assert f"1 id to train: {first}." in advice and advice[-1].startswith("2 tokens moved")
    cli("diff", one, other)
    judges.assert_agree(one)


def test_a_name_that_is_handed_on_by_renaming_is_in_the_advice(recipe, make, cli):
    swap = {"op": "rename", "names": {"<sep>": "<eom>", "<eom>": "<sep>"}}
    assert "learnt as another token" in cli("apply", make("chat"), "--recipe", recipe(swap), "--dry-run").err


@pytest.mark.parametrize("value", [None, "absent", 3, [3], [3, 4]], ids=str)
@pytest.mark.parametrize("was", [None, "absent", 3, [3]], ids=str)
def test_a_comparison_carries_a_models_token_ids_in_any_form(was, value, make):
    def with_id(given):
        write(folder := make("chat"), "config.json", {} if given == "absent" else {"eos_token_id": given})
        return snapshot(folder)

    assert record_difference(with_id(was), with_id(value)).left_out == []


def test_the_odd_checkpoint_is_pointed_out_and_a_star_needs_no_shell(recipe, cli, tmp_path):
    run = make_run(tmp_path / "run", "chat", 3)
    append(run[1], "<extra>")
    said = cli("apply", tmp_path / "run" / "checkpoint-*", "--recipe", recipe(*STEPS), "--dry-run").err
    assert f"Unlike the others afterwards: {run[1]}." in said


def test_editing_a_range_says_what_it_renamed_and_removed(make, cli):
    cli("range", folder := make("chat"), "<loc{n}>", 0, 9, "--in-place")
    said = cli("edit-range", folder, "<loc{n}>", 0, 9, "--new-last", 5, "--new-pattern", "<p{n}>", "--in-place").err
    assert "Removed 4 tokens" in said and "Renamed 6 tokens" in said and "Skipped" not in said


@pytest.mark.parametrize("has_config", [True, False])
def test_a_role_or_the_stop_ids_are_brought_over_across_a_rename(has_config, make):
    folder = make("chat")
    if not has_config:
        (folder / "generation_config.json").unlink()
    goal = snapshot(folder)
    renamed = RenameTokens(old=goal.roles["eos_token"], new="<|end|>").apply(goal).snapshot
    start = StopAt(tokens=["<eom>"]).apply(renamed).snapshot

    def bringing(*subject):
        recording, result = record_difference(start, goal, [Subject(*subject)]), start
        assert not recording.left_out
        for step in recording.steps:
            result = step.apply(result).snapshot
        return result

    role = bringing("role", "eos")
    assert (role.roles, role.size, role.stops.ids) == (goal.roles, goal.size, start.stops.ids)
    stops = bringing("setting", "generation_config.json:eos_token_id")
    assert (stops.roles, stops.stops.ids) == (start.roles, goal.stops.ids)
