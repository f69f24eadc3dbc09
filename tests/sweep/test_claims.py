"""What the editor says of models, tried on the models themselves."""

import pytest

from tests.real.folders import download
from tests.support import contents, read, update

pytestmark = pytest.mark.torch


@pytest.fixture
def model(tmp_path, torch_judge, cli):
    def build(name):
        torch_judge("build", name, folder := tmp_path / name)
        cli("fix", folder, "--in-place")
        return folder

    return build


def outcome(torch_judge, folder):
    try:
        result = torch_judge("run", folder, "hello")
    except AssertionError:
        return None
    return result["ids"], result["score"]


@pytest.mark.parametrize(
    ("name", "token"),
    [
        ("whisper", "<|transcribe|>"),
        ("idefics3", "<global-img>"),
        ("paligemma", "<image>"),
        ("blip-2", "<image>"),
        ("mbart50", "de_DE"),
    ],
)
def test_a_refused_rename_would_really_have_broken_the_model(name, token, model, torch_judge, cli):
    before = outcome(torch_judge, folder := model(name))
    assert "in its own code" in cli("rename", folder, token, "<other>", "--dry-run", status=1).err
    for file, data in contents(folder).items():
        if file.endswith((".json", ".jinja")):
            (folder / file).write_bytes(data.replace(token.encode(), b"<other>"))
    assert before and outcome(torch_judge, folder) != before


@pytest.mark.parametrize("name", ["roberta", "m2m_100"])
def test_another_pad_id_really_changes_a_model_that_counts_positions_from_it(name, model, torch_judge):
    before = outcome(torch_judge, folder := model(name))
    update(folder, "config.json", pad_token_id=3)
    assert outcome(torch_judge, folder) != before


@pytest.mark.parametrize("name", ["llama", "qwen2", "bert", "bart", "whisper", "gpt2"])
def test_a_pad_id_without_a_row_is_an_error_just_where_the_model_cannot_be_built(name, model, torch_judge, cli):
    update(folder := model(name), "config.json", pad_token_id=read(folder, "config.json")["vocab_size"])
    status = cli("check", folder, status=None).status
    assert status == (outcome(torch_judge, folder) is None)
    cli("fix", folder, "--rule", "pad-id-past-rows", "--in-place")
    assert outcome(torch_judge, folder)


def test_an_adapter_goes_on_training_the_same_token(model, torch_judge, cli):
    torch_judge("adapter", folder := model("llama"), ["<kept>"])
    assert "adapter_config.json" in cli("remove", folder, "<kept>", "--in-place", status=1).err
    cli("remove", folder, "<spare>", "--renumber", "--weights", "--in-place")
    assert torch_judge("adapter", folder, []) == ["<kept>"]


def test_generation_stops_at_a_new_stop_token(model, torch_judge, cli):
    cli("stop", folder := model("llama"), "<end>", "--in-place")
    assert torch_judge("run", folder, "hello")["named"]["generation.eos_token_id"] == ["<|im_end|>", "<end>"]


@pytest.mark.hub
def test_sentence_transformers_takes_the_new_length_from_an_export(torch_judge, cli, tmp_path):
    from huggingface_hub import hf_hub_download

    folder = download(name := "sentence-transformers/all-MiniLM-L6-v2", tmp_path / "model")
    cli("set", folder, "model_max_length", 384, "--out", out := tmp_path / "out")
    (out / "model.safetensors").symlink_to(hf_hub_download(name, "model.safetensors"))
    assert torch_judge("sentence_length", out) == 384
