"""For each rule: a healthy folder, and the hand edit that gives it the problem."""

import os
import shutil

from tests import weight_files
from tests.support import (
    CHATML,
    CONFIG,
    ROOT,
    SPECIALS,
    TOKENIZER,
    append,
    editing,
    entry,
    read,
    snapshot,
    update,
    write,
)

CASES = {}


def case(kind, rule=None):
    def register(spoil):
        CASES[spoil.__name__] = (rule or spoil.__name__.replace("_", "-"), kind, spoil)

    return register


def replace(folder, name, old, new):
    (folder / name).write_bytes((folder / name).read_bytes().replace(old.encode(), new.encode()))


def delete(folder, name, key):
    with editing(folder, name) as value:
        del value[key]


def flag(folder, content, **flags):
    with editing(folder, TOKENIZER) as tokenizer, editing(folder, CONFIG) as config:
        for each in (*tokenizer["added_tokens"], *config["added_tokens_decoder"].values()):
            each.update(flags if each["content"] == content else {})


def prefix(folder, name, token_id):
    special, first, second = (
        {"SpecialToken": {"id": name, "type_id": 0}},
        *({"Sequence": {"id": x, "type_id": 0}} for x in "AB"),
    )
    defined = {name: {"id": name, "ids": [token_id], "tokens": [name]}}
    update(
        folder,
        TOKENIZER,
        post_processor={
            "type": "TemplateProcessing",
            "single": [special, first],
            "pair": [special, first, second],
            "special_tokens": defined,
        },
    )


def setting(rule, kind, file=CONFIG, name=None, **values):
    CASES[name or rule.replace("-", "_")] = (rule, kind, lambda folder: update(folder, file, **values))


def appended(rule, kind, *contents, **options):
    CASES[rule.replace("-", "_")] = (
        rule,
        kind,
        lambda folder: [append(folder, content, **options) for content in contents],
    )


PADDING = {
    "strategy": {"Fixed": 16},
    "direction": "Right",
    "pad_to_multiple_of": None,
    "pad_id": 0,
    "pad_type_id": 0,
    "pad_token": "[PAD]",
}
TRUNCATION = {"direction": "Right", "max_length": 16, "strategy": "LongestFirst", "stride": 0}

setting("malformed-tokenizer-json", "bert", TOKENIZER, comment="mine")
setting("role-object-untyped", "bert", mask_token={"content": "[MASK]"})
setting("list-breaks-transformers-4", "chat", extra_special_tokens=["<|im_start|>"])
setting("class-breaks-transformers-4", "word-level", tokenizer_class="TokenizersBackend")
setting("transformers-4-reconverts", "t5-style", add_prefix_space=True)
setting("path-in-config", "bert", tokenizer_file="/elsewhere/tokenizer.json")
setting("role-conflict", "t5-style", SPECIALS, pad_token="<unk>")
setting("special-list-conflict", "clap-asm-style", SPECIALS, additional_special_tokens=["INSTR1"])
setting("stale-added-tokens-file", "chat", "added_tokens.json", gone=9999)
setting("unknown-role-token", "word-level", mask_token="［MASK］")
setting("unknown-role-token", "word-level", name="unknown_listed_token", additional_special_tokens=["<nowhere>"])
setting("post-processor-role", "word-level", cls_token="[MASK]")
setting("padding-token-mismatch", "bert", TOKENIZER, padding=PADDING | {"pad_id": 3})
setting("model-config-id", "t5-style", "config.json", eos_token_id=2)
setting("ids-past-embeddings", "chat", "config.json", vocab_size=600)
setting("sentinel-count", "t5-style", extra_ids=90)
setting("pegasus-offset", "pegasus-style", offset=110)
setting("invalid-setting", "bert", padding_side="up")
setting("invalid-setting", "bert", TOKENIZER, "stride_too_long", truncation=TRUNCATION | {"stride": 15})
setting("invalid-setting", "bert", TOKENIZER, "huge_padding", padding=PADDING | {"pad_to_multiple_of": 10**9})
setting("pad-equals-eos", "chat", pad_token="<|im_end|>")
setting("stored-truncation", "bert", TOKENIZER, truncation=TRUNCATION)
setting("stored-padding", "bert", TOKENIZER, padding=PADDING)
setting("no-length-limit", "chat", model_max_length=int(1e30))
setting("add-token-flag-ignored", "chat", add_bos_token=True)
setting("cleanup-damages-text", "chat", clean_up_tokenization_spaces=True)
setting("setting-contradicts-pipeline", "bert", do_lower_case=False)
setting("load-fails", "bert", TOKENIZER, decoder={"type": "WordPiece", "prefix": "##", "cleanup": "true"})
setting("load-fails", "chat", name="null_switch", tokenizer_class="GPT2Tokenizer", add_prefix_space=None)
setting("unknown-format", "bert", TOKENIZER, pre_tokenizer={"type": "BertPretokenizer"})
setting("check-not-run", "word-level", tokenizer_class="Mine", auto_map={"AutoTokenizer": ["mine.Mine", None]})
setting(
    "loads-with-other-id",
    "pegasus-spm",
    added_tokens_decoder={"2": entry("<mask_1>", special=True)},
    mask_token="<mask_2>",
    mask_token_sent="<mask_1>",
)
setting("class-changes-special-tokens", "t5-style", TOKENIZER, post_processor=None)
setting("class-changes-tokenization", "bert", TOKENIZER, pre_tokenizer={"type": "WhitespaceSplit"})
setting("template-fails", "chat", chat_template="a\n{% if %}")
setting("template-marker-not-token", "chat", chat_template=CHATML.replace("{{ m.role }}", "<|{{ m.role }}|>"))
setting("stop-ids-miss-turn-end", "chat", "generation_config.json", eos_token_id=0)
setting("setting-breaks-transformers-4", "vocab-txt", cls_token=None)
setting("unknown-class", "bert", tokenizer_class="BERTTokenizer")
setting("unknown-class", "bert", name="class_unlike_any", tokenizer_class="MyOwnTokenizer")
setting("unknown-processor-class", "llava", "processor_config.json", processor_class="LlavaProcesor")
setting("text-ends-without-eos", "bert", "config.json", is_encoder_decoder=True, eos_token_id=4)
setting("load-fails", "t5-spm", "config.json", "generic_class_without_pipeline", model_type="umt5")
setting("class-overruled", "chat", "config.json", model_type="granite")
setting("vocabulary-not-updated", "chat", "tekken.json", config={})
setting("pad-id-past-rows", "chat", "config.json", model_type="llama", pad_token_id=9999)
setting("model-config-id", "llava", "config.json", "image_id_is_another_token", image_token_index=0)
setting("model-config-id", "nllb", "generation_config.json", "forced_eos_is_another_token", forced_eos_token_id=3)
setting("model-config-id", "nllb", "generation_config.json", "table_has_another_id", lang_to_id={"deu_Latn": 33})
setting("model-config-id", "nllb", name="pad_role_left_the_models_id", pad_token="<mask>")
setting("model-ids-conflict", "nllb", "generation_config.json", decoder_start_token_id=0)
setting("id-not-whole-number", "nllb", "adapter_config.json", trainable_token_indices=[3, 4.0, "5"])
setting("id-without-token", "nllb", "generation_config.json", bad_words_ids=[[99]])
setting("processor-token-missing", "llava", "processor_config.json", image_token="<img>")
setting("language-conflict", "nllb", "generation_config.json", forced_bos_token_id=32)
setting("length-past-positions", "llava", model_max_length=513)
setting("length-past-positions", "llava", "sentence_bert_config.json", "sentence_length", max_seq_length=513)
setting("length-past-positions", "nllb", TOKENIZER, "stored_length", truncation=TRUNCATION | {"max_length": 65})
setting("token-type-ids-rejected", "llava", model_input_names=["input_ids", "token_type_ids", "attention_mask"])
setting("model-file-fails", "chat", "generation_config.json", max_new_tokens=-1)
setting("class-changes-special-tokens", "nllb", name="frame_has_another_language", src_lang="deu_Latn")
appended("token-missing-from-file", "chat", "<a>", only=TOKENIZER)
appended("id-gap", "chat", "<a>", skip=2)
appended("duplicate-token", "chat", "<sep>", only=TOKENIZER)
appended("duplicate-id", "chat", "<a>", only=TOKENIZER, skip=-1)
appended("empty-token", "chat", "", "<a>")
appended("id-differs-from-vocabulary", "bert", "hello", "<a>")
appended("token-decodes-differently", "chat", "Zürich")
appended("token-gains-spaces", "t5-style", "{{", normalized=True)
appended("token-splits-words", "bert", "ngs", normalized=True)
appended("token-captures-other-text", "bert", "US", normalized=True, single_word=True)
appended("tokens-equal-once-normalized", "bert", "<Foo>", "<FOO>", normalized=True)
appended("tool-marker-lost-in-decoding", "chat", "<tool_call>", special=True)


@case("bert")
def file_encoding(folder):
    (folder / CONFIG).write_bytes(b"\xef\xbb\xbf" + (folder / CONFIG).read_bytes())


@case("chat")
def unreadable_file(folder):
    (folder / "generation_config.json").write_text("{")


@case("bert", "malformed-tokenizer-json")
def missing_flag(folder):
    with editing(folder, TOKENIZER) as tokenizer:
        del tokenizer["added_tokens"][0]["lstrip"]


@case("vocab-txt")
def no_tokenizer_class(folder):
    (folder / CONFIG).unlink()


@case("chat", "token-missing-from-file")
def token_only_in_config(folder):
    append(folder, "<a>", only=CONFIG)


@case("clap-asm-style")
def token_name_conflict(folder):
    replace(folder, CONFIG, '"INSTR7"', '"<tool>"')


@case("bert")
def token_id_conflict(folder):
    one, other = (str(append(folder, name)) for name in ("<a>", "<b>"))
    with editing(folder, CONFIG) as config:
        table = config["added_tokens_decoder"]
        table[one], table[other] = table[other], table[one]


@case("bert")
def token_flags_conflict(folder):
    with editing(folder, CONFIG) as config:
        config["added_tokens_decoder"]["4"]["lstrip"] = True


@case("bert", "loads-with-other-flags")
def loads_with_other_flags(folder):
    CASES["token_flags_conflict"][2](folder)


@case("bert")
def vocabulary_file_conflict(folder):
    replace(folder, "vocab.txt", "hello\n", "hello\n\n")


@case("chat", "vocabulary-file-conflict")
def stale_vocab_json(folder):
    replace(folder, "vocab.json", "<|endoftext|>", "<|old|>")


@case("chat")
def template_conflict(folder):
    (folder / "chat_template.jinja").write_text("!" + CHATML)


@case("chat")
def tokens_out_of_order(folder):
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["added_tokens"].reverse()


@case("clap-asm-style")
def id_taken_by_vocabulary(folder):
    with editing(folder, TOKENIZER) as tokenizer, editing(folder, CONFIG) as config:
        tokenizer["added_tokens"].append({"id": 133, **entry("<tool>")})
        config["added_tokens_decoder"]["133"] = entry("<tool>")


@case("word-level")
def vocabulary_hole(folder):
    with editing(folder, TOKENIZER) as tokenizer:
        del tokenizer["model"]["vocab"]["world"]


@case("chat")
def orphaned_merge(folder):
    with editing(folder, TOKENIZER) as tokenizer:
        del tokenizer["model"]["vocab"]["".join(tokenizer["model"]["merges"][-1])]


@case("vocab-txt")
def stray_vocabulary_line(folder):
    replace(folder, "vocab.txt", "hello\n", "hello\n\n")


@case("word-level")
def role_token_not_special(folder):
    flag(folder, "[MASK]", special=False)


@case("chat")
def post_processor_id(folder):
    prefix(folder, "<|endoftext|>", 128000)


@case("word-level")
def unknown_token_missing(folder):
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["model"]["unk_token"] = "<gone>"


@case("codegen2-style")
def token_after_timestamps(folder):
    update(folder, CONFIG, tokenizer_class="WhisperTokenizer")
    append(folder, "<|0.00|>")
    append(folder, "Kubernetes")


@case("bert", "loads-with-other-role")
def loads_with_other_role(folder):
    for name in (TOKENIZER, CONFIG, "vocab.txt"):
        replace(folder, name, "[MASK]", "[HIDE]")


@case("bert")
def loader_adds_token(folder):
    CASES["loads_with_other_role"][2](folder)


@case("word-level")
def tokens_not_all_tried(folder):
    names = [f"<{chr(0x4E00 + n)}>" for n in range(2001)]
    first = len(read(folder, TOKENIZER)["model"]["vocab"])
    delete(folder, CONFIG, "added_tokens_decoder")
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["added_tokens"] += [{"id": index, **entry(name)} for index, name in enumerate(names, first)]


@case("word-level")
def token_not_matched(folder):
    update(folder, TOKENIZER, normalizer={"type": "Prepend", "prepend": "▁"})
    append(folder, "<|end|>", normalized=True)


@case("chat")
def token_swallows_whitespace(folder):
    flag(folder, "<|im_end|>", rstrip=True)


@case("bert")
def marker_not_registered(folder):
    for name in (TOKENIZER, "vocab.txt"):
        replace(folder, name, "[unused0]", "[ENT]")


@case("chat")
def double_bos(folder):
    prefix(folder, "<|endoftext|>", 0)
    update(folder, CONFIG, chat_template="{{ bos_token }}" + CHATML)


@case("chat")
def chat_token_not_matched(folder):
    flag(folder, "<|im_start|>", single_word=True)


@case("chat")
def pad_ends_turn(folder):
    for file in (CONFIG, SPECIALS):
        update(folder, file, pad_token="<|im_end|>", eos_token="<|endoftext|>")


@case("llava", "token-type-ids-rejected")
def generic_class_returns_token_types(folder):
    delete(folder, CONFIG, "model_input_names")


@case("llava", "model-file-fails")
def processor_fails(folder):
    write(folder, "chat_template.json", {"template": CHATML})


@case("llava")
def processor_loads_other_id(folder):
    """No file says so, but the processor encodes its token, and this splits it."""
    update(folder, CONFIG, split_special_tokens=True)


@case("chat")
def id_waits_for_rows(folder):
    update(folder, "config.json", vocab_size=append(folder, "<pad>", special=True))
    update(folder, CONFIG, pad_token="<pad>")


@case("llava")
def mistral_split_pattern(folder):
    pattern = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
        r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    with editing(folder, TOKENIZER) as tokenizer:
        steps = [split, tokenizer["pre_tokenizer"] | {"use_regex": False}]
        tokenizer["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    update(folder, "config.json", model_type="mistral3")


TURNS = CHATML.partition("{% if")[0]
setting("generation-prompt-ignored", "chat", name="prompt_always", chat_template=TURNS + "<|im_start|>assistant\n\n")
setting("generation-prompt-ignored", "chat", name="prompt_never", chat_template=TURNS)
setting("template-leaks-indentation", "chat", chat_template=CHATML.replace("{{ m.content", "    {{ m.content"))
CALLS = "{% for c in m.tool_calls or [] %}{{ c.function.name + ' ' + c.function.arguments }}{% endfor %}<|im_end|>"
setting("template-fails-on-tool-call", "chat", chat_template=CHATML.replace("<|im_end|>", CALLS))
ANSWER = "{% generation %}{{ m.content }}{% endgeneration %}"
MARKED = "{% if m.role == 'assistant' %}" + ANSWER + "{% else %}{{ m.content }}{% endif %}"
setting("stop-token-outside-mask", "chat", chat_template=CHATML.replace("{{ m.content }}", MARKED))
RESULT = "{{ '<tool_response>' if m.role == 'tool' }}{{ m.content"
setting("template-marker-not-token", "chat", name="tool_marker", chat_template=CHATML.replace("{{ m.content", RESULT))


@case("model")
def weights_unreadable(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-1])


@case("model")
def vocab_size_mismatch(folder):
    update(folder, "config.json", vocab_size=read(folder, "config.json")["vocab_size"] + 5)


@case("model")
def rows_not_moved(folder):
    """Only release 0.2.0 let that happen, and left a note."""
    shutil.unpack_archive(ROOT / "tests" / "released" / "27b2015.zip", released := folder.with_name("released"))
    shutil.copytree(released / "home", os.environ["TOKENIZER_EDITOR_HOME"], dirs_exist_ok=True)
    shutil.rmtree(folder)
    shutil.copytree(released / "lagging", folder)


@case("model")
def untrained_row(folder):
    tensors = weight_files.load(folder)
    tensors[weight_files.EMBEDDING][snapshot(folder).id_of("<|im_start|>")] = 0
    weight_files.store(folder, tensors)
