"""Save and Export with the model, by clicks and keys."""

import shutil
import time

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from tests.support import append, contents, make_run, read, snapshot, write
from tests.weight_files import BIAS, EMBEDDING, HEAD, SINGLE, load, store
from tokenizer_editor.features.weights.streaming import Resized
from tokenizer_editor.gui.review.reports import SavedDialog
from tokenizer_editor.gui.weights.section import ModelSection
from tokenizer_editor.gui.weights.unfit import ROWS_FOLLOW
from tokenizer_editor.gui.widgets.progress import ProgressDialog


def model_section(user):
    dialog = user.dialog()
    user.let_background_finish()
    return dialog, dialog.findChild(ModelSection)


def read_summary(user):
    user.wait(lambda: isinstance(QApplication.activeModalWidget(), SavedDialog))
    text = (dialog := user.dialog()).details.toPlainText()
    user.click(dialog.ok)
    return text


def save_with_model(user, *answers):
    user.press("Ctrl+S")
    dialog, model = model_section(user)
    assert model.with_model.isChecked() and dialog.focusWidget() is not dialog.cancel
    with user.answering(*answers) as asked:
        user.click(dialog.ok)
    return asked


def remove(user, name, renumber):
    user.click_token(name)
    user.press("Delete")
    dialog = user.forecast()
    if renumber:
        user.click(dialog.renumber)
    user.click(user.forecast().ok)


def test_export_shows_the_tables_and_starts_a_marker_from_a_typed_text(user, make, judges, tmp_path):
    (folder := make("model")).joinpath("optimizer.pt").write_text("state")
    before, size = load(folder), snapshot(folder).size
    user.open(folder)
    user.add("<tool_call>", "<b>")
    user.tool("Export")
    dialog, model = model_section(user)
    assert model.with_model.isChecked() and f"from {size} to {size + 2} rows: 2 new" in model.summary.text()
    assert set(user.column(model.tables, 0)) == {EMBEDDING, HEAD, BIAS} and "kB on disk" in model.summary.text()
    assert model.effects.text() == "Left out, as training state: optimizer.pt."
    user.fill(dialog.input, str(tmp_path / "out"))
    user.fill(model.pad_to, "64")
    user.let_background_finish()
    assert user.column(model.tables, 4) == [str(size + -size % 64)] * 3
    user.choose(model.init, "zeros")
    user.click_cell(model.starts, 0, 2, double=True)
    user.type("call a tool")
    user.press("Ctrl+Return")
    assert "still need training" in read_summary(user)
    rows = load(tmp_path / "out")[EMBEDDING]
    np.testing.assert_allclose(rows[size], before[EMBEDDING][judges.ids(folder, "call a tool")].mean(0), atol=1e-6)
    assert not rows[size + 1 :].any() and read(tmp_path / "out", "config.json")["vocab_size"] == len(rows)
    assert f"{len(rows)} embedding rows" in user.window.facts.text() and not user.sees_unsaved_mark
    assert "ids-past-embeddings" not in user.problems()


def test_a_rename_is_saved_at_once_and_exported_without_the_model(user, make, tmp_path):
    user.open(folder := make("model"))
    stored = (folder / SINGLE).read_bytes()
    user.click_token("<eom>")
    user.press("F2", "Ctrl+A")
    user.type("<end>\n")
    user.press("Ctrl+S")
    assert QApplication.activeModalWidget() is None and snapshot(folder).id_of("<end>")
    user.tool("Export")
    dialog, model = model_section(user)
    assert not (model.with_model.isChecked() or model.tables.isVisible() or model.message.isVisible())
    user.click(model.with_model)
    user.let_background_finish()
    assert "rows stay as they are" in model.summary.text()
    user.fill(dialog.input, f"{tmp_path / 'out'}\n")
    read_summary(user)
    assert (tmp_path / "out" / SINGLE).read_bytes() == stored


def test_a_save_can_leave_the_model_for_later(user, make, judges):
    user.open(folder := make("spare-rows"))
    before, size, pieces = load(folder), snapshot(folder).size, judges.ids(folder, "<a>")
    user.add("<a>")
    user.press("Ctrl+S")
    dialog, model = model_section(user)
    user.click(model.with_model)
    assert "will not fit" in model.message.text()
    user.click(dialog.ok)
    assert "were left alone" in read_summary(user) and load(folder)[BIAS].tolist() == before[BIAS].tolist()
    user.menu("Save with the model")
    user.click(model_section(user)[0].ok)
    read_summary(user)
    assert load(folder)[BIAS][size] == pytest.approx(before[BIAS][pieces].mean())


def test_dropping_rows_asks_first_and_restoring_brings_them_back(user, make):
    user.open(folder := make("model"))
    files, size, before = contents(folder), snapshot(folder).size, load(folder)
    remove(user, "<eom>", renumber=True)
    assert "drops the learnt rows of “<eom>”" in save_with_model(user, "Cancel")[0]
    assert contents(folder) == files
    with user.answering("Drop the rows", "Close"):
        user.click(user.dialog().ok)
    assert len(load(folder)[BIAS]) == size - 1
    user.open(folder)
    user.menu("Restore previous version")
    assert ROWS_FOLLOW in user.workspace.banner.text()
    save_with_model(user, "Close")
    np.testing.assert_equal(load(folder), before)
    assert snapshot(folder).contents().items() <= files.items()


def test_undoing_an_export_with_the_model_brings_its_rows_back_with_the_next_save(user, make, tmp_path):
    before = load(folder := make("model"))
    user.open(folder)
    remove(user, "<eom>", renumber=True)
    user.tool("Export")
    dialog, _ = model_section(user)
    user.fill(dialog.input, str(out := tmp_path / "out"))
    user.click(model_section(user)[0].ok)
    assert "The old rows of “<eom>” are kept in" in read_summary(user)
    user.tool("Undo")
    user.let_background_finish()
    assert user.problems()["vocab-size-mismatch"].fix.needs_model
    save_with_model(user, "Close")
    np.testing.assert_equal(load(out), before)


def test_undoing_a_save_with_the_model_brings_its_rows_back_with_the_next_save(user, make):
    before = load(folder := make("spare-rows"))
    user.open(folder)
    remove(user, "<eom>", renumber=True)
    save_with_model(user, "Drop the rows", "Close")
    user.tool("Undo")
    assert ROWS_FOLLOW in user.workspace.banner.text()
    user.tool("Redo")
    assert ROWS_FOLLOW not in user.workspace.banner.text()
    user.tool("Undo")
    save_with_model(user, "Close")
    size = snapshot(folder).size
    assert all(np.array_equal(load(folder)[name][:size], before[name][:size]) for name in (EMBEDDING, HEAD, BIAS))


@pytest.mark.parametrize("job", ["Save", "Export"])
def test_ids_that_move_take_the_model_along_with_a_tick_that_is_locked(job, user, make, tmp_path):
    before, gone = load(folder := make("model")), snapshot(folder).id_of("<eom>")
    user.open(folder)
    remove(user, "<eom>", renumber=True)
    user.menu(job)
    dialog, model = model_section(user)
    assert model.with_model.isChecked() and not model.with_model.isEnabled()
    if job == "Export":
        user.fill(dialog.input, str(folder := tmp_path / "out"))
    with user.answering(*["Drop the rows"] * (job == "Save"), "Close"):
        user.click(dialog.ok)
    assert np.array_equal(load(folder)[EMBEDDING], np.delete(before[EMBEDDING], gone, 0))


def test_ids_do_not_move_beside_a_file_that_cannot_follow(user, make):
    ((folder := make("model")) / (reader := "extra/head.safetensors")).parent.mkdir()
    shutil.copy(folder / SINGLE, folder / reader)
    files = contents(folder)
    user.open(folder)
    remove(user, "<eom>", renumber=True)
    for job in ("Save", "Export"):
        user.menu(job)
        dialog, model = model_section(user)
        assert reader in model.message.text() and not (dialog.ok.isEnabled() or model.with_model.isEnabled())
        user.press("Ctrl+Return", "Escape")
    assert contents(folder) == files and user.sees_unsaved_mark


def test_ids_do_not_move_beside_an_exported_graph(user, make, tmp_path):
    ((folder := make("chat")) / "onnx").mkdir()
    (folder / "onnx" / "model.onnx").write_bytes(b"graph")
    before = contents(tmp_path)
    user.open(folder)
    remove(user, "<eom>", renumber=True)
    with user.answering("OK") as told:
        user.press("Ctrl+S")
    user.tool("Export")
    dialog, model = model_section(user)
    user.fill(dialog.input, f"{tmp_path / 'out'}\n")
    user.let_background_finish()
    assert "onnx/model.onnx" in told[0] and "onnx/model.onnx" in model.message.text() and not dialog.ok.isEnabled()
    assert contents(tmp_path) == before


def test_tokens_from_a_tokenizer_keep_the_spare_rows_that_were_trained_for_them(user, make):
    before, other = load(folder := make("spare-rows")), make("chat")
    kept = append(other, "<trained>", special=True)
    user.open(folder)
    user.tool("Add")
    dialog = user.dialog()
    with user.answering(other):
        user.click(dialog.from_tokenizer)
    user.click(dialog.input)
    user.type("<typed>")
    user.click(user.forecast().ok)
    assert "trained rows for “<trained>”" in user.workspace.banner.text()
    save_with_model(user, "Close")
    same = (load(folder)[EMBEDDING] == before[EMBEDDING]).all(1)
    assert np.flatnonzero(~same).tolist() == [kept + 1] == [snapshot(folder).id_of("<typed>")]


def test_the_export_key_works_in_every_text_box(user, make):
    user.open(make("model"))
    workspace = user.workspace
    for tab, box in (("Vocabulary", workspace.vocabulary.search), ("Chat template", workspace.chat.template.editor)):
        user.tab(tab)
        user.click(box)
        user.press("Ctrl+E")
        assert user.dialog().windowTitle() == "Export"
        user.press("Escape")


def test_restoring_a_token_whose_id_went_to_another_is_not_taken_for_a_rename(user, make, cli, tmp_path):
    index, before = append(folder := make("spare-rows"), "<old>"), load(folder)[EMBEDDING]
    steps = [{"op": "remove", "tokens": ["<old>"], "renumber": True}, {"op": "add", "tokens": ["<new>"]}]
    write(tmp_path, "r.json", {"version": 2, "steps": steps})
    cli("apply", folder, "--recipe", tmp_path / "r.json", "--weights", "--in-place")
    assert snapshot(folder).id_of("<new>") == index and (load(folder)[EMBEDDING][index] != before[index]).all()
    user.open(folder)
    user.menu("Restore previous version")
    save_with_model(user, "Drop the rows", "Close")
    assert np.array_equal(load(folder)[EMBEDDING], before)


def fix(user, rule):
    user.select_problem(rule)
    user.click(user.workspace.problems.fix)


def test_the_fix_for_ids_past_the_rows_is_an_export_with_the_model(user, make, tmp_path):
    size = append(folder := make("model"), "<late>")
    user.open(folder)
    fix(user, "ids-past-embeddings")
    dialog, model = model_section(user)
    assert user.column(model.starts, 1) == ["<late>"]
    user.fill(dialog.input, f"{tmp_path / 'out'}\n")
    read_summary(user)
    assert len(load(tmp_path / "out")[BIAS]) == size + 1 and "ids-past-embeddings" not in user.problems()


def test_the_fix_for_an_untrained_row_is_an_edit_that_survives_a_crash(user, make, home):
    tensors, index = load(folder := make("model")), snapshot(folder).id_of("<|im_end|>")
    tensors[EMBEDDING][index] = 0
    store(folder, tensors)
    user.open(folder)
    fix(user, "untrained-row")
    assert "untrained-row" not in user.problems() and user.workspace.recovery_writer.keep_now()
    shutil.copy(user.workspace.recovery_writer.path, home / "recovery" / "crashed.zip")
    user.press("Ctrl+Z")
    assert "untrained-row" in user.problems()
    with user.answering("Restore"):
        user.window.opening.start(None)
    assert "untrained-row" not in user.problems()
    save_with_model(user, "Close")
    assert load(folder)[EMBEDDING][index].all() and "untrained-row" not in user.problems()


def test_weights_that_cannot_follow_get_the_reason_and_the_tokenizer_is_exported(user, make, tmp_path):
    store(folder := make("model"), {EMBEDDING: load(folder)[EMBEDDING].astype("int8")})
    user.open(folder)
    user.add("<a>")
    user.tool("Export")
    dialog, model = model_section(user)
    user.fill(dialog.input, str(tmp_path / "out"))
    user.let_background_finish()
    assert not model.with_model.isEnabled() and "is quantised" in model.message.text()
    user.click(dialog.ok)
    assert "cannot change these weights" in read_summary(user) and snapshot(tmp_path / "out").id_of("<a>")


def test_progress_is_in_bytes_and_cancel_leaves_the_folder_as_it_was(user, make, monkeypatch):
    def on_a_slow_disk(output, folder, meter):
        begin(output, folder, meter)
        while True:
            meter(0)
            time.sleep(0.01)

    begin = Resized.begin
    monkeypatch.setattr(Resized, "begin", on_a_slow_disk)
    user.open(folder := make("model"))
    files = contents(folder)
    user.add("<a>")
    user.press("Ctrl+S")
    dialog, model = model_section(user)
    user.click_cell(model.starts, 0, 0)
    user.type("hi\n")
    with user.hurrying():
        user.click(dialog.ok)
        user.wait(lambda: isinstance(QApplication.activeModalWidget(), ProgressDialog))
        progress = user.dialog()
        assert progress.status.text().startswith("Writing the model… ") and progress.status.text().endswith(" kB")
        assert progress.bar.maximum() > 0
        user.press("Escape")
    user.rest()
    assert contents(folder) == files and user.sees_unsaved_mark
    assert user.dialog() is dialog and user.column(model.starts, 2) == ["hi"]


def test_a_recipe_is_applied_to_each_checkpoints_model(user, tmp_path):
    first, second = make_run(tmp_path / "run", "model", 2)
    size = snapshot(first).size
    user.open(first)
    user.add("<a>")
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.paste_into(dialog.folders, str(tmp_path / "run"))
    user.click(dialog.with_model)
    user.click(dialog.preview)
    assert f"{size} → {size + 1} rows" in dialog.details.toPlainText()
    user.click(dialog.ok)
    user.click(dialog.cancel)
    assert len(load(first)[BIAS]) == len(load(second)[BIAS]) == size + 1
    assert not user.sees_unsaved_mark and "ids-past-embeddings" not in user.problems()


def test_a_recipe_that_moves_ids_ticks_the_model_by_itself(user, make, tmp_path):
    before, gone = load(folder := make("model")), snapshot(folder).id_of("<eom>")
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "remove", "tokens": ["<eom>"], "renumber": True}]})
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.paste_into(dialog.recipe, str(tmp_path / "r.json"))
    user.paste_into(dialog.folders, str(folder))
    user.click(dialog.preview)
    assert dialog.with_model.isChecked()
    with user.answering("Drop the rows"):
        user.click(dialog.ok)
    assert np.array_equal(load(folder)[EMBEDDING], np.delete(before[EMBEDDING], gone, 0))


def test_undoing_a_recipes_swap_of_two_names_moves_no_row(user, make, tmp_path):
    (recipe := tmp_path / "r.json").write_text(
        '{"version": 1, "steps": [{"op": "rename", "names": {"<eom>": "<sep>", "<sep>": "<eom>"}}]}'
    )
    user.open(folder := make("model"))
    files = contents(folder)
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.paste_into(dialog.recipe, str(recipe))
    user.paste_into(dialog.folders, str(folder))
    for button in (dialog.preview, dialog.ok, dialog.cancel):
        user.click(button)
    assert contents(folder) != files
    user.tool("Undo")
    user.press("Ctrl+S")
    assert contents(folder) == files


def test_a_save_that_finds_the_folder_changed_offers_the_ways_out(user, make):
    user.open(folder := make("model"))
    user.add("<a>")
    user.press("Ctrl+S")
    dialog, _ = model_section(user)
    append(folder, "<theirs>")
    with user.answering("Cancel") as asked:
        user.click(dialog.ok)
    assert "changed on disk" in asked[0] and QApplication.activeModalWidget() is None
