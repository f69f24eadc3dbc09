"""To a spreadsheet and back."""

import pytest

from tests.operations.test_edits import ids
from tests.support import contents, snapshot
from tests.weights.rows import rows_by_token, small_model


@pytest.fixture
def model(tmp_path):
    return small_model(tmp_path / "model")


@pytest.fixture
def update(model, cli, tmp_path):
    """In the rows, {0} is the id of <a>, {1} that of <b>, and so on."""

    def run(rows, status=0):
        (table := tmp_path / "table.csv").write_text(rows.format(*range(first := ids(model)["<a>"], first + 9)))
        return cli("update", model, "--from", table, "--weights", "--in-place", status=status)

    return run


def test_an_exported_table_changes_nothing(model, cli, update):
    before = contents(model)
    assert "nothing to change" in update(cli("tokens", model, "--csv").out).err and contents(model) == before


@pytest.mark.parametrize(
    "table",
    [
        "id,content,lstrip\n{0},<x>,false\n{1},<b>,true\n",
        "My tokens\n\nID;Token;LStrip\n{0};<x>;FALSCH\n\n{1};<b>;WAHR\n",
        "id\tcontent\tlstrip\n{0}.0\t<x>\t\n{1}.0\t<b>\tTRUE\n",
    ],
)
def test_rows_rename_and_reflag_by_id(table, model, update, judges):
    before, rows = ids(model), rows_by_token(model)
    update(table)
    assert ids(model) == {name.replace("<a>", "<x>"): i for name, i in before.items()}
    assert [token.content for token in snapshot(model).table.tokens if token.lstrip] == ["<b>"]
    assert rows_by_token(model)["<x>"] == rows["<a>"]
    judges.assert_agree(model)


@pytest.mark.parametrize(
    ("table", "order"), [("{0},<c>\n{2},<a>\n", "cba"), ("{0},<b>\n{1},<c>\n{2},<a>\n", "bca"), ("{0},<c>\n", "cba")]
)
def test_a_name_that_another_id_has_is_a_move_and_takes_its_row(table, order, model, update):
    rows = rows_by_token(model)
    update(f"id,content\n{table}")
    assert list(ids(model))[-3:] == [f"<{name}>" for name in order] and rows_by_token(model) == rows


def test_a_row_inserted_in_a_renumbered_table_is_new_and_the_others_keep_their_rows(model, update):
    rows = rows_by_token(model)
    update("id,content\n{0},<a>\n{1},<new>\n{2},<b>\n{3},<c>\n,<last>\n")
    assert list(ids(model))[-5:] == ["<a>", "<new>", "<b>", "<c>", "<last>"]
    assert rows_by_token(model).items() > rows.items()


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("id,content\n{0},<x>\n{0},<y>\n", "both have id"),
        ("id,content\n{0},<x>\n{1},<x>\n", "both name"),
        ("id,content\n12,<x>\n", "another tokenizer's"),
        ("id,content\n{8},<a>\n", "no gaps"),
        ("id,content\nseven,<a>\n", "whole number"),
        ("<a>\n<b>\n", "needs a header"),
    ],
)
def test_a_table_that_is_in_doubt_is_refused(table, reason, model, update):
    before = contents(model)
    assert reason in update(table, status=None).err and contents(model) == before


def test_an_import_still_ignores_ids(model, cli, tmp_path):
    before = ids(model)
    (table := tmp_path / "table.csv").write_text(f"id,content\n{before['<a>']},<x>\n")
    cli("add", model, "--from", table, "--weights", "--in-place")
    assert ids(model) == before | {"<x>": before["<c>"] + 1}


def test_a_recorded_update_needs_no_table(make, cli, tmp_path):
    first, other, table = make("chat"), make("chat"), tmp_path / "table.csv"
    table.write_text("id,content,rstrip\n{<sep>},<eom>,\n{<eom>},<sep>,1\n{<mask_1>},<x>,\n".format_map(ids(first)))
    cli("update", first, "--from", table, "--in-place", "--record", tmp_path / "recipe.json")
    table.unlink()
    cli("apply", other, "--recipe", tmp_path / "recipe.json", "--in-place")
    assert contents(other) == contents(first)
