"""Each edit through its command, judged by the real loaders."""

import pytest

from tests.support import CHATML, CONFIG, SPECIALS, TOKENIZER, contents, dump, editing, read, snapshot, update, write
from tokenizer_editor.core.schema.ranges import Range
from tokenizer_editor.operations.ranges import EditRange, range_fields


def ids(folder):
    return {token.content: token.id for token in snapshot(folder).table.tokens}


@pytest.mark.parametrize(
    ("kind", "old"),
    [
        ("chat", "<|im_start|>"),
        ("chat", "<|endoftext|>"),
        ("no-decoder", "<eom>"),
        ("t5-style", "<extra_id_5>"),
        ("t5-style", "<unk>"),
        ("t5-spm", "</s>"),
        ("t5-spm", "<extra_id_5>"),
        ("pegasus-style", "<mask_1>"),
        ("pegasus-spm", "<unk_5>"),
        ("clap-asm-style", "<pad>"),
        ("codereviewer-style", "</s>"),
        ("word-level", "[UNK]"),
        ("bert", "[SEP]"),
        ("vocab-txt", "[CLS]"),
    ],
)
def test_a_rename_reaches_every_file_and_keeps_the_id(kind, old, make, cli, judges):
    folder = make(kind)
    before = snapshot(folder)
    cli("rename", folder, old, "<|new|>", "--in-place")
    after = snapshot(folder)
    assert (after.id_of("<|new|>"), after.size) == (before.id_of(old), before.size)
    assert [name for name, data in contents(folder).items() if old.encode() in data] == []
    assert all(before.id_of(old) in report["ids"][0] for report in judges.load(folder, ["a <|new|>"]).values())
    judges.assert_agree(folder)


def test_a_rename_changes_only_the_lines_that_hold_the_name(make, cli):
    changed = [
        line
        for line in cli("rename", make("chat"), "<|im_end|>", "<|eot|>", "--dry-run").out.splitlines()
        if line[0] in "+-" and line[1] not in "+-"
    ]
    assert len(changed) == 10 and all("<|im_end|>" in line or "<|eot|>" in line for line in changed)


@pytest.mark.parametrize(
    ("kind", "words", "reason"),
    [
        ("chat", ("rename", "Ġthe", "x1"), "BPE merge “Ġ"),
        ("chat", ("rename", "<sep>", "<eom>"), "already id"),
        ("chat", ("rename", "<nothing>", "x1"), "no token"),
        ("chat", ("rename", "<sep>", ""), "cannot be empty"),
        ("bert", ("rename", "[MASK]", "a\nb"), "one entry a line"),
        ("chat", ("remove", "<|im_end|>"), "the eos role, the chat template, eos_token_id in config.json"),
        ("clap-asm-style", ("remove", "<s>"), "the post-processor"),
        ("pegasus-style", ("remove", "<unk_50>"), "Rename the token instead"),
        ("chat", ("flags", "<|im_end|>", "--no-special"), "eos role"),
        ("chat", ("add", "<a>", "--listed", "--no-special"), "has to be special"),
        ("chat", ("add", "<a>", "--first-id", "5"), "next free id"),
        ("bert", ("range", "<a{n}>", "1", "9", "--into", "[unused{n}]"), "6 free slots"),
        ("chat", ("role", "padd", "<sep>"), "not a role"),
        ("bert", ("role", "unk", "<new>"), "base vocabulary"),
        ("clap-asm-style", ("role", "pad", "--unset"), "stored padding"),
        ("t5-style", ("set", "add_eos_token", "false"), "always ends"),
        ("bert", ("set", "truncation", '{"max_length": 8, "stride": 6}'), "stride must be below 6"),
        ("bert", ("set", "padding", '{"pad_id": 3}'), "must be 0"),
        ("bert", ("set", "model_max_length", "true"), "whole number"),
        ("bert", ("set", "padding_side", '"up"'), '"right" or "left"'),
        ("bert", ("set", "tokenizer_class", '"T5Tokenizer"'), "cannot load"),
        ("pegasus-spm", ("role", "pad", "<new>"), "transformers 4 rebuilds"),
        ("pegasus-style", ("rename", "</s>", "<end>"), "transformers 4 rebuilds"),
        ("codereviewer-style", ("set", "add_bos_token", "false"), "always frames"),
        ("chat", ("set", "chat_template", '"{% if %}"'), "line 1"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(kind, words, reason, make, cli):
    folder = make(kind)
    before = contents(folder)
    assert reason in cli(words[0], folder, *words[1:], "--in-place", status=1).err
    assert contents(folder) == before


def test_removing_leaves_a_placeholder_that_a_later_token_can_take(make, cli, judges):
    folder = make("chat")
    before = ids(folder)
    cli("remove", folder, "<sep>", "--in-place")
    assert ids(folder) == {f"<|unused_{i}|>" if name == "<sep>" else name: i for name, i in before.items()}
    judges.assert_agree(folder)
    cli("add", folder, "<tool>", "--into", "<|unused_{n}|>", "--in-place")
    assert (
        ids(folder)["<tool>"] == before["<sep>"]
        and snapshot(folder).size == len(snapshot(folder).base_ids) + len(before) - 1
    )


def test_renumbering_lists_the_moves_and_follows_them_into_the_model_configs(make, cli, judges):
    folder = make("chat")
    end = ids(folder)["<|im_end|>"]
    assert (
        f"“<|im_end|>” moves from id {end} to {end - 1}"
        in cli("remove", folder, "<mask_1>", "--renumber", "--in-place").err
    )
    assert read(folder, "generation_config.json")["eos_token_id"] == [end - 1]
    judges.assert_agree(folder)


def test_the_last_token_and_a_base_entry_leave_no_placeholder(make, cli, judges):
    for kind, name in (("codegen2-style", "<mask_1>"), ("clap-asm-style", "INSTR7")):
        before = ids(folder := make(kind))
        cli("remove", folder, name, "--in-place")
        assert ids(folder) == {other: i for other, i in before.items() if other != name}
        judges.assert_agree(folder)


@pytest.mark.parametrize("kind", ["bert", "vocab-txt"])
def test_reserved_slots_need_no_resize(kind, make, cli, judges):
    folder = make(kind)
    size = snapshot(folder).size
    assert (
        "2 ids to train: 5–6"
        in cli("range", folder, "[E{n}]", 1, 2, "--into", "[unused{n}]", "--special", "--in-place").err
    )
    assert judges.ids(folder, "[E2] [E1]") == [2, 6, 5, 3] and snapshot(folder).size == size


def test_a_role_reaches_the_pipeline_and_the_model_configs(make, cli, judges):
    folder = make("clap-asm-style")
    update(folder, "config.json", text_config={"pad_token_id": 1})
    write(folder, "generation_config.json", {"eos_token_id": [2, 77]})
    size = snapshot(folder).size
    for role, name in (("pad", "INSTR1"), ("sep", "<new>"), ("eos", "INSTR2"), ("unk", "INSTR3")):
        cli("role", folder, role, name, "--in-place")
    tokenizer, model = read(folder, TOKENIZER), read(folder, "config.json")
    assert (tokenizer["padding"]["pad_id"], tokenizer["padding"]["pad_token"]) == (5, "INSTR1")
    assert (model["pad_token_id"], model["text_config"]["pad_token_id"]) == (5, 5)
    assert read(folder, "generation_config.json")["eos_token_id"] == [6, 77]
    assert read(folder, SPECIALS)["sep_token"] == "<new>"
    assert judges.ids(folder, "☃") == [0, 7, size]


def test_an_unset_role_stays_unset_although_the_class_has_a_default(make, cli, judges):
    folder = make("bert")
    cli("role", folder, "mask", "--unset", "--in-place")
    assert all("mask_token" not in report["roles"] for report in judges.load(folder, skip=["raw"]).values())


def test_a_role_of_the_models_own_loads_in_both_majors(make, cli, judges):
    folder = make("chat")
    cli("role", folder, "image_token", "<image>", "--in-place")
    assert {report["roles"]["image_token"] for report in judges.load(folder, skip=["raw"]).values()} == {"<image>"}


def test_add_bos_and_add_eos_really_change_the_encoding(make, cli, judges):
    folder = make("chat")
    plain, state = judges.ids(folder, "the"), snapshot(folder)
    for key in ("add_bos_token", "add_eos_token"):
        cli("set", folder, key, "true", "--in-place")
    assert judges.ids(folder, "the") == [0, *plain, state.id_of("<|im_end|>")]
    cli("role", folder, "eos", "<|endoftext|>", "--in-place")
    cli("role", folder, "bos", "<|im_start|>", "--in-place")
    assert judges.ids(folder, "the") == [state.id_of("<|im_start|>"), *plain, 0]
    cli("set", folder, "add_bos_token", "false", "--in-place")
    assert judges.ids(folder, "the") == [*plain, 0]


@pytest.mark.parametrize("kind", ["t5-style", "t5-spm"])
def test_more_sentinels_keep_the_family_rules_and_move_no_id(kind, make, cli, judges):
    folder = make(kind)
    before = snapshot(folder)
    total = len(before.listed)
    cli("range", folder, "<extra_id_{n}>", total + 4, total, "--special", "--in-place")
    config = read(folder, CONFIG)
    assert (config["extra_ids"], config["additional_special_tokens"]) == (
        total + 5,
        [f"<extra_id_{n}>" for n in range(total + 5)],
    )
    assert judges.ids(folder, f"<extra_id_0><extra_id_{total + 4}>") == [before.size - 1, before.size, 1]


def test_generated_names_keep_base_ids_and_skip_added_tokens(make, cli):
    folder = make("bert")
    size = snapshot(folder).size
    cli("add", folder, "[unused4]", "--lstrip", "--in-place")
    assert "Skipped 1 token (already added)" in cli("range", folder, "[unused{n}]", 4, 6, "--special", "--in-place").err
    assert [(t.id, t.lstrip, t.special) for t in snapshot(folder).table.tokens[5:]] == [
        (9, True, False),
        (10, False, True),
        (size, False, True),
    ]


def test_a_token_that_only_a_role_made_keeps_its_id(make, cli, judges):
    folder = make("codegen2-style")
    update(folder, CONFIG, pad_token="[PAD]")
    loaded = judges.ask("v5", folder)["added"]["[PAD]"][0]
    cli("add", folder, "<new>", "--in-place")
    assert (ids(folder)["[PAD]"], ids(folder)["<new>"]) == (loaded, loaded + 1)


@pytest.mark.parametrize(
    ("spec", "flags", "expected"),
    [
        (("<mask_{n}>", 99, 97), {}, ["<mask_99>", "<mask_98>", "<mask_97>"]),
        (("<mask_{n}>", 99, 0), {"special": True}, [f"<mask_{n}>" for n in range(99, -1, -1)]),
        (("<m{n:03}>", 99, 1), {}, [f"<m{n:03}>" for n in range(99, 0, -1)]),
    ],
)
def test_a_range_is_shortened_extended_renamed_or_reflagged_as_a_whole(spec, flags, expected, make, judges, tmp_path):
    before = snapshot(make("codegen2-style"))
    run = before.table.runs[-1]
    after = EditRange(**range_fields(run.spec), **range_fields(Range.of(*spec), "new_"), **flags).apply(before).snapshot
    tail = [token for token in after.table.tokens if token.id >= run.tokens[0].id]
    assert [token.content for token in tail] == expected and {token.special for token in tail} == {bool(flags)}
    judges.assert_agree(dump(after, tmp_path / "out"))


def test_a_config_without_vocabulary_asks_for_the_first_id_and_takes_a_vocabulary(make, cli, judges, tmp_path):
    full, alone = make("t5-style"), tmp_path / "alone"
    alone.mkdir()
    write(alone, CONFIG, read(full, CONFIG))
    size = snapshot(full).size
    assert "--first-id" in cli("add", alone, "<new>", "--in-place", status=1).err
    assert "already belongs" in cli("add", alone, "<new>", "--first-id", size - 1, "--in-place", status=1).err
    cli("add", alone, "<new>", "--first-id", size, "--in-place")
    assert cli("encode", alone, "a<new>", "--json").json["ids"] == [None, size]
    assert "does not fit" in cli("attach", alone, make("pegasus-style"), "--in-place", status=1).err
    cli("attach", alone, full, "--in-place")
    judges.assert_agree(alone)


def test_settings_keep_both_files_in_step_and_unknown_keys_whole(make, cli, judges):
    folder = make("bert")
    update(folder, CONFIG, max_length=3, mine={"a": [1.0, True]})
    for key, value in (
        ("truncation", '{"max_length": 6}'),
        ("truncation.stride", "1"),
        ("padding", '{"strategy": {"Fixed": 8}}'),
        ("padding_side", '"left"'),
        ("do_lower_case", "false"),
        ("model_max_length", str(10**30 + 1)),
    ):
        cli("set", folder, key, value, "--in-place", "--allow", "pipeline-makes-unknown")
    config = read(folder, CONFIG)
    assert (config["max_length"], config["model_max_length"], config["mine"]) == (
        6,
        10**30 + 1,
        {"a": [1.0, True]},
    )
    assert cli("encode", folder, "hello " * 9, "--pad-truncate", "--json").json["ids"] == [
        0,
        0,
        2,
        11,
        11,
        11,
        11,
        3,
    ]
    assert judges.ids(folder, "Hello") == [2, 1, 3]


def test_template_copies_stay_equal(make, cli):
    folder = make("chat")
    with editing(folder, CONFIG) as config:
        (folder / "chat_template.jinja").write_text(config["chat_template"])
        config["chat_template"] = [
            {"name": "default", "template": config["chat_template"]},
            {"name": "tools", "template": "<|im_start|>"},
        ]
    cli("set", folder, "chat_template", '"<|im_start|>!"', "--in-place")
    cli("rename", folder, "<|im_start|>", "<|go|>", "--in-place")
    assert (folder / "chat_template.jinja").read_text() == "<|go|>!"
    assert [item["template"] for item in read(folder, CONFIG)["chat_template"]] == ["<|go|>!", "<|go|>"]


def test_a_config_with_no_ids_takes_roles_and_renames_by_name(cli, tmp_path):
    write(tmp_path, CONFIG, {"eos_token": "<e>", "chat_template": "<e>", "tokenizer_class": "LlamaTokenizer"})
    assert "only its name is written" in cli("role", tmp_path, "pad", "<p>", "--in-place").err
    cli("rename", tmp_path, "<e>", "<end>", "--in-place")
    assert "already a token" in cli("rename", tmp_path, "<end>", "<p>", "--in-place", status=1).err
    assert read(tmp_path, CONFIG) == {
        "eos_token": "<end>",
        "chat_template": "<end>",
        "tokenizer_class": "LlamaTokenizer",
        "pad_token": "<p>",
    }


def test_a_range_is_edited_and_names_are_replaced_by_command(make, cli, judges):
    before = ids(folder := make("chat"))
    cli(
        "edit-range",
        folder,
        "<dummy_{n}>",
        0,
        3,
        "--new-pattern",
        "<t{n:02}>",
        "--new-last",
        2,
        "--listed",
        "--in-place",
    )
    cli("replace", folder, "im_", "im_turn_", "--in-place")
    cli("replace", folder, "im_", "im_turn_", "--in-place")
    cli("replace", folder, "mask", "hole", "<mask_7>", "--in-place")
    cli("list", folder, "<t01>", "--unset", "--in-place")
    after = ids(folder)
    assert {name: i for name, i in after.items() if name not in before} == {
        **{f"<t0{n}>": before[f"<dummy_{n}>"] for n in range(3)},
        f"<|unused_{before['<dummy_3>']}|>": before["<dummy_3>"],
        "<hole_7>": before["<mask_7>"],
        "<|im_turn_start|>": before["<|im_start|>"],
        "<|im_turn_end|>": before["<|im_end|>"],
    }
    assert snapshot(folder).listed == ["<t00>", "<t02>"]
    judges.assert_agree(folder)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_named_template_is_added_and_deleted(in_a_file, make, cli):
    folder = make("chat")
    if in_a_file:
        with editing(folder, CONFIG) as config:
            (folder / "chat_template.jinja").write_text(config.pop("chat_template"))
    before = contents(folder)
    cli("template", folder, "{{ tools }}", "--name", "tool_use", "--in-place")
    assert snapshot(folder).templates == {"default": CHATML, "tool_use": "{{ tools }}"}
    assert "cannot be" in cli("template", folder, "x", "--name", "../up", "--in-place", status=1).err
    cli("template", folder, "--unset", "--name", "tool_use", "--in-place")
    assert contents(folder) == before
