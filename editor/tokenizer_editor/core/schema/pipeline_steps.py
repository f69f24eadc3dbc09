"""A model for each type of step that tokenizers has, and checking a step against it.

A file's steps stay plain JSON. Only one that is typed or edited goes through its model, so a type that is not known
here is kept as it is.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import RefusedError
from ..phrases import quote
from ..values import Json
from .stages import SEQUENCE_KEYS, STAGES, Stage, sequence_steps, stage_label

Behavior = Literal["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
Character = Annotated[str, Field(min_length=1, max_length=1)]
Amount = Annotated[int, Field(ge=0, le=1_000_000)]
Pattern = Annotated[
    dict[Literal["String", "Regex"], Annotated[str, Field(min_length=1)]], Field(min_length=1, max_length=1)
]
# A token's name and its id.
TokenPair = Annotated[tuple[str, int], Field(strict=False)]
_ITEM = re.compile(r"(?:\$(?P<text>[AB])|(?P<token>.+?))(?::(?P<type_id>\d{1,9}))?")


def template_items(text: Any) -> Any:
    """Of a template as the library's own interface writes it, such as “[CLS] $A [SEP] $B:1 [SEP]:1”."""
    if not isinstance(text, str):
        return text
    return [
        {"Sequence" if item["text"] else "SpecialToken": {"id": item["text"] or item["token"], "type_id": type_id}}
        for item in filter(None, map(_ITEM.fullmatch, text.split()))
        for type_id in [int(item["type_id"] or 0)]
    ]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class _Item(_Part):
    id: str
    type_id: Amount = 0


class _Definition(_Part):
    id: str
    ids: list[int]
    tokens: list[str]


Template = Annotated[list[dict[Literal["Sequence", "SpecialToken"], _Item]], BeforeValidator(template_items)]


class Step(_Part):
    """Its docstring is its help."""

    # Its type in a file, where another stage's step has that name already.
    alias: ClassVar[str] = ""


class NFC(Step):
    """Joins a letter and its accent into one character."""


class NFD(Step):
    """Parts an accented character into its letter and its accent."""


class NFKC(Step):
    """As NFC, and makes plain characters of ligatures, wide letters and the like."""


class NFKD(Step):
    """As NFD, and makes plain characters of ligatures, wide letters and the like."""


class Lowercase(Step):
    """Turns all text to lower case."""


class StripAccents(Step):
    """Drops the accents that NFD or NFKD has parted from their letters."""


class Nmt(Step):
    """Drops control characters, and turns newlines and odd spaces into plain spaces."""


class ByteLevelNormalizer(Step):
    """Spells each byte as one character, without cutting the text."""

    alias = "ByteLevel"


class Precompiled(Step):
    """SentencePiece's table of replacements. It is usually NFKC, with newlines turned into spaces."""

    precompiled_charsmap: str


class Prepend(Step):
    """Puts a text in front."""

    prepend: str = "▁"


class StripNormalizer(Step):
    """Drops whitespace at the ends."""

    alias = "Strip"

    strip_left: bool = True
    strip_right: bool = True


class Replace(Step):
    """Replaces each match of a text or a regular expression. content is plain text, with no groups such as $1."""

    pattern: Pattern
    content: str


class BertNormalizer(Step):
    """Drops control characters, and sets Chinese characters apart. Unless set, strip_accents follows lowercase."""

    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


class BertPreTokenizer(Step):
    """Cuts at whitespace, which is dropped, and around punctuation."""


class Whitespace(Step):
    """Cuts between letters and other characters, and drops whitespace."""


class WhitespaceSplit(Step):
    """Cuts at whitespace, which is dropped."""


class UnicodeScripts(Step):
    """Cuts where the script changes."""


class ByteLevel(Step):
    """Maps between bytes and the characters that spell them. With use_regex, text is cut as GPT-2 cuts it."""

    add_prefix_space: bool = False
    trim_offsets: bool = True
    use_regex: bool = True


class Metaspace(Step):
    """Maps between spaces and a mark. prepend_scheme says where text starts with one, and split cuts before each."""

    replacement: Character = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True

    @model_validator(mode="before")
    @classmethod
    def _from_old_form(cls, step: Json) -> Json:
        never = {"prepend_scheme": "never"} if step.get("add_prefix_space") is False else {}
        return never | {key: value for key, value in step.items() if key not in ("add_prefix_space", "str_rep")}


class Digits(Step):
    """Sets numbers apart or, with individual_digits, each digit."""

    individual_digits: bool = False


class Punctuation(Step):
    """Cuts at punctuation. behavior says what becomes of it."""

    behavior: Behavior = "Isolated"


class Split(Step):
    """Cuts at each match of a text or a regular expression. behavior says what becomes of the match."""

    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


class CharDelimiterSplit(Step):
    """Cuts at one character, which is dropped."""

    delimiter: Character


class FixedLength(Step):
    """Cuts after every so many characters."""

    length: Annotated[int, Field(gt=0, le=1_000_000)] = 5


class TemplateProcessing(Step):
    """Puts tokens around one text, $A, or a pair, $A and $B. “:1” after an item gives it that token type."""

    single: Template = template_items("$A")
    pair: Template = template_items("$A $B:1")
    special_tokens: dict[str, _Definition] = {}

    model_config = ConfigDict(validate_default=True)


class BertProcessing(Step):
    """Puts cls before a text, and sep after it."""

    sep: TokenPair
    cls: TokenPair


class RobertaProcessing(BertProcessing):
    """Puts cls before a text and sep after it, with two seps inside a pair."""

    trim_offsets: bool = True
    add_prefix_space: bool = True


class WordPiece(Step):
    """Joins the pieces that have the prefix to their word. cleanup takes the space from before punctuation."""

    prefix: str = "##"
    cleanup: bool = True


class BPEDecoder(Step):
    """Turns the mark at a word's end into a space."""

    suffix: str = "</w>"


class ByteFallback(Step):
    """Turns entries such as <0xE3> back into their characters."""


class Fuse(Step):
    """Joins all pieces, so that later steps see one text."""


class Strip(Step):
    """Drops up to so many of one character from the start and the end of each piece."""

    content: Character = " "
    start: Amount = 0
    stop: Amount = 0


class CTC(Step):
    """Collapses repeats, drops the pad token, and turns the word delimiter into a space."""

    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


Normalizer = (
    NFC | NFKC | NFD | NFKD | Lowercase | StripAccents | Replace | StripNormalizer | Prepend | BertNormalizer | Nmt
    | ByteLevelNormalizer | Precompiled
)  # fmt: skip
PreTokenizer = (
    Digits | Punctuation | Split | Whitespace | WhitespaceSplit | ByteLevel | Metaspace | BertPreTokenizer
    | UnicodeScripts | CharDelimiterSplit | FixedLength
)  # fmt: skip
PostProcessor = TemplateProcessing | BertProcessing | RobertaProcessing | ByteLevel
Decoder = Replace | Fuse | Strip | ByteLevel | ByteFallback | Metaspace | WordPiece | BPEDecoder | CTC
STEP_TYPES: Mapping[Stage, Mapping[str, type[Step]]] = {
    stage: {kind.alias or kind.__name__: kind for kind in get_args(union)}
    for stage, union in zip(STAGES, (Normalizer, PreTokenizer, PostProcessor, Decoder), strict=True)
}


def completed(stage: Stage, value: Any, kept: Sequence[Json], id_of: Callable[[str], int | None]) -> Any:
    """A stage with every option written out, as the library needs it. Steps that are among `kept` stay as they are.

    Raises RefusedError with the step and the option at fault.
    """
    if (steps := sequence_steps(stage, value)) is not None:
        return {"type": "Sequence", SEQUENCE_KEYS[stage]: [completed(stage, step, kept, id_of) for step in steps]}
    if value in kept:
        return kept[kept.index(value)]
    step = validated_step(stage, value)
    return _with_token_ids(step, id_of) if stage == "post_processor" else step


def validated_step(stage: Stage, step: Any) -> Json:
    known, name = STEP_TYPES[stage], step.get("type") if isinstance(step, dict) else None
    if name == "Sequence":
        raise RefusedError(f"A Sequence in the {stage_label(stage)} lists its steps under “{SEQUENCE_KEYS[stage]}”.")
    if not isinstance(name, str):
        raise RefusedError(f'A step is an object with a type, such as {{"type": "{next(iter(known))}"}}.')
    if name not in known:
        by_case = {each.lower(): each for each in known}
        close = get_close_matches(name.lower(), by_case, 1, 0.8)
        hint = f"Did you mean {by_case[close[0]]}?" if close else f"It can have {', '.join(known)}."
        raise RefusedError(f"A {stage_label(stage)} has no step {quote(name)}. {hint}")
    try:
        model = known[name].model_validate({key: value for key, value in step.items() if key != "type"})
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0])
        if option not in known[name].model_fields:
            options = ", ".join(known[name].model_fields) or "none"
            raise RefusedError(f"{name} has no option {quote(option)}. It has {options}.") from None
        if option == "pattern":
            raise RefusedError(
                f'{name} needs a pattern that is not empty: {{"String": …}} or {{"Regex": …}}.'
            ) from None
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        raise RefusedError(f"{name}, {place}: {first['msg'][:1].lower()}{first['msg'][1:]}.") from None
    return {"type": name, **model.model_dump(mode="json")}


def _with_token_ids(step: Json, id_of: Callable[[str], int | None]) -> Json:
    """The library never checks a post-processor's ids, and would emit any."""

    def checked(name: str, written: int | None = None) -> int:
        if (token_id := id_of(name)) is None:
            raise RefusedError(f"The post-processor would add {quote(name)}, which is no token. Add that first.")
        if written not in (None, token_id):
            raise RefusedError(f"{quote(name)} is id {token_id}, not {written}.")
        return token_id

    if step["type"] != "TemplateProcessing":
        return step | {key: [step[key][0], checked(*step[key])] for key in ("sep", "cls") if key in step}
    for key, texts in (("single", {"A"}), ("pair", {"A", "B"})):
        if {item["Sequence"]["id"] for item in step[key] if "Sequence" in item} != texts:
            raise RefusedError(f"The template “{key}” must hold {' and '.join(f'${each}' for each in sorted(texts))}.")
    used = dict.fromkeys(each["SpecialToken"]["id"] for each in step["single"] + step["pair"] if "SpecialToken" in each)
    defined = {name: each for name, each in step["special_tokens"].items() if name in used}
    for name, each in defined.items():
        if len(each["ids"]) != len(each["tokens"]):
            raise RefusedError(f"{quote(name)} needs one id for each of its tokens.")
        list(map(checked, each["tokens"], each["ids"]))
    new = {name: {"id": name, "ids": [checked(name)], "tokens": [name]} for name in used if name not in defined}
    return step | {"special_tokens": defined | new}
