"""A save in place keeps the rows that it drops or overwrites, and they come back bit for bit."""

import shutil

import pytest

from tests.support import append, contents, with_weights
from tests.weight_files import EMBEDDING, SINGLE, load, metadata, store, store_sharded
from tests.weights.rows import rows_by_token, small_model, stored_rows, without
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import NeedsModelError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.corpus.trimming import Trim
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.compound import Restore
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.storage import backups


def saved(folder, context, operation):
    (document := Document(open_address(str(folder)))).apply(operation, context)
    document.save(context, RowOptions())
    return document


def restoring(document, context):
    state = document.state
    bundle = backups.read_bundle(backups.PREVIOUS.path_for(state.source))
    assert bundle.was_made_for(state.source)
    document.apply(Restore.of("Restore", bundle, state.unsaved), context)
    return document


@pytest.mark.parametrize("way", ["undo", "restore", "restore after reopening"])
@pytest.mark.parametrize("edit", ["renumber", "placeholder", "slot", "spare row", "trim"])
def test_going_back_gives_the_old_files_and_going_on_the_new(edit, way, pool, tmp_path):
    folder, context = small_model(tmp_path / "model", spare=2 * (edit == "spare row")), Context(pool)
    store_sharded(folder, load(folder))
    (text := tmp_path / "text.txt").write_text("hello us\n")
    operation = {
        "renumber": RemoveTokens(tokens=["<a>"], renumber=True),
        "placeholder": RemoveTokens(tokens=["<c>"]),
        "slot": AddTokens(tokens=["<new>"], into="[unused{n}]"),
        "spare row": AddTokens(tokens=["<new>"]),
        "trim": Trim(text=[str(text)]),
    }[edit]
    old, old_rows = contents(folder), stored_rows(folder)
    document = saved(folder, context, operation)
    new = contents(folder)
    assert not set(old_rows) <= set(stored_rows(folder))
    if way == "undo":
        document.undo(context)
    else:
        document = restoring(document if way == "restore" else Document(open_address(str(folder))), context)
    document.save(context, RowOptions())
    assert stored_rows(folder) == old_rows and contents(folder) == old
    document.redo(context) if way == "undo" else restoring(document, context)
    document.save(context, RowOptions())
    assert contents(folder) == new


def test_a_restore_that_moves_ids_needs_the_model_and_further_edits_keep_its_rows(folder, pool):
    before, context = rows_by_token(folder), Context(pool)
    document = restoring(saved(folder, context, RemoveTokens(tokens=["<b>"], renumber=True)), context)
    with pytest.raises(NeedsModelError):
        document.save(context)
    document.apply(RemoveTokens(tokens=["<a>"], renumber=True), context)
    document.save(context, RowOptions())
    assert rows_by_token(folder) == without(before, "<a>")


def test_rows_whose_copy_was_deleted_are_started_anew_and_said_to_be(folder, pool, home):
    before, context = rows_by_token(folder), Context(pool)
    document = saved(folder, context, RemoveTokens(tokens=["<a>"], renumber=True))
    shutil.rmtree(home / "dropped-rows")
    assert "1 new, 2 moved" in restoring(document, context).save(context, RowOptions()).advice[0]
    after = rows_by_token(folder)
    assert without(after, "<a>") == without(before, "<a>") and after["<a>"] not in before.values()


@pytest.mark.parametrize(
    ("theirs", "is_imported", "is_kept"),
    [(["<x>", "<y>"], True, True), (["<y>", "<x>"], True, False), (["<x>", "<y>"], False, False)],
    ids=["imported at its id", "imported at another id", "typed"],
)
def test_a_trained_spare_row_is_kept_only_for_the_token_that_had_its_id(
    theirs, is_imported, is_kept, cli, home, tmp_path
):
    folder, other = small_model(tmp_path / "model", spare=3), small_model(tmp_path / "other")
    first, _ = (append(other, name, special=True) for name in theirs)
    if theirs[0] != "<x>":  # So that each is offered the other's id.
        append(folder, "<x>", special=True)
    before = stored_rows(folder)
    cli("add", folder, *(["--from", other] if is_imported else theirs), "--weights", "--in-place")
    after, kept = stored_rows(folder), list(home.glob("dropped-rows/*"))
    if is_kept:
        assert after == before and not kept
    else:
        ids = [first + 1] if is_imported else [first, first + 1]
        assert [index for index, row in enumerate(after) if row not in before] == ids
        assert metadata(kept[0])["ids"] == str(ids)
        assert load(kept[0].parent)[f"{SINGLE}/{EMBEDDING}"][-1].tobytes() == before[first + 1][:32]


def test_a_spare_row_of_zeros_is_started_anew_even_at_the_imported_id(cli, home, tmp_path):
    folder, other = small_model(tmp_path / "model", spare=1), small_model(tmp_path / "other")
    index, tensors = append(other, "<x>", special=True), load(folder)
    tensors[EMBEDDING][index] = 0
    store(folder, tensors)
    cli("add", folder, "--from", with_weights(other), "--weights", "--in-place")
    assert load(folder)[EMBEDDING][index].all() and not list(home.glob("dropped-rows/*"))
