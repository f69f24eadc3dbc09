"""The settings that the editor understands, and their valid values."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ..errors import RefusedError

# What transformers writes for "no limit", and the value above which it treats any number so.
NO_LIMIT = int(1e30)
UNLIMITED_FROM = int(1e20)

_Count = Annotated[int, Field(ge=0, lt=2**32)]
_Length = Annotated[int, Field(ge=1, lt=2**32)]


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class Truncation(_Shape):
    direction: Literal["Right", "Left"] = "Right"
    max_length: _Length
    strategy: Literal["LongestFirst", "OnlyFirst", "OnlySecond"] = "LongestFirst"
    stride: _Count = 0


class _Fixed(_Shape):
    Fixed: _Length


class Padding(_Shape):
    strategy: Literal["BatchLongest"] | _Fixed = "BatchLongest"
    direction: Literal["Right", "Left"] = "Right"
    pad_to_multiple_of: _Length | None = None
    pad_id: _Count
    pad_type_id: _Count = 0
    pad_token: str


@dataclass(frozen=True)
class Setting:
    shape: Any
    expects: str
    help: str
    choices: tuple[Any, ...] = ()


def _switch(text: str) -> Setting:
    return Setting(bool, "true or false", text, (True, False))


def _side(text: str) -> Setting:
    return Setting(Literal["right", "left"], '"right" or "left"', text, ("right", "left"))


SETTINGS = {
    "tokenizer_class": Setting(
        Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")],
        "a class name",
        "The transformers class that loads this folder.\n"
        "Example: PreTrainedTokenizerFast uses tokenizer.json exactly as written.",
    ),
    "model_max_length": Setting(
        Annotated[int, Field(ge=1)] | Annotated[float, Field(ge=UNLIMITED_FROM, allow_inf_nan=False)],
        "a whole number from 1",
        "Where truncation=True cuts when no length is given.\nExample: 512 for BERT.",
    ),
    "padding_side": _side("Where padding goes.\nExample: left, for batched generation with a decoder."),
    "truncation_side": _side("Which end is cut from a long text.\nExample: left keeps the end of a chat."),
    "add_bos_token": _switch("Start every encoding with the bos token.\nExample: “Hi” becomes <s> Hi."),
    "add_eos_token": _switch("End every encoding with the eos token.\nExample: “Hi” becomes Hi </s>."),
    "add_prefix_space": _switch("Treat the first word as if a space came before it.\nExample: “Hi” becomes ĠHi."),
    "clean_up_tokenization_spaces": _switch(
        "Remove spaces before punctuation when decoding.\nExample: “cd ./x” becomes “cd./x”."
    ),
    "do_lower_case": _switch("Lower-case text before splitting it.\nExample: “Paris” becomes “paris”."),
    "split_special_tokens": _switch(
        "Treat special tokens in the input as ordinary text.\nExample: “</s>” becomes <, /, s, >."
    ),
    "legacy": _switch(
        "SentencePiece classes: put a space marker after every special token.\n"
        "Example: “<s>Hi” becomes <s> ▁Hi, not <s> Hi."
    ),
    "extra_ids": Setting(
        Annotated[int, Field(ge=0, le=1_000_000)],
        "a whole number from 0 to 1,000,000",
        "How many <extra_id_N> there are.\nThey grow or are cut to match. Example: 100 for T5.",
    ),
    "offset": Setting(
        Annotated[int, Field(ge=0, le=1_000_000)],
        "a whole number from 0 to 1,000,000",
        "How many mask and <unk_N> tokens come before the pieces.\nExample: 103.",
    ),
    "truncation": Setting(
        Truncation,
        'an object such as {"max_length": 512}',
        "Stored in tokenizer.json: the tokenizers library cuts every text at this length.\n"
        "Example: with 128, a 300-token text gives 128 ids.",
    ),
    "padding": Setting(
        Padding,
        'an object such as {"strategy": {"Fixed": 128}}',
        "Stored in tokenizer.json: the tokenizers library pads every text.\n"
        "Example: fixed at 128, a 3-token text gives 128 ids.",
    ),
}
# The settings that BertNormalizer has too, under these names.
BERT_OPTIONS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
PIPELINE_SETTINGS = ("truncation", "padding")


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    return TypeAdapter(SETTINGS[key].shape)


def validated(key: str, value: Any) -> Any:
    """The value as it is stored, with an object's missing fields filled in. Null is always valid."""
    if key not in SETTINGS or value is None:
        return value
    try:
        checked = _adapter(key).validate_python(value, strict=True)
    except ValidationError as error:
        first = error.errors()[-1]
        if key in PIPELINE_SETTINGS and first["loc"]:
            raise RefusedError(f"{key}.{first['loc'][0]}: {first['msg']}.") from None
        raise RefusedError(f"{key} must be {SETTINGS[key].expects}.") from None
    return checked.model_dump() if isinstance(checked, BaseModel) else checked


def is_unlimited(length: Any) -> bool:
    return length is None or (isinstance(length, int | float) and length >= UNLIMITED_FROM)
