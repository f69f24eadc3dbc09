"""Rows grow, move and go as the ids do. The safetensors library and the real tokenizers are the judges."""

import io
import json
import sys

import numpy as np
import pytest

import tokenizer_editor
from tests.support import append, contents, make_run, read, snapshot, update, with_weights
from tests.weight_files import (
    BIAS,
    EMBEDDING,
    INDEX,
    METADATA,
    SHARDS,
    SINGLE,
    TABLES,
    load,
    metadata,
    random_tensors,
    store,
    store_sharded,
    totals,
    untied,
)
from tokenizer_editor.core.errors import RefusedError


def assert_rows(folder, before, sources):
    """Each row is an old one, byte for byte, or the mean of a list of them. All else is as it was."""
    after = load(folder)
    assert after.keys() == before.keys() and read(folder, "config.json")["vocab_size"] == len(sources)
    for name, old in before.items():
        assert after[name].dtype == old.dtype
        if name not in TABLES:
            assert after[name].tobytes() == old.tobytes()
            continue
        for row, source in zip(after[name], sources, strict=True):
            if isinstance(source, int):
                assert row.tobytes() == old[source].tobytes()
            else:
                np.testing.assert_allclose(row, old[list(source)].astype(float).mean(0).astype(old.dtype), rtol=1e-6)


@pytest.fixture
def model(make):
    folder = make("model")
    return folder, load(folder), snapshot(folder).size


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_new_rows_start_from_their_old_pieces(dtype, model, cli, judges, tmp_path):
    folder, _, size = model
    store(folder, before := untied(size, dtype))
    files, texts = contents(folder), [" tokenizers", "call a tool"]
    like = ["--like", "<tool_call>", texts[1]]
    saved = cli("add", folder, texts[0], "<tool_call>", "--weights", *like, "--out", tmp_path / "out", "--json")
    assert_rows(tmp_path / "out", before, [*range(size), *(judges.ids(folder, text) for text in texts)])
    assert metadata(tmp_path / "out" / SINGLE) == METADATA and contents(folder) == files
    assert "still need training" in saved.err and "resize_token_embeddings" not in saved.err
    assert {table["name"]: table["rows"] for table in saved.json["weights"]["tables"]} == dict.fromkeys(
        TABLES, size + 2
    )
    assert SINGLE in saved.json["changed"] and saved.json["weights"]["new"] == [size, size + 1]
    assert "ids-past-embeddings" not in saved.out + cli("check", tmp_path / "out").out


def test_the_other_starts_and_padding(model, cli):
    folder, before, size = model
    said = cli("add", folder, "<a>", "--weights", "--init", "mean", "--pad-to", 64, "--in-place").err
    assert f"1 new, {-(size + 1) % 64} spare." in said
    assert_rows(folder, before, [*range(size), *[range(size)] * (-size % 64)])
    cli("add", folder, "<b>", "--weights", "--init", "zeros", "--in-place")
    assert [row.any() for row in load(folder)[EMBEDDING][size : size + 3]] == [True, False, True]


def test_spare_rows_are_used_before_growing(make, cli, judges):
    folder = make("spare-rows")
    before, size, config = load(folder), snapshot(folder).size, contents(folder)["config.json"]
    pieces = judges.ids(folder, "<a>")
    cli("add", folder, "<a>", "--weights", "--in-place")
    assert_rows(folder, before, [*range(size), pieces, *range(size + 1, size + 19)])
    assert contents(folder)["config.json"] == config
    cli("range", folder, "<b{n}>", 1, 20, "--weights", "--in-place")
    assert len(load(folder)[BIAS]) == size + 21


def test_a_slot_is_started_anew_and_a_rename_keeps_its_row(make, cli, judges):
    folder = with_weights(make("bert"))
    before, state, pieces = load(folder), snapshot(folder), judges.ids(folder, "helloworld")[1:-1]
    stamp = (folder / SINGLE).stat().st_ino
    assert "need no change" in cli("rename", folder, "[MASK]", "[HIDDEN]", "--weights", "--in-place").err
    assert (folder / SINGLE).stat().st_ino == stamp
    cli("add", folder, "helloworld", "--into", "[unused{n}]", "--weights", "--in-place")
    assert_rows(folder, before, [pieces if i == state.id_of("[unused0]") else i for i in range(state.size)])


@pytest.mark.parametrize("use", ["role", "template", "stop"])
def test_renaming_a_slot_that_is_in_use_keeps_its_row(use, make, cli):
    folder, slot = make("model"), "<|reserved_special_token_0|>"
    with tokenizer_editor.open(folder) as editor:
        editor.add(slot, special=True)
        if use == "role":
            editor.set_role("eos", slot)
        elif use == "template":
            editor.set_template("{% for m in messages %}{{ m.content }}" + slot + "{% endfor %}")
        else:
            editor.stop(slot)
        editor.save(weights=True)
    before = load(folder)
    cli("rename", folder, slot, "<|end|>", "--weights", "--in-place")
    assert_rows(folder, before, range(len(before[BIAS])))


def test_a_slot_that_has_only_just_been_put_to_use_is_still_started_anew(make):
    with tokenizer_editor.open(make("model")) as editor:
        editor.add(slot := "<|reserved_special_token_0|>", special=True)
        editor.save(weights=True)
        editor.set_role("eos", slot)
        editor.rename(slot, "<|end|>")
        assert editor.save(weights=True)[0].endswith("rows: 1 new.")


def test_a_row_that_only_a_config_names_is_not_spare(make, cli):
    append(folder := make("model"), "<last>")
    size = snapshot(folder).size
    store(folder, before := untied(size + 1))
    update(folder, "config.json", vocab_size=size + 1, decoder_start_token_id=size)
    saved = cli("add", folder, "<a>", "--weights", "--dry-run", "--json").json
    assert saved["weights"]["dropped"] == ["decoder_start_token_id"]
    cli("remove", folder, "<last>", "--weights", "--in-place")
    assert load(folder)[EMBEDDING][size].tolist() == before[EMBEDDING][size].tolist()
    assert "The old rows of “decoder_start_token_id” are kept" in (
        cli("add", folder, "<a>", "<b>", "--weights", "--in-place").err
    )


def test_renumbering_moves_rows_and_keeps_the_dropped_ones_aside(model, cli, home):
    folder, before, size = model
    gone = snapshot(folder).id_of("<eom>")
    saved = cli("remove", folder, "<eom>", "--renumber", "--weights", "--in-place", "--json")
    assert_rows(folder, before, [index for index in range(size) if index != gone])
    assert saved.json["weights"]["dropped"] == ["<eom>"]
    (kept,) = (home / "dropped-rows").glob("*.safetensors")
    assert str(kept) in saved.err and metadata(kept) == {"version": "1", "tokens": '["<eom>"]', "ids": f"[{gone}]"}
    assert {name: rows.tobytes() for name, rows in load(kept.parent).items()} == {
        f"{SINGLE}/{name}": before[name][gone].tobytes() for name in TABLES
    }


def test_a_padded_model_stays_padded_and_no_row_is_left_twice(make, cli):
    folder = make("chat")
    size, gone = snapshot(folder).size, snapshot(folder).id_of("<eom>")
    before = load(with_weights(folder, spare=-size % 128))
    cli("remove", folder, "<eom>", "--renumber", "--weights", "--in-place")
    rows = len(before[BIAS])
    assert_rows(folder, before, [*range(gone), *range(gone + 1, size), range(rows), *range(size, rows)])


@pytest.mark.parametrize(("answer", "status"), [("\n", 1), ("", 1), ("Yes\n", 0)])
def test_a_person_is_asked_before_rows_are_dropped_in_place(answer, status, model, cli, monkeypatch):
    folder, _, size = model
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(answer))
    said = cli("remove", folder, "<eom>", "--renumber", "--weights", "--in-place", status=status).err
    assert "drops the learnt rows of “<eom>”" in said and len(load(folder)[BIAS]) == size - 1 + status
    assert "Go on?" not in cli("remove", folder, "<sep>", "--weights", "--in-place", "--yes").err


def test_only_the_shards_that_change_are_rewritten_and_the_index_follows(model, cli, judges):
    folder, before, size = model
    store_sharded(folder, before)
    (folder / SHARDS[0]).chmod(0o640)
    stamp, index, pieces = (folder / SHARDS[1]).stat(), read(folder, INDEX), judges.ids(folder, "<a>")
    saved = cli("add", folder, "<a>", "--weights", "--in-place", "--json").json
    assert [name for name in saved["changed"] if "safetensors" in name] == [SHARDS[0], SHARDS[2], INDEX]
    assert_rows(folder, before, [*range(size), pieces])
    now = (folder / SHARDS[1]).stat()
    assert (now.st_ino, now.st_mtime_ns) == (stamp.st_ino, stamp.st_mtime_ns)
    assert read(folder, INDEX) == index | {"metadata": totals(load(folder))}
    assert sys.platform == "win32" or (folder / SHARDS[0]).stat().st_mode & 0o777 == 0o640


def test_with_no_edit_an_export_is_identical(model, cli, tmp_path):
    folder, before, _ = model
    store_sharded(folder, before)
    assert cli("export", folder, "--weights", "--out", tmp_path / "out", "--json").json["changed"] == []
    assert contents(tmp_path / "out") == contents(folder)


def test_without_the_option_weights_are_left_alone(model, cli, tmp_path):
    folder, _, _ = model
    stored = (folder / SINGLE).read_bytes()
    cli("add", folder, "<a>", "--out", tmp_path / "out")
    assert "give --weights" in cli("add", folder, "<a>", "--in-place").err
    assert not (tmp_path / "out" / SINGLE).exists() and (folder / SINGLE).read_bytes() == stored
    assert "needs --weights" in cli("export", folder, "--pad-to", 8, "--dry-run", status=2).err


def test_a_tokenizer_that_is_already_larger_is_mended_with_its_waiting_pad_id(model, cli, judges, tmp_path):
    folder, before, size = model
    pieces = [judges.ids(folder, name) for name in ("<pad>", "<pad>ded")]
    append(folder, "<pad>", special=True)
    append(folder, "<pad>ded")
    update(folder, "tokenizer_config.json", pad_token="<pad>")
    problems = {each["rule"]: each for each in cli("check", folder, "--json").json["problems"]}
    assert "export --weights" in problems["ids-past-embeddings"]["fix"]["title"] and "id-waits-for-rows" in problems
    cli("export", folder, "--weights", "--out", (out := tmp_path / "out"))
    assert_rows(out, before, [*range(size), *pieces])
    assert read(out, "config.json")["pad_token_id"] == read(out, "generation_config.json")["pad_token_id"] == size
    assert not {"ids-past-embeddings", "id-waits-for-rows"} & {
        p["rule"] for p in cli("check", out, "--json").json["problems"]
    }


@pytest.mark.parametrize("meanwhile", ["nothing", "training"])
def test_an_open_document_still_starts_the_rows_of_tokens_that_it_saved_without_the_model(meanwhile, make, judges):
    before, size = load(folder := make("spare-rows")), snapshot(folder).size
    sources = list(range(size + 19))
    with tokenizer_editor.open(folder) as editor:
        pieces = judges.ids(folder, "<a>")
        editor.add("<a>")
        editor.save()
        if meanwhile == "training":
            store(folder, before := {name: tensor + 1 for name, tensor in before.items()})
        else:
            sources[size] = pieces
        editor.set("note", 1)
        editor.save()
        editor.save(weights=True)
    assert_rows(folder, before, sources)


@pytest.mark.parametrize("look", ["zero", "equal to an unused row"])
def test_an_untrained_row_is_reported_and_its_fix_starts_it_from_its_pieces(look, make, cli, judges, tmp_path):
    folder = make("spare-rows")
    before, index = load(folder), snapshot(folder).id_of("<|im_start|>")
    before[EMBEDDING][index] = 1e-21 if look == "zero" else before[EMBEDDING][-1] * 1.001
    store(folder, before)
    assert f"the embedding row of “<|im_start|>” is {look}" in cli("check", folder).out
    assert "were not started anew" in cli("fix", folder, "--rule", "untrained-row", "--in-place").err
    cli("fix", folder, "--rule", "untrained-row", "--weights", "--in-place")
    pieces = judges.ids(make("codegen2-style"), "<|im_start|>")
    assert_rows(folder, before, [pieces if i == index else i for i in range(len(before[BIAS]))])
    assert "untrained-row" not in cli("check", folder).out
    (tmp_path / "r.json").write_text('{"version": 1, "steps": [{"op": "restart-rows", "tokens": ["<|im_end|>"]}]}')
    assert (
        cli("apply", folder, "--recipe", tmp_path / "r.json", "--weights", "--in-place", "--json").json["folders"][0][
            "changed"
        ]
        == []
    )


@pytest.mark.parametrize(("untrained", "trained"), [("<sep>", "<eom>"), ("<eom>", "<sep>")])
def test_a_name_that_is_handed_on_does_not_bring_its_untrained_row(untrained, trained, model):
    folder, before, size = model
    before[EMBEDDING][snapshot(folder).id_of(untrained)] = 0
    store(folder, before)
    with tokenizer_editor.open(folder) as editor:
        editor.rename(untrained, "<old>")
        editor.rename(trained, untrained)
        editor.set_role("sep", untrained)
        assert not editor.fix(["untrained-row"])
        editor.save(weights=True)
    assert_rows(folder, before, range(size))


def test_an_untrained_row_is_still_found_after_a_renumbering(model):
    folder, before, size = model
    state = snapshot(folder)
    before[EMBEDDING][size - 2] = 0
    store(folder, before)
    with tokenizer_editor.open(folder) as editor:
        editor.set_role("sep", state.name_of(size - 2))
        editor.remove(state.name_of(size - 3), renumber=True)
        assert [list(each.tokens) for each in editor.fix(["untrained-row"])] == [[state.name_of(size - 2)]]
        assert "1 new, 1 moved, 1 dropped" in editor.save(weights=True)[0]


def test_each_checkpoint_is_told_of_its_own_untrained_rows(tmp_path):
    folders = make_run(run := tmp_path / "run", "model", 4)
    for folder in folders[::2]:
        (tensors := load(folder))[EMBEDDING][snapshot(folder).id_of("<sep>")] = 0
        store(folder, tensors)
    step = {"op": "role", "role": "sep", "token": "<sep>"}
    (recipe := tmp_path / "r.json").write_text(json.dumps({"version": 1, "steps": [step]}))
    told = {
        each.path: "untrained-row" in [problem.rule for problem in each.problems]
        for each in tokenizer_editor.apply(run, recipe, out=tmp_path / "out")
    }
    assert [told[str(folder)] for folder in folders] == [True, False, True, False]


def test_a_pad_row_of_zeros_is_no_problem(model, cli):
    folder, before, _ = model
    before[EMBEDDING][snapshot(folder).id_of("<sep>")] = 0
    store(folder, before)
    assert "untrained-row" not in cli("role", folder, "pad", "<sep>", "--dry-run").err
    assert "untrained-row" in cli("role", folder, "sep", "<sep>", "--dry-run").err


BELONGINGS = {
    "carried": ["README.md", "LICENSE", "modeling_x.py", "2_Dense/model.safetensors", "sparse_linear.pt"],
    "copies": ["consolidated.safetensors", "model.gguf", "onnx/", "pytorch_model.bin", "tf_model.h5"],
    "state": ["global_step5/", "optimizer.pt", "rng_state_0.pth", "scheduler.pt", "trainer_state.json"],
    "others": ["checkpoint-5/", "runs/"],
}


def furnish(folder):
    for name in [*(name for names in BELONGINGS.values() for name in names), ".git/"]:
        (
            path := folder / (f"{name}{'log' if name == 'runs/' else 'model.onnx'}" if name.endswith("/") else name)
        ).parent.mkdir(exist_ok=True)
        path.write_text(name)


def test_an_export_is_a_whole_model_folder_and_names_what_it_leaves_out(model, cli, tmp_path):
    folder, _, _ = model
    plain = set(contents(folder))
    furnish(folder)
    saved = cli("add", folder, "<a>", "--weights", "--out", tmp_path / "out", "--json")
    assert set(contents(tmp_path / "out")) == plain | set(BELONGINGS["carried"])
    assert all((tmp_path / "out" / name).read_text() == name for name in BELONGINGS["carried"])
    for kind, why in (
        ("copies", "a second copy of the weights"),
        ("state", "training state"),
        ("others", "not known to be part of the model"),
    ):
        assert f"Left out, as {why}: {', '.join(BELONGINGS[kind])}." in saved.err


def test_in_place_stale_copies_get_a_name_that_no_loader_takes_and_none_is_deleted(model, cli):
    folder, _, _ = model
    plain = set(contents(folder))
    furnish(folder)
    (folder / "optimizer.pt.stale").write_text("of an earlier save")
    others = {name: data for name, data in contents(folder).items() if name not in plain}
    assert cli("rename", folder, "<eom>", "<e>", "--weights", "--in-place", "--json").json["weights"]["stale"] == []
    assert others.items() <= contents(folder).items()
    saved = cli("add", folder, "<a>", "--weights", "--in-place", "--json")
    stale = ["consolidated.safetensors", "global_step5/model.onnx", "model.gguf", "onnx/model.onnx", "optimizer.pt"]
    stale += ["pytorch_model.bin", "tf_model.h5"]
    assert saved.json["weights"]["stale"] == stale and "Set aside with the ending .stale" in saved.err
    now = {name: f"{name}.stale" for name in stale} | {"optimizer.pt": "optimizer.pt.stale-2"}
    assert cli("add", folder, "<b>", "--weights", "--in-place", "--json").json["weights"]["stale"] == []
    assert {name: data for name, data in contents(folder).items() if name not in plain} == {
        now.get(name, name): data for name, data in others.items()
    }


def test_a_dry_run_shows_the_tables_and_the_configs_diff(model, cli):
    folder, _, size = model
    files = contents(folder)
    tried = cli("add", folder, "<a>", "--weights", "--dry-run")
    assert (
        f'+  "vocab_size": {size + 1}' in tried.out
        and f"{EMBEDDING} (F32, in {SINGLE}): {size} → {size + 1}" in tried.err
    )
    assert "only the headers were read" in tried.err and contents(folder) == files


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--like", "<nowhere>", "x"], 1, "There is no token “<nowhere>”"),
        (["--like", "<a>", ""], 2, "must have 1 to"),
        (["--pad-to", "0"], 2, "multiple of 1 to"),
    ],
)
def test_a_wrong_option_is_refused(words, status, said, model, cli):
    files = contents(folder := model[0])
    assert said in cli("add", folder, "<a>", "--weights", *words, "--in-place", status=status).err
    assert contents(folder) == files


def test_a_table_on_axis_1_and_a_short_per_layer_table_follow(model, cli, judges):
    folder, _, size = model
    short, gone = "model.embed_tokens_per_layer.weight", snapshot(folder).id_of("<eom>")
    store(
        folder, before := random_tensors({EMBEDDING: (size, 8), "final_logits_bias": (3, size), short: (size - 1, 5)})
    )
    pieces = judges.ids(folder, "<a>")
    with tokenizer_editor.open(folder) as editor:
        editor.remove("<eom>", renumber=True)
        editor.add("<a>")
        editor.save(weights=True)
    after, kept = load(folder), [index for index in range(size) if index != gone]
    assert after["final_logits_bias"][:, :-1].tobytes() == before["final_logits_bias"][:, kept].tobytes()
    np.testing.assert_allclose(after["final_logits_bias"][:, -1], before["final_logits_bias"][:, pieces].mean(1), 1e-5)
    assert after[short][:-2].tobytes() == before[short][kept[:-1]].tobytes()
    assert read(folder, "config.json")["vocab_size_per_layer_input"] == len(after[short]) == size


def test_a_recipe_gives_each_checkpoint_rows_from_its_own_weights(cli, judges, tmp_path):
    folders = make_run(run := tmp_path / "run", "model", 2)
    size, pieces = snapshot(folders[0]).size, judges.ids(folders[0], "<a>")
    store(folders[1], {name: 2 * tensor for name, tensor in load(folders[1]).items()})
    befores = list(map(load, folders))
    (recipe := tmp_path / "r.json").write_text(json.dumps({"version": 1, "steps": [{"op": "add", "tokens": ["<a>"]}]}))
    results = tokenizer_editor.apply(run, recipe, out=tmp_path / "out", weights=True)
    cli("apply", run, "--recipe", recipe, "--weights", "--in-place")
    for result, folder, before in zip(results, folders, befores, strict=True):
        assert_rows(folder, before, [*range(size), pieces])
        assert contents(result.out) == contents(folder)
    assert "2 needed no change" in cli("apply", run, "--recipe", recipe, "--weights", "--in-place").err


def test_a_recipe_that_was_applied_without_the_model_is_caught_up_with(make, cli, judges, tmp_path):
    before, size = load(folder := make("model")), snapshot(folder).size
    pieces = judges.ids(folder, "<a>")
    (recipe := tmp_path / "r.json").write_text(json.dumps({"version": 1, "steps": [{"op": "add", "tokens": ["<a>"]}]}))
    cli("apply", folder, "--recipe", recipe, "--in-place")
    cli("apply", folder, "--recipe", recipe, "--in-place", "--weights")
    assert_rows(folder, before, [*range(size), pieces])


def test_a_token_that_starts_with_a_dash_can_start_like_a_text(model, cli, judges):
    folder, before, size = model
    pieces = judges.ids(folder, "-hello")
    cli("add", folder, "--weights", "--in-place", "--like", "--", "-ing", "-hello", "-ing")
    assert_rows(folder, before, [*range(size), pieces])


def test_other_tensors_are_named_as_unread_in_place_too(model, cli):
    store(model[0], random_tensors({"head.weight": (model[2], 2)}), "mtp.safetensors")
    said = cli("add", model[0], "<a>", "--weights", "--in-place").err
    assert "Left unread, so any token table in them keeps its old rows: mtp.safetensors." in said


def test_a_fix_that_is_only_an_export_is_not_returned_as_done(model):
    append(model[0], "<late>")
    with tokenizer_editor.open(model[0]) as editor:
        assert editor.fix(["ids-past-embeddings"]) == []


def test_a_head_for_each_language_gets_no_script(model, cli):
    (model[0] / "adapter.deu.safetensors").touch()
    said = cli("add", model[0], "<a>", "--weights", "--dry-run", status=1).err
    assert "a head for each language" in said and "import torch" not in said


def test_undoing_a_save_with_the_model_is_never_saved_without_it(model):
    folder, _, _ = model
    files = contents(folder)
    with tokenizer_editor.open(folder) as editor:
        editor.add("<a>", "<b>")
        assert "2 new" in editor.save(weights=True, init="mean", like={"<a>": "hello"})[0]
        editor.undo()
        assert editor.diff()["removed"]
        with pytest.raises(RefusedError, match="pass weights=True"):
            editor.save()
        with pytest.raises(RefusedError, match="need weights=True"):
            editor.save(pad_to=8)
        editor.save(weights=True)
    assert contents(folder) == files


def test_ids_wait_for_weights_that_are_not_downloaded_yet(model, tmp_path):
    folder, before, size = model
    gone, real = snapshot(folder).id_of("<eom>"), (folder / SINGLE).rename(tmp_path / "real")
    (folder / SINGLE).write_text("version https://git-lfs.github.com/spec/v1")
    with tokenizer_editor.open(folder) as editor:
        editor.remove("<eom>", renumber=True)
        with pytest.raises(RefusedError, match="git lfs pull"):
            editor.save()
        real.replace(folder / SINGLE)
        editor.save(weights=True)
    assert_rows(folder, before, [index for index in range(size) if index != gone])


def test_a_recipe_that_has_grown_keeps_the_row_of_a_slot_that_it_named_before(make, cli, tmp_path):
    folder, recipe = with_weights(make("bert")), tmp_path / "r.json"
    cli("rename", folder, "[unused0]", "[A]", "--weights", "--in-place")
    trained = load(folder)
    steps = [{"op": "rename", "old": "[unused0]", "new": "[A]"}, {"op": "rename", "old": "[A]", "new": "[B]"}]
    recipe.write_text(json.dumps({"version": 1, "steps": steps}))
    cli("apply", folder, "--recipe", recipe, "--weights", "--in-place")
    assert_rows(folder, trained, range(snapshot(folder).size))
    assert snapshot(folder).id_of("[B]")


def test_a_restart_that_was_saved_does_not_come_back_with_undo(model, home):
    folder, before, _ = model
    before[EMBEDDING][snapshot(folder).id_of("<|im_start|>")] = 0
    store(folder, before)
    with tokenizer_editor.open(folder) as editor:
        editor.fix("untrained-row")
        editor.save(weights=True, like={"<|im_start|>": "hello"})
        files = contents(folder)
        for number in range(8):
            editor.set("note", number)
        for _ in range(8):
            editor.undo()
        editor.save(weights=True)
    assert contents(folder) == files and len(list((home / "dropped-rows").iterdir())) == 1


def test_a_padded_model_that_grows_is_told_of_its_multiple(make, cli):
    folder = with_weights(make("chat"), spare=(spare := -snapshot(make("chat")).size % 128))
    assert "Rounding up to 128" in cli("range", folder, "<t{n}>", 0, spare, "--weights", "--dry-run").err
    assert "Rounding up" not in cli("range", folder, "<t{n}>", 1, spare, "--weights", "--dry-run").err


def test_a_wrong_vocab_size_is_mended_by_writing_the_model(model, cli):
    folder, _, size = model
    files = contents(folder)
    update(folder, "config.json", vocab_size=size + 7)
    cli("export", folder, "--weights", "--in-place")
    assert contents(folder) == files


def test_a_text_that_was_unknown_is_named(make, cli):
    said = cli("add", with_weights(make("bert")), "🙂", "helloworld", "--weights", "--dry-run").err
    assert "Started “🙂” from the unknown token" in said and "the rest from the mean" in said
