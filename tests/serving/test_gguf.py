"""Reading, editing and exporting a GGUF. The gguf package and llama.cpp judge the result."""

import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import tokenizer_editor
from tests.fuzz import targets
from tests.serving.gguf_files import (
    CONTROL,
    IDS,
    NORMAL,
    ROWS,
    TOKENS,
    TYPES,
    USER_DEFINED,
    differing,
    stored,
    write_gguf,
)
from tests.serving.runtimes import llama_ids, llama_server, llama_stop_ids, tokenizing
from tests.support import CHATML, LLAMA_CPP, program, snapshot
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError, RefusedError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.gguf import defaults as gguf_defaults
from tokenizer_editor.features.gguf import stop_names
from tokenizer_editor.operations.renaming import RenameTokens

END = IDS["<|im_end|>"]


def test_it_opens_in_the_same_tables(tiny, cli):
    tokens = cli("tokens", tiny, "--json").json
    assert [(each["id"], each["content"], each["special"]) for each in tokens] == [
        (IDS[name], name, name != "<tool>") for name in list(ROWS)[:6]
    ]
    with tokenizer_editor.open(tiny) as editor:
        assert editor.roles == {"bos": "<s>", "eos": "</s>", "unk": "<unk>"} and editor.stop_ids == [2, END]
        uses = [use.key for use in editor.uses("<|im_end|>")]
        assert uses == [TOKENS, "llama.cpp's stop names", "tokenizer.chat_template"]
        assert editor.chat([{"role": "user", "content": "he"}]).text == "<|im_start|>user\nhe<|im_end|>\n"


@pytest.mark.parametrize("name", ["TINY.GGUF", "sha256-0a1b"])
def test_it_is_known_under_any_name_and_beside_a_tokenizer(name, tiny, make):
    assert snapshot(tiny.rename(make("bert") / name)).size == len(ROWS)


def test_its_folder_points_to_it(tiny, cli):
    assert "inside tiny.gguf, open that file" in cli("tokens", tiny.parent, status=2).err


def test_one_on_the_hub_is_not_mistaken_for_its_folder(cli):
    assert "Download it" in cli("tokens", "hf://owner/name/model.gguf", status=2).err


def test_with_no_edit_the_file_is_identical_whatever_pads_or_follows_it(tiny, cli, tmp_path):
    data, size = bytearray(tiny.read_bytes()), snapshot(tiny).gguf.header.size
    assert size % 32
    data[size] = 7
    tiny.write_bytes(data + b"trailer")
    assert cli("export", tiny, "--out", tmp_path / "new" / "same.gguf", "--json").json["changed"] == []
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [tiny.read_bytes()]


EDITS = {
    "rename": (["rename", "<|im_start|>", "<|a turn starts|>"], {"tokens", "chat_template"}),
    "rename a spare entry": (["rename", "<unused0>", "<é>"], {"tokens", "token_type"}),
    "rename a stop": (["rename", "<|im_end|>", "<|done|>"], {"tokens", "chat_template", "eot_token_id"}),
    "take over": (["add", "<think>", "</think>", "--into", "[PAD{n}]"], {"tokens", "token_type"}),
    "range": (["range", "<loc{n}>", 1, 3, "--special", "--into", "[PAD{n}]"], {"tokens", "token_type"}),
    "replace": (["replace", "im_start", "start"], {"tokens", "chat_template"}),
    "special": (["flags", "<tool>", "--special"], {"token_type"}),
    "not special": (["flags", "<|im_start|>", "--no-special"], {"token_type"}),
    "role": (["role", "eos", "<|im_end|>"], {"eos_token_id"}),
    "new role": (["role", "pad", "<tool>"], {"padding_token_id", "token_type"}),
    "end of turn": (["role", "eot", "<|im_start|>"], {"eot_token_id"}),
    "stop": (["stop", "<tool>", "<|im_start|>"], {"eot_token_id", "eom_token_id"}),
    "template": (["template", "é" + CHATML], {"chat_template"}),
    "named template": (["template", "x", "--name", "tool_use"], {"chat_template.tool_use", "chat_templates"}),
    "no template": (["template", "--unset"], {"chat_template"}),
    "bos": (["set", "add_bos_token", "false"], {"add_bos_token"}),
}


@pytest.mark.parametrize("name", EDITS)
@pytest.mark.parametrize("alignment", [None, 256])
def test_an_edit_changes_its_own_keys_and_no_tensor(name, alignment, cli, tmp_path):
    (command, *words), keys = EDITS[name]
    before = (old := write_gguf(tmp_path / "old.gguf", alignment=alignment)).read_bytes()
    cli(command, old, *words, "--out", new := tmp_path / "new.gguf")
    assert differing(old, new) == keys and old.read_bytes() == before


@pytest.mark.llama_cpp
@pytest.mark.parametrize("name", EDITS)
def test_llama_cpp_loads_what_the_tables_show(name, tiny, cli, tmp_path):
    (command, *words), _ = EDITS[name]
    report = cli(command, tiny, *words, "--out", new := tmp_path / "new.gguf", "--llama-cpp", LLAMA_CPP, "--json").json
    state = snapshot(new)
    framed = [state.id_of(state.roles["bos_token"])] * state.settings["add_bos_token"]
    ids = llama_ids(new, "".join(token.content for token in state.table.tokens))
    assert report["loaders"] == ["llama.cpp"] and ids == [*framed, *(token.id for token in state.table.tokens)]
    assert llama_stop_ids(new) == set(state.gguf.stop_ids)


def test_a_slot_keeps_its_id_and_gets_its_type(tiny, cli, tmp_path):
    cli("add", tiny, "<think>", "--into", "[PAD{n}]", "--out", one := tmp_path / "1.gguf")
    cli("add", one, "<|go|>", "--special", "--into", "[PAD{n}]", "--out", two := tmp_path / "2.gguf")
    found = stored(two)
    assert (found[TOKENS][293:295], found[TYPES][293:295]) == (["<think>", "<|go|>"], [USER_DEFINED, CONTROL])


def test_a_rename_keeps_a_stop_that_was_meant_and_tells_of_any_other(tmp_path):
    names = ("<|eom_id|>", "<|eot_id|>", "<reponame>")
    with tokenizer_editor.open(path := write_gguf(tmp_path / "a.gguf", ROWS | dict.fromkeys(names, CONTROL))) as editor:
        stops = set(editor.stop_ids)
        editor.replace("_id|>", "|>")
        editor.rename("<reponame>", "<mine>")
        assert set(editor.stop_ids) == stops - {len(ROWS) + 2}
    state = snapshot(path)
    for old, new, said in (
        ("<reponame>", "<mine>", "no longer stop at “<mine>”"),
        ("<tool>", "<EOT>", "will now stop"),
    ):
        assert said in RenameTokens(old=old, new=new).apply(state).notes[0].text


def test_a_bos_that_llama_cpp_always_adds_cannot_be_turned_off(tmp_path, cli):
    path = write_gguf(tmp_path / "a.gguf", model="gemma4", add_bos_token=False)
    assert snapshot(path).settings["add_bos_token"]
    assert "always adds" in cli("set", path, "add_bos_token", "false", "--dry-run", status=1).err


def test_a_template_that_is_not_utf8_is_never_damaged(tiny, cli):
    tiny.write_bytes(tiny.read_bytes().replace(b"m.role", b"m.r\xffle"))
    assert "not UTF-8" in cli("rename", tiny, "<|im_start|>", "<|go|>", "--dry-run", status=1).err


def test_a_folder_that_is_named_like_a_gguf_is_said_to_be_none(make, cli, tmp_path):
    assert "does not convert" in cli("export", make("bert"), "--out", tmp_path / "model.gguf").err


REFUSALS = [
    (["add", "<new>"], "edit the model's folder and convert it again"),
    (["range", "<n{n}>", 1, 2], "such as “<unused0>”"),
    (["role", "pad", "<new>"], "needs a new row"),
    (["starter", "llama3"], "needs a new row"),
    (["remove", "<tool>"], "cannot come, go or move"),
    (["remove", "<tool>", "--renumber"], "convert it again"),
    (["remove-entries", "he"], "convert it again"),
    (["add-words", "hello"], "convert it again"),
    (["rename", "he", "x"], "already id"),
    (["rename", "he", "ho"], "ordinary text"),
    (["rename", "<0x41>", "<A>"], "ordinary text"),
    (["add", "he", "--no-special"], "ordinary text"),
    (["role", "pad", "he"], "ordinary text"),
    (["rename", "<tool>", "<a\0b>"], "NUL"),
    (["flags", "<|im_end|>", "--no-special"], "makes any token named"),
    (["flags", "<tool>", "--lstrip"], "cannot store lstrip"),
    (["flags", "<tool>", "--normalized"], "cannot store normalized"),
    (["list", "<tool>"], "no list"),
    (["role", "cls", "<tool>"], "takes the bos token"),
    (["role", "eos", "--unset"], "takes id 2"),
    (["stop", "<|im_end|>", "--unset"], "Rename it"),
    (["stop", "<tool>", "<s>", "<unk>"], "both are taken"),
    (["set", "model_max_length", "5"], "does not store"),
    (["set", "truncation.max_length", "5"], "tokenizer.json"),
    (["attach", "sample:t5-style"], "vocabulary"),
    (["export", "--weights"], "always copied"),
    (["template", "{% if %}"], "template-fails"),
]


@pytest.mark.parametrize(("words", "cause"), REFUSALS, ids=lambda each: each[0] if isinstance(each, list) else "")
def test_what_a_gguf_cannot_hold_is_refused(words, cause, tiny, cli, tmp_path):
    assert cause in cli(words[0], tiny, *words[1:], "--out", tmp_path / "new.gguf", status=1).err
    assert list(tmp_path.iterdir()) == [tiny]


def test_nothing_is_ever_overwritten(tiny, cli):
    before = tiny.read_bytes()
    assert "new file" in cli("rename", tiny, "<tool>", "<call>", "--in-place", status=1).err
    for taken in (tiny, tiny.parent):
        assert "exists" in cli("rename", tiny, "<tool>", "<call>", "--out", taken, status=1).err
    assert tiny.read_bytes() == before


def test_an_export_is_refused_if_the_original_has_changed_or_gone(tiny, tmp_path):
    with tokenizer_editor.open(tiny) as editor:
        editor.rename("<tool>", "<call>")
        write_gguf(tiny, name="another")
        with pytest.raises(RefusedError, match="changed on disk"):
            editor.export(tmp_path / "new.gguf")
        tiny.unlink()
        with pytest.raises(tokenizer_editor.UnreadableError, match="needs its tensors"):
            editor.export(tmp_path / "new.gguf")
    assert list(tmp_path.iterdir()) == []


def test_a_cancelled_copy_leaves_nothing(tiny, tmp_path, pool):
    cancel = Cancel()
    context = Context(pool, progress=lambda message, *_: message == "Writing…" and cancel.set(), cancel=cancel)
    with pytest.raises(CancelledError):
        Document(open_address(str(tiny))).export(tmp_path / "new.gguf", context)
    assert list(tmp_path.iterdir()) == [tiny]


def test_a_full_disk_is_told_before_the_copy(tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tokenizer_editor.storage.space.free_space", lambda _: 100)
    assert "only 100 bytes are free" in cli("export", tiny, "--out", tmp_path / "new.gguf", status=1).err


def test_a_recipe_made_on_the_folder_applies_to_its_gguf(tiny, make, cli, tmp_path):
    cli("rename", make("chat"), "<|im_start|>", "<|turn|>", "--dry-run", "--record", recipe := tmp_path / "r.json")
    assert "Wrote 1 GGUF." in cli("apply", tiny, "--recipe", recipe, "--out", new := tmp_path / "new.gguf").err
    assert differing(tiny, new) == {"tokens", "chat_template"} and stored(new)[TOKENS][3] == "<|turn|>"


def test_a_token_that_is_not_utf8_survives_an_edit(tmp_path, cli):
    old = write_gguf(tmp_path / "old.gguf", [(name.encode(), kind) for name, kind in ROWS.items()] + [(b"\xff\xfe", 1)])
    cli("rename", old, "<tool>", "<call>", "--out", new := tmp_path / "new.gguf")
    assert new.read_bytes() == old.read_bytes().replace(b"<tool>", b"<call>")


FAULTS = {
    "gguf-duplicate-token": {"rows": [*ROWS.items(), ("<tool>", CONTROL)]},
    "gguf-key-unusable": {"model": "gpt2", "tokenizer_pre": "gpt-2"},
    "gguf-lacks-pre-tokenizer": {"model": "gpt2", "token_merges": ["h e"]},
    "gguf-lacks-eos": {"model": "gpt2", "token_merges": ["h e"], "eos_token_id": None},
    "gguf-stops-at-text": {"eot_token_id": IDS["he"]},
    "gguf-lacks-scores": {"token_scores": [-1000.0] * len(ROWS)},
    "gguf-marker-not-matched": {"rows": ROWS | {"[INST]": NORMAL}},
    "gguf-rows-differ": {"embedding_rows": len(ROWS) - 1},
    "gguf-role-out-of-range": {"eos_token_id": 9999},
    "gguf-token-corrupted": {"rows": ROWS | {"<r\ufffdsum\ufffd>": CONTROL}},
    "gguf-hides-tool-marker": {"rows": ROWS | {"<tool_call>": CONTROL}},
    "gguf-named-phi3": {"name": "Phi3 Tune"},
    "template-marker-not-token": {"chat_template": "<|user|>" + CHATML},
    "llama-cpp-turn-does-not-stop": {"chat_template": CHATML.replace("<|im_end|>", "<tool>")},
    "llama-cpp-prefers-longer-token": {"rows": ROWS | {"xab": USER_DEFINED, "abcd": USER_DEFINED}},
}


def test_every_rule_of_a_gguf_has_a_case():
    assert {name for name, rule in RULES.items() if rule.reads == "GGUF"} <= FAULTS.keys()


@pytest.mark.parametrize("rule", FAULTS)
def test_check_finds_a_fault_and_any_fix_ends_it(rule, tiny, cli, tmp_path):
    assert [each["rule"] for each in cli("check", tiny, "--json").json["problems"]] == ["check-not-run"]
    faulty = write_gguf(tmp_path / "faulty.gguf", **FAULTS[rule])
    (problem,) = [each for each in cli("check", faulty, "--json", status=None).json["problems"] if each["rule"] == rule]
    cli("fix", faulty, "--rule", rule, "--out", fixed := tmp_path / "fixed.gguf")
    assert (f"[{rule}]" in cli("check", fixed, status=None).out) == (problem["fix"] is None)


def test_the_rules_for_folders_are_said_not_to_apply(tiny, cli):
    assert "Nothing was checked for vLLM" in cli("check", tiny, "--target", "vllm").out


@pytest.mark.llama_cpp
def test_llama_cpp_does_what_the_rules_of_a_gguf_say(tiny, tmp_path, cli):
    faulty = {rule: write_gguf(tmp_path / f"{rule}.gguf", **keys) for rule, keys in FAULTS.items()}
    for rule in ("gguf-duplicate-token", "gguf-named-phi3", "gguf-key-unusable"):
        assert llama_ids(faulty[rule], "a") is None
        assert "[llama-cpp-fails]" in cli("check", faulty[rule], "--llama-cpp", LLAMA_CPP, status=1).out
    assert b"QUALITY WILL BE DEGRADED" in tokenizing(faulty["gguf-lacks-pre-tokenizer"], "a").stderr
    tiny.write_bytes(_at(tiny.read_bytes(), b"eos_token_id", 0, b"\5"))
    assert llama_ids(tiny, "a") is None and "wrong type" in cli("check", tiny, status=1).out
    assert 11 in llama_stop_ids(faulty["gguf-lacks-eos"])
    assert IDS["he"] in llama_stop_ids(faulty["gguf-stops-at-text"])
    assert len(ROWS) not in llama_ids(faulty["gguf-marker-not-matched"], "[INST]")
    assert llama_stop_ids(faulty["gguf-role-out-of-range"]) == {2, END}
    assert len(ROWS) not in llama_ids(faulty["gguf-token-corrupted"], "<résumé>")
    phi3 = write_gguf(tmp_path / "phi3.gguf", ROWS | {"<|endoftext|>": CONTROL}, name="phi-3")
    assert llama_ids(phi3, "<tool>\na") == llama_ids(phi3, "<tool>a")
    with llama_server(faulty["gguf-rows-differ"]) as post:
        assert post is None
    cli("fix", hiding := faulty["gguf-hides-tool-marker"], "--rule", "gguf-hides-tool-marker", "--out", tmp_path / "ok")
    for path, answer in ((hiding, ""), (tmp_path / "ok", "<tool_call>")):
        with llama_server(path) as post:
            request = {"prompt": "a", "n_predict": 1, "logit_bias": [[len(ROWS), 1000]]}
            assert post("/completion", request)["content"] == answer


def test_an_edit_that_llama_cpp_cannot_load_is_not_exported(tmp_path, cli):
    phi3 = write_gguf(tmp_path / "phi3.gguf", ROWS | {"<|endoftext|>": CONTROL}, name="phi-3")
    assert "fails to load" in cli("rename", phi3, "<|endoftext|>", "<eot>", "--out", tmp_path / "new", status=1).err


def test_berts_slots_are_found_under_their_own_names(tmp_path, cli):
    bert = write_gguf(tmp_path / "bert.gguf", ROWS | {"▁[unused0]": NORMAL}, model="bert")
    cli("add", bert, "[E1]", "--into", "[unused{n}]", "--out", new := tmp_path / "new.gguf")
    assert (stored(new)[TOKENS][-1], stored(new)[TYPES][-1]) == ("[E1]", USER_DEFINED)


@pytest.mark.llama_cpp
def test_the_stop_names_are_llama_cpps(tmp_path):
    names = stop_names._NAMES  # noqa: SLF001
    groups = [[name] for name in names]
    groups += [["<|end|>", "<|call|>", "<|return|>"], ["<|end|>", "<|calls|>", "<|flush|>"], ["<|eot|>", "<halt>"]]
    for group in groups:
        path = write_gguf(tmp_path / "names.gguf", ROWS | dict.fromkeys(group, CONTROL), eos_token_id=END)
        assert llama_stop_ids(path) == set(snapshot(path).gguf.stop_ids), group


@pytest.mark.llama_cpp
@pytest.mark.parametrize("markers", list(zip(*stop_names.INFILL_NAMES.values(), strict=True)), ids=lambda each: each[0])
def test_the_markers_of_fill_in_the_middle_keep_their_roles_under_new_names(markers, tmp_path):
    old = write_gguf(tmp_path / "old.gguf", ROWS | dict.fromkeys(markers, CONTROL))
    with tokenizer_editor.open(old) as editor:
        for index, name in enumerate(markers):
            editor.rename(name, f"<own{index}>")
        editor.export(new := tmp_path / "new.gguf")
    for path in (old, new):
        found = re.findall(rb"FIM (?:PRE|SUF|MID) token\s*= (\d+)", tokenizing(path, "a").stderr)
        assert list(map(int, found)) == [len(ROWS) + index for index in range(3)]


UPSTREAM = (
    "aquila baichuan bert-bge command-r deepseek-coder deepseek-llm falcon gpt-2 gpt-neox llama-bpe llama-spm mpt "
    "nomic-bert-moe phi-3 qwen2 qwen35 refact starcoder"
)


@pytest.mark.llama_cpp
@pytest.mark.parametrize("name", UPSTREAM.split())
def test_an_upstream_vocabulary_opens_as_the_gguf_package_reads_it(name, cli, tmp_path):
    """The benchmark compares the largest, gemma-4."""
    path = Path(LLAMA_CPP, "source", "models", f"ggml-vocab-{name}.gguf")
    theirs, ours = stored(path), snapshot(path).gguf
    assert (list(ours.entries), list(ours.types)) == (theirs[TOKENS], theirs[TYPES])
    assert list(ours.merges) == theirs.get("tokenizer.ggml.merges", [])
    assert set(ours.stop_ids) == llama_stop_ids(path)
    assert (llama_ids(path, "a")[0] == ours.role_ids.get("bos_token")) == ours.framing["add_bos_token"]
    cli("export", path, "--out", copy := tmp_path / "copy.gguf", "--llama-cpp", LLAMA_CPP)
    assert copy.read_bytes() == path.read_bytes()


def _at(data, marker, offset, value):
    place = data.index(marker) + len(marker) + offset
    return data[:place] + value + data[place + len(value) :]


def _number(value):
    return struct.pack("<Q", value)


DAMAGE = {
    "empty": (lambda data: b"", "is empty"),
    "another file": (lambda data: b"PK" + data, "not a GGUF"),
    "pointer": (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "version 1": (lambda data: _at(data, b"GGUF", 0, b"\1"), "has version 1"),
    "big-endian": (lambda data: _at(data, b"GGUF", 0, b"\0\0\0\3"), "big-endian"),
    "cut in the tokens": (lambda data: data[:2000], "ends inside the key “tokenizer.ggml.tokens”"),
    "cut in the tensors": (lambda data: data[:-1000], "tensor data is short by 1.0 kB"),
    "many keys": (lambda data: _at(data, b"GGUF", 12, _number(2**62)), "it claims"),
    "many tensors": (lambda data: _at(data, b"GGUF", 4, _number(2**40)), "it claims"),
    "many tokens": (lambda data: _at(data, TOKENS.encode(), 8, _number(2**60)), "cut off or damaged"),
    "long token": (lambda data: _at(data, TOKENS.encode(), 16, _number(2**63)), "cut off or damaged"),
    "no such type": (lambda data: _at(data, TOKENS.encode(), 4, b"\x63"), "has type 99"),
    "nested arrays": (lambda data: _at(data, TOKENS.encode(), 4, b"\x09"), "has type 9"),
    "types of floats": (lambda data: _at(data, TYPES.encode(), 4, b"\x06"), "wrong type"),
    "huge tensor": (lambda data: _at(data, b"token_embd.weight", 4, _number(2**63)), "more than any disk"),
    "key twice": (lambda data: data.replace(b"bos_token_id", b"eos_token_id"), "twice"),
    "no tokenizer": (lambda data: data.replace(TOKENS.encode(), TOKENS.upper().encode()), "holds no tokenizer"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_file_gets_its_cause(name, tiny, cli):
    spoil, cause = DAMAGE[name]
    tiny.write_bytes(spoil(tiny.read_bytes()))
    assert cause in (message := cli("tokens", tiny, status=2).err) and message.startswith("tiny.gguf: ")


@pytest.mark.parametrize(
    "keys",
    [
        {"rows": [*((name.encode(), kind) for name, kind in ROWS.items()), (b"\xff" * 100_000, 1)]},
        {"chat_template": [{"name": f"t{n}", "template": "x"} for n in range(200)]},
        {"chat_template": "x" * 2_000_000},
    ],
    ids=["token", "templates", "template"],
)
def test_what_would_take_long_to_check_is_refused(keys, tmp_path, cli):
    assert "the limit" in cli("check", write_gguf(tmp_path / "a.gguf", **keys), status=2).err


@pytest.mark.llama_cpp
def test_the_bos_that_is_assumed_is_llama_cpps(tmp_path):
    for pre in (*gguf_defaults.PRES_WITH_BOS, "gpt-2", "qwen2"):
        path = write_gguf(tmp_path / "a.gguf", model="gpt2", token_merges=["h e"], tokenizer_pre=pre)
        assert (llama_ids(path, "a")[0] == 1) == snapshot(path).settings["add_bos_token"], pre


def test_lists_of_unequal_length_are_refused(tmp_path, cli):
    assert "has 3 items" in cli("check", write_gguf(tmp_path / "a.gguf", token_types=[1, 1, 1]), status=2).err


@pytest.mark.llama_cpp
def test_each_part_of_a_split_file_says_so(tiny, cli):
    split = [Path(LLAMA_CPP, "bin", "llama-gguf-split"), "--split-max-tensors", "6", tiny, tiny.with_name("part")]
    subprocess.run(split, check=True, capture_output=True)
    assert ["--merge" in cli("tokens", part, status=2).err for part in tiny.parent.glob("part*")] == [True, True]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs sparse files and a memory limit")
@pytest.mark.parametrize(("offset", "claim", "cause"), [(8, 2**28, "64 MB"), (8, 2**22, "limit"), (16, 2**31, "64 MB")])
def test_a_lie_that_the_file_is_large_enough_for_needs_little_memory(offset, claim, cause, tiny):
    import resource

    with tiny.open("r+b") as stream:
        stream.write(_at(tiny.read_bytes(), TOKENS.encode(), offset, _number(claim)))
        stream.truncate(2**33)
    ran = program("tokens", tiny, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20)))
    assert ran.returncode == 2 and cause in ran.stderr


def test_no_mutation_of_a_header_raises_anything_else(tmp_path):
    few = {name: kind for name, kind in ROWS.items() if not name.startswith("<0x")}
    data, generator = write_gguf(tmp_path / "few.gguf", few).read_bytes(), random.Random(0)
    size = snapshot(tmp_path / "few.gguf").gguf.header.size
    for _ in range(3000):
        mutated = bytearray(data)
        for _ in range(generator.randint(1, 3)):
            mutated[generator.randrange(size)] = generator.choice([0, 1, 2, 4, 8, 9, 255, generator.randrange(256)])
        targets.gguf(bytes(mutated[: generator.choice([None, None, None, generator.randrange(size)])]))


@pytest.mark.parametrize("edit", [["rename", "<tool>", "<|eot_id|>"], ["add", "<|eot_id|>", "--into", "[PAD{n}]"]])
def test_a_name_that_llama_cpp_stops_at_is_told_and_is_special(edit, tiny, cli, tmp_path):
    ran = cli(edit[0], tiny, *edit[1:], "--out", new := tmp_path / "new.gguf")
    assert "will now stop at “<|eot_id|>”" in ran.out + ran.err
    assert stored(new)[TYPES][stored(new)[TOKENS].index("<|eot_id|>")] == CONTROL


@pytest.mark.llama_cpp
def test_a_marker_that_stops_is_known_by_its_role_before_its_name(tmp_path, cli):
    old = write_gguf(tmp_path / "old.gguf", ROWS | dict.fromkeys(("<|repo_name|>", "<reponame>"), CONTROL))
    assert len(llama_stop_ids(old) & {len(ROWS), len(ROWS) + 1}) == 1
    ran = cli("rename", old, "<|repo_name|>", "<repo>", "--out", renamed := tmp_path / "renamed.gguf")
    assert "give it the fim_rep_token role" in ran.err
    cli("role", renamed, "fim_rep_token", "<repo>", "--out", new := tmp_path / "new.gguf")
    assert llama_stop_ids(new) == set(snapshot(new).gguf.stop_ids) == {2, END, len(ROWS)}


def test_a_file_past_the_limits_is_not_written(tiny, tmp_path):
    with tokenizer_editor.open(tiny) as editor:
        editor.set_template(CHATML + "{#" + "a" * 1_100_000 + "#}")
        with pytest.raises(RefusedError, match="chat templates pass the limit"):
            editor.export(tmp_path / "new.gguf")
    assert list(tmp_path.iterdir()) == [tiny]


@pytest.mark.parametrize(
    "words", [["measure"], ["trim", "--dry-run"], ["diff", "sample:t5-style"]], ids=lambda each: each[0]
)
def test_counting_a_text_is_left_to_the_folder(words, tiny, cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("he\n")
    assert "cannot be done on a GGUF" in cli(words[0], tiny, *words[1:], "--text", text, status=1).err
