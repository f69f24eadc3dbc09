"""An adapter opens with its base, and one edit reaches both."""

import os
import shutil

import pytest

import tokenizer_editor
from tests.support import CONFIG, TOKENIZER, append, contents, program, read, snapshot, update, write
from tests.weight_files import BIAS, EMBEDDING, HEAD, load, random_tensors, store
from tests.weights.rows import make_adapter, rows_by_token, without
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.compound import Restore
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.storage import backups

RENUMBER = ("<a>", "--renumber", "--weights")
ADAPTER, KEY = "adapter_config.json", "base_model_name_or_path"
FACTOR = "base_model.model.lm_head.lora_B.weight"


@pytest.fixture
def adapter(folder, tmp_path):
    return make_adapter(folder, tmp_path / "adapter", {"lm_head.lora_B.weight": (snapshot(folder).size, 2)})


def factors(adapter, inside=""):
    state, rows = snapshot(adapter), load(adapter / inside)[FACTOR]
    return {state.name_of(index): row.tobytes() for index, row in enumerate(rows)}


def test_an_export_gets_a_base_of_its_own_which_later_saves_change_freely(folder, adapter, cli, tmp_path):
    update(folder, CONFIG, model_max_length=32)
    update(folder, "config.json", sep_token_id=snapshot(folder).id_of("<c>"))
    shared, rows, own = contents(folder), rows_by_token(folder), factors(adapter)
    cli("remove", adapter, *RENUMBER, "--out", out := tmp_path / "out")
    assert contents(folder) == shared and read(out, ADAPTER)[KEY] == str(out.resolve() / "base")
    assert (rows_by_token(out / "base"), factors(out)) == (without(rows, "<a>"), without(own, "<a>"))
    assert read(out / "base", CONFIG)["model_max_length"] == 32
    assert read(out / "base", "config.json")["sep_token_id"] == snapshot(out).id_of("<c>")
    moved = out.rename(tmp_path / "moved")
    cli("swap", moved, "<b>", "<c>", "--weights", "--in-place")
    assert rows_by_token(moved / "base") == without(rows, "<a>") and factors(moved) == without(own, "<a>")
    assert snapshot(moved / "base").id_of("<b>") == snapshot(moved).id_of("<b>") > snapshot(moved).id_of("<c>")
    assert read(moved, ADAPTER)[KEY] == str(moved.resolve() / "base")


@pytest.mark.parametrize("words", [("add", "<new>", "--weights"), ("remove", *RENUMBER)])
def test_a_shared_base_is_changed_in_place_only_once_it_is_named(words, folder, adapter, cli, tmp_path):
    before, rows = contents(tmp_path), without(rows_by_token(folder), "<a>")
    assert f"--base {folder.resolve()}" in cli(words[0], adapter, *words[1:], "--in-place", status=1).err.replace(
        "'", ""
    )
    assert contents(tmp_path) == before
    cli(words[0], adapter, *words[1:], "--in-place", "--base", folder)
    assert rows.items() <= rows_by_token(folder).items() and factors(adapter).keys() == rows_by_token(folder).keys()
    assert read(adapter, TOKENIZER) == read(folder, TOKENIZER) and "adapter" not in cli("check", adapter).out


def test_a_base_that_needs_no_change_is_neither_copied_nor_touched(folder, adapter, cli, tmp_path):
    shared = contents(folder)
    cli("rename", adapter, "<a>", "<z>", "--weights", "--out", out := tmp_path / "out")
    cli("rename", adapter, "<a>", "<z>", "--weights", "--in-place")
    assert contents(out) == contents(adapter) and contents(folder) == shared


def test_check_says_when_the_base_has_moved_on_and_the_same_edit_mends_it(folder, adapter, cli):
    own = factors(adapter)
    cli("remove", folder, *RENUMBER, "--in-place")
    assert "error [adapter-misfits-base]" in cli("check", adapter, status=1).out
    assert "does not fit this adapter" in cli("remove", adapter, "<b>", *RENUMBER[1:], "--in-place", status=1).err
    cli("remove", adapter, *RENUMBER, "--in-place")
    assert factors(adapter) == without(own, "<a>") and "adapter" not in cli("check", adapter).out


def test_one_recipe_serves_a_base_and_its_adapters_in_any_order(folder, adapter, cli, tmp_path):
    second, rows, own = shutil.copytree(adapter, tmp_path / "second"), rows_by_token(folder), factors(adapter)
    write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "remove", "tokens": ["<a>"], "renumber": True}]})
    cli("apply", adapter, folder, second, "--recipe", tmp_path / "r.json", "--weights", "--in-place")
    assert rows_by_token(folder) == without(rows, "<a>") and factors(adapter) == factors(second) == without(own, "<a>")


def test_an_adapter_that_was_trained_on_a_resized_base_gets_one_of_its_size(folder, cli, tmp_path):
    size = snapshot(folder).size
    adapter = make_adapter(folder, tmp_path / "adapter", {EMBEDDING: (size + 1, 8)})
    append(adapter, "<trained>", special=True)
    assert f"tables have {size + 1} rows" in cli("check", adapter).out
    cli("export", adapter, "--weights", "--out", out := tmp_path / "out")
    assert len(load(out / "base")[EMBEDDING]) == read(out / "base", "config.json")["vocab_size"] == size + 1
    assert snapshot(out / "base").id_of("<trained>") == size and "adapter" not in cli("check", out).out
    cli("add", adapter, "<new>", "--weights", "--in-place")


def test_an_adapter_with_no_tokenizer_borrows_its_bases(folder, adapter, cli, tmp_path):
    own = factors(adapter)
    for name in snapshot(adapter).files.keys() - {ADAPTER}:
        (adapter / name).unlink()
    update(adapter, ADAPTER, **{KEY: "../model"})
    assert "<c>" in cli("tokens", adapter).out
    update(adapter, ADAPTER, **{KEY: "nobody/nothing"})
    assert "--base" in cli("tokens", adapter, status=2).err
    cli("remove", adapter, *RENUMBER, "--in-place", "--base", folder)
    assert factors(adapter) == without(own, "<a>") and read(adapter, ADAPTER)[KEY] == str(folder.resolve())


def test_the_base_is_found_in_the_hub_cache_and_never_changed_there(folder, adapter, tmp_path):
    cache, commit = tmp_path / "hub" / "models--a--b", "c" * 40
    shutil.copytree(folder, cache / "snapshots" / commit)
    (cache / "refs").mkdir()
    (cache / "refs" / "main").write_text(commit)
    update(adapter, ADAPTER, **{KEY: "a/b"})
    before, environment = contents(cache), os.environ | {"HF_HUB_CACHE": str(cache.parent), "HF_HUB_OFFLINE": "1"}
    assert "It is in the Hub cache" in program("remove", adapter, *RENUMBER, "--in-place", env=environment).stderr
    program("remove", adapter, *RENUMBER, "--out", tmp_path / "out", env=environment)
    assert (
        rows_by_token(tmp_path / "out" / "base") == without(rows_by_token(folder), "<a>") and contents(cache) == before
    )


def test_named_adapters_follow_and_a_trainers_checkpoint_is_none(folder, cli):
    kept, size = snapshot(folder).id_of("<b>"), snapshot(folder).size
    (folder / "french").mkdir()
    write(folder / "french", ADAPTER, {"peft_type": "LORA", "trainable_token_indices": [kept]})
    store(folder / "french", random_tensors({FACTOR: (size, 2)}), "adapter_model.safetensors")
    own = factors(folder, "french")
    cli("remove", folder, *RENUMBER, "--in-place")
    assert factors(folder, "french") == without(own, "<a>")
    assert read(folder / "french", ADAPTER)["trainable_token_indices"] == [kept - 1]
    (folder / "french").rename(folder / "checkpoint-5")
    assert "checkpoint-5" in cli("swap", folder, "<b>", "<c>", "--weights", "--in-place", status=1).err


def test_the_bases_pad_id_follows_the_adapters_role(folder, adapter, tmp_path):
    update(folder, "config.json", pad_token_id=0)
    with tokenizer_editor.open(adapter) as editor:
        editor.set_role("pad", "<padding>")
        editor.export(tmp_path / "out", weights=True)
    assert read(tmp_path / "out" / "base", "config.json")["pad_token_id"] == snapshot(folder).size


@pytest.mark.parametrize("way", ["undo", "restore"])
def test_both_get_their_dropped_rows_back(way, folder, adapter, pool):
    before, context, both = (rows_by_token(folder), factors(adapter)), Context(pool), RowOptions(changes_base=True)
    document = Document(open_address(str(adapter)))
    document.apply(RemoveTokens(tokens=["<a>"], renumber=True), context)
    document.save(context, both)
    if way == "undo":
        document.undo(context)
    else:
        document = Document(open_address(str(adapter)))
        bundle = backups.read_bundle(backups.PREVIOUS.path_for(document.state.source))
        document.apply(Restore.of("Restore", bundle, document.state.unsaved), context)
    document.save(context, both)
    assert (rows_by_token(folder), factors(adapter)) == before


def test_tokens_that_only_the_base_has_are_never_displaced(folder, adapter, cli):
    cli("add", folder, "<y>", "--weights", "--in-place")
    rows, both = rows_by_token(folder), ["--weights", "--in-place", "--base", folder]
    for command, *words in (["add", "<x>"], ["swap", "<a>", "<b>"]):
        assert "“<y>”, which this adapter lacks" in cli(command, adapter, *words, *both, status=1).err
    cli("add", adapter, "<y>", "<x>", *both)
    assert without(rows_by_token(folder), "<x>") == rows and factors(adapter).keys() == {*rows, "<x>"}


def test_adapters_of_different_bases_are_not_edited_as_one(adapter, cli, tmp_path):
    shutil.copytree(adapter, other := tmp_path / "other", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    update(other.rename(adapter / "other"), ADAPTER, **{KEY: "another/base"})
    assert "different base models" in cli("remove", adapter, *RENUMBER, "--out", tmp_path / "out", status=1).err


def test_a_base_that_cannot_be_read_is_named_with_its_fault(folder, adapter, cli):
    (folder / TOKENIZER).write_text("{")
    assert f"{folder}/{TOKENIZER}, line 1" in cli("check", adapter).out
    assert f"{folder}/{TOKENIZER}, line 1" in cli("remove", adapter, *RENUMBER, "--in-place", status=1).err


def test_a_second_adapter_catches_up_one_edit_at_a_time_and_the_base_stays(folder, adapter, cli, tmp_path):
    size, edits = snapshot(folder).size, (["swap", "<a>", "<c>"], ["add", "<n>"])
    whole = make_adapter(folder, tmp_path / "whole", dict.fromkeys((EMBEDDING, HEAD), (size, 8)) | {BIAS: (size,)})
    partly = make_adapter(folder, tmp_path / "partly", {EMBEDDING: (size, 8)})
    bases = []
    for each in (adapter, whole, partly):
        cli("check", each, status=int(each is partly))
        for command, *words in edits:
            cli(command, each, *words, "--weights", "--in-place", "--base", folder)
        bases.append(contents(folder))
        assert bases[-1] == bases[0] and "adapter" not in cli("check", each).out


def test_an_adapter_with_rows_for_unknown_tokens_takes_the_tokenizer_around_it_or_none(folder, cli, tmp_path):
    outer = make_adapter(folder, tmp_path / "outer", {EMBEDDING: (snapshot(folder).size + 1, 8)})
    append(outer, "<trained>", special=True)
    inner = shutil.copytree(outer, tmp_path / "inner", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    assert "tokens that the base's tokenizer lacks" in cli("add", inner, "<n>", "--in-place", status=2).err
    assert "<trained>" in cli("tokens", inner.rename(outer / "inner")).out


def test_a_copied_export_is_told_to_name_its_own_base(adapter, cli, tmp_path):
    cli("add", adapter, "<new>", "--weights", "--out", tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy")
    assert "base-path-outdated" in cli("check", copy).out
    cli("fix", copy, "--in-place")
    assert read(copy, ADAPTER)[KEY] == str(copy.resolve() / "base")


def test_stop_ids_reach_the_base_since_peft_reads_them_there(folder, adapter, cli, tmp_path):
    update(folder, "config.json", model_type="llama")
    write(folder, "generation_config.json", {"eos_token_id": 3})
    assert "has to change too" in cli("stop", adapter, "<b>", "--weights", "--in-place", status=1).err
    assert "base-misses-stop" in cli("stop", adapter, "<b>", "--in-place").err
    cli("export", adapter, "--weights", "--out", out := tmp_path / "out")
    assert snapshot(out / "base").stops.ids == [3, snapshot(out).id_of("<b>")] and "stop" not in cli("check", out).out


def test_a_copy_of_the_bases_config_follows_and_the_bases_other_adapters_stay_behind(folder, cli, tmp_path):
    adapter = make_adapter(folder, tmp_path / "adapter", {"q.lora_A.weight": (2, 8)})
    shutil.copytree(adapter, folder / "customer", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    shutil.copy(folder / "config.json", adapter)
    cli("add", adapter, "<new>", "--weights", "--base", folder, "--out", out := tmp_path / "out")
    assert read(out, "config.json") == read(out / "base", "config.json") and not (out / "base" / "customer").exists()


def test_the_listed_tokens_must_be_as_many_as_the_trained_rows(folder, cli, tmp_path):
    delta = {"model.embed_tokens.token_adapter.trainable_tokens_delta": (2, 8)}
    adapter = make_adapter(folder, tmp_path / "trained", delta, trainable_token_indices=[3, 4])
    assert "trained-tokens-mismatch" not in cli("check", adapter).out
    update(adapter, ADAPTER, trainable_token_indices={"embed_tokens": [3, 4, 5]})
    assert "lists 3 ids, but adapter_model.safetensors has 2 trained rows" in cli("check", adapter, status=1).out


def test_a_chosen_base_that_the_config_does_not_name_is_pointed_out(folder, adapter, cli):
    assert "base-path-outdated" not in cli("check", adapter, "--base", folder).out
    update(adapter, ADAPTER, **{KEY: "/gone/model"})
    assert "base-path-outdated" in cli("check", adapter, "--base", folder).out
