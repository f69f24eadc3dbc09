"""Which class each major version of transformers picks for a folder, and what its code assumes.

The facts are in classes.json, which tests/tools/make_class_table.py reads off transformers itself.
"""

import json
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from ...formats import names

GENERIC_CLASS = "PreTrainedTokenizerFast"
GENERIC_IN_5 = "TokenizersBackend"
GENERIC_CLASSES = ("PreTrainedTokenizer", GENERIC_IN_5, "MistralCommonBackend", "PythonBackend")
_BY_VOCABULARY_FILE = {
    "tokenizer.json": GENERIC_CLASS,
    "source.spm": "MarianTokenizer",
    "bpe.codes": "PhobertTokenizer",
    "vocab.json": "GPT2Tokenizer",
    "vocab.txt": "BertTokenizer",
    "spiece.model": "T5Tokenizer",
    "tokenizer.model": "LlamaTokenizer",
    "sentencepiece.bpe.model": "XLMRobertaTokenizer",
    "spm.model": "DebertaV2Tokenizer",
}


@cache
def _class_table() -> Any:
    return json.loads(files("tokenizer_editor_resources").joinpath("classes.json").read_bytes())


def facts_of(part: str, name: object) -> Mapping[str, Any]:
    """One row of the table: of "tokenizers", "model_types" or "processors"."""
    row: Mapping[str, Any] = _class_table()[part].get(name, {}) if isinstance(name, str) else {}
    return row


def known_classes() -> list[str]:
    """Without “Fast”."""
    return [*_class_table()["tokenizers"], *GENERIC_CLASSES[1:]]


def class_choices() -> list[str]:
    """Those that a new config can name: the generic class, and each whose defaults are known."""
    return [GENERIC_CLASS, *(name for name, facts in _class_table()["tokenizers"].items() if facts["roles"])]


@cache
def class_settings() -> frozenset[str]:
    """Every key that some tokenizer class takes."""
    return frozenset(key for facts in _class_table()["tokenizers"].values() for key in facts.get("settings", ()))


def known_processors() -> list[str]:
    return list(_class_table()["processors"])


def language_codes(name: object) -> Any:
    return _class_table()["languages"].get(name, ()) if isinstance(name, str) else ()


def generation_keys() -> list[str]:
    """The settings that generate() takes from config.json when there is no generation_config.json."""
    keys: list[str] = _class_table()["generation"]["keys"]
    return keys


def named_class(tokenizer_config: Mapping[str, Any], model_config: Mapping[str, Any]) -> str | None:
    """The class that the files name. transformers 4 always takes it."""
    named = tokenizer_config.get("tokenizer_class") or model_config.get("tokenizer_class")
    return named if isinstance(named, str) else None


def names_own_class(tokenizer_config: Mapping[str, Any]) -> bool:
    """Whether the tokenizer is the folder's own code. Its config's `auto_map` may name only a processor."""
    mapped = tokenizer_config.get("auto_map")
    return bool(mapped.get("AutoTokenizer") if isinstance(mapped, dict) else mapped)


def picked_class(
    tokenizer_config: Mapping[str, Any], model_config: Mapping[str, Any], is_byte_level: bool
) -> str | None:
    """The class that transformers 5 picks from the two configs, if they tell it."""
    named, model_type = named_class(tokenizer_config, model_config), model_config.get("model_type")
    if named is None and model_type == "encoder-decoder" and isinstance(model_config.get("encoder"), dict):
        model_type = model_config["encoder"].get("model_type")
    facts = facts_of("model_types", model_type)
    registered: str | None = facts.get("tokenizer")
    if named is None or names_own_class(tokenizer_config):
        return named or registered
    name = named.removesuffix("Fast")
    if name == "LlamaTokenizer" and is_byte_level and not facts.get("overrules"):
        return GENERIC_IN_5
    if registered and (registered in GENERIC_CLASSES or facts.get("overrules")):
        is_same = name == registered or (name in GENERIC_CLASSES and registered in GENERIC_CLASSES)
        return named if is_same else registered
    return named if name in GENERIC_CLASSES or facts_of("tokenizers", name) else GENERIC_IN_5


def guessed_class(files: Collection[str], config: Mapping[str, Any]) -> str:
    """The usual class for a folder that names none, by its vocabulary's file or else by a key of its config."""
    if "extra_ids" in config and not any(name in files for name in names.VOCABULARY_FILES):
        return "T5Tokenizer"
    return next((name for file, name in _BY_VOCABULARY_FILE.items() if file in files), GENERIC_CLASS)
