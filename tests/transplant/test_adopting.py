import shutil
from itertools import permutations

import numpy as np
import pytest

import tokenizer_editor
from tests.corpus.material import documents, write_lines
from tests.support import (
    CHATML,
    CONFIG,
    TOKENIZER,
    append,
    contents,
    editing,
    read,
    snapshot,
    update,
    with_weights,
    write,
)
from tests.transplant.pairs import ROLES, TEXTS, ids_by_library, model, row_in, rows, text_of, tokenizer, with_model
from tests.weight_files import BIAS, EMBEDDING, HEAD, SINGLE, load, store
from tests.weights.rows import make_adapter
from tokenizer_editor.core.schema.id_map import Donor, IdMap
from tokenizer_editor.core.snapshot.spelling import Spelling
from tokenizer_editor.features.weights.row_map import RowMap
from tokenizer_editor.storage.backups import RowNotes

CHAT = {"unk_token": "<|endoftext|>", "bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<pad>"}
GENERATION = "generation_config.json"


@pytest.fixture
def ours(tmp_path):
    return model(tmp_path / "ours", "bytes")


@pytest.fixture
def other(tmp_path):
    folder = model(tmp_path / "other", "bytes", 1, CHAT, documents(1), 400, width=24, spare=16)
    update(folder, CONFIG, chat_template=CHATML)
    return folder


@pytest.fixture
def adopt(cli, tmp_path):
    def run(ours, other, *options):
        cli("adopt", ours, other, "--weights", "--out", out := tmp_path / "out", *options)
        return out

    return run


@pytest.mark.sampled(5)
@pytest.mark.parametrize(("old", "new"), list(permutations(ROLES, 2)))
def test_shared_texts_keep_their_rows_and_the_rest_are_mapped(old, new, adopt, tmp_path):
    ours, other = model(tmp_path / "ours", old), model(tmp_path / "other", new, 1, texts=documents(1) + TEXTS[:9])
    out = adopt(ours, other)
    assert (out / TOKENIZER).read_bytes() == (other / TOKENIZER).read_bytes()
    for table in (EMBEDDING, HEAD):
        before = {text_of(old, name): row for name, row in rows(ours, table).items()}
        after = {text_of(new, n): row for n, row in rows(out, table).items() if n not in ROLES[new].values()}
        shared, brought = before.keys() & after.keys(), after.keys() - before.keys()
        assert len(shared) > 50 and all((after[text] == before[text]).all() for text in shared)
        errors = [np.abs(after[text] - row_in(0, text, table)).max() for text in brought]
        # WordPiece's “,” also stands for “ ,”, which has another meaning here. An unrelated row is off by 5.
        assert len(errors) > 20 and np.median(errors) < (0.5 if old == "wordpiece" else 0.1)


def test_roles_pass_their_rows_on_and_every_copy_of_the_end_stops(ours, other, adopt):
    update(other, GENERATION, eos_token_id=[2, append(other, "<|eot|>", special=True)])
    update(ours, CONFIG, model_max_length=64, padding_side="left")
    out = adopt(ours, other)
    end, found, state = rows(ours)["<|endoftext|>"], rows(out), snapshot(out)
    assert [name for name, row in found.items() if (row == end).all()] == [
        "<|endoftext|>",
        "<|im_start|>",
        "<|im_end|>",
    ]
    assert {*map(state.name_of, state.stops.ids)} == {"<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|eot|>"}
    assert [read(out, "config.json")[key] for key in ("bos_token_id", "eos_token_id", "vocab_size")] == [1, 2, 416]
    assert state.roles == CHAT and state.templates == {"default": CHATML} and len(load(out)[BIAS]) == 416
    assert [read(out, CONFIG)[key] for key in ("model_max_length", "padding_side")] == [64, "left"]


def test_the_same_text_wins_over_a_role(adopt, tmp_path):
    ours = model(tmp_path / "ours", "bytes", roles={"bos_token": "<a>", "eos_token": "<b>"})
    out = adopt(ours, model(tmp_path / "other", "bytes", 1, {"eos_token": "<a>", "bos_token": "<b>"}))
    assert all((rows(out)[name] == rows(ours)[name]).all() for name in ("<a>", "<b>"))
    assert read(out, GENERATION)["eos_token_id"] == [0, 1]


def test_without_its_weights_new_rows_start_from_their_pieces(ours, adopt, tmp_path):
    from tokenizers import Tokenizer

    out = adopt(ours, tokenizer(tmp_path / "other", "spaces", ROLES["spaces"], documents(1)))
    old, known = Tokenizer.from_file(str(ours / TOKENIZER)), {text_of("bytes", name) for name in rows(ours)}
    new = {
        n.replace("▁", " "): row
        for n, row in rows(out).items()
        if text_of("spaces", n) not in known and n[-1].isalpha()
    }
    means = {text: load(ours)[EMBEDDING][old.encode(text).ids].mean(axis=0) for text in new}
    assert len(new) > 50 and all(np.allclose(row, means[text], atol=0.1) for text, row in new.items())


def test_a_chosen_start_holds_for_the_others_tokens_too(ours, other, adopt):
    out = adopt(ours, other, "--init", "zeros", "--like", "<pad>", "a")
    found = rows(out)
    assert not any(found[name].any() for name in found.keys() - rows(ours).keys() - {*CHAT.values()})
    assert np.allclose(found["<pad>"], rows(ours)["a"], atol=0.1)


def test_a_tied_table_and_its_stored_copy_stay_alike(ours, other, adopt):
    store(ours, load(ours) | {HEAD: load(ours)[EMBEDDING]})
    tensors = load(adopt(ours, other))
    assert (tensors[EMBEDDING] == tensors[HEAD]).all()


def test_ids_in_lists_and_phrases_follow_by_their_text(ours, adopt, tmp_path):
    other, state = model(tmp_path / "other", "spaces", 1), snapshot(ours)
    phrase, listed = ids_by_library(ours, [" the schungkeit"]), state.ids_of(["Ġthe", "ÿ"])
    update(ours, GENERATION, bad_words_ids=phrase, suppress_tokens=listed, forced_eos_token_id=0)
    config, new = read(adopt(ours, other), GENERATION), snapshot(other)
    assert config["bad_words_ids"] == ids_by_library(other, ["the schungkeit"])
    assert (config["suppress_tokens"], config["forced_eos_token_id"]) == (new.ids_of(["▁the"]), new.id_of("</s>"))


def test_a_token_that_the_model_relies_on_goes_after_the_others(ours, adopt, tmp_path):
    t5 = model(tmp_path / "t5", "unigram", 1)
    update(t5, "config.json", model_type="t5", is_encoder_decoder=True, decoder_start_token_id=0)
    out, last = adopt(t5, ours), snapshot(ours).size
    assert [read(out, "config.json")[key] for key in ("decoder_start_token_id", "pad_token_id")] == [last, last]
    assert snapshot(out).roles["pad_token"] == "<pad>" and (rows(out)["<pad>"] == rows(t5)["<pad>"]).all()
    assert ids_by_library(out) == ids_by_library(ours)


def test_an_image_token_keeps_its_row_and_its_processor(make, other, adopt):
    with editing(llava := with_weights(make("llava")), "config.json") as config:
        config["text_config"]["vocab_size"] = config["vocab_size"]
    out = adopt(llava, other)
    assert read(out, "config.json")["image_token_index"] == snapshot(out).id_of("<image>") == snapshot(other).size
    assert (rows(out)["<image>"] == rows(llava)["<image>"]).all()


def test_the_shares_are_told_before_anything_is_written(ours, other, cli, tmp_path):
    text, before = write_lines(tmp_path / "text.txt", lines := documents(1)), contents(ours)
    ran = cli("adopt", ours, other, "--text", text, "--weights", "--dry-run", "--json")
    new, shared = snapshot(other), rows(ours).keys() & rows(other).keys()
    uses = [new.name_of(index) in shared for ids in ids_by_library(other, lines) for index in ids]
    assert (ran.json["adopt"]["shared"], ran.json["adopt"]["corpus_share"]) == (len(shared), np.mean(uses))
    assert f"{np.mean(uses):.1%} of text.txt" in ran.err and "needs training" in ran.err and contents(ours) == before
    assert "--weights" in cli("adopt", ours, other, "--in-place", status=1).err


def test_later_edits_an_undo_and_a_second_run(ours, other, tmp_path):
    before, name = contents(ours), next(n for n in rows(other) if n not in rows(ours) and n.isascii() and n.isalpha())
    with tokenizer_editor.open(ours) as editor:
        editor.adopt(other)
        editor.rename("<pad>", "<blank>")
        editor.swap("<blank>", "<|im_start|>")
        editor.save(weights=True)
        found = rows(ours)
        assert np.allclose(found["<blank>"], row_in(0, b"<pad>"), atol=0.1)
        assert np.allclose(found[name], row_in(0, name.encode()), atol=0.1)
        assert (found["<|im_start|>"] == found["<|endoftext|>"]).all()
        for _ in range(3):
            editor.undo()
        editor.save(weights=True)
    assert contents(ours) == before


def test_a_recipe_adopts_once(ours, other, adopt, cli, tmp_path):
    out = adopt(ours, other, "--record", recipe := tmp_path / "recipe.json")
    for _ in range(2):
        cli("apply", ours, "--recipe", recipe, "--weights", "--in-place")
        assert contents(ours) == contents(out)


def test_nothing_is_written_if_the_others_weights_have_gone(ours, other, tmp_path):
    with tokenizer_editor.open(ours) as editor:
        editor.adopt(other)
        (other / SINGLE).unlink()
        with pytest.raises(tokenizer_editor.RefusedError, match="start from other, which cannot be read"):
            editor.export(tmp_path / "out", weights=True)
        assert not (tmp_path / "out").exists()
        editor.export(tmp_path / "out", weights=True, init="pieces")


def test_a_class_that_the_model_type_imposes_must_cut_alike(ours, cli, tmp_path):
    update(ours, "config.json", model_type="qwen2")
    assert "Qwen2Tokenizer" in cli("adopt", ours, model(tmp_path / "other", "spaces"), "--dry-run", status=1).err


def test_what_cannot_take_another_tokenizer_is_refused(ours, other, make, cli, tmp_path):
    def refusal(folder, source=other):
        return cli("adopt", folder, source, "--dry-run", status=1).err

    assert "merge_and_unload" in refusal(make_adapter(ours, tmp_path / "lora", {"q.lora_A.weight": (2, 8)}))
    assert "CTC" in refusal(make("ctc")) and "needs the code of Nllb" in refusal(make("nllb"))
    update(roberta := model(tmp_path / "roberta", "unigram"), "config.json", model_type="roberta")
    assert "counts positions from its pad id" in refusal(roberta)
    (config := shutil.copytree(other, tmp_path / "config")).joinpath(TOKENIZER).unlink()
    assert "config has no vocabulary" in refusal(ours, config)


def test_a_name_that_means_another_text_gets_no_old_row(adopt, tmp_path):
    """In bytes, é is a half of some other character."""
    ours, other = model(tmp_path / "ours", "bytes"), tokenizer(tmp_path / "other", "spaces", ROLES["spaces"], ["é é"])
    found = rows(adopt(ours, with_model(other, "spaces", 1)))
    assert np.allclose(found["é"], (rows(ours)["Ã"] + rows(ours)["©"]) / 2, atol=0.1)


@pytest.mark.parametrize(
    ("spelling", "name", "texts"),
    [
        (Spelling(True, False, "", ""), "ĠfÃ¼r", (" für".encode(),)),
        (Spelling(False, False, "", ""), "▁für", (" für".encode(),)),
        (Spelling(False, False, "", ""), "<0xC3>", (b"\xc3",)),
        (Spelling(False, True, "##", ""), "für", (" für".encode(),)),
        (Spelling(False, True, "##", ""), "##ing", (b"ing",)),
        (Spelling(False, True, "##", ""), ",", (b",", b" ,")),
        (Spelling(False, True, "##", ""), "#", (b"#", b" #")),
        (Spelling(False, True, "##", ""), "[CLS]", (b"[CLS]",)),
        (Spelling(True, True, "", "</w>"), "cat</w>", (b" cat",)),
    ],
)
def test_the_text_of_an_entry(spelling, name, texts):
    assert spelling.texts(name) == texts


def test_rows_that_were_never_trained_do_not_bend_the_map():
    chance = np.random.default_rng(0)
    theirs = chance.normal(size=(5000, 6)).astype("float32")
    right = (theirs @ chance.normal(size=(6, 4)) / 50 + 3).astype("float32")
    ours = np.where(np.arange(5000)[:, None] % 100, right, 0)
    ours[1], theirs[4001], ids = np.nan, np.inf, range(4000)
    found = RowMap(lambda ids: ours[list(ids)], ids, lambda ids: theirs[list(ids)], ids)(theirs[4000:])
    assert np.allclose(found[2:], right[4002:], atol=1e-3) and np.allclose(found[1], 3, atol=0.02)


def test_an_id_map_keeps_where_rows_come_from_through_edits_and_a_crash():
    donor = Donor("/a", "a", {0: "x", 1: "y", 2: "z"}, True, 64)
    first = IdMap({5: 0}, frozenset({0}), frozenset({1, 2}), is_adopted=True, copied={1: 5}, donors=[donor])
    both = first.then(IdMap({1: 7}, frozenset({2}), frozenset({8}), copied={8: 1}))
    assert both.copied == {7: 5, 8: 5} and both.donors[0].names == {0: "x", 7: "y"}
    stored = RowNotes.of(RowNotes(both).as_dict()).id_map
    assert (stored.copied, stored.donors[0], stored.is_adopted) == (both.copied, both.donors[0], True)


@pytest.mark.parametrize("has_weights", [True, False])
def test_a_model_that_has_the_tokens_already_gets_as_many_logits(has_weights, ours, cli, tmp_path):
    other, size = with_model(shutil.copytree(ours, tmp_path / "padded"), "bytes", 1, spare=12), snapshot(ours).size
    before = load(ours)[HEAD]
    if not has_weights:
        (ours / SINGLE).unlink()
    cli("adopt", ours, other, *["--weights"] * has_weights, "--in-place")
    assert read(ours, "config.json")["vocab_size"] == size + 12
    if has_weights:
        assert len(load(ours)[HEAD]) == size + 12 and (load(ours)[HEAD][:size] == before).all()


def test_a_recipe_cannot_spoil_the_pipeline_that_it_adopts(ours, other, cli, tmp_path):
    steps = [{"op": "adopt", "other": str(other)}, {"op": "stage", "stage": "decoder", "unset": True}]
    write(tmp_path, "recipe.json", {"version": 2, "steps": steps})
    ran = cli("apply", ours, "--recipe", tmp_path / "recipe.json", "--weights", "--dry-run", status=1)
    assert "decoder-loses-text" in ran.err


def test_roles_that_a_class_supplied_are_written_where_another_class_loads(ours, adopt, tmp_path):
    from transformers import AutoTokenizer

    update(ours, "config.json", model_type="mistral")
    write(other := tokenizer(tmp_path / "other", "bytes", ROLES["bytes"], documents(1)), CONFIG, {})
    write(other, "config.json", {"model_type": "gpt2"})
    assert AutoTokenizer.from_pretrained(adopt(ours, other)).eos_token == "<|endoftext|>"


def test_a_model_keeps_its_stop_token_if_the_other_names_none(ours, adopt, tmp_path):
    other = tokenizer(tmp_path / "other", "spaces", ROLES["spaces"])
    out = adopt(ours, shutil.copy(other / TOKENIZER, tmp_path))
    assert read(out, GENERATION)["eos_token_id"] in ([size := snapshot(other).size], size)
    assert (rows(out)["<|endoftext|>"] == rows(ours)["<|endoftext|>"]).all()


def test_the_copy_of_a_suppressed_token_is_suppressed_too(ours, adopt, tmp_path):
    update(ours, GENERATION, begin_suppress_tokens=[0])
    found = read(adopt(ours, model(tmp_path / "other", "spaces", 1)), GENERATION)
    assert sorted(found["begin_suppress_tokens"]) == sorted(found["eos_token_id"]) == [1, 2]


def test_a_second_adoption_waits_for_an_undo_and_other_edits_keep_the_size(ours, other, tmp_path):
    with tokenizer_editor.open(ours) as editor:
        editor.adopt(other)
        with pytest.raises(tokenizer_editor.RefusedError, match="Undo that first"):
            editor.adopt(model(tmp_path / "third", "spaces", 2))
        editor.add("<a>", "<b>")
        editor.remove("<b>", renumber=True)
        editor.export(out := tmp_path / "out", weights=True)
    assert len(load(out)[HEAD]) == len(load(other)[HEAD])
