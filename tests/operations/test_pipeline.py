"""Changing the pipeline, as tokenizers and both majors of transformers load it."""

import json

import pytest

import tokenizer_editor
from tests.corpus.material import build_kind
from tests.support import CONFIG, TOKENIZER, append, contents, editing, read, snapshot, update, write
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.operations.file_text import ApplyText

GENERIC = "PreTrainedTokenizerFast"
X_TO_E = json.dumps({"type": "Replace", "pattern": {"String": "§"}, "content": "e"})


@pytest.fixture
def folder_of(tmp_path):
    return lambda kind: build_kind(kind, tmp_path / kind)


def pieces(judges, folder, text):
    return list(map(snapshot(folder).name_of, judges.ids(folder, text)))


def decoded(judges, folder, text):
    (found,) = {report["decoded"][0] for report in judges.load(folder, [text], whole=True).values()}
    return found


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    "kind",
    ["llama", "bert", "t5-style", "codegen2-style", "t5-spm", "vocab-txt", "llama-spm", "qwen", "pegasus-spm", "chat"],
)
def test_every_loader_obeys_a_step_and_keeps_what_the_class_supplied(kind, folder_of, cli, judges):
    before = judges.ask("v5", folder := folder_of(kind), ["the sea"])
    ran = cli("stage", folder, "normalizer", X_TO_E, "--first", "--in-place")
    assert f"The class is now {GENERIC}" in ran.err and ("cannot follow" in ran.err) == any(folder.glob("*.model"))
    assert judges.ids(folder, "th§ s§a") == before["ids"][0]
    for name, after in judges.load(folder, skip=["raw"]).items():
        assert (after["roles"], after["size"]) == (before["roles"], before["size"]), name
        assert after["settings"]["padding_side"] == before["settings"]["padding_side"], name
    saved = contents(folder)
    cli("stage", folder, "normalizer", X_TO_E, "--first", "--in-place")
    assert contents(folder) == saved
    assert cli("pipeline", folder, "--json").json == snapshot(folder).tokenizer.pipeline


@pytest.mark.sampled(3)
@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "prefixed", "codereviewer-style"])
def test_digits_are_split_and_decode_as_before(kind, folder_of, cli, judges):
    folder = folder_of(kind.replace("prefixed", "chat"))
    if kind == "prefixed":
        cli("set", folder, "add_prefix_space", "true", "--in-place")
    before = decoded(judges, folder, text := "in 1234 the ² ð")
    cli("change-pipeline", folder, "split-digits", "--in-place")
    assert len(judges.ids(folder, "1234")) - len(judges.ids(folder, "1")) == 3
    assert decoded(judges, folder, text) == before


@pytest.mark.sampled(3)
@pytest.mark.parametrize("kind", ["t5-style", "bert", "t5-spm"])
def test_newlines_are_kept_and_the_other_pieces_stay(kind, folder_of, cli, judges):
    before = judges.ask("v5", folder := folder_of(kind), [text := "the sea\n\nthe end"])["ids"][0]
    cli("change-pipeline", folder, "keep-newlines", "--in-place")
    ids, newline = judges.ids(folder, text), snapshot(folder).id_of("\n")
    assert [each for each in ids if each != newline] == before and text in decoded(judges, folder, text)
    assert "does that already" in cli("change-pipeline", folder, "keep-newlines", "--dry-run").err


def test_bert_stops_lower_casing_under_its_own_class_and_only_with_its_capitals(make, cli, judges):
    before = contents(folder := make("bert"))
    for words in (
        ["stage", "normalizer", '{"type": "BertNormalizer", "lowercase": false}'],
        ["set", "do_lower_case", "false"],
    ):
        assert "--allow pipeline-makes-unknown" in cli(words[0], folder, *words[1:], "--in-place", status=1).err
    assert contents(folder) == before
    cli("change-pipeline", folder, "keep-case", "--in-place")
    assert pieces(judges, folder, "Thé")[1:-1] == ["T", "##h", "##e"]
    assert read(folder, CONFIG)["tokenizer_class"] == json.loads(before[CONFIG])["tokenizer_class"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "words",
    [["decoder", "--unset"], ["pre_tokenizer", '{"type": "WhitespaceSplit"}', "--first"]],
    ids=["none", "spaces"],
)
def test_text_that_no_longer_comes_back_stops_the_save(words, make, cli):
    folder = make("chat")
    assert "[decoder-loses-text]" in cli("stage", folder, *words, "--in-place", status=1).err
    cli("stage", folder, *words, "--in-place", "--allow", "decoder-loses-text")


def test_beside_a_model_the_share_that_is_cut_otherwise_is_told(make, cli):
    found = cli("change-pipeline", make("model"), "lower-case", "--dry-run", "--json").json["problems"]
    (message,) = [each["message"] for each in found if each["rule"] == "text-cut-otherwise"]
    assert 80 < float(message.partition("%")[0]) < 100


def test_a_post_processor_that_the_class_keeps_needs_no_other_class(make, cli, judges):
    folder, template = make("codereviewer-style"), {"type": "TemplateProcessing", "single": "$A </s>", "pair": "$A $B"}
    update(folder, CONFIG, tokenizer_class="CodeGenTokenizer")
    cli("stage", folder, "post_processor", json.dumps(template), "--in-place")
    assert (
        pieces(judges, folder, "a") == ["a", "</s>"] and read(folder, CONFIG)["tokenizer_class"] == "CodeGenTokenizer"
    )


@pytest.mark.parametrize(
    ("kind", "said"),
    [("whisper", "needs the code of Whisper"), ("nllb", "needs the code of Nllb"), ("qwen2", "every qwen2")],
)
def test_it_is_refused_where_the_class_must_stay(kind, said, folder_of, cli):
    folder = folder_of(kind.replace("qwen2", "chat"))
    if kind == "qwen2":
        write(folder, "config.json", {"model_type": "qwen2"})
    assert said in cli("stage", folder, "normalizer", X_TO_E, "--in-place", status=1).err


@pytest.mark.parametrize(("pattern", "said"), [("(a", "unmatched parenthesis"), ("(a+)+$", "tries too many ways")])
def test_a_regular_expression_is_tried_by_the_library(pattern, said, make, cli):
    step = json.dumps({"type": "Split", "pattern": {"Regex": pattern}})
    assert said in cli("stage", make("chat"), "pre_tokenizer", step, "--first", "--dry-run", status=1).err


def test_a_step_that_was_written_by_hand_is_obeyed_once_it_is_named(folder_of, cli, judges):
    update(folder := folder_of("llama"), TOKENIZER, normalizer=json.loads(X_TO_E))
    cli("stage", folder, "normalizer", X_TO_E, "--in-place")
    assert judges.ids(folder, "th§") == judges.ids(folder, "the")


def test_a_step_that_is_typed_into_the_file_is_obeyed(make, pool, judges):
    document = Document(open_address(str(folder := make("chat"))))
    old = document.state.snapshot.tokenizer.data
    typed = old.replace(b'"normalizer": null', b'"normalizer": ' + X_TO_E.encode())
    document.apply(ApplyText(name=TOKENIZER, began_as=old, data=typed), Context(pool))
    document.save(Context(pool))
    assert (folder / TOKENIZER).read_bytes() == typed != old and judges.ids(folder, "th§") == judges.ids(folder, "the")


def test_a_type_that_the_library_lacks_stays_and_is_no_obstacle(make):
    with editing(folder := make("chat"), TOKENIZER) as value:
        value["normalizer"] = later = {"type": "Later", "option": 1}
    with tokenizer_editor.open(folder) as editor:
        editor.stage("normalizer", {"type": "NFC"}, last=True)
        assert editor.pipeline()["normalizer"]["normalizers"] == [later, {"type": "NFC"}]


def test_a_recipe_and_a_difference_both_repeat_it(make, cli, tmp_path):
    edited, recipes = make("t5-style"), [tmp_path / "recorded.json", tmp_path / "difference.json"]
    cli("change-pipeline", edited, "keep-newlines", "--in-place", "--record", recipes[0])
    assert not cli("diff", make("t5-style"), edited, "--record", recipes[1], "--json", status=1).json["left_out"]
    for recipe in recipes:
        cli("apply", copy := make("t5-style"), "--recipe", recipe, "--in-place")
        cli("diff", copy, edited)


def test_a_setting_that_the_class_put_over_a_step_outlasts_the_class(make, cli, judges):
    update(folder := make("chat"), CONFIG, add_prefix_space=True)
    before = judges.ask("v5", folder, ["the"])["ids"][0]
    assert cli("pipeline", folder, "--json").json["pre_tokenizer"]["add_prefix_space"]
    cli("stage", folder, "decoder", '{"type": "Fuse"}', "--last", "--in-place")
    assert judges.ids(folder, "the") == before


def test_llamas_prefix_setting_outlasts_its_class(folder_of, cli, judges):
    update(folder := folder_of("llama"), CONFIG, add_prefix_space=False)
    before = judges.ask("v5", folder, ["the sea"])["ids"][0]
    cli("change-pipeline", folder, "nfc", "--in-place")
    assert judges.ids(folder, "the sea") == before


def test_what_the_old_class_cut_otherwise_is_named(folder_of, cli):
    update(folder := folder_of("llama"), TOKENIZER, normalizer=json.loads(X_TO_E))
    assert "In “a§b”, it had" in cli("change-pipeline", folder, "split-digits", "--dry-run").err


def test_a_special_token_is_kept_from_a_normalizer_that_would_respell_it(make, cli, judges):
    append(folder := make("chat"), "[PAD]", special=True, normalized=True)
    cli("change-pipeline", folder, "lower-case", "--in-place")
    assert decoded(judges, folder, "Hi[PAD]") == "hi[PAD]"


def test_a_vocabulary_with_a_whitespace_entry_keeps_it_in_its_new_file(make, cli):
    with ((folder := make("vocab-txt")) / "vocab.txt").open("a", encoding="utf-8") as lines:
        lines.write("\u2028\n")
    before = snapshot(folder).base_ids
    cli("change-pipeline", folder, "nfc", "--in-place")
    assert snapshot(folder).tokenizer.vocabulary.ids == before


def test_a_harmful_step_after_attaching_is_refused_at_once(make):
    (lone := (folder := make("chat")).with_name("lone")).mkdir()
    write(lone, CONFIG, read(folder, CONFIG))
    with tokenizer_editor.open(lone) as editor:
        editor.attach_vocabulary(folder)
        with pytest.raises(tokenizer_editor.RefusedError, match="decoder-loses-text"):
            editor.stage("decoder", None)
