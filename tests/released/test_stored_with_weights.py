"""What release 27b2015 wrote beside weights still opens.

Each folder began as "unedited", whose last tokens are <a>, <b> and <c>. That release renumbered <a> away: without the
model in "lagging", with it in "saved", and was killed while doing so in "half-saved". It recorded recipe.json on
"unedited", where the same edits gave "recipe-result".
"""

import pytest

from tests.support import contents, read, snapshot
from tests.weights.rows import rows_by_token, stored_rows, without
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.compound import Restore
from tokenizer_editor.storage import backups
from tokenizer_editor.storage.source import Source

pytestmark = pytest.mark.parametrize("released", ["27b2015"], indirect=True)


def model(folder):
    return snapshot(folder).contents(), stored_rows(folder), sorted(contents(folder))


def test_a_lag_note_is_honoured_until_the_model_has_caught_up(released, cli):
    assert "rows-not-moved" in cli("check", "lagging").out
    assert "--weights" in cli("add", "lagging", "<new>", "--in-place", status=1).err
    cli("export", "lagging", "--weights", "--in-place")
    assert model(released / "lagging") == model(released / "saved")
    assert "rows-not-moved" not in cli("check", "lagging").out


def test_a_lag_note_is_joined_with_further_moves(released, cli):
    cli("remove", "lagging", "<b>", "--renumber", "--weights", "--in-place")
    assert rows_by_token(released / "lagging") == without(rows_by_token(released / "unedited"), "<a>", "<b>")


def test_a_half_done_save_with_the_model_is_completed(released, cli):
    assert "completed" in cli("tokens", "half-saved").err
    assert model(released / "half-saved") == model(released / "saved")


def test_a_previous_version_is_restored_and_each_row_follows_its_token(released, pool):
    """That release did not note which file has the dropped row, so it is started anew."""
    document, context = Document(open_address("saved")), Context(pool)
    state, bundle = document.state, backups.read_bundle(backups.PREVIOUS.path_for(Source("saved", "saved")))
    assert bundle.was_made_for(state.source)
    document.apply(Restore.of("Restore", bundle, state.unsaved), context)
    assert "1 new, 2 moved" in document.save(context, RowOptions()).advice[0]
    assert snapshot("saved").contents() == snapshot("unedited").contents()
    restored, first = (without(rows_by_token(released / name), "<a>") for name in ("saved", "unedited"))
    assert restored == first


def test_a_version_1_recipe_gives_what_it_gave_but_only_with_the_model(released, cli):
    words, before = ["apply", "unedited", "--recipe", "recipe.json", "--in-place"], contents(released / "unedited")
    assert "--weights" in cli(*words, status=1).err and contents(released / "unedited") == before
    cli(*words, "--weights")
    assert model(released / "unedited") == model(released / "recipe-result")


def test_its_id_map_is_the_one_that_is_written_today(released, cli):
    ids, words = read(released, "ids.json"), ["--renumber", "--weights", "--dry-run", "--id-map", "ids.json"]
    cli("remove", "unedited", "<a>", *words)
    assert "holds another id map" in cli("remove", "unedited", "<b>", *words, status=1).err
    assert read(released, "ids.json") == ids
