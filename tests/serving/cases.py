"""For each target's rule: a folder, the edit that gives it the problem, and what then goes wrong."""

from collections.abc import Callable
from typing import NamedTuple

from tests.serving.folders import with_rows_for_all, with_template_in_its_own_file, without
from tests.support import CHATML, CONFIG, TOKENIZER, append, read, snapshot, update, write

STOPS, CHAT, SPECIAL = "the stop ids", "the chat", "the special tokens"
CORRUPTED = ("--allow", "token-decodes-differently")


class Case(NamedTuple):
    """A step is a command's words, or a function of the folder. `remedy` stands in for a fix that is not on offer."""

    rule: str
    kind: str
    steps: list[list[str] | Callable]
    text: str
    remedy: list[list[str] | Callable] | None = None


def adding(*words):
    return [["add", *words], with_rows_for_all]


def appending(content, **flags):
    """To tokenizer.json alone, as other tools do. The editor's own addition tells the converter too."""
    return [lambda folder: append(folder, content, only=TOKENIZER, **flags), with_rows_for_all]


def in_added_tokens_file(folder):
    last = snapshot(folder).table.tokens[-1]
    write(folder, "added_tokens.json", {last.content: last.id})


def setting_aside(name):
    return lambda folder: (folder / name).rename(folder / "aside"), lambda folder: (folder / "aside").rename(
        folder / name
    )


def lacking(kind, name, text):
    spoil, mend = setting_aside(name)
    return Case("llama-cpp-lacks-file", kind, [spoil], text, [mend])


def jinja_differs(folder):
    (folder / "chat_template.jinja").write_text("Chat: " + CHATML)


def as_generic(folder):
    update(folder, CONFIG, tokenizer_class="PreTrainedTokenizerFast")


def spacing_every_stretch(folder):
    """As Llama 2's first tokenizer.json does."""
    steps = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    update(folder, TOKENIZER, normalizer={"type": "Sequence", "normalizers": steps}, pre_tokenizer=None)
    as_generic(folder)


def with_a_list_of_eos_ids(folder):
    update(folder, "config.json", eos_token_id=[read(folder, "config.json")["eos_token_id"]])


_MISSES, _PAST = "llama-cpp-misses-token", "llama-cpp-id-past-vocab-size"
_FLAG, _RESPELLS = "llama-cpp-loses-flag", "llama-cpp-respells-token"
_FINGERPRINT = "llama-cpp-fingerprint-may-change"
_SPACE, _CONVERTED_TOOL = "llama-cpp-adds-space", adding("<tool>", "--special")
_NO_NORMALIZER = ["stage", "normalizer", "--unset"]
_RENAMED = ["rename", "<|im_end|>", "<|done|>"]

LLAMA_CPP_CASES = {
    "llama lacks its pieces": lacking(
        "llama", "tokenizer.model", "thereafter, an unreasonable sentence interested the editors"
    ),
    "t5 lacks its pieces": lacking("t5", "spiece.model", "hello"),
    "added to llama": Case(_MISSES, "llama", appending("<tool>"), "<tool>"),
    "special added to llama": Case(_MISSES, "llama", appending("<tool>", special=True), "<tool>"),
    "special in added_tokens.json alone": Case(
        "llama-cpp-loses-special",
        "llama",
        [*appending("<halt>", special=True), in_added_tokens_file],
        SPECIAL,
    ),
    "added to t5": Case(_MISSES, "t5", adding("<tool>", "--special"), "<tool>"),
    "added to xlm": Case(_MISSES, "xlm", adding("<tool>", "--special"), "<tool>", [["remove", "<tool>"]]),
    "past the rows": Case(_PAST, "chat", [["add", "<tool>"]], "<tool>", [with_rows_for_all]),
    "past llama's rows": Case(_PAST, "llama", [["add", "<tool>", "--special"]], "<tool>", [with_rows_for_all]),
    "base marker with no pieces": Case(
        _MISSES, "llama", [without("tokenizer.model"), as_generic, ["role", "unk", "--unset"]], "<unk>"
    ),
    "space after a token": Case(_SPACE, "llama", _CONVERTED_TOOL, "a<tool>b", [spacing_every_stretch]),
    "second space after a token": Case(
        _SPACE, "llama", [*_CONVERTED_TOOL, ["set", "legacy", "true"]], "a <tool> b", [spacing_every_stretch]
    ),
    "lower case in llama": Case(
        "llama-cpp-ignores-step", "llama", [["change-pipeline", "lower-case"]], "The Editor", [_NO_NORMALIZER]
    ),
    "no eos": Case("llama-cpp-finds-no-eos", "chat", [without(), with_a_list_of_eos_ids], STOPS),
    "lstrip": Case(_FLAG, "chat", adding("<L>", "--lstrip"), "a <L> b"),
    "rstrip": Case(_FLAG, "chat", adding("<R>", "--rstrip"), "a <R> b"),
    "single_word": Case(_FLAG, "chat", adding("zorp", "--single-word"), "zorps"),
    "accented": Case(_RESPELLS, "chat", adding("<résumé>", "--special", *CORRUPTED), "<résumé>"),
    "low line": Case(_RESPELLS, "chat", adding("a▁b"), "a▁b, a b"),
    "punctuation in wordpiece": Case(_RESPELLS, "bert", adding("covid-19"), "covid-19"),
    "capital in wordpiece": Case(_RESPELLS, "bert", adding("COVID19"), "COVID19"),
    "accent in wordpiece": Case(_RESPELLS, "bert", adding("blorpé"), "blorpé"),
    "chinese in wordpiece": Case(_RESPELLS, "bert", adding("東京都"), "東京都"),
    "overlap": Case(
        "llama-cpp-prefers-longer-token",
        "chat",
        adding("xab", "abcd", "--no-single-word", "--allow", "token-splits-words"),
        "xabcd",
        [["rename", "xab", "<xab>"]],
    ),
    "four spaces": Case(_FINGERPRINT, "chat", adding("    "), "hello", [["remove", "    "]]),
    "chinese": Case(_FINGERPRINT, "bert", adding("工作"), "hello", [["remove", "工作"]]),
    "turn's end": Case(
        "llama-cpp-turn-does-not-stop",
        "chat",
        [_RENAMED, ["role", "eos", "<|endoftext|>"], ["stop", "<|done|>"]],
        STOPS,
    ),
    "second stop id": Case(
        "llama-cpp-loses-stop-id", "chat", [*adding("<halt>", "--special"), ["stop", "<halt>"]], STOPS
    ),
    "stop name": Case("llama-cpp-stops-by-name", "chat", adding("<EOT>"), STOPS, [["rename", "<EOT>", "<E>"]]),
}
JS_CASES = {
    "only merges": Case("transformers-js-lacks-file", "chat", [without()], "Hello<|im_end|>"),
    "only vocab.txt": Case("transformers-js-lacks-file", "bert", [without()], "hello world"),
    "only pieces": Case("transformers-js-lacks-file", "llama", [without()], "the tokenizer"),
    "no config": Case("transformers-js-lacks-file", "bert", [without(CONFIG)], "hello world"),
    "jinja alone": Case("transformers-js-misses-template", "chat", [with_template_in_its_own_file], CHAT),
    "jinja differs": Case("transformers-js-misses-template", "chat", [jinja_differs], CHAT),
    "nmt in js": Case(
        "transformers-js-lacks-step", "chat", [["stage", "normalizer", '{"type": "Nmt"}']], "hello", [_NO_NORMALIZER]
    ),
    "single_word in js": Case("transformers-js-ignores-single-word", "chat", adding("zorp", "--single-word"), "zorps"),
}


def _with_a_processor(folder):
    update(folder, "processor_config.json", processor_class="LlavaProcessor")
    update(folder, "chat_template.json", chat_template="<image>" + CHATML)


READ_CASES = {
    "ollama": Case("ollama-replaces-template", "chat", [_RENAMED], CHAT),
    "vllm runs on": Case(
        "vllm-stop-ids",
        "chat",
        [["stop", "<|endoftext|>"], ["role", "eos", "<|endoftext|>"], ["stop", "<|im_end|>", "--unset"]],
        STOPS,
    ),
    "vllm's template": Case("vllm-template", "chat", [_with_a_processor], CHAT),
}
CASES = LLAMA_CPP_CASES | JS_CASES | READ_CASES
