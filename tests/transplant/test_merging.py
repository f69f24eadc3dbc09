import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer

import tokenizer_editor
from tests.corpus.material import EXTENSIBLE, build_kind, documents, write_lines
from tests.support import CHATML, CONFIG, TOKENIZER, append, contents, read, snapshot, update
from tests.transplant.pairs import TEXTS, ids_by_library, model, row_in, rows, text_of, with_model
from tests.weight_files import BIAS, EMBEDDING, HEAD, TABLES, load, store
from tests.weights.rows import make_adapter
from tokenizer_editor.core.snapshot.loaded_ids import all_ids


def fine_tune(base, folder, seed, *tokens):
    shutil.copytree(base, folder)
    for name in tokens:
        append(folder, name, special=True, rstrip=name == "<b>")
    tensors, chance = load(with_model(folder, "bytes", 0)), np.random.default_rng(seed)
    store(folder, {name: each + chance.normal(0, 0.05, each.shape).astype("float32") for name, each in tensors.items()})
    return folder


@pytest.fixture
def tuned(tmp_path):
    base = model(tmp_path / "base", "bytes")
    return fine_tune(base, tmp_path / "ours", 1, "<a>", "<both>"), fine_tune(
        base, tmp_path / "other", 2, "<both>", "<b>"
    )


@pytest.mark.parametrize("align", [False, True])
def test_our_tokens_keep_their_rows_and_the_others_bring_theirs(align, tuned, cli, tmp_path):
    (ours, other), out = tuned, tmp_path / "out"
    said = cli("merge", ours, other, *["--align"] * align, "--weights", "--out", out).err
    tokens = snapshot(out).table.tokens[1:]
    assert [token.content for token in tokens] == (["<both>", "<b>", "<a>"] if align else ["<a>", "<both>", "<b>"])
    assert [token.content for token in tokens if token.rstrip] == ["<b>"] and "training" not in said
    for table in TABLES:
        found, wanted = rows(out, table), rows(other, table) | rows(ours, table)
        assert found.keys() == wanted.keys() and all((found[name] == wanted[name]).all() for name in found)


def test_two_fine_tunes_end_with_the_same_ids_and_shapes(tuned, cli, tmp_path):
    (ours, other), one, two = tuned, tmp_path / "one", tmp_path / "two"
    cli("merge", ours, other, "--weights", "--out", one)
    cli("merge", other, one, "--align", "--weights", "--out", two)
    assert all_ids(snapshot(one)) == all_ids(snapshot(two)) and load(one)[BIAS].shape == load(two)[BIAS].shape
    before = contents(two)
    cli("merge", two, one, "--align", "--weights", "--in-place")
    assert contents(two) == before


def test_a_pad_token_that_moves_with_its_row_is_no_problem(tuned):
    with tokenizer_editor.open(tuned[0]) as editor:
        editor.set_role("pad", "<a>")
        editor.save()
        editor.merge(tuned[1], align=True)
        assert "pad-id-past-rows" not in [problem.rule for problem in editor.check()]


def test_an_adapters_trained_row_is_taken(tuned, cli, tmp_path):
    ours, other = tuned
    shapes = {"model.embed_tokens.token_adapter.trainable_tokens_delta": (1, 16)}
    lora = make_adapter(other, tmp_path / "lora", shapes, trainable_token_indices=snapshot(other).ids_of(["<b>"]))
    cli("merge", ours, lora, "--weights", "--out", out := tmp_path / "out")
    assert (rows(out)["<b>"] == next(iter(load(lora).values()))[0]).all()
    assert (rows(out, HEAD)["<b>"] == rows(other, HEAD)["<b>"]).all()


@pytest.mark.sampled(4)
@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("kind", ["bytes", "spaces", "wordpiece"])
def test_another_trainings_entries_are_reached_and_mapped(kind, align, cli, tmp_path):
    ours, other = model(tmp_path / "ours", kind), model(tmp_path / "other", kind, 1, texts=documents(1), width=24)
    ran = cli("merge", ours, other, *["--align"] * align, "--weights", "--out", out := tmp_path / "out", "--json")
    ids, new = all_ids(snapshot(out)), [name for name in rows(other) if name not in rows(ours)]
    assert all_ids(snapshot(other if align else ours)).items() <= ids.items() and ran.json["merge"]["entries"] == len(
        new
    )
    assert all((row == rows(ours)[name]).all() for name, row in rows(out).items() if name == "e")
    found, cut = rows(out), Tokenizer.from_file(str(out / TOKENIZER)).model.tokenize
    assert np.median([np.abs(found[name] - row_in(0, text_of(kind, name), EMBEDDING)).max() for name in new]) < 0.1
    unreached = [name for name in new if not name.startswith("##") and len(cut(name)) > 1]
    assert len(unreached) < len(new) / 5 and (f"reaches {len(unreached)} new" in ran.err) == bool(unreached)
    assert sum(map(len, ids_by_library(out, documents(1)))) < 0.9 * sum(map(len, ids_by_library(ours, documents(1))))
    if kind != "wordpiece":  # Later merges only join what ours have left.
        assert all(len(a) <= len(b) for a, b in zip(ids_by_library(out, TEXTS), ids_by_library(ours), strict=True))


@pytest.mark.sampled(9)
@pytest.mark.parametrize("kind", [kind for kind in EXTENSIBLE if kind != "whisper"])
def test_merging_an_extended_copy_gives_its_ids_in_every_layout(kind, tmp_path):
    ours, lines = build_kind(kind, tmp_path / "ours"), documents(1)
    with tokenizer_editor.open(ours) as editor:
        editor.extend(write_lines(tmp_path / "text.txt", lines), 30)
        editor.export(other := tmp_path / "other")
        wanted = [editor.encode(line).ids for line in lines[:20]]
        editor.undo()
        editor.add("<own>")
        editor.merge(other, align=True)
        editor.export(out := tmp_path / "out")
        assert [editor.encode(line).ids for line in lines[:20]] == wanted
    assert all_ids(snapshot(out)) == all_ids(snapshot(other)) | {"<own>": snapshot(other).size}


@pytest.fixture
def differing(tuned, cli):
    ours, other = tuned
    cli("flags", other, "<both>", "--lstrip", "--in-place")
    cli("role", other, "eos", "<b>", "--in-place")
    update(other, CONFIG, chat_template=CHATML.replace("<|im_start|>", "<both>").replace("<|im_end|>", "<b>"))
    return ours, other


def test_ours_wins_each_conflict_and_each_is_told(differing, cli, tmp_path):
    ran = cli("merge", *differing, "--weights", "--out", out := tmp_path / "out", "--json")
    conflicts, state = ran.json["merge"]["conflicts"], snapshot(out)
    assert [(each["kind"], each["name"]) for each in conflicts] == [
        ("flags", "<both>"),
        ("role", "eos"),
        ("template", "default"),
    ]
    assert ran.err.count("This one's stays") == 3 and not state.table.by_content["<both>"].lstrip
    assert (state.roles["eos_token"], state.templates) == ("<|endoftext|>", {})


def test_the_user_picks_the_others_side(differing, tmp_path):
    with tokenizer_editor.open(differing[0]) as editor:
        with pytest.raises(tokenizer_editor.RefusedError, match=r"names no conflict.*role:eos"):
            editor.merge(differing[1], take="role:eso")
        found = editor.merge(differing[1], take=["flags:<both>", "Templates"])
        assert [each["taken"] for each in found["conflicts"]] == [True, False, True]
        editor.export(out := tmp_path / "out", weights=True)
    state = snapshot(out)
    assert state.table.by_content["<both>"].lstrip and state.templates and state.roles["eos_token"] == "<|endoftext|>"
    assert read(out, "generation_config.json")["eos_token_id"] == [0, state.id_of("<b>")]


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("bytes", "spaces", "BPE of bytes, and the other BPE with “▁”"),
        ("unigram", "unigram", "scores cannot be compared"),
    ],
)
def test_kinds_that_cannot_be_merged_are_refused(one, other, reason, cli, tmp_path):
    folders = model(tmp_path / "ours", one), model(tmp_path / "other", other, texts=documents(1))
    assert reason in cli("merge", *folders, "--dry-run", status=1).err


@pytest.mark.parametrize("padded", [0, 1])
def test_aligning_gives_the_same_number_of_rows_although_one_was_padded(padded, tuned, cli, tmp_path):
    cli("export", tuned[padded], "--weights", "--pad-to", 64, "--in-place")
    cli("merge", *tuned, "--weights", "--in-place")
    cli("merge", *tuned[::-1], "--align", "--weights", "--in-place")
    assert load(tuned[0])[HEAD].shape == load(tuned[1])[HEAD].shape


def test_a_classifier_of_the_same_base_has_no_row_for_our_head(tuned, cli, tmp_path):
    ours, other = tuned
    store(other, {EMBEDDING: load(other)[EMBEDDING]})
    said = cli("merge", ours, other, "--weights", "--out", out := tmp_path / "out").err
    assert np.allclose(rows(out, HEAD)["<b>"], row_in(0, b"<b>", HEAD), atol=0.5) and "needs training" in said


def test_rounding_up_is_not_advised_where_the_others_size_is_wanted(tuned, cli):
    cli("export", tuned[0], "--weights", "--pad-to", 64, "--in-place")
    assert "Rounding up" not in cli("adopt", *tuned, "--weights", "--dry-run").err
    assert "neither draft for it" in cli("adopt", *tuned, "--weights", "--pad-to", 64, "--dry-run").err
