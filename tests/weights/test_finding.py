"""Which tensors are token tables, and what is refused."""

import numpy as np
import pytest

from tests.support import contents, editing, read, snapshot, update
from tests.weight_files import (
    EMBEDDING,
    HEAD,
    INDEX,
    SHARDS,
    SINGLE,
    load,
    random_tensors,
    store,
    store_sharded,
    untied,
)
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.operations.unsaved import Unsaved

V = 700
WRAPPED = "base_model.model."
# The tables, each with its axis, and the other tensors.
LAYOUTS = {
    "bert": (
        {"bert.embeddings.word_embeddings.weight": (V, 4), "cls.predictions.bias": (V,)},
        {"bert.embeddings.position_embeddings.weight": (64, 4), "cls.predictions.transform.dense.bias": (4,)},
    ),
    "bart": ({"model.shared.weight": (V, 4), "final_logits_bias": (1, V)}, {}),
    "distilbert": ({"distilbert.embeddings.word_embeddings.weight": (V, 4), "vocab_projector.bias": (V,)}, {}),
    "modernbert": (
        {"model.embeddings.tok_embeddings.weight": (V, 4), "decoder.bias": (V,)},
        {"head.dense.weight": (4, 4)},
    ),
    "mamba": ({"backbone.embeddings.weight": (V, 4)}, {}),
    "short per-layer table": ({EMBEDDING: (V, 4), "model.embed_tokens_per_layer.weight": (V - 9, 6)}, {}),
    "a tower's own vocabulary": (
        {"language_model.model.embed_tokens.weight": (V, 4)},
        {"qformer.embeddings.word_embeddings.weight": (90, 4), "audio_tower.embed_tokens.weight": (50, 4)},
    ),
    "adapter": (
        {
            f"{WRAPPED}model.embed_tokens.base_layer.weight": (V, 4),
            f"{WRAPPED}model.embed_tokens.lora_embedding_A": (2, V),
            f"{WRAPPED}lm_head.lora_B.weight": (V, 2),
        },
        {f"{WRAPPED}model.embed_tokens.lora_embedding_B": (4, 2), f"{WRAPPED}lm_head.lora_A.weight": (2, 4)},
    ),
}


@pytest.fixture
def folder(make):
    update(folder := make("chat"), "config.json", vocab_size=V)
    return folder


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_table_is_found_and_nothing_else(name, folder, cli):
    tables, others = LAYOUTS[name]
    store(folder, random_tensors(tables | others), "adapter_model.safetensors" if name == "adapter" else SINGLE)
    found = {table["name"]: table["axis"] for table in cli("check", folder, "--json").json["tables"]}
    assert found == {table: int(shape[-1] == V and len(shape) == 2) for table, shape in tables.items()}


def test_the_real_rows_win_over_the_config(folder, cli):
    store(folder, untied(V + 8))
    assert Unsaved.of(open_address(str(folder))).embedding_rows == V + 8
    assert f"vocab_size is {V}, but the weights have {V + 8} rows" in cli("check", folder, status=1).out


def test_a_routing_table_is_copied_and_never_averaged(make, cli, judges):
    rows = snapshot(folder := make("model")).size
    experts = np.arange(2 * rows).reshape(rows, 2)
    store(folder, untied(rows) | {"layers.0.gate.tid2eid": experts})
    first = judges.ids(folder, "hello there")[0]
    cli("add", folder, "hello there", "--weights", "--in-place")
    assert load(folder)["layers.0.gate.tid2eid"].tolist() == [*experts.tolist(), experts[first].tolist()]


def ambiguous(folder):
    store(folder, untied(V) | random_tensors({"model.layers.0.mlp.up_proj.weight": (V, 8)}))


def odd_head(folder):
    store(folder, untied(V) | random_tensors({HEAD: (V + 3, 8)}))


def quantised(folder):
    store(folder, {EMBEDDING: untied(V)[EMBEDDING], "lm_head.qweight": np.zeros((1, V // 4), "int32")})
    update(folder, "config.json", quantization_config={"quant_method": "gptq", "bits": 4})


def packed(folder):
    store(folder, untied(V) | {EMBEDDING: np.zeros((V, 2), "uint32")})


def without_table(folder):
    store(folder, random_tensors({"classifier.weight": (2, 8)}))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (ambiguous, "“model.layers.0.mlp.up_proj.weight” has an axis of 700"),
        (odd_head, "has 703 rows and not 700"),
        (quantised, "“lm_head.qweight” shows that this token table is quantised"),
        (packed, "is quantised, as U32"),
        (without_table, "no tensor is a token table"),
    ],
)
def test_what_is_not_certain_is_refused_with_the_reason(spoil, said, folder, cli, tmp_path):
    spoil(folder)
    before = contents(folder)
    for place in (["--in-place"], ["--out", tmp_path / "out"]):
        told = cli("add", folder, "<new>", "--weights", *place, status=1).err
        assert said in told
    assert contents(folder) == before and not (tmp_path / "out").exists()
    assert "weights" not in cli("check", folder).out
    cli("add", folder, "<new>", "--in-place")


@pytest.mark.parametrize(
    ("spoil", "said", "is_fault"),
    [
        (lambda folder: (folder / SHARDS[1]).write_bytes((folder / SHARDS[1]).read_bytes()[:-9]), "is cut off", True),
        (lambda folder: store(folder, {}, SHARDS[1]), "which no shard holds", True),
        (lambda folder: update(folder, INDEX, weight_map={"a": "../x.safetensors"}), "not a safetensors file", True),
        (lambda folder: (folder / INDEX).write_text("{"), INDEX, True),
        (lambda folder: (folder / SHARDS[1]).unlink(), "is missing", False),
        (lambda folder: (folder / SHARDS[0]).write_text("version https://git-lfs.github.com"), "git lfs pull", False),
    ],
)
def test_damaged_weights_stop_only_a_save_with_the_model(spoil, said, is_fault, folder, cli):
    store_sharded(folder, untied(V))
    spoil(folder)
    assert said in cli("add", folder, "<new>", "--weights", "--in-place", status=2).err
    assert ("weights-unreadable" in cli("check", folder).out) == is_fault
    cli("add", folder, "<new>", "--in-place")


def test_ids_that_another_table_serves_are_refused(make, cli):
    folder = make("model")
    with editing(folder, "config.json") as config:
        config["audio_config"] = {"vocab_offset": config["vocab_size"] - 2, "vocab_size": 2}
    assert "in another part's table" in cli("add", folder, "<new>", "--weights", "--dry-run", status=1).err
    cli("add", folder, "<new>", "--into", "<dummy_{n}>", "--weights", "--in-place")
    assert read(folder, "config.json") == config


def test_a_folder_without_weights_says_so(make, cli):
    assert "no model to follow" in cli("add", make("chat"), "<new>", "--weights", "--in-place", status=1).err
