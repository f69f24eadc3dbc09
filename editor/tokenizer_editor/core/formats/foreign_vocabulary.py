"""A vocabulary in a format that the editor can name but not write: tekken.json, or a tiktoken file."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import UnreadableError
from ..schema.references import Reference, TokenQuery
from .base import CarriedFile

TEKKEN = "tekken.json"


class Kind(NamedTuple):
    description: str
    readers: str


_MISTRAL = "mistral-common, vLLM's Mistral mode, and transformers where mistral-common is installed"
_TEKKEN = Kind("Mistral's tekken format", _MISTRAL)
_VERSIONED = Kind("Mistral's versioned SentencePiece format", "mistral-common and vLLM's Mistral mode")
_TIKTOKEN = Kind("tiktoken's format", "tiktoken, and the model's own tokenizer code")


def foreign_kind(name: str, data: bytes) -> Kind | None:
    if name == TEKKEN:
        return _TEKKEN
    if re.fullmatch(r"tokenizer\.model\.v\d+", name):
        return _VERSIONED
    # Llama 3 and GLM-4 ship one under SentencePiece's usual name. A line is a token in Base64, and its rank.
    is_ranks = name.endswith(".model") and re.match(rb"[A-Za-z0-9+/]+=* \d+\r?\n", data)
    return _TIKTOKEN if is_ranks or name.endswith((".tiktoken", "tiktoken.model")) else None


class ForeignVocabularyFile(CarriedFile):
    def __init__(self, name: str, data: bytes, kind: Kind) -> None:
        super().__init__(name, data)
        self.kind = kind

    @property
    def explanation(self) -> str:
        return f"{self.name} holds the vocabulary in {self.kind.description}. It is read by {self.kind.readers}."

    @property
    def refusal(self) -> UnreadableError:
        return UnreadableError(
            self.name,
            f"this is a vocabulary in {self.kind.description}, which the editor cannot edit. It is read by "
            f"{self.kind.readers}. Open a copy of the model that has a tokenizer.json.",
        )

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        for name in query.names if self.kind is _TEKKEN else ():
            spellings = {json.dumps(name, ensure_ascii=escaped).encode() for escaped in (True, False)}
            if any(re.search(rb'"token_str":\s*' + re.escape(each), self.data) for each in spellings):
                yield Reference(name, self.name, "token_str", "mentions")
