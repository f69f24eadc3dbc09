"""Which keys of a model's or a processor's config hold token ids or names, at any depth."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ..schema.token import AddedToken
from ..values import Json

Path = tuple[Any, ...]
Shape = Literal[
    "ids",
    "listed ids",
    "phrases",
    "biases",
    "forced",
    "table",
    "vocabulary",
    "name",
    "listed names",
    "texts",
    "listed texts",
    "prompts",
]

_SHAPES: dict[str, Shape] = {
    "suppress_tokens": "listed ids",
    "begin_suppress_tokens": "listed ids",
    "keep_only_token_ids": "listed ids",
    "vocabulary_map": "vocabulary",
    "skiplist_words": "listed names",
    "bad_words_ids": "phrases",
    "force_words_ids": "phrases",
    "sequence_bias": "biases",
    "forced_decoder_ids": "forced",
    "lang_to_id": "table",
    "task_to_id": "table",
    "text_decoder_lang_to_code_id": "table",
    "stop_strings": "listed texts",
    "prompts": "prompts",
    # An adapter stores a row for each of these, in order, so none can leave its list.
    "trainable_token_indices": "ids",
    "token_indices": "ids",
    "alora_invocation_tokens": "ids",
}
# Keys that mean something else in one type of model. None is for an audio code.
_SHAPES_BY_MODEL: dict[str, dict[str, Shape | None]] = {
    "apertus1p5": {"image_token_offset": "ids", "audio_token_offset": "ids"},
    "gemma3n": {"vocab_offset": "ids"},
    "kyutai_speech_to_text": {"audio_bos_token_id": None, "audio_pad_token_id": None},
}
# How a table's keys spell their tokens.
_TABLE_TOKENS = {"lang_to_id": "{}", "task_to_id": "<|{}|>", "text_decoder_lang_to_code_id": "__{}__"}
_ID_KEY = re.compile(
    r"""(?!t2u_|codec_|codebook_|tts_codec_)\w*_token_(?:id|ids|index)
    | (?:bos|eos|pad|unk|mask)_index | newline_id | seg_mask_id | stop_ids
    | (?:im|img|image|video|vision|audio|frame|slice|point|center)_(?:start|end|(?:sub)?patch|newline|col|loc|low_res)
      _(?:id|token)""",
    re.VERBOSE,
)
_MAY_BE_ID_KEY = re.compile(r"\w+_(?:ids?|idx|token)|\w*(?:token|pad|blank)\w*_ind(?:ex|ices)", re.IGNORECASE)
# Counts, and the ids of other things than tokens.
_NO_TEXT_ID = re.compile(
    r"^(?:num|max|min|n)_|_per_token|t2u_|codec_|codebook_|audio_stream_|^(?:subs|tag)_pad|^extra_ids$"
    r"|(?:^|_)(?:layer|block|head|expert|stage|hook|active|eval|device|gpu|label|class|speaker|spk|lang|prompt|type"
    r"|position|run|job)s?_i[dn]"
)
_MEDIA_KEY = re.compile(r"(?:image|img|video|vision|audio|tts_text)_")
# These parts of a model have a vocabulary of their own, or none. Only their media ids are the tokenizer's.
_OTHER_VOCABULARY = re.compile(
    r"vision|visual|image_co|audio|speech|codec|vq|qformer|perceiver|projector|depth_decoder|code_predictor|talker"
    r"|token2wav|protein|semantic|backbone|reading_order|alignment|word_timestamp|patcher|dit_|_acoustics"
)
# The sections whose names mislead, and whether they have another vocabulary.
_SECTIONS_BY_MODEL = {"clvp": {"decoder_config": True}, "blt": {"patcher_config": False}}
# An adapter can train rows of any embedding table.
_OTHER_TABLE = re.compile(r"position|token_type|\bwpe\b")
# They read text and generate audio codes, so the ids outside their text encoder are no tokens.
_GENERATE_CODES = ("musicgen", "musicgen_melody", "parler_tts", "dia")
# `vocab_list` is that of the model inside ESMFold.
_NO_TOKENS = ("id2label", "label2id", "char_to_id", "vocab_list", "quantization_config", "auto_map", "chat_template")
# vocabulary_copies.py follows these, which are too long to be sites.
_COPIES = ("id_to_text", "vocab", "word_weights")
_NAMES_SOMETHING_ELSE = re.compile(
    r"(?:path|file|dir|modules?|pattern|regex|name|class|type|url|parameters)s?$|^modules_"
)
_MAY_HOLD_MARKER = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]")


class Site(NamedTuple):
    """One id or name inside the member at `key`."""

    key: Path
    path: Path
    token: int | str
    # What leaves when the token is removed. None where the model relies on it.
    entry: Path | None = None
    # `token` is the last step of `path`, or a text that may hold several tokens.
    form: Literal["value", "key", "text"] = "value"
    # The token that the file itself pairs with this id.
    meant: str | None = None
    # The model's code looks for this very name.
    is_fixed: bool = False


def spelt(path: Path) -> str:
    return ".".join(map(str, path))


def model_type_of(config: Any) -> str:
    written = config.get("model_type") if isinstance(config, dict) else None
    return written if isinstance(written, str) else ""


def generates_codes(config: Json) -> bool:
    return model_type_of(config) in _GENERATE_CODES


def is_of_other_vocabulary(name: str) -> bool:
    """Whether a section or a tensor is named for a part such as a vision tower."""
    return _OTHER_VOCABULARY.search(name) is not None


def is_module_of_other_vocabulary(name: str) -> bool:
    """By a module's dotted path. A language model is the tokenizer's, whatever it lies inside."""
    return is_of_other_vocabulary(name.partition("language_model")[2] or name)


def _has_other_vocabulary(parent: Json, key: str, inherited: bool) -> bool:
    if (known := _SECTIONS_BY_MODEL.get(model_type_of(parent), {}).get(key)) is not None:
        return known
    if key in ("text_config", "text_encoder", "encoder_config"):
        # A talker has a text_config, and a vision tower an encoder_config, for its own vocabulary.
        return inherited and not generates_codes(parent)
    if key == "encoder" and isinstance(decoder := parent.get("decoder"), dict):
        encoder = text if isinstance(text := parent[key].get("text_config"), dict) else parent[key]
        return bool(encoder.get("vocab_size") != decoder.get("vocab_size"))
    return inherited or is_of_other_vocabulary(key)


def _is_copy(section: Json, key: str) -> bool:
    return key in _COPIES and (key != "vocab" or "word_weights" in section)


def sections(value: Json, path: Path = (), is_other: bool = False) -> Iterator[tuple[Path, Json, bool]]:
    """Each object of a config, and whether its ids belong to another vocabulary than the tokenizer's."""
    # ESMFold reads residues' numbers, and its config describes the language model inside it.
    is_other = is_other or generates_codes(value) or value.get("is_folding_model") is True
    yield path, value, is_other
    for key, item in value.items():
        if key in _NO_TOKENS or key in _SHAPES or _is_copy(value, key) or len(path) > 12:
            continue
        if isinstance(item, dict):
            yield from sections(item, (*path, key), _has_other_vocabulary(value, key, is_other))
        elif isinstance(item, list):
            for index, each in enumerate(item):
                if isinstance(each, dict):
                    yield from sections(each, (*path, key, index), is_other)


def shape_of(key: str, value: Any) -> Shape | None:
    if key in _SHAPES:
        return _SHAPES[key]
    if isinstance(value, str) and (key.endswith("_token") or (key in ("src_lang", "tgt_lang") and "_" in value)):
        return "name"
    if _ID_KEY.fullmatch(key):
        return "ids"
    if isinstance(value, list) and key.endswith("_tokens"):
        return "listed texts"
    is_text = isinstance(value, str | list) and key not in _NO_TOKENS and not _NAMES_SOMETHING_ELSE.search(key)
    return "texts" if is_text else None


def members(value: Json) -> Iterator[tuple[Path, Any, Shape]]:
    own = _SHAPES_BY_MODEL.get(model_type_of(value), {})
    for path, section, is_other in sections(value):
        for key, item in section.items():
            is_ours = (not is_other or _MEDIA_KEY.match(key)) and not _is_copy(section, key)
            if shape := own.get(key, shape_of(key, item) if is_ours else None):
                yield (*path, key), item, shape


def _leaves(value: Any, path: Path, kind: type, depth: int = 4) -> Iterator[tuple[Path, Any]]:
    if type(value) is kind:
        yield path, value
    elif depth and (isinstance(value, list) or (isinstance(value, dict) and kind is int)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, step), kind, depth - 1)


def misspelt_ids(value: Any, shape: Shape) -> list[Any]:
    """Those that are written as 5.0 or "5", and so are no sites."""
    if shape not in ("ids", "listed ids", "phrases", "forced", "table", "vocabulary"):
        return []
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [each for item in items if type(item) is not int for each in misspelt_ids(item, shape)]
    return [value] if isinstance(value, float) or (isinstance(value, str) and value.strip().isdecimal()) else []


def sites_in(key: Path, value: Any, shape: Shape) -> Iterator[Site]:
    if shape == "name":
        yield Site(key, key, value)
    elif shape == "listed names":
        yield from (Site(key, path, name, path) for path, name in _leaves(value, key, str))
    elif shape == "prompts":
        prompts = value.items() if isinstance(value, dict) else ()
        yield from (Site(key, (*key, name), text, form="text") for name, text in prompts if isinstance(text, str))
    elif shape in ("texts", "listed texts"):
        for path, text in _leaves(value, key, str):
            if shape == "listed texts" or _MAY_HOLD_MARKER.search(text):
                yield Site(key, path, text, path if shape == "listed texts" else None, "text")
    else:
        for path, token_id in _leaves(value, key, int):
            yield from _id_sites(key, path, token_id, shape)


def is_read_by_name(name: str) -> bool:
    """Whether the code of Chameleon or Emu3 looks for this name in `vocabulary_map`."""
    return name in ("<image>", "<|extra_200|>") or name.startswith(("IMGIMG", "<|visual token"))


def _is_in_other_table(path: Path) -> bool:
    """`trainable_token_indices` may have a list for each module."""
    module = path[1] if path[0] == "trainable_token_indices" and len(path) > 2 else None
    return isinstance(module, str) and bool(_OTHER_TABLE.search(module) or is_module_of_other_vocabulary(module))


def _id_sites(key: Path, path: Path, token_id: int, shape: Shape) -> Iterator[Site]:
    inner = path[len(key) :]
    if shape == "table" and len(inner) == 1 and isinstance(inner[0], str):
        meant = _TABLE_TOKENS[key[-1]].format(inner[0])
        yield Site(key, path, token_id, meant=meant)
        if meant == inner[0]:
            yield Site(key, path, meant, form="key")
    elif shape == "vocabulary" and len(inner) == 1 and isinstance(name := inner[0], str):
        entry = None if is_read_by_name(name) else path
        yield from (Site(key, path, token_id, entry), Site(key, path, name, entry, "key", is_fixed=entry is None))
    elif _is_in_other_table(path):
        return
    elif shape == "ids" or (shape == "forced" and inner[1:] == (1,)):  # A row is a position and an id.
        yield Site(key, path, token_id)
    elif shape in ("listed ids", "phrases") or (shape == "biases" and inner[1:2] == (0,)):  # Ids, and their bias.
        yield Site(key, path, token_id, path[: len(key) + 1])


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every value that is no object or list."""
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))
    else:
        yield path, value


def possible_ids(config: Any, tokens: Mapping[str, AddedToken]) -> Iterator[tuple[Path, int]]:
    """Each number under a key that reads like a token's id, whether or not the editor knows that key."""
    own = _SHAPES_BY_MODEL.get(model_type_of(config), {})
    for path, value in leaves(config):
        if not path or own.get(path[-1], "ids") is None or path[0] == "word_weights" or _is_in_other_table(path):
            continue
        is_whole = type(value) is int or (isinstance(value, float) and value.is_integer())
        if is_whole or (isinstance(value, str) and value.isdecimal() and len(value) < 12):
            is_paired = path[-1] in tokens and tokens[path[-1]].id == int(value)
            if is_paired or _may_hold_id(path):
                yield path, int(value)


def _may_hold_id(path: Path) -> bool:
    keys = [step for step in path if isinstance(step, str)]
    if _SHAPES.get(keys[-1]) == "forced" and path[-1] == 0:  # A position.
        return False
    # Alone, such a number is how many tokens there are.
    is_listed = isinstance(path[-1], int) and (keys[-1].endswith("_tokens") or _SHAPES.get(keys[-1]) == "listed ids")
    if not (is_listed or any(_ID_KEY.fullmatch(key) or _MAY_BE_ID_KEY.fullmatch(key) for key in keys[-2:])):
        return False
    is_other = any(map(is_of_other_vocabulary, keys[:-1])) or any(map(_NO_TEXT_ID.search, keys[-2:]))
    return bool(_MEDIA_KEY.match(keys[-1]) and "token" in keys[-1]) or not is_other
