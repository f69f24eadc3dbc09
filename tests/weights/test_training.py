"""Which new rows a run moved, and which entries look untrained."""

import shutil

import numpy as np
import pytest

import tokenizer_editor
from tests.corpus.material import documents, write_lines
from tests.support import build, snapshot, update
from tests.weight_files import EMBEDDING, HEAD, load, random_tensors, store
from tests.weights.rows import make_adapter

NEW = ["<a12>", "<a21>", "<like>"]


def wide_model(folder, *tables):
    build("codegen2-style", folder)
    update(folder, "config.json", vocab_size=(rows := snapshot(folder).size))
    store(folder, random_tensors(dict.fromkeys(tables, (rows, 64))))
    return folder


def trained(start, folder, change):
    tensors = load(shutil.copytree(start, folder))
    change(tensors, snapshot(start).id_of)
    store(folder, tensors)
    return folder


def unmoved(path, start):
    with tokenizer_editor.open(path) as editor:
        found = [problem for problem in editor.check(start) if problem.rule == "row-not-trained"]
    return {problem.topic: (problem.severity, list(problem.tokens)) for problem in found}


@pytest.fixture
def models(tmp_path):
    with tokenizer_editor.open(base := wide_model(tmp_path / "base", EMBEDDING, HEAD)) as editor:
        editor.add(*NEW)
        editor.set_role("pad", "<pad>")
        editor.export(tmp_path / "start", weights=True, like={"<like>": "the model is"})
    return base, tmp_path / "start"


def test_a_row_that_is_still_its_start_is_named_whether_or_not_the_start_has_the_token(models, cli, tmp_path):
    base, start = models

    def train(tensors, id_of):
        tensors[EMBEDDING][id_of("<a12>")] += np.float32(0.002)
        tensors[HEAD][[id_of("<a12>"), id_of("<a21>")]] += np.float32(0.002)

    partly = trained(start, tmp_path / "partly", train)
    expected = {"the embeddings and the head": ("warning", ["<like>"]), "the embeddings": ("warning", ["<a21>"])}
    assert unmoved(partly, start) == unmoved(partly, base) == expected
    (problem,) = [
        each
        for each in cli("check", start, "--start", base, "--json", status=1).json["problems"]
        if each["rule"] == "row-not-trained"
    ]
    ids = snapshot(start).ids_of(NEW)
    assert (
        all(name in problem["message"] for name in NEW)
        and f'"embed_tokens": {ids}, "lm_head": {ids}' in problem["message"]
    )


def test_weight_decay_and_rounding_are_no_training_and_new_base_entries_count(tmp_path):
    with tokenizer_editor.open(wide_model(tmp_path / "base", EMBEDDING)) as editor:
        editor.extend(write_lines(tmp_path / "a.txt", documents(0)), 30)
        editor.export(start := tmp_path / "start", weights=True)
    old = snapshot(tmp_path / "base")
    entries = [name for name in snapshot(start).base_ids if old.id_of(name) is None]

    def decay(tensors, id_of):
        tensors[EMBEDDING] = (tensors[EMBEDDING] * 0.97).astype("float16")
        tensors[EMBEDDING][id_of(entries[0])] += np.float16(0.05)

    assert unmoved(trained(start, tmp_path / "run", decay), start) == {
        "the embeddings and the head": ("warning", entries[1:])
    }


def test_rows_of_a_retrained_vocabulary_are_told_by_the_model_from_before_it(tmp_path):
    with tokenizer_editor.open(wide_model(tmp_path / "plain", EMBEDDING)) as editor:
        editor.retrain(write_lines(tmp_path / "a.txt", documents(0, 300, 900)), len(editor.tokens) + 500)
        editor.export(base := tmp_path / "base", weights=True)
    store(base, random_tensors({EMBEDDING: (snapshot(base).size, 64)}))
    with tokenizer_editor.open(base) as editor:
        editor.retrain(write_lines(tmp_path / "b.txt", documents(1, 300, 900)), len(editor.tokens) + 3000)
        editor.export(start := tmp_path / "start", weights=True)
    entries = [name for name in snapshot(start).base_ids if snapshot(base).id_of(name) is None]

    def train(tensors, id_of):
        tensors[EMBEDDING][id_of(entries[0])] += np.float32(0.05)

    run = trained(start, tmp_path / "run", train)
    assert unmoved(run, base) == {"the embeddings and the head": ("warning", entries[1:])}
    with pytest.raises(tokenizer_editor.RefusedError, match="from before it was retrained"):
        unmoved(run, start)


def test_an_adapter_without_tables_moves_no_row(models, cli, tmp_path):
    _, start = models
    adapter = make_adapter(start, tmp_path / "adapter", {"model.layers.0.q_proj.lora_A.weight": (2, 64)})
    assert unmoved(adapter, start) == {"the embeddings and the head": ("error", NEW)}
    store(other := shutil.copytree(start, tmp_path / "other"), {name: -rows for name, rows in load(start).items()})
    assert "[start-is-unrelated]" in cli("check", start, "--start", other, status=None).out
    assert "has no weights" in cli("check", adapter, "--start", "sample:t5-style", status=1).err


def test_entries_like_the_unused_bytes_come_first_and_a_free_one_can_be_taken_over(cli, tmp_path):
    state = snapshot(folder := wide_model(tmp_path / "model", EMBEDDING))
    assert cli("untrained", folder, "--json").json == [] and "gives no reference" in cli("untrained", folder).err
    parts = {
        part for merge in state.vocabulary.merges for part in (merge.split(" ") if isinstance(merge, str) else merge)
    }
    used, free = [name for name in state.base_ids if name.startswith("Ġ") and name[1:].isalpha() and name not in parts][
        :2
    ]
    inner = next(name for name in state.base_ids if name in parts and len(name) > 1)
    tensors = load(folder)
    table, unused = tensors[EMBEDDING], state.ids_of(map(chr, (0xC0, 0xC1, *range(0xF5, 0x100))))
    for index, spread in (
        *((i, 0.01) for i in unused),
        *zip(state.ids_of([free, used, inner]), (0.02, 0.2, 0.4), strict=True),
    ):
        table[index] = 1 + spread * table[index]
    store(folder, tensors)
    text = write_lines(tmp_path / "a.txt", [f"a {used[1:]}"])
    found = cli("untrained", folder, "--text", text, "--json").json
    assert [(each["content"], each["uses"], each["free"]) for each in found] == [
        (free, 0, True),
        (used, 1, False),
        (inner, 0, False),
    ]
    cli("add", folder, "<new>", "--into", inner, "--weights", "--in-place", status=1)
    assert "entry-taken-over" in cli("add", folder, "<new>", "--into", free, "--weights", "--in-place", status=1).err
    cli("add", folder, "<new>", "--into", free, "--weights", "--in-place", "--allow", "entry-taken-over")
    assert (
        cli("encode", folder, "<new>", "--json").json["ids"] == [state.id_of(free)]
        and snapshot(folder).size == state.size
    )
    assert cli("encode", folder, f" {free[1:]}", "--json").json["decoded"] == f" {free[1:]}"
    assert [each["content"] for each in cli("untrained", folder, "--json").json] == [used, inner]
