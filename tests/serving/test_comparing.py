"""Is the tokenizer in this GGUF the one in that folder?"""

import pytest

import tokenizer_editor
from tests.serving.cases import CORRUPTED, adding, appending
from tests.serving.folders import without
from tests.serving.gguf_files import BYTE, CONTROL, NORMAL, UNKNOWN, UNUSED, write_gguf
from tests.serving.runtimes import llama_ids
from tests.serving.test_targets import take
from tests.support import CHATML, CONFIG, read, snapshot, update, write


def differences(cli, a, b):
    return {kind: items for kind, items in cli("diff", a, b, "--json", status=None).json.items() if items}


@pytest.fixture
def pair(folder_of, tmp_path, cli):
    """A folder, and by hand the GGUF that it becomes, with two spare rows."""
    take(
        [["add", "<|im_start|>", "<|im_end|>", "--no-special"], ["template", CHATML]], folder := folder_of("llama"), cli
    )
    tokenizer = read(folder, "tokenizer.json")
    rows = {name: BYTE if name.startswith("<0x") else NORMAL for name in tokenizer["model"]["vocab"]}
    rows |= {token["content"]: CONTROL for token in tokenizer["added_tokens"]} | {"<unk>": UNKNOWN}
    return folder, write_gguf(tmp_path / "pair.gguf", rows | {f"[PAD{len(rows) + n}]": UNUSED for n in range(2)})


def test_what_conversion_always_changes_is_left_out(pair, cli):
    cli("diff", *pair)
    cli("diff", *reversed(pair))


@pytest.mark.parametrize(
    ("edit", "kinds", "said"),
    [
        (["rename", "<|im_start|>", "<|turn|>"], {"renamed", "settings"}, "<|turn|> → <|im_start|>"),
        (["add", "<tool>"], {"renamed"}, "<tool> → [PAD602]"),
        (["add", "<a>", "<b>", "<c>"], {"renamed", "removed"}, "<c>"),
        (["add", "▁the"], {"removed"}, "▁the (still a base entry)"),
        (["role", "pad", "<unk>"], {"roles"}, "pad: “<unk>” → unset"),
        (["stop", "<|im_start|>"], {"settings"}, "stop_ids: [2, 600, 601] → [2, 601]"),
        (["set", "add_bos_token", "false"], {"settings"}, "add_bos_token: false → true"),
        (["template", "x"], {"settings"}, "chat_template"),
    ],
    ids=lambda each: each[0] if isinstance(each, list) else "",
)
def test_what_the_gguf_lacks_is_a_difference(edit, kinds, said, pair, cli):
    take([edit], pair[0], cli)
    assert differences(cli, *pair).keys() == kinds and said in cli("diff", *pair, status=1).out


def test_a_stop_id_that_only_the_gguf_has_is_a_difference(pair, cli, tmp_path):
    cli("stop", pair[1], "<|im_start|>", "--out", new := tmp_path / "new.gguf")
    assert (
        "stop_ids: [2, 601] → [2, 600, 601], so it now stops at “<|im_start|>”"
        in cli("diff", pair[0], new, status=1).out
    )


def test_add_bos_is_compared_where_there_is_no_tokenizer_json(pair, cli):
    take([["fix", "--rule", "llama-cpp-misses-token"], without()], pair[0], cli)
    cli("diff", *pair)
    take([["set", "add_bos_token", "false"]], pair[0], cli)
    assert "add_bos_token: false → true" in cli("diff", *pair, status=1).out


@pytest.mark.parametrize(
    ("key", "old", "new"), [("add_space_prefix", True, False), ("precompiled_charsmap", b"abcd", b"abce")]
)
def test_two_ggufs_differ_in_any_key_of_the_tokenizer(key, old, new, cli, tmp_path):
    a, b = write_gguf(tmp_path / "a.gguf", **{key: old}), write_gguf(tmp_path / "b.gguf", **{key: new})
    assert [each["key"] for each in differences(cli, a, b)["settings"]] == [f"GGUF header:{key}"]


def test_merges_that_the_gguf_lacks_are_a_difference(make, cli, tmp_path):
    state = snapshot(folder := make("codereviewer-style"))
    gguf = write_gguf(tmp_path / "a.gguf", [(state.name_of(i), NORMAL) for i in range(state.size)], model="gpt2")
    assert {"key": "GGUF header:merges", "old": len(state.vocabulary.merges), "new": 0} in differences(
        cli, folder, gguf
    )["settings"]


def test_a_type_is_a_difference(pair, cli, tmp_path):
    cli("rename", pair[0], "<|im_start|>", "<start>", "--in-place")
    cli("rename", pair[1], "<|im_start|>", "<start>", "--out", renamed := tmp_path / "renamed.gguf")
    assert differences(cli, pair[0], renamed) == {
        "flags": [{"id": 600, "content": "<start>", "flag": "special", "old": False, "new": True}]
    }


def test_the_steps_from_a_gguf_to_its_folder_patch_it(pair, cli, tmp_path):
    folder, gguf = pair
    take(
        [["rename", "<|im_start|>", "<|turn|>"], ["add", "<tool>"], ["role", "pad", "<unk>"], ["stop", "<tool>"]],
        folder,
        cli,
    )
    assert cli("diff", gguf, folder, "--record", tmp_path / "r.json", "--json", status=1).json["left_out"] == []
    cli("apply", gguf, "--recipe", tmp_path / "r.json", "--out", patched := tmp_path / "patched.gguf")
    cli("diff", folder, patched)


@pytest.mark.llama_cpp
@pytest.mark.hub
@pytest.mark.parametrize("kind", ["chat", "bert", "llama", "t5"])
def test_a_real_conversion_has_no_difference(kind, folder_of, cli, convert):
    take(
        [*adding("<tool>", "--special"), *adding("zorp"), ["fix", "--rule", "llama-cpp-misses-token"]],
        folder := folder_of(kind, True),
        cli,
    )
    found = differences(cli, folder, convert(folder))
    # T5's converter never makes an added token special.
    assert {each["content"][:9] for each in found.pop("flags", [])} == (
        {"<extra_id", "<tool>"} if kind == "t5" else set()
    )
    assert found == {}
    without()(folder)
    assert "settings" not in differences(cli, folder, convert(folder))


@pytest.mark.llama_cpp
@pytest.mark.hub
def test_what_a_real_conversion_loses_is_shown(folder_of, cli, convert):
    take(appending("<tool>"), llama := folder_of("llama"), cli)
    assert "<tool> → [PAD600]" in cli("diff", llama, convert(llama), status=1).out
    take(adding("covid-19", "ZORP"), bert := folder_of("bert", True), cli)
    gguf = convert(bert)
    assert [each["new"] for each in differences(cli, bert, gguf)["renamed"]] == ["▁covid-19", "▁ZORP"]
    cli("fix", gguf, "--rule", "gguf-token-corrupted", "--out", fixed := gguf.with_name("fixed.gguf"))
    assert llama_ids(fixed, "covid-19 ZORP") == [101, 30522, 30523, 102] and not differences(cli, bert, fixed)
    take([*adding("<résumé>", "--special", *CORRUPTED), ["stop", "<résumé>"]], smol := folder_of("chat", True), cli)
    gguf = convert(smol)
    assert differences(cli, smol, gguf)["renamed"][0]["new"] == "<r\ufffdsum\ufffd>"
    cli("add-words", smol, "Tokenisierung", "--in-place")
    assert [each["key"].partition(":")[2] for each in differences(cli, smol, gguf)["settings"]] == [
        "stop_ids",
        "merges",
    ]
    assert snapshot(gguf).size == 49153


def test_many_stop_ids_are_told_by_those_that_came_and_went(tiny, cli, tmp_path):
    with tokenizer_editor.open(tiny) as editor:
        editor.add("<|end|>", "<|eot_id|>", into="[PAD{n}]")
        editor.export(before := tmp_path / "before.gguf")
    cli("stop", before, "<tool>", "--out", after := tmp_path / "after.gguf")
    assert "stop_ids: gains 5" in cli("diff", before, after, status=1).out
    assert "stop_ids: loses 5" in cli("diff", after, before, status=1).out


def test_a_token_that_a_gguf_has_no_row_for_is_left_out_once(pair, cli, tmp_path):
    folder, gguf = pair
    take([["add", "<a>", "<b>", "<c>"]], folder, cli)
    (said,) = cli("diff", gguf, folder, "--record", tmp_path / "r.json", "--json", status=1).json["left_out"]
    assert "“<c>” needs a new row" in said


def test_a_mistyped_id_is_named_and_not_counted_up_to(pair, cli):
    update(pair[0], CONFIG, added_tokens_decoder={"2000000000": {"content": "<far>", "special": True}})
    assert "has id 2,000,000,000" in cli("diff", *pair, status=1).err
    assert "“<far>” (id 2000000000)" in cli("check", pair[0], "--target", "llama.cpp", status=1).out


@pytest.mark.llama_cpp
def test_a_templates_name_is_compared_as_the_converter_spells_it(folder_of, cli, convert):
    templates = [{"name": name, "template": CHATML} for name in ("default", "tool-use")]
    update(folder := folder_of("llama"), CONFIG, chat_template=templates)
    assert "tool_use" in snapshot(gguf := convert(folder)).templates and not differences(cli, folder, gguf)


def test_a_class_with_an_unused_cls_token_frames_as_its_flags_say(tiny, cli, tmp_path):
    (folder := tmp_path / "config").mkdir()
    config = {"tokenizer_class": "CohereTokenizer", "bos_token": "<s>", "eos_token": "</s>", "chat_template": CHATML}
    write(folder, CONFIG, config | {"add_bos_token": True, "add_eos_token": False})
    assert "settings" not in differences(cli, folder, tiny)


def test_a_config_with_no_vocabulary_is_compared_by_its_roles_names_and_says_so(tiny, cli, tmp_path):
    (folder := tmp_path / "config").mkdir()
    write(folder, CONFIG, {"bos_token": "<s>", "eos_token": "<halt>", "pad_token": "<tool>", "chat_template": CHATML})
    ran = cli("diff", folder, tiny, "--json", status=1)
    assert [tuple(each.values()) for each in ran.json["roles"]] == [("eos", "<halt>", "</s>"), ("pad", "<tool>", None)]
    assert "no vocabulary, so base entries and merges were not compared" in ran.err
