"""The Corpus tab and the base vocabulary, by clicks and keys."""

import json
import re

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.corpus.material import documents, write_lines
from tests.support import append, contents, read, snapshot
from tests.weight_files import EMBEDDING, load
from tests.workflows.holding_up import cancelling_at, hold_up
from tests.workflows.test_with_the_model import model_section, read_summary, save_with_model
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.features.corpus.extending import Gain
from tokenizer_editor.features.corpus.tally import Tally
from tokenizer_editor.gui.corpus.extend_dialog import ExtendDialog
from tokenizer_editor.gui.corpus.trim_dialog import TrimDialog


def measured(user, folder, path):
    user.open(folder)
    user.tab("Corpus")
    with user.answering(path):
        user.click((panel := user.workspace.corpus).text.choose)
    user.wait(lambda: panel.is_settled)
    return panel


def dialog_of(user, kind):
    user.wait(lambda: isinstance(QApplication.activeModalWidget(), kind))
    return user.dialog()


def test_extending_from_the_chart_to_a_saved_model(user, make, judges, tmp_path):
    folder, lines = make("model"), documents(0)
    size, panel = snapshot(folder).size, measured(user, folder, write_lines(tmp_path / "a.txt", lines))
    cost = panel.headline.text()
    user.click(panel.extend)
    dialog = dialog_of(user, ExtendDialog)
    QTest.mouseClick(dialog.chart, Qt.MouseButton.LeftButton, pos=dialog.chart.point_at(60).toPoint())
    assert abs(dialog.count.value() - 60) <= 2
    user.fill(dialog.count, "60\n")
    user.fill(dialog.search, "ein\n")
    assert dialog.isVisible() and "ein" in dialog.table.current().name
    user.fill(dialog.search, "")
    user.wait(lambda: dialog.is_settled)
    assert dialog.gain.text().startswith(f"Saves {dialog.chart.shares[60]:.1%} of the tokens in ")
    first = dialog.table.source.rows[0].name
    user.click_cell(dialog.table, 0, 0)
    user.press("Delete")
    fates = user.column(dialog.table, 2)
    kept = 59 - fates.count("goes too")
    assert fates[0] == "struck" and kept < 59 and dialog.ok.text() == f"Add {kept} new entries"
    assert dialog.available.text().endswith(f"less 1 struck and {59 - kept} merged from those")
    user.wait(lambda: dialog.is_settled)
    saving = dialog.gain.text().split()[1]
    assert f"gains {17 * kept:,} parameters" in dialog.cost.text() and "built-in lines" in dialog.change.text()
    user.click(dialog.ok)
    user.wait(lambda: panel.is_settled)
    assert panel.headline.text() < cost and len(user.workspace.document.history.steps) == 1
    user.tab("Before and after")
    assert f"(-{saving})" in panel.changes.hint.text() and panel.changes.table.source.rows
    user.paste_into(user.workspace.preview.text, lines[0])
    shown = user.pieces()
    user.tab("Vocabulary")
    user.wait(
        lambda: (
            f"Ids {size}–{size + kept - 1} ({kept}): new entries" in user.workspace.ids.strip.accessibleDescription()
        )
    )
    save_with_model(user)
    assert f"Added {kept} base entries" in read_summary(user)
    saved = snapshot(folder)
    assert len(load(folder)[EMBEDDING]) == saved.size == size + kept and saved.id_of(first) is None
    assert list(map(saved.name_of, judges.ids(folder, lines[0]))) == shown


def test_ascii_words_are_left_alone_and_other_text_is_tried(user, make, tmp_path):
    panel = measured(user, make("codegen2-style"), write_lines(tmp_path / "a.txt", documents(0)))
    user.click(panel.extend)
    dialog = dialog_of(user, ExtendDialog)
    with user.answering(write_lines(tmp_path / "mine.txt", ["the einverlich keitung", "x"])):
        user.click(dialog.other)
    user.wait(lambda: dialog.is_settled)
    assert dialog.change.text().endswith("1 of 2 documents of mine.txt.")
    user.click(dialog.keep_ascii)
    user.wait(lambda: dialog.is_settled)
    assert dialog.change.text().endswith("0 of 2 documents of mine.txt.")
    user.click(dialog.cancel)
    assert not user.sees_unsaved_mark


def test_a_message_about_one_count_of_entries_goes_with_that_count(user, make, tmp_path, monkeypatch):
    def refuse(*_):
        raise RefusedError("These cannot be tried.")

    panel = measured(user, make("codegen2-style"), write_lines(tmp_path / "a.txt", documents(0)))
    with monkeypatch.context() as patch:
        patch.setattr(Gain, "of", refuse)
        user.click(panel.extend)
        dialog = dialog_of(user, ExtendDialog)
        user.wait(lambda: dialog.is_settled)
    assert dialog.message.text() == "These cannot be tried."
    user.fill(dialog.count, "20")
    user.wait(lambda: dialog.is_settled)
    assert dialog.gain.text().startswith("Saves") and dialog.message.text() == ""


def test_trimming_is_saved_only_with_the_model(user, make, tmp_path):
    before, rows = contents(folder := make("model")), load(folder)[EMBEDDING]
    user.open(folder)
    with user.answering(write_lines(tmp_path / "a.txt", documents(0)), lambda _: None):
        user.menu("Trim to a corpus")
    dialog = dialog_of(user, TrimDialog)
    kept = sum(int(cell) for cell in user.column(dialog.table, 0))
    assert dialog.headline.text().startswith(f"Keeps {kept} of {len(rows)} ids")
    assert "held-back" in dialog.summary.text()
    user.click(dialog.ok)
    user.press("Ctrl+S")
    dialog, model = model_section(user)
    assert not model.with_model.isEnabled()
    user.click(dialog.cancel)
    assert contents(folder) == before
    save_with_model(user, "Drop the rows")
    assert re.search(r"• <\S+> moved by -\d+ \(id", read_summary(user))
    with user.answering(tmp_path / "ids.json"):
        user.menu("Save the id map")
    user.rest()
    assert np.array_equal(load(folder)[EMBEDDING], rows[list(map(int, read(tmp_path, "ids.json")["ids"]))])


def test_useless_tokens_are_removed_and_suggested_ones_added(user, make, cli, tmp_path):
    cli("add-words", folder := make("bert"), "consistent", "--in-place")
    for word in ("bisoprolol", "stent"):
        append(folder, word, normalized=True)
    panel = measured(user, folder, write_lines(tmp_path / "a.txt", ["bisoprolol consistent amlodipine 森"] * 3))
    assert [user.column(panel.words.table, place)[:2] for place in (0, 3)] == [["森", "amlodipine"], ["unknown", "27"]]
    user.click_cell(panel.words.table, 0, 0)
    user.click(panel.add_entries)
    user.click(panel.message.buttons[0])
    assert user.forecast().input.toPlainText() == "森"
    user.click(user.dialog().cancel)
    user.tab("Token uses")
    assert [user.column(panel.added.table, place)[-1] for place in (0, 3)] == ["stent", "3, as in consistent"]
    user.click(panel.select_useless)
    user.click(panel.remove)
    user.click(user.forecast().ok)
    user.wait(lambda: panel.is_settled)
    user.tab("Suggested tokens")
    assert user.column(panel.suggested.table, 0) == ["amlodipine"]
    user.click_cell(panel.suggested.table, 0, 0)
    user.click(panel.add_tokens)
    user.click(user.forecast().ok)
    user.wait(lambda: panel.is_settled)
    assert [token.content for token in user.workspace.document.snapshot.table.tokens[-2:]] == [
        "bisoprolol",
        "amlodipine",
    ]
    assert panel.headline.text().startswith("1.00 tokens a word")


def test_a_field_is_chosen_and_a_costly_word_becomes_an_entry(user, make, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [json.dumps({"question": "a", "answer": "the qzxqzx"})])
    panel = measured(user, make("codegen2-style"), path)
    assert "Choose the field above" in panel.words.table.empty_text
    user.pick(panel.text.field, "answer")
    user.wait(lambda: panel.is_settled)
    assert (panel.text.field.text(), user.column(panel.words.table, 0)[0]) == ("Field: answer", "␣qzxqzx")
    user.click_cell(panel.words.table, 0, 0)
    user.click(panel.add_entries)
    user.fill(user.workspace.preview.text, " qzxqzx")
    assert user.pieces() == ["Ġqzxqzx"]


def test_measuring_stops_and_learning_is_cancelled(user, make, tmp_path, monkeypatch):
    called, go_on = hold_up(monkeypatch, Tally, "of")
    user.open(make("codegen2-style"))
    user.tab("Corpus")
    with user.answering(write_lines(tmp_path / "a.txt", documents(0))):
        user.click((panel := user.workspace.corpus).text.choose)
    user.wait(lambda: called.is_set() and panel.busy.isVisible())
    user.click(panel.busy.button)
    assert panel.words.table.empty_text == "Stopped."
    with cancelling_at(user, "Loading the tokenizer…"):
        user.click(panel.extend)
    go_on.set()
    user.click(panel.busy.button)
    user.wait(lambda: panel.is_settled)
    assert panel.words.table.source.rows and not user.sees_unsaved_mark and not QApplication.activeModalWidget()


def test_unigram_is_refused_where_it_was_asked_for(user, make, tmp_path):
    panel = measured(user, make("t5-style"), write_lines(tmp_path / "a.txt", documents(0)))
    user.click(panel.extend)
    assert "69% of English documents" in panel.message.text()
    user.tab("Vocabulary")
    user.let_background_finish()
    table = user.workspace.vocabulary.table
    assert table.source.headers[4] == "score" and float(user.column(table, 4)[10]) < 0


def test_a_word_is_added_explained_and_removed_with_what_is_built_on_it(user, make):
    user.open(folder := make("codegen2-style"))
    size = snapshot(folder).size
    user.menu("Add a word")
    dialog, panel = user.dialog(), user.workspace.vocabulary
    user.type("qz-x")
    user.wait(lambda: "cuts “qz-x” up" in dialog.message.text())
    user.fill(dialog.word, "qzx")
    user.wait(lambda: user.column(dialog.table, 1) == ["Ġqz", "Ġqzx"])
    user.press("Return")
    user.wait(lambda: panel.built.text() == "Merged from ((Ġ + q) + z) + x")
    assert user.column(panel.table, 4)[-1].endswith(": Ġqz + x")
    user.click_cell(panel.table, len(panel.table.source.rows) - 1, 1)
    user.type("qz")
    user.wait(lambda: user.column(panel.table, 1) == ["Ġqz", "Ġqzx"])
    user.click_cell(panel.table, 0, 1)
    user.press("Delete")
    dialog = user.forecast()
    assert user.column(dialog.table, 3) == ["merged from Ġqz + x", "selected"]
    user.click(dialog.ok)
    user.press("Ctrl+S")
    assert snapshot(folder).id_of("Ġqzx") is None and snapshot(folder).size == size
