"""Ids that a model works out, looks up by name or leaves to its class follow an edit, or refuse it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import TORCH_PYTHON, append, read, snapshot, update, write
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.formats.referring import ReferringFile
from tokenizer_editor.core.formats.token_keys import possible_ids
from tokenizer_editor.core.schema.changes import MoveIds, Release, Rename
from tokenizer_editor.core.schema.references import TokenQuery
from tokenizer_editor.operations.moving import MoveTokens, SwapTokens
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens
from tokenizer_editor.operations.trimming import without_entries
from tokenizer_editor.operations.uses import find_uses, tokens_in_use

MODEL = "config.json"
NAMES = ["<a>", "<b>", "<image>", "IMGIMGAZ", "IMGIMGBZ", "<x0>", "<x1>", "<z>"]
A, B, IMAGE, CODE, Z = 50, 51, 52, 53, 57
CLOSE_UP = RemoveTokens(tokens=["<a>"], renumber=True)
APERTUS = {
    "model_type": "apertus1p5",
    "image_token_offset": CODE,
    "audio_token_offset": CODE + 2,
    "audio_config": {"codebook_size": 2},
}
GEMMA = {
    "model_type": "gemma3n",
    "vision_config": {"vocab_offset": CODE, "vocab_size": 2},
    "audio_config": {"vocab_offset": CODE + 2, "vocab_size": 2},
}
CHAMELEON = {"model_type": "chameleon", "vocabulary_map": {name: index for index, name in enumerate(NAMES, A)}}


@pytest.fixture
def folder(make):
    made = make("word-level")
    assert [append(made, name, special=True) for name in NAMES] == list(range(A, Z + 1))
    return made


@pytest.fixture
def edited(folder):
    """The config after an edit."""

    def config_after(config, operation, name=MODEL):
        write(folder, name, config)
        return operation.edit(snapshot(folder)).files[name].value

    return config_after


def applied(config, *changes):
    file = ReferringFile.create(MODEL, config)
    for change in changes:
        file = file.apply(change)
    return file.value


def release(**ids):
    return Release(TokenQuery(ids, {index: name for name, index in ids.items()}, (), ids))


def test_offsets_follow_their_whole_block(edited):
    assert edited(APERTUS, CLOSE_UP) == APERTUS | {"image_token_offset": CODE - 1, "audio_token_offset": CODE + 1}
    config = edited(GEMMA, MoveTokens(tokens=["<z>"], to=A))
    assert [config[part]["vocab_offset"] for part in ("vision_config", "audio_config")] == [CODE + 1, CODE + 3]
    assert edited(APERTUS, SwapTokens(a="<a>", b="<z>")) == APERTUS


@pytest.mark.parametrize("config", [APERTUS, GEMMA])
def test_a_block_is_not_broken_up(config, edited):
    for operation in (
        RemoveTokens(tokens=["IMGIMGBZ"]),
        SwapTokens(a="<x1>", b="<z>"),
        SwapTokens(a="IMGIMGAZ", b="IMGIMGBZ"),
        MoveTokens(tokens=["<z>"], to=CODE + 2),
    ):
        with pytest.raises(RefusedError, match=f"takes ids {CODE} to {Z - 1} for"):
            edited(config, operation)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "glm_image", "text_config": {"vision_vocab_size": 21}},
        {"model_type": "oneformer", "text_encoder_vocab_size": 21},
        {"model_type": "esm", "is_folding_model": True, "mask_token_id": B, "vocab_list": ["<b>"]},
    ],
)
def test_ids_that_a_model_reads_as_codes_stay(config, edited, folder):
    with pytest.raises(RefusedError, match=r"takes ids 0 to 20 for .* cannot move"):
        edited(config, SwapTokens(a="hello", b="z"))
    assert edited(config, CLOSE_UP) == edited(config, RenameTokens(old="<b>", new="<c>")) == config
    assert list(tokens_in_use(snapshot(folder), ["f", "g"], are_entries=True)) == ["f"]


def test_a_vocabulary_map_follows_in_ids_and_names(edited):
    assert edited(CHAMELEON, CLOSE_UP)["vocabulary_map"] == {name: i for i, name in enumerate(NAMES[1:], A)}
    renamed = edited(CHAMELEON, RenameTokens(names={"<a>": "<b>", "<b>": "<c>"}))["vocabulary_map"]
    assert renamed == {name: index for index, name in enumerate(["<b>", "<c>", *NAMES[2:]], A)}
    for operation, said in (
        (RenameTokens(old="<image>", new="<img>"), "looks for this name in vocabulary_map"),
        (RenameTokens(old="IMGIMGAZ", new="<code>"), "looks for this name in vocabulary_map"),
        (RenameTokens(old="<a>", new="IMGIMGCZ"), "for a part of an image"),
        (RemoveTokens(tokens=["IMGIMGBZ"]), "in use by vocabulary_map"),
    ):
        with pytest.raises(RefusedError, match=said):
            edited(CHAMELEON, operation)


def test_an_audio_code_neither_follows_nor_refuses(folder, cli):
    write(folder, MODEL, config := {"model_type": "kyutai_speech_to_text", "audio_bos_token_id": B})
    cli("remove", folder, "<a>", "--renumber", "--in-place")
    assert read(folder, MODEL) == config


def test_a_default_id_is_written_when_it_moves():
    assert applied({"model_type": "llava"}, MoveIds({32000: 7})) == {"model_type": "llava", "image_token_index": 7}
    for config in ({"model_type": "llava", "image_token_id": 5}, {"model_type": "llava", "image_token_index": None}):
        assert applied(config, MoveIds({32000: 7})) == config
    omni = {"model_type": "qwen3_omni_moe", "talker_config": {}}
    assert applied(omni, MoveIds({151646: 7, 4198: 8})) == omni | {"talker_config": {"audio_token_id": 7}}
    assert applied({"model_type": "shieldgemma2"}, MoveIds({10784: 7}))["yes_token_index"] == 7
    assert applied({"model_type": "whisper"}, release(space=220))["begin_suppress_tokens"] == [50256]


def test_a_default_id_is_a_use(folder):
    write(folder, MODEL, {"model_type": "aria"})
    state = snapshot(folder)
    assert (MODEL, "image_token_index") in [(use.file, use.key) for use in find_uses(state, state.name_of(9))]
    assert tokens_in_use(state, [state.name_of(9)], are_entries=True)


def test_a_roles_default_id_follows_only_that_role(edited):
    config = {"model_type": "llava", "text_config": {"model_type": "bert"}}
    assert edited(config, SwapTokens(a="[PAD]", b="hello"))["text_config"] == {"model_type": "bert", "pad_token_id": 11}
    llama = {"model_type": "llama"}  # Its bos and eos are ids 1 and 2, which are other tokens here.
    assert edited(llama, SwapTokens(a="[CLS]", b="hello")) == llama
    assert edited({"model_type": "own"}, SwapTokens(a="[PAD]", b="hello"))["pad_token_id"] == 11


def test_a_roles_default_id_follows_a_trim(make):
    folder = make("nllb")
    write(folder, MODEL, {"model_type": "llava", "text_config": {"model_type": "esmc"}})  # Its mask id is 32.
    update(folder, "tokenizer_config.json", mask_token="deu_Latn")
    assert without_entries(snapshot(folder), {"z"}).model_config.value["text_config"]["mask_token_id"] == 31


def test_a_roles_default_id_follows_a_new_role(folder, cli):
    update(folder, MODEL, model_type="llava", text_config={"model_type": "bert"})
    cli("role", folder, "pad", "<b>", "--in-place")
    assert read(folder, MODEL)["text_config"]["pad_token_id"] == B


def test_the_text_of_each_id_follows(edited):
    config = {"id_to_text": {str(index): name for index, name in enumerate(NAMES, A)}}
    texts = edited(config, CLOSE_UP, "generation_config.json")["id_to_text"]
    assert [texts[str(index)] for index in range(A, Z)] == NAMES[1:] and str(Z) not in texts
    assert applied(config, Rename({"<a>": "<c>"}))["id_to_text"][str(A)] == "<c>"


def test_a_modules_ids_and_names():
    config = {
        "true_token_id": 1,
        "false_token_id": 2,
        "keep_only_token_ids": [3, 4],
        "skiplist_words": ["a", "b", "ab"],
    }
    changes = release(b=3), MoveIds({1: 2, 2: 1, 4: 3}), Rename({"a": "c"})
    wanted = {"true_token_id": 2, "false_token_id": 1, "keep_only_token_ids": [3], "skiplist_words": ["c", "ab"]}
    assert applied(config, *changes) == wanted
    with pytest.raises(RefusedError, match="then keeps every token"):
        applied(config, release(a=3, b=4))


def test_each_word_keeps_its_weight():
    config = {"vocab": ["a", "A", "B", "c", "<d>"], "word_weights": {"a": 2, "b": 3, "<d>": 4, "z": 5}}
    assert applied(config, Rename({"a": "x", "B": "y", "c": "z"}), release(**{"<d>": 4})) == {
        "vocab": ["x", "A", "y", "z", "<d>"],
        "word_weights": {"x": 2, "A": 2, "b": 3, "y": 3, "z": 1},
    }
    bag = config | {"cumulative_term_frequency": True}
    assert applied(bag, Rename({"<d>": "<e>"})) == bag


def test_an_adapters_ids_follow_only_in_token_tables():
    def config(token_id):
        tables = {"embed_tokens": [token_id], "position_embeddings": [5], "model.vision_model.embed": [5]}
        return {"trainable_token_indices": tables, "cpt_token_ids": [token_id], "cpt_tokens_type_mask": [5]}

    assert applied(config(5), MoveIds({5: 6})) == config(6)
    assert [path[-2] for path, _ in possible_ids(config(5), {})] == ["embed_tokens", "cpt_token_ids"]


@pytest.mark.torch
def test_real_models_give_the_same_output_for_an_image(folder, cli, tmp_path):
    def judge(*words):
        command = [TORCH_PYTHON, "-P", Path(__file__).with_name("image_models.py"), *words]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])

    folders = [shutil.copytree(folder, tmp_path / kind) for kind in ("chameleon", "apertus1p5")]
    before = judge("make", *folders)
    for each in folders:
        cli("remove", each, "<a>", "--renumber", "--weights", "--in-place")
    assert judge("run", *folders) == before
