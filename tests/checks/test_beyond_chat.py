"""The rules hold for multimodal models, custom code, encoders and every kind of token."""

from pathlib import Path

import pytest

from tests.checks.cases import delete, flag, prefix
from tests.checks.harness import after, problems_of, prove_fixes, state_of
from tests.support import CHATML, CONFIG, SPECIALS, TOKENIZER, append, editing, read, snapshot, update, write
from tokenizer_editor.core.formats.model_config import ModelConfigFile
from tokenizer_editor.core.snapshot.architecture import Architecture

MODEL, GENERATION, OF_PROCESSOR = "config.json", "generation_config.json", "chat_template.json"
START, END = "<|startoftext|>", "<|endoftext|>"
# Given a string, it writes none of it.
IN_PARTS = CHATML.replace("{{ m.content }}", "{% for part in m.content %}{{ part.text }}{% endfor %}")
OWN_CLASS = {"tokenizer_class": "OwnTokenizer", "auto_map": {"AutoTokenizer": [None, "tokenization_own.OwnTokenizer"]}}


@pytest.fixture
def found(pool):
    """A folder's problems, by rule."""
    return lambda folder: {problem.rule: problem for problem in problems_of(state_of(folder), pool)}


def titles(problem):
    return [fix.title for fix in problem.fixes]


@pytest.fixture
def clip(tmp_path):
    """It pads with its end token, id 513."""
    from tokenizers.pre_tokenizers import ByteLevel

    (folder := tmp_path / "clip").mkdir()
    letters = sorted(ByteLevel.alphabet())
    entries = [*letters, *(f"{each}</w>" for each in letters), START, END]
    write(folder, "vocab.json", {name: index for index, name in enumerate(entries)})
    (folder / "merges.txt").write_bytes(b"#version: 0.2\n")
    update(folder, CONFIG, tokenizer_class="CLIPTokenizer", model_max_length=77, clean_up_tokenization_spaces=True)
    update(folder, CONFIG, bos_token=START, eos_token=END, unk_token=END, pad_token=END)
    return folder


def with_text_encoder(folder, **more):
    """Its ids are the class's old defaults, as in Stable Diffusion."""
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    write(folder, MODEL, {"model_type": "clip_text_model", "vocab_size": 520, **ids, **more})
    return folder


def test_clip_is_healthy_alone_and_with_its_old_ids(clip, found):
    assert not found(clip)
    assert not found(with_text_encoder(clip))
    assert "model-config-id" in found(with_text_encoder(clip, eos_token_id=512))


def test_clips_old_eos_id_is_wrong_once_a_token_has_a_higher_id(clip, cli, pool, judges, tmp_path):
    cli("add", with_text_encoder(clip), "<cat>", "--in-place")
    assert read(clip, MODEL)["eos_token_id"] == 513
    update(clip, MODEL, eos_token_id=2)
    problems = prove_fixes(state_of(clip), "model-config-id", pool, judges, tmp_path)
    assert [titles(each) for each in problems if each.rule == "model-config-id"] == [["Set it to 513"]]


def test_clip_is_offered_only_the_pad_token_that_it_reads(clip, found):
    write(clip, SPECIALS, {"pad_token": "!"})
    problem = found(clip)["role-conflict"]
    assert (problem.severity, titles(problem)) == ("note", ["Use “!”, which loads now, in both files"])


def test_an_id_is_left_alone_only_if_the_models_code_never_names_it():
    import transformers
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES, model_type_to_module_name

    for model_type in CONFIG_MAPPING_NAMES:
        model = Architecture(ModelConfigFile.create(MODEL, {"model_type": model_type, "eos_token_id": 9}))
        ignored = [role for role in ("bos_token", "eos_token", "pad_token") if model.ignores_id_of(role)]
        folder = Path(transformers.__file__).parent / "models" / model_type_to_module_name(model_type)
        for path in folder.glob("modeling_*.py") if ignored and not model.is_ctc else ():
            code = path.read_text(encoding="utf-8")
            assert not [role for role in ignored if f"config.{role}_id" in code], model_type


@pytest.mark.parametrize(
    ("file", "value", "generates"),
    [
        (MODEL, {"model_type": "llama", "architectures": ["LlamaModel"]}, True),
        (MODEL, {"model_type": "llama", "architectures": ["LlamaForSequenceClassification"]}, False),
        (MODEL, {"model_type": "t5", "architectures": ["T5EncoderModel"], "is_encoder_decoder": True}, False),
        ("modules.json", [{"path": "", "type": "sentence_transformers.models.Transformer"}], False),
    ],
)
def test_only_a_model_that_generates_is_told_that_it_may_not_stop(file, value, generates, make, found):
    append(folder := make("chat"), "<tool_call>", special=True)
    update(folder, CONFIG, pad_token="<|im_end|>")
    update(folder, GENERATION, eos_token_id=0)
    write(folder, file, value)
    rules = {"pad-equals-eos", "stop-ids-miss-turn-end", "tool-marker-lost-in-decoding"}
    assert rules & found(folder).keys() == (rules if generates else set())


@pytest.mark.parametrize(
    ("file", "value"),
    [
        (MODEL, {"model_type": "model2vec", "seq_length": 1000000}),
        (MODEL, {"apply_pca": 64, "normalize": True}),
        ("modules.json", [{"path": "", "type": "sentence_transformers.models.StaticEmbedding"}]),
    ],
)
def test_a_static_model_needs_no_limit_and_no_post_processor(file, value, make, found):
    ((folder := make("bert")) / CONFIG).unlink()
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["post_processor"]["special_tokens"]["[CLS]"]["ids"] = [11]
    write(folder, file, value)
    problems = found(folder)
    assert problems["post-processor-id"].severity == "note"
    assert not {"no-length-limit", "no-tokenizer-class"} & problems.keys()


@pytest.mark.parametrize(
    ("spare_rows", "ending"), [(None, " (the model may need resizing)"), (0, " (no embedding row yet)"), (5, "")]
)
def test_a_fix_says_that_its_token_has_no_row(spare_rows, ending, make, found):
    update(folder := make("chat"), CONFIG, pad_token="<|im_end|>", chat_template="<|new|>" + CHATML)
    update(folder, MODEL, vocab_size=None if spare_rows is None else snapshot(folder).size + spare_rows)
    problems = found(folder)
    assert titles(problems["pad-equals-eos"])[-1] == "Pad with “<|pad|>”, a new token" + ending
    assert titles(problems["template-marker-not-token"]) == ["Add it as a token" + ending]


def test_a_token_that_the_template_writes_is_not_offered_as_pad(make, found):
    append(folder := make("chat"), "<pad>", special=True)
    update(folder, CONFIG, pad_token="<|im_end|>", chat_template="<pad>" + CHATML)
    assert "Pad with “<pad>”" not in titles(found(folder)["pad-equals-eos"])


@pytest.mark.parametrize("place", ["processor", "beside the tokenizer's", "jinja", "own class"])
def test_the_chat_rules_read_a_template_that_takes_parts(place, make, found):
    template = "{{ bos_token }}" + IN_PARTS.replace("{{ m.role }}", "<|{{ m.role }}|>")
    prefix(folder := make("llava"), END, 0)
    flag(folder, "<|im_start|>", rstrip=True)
    update(folder, GENERATION, eos_token_id=0)
    update(folder, CONFIG, chat_template="{{ messages[-1].content }}", **(OWN_CLASS if place == "own class" else {}))
    write(folder, OF_PROCESSOR, {"chat_template": template})
    if place == "jinja":
        (folder / OF_PROCESSOR).unlink()
        (folder / "chat_template.jinja").write_bytes(template.encode())
    if place != "beside the tokenizer's":
        delete(folder, CONFIG, "chat_template")
    problems = found(folder)
    assert problems["stop-ids-miss-turn-end"].tokens == ("<|im_end|>",)
    assert problems["template-marker-not-token"].tokens == ("<|user|>", "<|assistant|>")
    assert problems["double-bos"].file == ("chat_template.jinja" if place == "jinja" else OF_PROCESSOR)
    assert problems["token-swallows-whitespace"].severity == "warning"


def test_a_models_own_code_may_replace_a_media_placeholder(make, found):
    update(folder := make("chat"), CONFIG, chat_template="{% if images %}<|image_1|>{% endif %}" + CHATML)
    assert "template-marker-not-token" in found(folder)
    update(folder, MODEL, auto_map={"AutoModelForCausalLM": "modeling_own.OwnModel"})
    assert "template-marker-not-token" not in found(folder)


def test_a_processor_in_auto_map_does_not_make_the_tokenizer_custom(make, found, judges):
    append(folder := make("chat"), "<lost>", only=TOKENIZER)
    update(folder, CONFIG, tokenizer_class="GPT2Tokenizer", auto_map={"AutoProcessor": "processing_own.OwnProcessor"})
    assert "<lost>" not in judges.ask("v5", folder)["added"]
    assert found(folder)["token-missing-from-file"].severity == "error"


@pytest.mark.parametrize(
    ("ending", "last", "stop", "missed"),
    [
        ("</answer><|im_end|>", "", "<|im_end|>", None),
        ("<|im_end|>\n", END, END, "<|im_end|>"),
        ("", "", END, "<|im_start|>"),
        ("", "", "<|im_start|>", None),
    ],
)
def test_a_turn_may_end_with_two_tokens_or_with_none(ending, last, stop, missed, make, found):
    append(folder := make("chat"), "</answer>")
    update(folder, CONFIG, chat_template=CHATML.replace("<|im_end|>\n", ending) + last)
    update(folder, GENERATION, eos_token_id=snapshot(folder).id_of(stop))
    problem = found(folder).get("stop-ids-miss-turn-end")
    assert (problem and problem.tokens[0]) == missed


def test_a_base_entry_ends_a_turn(make, found):
    template = "{% for m in messages %}{{ m.content }} [SEP] {% endfor %}"
    update(folder := make("word-level"), CONFIG, chat_template=template)
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["added_tokens"] = []
    delete(folder, CONFIG, "added_tokens_decoder")
    update(folder, GENERATION, eos_token_id=0)
    assert found(folder)["stop-ids-miss-turn-end"].tokens == ("[SEP]",)


def test_the_template_rules_read_a_template_that_raises_on_a_string(make, found):
    template = CHATML.replace("m.content", "m.content[0].text + ''")
    update(folder := make("chat"), CONFIG, chat_template=template)
    assert "template-fails" not in found(folder)
    update(folder, CONFIG, chat_template=template.replace("add_generation_prompt", "true"))
    assert "generation-prompt-ignored" in found(folder)


def only_in_the_base(folder):
    update(folder, CONFIG, chat_template=CHATML.replace("<|im_start|>", END))
    with editing(folder, TOKENIZER) as tokenizer, editing(folder, CONFIG) as config:
        del tokenizer["added_tokens"][0], config["added_tokens_decoder"]["0"]


@pytest.mark.parametrize(
    ("spoil", "name", "judge"),
    [
        (lambda folder: flag(folder, "<|im_start|>", single_word=True), "<|im_start|>", "v5"),
        (lambda folder: update(folder, CONFIG, split_special_tokens=True), "<|im_start|>", "v5"),
        (only_in_the_base, END, "raw"),
    ],
)
def test_a_token_is_split_where_the_template_writes_it(spoil, name, judge, make, found, judges, pool):
    spoil(folder := make("chat"))
    assert snapshot(folder).id_of(name) not in judges.ask(judge, folder, [f"{name}user"])["ids"][0]
    problem = found(folder)["chat-token-not-matched"]
    assert name in problem.tokens
    mended = after(problem.fix.operation, state_of(folder), pool)
    assert problem.rule not in {each.rule for each in problems_of(mended, pool)}


def test_a_normalized_newline_takes_every_space(make, found, judges):
    newline = append(folder := make("bert"), "\n", normalized=True)
    assert newline in judges.ids(folder, "hello world")
    assert found(folder)["token-captures-other-text"].tokens == ("\n",)


def test_a_newline_token_gains_a_space(make, found):
    append(folder := make("t5-style"), "\n")
    assert found(folder)["token-gains-spaces"].tokens == ("\n",)


def test_mistral_is_found_inside_another_model():
    config = ModelConfigFile.create(MODEL, {"model_type": "llava", "text_config": {"model_type": "mistral"}})
    assert Architecture(config).is_mistral


def test_an_entry_whose_role_went_to_another_token_is_a_leftover(make, found):
    update(folder := make("vocab-txt"), CONFIG, mask_token="[UNK]")
    assert found(folder)["marker-not-registered"].tokens == ("[MASK]",)
    (folder / "vocab.txt").write_bytes((folder / "vocab.txt").read_bytes() + b"<mask>\n")
    update(folder, CONFIG, mask_token="<mask>")
    assert "marker-not-registered" not in found(folder)


def test_what_only_a_folders_own_code_reads_is_no_fault(make, found):
    update(folder := make("chat"), MODEL, vocab_size=append(folder, "<|audio|>", special=True))
    write(folder, "processor_config.json", {"audio_placeholder": "<|audio|>", "auto_map": {"AutoProcessor": "own.Own"}})
    update(folder, CONFIG, auto_map={"AutoTokenizer": ["own.Own", None]})
    (folder / "vocab.txt").write_bytes(b"\n\x0e\xff\x80")
    assert not {"ids-past-embeddings", "unreadable-file"} & found(folder).keys()
