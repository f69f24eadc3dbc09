"""Settings → Pipeline, and training a tokenizer, by clicks and keys."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.corpus.material import documents, write_lines
from tests.support import snapshot
from tests.workflows.test_corpus import dialog_of, measured
from tokenizer_editor.gui.corpus.train_dialog import NewTokenizerDialog, RetrainDialog


def test_steps_are_added_edited_moved_and_removed_beside_the_text(user, make, judges):
    user.open(folder := make("chat"))
    user.paste_into(user.workspace.preview.text, "The 12")
    user.tab("Settings")
    user.workspace.settings.show_pipeline()
    page = user.workspace.settings.pipeline

    def shown():
        user.rest()
        user.wait(lambda: page.is_settled)
        return user.column(page.table, 2)

    shown()
    user.pick(page.usual, "Split digits")
    assert shown()[1:3] == ["The␣ 1 2", "The Ġ 1 2"] and "cut otherwise" in page.effect.text()
    user.pick(page.add, "Normalizer", "Lowercase")
    user.pick(page.add, "Normalizer", "Replace")
    user.choose((dialog := user.dialog()).findChildren(type(user.workspace.preview.beside))[0], "this regular")
    user.fill(dialog.inputs["content"].widget, "x")
    user.fill(pattern := dialog.inputs["pattern"].widget.focusProxy(), "[A-Z\n")
    user.wait(dialog.message.text)
    assert "tokenizers cannot run" in dialog.message.text()
    user.fill(pattern, "[A-Z]\n")
    assert shown()[:2] == ["the␣12", "the␣12"]
    user.click(page.up)
    assert shown()[:2] == ["xhe␣12", "xhe␣12"]
    user.click_cell(page.table, len(shown()) - 1, 1)
    user.press("Delete")
    shown()
    assert "A save will stop" in page.effect.text()
    user.select_problem("decoder-loses-text")
    user.press("Ctrl+Z", "Ctrl+S")
    assert judges.ids(folder, "The 12") == judges.ids(folder, "xhe 12") == user.workspace.preview.result.encoding.ids


def test_a_new_tokenizer_is_sized_on_its_chart_and_exported(user, judges, tmp_path):
    user.press("Ctrl+Shift+N")
    user.type("bert")
    user.click(user.dialog().train)
    dialog = dialog_of(user, NewTokenizerDialog)
    with user.answering(write_lines(tmp_path / "a.txt", documents(0, 400, 900))):
        user.click(dialog.text.choose)
    user.wait(lambda: dialog.is_settled)
    QTest.mouseClick(dialog.chart, Qt.MouseButton.LeftButton, pos=dialog.chart.point_at(500).toPoint())
    assert (figure := dialog.figure.text()).startswith("With 500 ids, a word takes 1.")
    user.click(dialog.ok)
    user.wait(lambda: user.workspace and user.sees_unsaved_mark)
    assert figure in user.workspace.banner.text()
    with user.answering(out := tmp_path / "out", "Close"):
        user.press("Ctrl+E")
    judges.assert_agree(out)
    assert snapshot(out).size == 500


def test_retraining_is_one_step_of_the_history(user, make, tmp_path):
    panel = measured(user, folder := make("chat"), write_lines(tmp_path / "a.txt", documents(0)))
    user.click(panel.retrain)
    dialog = dialog_of(user, RetrainDialog)
    user.wait(lambda: dialog.is_settled)
    user.fill(dialog.entries.lineEdit(), f"{(size := min(dialog.chart.figures) + 7)}\n")
    user.wait(lambda: user.workspace.document.snapshot.size == size)
    user.press("Ctrl+Z")
    assert user.workspace.document.snapshot.contents() == snapshot(folder).contents()
