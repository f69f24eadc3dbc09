"""The rules that compare a save with what the folder was. That of a lone config is in tests/operations."""

import shutil

import pytest

import tokenizer_editor
from tests.support import CONFIG, TOKENIZER, contents, make_run, snapshot, update, write
from tokenizer_editor.app.all_rules import RULES


def loading_another_file(folder):
    shutil.copy(folder / TOKENIZER, folder / "tokenizer.4.0.0.json")
    update(folder, CONFIG, fast_tokenizer_files=["tokenizer.4.0.0.json"])


def with_entry(folder, word):
    with tokenizer_editor.open(folder) as editor:
        editor.add_words(word, without_space=True)
        editor.save()


CASES = {
    "old-name-remains": ("chat", lambda f: write(f, "my_config.json", {"a": "<sep>"}), ["rename", "<sep>", "<b>"]),
    "edit-misses-loaded-file": ("chat", loading_another_file, ["flags", "<sep>", "--lstrip"]),
    "character-becomes-unknown": ("bert", lambda _: None, ["remove-entries", "##a"]),
    "entry-taken-over": ("chat", lambda f: with_entry(f, "zq"), ["add", "<b>", "--into", "zq"]),
}


def test_every_rule_has_a_case():
    assert {*CASES, "edit-misses-vocabulary"} == {name for name, rule in RULES.items() if rule.given == "edit"}


@pytest.mark.parametrize("rule", CASES)
def test_a_harmful_save_is_refused_unless_its_rule_is_allowed(rule, make, cli):
    kind, prepare, (command, *words) = CASES[rule]
    prepare(folder := make(kind))
    before = contents(folder)
    assert f"[{rule}]" not in cli("check", folder, status=None).out
    assert f"--allow {rule}" in cli(command, folder, *words, "--in-place", status=1).err
    assert contents(folder) == before
    cli(command, folder, *words, "--in-place", "--allow", rule)
    assert contents(folder) != before


@pytest.mark.parametrize("edit", [["rename", "<sep>", "<b>"], ["remove", "<sep>"]])
def test_an_old_name_is_found_inside_a_text_of_a_config_that_the_editor_does_not_know(edit, make, cli):
    write(folder := make("chat"), "router_config.json", {"routes": [{"prompt": "a <sep> b"}]})
    assert "in router_config.json still has “<sep>”" in cli(edit[0], folder, *edit[1:], "--in-place", status=1).err


def test_a_label_or_a_path_is_no_old_name(make, cli):
    update(folder := make("chat"), "config.json", id2label={"0": "<sep>"}, _name_or_path="runs/<sep>")
    cli("rename", folder, "<sep>", "<b>", "--in-place")


def test_one_checkpoints_own_config_stops_a_run(cli, tmp_path):
    run = make_run(tmp_path / "run", "chat", 2)
    write(run[1], "router_config.json", {"marker": "<sep>"})
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "rename", "old": "<sep>", "new": "<b>"}]})
    said = cli("apply", run[0].parent, "--recipe", tmp_path / "r.json", "--in-place", status=1).err
    assert "[old-name-remains]" in said and [snapshot(folder).id_of("<b>") for folder in run] == [None, None]
