"""Weights that are pickled, quantised, or stored under another name."""

import json
import os
import pickle
import random

import numpy as np
import pytest

from tests import pickle_files
from tests.fuzz import targets
from tests.pickle_files import named, store_pickled, value
from tests.support import contents, read, snapshot, update
from tests.weight_files import EMBEDDING, HEAD, INDEX, SINGLE, load, random_tensors, store
from tests.weights.rows import rows_by_token, without
from tokenizer_editor.app.opening import open_address

PICKLE = "pytorch_model.bin"
RENUMBER = ("<a>", "--renumber", "--weights")


def taken_out(folder):
    tensors = load(folder)
    (folder / SINGLE).unlink()
    return tensors


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_pickle_is_written_as_safetensors_and_set_aside(is_zip, folder, cli):
    before, tensors = rows_by_token(folder), taken_out(folder)
    store_pickled(folder / PICKLE, tensors | {HEAD: np.asfortranarray(tensors[HEAD])}, is_zip)
    pickled = (folder / PICKLE).read_bytes()
    cli("rename", folder, "<c>", "<d>", "--weights", "--in-place")
    assert not (folder / SINGLE).exists()
    cli("remove", folder, *RENUMBER, "--in-place")
    assert rows_by_token(folder) == without(before, "<a>", "<c>") | {"<d>": before["<c>"]}
    assert (load(folder)["model.norm.weight"] == tensors["model.norm.weight"]).all()
    assert (folder / f"{PICKLE}.stale").read_bytes() == pickled and not (folder / PICKLE).exists()


def test_pickled_shards_get_an_index_of_safetensors(folder, cli, tmp_path):
    before, tensors = rows_by_token(folder), taken_out(folder)
    places = {name: f"pytorch_model-0000{1 + (name == 'model.norm.weight')}-of-00002.bin" for name in tensors}
    for shard in set(places.values()):
        store_pickled(folder / shard, {name: tensors[name] for name in tensors if places[name] == shard})
    (folder / f"{PICKLE}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))
    cli("remove", folder, *RENUMBER, "--out", out := tmp_path / "out")
    assert rows_by_token(out) == without(before, "<a>") and not list(out.glob("*.bin*"))
    assert read(out, INDEX)["weight_map"]["model.norm.weight"] == "model-00002-of-00002.safetensors"
    assert load(out).keys() == tensors.keys()


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (named("os", "mkdir") + value(("sprung",)) + b"R", "“os.mkdir”"),
        (value("os") + value("mkdir") + b"\x93" + value(("sprung",)) + b"R", "“os.mkdir”"),
        (b"(" + value("sprung") + b"ios\nmkdir\n", "“os.mkdir”"),
        (named("torch", "FloatStorage") + b")R", "a call of “torch.FloatStorage”"),
        (named("collections", "OrderedDict") + b")\x81", "the opcode NEWOBJ"),
        (value(3), "“extra”, which is no tensor"),
    ],
)
def test_anything_else_in_a_pickle_is_refused_by_name_and_never_run(item, said, folder, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    store_pickled(folder / PICKLE, taken_out(folder), extra=item)
    before = contents(tmp_path)
    assert said in cli("remove", folder, *RENUMBER, "--in-place", status=1).err
    assert contents(tmp_path) == before and not os.path.lexists("sprung")


@pytest.mark.parametrize("view", [{"offset": 1}, {"shape": (2, 9)}, {"shape": (2**40, 2), "strides": (0, 1)}])
def test_a_view_that_leaves_its_storage_or_blows_it_up_is_damaged(view, folder):
    (folder / SINGLE).unlink()
    array = np.zeros((2, 8), "float32")
    store_pickled(folder / PICKLE, {EMBEDDING: array}, view=pickle_files.tensor("0", array, **view))
    assert open_address(str(folder)).weights.obstacle.kind == "damaged"


def test_damaged_pickles_raise_only_the_editors_own_error(tmp_path):
    generator, tensors = random.Random(0), random_tensors({"a": (4, 6), "b": (3,)})
    tensors["a"] = np.asfortranarray(tensors["a"])
    nested = ()
    for _ in range(60):
        nested = (nested, nested)
    seeds = [(targets.pickle_in_archive, pickle_files.state_dict({"a": pickle_files.tensor("0", tensors["a"])}))]
    for is_zip in (True, False):
        store_pickled(tmp_path / PICKLE, tensors, is_zip)
        seeds.append((targets.pickled, (tmp_path / PICKLE).read_bytes()))
    targets.pickle_in_archive(b"}" + pickle.dumps(nested, 2)[2:-1] + b"Ns.")
    for target, seed in seeds * 700:
        data = bytearray(seed)
        for _ in range(generator.randint(1, 3)):
            place = generator.randrange(len(data))
            data[place : place + generator.choice([0, 1, 1, 4])] = generator.randbytes(generator.choice([0, 1, 1]))
        target(bytes(data))


def test_a_quantised_model_keeps_every_packed_tensor_even_one_of_the_vocabularys_size(folder, cli):
    before, size = rows_by_token(folder), snapshot(folder).size
    layer = "model.layers.0.self_attn.q_proj"
    packed = {f"{layer}.weight": np.ones((size, 1), "uint8"), f"{layer}.weight.absmax": np.ones(size, "float32")}
    store(folder, load(folder) | packed)
    update(folder, "config.json", quantization_config={"quant_method": "bitsandbytes"})
    cli("remove", folder, *RENUMBER, "--in-place")
    assert rows_by_token(folder) == without(before, "<a>")
    assert all(load(folder)[name].tobytes() == tensor.tobytes() for name, tensor in packed.items())


@pytest.mark.parametrize("name", ["weights.safetensors", "inner/weights.safetensors", "model.fp16.safetensors"])
def test_weights_under_another_name_follow(name, folder, cli):
    before, tensors = rows_by_token(folder), taken_out(folder)
    (folder / name).parent.mkdir(exist_ok=True)
    store(folder, tensors, name)
    update(folder, "config.json", **{} if "fp16" in name else {"transformers_weights": name})
    cli("remove", folder, *RENUMBER, "--in-place")
    (folder / name).rename(folder / SINGLE)
    assert rows_by_token(folder) == without(before, "<a>")


def test_each_variant_follows_and_one_that_was_never_fetched_is_set_aside(folder, cli):
    gone, tensors = snapshot(folder).id_of("<a>"), taken_out(folder)
    (folder / SINGLE).write_text("version https://git-lfs.github.com")
    for variant in ("fp16", "fp32"):
        store(
            folder,
            {name: each.astype(f"float{variant[2:]}") for name, each in tensors.items()},
            f"model.{variant}.safetensors",
        )
    found = cli("remove", folder, *RENUMBER, "--in-place", "--json").json["weights"]
    assert found["stale"] == [SINGLE] and [table["dtype"] for table in found["tables"]] == ["F16"] * 3 + ["F32"] * 3
    assert (load(folder)[EMBEDDING] == np.delete(tensors[EMBEDDING], gone, 0)).all()


def test_a_head_that_is_stored_apart_from_the_embeddings_is_untied(folder, cli):
    update(folder, "config.json", tie_word_embeddings=True)
    assert "tied-head-differs" in cli("check", folder).out
    cli("fix", folder, "--in-place")
    assert read(folder, "config.json")["tie_word_embeddings"] is False
    update(folder, "config.json", tie_word_embeddings=True)
    store(folder, load(folder) | {HEAD: load(folder)[EMBEDDING]})
    assert "tied-head-differs" not in cli("check", folder).out


def test_logits_that_are_cut_reach_a_new_token(folder, cli):
    update(folder, "config.json", unpadded_vocab_size=(size := snapshot(folder).size))
    cli("add", folder, "<new>", "--weights", "--pad-to", 64, "--in-place")
    assert read(folder, "config.json")["unpadded_vocab_size"] == size + 1
    cli("add", folder, "<in a spare row>", "--in-place")
    assert read(folder, "config.json")["unpadded_vocab_size"] == size + 2


def test_a_pruned_head_follows_inside_its_rows_and_takes_no_token_past_them(folder, cli):
    tensors, (a, b) = load(folder), snapshot(folder).ids_of(["<a>", "<b>"])
    store(folder, {EMBEDDING: tensors[EMBEDDING], HEAD: tensors[HEAD][:-1]})
    update(folder, "config.json", output_vocab_size=b + 1)
    assert "its head ends before id" in cli("add", folder, "<new>", "--weights", "--in-place", status=1).err
    cli("swap", folder, "<a>", "<b>", "--weights", "--in-place")
    assert (load(folder)[HEAD] == tensors[HEAD][[*range(a), b, a]]).all()
