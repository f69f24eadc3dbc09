"""The model follows: torch loads the result, old tokens keep their logits, and new ids run."""

import shutil
from functools import partial

import pytest

from tests.support import contents, dump, read, snapshot
from tests.sweep.model_names import MODELS, WEIGHTS_ONLY
from tests.weight_files import INDEX
from tests.weights.half_saved import distinct, lay_out, states_during, states_of_rollbacks, visible

pytestmark = pytest.mark.torch

TEXT = "hello <kept> world"
# A wider head sums in another order. The rows themselves are compared byte for byte before every commit.
ROUNDING = 1e-6
KEEP_THEIR_PAD_ID = ("mpnet", "roberta", "xlm-roberta", "m2m_100", "nllb", "speech_to_text")
KEEP_THEIR_PAD_TOKEN = ("phobert", "pegasus_x")
HAVE_NO_HEAD = ("clip",)


@pytest.fixture
def follow(cli, tmp_path):
    def export(command, folder, *words, to="out"):
        saved = cli(command, folder, *words, "--weights", "--out", tmp_path / to, "--json").json
        assert not [each for each in saved["problems"] if each["rule"] in ("ids-past-embeddings", "id-waits-for-rows")]
        return tmp_path / to

    return export


def assert_same_scores(found, gone=(), come=()):
    assert found["gap"] < ROUNDING and (found["gone"], found["come"]) == (list(gone), list(come))


@pytest.mark.parametrize("name", MODELS + WEIGHTS_ONLY)
def test_growing_keeps_the_old_logits_and_the_new_ids_run(name, tiny_model, follow, torch_judge):
    folder = tiny_model(name)
    grown = follow("add", folder, "<new>", "<newer>", "--special")
    found = torch_judge("compare", folder, grown, TEXT)
    assert found["gap"] < ROUNDING and not found["gone"]
    assert name in HAVE_NO_HEAD or {"<new>", "<newer>"} <= set(found["come"])
    ran = torch_judge("run", grown, f"{TEXT}<newer>")
    assert ran["ids"][ran["tokens"].index("<newer>")] == snapshot(folder).size + 1


@pytest.mark.parametrize("name", MODELS + WEIGHTS_ONLY)
def test_renumbering_keeps_each_tokens_logits(name, tiny_model, follow, torch_judge):
    folder = tiny_model(name)
    smaller = follow("remove", folder, "<spare>", "--renumber")
    assert_same_scores(torch_judge("compare", folder, smaller, TEXT), [] if name in HAVE_NO_HEAD else ["<spare>"])
    assert torch_judge("run", smaller, TEXT)["ids"] != torch_judge("run", folder, TEXT)["ids"]


@pytest.mark.parametrize("name", [name for name in MODELS if name not in KEEP_THEIR_PAD_TOKEN])
def test_a_new_pad_token_gets_its_row_and_its_id(name, tiny_model, follow, torch_judge):
    folder = tiny_model(name)
    before, after = (torch_judge("run", each, TEXT) for each in (folder, follow("role", folder, "pad", "<padding>")))
    pads = {key: token for key, token in after["named"].items() if key.endswith("pad_token_id")}
    assert set(pads.values()) == {before["roles"]["pad_token"] if name in KEEP_THEIR_PAD_ID else "<padding>"}


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_shards_follow_and_round_as_torch_does(dtype, tiny_model, follow, torch_judge, judges):
    folder = tiny_model("phi", dtype, "4kB")
    grown, size = follow("add", folder, "hello there, world", "--pad-to", 8), snapshot(folder).size
    assert len(set(read(grown, INDEX)["weight_map"].values())) > 2
    assert_same_scores(torch_judge("compare", folder, grown, TEXT), come=["hello there, world"])
    assert torch_judge("rows_gap", grown, folder, size, judges.ids(folder, "hello there, world", skip=["v4"])) == 0


ADAPTERS = {
    "whole tables": {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]},
    "factors": {"target_modules": ["embed_tokens", "lm_head"]},
    "magnitudes": {"target_modules": ["q_proj", "lm_head"], "use_dora": True},
    "no table": {"target_modules": ["q_proj"]},
    "chosen tokens": {"target_modules": ["q_proj"], "trainable_token_indices": ["<kept>"]},
}


CHANGES = ((("add", "<new>"), {"come": ["<new>"]}), (("remove", "<spare>", "--renumber"), {"gone": ["<spare>"]}))


@pytest.mark.parametrize("kind", ADAPTERS)
def test_one_edit_reaches_an_adapter_a_named_one_and_their_base(kind, tiny_model, follow, torch_judge, tmp_path):
    base, options = tiny_model("llama"), dict(ADAPTERS[kind])
    state, shared = snapshot(base), contents(base)
    if "trainable_token_indices" in options:
        options["trainable_token_indices"] = state.ids_of(options["trainable_token_indices"])
    adapter = dump(state.without_file("config.json").without_file("generation_config.json"), tmp_path / "adapter")
    for name in ("default", "second"):
        torch_judge("train_adapter", base, adapter, options, name)
    for words, change in CHANGES:
        new = follow(words[0], adapter, *words[1:], to=words[0])
        for name in ("", "second"):
            assert_same_scores(torch_judge("compare", adapter, new, TEXT, name), **change)
    assert contents(base) == shared


@pytest.mark.parametrize("name", ["llama", "bert", "bart", "t5", "llava", "wav2vec2"])
def test_pickled_weights_follow(name, tiny_model, follow, torch_judge):
    torch_judge("as_pickle", folder := tiny_model(name), name != "bert")
    for words, change in CHANGES:
        found = torch_judge("compare", folder, new := follow(words[0], folder, *words[1:], to=words[0]), TEXT)
        assert found["gap"] < ROUNDING and found["gone"] == change.get("gone", []) and not list(new.glob("*.bin"))


@pytest.mark.parametrize("bits", [4, 8])
def test_a_model_that_bitsandbytes_quantised_follows(bits, tiny_model, follow, torch_judge, cli, tmp_path):
    torch_judge("quantise", tiny_model("llama"), folder := tmp_path / "quantised", bits)
    for words, change in CHANGES:
        assert_same_scores(
            torch_judge("compare", folder, follow(words[0], folder, *words[1:], to=words[0]), TEXT), **change
        )


def test_a_layer_as_wide_as_the_vocabulary_is_left_alone(tiny_model, follow, torch_judge):
    folder = tiny_model("ambiguous")
    assert_same_scores(torch_judge("compare", folder, follow("add", folder, "<new>"), TEXT), come=["<new>"])


@pytest.mark.parametrize("case", ["shards", "a second copy", "the tokenizer alone"])
def test_after_a_kill_torch_loads_the_old_model_the_new_one_or_none(case, tiny_model, cli, torch_judge, tmp_path):
    folder, copy = tiny_model("phi", "float32", "4kB") if case == "shards" else tiny_model("llama"), tmp_path / "copy"
    if case == "a second copy":
        torch_judge("as_pickle", shutil.copytree(folder, copy))
        shutil.copy(copy / "pytorch_model.bin", folder)
    words = ["remove", folder, "<spare>", "--renumber", "--weights"]
    words = ["rename", folder, "<|im_end|>", "<|end|>"] if case == "the tokenizer alone" else words

    def answer(state):
        try:
            return torch_judge("run", lay_out(state, copy), TEXT)
        except AssertionError:
            return None

    old, states = contents(folder), states_during(partial(cli, *words, "--in-place"), folder)
    states = distinct(map(visible, [*states, *states_of_rollbacks(old, new := contents(folder), copy)]))
    whole = [answer(old), answer(new)]
    assert all(whole) and whole[0] != whole[1] and len(states) > 4
    assert [sorted(state) for state in states if answer(state) not in (*whole, None)] == []
