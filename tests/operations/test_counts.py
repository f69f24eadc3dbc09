"""A setting that counts tokens, such as `extra_ids`, means what it says."""

import pytest

import tokenizer_editor
from tests.operations.test_edits import ids
from tests.support import CONFIG, V4_PYTHON, contents, entry, read, snapshot, update, with_weights, write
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


@pytest.mark.parametrize("least", [0, 50])
def test_cutting_and_growing_again_gives_the_same_ids(least, make, cli):
    cli("add", folder := make("t5-style"), "<late>", "--in-place")
    before = ids(folder)
    for number in (least, 100):
        cli("set", folder, "extra_ids", number, "--in-place")
    assert ids(folder) == before


def test_renumbering_closes_only_the_gaps_of_a_cut(make, cli):
    cli("add", folder := make("t5-style"), "<a>", "<b>", "<c>", "--in-place")
    cli("remove", folder, "<b>", "--in-place")
    for words in ([50], [50, "--renumber"]):
        cli("set", folder, "extra_ids", *words, "--in-place")
    assert sum("unused" in name for name in ids(folder)) == 1


def test_zero_for_byt5_goes_on_meaning_its_list(cli, tmp_path):
    sentinels = {str(259 + n): entry(f"<extra_id_{n}>", special=True) for n in range(3)}
    listed = [each["content"] for each in sentinels.values()]
    config = {"tokenizer_class": "ByT5Tokenizer", "extra_ids": 0, "additional_special_tokens": listed}
    write(tmp_path, CONFIG, config | {"added_tokens_decoder": sentinels})
    before = contents(tmp_path)
    cli("set", tmp_path, "extra_ids", 0, "--in-place")
    assert contents(tmp_path) == before


def test_a_range_with_a_first_id_gives_counted_sentinels_their_ids(cli, tmp_path):
    write(tmp_path, CONFIG, {"tokenizer_class": "T5Tokenizer", "extra_ids": 100})
    cli("range", tmp_path, "<extra_id_{n}>", 99, 0, "--special", "--first-id", 32000, "--in-place")
    assert sentinels(tmp_path)[0] == 32099


def test_attaching_leaves_no_key_that_breaks_transformers_4(make, cli, judges, tmp_path):
    (lone := tmp_path / "lone").mkdir()
    write(lone, CONFIG, read(full := make("t5-style"), CONFIG) | {"add_prefix_space": True})
    cli("attach", lone, full, "--in-place")
    judges.assert_agree(lone)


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
    assert len(snapshot(tmp_path).unnumbered.tokens) == 100
    with tokenizer_editor.open(tmp_path) as editor:
        editor.add_range("<extra_id_{n}>", 100, 149)
        editor.save()
    assert read(tmp_path, CONFIG) == {"tokenizer_class": "T5Tokenizer", "extra_ids": 150}


def test_a_count_past_the_limit_is_refused(make, cli):
    assert "to 1,000,000" in cli("set", make("t5-style"), "extra_ids", 10**12, "--in-place", status=None).err
