"""Which class transformers picks for a folder, and the roles that it assumes."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

GENERIC_CLASS = "PreTrainedTokenizerFast"


_BY_VOCABULARY_FILE = {
    "vocab.txt": "BertTokenizer",
    "vocab.json": "GPT2Tokenizer",
    "spiece.model": "T5Tokenizer",
    "tokenizer.model": "LlamaTokenizer",
    "sentencepiece.bpe.model": "XLMRobertaTokenizer",
    "spm.model": "DebertaV2Tokenizer",
}


@cache
def _class_table() -> Any:
    return json.loads(files("tokenizer_editor_resources").joinpath("classes.json").read_bytes())


def declared_class(tokenizer_config: Mapping[str, Any], model_config: Mapping[str, Any]) -> str | None:
    """The class that transformers 5 picks from the two configs, if they tell it."""
    table, model_type = _class_table(), model_config.get("model_type")
    by_type = next((name for name, c in table["classes"].items() if model_type in c["model_types"]), None)
    named = tokenizer_config.get("tokenizer_class") or model_config.get("tokenizer_class")
    if isinstance(named, str) and not (by_type and model_type in table["overruled"]):
        return named
    return by_type


def guessed_class(vocabulary_file: str) -> str:
    """The usual class for a folder that holds a vocabulary and names none."""
    return _BY_VOCABULARY_FILE.get(vocabulary_file, GENERIC_CLASS)


def default_roles(class_name: str) -> Mapping[str, str]:
    roles: Mapping[str, str] = _class_table()["classes"].get(class_name, {}).get("roles", {})
    return roles
