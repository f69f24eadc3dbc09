"""Choosing the format for a file."""

import json
import re
from typing import Any

from .. import limits
from ..errors import UnreadableError
from ..schema.roles import STANDARD_ROLES
from . import names, page_copy
from .base import CarriedFile, File, JsonFile
from .decision_files import DecisionConfigFile, DecisionTemplateFile
from .foreign_vocabulary import ForeignVocabularyFile, foreign_kind
from .json_reader import has_more_items, parse_json, under_key
from .json_text import JsonText
from .model_config import ModelConfigFile
from .module_config import ModuleConfigFile
from .processor_files import AlphabetFile, ProcessorFile
from .referring import ReferringFile
from .role_files import DECODER, LIST, ConfigFile, RoleFile
from .sentence_config import SentenceConfigFile
from .sentencepiece_model import SentencePieceFile
from .template_files import TemplateFile
from .text import decode, refuse_stand_in
from .token_lists import too_many_tokens
from .tokenizer_json import TokenizerFile
from .vocabulary_files import (
    AddedTokensFile,
    CountedWordsFile,
    LanguageVocabulariesFile,
    MergesFile,
    SideVocabularyFile,
    VocabJsonFile,
    VocabTextFile,
)

_JSON_FORMATS: dict[str, type[JsonFile]] = {
    names.TOKENIZER: TokenizerFile,
    names.CONFIG: ConfigFile,
    names.SPECIALS: RoleFile,
    names.ADDED: AddedTokensFile,
    names.VOCAB_JSON: VocabJsonFile,
    names.MODEL_CONFIG: ModelConfigFile,
    names.GENERATION_CONFIG: ModelConfigFile,
    **dict.fromkeys((names.TEMPLATE_JSON, *names.PROCESSOR_CONFIGS), ProcessorFile),
    names.ALPHABET: AlphabetFile,
    names.PIPELINE_INDEX: JsonFile,
    names.DECISION_CONFIG: DecisionConfigFile,
    names.SENTENCE_PROMPTS: ReferringFile,
    **dict.fromkeys(names.SENTENCE_CONFIGS, SentenceConfigFile),
    **dict.fromkeys(names.SIDE_VOCABULARIES, SideVocabularyFile),
}
_TEXT_FORMATS: dict[str, type[File]] = {
    names.VOCAB_TXT: VocabTextFile,
    names.MERGES: MergesFile,
    names.DECISION_TEMPLATE: DecisionTemplateFile,
}
_CONFIG_KEYS = {
    DECODER,
    LIST,
    "tokenizer_class",
    "model_max_length",
    "chat_template",
    "do_lower_case",
    "extra_ids",
    *STANDARD_ROLES,
}

_MODEL = re.compile(rb'"model"\s*:\s*\{')

PAGE_COPY, MENDED = "was copied from a web page", "did not parse until it was mended"

# A file, and what was wrong with it on disk that saving puts right.
Parsed = tuple[File, str | None]


def parse_file(name: str, data: bytes) -> Parsed:
    """Read one of a folder's files by its standard name."""
    refuse_stand_in(name, data)
    if kind := foreign_kind(name, data):
        return ForeignVocabularyFile(name, data, kind), None
    if name in (*names.SENTENCEPIECE, *names.SIDE_SENTENCEPIECE):
        return SentencePieceFile(name, data), None
    if kind_of_json := _json_format(name):
        plain, value, flaw = _read_json(name, data)
        if (real := looks_like(data)) not in (None, name) and standard_name(value) == real:
            raise UnreadableError(name, f"this is a {real} under another name. Open the file itself, or rename it.")
        is_nested = isinstance(value, dict) and isinstance(next(iter(value.values()), None), dict)
        kind_of_json = LanguageVocabulariesFile if name == names.VOCAB_JSON and is_nested else kind_of_json
        return kind_of_json.of(name, plain, value), flaw
    text_format = _TEXT_FORMATS.get(name, TemplateFile if name.endswith(".jinja") else None)
    if text_format is None:
        return CarriedFile(name, data), None
    text, flaw = decode(name, data)
    if not text and name == names.VOCAB_TXT:
        raise UnreadableError(name, "the file is empty.")
    if name == names.VOCAB_TXT and CountedWordsFile.is_form_of(text):
        text_format = CountedWordsFile
    return text_format(name, text.encode() if flaw else data), flaw


def reparsed(old: File, data: bytes) -> File:
    """Another text of a file. A vocabulary that was not typed in is not read again."""
    if len(data) > limits.FILE_BYTES:
        raise UnreadableError(old.name, f"it has {len(data) >> 20} MB; the limit is {limits.FILE_BYTES >> 20} MB.")
    if isinstance(old, TokenizerFile) and (size := _size_to_parse(old, data)) < len(data):
        value = _up_to_model(old.name, data[:size]) | {"model": old.model}
        return TokenizerFile(old.name, JsonText(data, value), value, old)
    if old.name.endswith(".json") and not _json_format(old.name):
        parse_json(old.name, decode(old.name, data)[0])
    return CarriedFile(old.name, data) if type(old) is CarriedFile else parse_file(old.name, data)[0]


def check_typed(old: File, data: bytearray, most: int) -> None:
    """Raise for what would stop `reparsed`, as far as reading `most` bytes can tell."""
    if len(data) <= most:
        reparsed(old, bytes(data))
    elif (size := _size_to_parse(old, data)) <= most:
        _up_to_model(old.name, bytes(data[:size]))


def _up_to_model(name: str, start: bytes) -> Any:
    return parse_json(name, decode(name, start)[0] + '"model": null}')


def _size_to_parse(old: File, data: bytes | bytearray) -> int:
    if isinstance(old, TokenizerFile) and next(reversed(old.value)) == "model" and (model := _MODEL.search(old.data)):
        tail = memoryview(old.data)[model.start() :]
        return len(data) - len(tail) if data.endswith(tail) else len(data)
    return len(data)


def _json_format(name: str) -> type[JsonFile] | None:
    if names.is_adapter_config(name):
        return ReferringFile
    return ModuleConfigFile if names.MODULE_CONFIG.fullmatch(name) else _JSON_FORMATS.get(name)


def parse_lone(label: str, data: bytes) -> Parsed | None:
    """Read a tokenizer.json or tokenizer_config.json under any name. None if it is other JSON."""
    refuse_stand_in(label, data)
    if data.startswith(b"GGUF"):
        raise UnreadableError(label, "a GGUF cannot stand in for a tokenizer's files. Name the model's folder.")
    plain, value, flaw = _read_json(label, data)
    name = standard_name(value)
    if name is None:
        return None
    try:
        return _JSON_FORMATS[name].of(name, plain, value), flaw
    except UnreadableError as error:
        raise UnreadableError(label, error.cause, error.line) from None


def looks_like(data: bytes) -> str | None:
    """The tokenizer file that these bytes start as, by a key that no other member has."""
    head = data[: 1 << 16].decode(json.detect_encoding(data), errors="ignore").lstrip()
    if head.startswith("{") and re.search(r'"added_tokens"\s*:\s*\[', head):
        return names.TOKENIZER
    return names.CONFIG if head.startswith("{") and re.search(r'"added_tokens_decoder"\s*:\s*\{', head) else None


def meant_as(data: bytes) -> str | None:
    """The tokenizer file that these bytes seem to be, although they do not parse."""
    return looks_like(data) or (names.CONFIG if any(f'"{key}"'.encode() in data for key in _CONFIG_KEYS) else None)


def standard_name(value: Any) -> str | None:
    """The tokenizer file that a JSON value is, by its keys."""
    if not isinstance(value, dict):
        return None
    if "model" in value and ("added_tokens" in value or "version" in value) and not isinstance(value["model"], int):
        return names.TOKENIZER
    is_id_map = (
        all(type(item) is int for item in value.values()) and not {"model_max_length", "extra_ids"} & value.keys()
    )
    return names.CONFIG if _CONFIG_KEYS & value.keys() and not is_id_map else None


def _read_json(name: str, data: bytes) -> tuple[bytes, Any, str | None]:
    """The JSON as plain UTF-8, its value, and the flaw if the bytes were anything else."""
    text, flaw = decode(name, data)
    if has_more_items(text, under_key(f"added_tokens|{DECODER}"), limits.ADDED_TOKENS):
        raise too_many_tokens(name)
    try:
        value = parse_json(name, text)
    except UnreadableError:
        if (extracted := page_copy.extract(name, text)) is None:
            raise
        text, flaw = extracted, PAGE_COPY
        value = parse_json(name, text)
    return text.encode() if flaw else data, value, flaw
