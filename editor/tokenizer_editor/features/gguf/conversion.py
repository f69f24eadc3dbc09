"""What llama.cpp's converter takes from a folder. It goes by the architecture, which the files nearly always tell."""

import re
import unicodedata
from enum import Enum, auto

from ...core.derived import derived
from ...core.formats import names
from ...core.formats.model_config import STOP_KEY
from ...core.formats.sentencepiece_model import SentencePieceFile
from ...core.schema.token import AddedToken
from ...core.snapshot.snapshot import Snapshot
from .stop_names import stopping_names

LLAMA_PIECES, T5_PIECES, XLM_PIECES = names.LLAMA_PIECES, "spiece.model", "sentencepiece.bpe.model"
MEASURED_ON_LLAMA_CPP = "Measured on llama.cpp b9222."
MEASURED_ON_ITS_CONVERTER = "Measured on llama.cpp b9222, with the converter of commit f5e6915."
_T5_TYPES = ("t5", "mt5", "umt5")
_TYPES_THAT_NEED_PIECES = ("gemma", "gemma2", "phi3", "internlm2", "minicpm")
_CONTROL_BRACKETS = (("<|", "|>"), ("<｜", "｜>"), ("<unused", ">"))
# Each of these is a word by itself.
_CHINESE = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")


class Route(Enum):
    """Where the tokens come from."""

    # AutoTokenizer, after the converter has recognised its fingerprint.
    BYTE_LEVEL = auto()
    WORDPIECE = auto()
    # tokenizer.model, added_tokens.json and added_tokens_decoder.
    SENTENCEPIECE = auto()
    # AutoTokenizer, for a SentencePiece vocabulary that has no tokenizer.model.
    TOKENIZER_JSON = auto()
    # spiece.model and added_tokens.json.
    T5 = auto()
    # The base vocabulary alone.
    XLM_ROBERTA = auto()

    @property
    def has_fingerprint(self) -> bool:
        return self in (Route.BYTE_LEVEL, Route.WORDPIECE)


def route_of(snapshot: Snapshot) -> Route | None:
    """None for a kind of tokenizer that the editor has not seen converted."""
    vocabulary, model_type = snapshot.vocabulary, snapshot.architecture.model_type or ""
    if vocabulary is None or not snapshot.can("pipeline"):
        return None
    if snapshot.is_byte_level:
        return Route.BYTE_LEVEL
    if vocabulary.kind == "WordPiece":
        return Route.WORDPIECE
    if model_type == "xlm-roberta":
        return Route.XLM_ROBERTA
    if vocabulary.kind == "Unigram" and (
        model_type in _T5_TYPES or (not model_type and snapshot.class_name[:2] == "T5")
    ):
        return Route.T5
    if model_type in _TYPES_THAT_NEED_PIECES or (LLAMA_PIECES in snapshot.files and "gemma4" not in model_type):
        return Route.SENTENCEPIECE
    return Route.TOKENIZER_JSON if snapshot.tokenizer and snapshot.tokenizer.model.get("byte_fallback") else None


def pieces_file(snapshot: Snapshot) -> SentencePieceFile | None:
    """The SentencePiece model that it reads."""
    wanted = {
        Route.SENTENCEPIECE: [LLAMA_PIECES],
        Route.T5: [LLAMA_PIECES, T5_PIECES],
        Route.XLM_ROBERTA: [XLM_PIECES],
        None: [],
    }.get(route_of(snapshot), [])
    return next(filter(None, (snapshot.file(name, SentencePieceFile) for name in wanted)), None)


def looks_special(name: str) -> bool:
    """The converter makes such a token a control token, whatever its flag."""
    is_bracketed = any(name.startswith(start) and name.endswith(end) for start, end in _CONTROL_BRACKETS)
    return is_bracketed or name in ("<pad>", "<mask>", "<2mass>", "[@BOS@]")


def is_control(token: AddedToken) -> bool:
    return token.special or looks_special(token.content)


def is_wordpiece_word(name: str, lower_cases: bool) -> bool:
    """A token that is not special is stored as a word, and compared with the text's words once they are normalized."""
    is_normal = not lower_cases or name == unicodedata.normalize("NFD", name.lower())
    return name.isalnum() and is_normal and (len(name) == 1 or not _CHINESE.search(name))


@derived
def missed_tokens(snapshot: Snapshot) -> list[AddedToken]:
    """The added tokens that llama.cpp will not match. It does match a base entry that it stops at for its name."""
    unread = _unread_tokens(snapshot)
    known = stopping_names(snapshot.base_ids.__contains__) if unread else ()
    return [token for token in unread if token.content not in known]


def _unread_tokens(snapshot: Snapshot) -> list[AddedToken]:
    """Those that stand in no file which the converter reads as such."""
    route, pieces, tokens = route_of(snapshot), pieces_file(snapshot), snapshot.table.tokens
    if route is Route.XLM_ROBERTA:
        assert snapshot.vocabulary
        return [token for token in tokens if token.id >= (4 if pieces else snapshot.vocabulary.size)]
    if route is Route.TOKENIZER_JSON:  # Of the base entries, it sets apart only those that the config names.
        named = {*snapshot.roles.values(), *snapshot.listed}
        return [token for token in tokens if token.content in snapshot.base_ids and token.content not in named]
    if pieces is None:
        return []
    seen = dict(pieces.control_pieces)
    seen |= {token_id: name for name, token_id in snapshot.legacy_added.value.items()} if snapshot.legacy_added else {}
    if route is Route.SENTENCEPIECE:
        seen |= _read_with_flags(snapshot)
    return [token for token in tokens if seen.get(token.id) != token.content]


def _read_with_flags(snapshot: Snapshot) -> dict[int, str]:
    stores = [snapshot.config, snapshot.tokenizer if snapshot.architecture.model_type == "phi3" else None]
    return {token.id: token.content for file in stores if file for token in file.tokens or ()}


def no_longer_special(snapshot: Snapshot) -> list[AddedToken]:
    """The special tokens that the converter knows from added_tokens.json alone, which has no flags."""
    if not (route_of(snapshot) is Route.SENTENCEPIECE and pieces_file(snapshot) and snapshot.legacy_added):
        return []
    written, kept = snapshot.legacy_added.value, {*_read_with_flags(snapshot), *stops_by_name(snapshot)}
    return [t for t in snapshot.table.tokens if t.special and written.get(t.content) == t.id and t.id not in kept]


def converted_eos(snapshot: Snapshot) -> int | None:
    """The config's eos token if tokenizer.json has it as an added one, or else config.json's id, if that is no list."""
    name = snapshot.config.roles.get("eos_token") if snapshot.config else None
    written = [token.id for token in snapshot.tokenizer.tokens if token.content == name] if snapshot.tokenizer else []
    sections = reversed(snapshot.model_config.text_sections) if snapshot.model_config else ()
    in_model = next((each[STOP_KEY] for _, each in sections if each.get(STOP_KEY) is not None), None)
    # Failing both, llama.cpp takes SentencePiece's usual id.
    usual = {Route.SENTENCEPIECE: 2, Route.TOKENIZER_JSON: 2, Route.T5: 1, None: None}.get(route_of(snapshot))
    return written[0] if written else in_model if type(in_model) is int else usual


def stops_by_name(snapshot: Snapshot) -> list[int]:
    missed = {token.content for token in missed_tokens(snapshot) if token.content not in snapshot.base_ids}
    return snapshot.ids_of(stopping_names(lambda name: snapshot.id_of(name) is not None and name not in missed))
