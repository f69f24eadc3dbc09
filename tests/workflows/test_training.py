"""Before and after training, by clicks and keys."""

import json
import shutil

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.corpus.chats import chat, chat_model, healthy, write_records
from tests.corpus.material import write_lines
from tests.corpus.test_audit import MARKED
from tests.support import CONFIG, snapshot, update
from tests.sweep.test_training import TOOL_TOKENS, option_in, train
from tests.weight_files import EMBEDDING, HEAD, load, store
from tests.weights.rows import small_model


def test_an_audit_from_its_findings_to_the_cure_and_the_good_records(user, tmp_path, tmp_path_factory):
    update(
        folder := chat_model(tmp_path / "model", tmp_path_factory), CONFIG, chat_template=MARKED, model_max_length=4096
    )
    records = [*healthy(2), chat("Say <|im_end|>"), chat(answer="word " * 100)]
    user.open(folder)
    with user.answering(write_records(tmp_path / "data.jsonl", records)):
        user.menu("Audit a dataset")
    page = user.workspace.corpus.audit

    def listed():
        user.wait(lambda: page.result and page.is_settled)
        return [(each.check, each.record) for each in page.table.source.rows]

    assert listed()[:4] == [("stop-not-trained", record) for record in (1, 2, 3, 4)]
    user.choose(page.check, "control-token-in-text (1)")
    assert listed() == [("control-token-in-text", 3)]
    user.choose(page.check, "Every")
    listed()
    user.click(page.cure)
    assert listed() == [("control-token-in-text", 3)]
    histogram = page.lengths.histogram
    QTest.mouseClick(histogram, Qt.MouseButton.LeftButton, pos=QPoint(histogram.width() // 2, 20))
    assert listed()[1] == ("truncated", 4) and "25.0% of records" in page.lengths.loss.text()
    with user.answering(clean := tmp_path / "clean.jsonl"):
        user.click(page.clean)
    user.wait(page.message.text)
    assert list(map(json.loads, clean.read_text().splitlines())) == records[:2]
    user.click_cell(page.table, 0, 1)
    assert user.rendered().startswith("<|im_start|>user\nSay <|im_end|><|im_end|>")
    assert user.workspace.tabs.current is user.workspace.chat


def compared(user, result, start):
    user.open(result)
    user.tab("Compare")
    with user.answering(start):
        user.click((panel := user.workspace.compare).choose)
    user.wait(lambda: panel.training.message.text().startswith("Training moved"))
    return panel


@pytest.mark.torch
@pytest.mark.hub
def test_smollm2_from_an_audit_to_two_adapters_that_compare_tells_apart(user, cli, tmp_path):
    start, frozen, trained, clean = (tmp_path / name for name in ("smol", "frozen", "trained", "clean.jsonl"))
    cli("starter", "hf://HuggingFaceTB/SmolLM2-135M-Instruct", "chatml", "--weights", "--out", start)
    user.open(start)
    with user.answering(write_records(tmp_path / "data.jsonl", ["{", *healthy(3)[1:]])):
        user.menu("Audit a dataset")
    user.wait((page := user.workspace.corpus.audit).clean.isEnabled)
    with user.answering(clean):
        user.click(page.clean)
    user.wait(page.message.text)
    user.click(page.copy)
    train(start, clean, {str(frozen): {}, str(trained): option_in(QApplication.clipboard().text())})
    user.window.stack.close_all()
    assert [line.names[0] for line in compared(user, frozen, start).training.lines] == TOOL_TOKENS
    user.window.stack.close_all()
    assert "4 of 4" in compared(user, trained, start).training.message.text()


def test_compare_names_the_rows_that_did_not_move(user, tmp_path, tmp_path_factory):
    start = chat_model(tmp_path / "start", tmp_path_factory)
    tensors, state = load(run := shutil.copytree(start, tmp_path / "run")), snapshot(start)
    for table in (EMBEDDING, HEAD):
        tensors[table][: state.id_of("</think>")] += 0.05
    store(run, tensors)
    panel = compared(user, run, start)
    assert user.column(panel.table, 2) == ["</think>, in the embeddings and the head"]
    user.click(panel.training.copy)
    assert QApplication.clipboard().text().startswith("trainable_token_indices=")


def test_an_untrained_entry_is_offered_only_once_the_corpus_leaves_it_free(user, tmp_path):
    tensors, state = load(folder := small_model(tmp_path / "model")), snapshot(tmp_path / "model")
    used, free = [name for name in state.base_ids if name.isalpha() and len(name) > 2][:2]
    tensors[EMBEDDING][state.ids_of([used, free])] = 0
    store(folder, tensors)
    user.open(folder)
    user.tab("Vocabulary")
    user.click((bar := (panel := user.workspace.vocabulary).untrained).switch)
    user.wait(lambda: user.column(panel.table, 5) == ["1.00"] * 2)
    user.click_cell(panel.table, 1, 1)
    assert not bar.take.isEnabled()
    with user.answering(write_lines(tmp_path / "a.txt", [used])):
        user.click(bar.check)
    user.wait(lambda: user.column(panel.table, 5) == ["1.00   used 1×", "1.00   free"])
    user.click_cell(panel.table, 1, 1)
    user.click(bar.take)
    user.dialog()
    user.type("<new>")
    user.click(user.forecast().ok)
    assert user.workspace.document.snapshot.id_of("<new>") == state.id_of(free)
