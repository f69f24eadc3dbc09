"""A model of several parts opens at its root, and one edit reaches each."""

import shutil

import pytest

import tokenizer_editor
from tests.support import CONFIG, contents, read, snapshot, update, write
from tests.weights.half_saved import distinct, lay_out, states_during
from tests.weights.rows import make_pipeline, rows_of_pipeline, without
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.formats.layouts import places_among
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.compound import Restore
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.storage import backups

RENUMBER = ("<a>", "--renumber", "--weights")


@pytest.fixture
def pipeline(tmp_path):
    return make_pipeline(tmp_path / "pipeline")


def test_one_edit_reaches_each_tokenizer_and_its_encoder(pipeline, cli, tmp_path):
    before, size = rows_of_pipeline(pipeline), snapshot(pipeline).size
    (pipeline / "unet" / "model.onnx").write_bytes(b"a copy")
    assert "--weights" in cli("remove", pipeline, "<a>", "--renumber", "--in-place", status=1).err
    found = cli("remove", pipeline, *RENUMBER, "--out", out := tmp_path / "out", "--json").json
    assert rows_of_pipeline(out) == [without(rows, "<a>") for rows in before]
    assert found["weights"]["left_out"] == ["unet/model.onnx"] and "tokenizer_2/tokenizer.json" in found["changed"]
    assert [read(out / name, "config.json")["vocab_size"] for name in ("text_encoder", "text_encoder_2")] == [
        size - 1,
        size,
    ]
    cli("remove", pipeline, *RENUMBER, "--in-place")
    assert without(contents(pipeline), "unet/model.onnx") == contents(out)


def test_an_edit_that_only_one_part_takes_needs_that_part_picked(pipeline, cli, tmp_path):
    before = contents(pipeline)
    said = cli("rename", pipeline, "<d>", "<e>", "--in-place", status=1).err
    assert said.startswith("In tokenizer: ") and "--part tokenizer_2" in said and contents(pipeline) == before
    assert "tokenizer, tokenizer_2" in cli("tokens", pipeline, "--part", "unet", status=2).err
    cli("remove", pipeline, *RENUMBER, "--part", "tokenizer_2", "--out", out := tmp_path / "out")
    after = contents(out)
    assert after.keys() == before.keys()
    assert {name.partition("/")[0] for name in after if after[name] != before[name]} == {
        "tokenizer_2",
        "text_encoder_2",
    }


def test_check_and_fix_reach_every_part_and_each_fix_only_its_own(pipeline, cli):
    update(pipeline / "tokenizer_2", CONFIG, model_max_length=10**30)
    update(pipeline / "text_encoder_2", "config.json", max_position_embeddings=48)
    problems = cli("check", pipeline, "--json").json["problems"]
    assert [(each["rule"], each["file"]) for each in problems] == [("no-length-limit", f"tokenizer_2/{CONFIG}")]
    cli("fix", pipeline, "--in-place")
    assert [read(pipeline / name, CONFIG)["model_max_length"] for name in ("tokenizer", "tokenizer_2")] == [64, 48]


def test_a_recipe_and_a_later_save_with_the_model_reach_every_part(pipeline, tmp_path):
    copy = shutil.copytree(pipeline, tmp_path / "copy")
    with tokenizer_editor.open(pipeline) as editor:
        editor.add("<new>")
        editor.record(tmp_path / "r.json")
        editor.save()
        editor.save(weights=True)
    tokenizer_editor.apply(copy, tmp_path / "r.json", in_place=True, weights=True)
    assert contents(copy) == contents(pipeline) and all("<new>" in rows for rows in rows_of_pipeline(copy))


@pytest.mark.parametrize("way", ["undo", "restore", "restore with a part picked"])
def test_every_part_gets_its_dropped_rows_back(way, pipeline, pool):
    before, context, document = contents(pipeline), Context(pool), Document(open_address(str(pipeline)))
    document.apply(RemoveTokens(tokens=["<a>"], renumber=True), context)
    document.save(context, RowOptions())
    if way == "undo":
        document.undo(context)
    else:
        document = Document(open_address(str(pipeline), part=None if way == "restore" else "tokenizer_2"))
        bundle = backups.read_bundle(backups.PREVIOUS.path_for(document.state.source))
        document.apply(Restore.of("Restore", bundle, document.state.unsaved), context)
    document.save(context, RowOptions())
    assert contents(pipeline) == before


def test_a_save_that_is_killed_anywhere_opens_as_wholly_old_or_new(pipeline, cli, tmp_path):
    old = contents(pipeline)
    states = distinct(states_during(lambda: cli("remove", pipeline, *RENUMBER, "--in-place"), pipeline))
    for state in states:
        open_address(str(copy := lay_out(state, tmp_path / "copy")))
        assert contents(copy) in (old, contents(pipeline))
    assert len(states) > 8


def test_a_processor_keeps_the_ids_of_the_tokenizer_that_it_copies(pipeline, cli):
    shutil.copytree(pipeline / "tokenizer", pipeline / "processor")
    words = ["add", pipeline, "<new>", "--weights", "--in-place"]
    assert "must keep the same tokens" in cli(*words, "--part", "tokenizer", status=1).err
    cli(*words)
    assert contents(pipeline / "processor") == contents(pipeline / "tokenizer")


@pytest.mark.parametrize(
    "pairs",
    [
        {"tokenizer": "text_encoder", "tokenizer_2": "text_encoder_2", "tokenizer_3": None},
        {"prior_tokenizer": "prior_text_encoder", "tokenizer": "text_encoder"},
        {"clip_tokenizer": "text_encoder", "text_tokenizer": "text_decoder"},
        {"pe_tokenizer": "pe", "tokenizer": "text_encoder"},
        {"tokenizer": "text_encoder", "processor": "vision_language_encoder"},
        {"tokenizer": "text_encoder", "processor": None},
        {"processor": "text_encoder"},
        {"tokenizer": "transformer"},
    ],
)
def test_each_tokenizer_of_a_pipeline_is_paired_with_its_model(pairs):
    models = [f"{model}/config.json" for model in ("transformer", "vae", *filter(None, pairs.values()))]
    found = places_among(["model_index.json", *models, *(f"{name}/{CONFIG}" for name in pairs)])
    assert {place.name: place.model for place in found} == pairs


def test_a_module_follows_by_id_and_by_name(folder, cli):
    (module := folder / "1_LogitScore").mkdir()
    write(module, "config.json", {"true_token_id": (kept := snapshot(folder).id_of("<b>"))})
    write(folder, "decision.json", {"labels": {"choice": ["<b>", "a"]}})
    (folder / "decision_template.jinja").write_text("{{ state }}<b>")
    cli("remove", folder, *RENUMBER, "--in-place")
    cli("rename", folder, "<b>", "<yes>", "--in-place")
    assert read(module, "config.json") == {"true_token_id": kept - 1} and not snapshot(folder).templates
    assert read(folder, "decision.json") == {"labels": {"choice": ["<yes>", "a"]}}
    assert (folder / "decision_template.jinja").read_text() == "{{ state }}<yes>"


def test_an_index_that_cannot_be_read_stops_an_export_that_would_lack_the_unet(pipeline, cli, tmp_path):
    (pipeline / "model_index.json").write_text('{"unet": [],}')
    assert "model_index.json, line 1" in cli("export", pipeline, "--weights", "--out", tmp_path / "out", status=2).err


def test_an_export_leaves_out_only_what_another_file_displaces(pipeline, cli, tmp_path):
    stem = pipeline / "unet" / "diffusion_pytorch_model"
    stem.with_suffix(".safetensors").rename(stem.with_suffix(".fp16.safetensors"))
    for ending in (".bin", ".fp16.bin"):
        stem.with_suffix(ending).write_bytes(b"pickle")
    (pipeline / "text_encoder_2" / "model.safetensors").rename(pipeline / "text_encoder_2" / "model.onnx")
    found = cli("export", pipeline, "--part", "tokenizer", "--weights", "--out", tmp_path / "out", "--json").json
    assert found["weights"]["left_out"] == ["unet/diffusion_pytorch_model.fp16.bin"]


def test_an_export_takes_nothing_from_a_component_that_is_no_part_of_it(pipeline, cli, tmp_path):
    update(pipeline, "model_index.json", unet=["own_unet", "Unet"])
    (pipeline / "unet" / "wandb").mkdir()
    private = ["credentials.json", "optimizer.bin", "train.py", "training_args.bin", "wandb/config.json"]
    for name in [*private, "own_unet.py"]:
        (pipeline / "unet" / name).write_text("{}")
    cli("export", pipeline, "--weights", "--out", tmp_path / "out")
    assert contents(tmp_path / "out") == without(contents(pipeline), *(f"unet/{name}" for name in private))


def test_tensors_at_the_root_stop_ids_from_moving(pipeline, cli):
    (pipeline / "pytorch_lora_weights.safetensors").write_bytes(b"tensors")
    assert "pytorch_lora_weights" in cli("remove", pipeline / "model_index.json", *RENUMBER, "--in-place", status=1).err
