"""Adopting and merging, by clicks and keys."""

import numpy as np
from PySide6.QtWidgets import QApplication

from tests.corpus.material import documents, write_lines
from tests.support import TOKENIZER, snapshot
from tests.transplant.pairs import model, row_in, rows
from tests.transplant.test_merging import differing, tuned  # noqa: F401
from tests.weights.rows import make_pipeline, rows_of_pipeline
from tokenizer_editor.app.upload import upload_command
from tokenizer_editor.gui.weights.section import ModelSection


def export(user, out):
    user.tool("Export")
    section = (dialog := user.dialog()).findChild(ModelSection)
    user.type(str(out))
    user.wait(lambda: section.plan and dialog.ok.isEnabled())
    start = section.init.currentText()
    user.click(dialog.ok)
    user.wait(lambda: hasattr(QApplication.activeModalWidget(), "copy_upload"))
    return start, user.dialog()


def test_adopting_from_the_shares_to_the_upload_command(user, tmp_path):
    other = model(tmp_path / "other", "spaces", 1, texts=documents(1))
    user.open(model(tmp_path / "ours", "bytes"))
    user.tab("Compare")
    panel = user.workspace.compare
    assert not panel.adopt.isVisible()
    with user.answering(other):
        user.click(panel.choose)
    user.wait(panel.adopt.isVisible)
    user.click(panel.adopt)
    user.wait((dialog := user.dialog()).ok.isEnabled)
    assert "are shared" in dialog.summary.text() and "needs training" in dialog.message.text()
    with user.answering(write_lines(tmp_path / "german.txt", documents(1))):
        user.click(dialog.check)
    user.wait(lambda: "% of german.txt" in dialog.summary.text())
    user.click(dialog.ok)
    start, summary = export(user, out := tmp_path / "my out")
    assert start == "the rows of other" and (out / TOKENIZER).read_bytes() == (other / TOKENIZER).read_bytes()
    name = max(rows(out), key=len)
    assert np.allclose(rows(out)[name], row_in(0, name.replace("▁", " ").encode()), atol=0.2)
    user.click(summary.copy_upload)
    assert QApplication.clipboard().text() == upload_command(out)


def test_merging_with_one_conflict_picked(user, differing, tmp_path):  # noqa: F811
    user.open(differing[0])
    with user.answering(differing[1]):
        user.menu("Merge with another")
    user.wait(lambda: hasattr(QApplication.activeModalWidget(), "align"))
    user.click((dialog := user.dialog()).align)
    user.wait(user.workspace.compare.training.isHidden)  # A sibling is not where training started.
    user.click_cell(dialog.table, 1, 0)
    user.press("Space")
    user.wait(dialog.ok.isEnabled)
    user.click(dialog.ok)
    export(user, out := tmp_path / "out")
    state = snapshot(out)
    assert state.roles["eos_token"] == "<b>" and not state.templates
    assert state.id_of("<b>") == snapshot(differing[1]).id_of("<b>")


def test_each_tokenizer_of_a_pipeline_is_merged_with_its_counterpart(user, cli, tmp_path):
    before = rows_of_pipeline(ours := make_pipeline(tmp_path / "ours"))
    cli("add", ours, "<style>", "--weights", "--init", "zeros", "--out", other := tmp_path / "other")
    cli("add", other, "<second>", "--part", "tokenizer_2", "--weights", "--init", "zeros", "--in-place")
    user.open(ours)
    with user.answering(other):
        user.menu("Merge with another")
    user.wait(lambda: hasattr(QApplication.activeModalWidget(), "align"))
    user.wait((dialog := user.dialog()).ok.isEnabled)
    user.click(dialog.ok)
    export(user, out := tmp_path / "out")
    found = rows_of_pipeline(out)
    assert found == rows_of_pipeline(other)
    new = [now.keys() - was.keys() for was, now in zip(before, found, strict=True)]
    assert new == [
        {"<style>"},
        {"<style>", "<second>"},
    ]
