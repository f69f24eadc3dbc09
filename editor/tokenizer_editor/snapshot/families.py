"""What a tokenizer class assumes: default roles, and how it lays out a SentencePiece model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from ..model.changes import Side

GENERIC_CLASS = "PreTrainedTokenizerFast"
_GENERIC = ("PreTrainedTokenizer", "TokenizersBackend", "MistralCommonBackend", "PythonBackend", "")
_FRAMED_BY_BOS = ("XLMRobertaTokenizer", "CamembertTokenizer")
_BY_VOCABULARY_FILE = {
    "vocab.txt": "BertTokenizer",
    "vocab.json": "GPT2Tokenizer",
    "spiece.model": "T5Tokenizer",
    "tokenizer.model": "LlamaTokenizer",
    "sentencepiece.bpe.model": "XLMRobertaTokenizer",
    "spm.model": "DebertaV2Tokenizer",
}
SENTINEL = "<extra_id_"


@cache
def _class_table() -> Any:
    return json.loads(files("tokenizer_editor_resources").joinpath("classes.json").read_bytes())


@dataclass(frozen=True)
class Family:
    """A tokenizer class, named without “Fast”."""

    name: str

    @property
    def is_t5(self) -> bool:
        return self.name in ("T5Tokenizer", "MT5Tokenizer")

    @property
    def is_pegasus(self) -> bool:
        return self.name == "PegasusTokenizer"

    @property
    def is_generic(self) -> bool:
        return self.name in _GENERIC

    @property
    def obeys_add_flags(self) -> bool:
        """Whether transformers 4 builds its post-processor from `add_bos_token` and `add_eos_token`."""
        return self.name.startswith(("Llama", "CodeLlama", "Gemma", "Cohere"))

    @property
    def computes_ids(self) -> bool:
        """Whether it gives ids to tokens that its SentencePiece model does not hold."""
        return self.is_t5 or self.is_pegasus or self.name == "XLMRobertaTokenizer"

    @property
    def layout_is_known(self) -> bool:
        """Whether `lay_out` is right for it. Other classes shift the pieces in ways of their own."""
        plain = self.name.startswith(("Llama", "CodeLlama", "Gemma", "Albert", "DebertaV2", "XLMRoberta"))
        return plain or self.is_t5 or self.is_pegasus or self.is_generic

    @property
    def default_roles(self) -> Mapping[str, str]:
        roles: Mapping[str, str] = _class_table()["classes"].get(self.name, {}).get("roles", {})
        return roles

    def framing_roles(self, side: Side) -> tuple[str, str]:
        """The roles that can frame a sequence. Where both name the token used, the first one is meant."""
        general, encoder = ("bos_token", "cls_token") if side == "start" else ("eos_token", "sep_token")
        return (general, encoder) if self.name in _FRAMED_BY_BOS else (encoder, general)

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        """The additional special tokens that the class makes up when none are written."""
        if self.is_t5:
            return [f"{SENTINEL}{n}>" for n in range(whole(config, "extra_ids", 100))]
        if self.is_pegasus:
            sentence = config.get("mask_token_sent", "<mask_1>")
            return [*([sentence] if isinstance(sentence, str) else []), *_unknowns(config)]
        return []

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        """The base vocabulary that the class makes of a SentencePiece model's pieces."""
        if self.is_t5:
            return pieces + self.generated_list(config)[::-1]
        if self.is_pegasus:
            masks = [name for role in ("mask_token_sent", "mask_token") if (name := roles.get(role))]
            return pieces[:2] + masks + _unknowns(config) + pieces[2:]
        if self.name == "XLMRobertaTokenizer":
            named = [str(roles.get(f"{role}_token")) for role in ("bos", "pad", "eos", "unk", "mask")]
            return named[:4] + pieces[3:] + named[4:]
        return pieces


def whole(config: Mapping[str, Any], key: str, default: int) -> int:
    value = config.get(key, default)
    return value if type(value) is int and 0 <= value <= 1_000_000 else default


def _unknowns(config: Mapping[str, Any]) -> list[str]:
    return [f"<unk_{n}>" for n in range(2, whole(config, "offset", 103))]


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
