"""A file's typed text becomes edits, which the other files and the rows follow."""

import json

import pytest

import tokenizer_editor
from tests.operations.test_edits import ids
from tests.support import CONFIG, SPECIALS, TOKENIZER, append, contents, entry, read, snapshot, update
from tests.weights.rows import rows_by_token, small_model, without
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import RefusedError, UnreadableError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.recipes.recording import record_history
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.file_text import ApplyText
from tokenizer_editor.operations.flags import ChangeFlags
from tokenizer_editor.operations.settings import ChangeSetting


def typing(folder, name, change):
    """`change` is a text and what replaces it, or alters the file's JSON."""
    data = (folder / name).read_bytes()
    if callable(change):
        change(value := json.loads(data))
        typed = (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
    else:
        typed = data.replace(*(text.encode() for text in change), 1)
    assert typed != data
    return ApplyText(name=name, began_as=data, data=typed)


@pytest.fixture
def context(pool):
    return Context(pool)


@pytest.fixture
def save(context):
    def typed_and_saved(folder, name, change):
        before, document = contents(folder), Document(open_address(str(folder)))
        document.apply(typing(folder, name, change), context)
        assert len(document.state.history.steps) == 1
        document.save(context, RowOptions() if "model.safetensors" in before else None)
        return document

    return typed_and_saved


@pytest.fixture
def model(tmp_path):
    return small_model(tmp_path / "model")


@pytest.mark.parametrize("name", [CONFIG, TOKENIZER])
def test_a_name_typed_in_one_place_is_a_rename_in_all(name, make, judges, save):
    before = ids(folder := make("chat"))
    save(folder, name, ('"content": "<|im_end|>"', '"content": "<|eot|>"'))
    assert ids(folder)["<|eot|>"] == before["<|im_end|>"]
    assert not any(b"<|im_end|>" in data for data in contents(folder).values())
    judges.assert_agree(folder)


def test_a_line_of_vocab_txt_is_renamed_in_tokenizer_json_too(make, judges, save):
    before = judges.ids(folder := make("bert"), "hello")
    save(folder, "vocab.txt", ("\nhello\n", "\nhowdy\n"))
    assert judges.ids(folder, "howdy") == before and "howdy" not in ids(folder)


def swap_ids(tokenizer):
    one, _, two = tokenizer["added_tokens"][-3:]
    one["id"], two["id"] = two["id"], one["id"]


def swap_names(config):
    one, _, two = list(config["added_tokens_decoder"].values())[-3:]
    one["content"], two["content"] = two["content"], one["content"]


def swap_entries(tokenizer):
    vocab = tokenizer["model"]["vocab"]
    vocab["hello"], vocab["world"] = vocab["world"], vocab["hello"]


@pytest.mark.parametrize(
    ("name", "change", "pair"),
    [
        (TOKENIZER, swap_ids, ["<a>", "<c>"]),
        (CONFIG, swap_names, ["<a>", "<c>"]),
        (TOKENIZER, swap_entries, ["hello", "world"]),
        ("vocab.txt", ("hello\nworld", "world\nhello"), ["hello", "world"]),
    ],
)
def test_typed_ids_take_their_rows(name, change, pair, model, judges, save):
    before, rows = snapshot(model).ids_of(pair), rows_by_token(model)
    save(model, name, change)
    assert judges.ids(model, " ".join(pair))[1:-1] == before[::-1] and rows_by_token(model) == rows


@pytest.mark.parametrize(
    ("name", "change", "gone"),
    [
        (TOKENIZER, lambda value: value["added_tokens"].pop(-2), "<b>"),
        (CONFIG, lambda value: value["added_tokens_decoder"].popitem(), "<c>"),
        ("vocab.txt", ("hello\n", ""), "hello"),
        (TOKENIZER, lambda value: value["model"]["vocab"].pop("hello"), "hello"),
    ],
)
def test_a_deleted_token_leaves_the_others_their_rows(name, change, gone, model, judges, save):
    rows = rows_by_token(model)
    save(model, name, change)
    assert rows_by_token(model).items() >= without(rows, gone).items() and snapshot(model).id_of(gone) is None
    judges.assert_agree(model)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (TOKENIZER, lambda value: value["added_tokens"].append({**value["added_tokens"][-1], "content": "new"})),
        (CONFIG, lambda value: value["added_tokens_decoder"].update({"999": entry("new", special=True)})),
        ("vocab.txt", ("hello\n", "new\nhello\n")),
    ],
)
def test_a_typed_token_gets_a_row_of_its_own(name, change, model, judges, save):
    rows = rows_by_token(model)
    save(model, name, change)
    assert without(rows_by_token(model), "new") == rows and "new" in rows_by_token(model)
    judges.assert_agree(model)


def test_flags_roles_and_settings_reach_the_other_files(make, judges, save):
    def change(config):
        config["added_tokens_decoder"][str(ids(folder)["<sep>"])]["lstrip"] = True
        config.update(eos_token="<|im_start|>", model_max_length=77, mine=[1])

    save(folder := make("chat"), CONFIG, change)
    assert read(folder, "config.json")["eos_token_id"] == ids(folder)["<|im_start|>"]
    assert read(folder, SPECIALS)["eos_token"] == "<|im_start|>" and snapshot(folder).table.by_content["<sep>"].lstrip
    assert (read(folder, CONFIG)["model_max_length"], read(folder, CONFIG)["mine"]) == (77, [1])
    judges.assert_agree(folder)


@pytest.mark.parametrize("number", [50, 103])
@pytest.mark.parametrize("with_the_list", [False, True])
def test_a_typed_count_grows_or_cuts_the_sentinels(number, with_the_list, make, judges, save):
    wanted = [f"<extra_id_{n}>" for n in range(number)]
    typed = {"extra_ids": number} | ({"additional_special_tokens": wanted} if with_the_list else {})
    save(folder := make("t5-style"), CONFIG, lambda config: config.update(typed))
    assert {name for name in snapshot(folder).base_ids | ids(folder) if "extra_id" in name} == set(wanted)
    judges.assert_agree(folder)


def test_the_special_tokens_map_is_followed_too(make, judges, save):
    def change(roles):
        del roles["unk_token"]
        roles["eos_token"]["lstrip"] = True
        roles["additional_special_tokens"] = ["<new>"]

    update(folder := make("chat"), SPECIALS, eos_token=entry("<|im_end|>"))
    save(folder, SPECIALS, change)
    state = snapshot(folder)
    assert state.table.by_content["<|im_end|>"].lstrip and "unk_token" not in state.roles and "<new>" in ids(folder)
    judges.assert_agree(folder)


@pytest.mark.parametrize(
    ("kind", "name", "change", "reason"),
    [
        ("bert", "vocab.txt", ("[unused5]", "hello"), "“hello” is already id"),
        ("bert", "vocab.txt", ("[unused5]", "world\n[unused5]"), "“world” is already id"),
        ("bert", "vocab.txt", ("[unused5]", ""), "cannot be empty"),
        ("bert", TOKENIZER, lambda value: value["model"]["vocab"].update(hello=9999), "cannot have id 9999"),
        ("t5-style", TOKENIZER, lambda value: value["model"]["vocab"].insert(9, ["</s>", 0.0]), "is already id 1"),
    ],
)
def test_a_slip_that_would_shift_the_entries_is_refused(kind, name, change, reason, make, save):
    with pytest.raises(UnreadableError, match=reason):
        save(make(kind), name, change)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("config.json", ('"n_positions": 512', '"n_positions":   1024')),
        (CONFIG, ("{\n", '{"mine": 1.50,\n')),
        (TOKENIZER, ('"trim_offsets": true', '"trim_offsets":false')),
    ],
)
def test_other_text_stands_as_typed_and_nothing_else_changes(name, change, make, save):
    before, typed = contents(folder := make("chat")), typing(folder, name, change).data
    save(folder, name, change)
    assert contents(folder) == before | {name: typed}


def test_merges_txt_and_tokenizer_json_keep_the_same_merges(make, save):
    merges = read(folder := make("chat"), TOKENIZER)["model"]["merges"]
    (folder / "merges.txt").write_bytes("".join(f"{a} {b}\n" for a, b in [("#version:", "0.2"), *merges]).encode())
    save(folder, "merges.txt", ("\n{} {}\n".format(*merges[-1]), "\n"))
    assert read(folder, TOKENIZER)["model"]["merges"] == merges[:-1]
    with pytest.raises(UnreadableError, match="Keep the first line"):
        save(folder, "merges.txt", ("#version: 0.2\n", ""))


@pytest.mark.parametrize(
    ("name", "change", "reason", "marked"),
    [
        (CONFIG, ('"model_max_length"', "model_max_length"), "not valid JSON", "model_max_length"),
        (CONFIG, lambda value: value.update(padding_side="up"), '"right" or "left"', "padding_side"),
        (TOKENIZER, ('"<eom>"', '"<sep>"'), "<sep>", '"<sep>"'),
        (TOKENIZER, lambda value: value["added_tokens"].pop(), "the eos role", ""),
        (TOKENIZER, lambda value: value["model"]["merges"].append(["Ġ", "☃"]), "no entry", ""),
    ],
)
def test_a_refusal_has_its_line(name, change, reason, marked, make, context):
    edit = typing(folder := make("chat"), name, change)
    with pytest.raises(UnreadableError, match=reason) as caught:
        Document(open_address(str(folder))).apply(edit, context)
    assert marked in edit.data.decode().splitlines()[caught.value.line - 1]


def test_an_edit_that_was_made_during_the_typing_is_kept(make, context):
    edit = typing(folder := make("bert"), CONFIG, ('"model_max_length": 64', '"model_max_length": 32'))
    document = Document(open_address(str(folder)))
    document.apply(ChangeFlags(tokens=["[MASK]"], lstrip=True), context)
    result = document.apply(edit, context).snapshot
    assert result.settings["model_max_length"] == 32 and result.table.by_content["[MASK]"].lstrip
    document.apply(ChangeSetting.of("model_max_length", 16), context)
    with pytest.raises(RefusedError, match="since you began typing"):
        document.apply(edit, context)


def test_text_mends_files_whose_ids_disagree(make, judges, save):
    token_id = append(folder := make("chat"), "<late>", skip=3, only=CONFIG, special=True)
    save(folder, CONFIG, (f'"{token_id}"', f'"{token_id - 3}"'))
    assert judges.ids(folder, "<late>", skip=["raw"]) == [token_id - 3]


def test_typed_text_is_recorded_by_its_effect(make, tmp_path, save):
    folder, other = make("chat"), make("chat")
    document = save(folder, CONFIG, ('"content": "<sep>"', '"content": "<cut>"'))
    record_history(document.state.history).write(tmp_path / "recipe.json")
    with tokenizer_editor.open(other) as editor:
        editor.apply(tmp_path / "recipe.json")
        editor.save()
    assert contents(other) == contents(folder)


def test_a_fault_elsewhere_does_not_keep_a_rename_in_one_file(make, save):
    append(folder := make("chat"), "<late>", skip=3, special=True)
    save(folder, TOKENIZER, ('"<|im_end|>"', '"<|eot|>"'))
    assert not any(b"<|im_end|>" in data for data in contents(folder).values())


def test_text_settles_which_of_two_names_an_id_has(make, save):
    path = (folder := make("chat")) / CONFIG
    path.write_bytes((before := contents(folder))[CONFIG].replace(b"<sep>", b"<other>"))
    save(folder, CONFIG, ("<other>", "<sep>"))
    assert contents(folder) == before
