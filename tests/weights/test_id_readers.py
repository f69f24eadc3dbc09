"""Ids do not move while the folder holds something that reads them and cannot follow."""

import json
import shutil
from functools import partial

import pytest

from tests.support import CONFIG, TOKENIZER, contents, read, snapshot, update, write
from tests.weight_files import SINGLE
from tests.weights.rows import make_adapter, rows_by_token, without

RENUMBER = ("<a>", "--renumber", "--weights")


def put(folder, name, data=b"tensors"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)


@pytest.fixture
def refusal(cli, tmp_path):
    """Why a command is refused, both in place and as an export."""

    def said(command, folder, *words):
        before = contents(tmp_path)
        places = (["--in-place"], ["--out", tmp_path / "out"])
        in_place, export = (cli(command, folder, *words, *place, status=1).err for place in places)
        assert contents(tmp_path) == before and in_place == export
        return export

    return said


@pytest.mark.parametrize(
    "name", ["mtp.safetensors", "medusa_lm_head.pt", "draft/model.safetensors", "heads/v2/table.npy", "1_Bag/w.bin"]
)
def test_tensors_that_are_not_accounted_for(name, folder, refusal):
    put(folder, name)
    assert f"{name} holds tensors that may read those ids" in refusal("remove", folder, *RENUMBER)


@pytest.mark.parametrize("name", ["model.onnx", "onnx/model.onnx", "draft/deep/model.safetensors", "pytorch_model.bin"])
def test_tensors_that_are_the_folders_only_model(name, folder, refusal):
    (folder / SINGLE).unlink()
    put(folder, name)
    assert name in refusal("remove", folder, "<a>", "--renumber")


def test_what_reads_none_of_these_ids_is_no_obstacle_and_stays(folder, cli):
    others = ["rng_state.pth", "rng_state_1.pth", "scheduler.pt", "training_args.bin", "2_Dense/model.safetensors"]
    others += ["checkpoint-5/model.safetensors", "checkpoint-5/optimizer.pt", "original/consolidated.00.pth"]
    files = dict.fromkeys([*others, "original/tokenizer.model"], b"theirs")
    files |= {f"checkpoint-5/{TOKENIZER}": b"{}", "2_Dense/config.json": b'{"in_features": 8}'}
    files["checkpoint-5/config.json"] = json.dumps({"marker_token_id": snapshot(folder).id_of("<b>")}).encode()
    for name, data in files.items():
        put(folder, name, data)
    before = rows_by_token(folder)
    cli("remove", folder, *RENUMBER, "--in-place")
    assert rows_by_token(folder) == without(before, "<a>") and files.items() <= contents(folder).items()


def test_a_dense_module_with_an_input_for_each_id(folder, refusal):
    put(folder, "2_Dense/config.json", json.dumps({"in_features": snapshot(folder).size}).encode())
    assert "The module 2_Dense has an input for each id" in refusal("remove", folder, *RENUMBER)


def test_a_second_tokenizer_file_that_loads_instead(folder, refusal):
    shutil.copy(folder / TOKENIZER, folder / "tokenizer.4.0.0.json")
    update(folder, CONFIG, fast_tokenizer_files=["tokenizer.4.0.0.json"])
    assert f"loads tokenizer.4.0.0.json in the place of {TOKENIZER}" in refusal("remove", folder, *RENUMBER)


@pytest.mark.parametrize("name", ["serving.json", "heads/config.json"])
def test_a_config_with_an_id_that_is_not_followed(name, folder, refusal, cli):
    moving, staying = snapshot(folder).ids_of(["<b>", "hello"])
    put(folder, name, json.dumps({"router": {"marker_token_id": moving}}).encode())
    assert f"router.marker_token_id in {name} holds the id of “<b>”, {moving}" in refusal("remove", folder, *RENUMBER)
    put(folder, name, json.dumps({"router": {"marker_token_id": staying, "width": moving}}).encode())
    cli("remove", folder, *RENUMBER, "--in-place")


@pytest.mark.parametrize("config", [{"ple_layer_ids": [1]}, {"text_config": {"ple_layer_ids": [1]}}])
def test_a_model_that_hashes_ids(config, folder, refusal):
    update(folder, "config.json", **config)
    assert "This model hashes token ids, as ple_layer_ids" in refusal("remove", folder, *RENUMBER)


def test_edits_that_move_no_id_go_through_and_an_export_of_the_tokenizer_is_free(folder, cli, tmp_path):
    put(folder, "mtp.pt")
    update(folder, "config.json", ple_layer_ids=[1])
    before = rows_by_token(folder)
    cli("rename", folder, "<b>", "<renamed>", "--in-place")
    cli("add", folder, "<new>", "--weights", "--in-place")
    assert without(rows_by_token(folder), "<new>") == without(before, "<b>") | {"<renamed>": before["<b>"]}
    cli("export", folder, "--out", alone := tmp_path / "alone")
    cli("remove", alone, "<a>", "--renumber", "--in-place")
    assert snapshot(alone).id_of("<renamed>") == snapshot(folder).id_of("<a>")


@pytest.fixture
def adapter(folder, tmp_path):
    """Makes one for `folder`, with tensors of these shapes."""

    return partial(make_adapter, folder, tmp_path / "adapter")


def test_an_adapter_with_no_table_and_a_base_on_the_hub(adapter, refusal, cli):
    made = adapter({"layers.0.q_proj.lora_A.weight": (2, 8)}, base_model_name_or_path="owner/name")
    assert "note [base-not-found]" in cli("check", made).out
    for words in (RENUMBER, RENUMBER[:-1]):
        assert "whose base model keeps the old ids" in refusal("remove", made, *words)


def test_a_merged_copy_beside_an_adapter_with_no_table_is_set_aside(folder, adapter, cli):
    put(made := adapter({"layers.0.q_proj.lora_A.weight": (2, 8)}), "onnx/model.onnx")
    put(made, "optimizer.pt")
    cli("remove", folder, *RENUMBER, "--in-place")
    said = cli("remove", made, *RENUMBER, "--in-place").err
    assert "Set aside with the ending .stale" in said and "retrain" not in said
    assert [path.name for path in (made / "onnx").iterdir()] == ["model.onnx.stale"]
    assert (made / "optimizer.pt").exists() and read(made, TOKENIZER) == read(folder, TOKENIZER)


@pytest.mark.parametrize(
    ("kind", "tensor", "named"),
    [
        ("FOURIERFT", "lm_head.fourierft_spectrum", "FOURIERFT"),
        ("VERA", "lm_head.vera_lambda_b", "VERA"),
        ("LORA", "model.embed_tokens.lora_magnitude_vector", "DoRA"),
    ],
)
def test_a_table_under_an_unknown_kind_of_adapter_does_not_even_grow(kind, tensor, named, adapter, refusal):
    made = adapter({tensor: (8,)}, peft_type=kind)
    assert f"adapts a token table with {named}" in refusal("add", made, "<new>", "--weights")


@pytest.mark.parametrize("name", ["model-mtp.safetensors", "vocoder.onnx", "train_data.h5", "mmproj.gguf"])
def test_another_part_is_not_taken_for_a_second_copy(name, folder, refusal, cli):
    put(folder, name)
    assert f"{name} holds tensors" in refusal("remove", folder, *RENUMBER)
    cli("add", folder, "<new>", "--weights", "--in-place")
    assert (folder / name).exists()


def test_a_token_whose_id_another_config_holds_is_not_removed(folder, refusal):
    write(folder, "score_config.json", {"true_token_id": snapshot(folder).id_of("<a>")})
    assert "true_token_id in score_config.json" in refusal("remove", folder, "<a>", "--weights")


def test_a_config_that_cannot_be_searched(folder, refusal):
    put(folder, "score_config.json", b'{"true_token_id": 1,}')
    assert "score_config.json may hold such an id" in refusal("remove", folder, *RENUMBER)


def test_a_token_does_not_become_a_spare_slot_without_the_model(folder, refusal):
    assert "--weights" in refusal("rename", folder, "<a>", "[unused77]")


def test_one_folders_file_is_not_held_against_another(folder, cli, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    write(folder, "own_config.json", {"marker": "<a>"})
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "rename", "old": "<a>", "new": "<z>"}]})
    results = cli("apply", folder, other, "--recipe", tmp_path / "r.json", "--dry-run", "--json", status=1).json
    assert [each["error"] is None for each in results["folders"]] == [False, True]


@pytest.mark.parametrize("key", ["stop_words_ids", "padding_idx", "boi_id", "allowed_tokens", "special"])
def test_an_id_under_a_key_that_is_not_followed(key, folder, refusal):
    token_id = snapshot(folder).id_of("<b>")
    value = {"<b>": token_id} if key == "special" else [token_id] if key.endswith("s") else token_id
    update(folder, "config.json", **{key: value})
    assert f"in config.json holds the id of “<b>”, {token_id}" in refusal("remove", folder, *RENUMBER)


def test_a_count_or_a_layer_is_not_taken_for_an_id(folder, cli):
    number = snapshot(folder).id_of("<b>")
    update(folder, "config.json", max_new_tokens=number, image_seq_tokens=number, target_layer_ids=[number])
    write(folder, "eval_results.json", {"last_token_id": number, "sample": "<a>"})
    cli("remove", folder, *RENUMBER, "--in-place", "--record", folder / "recipe.json")
    assert snapshot(folder).id_of("<b>") == number - 1


def test_the_model_around_a_tokenizer_in_a_subfolder(folder, refusal):
    (inner := folder / "tokenizer").mkdir()
    for path in [*folder.glob("*token*.json"), *folder.glob("vocab.*")]:
        path.rename(inner / path.name)
    assert "the model around it, whose model.safetensors" in refusal("remove", inner, "<a>", "--renumber")
