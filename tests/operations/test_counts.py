"""A setting that counts tokens, such as `extra_ids`, means what it says."""

import pytest

import tokenizer_editor
from tests.operations.test_edits import ids
from tests.support import CONFIG, V4_PYTHON, contents, read, snapshot, update, with_weights, write
from tests.weights.rows import rows_by_token
from tokenizer_editor.core.snapshot.loaded_ids import all_ids


def sentinels(folder):
    return {int(name[10:-1]): i for name, i in ids(folder).items() if name.startswith("<extra_id_")}


def assert_loads(folder, judges):
    judges.assert_agree(folder)
    if V4_PYTHON and (folder / "spiece.model").exists():
        slow = judges.ask("slow", folder, list(ids(folder)))
        assert [each[0] for each in slow["ids"]] == list(ids(folder).values())


@pytest.mark.parametrize("kind", ["t5-style", "t5-spm"])
def test_growing_moves_no_id_and_raises_no_problem(kind, make, cli, judges):
    before = all_ids(snapshot(folder := make(kind)))
    cli("set", folder, "extra_ids", 200, "--in-place")
    assert all_ids(snapshot(folder)).items() >= before.items() and sorted(sentinels(folder)) == list(range(200))
    assert read(folder, CONFIG)["extra_ids"] == 200
    cli("check", folder)
    assert_loads(folder, judges)


@pytest.mark.parametrize("kind", ["t5-style", "t5-spm"])
@pytest.mark.parametrize("options", [[], ["--renumber"]])
def test_a_sentinel_that_is_cut_is_gone(kind, options, make, cli, judges):
    before = sentinels(folder := make(kind))
    cli("set", folder, "extra_ids", 5, *options, "--in-place")
    assert sorted(sentinels(folder)) == list(range(5)) and (options or sentinels(folder).items() <= before.items())
    assert all(len(report["ids"][0]) > 3 for report in judges.load(folder, ["<extra_id_7>"]).values())
    assert_loads(folder, judges)


def test_cutting_and_growing_again_gives_the_same_ids(make, cli):
    before = ids(folder := make("t5-style"))
    for number in (50, 100):
        cli("set", folder, "extra_ids", number, "--in-place")
    assert ids(folder) == before


@pytest.mark.parametrize("number", [40, 150])
def test_the_own_layout_counts_down_from_the_end_and_the_rows_follow(number, make, cli, judges):
    update(folder := make("t5-style"), "config.json", model_type="t5")
    rows = rows_by_token(with_weights(folder))
    cli("set", folder, "extra_ids", number, "--renumber", "--weights", "--in-place")
    assert sentinels(folder) == {n: snapshot(folder).size - 1 - n for n in range(number)}
    after = rows_by_token(folder)
    assert all(after[name] == rows[name] for name in after.keys() & rows.keys())
    assert_loads(folder, judges)


def test_a_second_run_changes_nothing(make, cli):
    cli(*(words := ("set", folder := make("t5-style"), "extra_ids", 120, "--renumber", "--in-place")))
    before = contents(folder)
    cli(*words)
    assert contents(folder) == before


@pytest.mark.parametrize("kind", ["pegasus-style", "pegasus-spm"])
@pytest.mark.parametrize("more", [-3, 7])
def test_an_offset_shifts_the_pieces_so_it_needs_renumbering(kind, more, make, cli, judges):
    before = judges.ids(folder := make(kind), "the")
    words = ("set", folder, "offset", offset := read(folder, CONFIG)["offset"] + more, "--in-place")
    assert "--renumber" in cli(*words, status=1).err
    cli(*words, "--renumber")
    assert {name for name in ids(folder) if name.startswith("<unk_")} == {f"<unk_{n}>" for n in range(2, offset)}
    assert judges.ids(folder, "the") == [*(i + more for i in before[:-1]), before[-1]]


def test_a_config_that_only_counts_its_sentinels_shows_them(tmp_path):
    write(tmp_path, CONFIG, {"tokenizer_class": "T5Tokenizer", "extra_ids": 100})
    assert len(snapshot(tmp_path).unnumbered) == 100
    with tokenizer_editor.open(tmp_path) as editor:
        editor.add_range("<extra_id_{n}>", 100, 149)
        editor.save()
    assert read(tmp_path, CONFIG) == {"tokenizer_class": "T5Tokenizer", "extra_ids": 150}


def test_a_count_past_the_limit_is_refused(make, cli):
    assert "to 1,000,000" in cli("set", make("t5-style"), "extra_ids", 10**12, "--in-place", status=None).err
