"""An added token and its flags."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from .. import limits
from ..errors import RefusedError

FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
Flags = Mapping[str, bool]

# In the order of the window's columns.
FLAG_HEADERS = {
    "special": "special",
    "normalized": "norm.",
    "lstrip": "lstrip",
    "rstrip": "rstrip",
    "single_word": "word",
}
FLAG_HELP = {
    "special": "A control token: dropped when decoding with skip_special_tokens.\nExample: “Hi</s>” decodes as “Hi”.",
    "normalized": "Matched after the normalizer has run, not in the raw text.\n"
    "Example: with lower-casing, [ent] also matches “[ENT]”.",
    "lstrip": "Swallows the whitespace before it.\nExample: in “a <mask>”, the space goes with <mask>.",
    "rstrip": "Swallows the whitespace after it, newlines included.\n"
    "Example: in “<|end|> a”, the space never reaches the model.",
    "single_word": "Matches only as a whole word.\nExample: “ing” matches in “an ing” but not in “thing”.",
}


@dataclass(frozen=True, slots=True, config=ConfigDict(strict=True))
class AddedToken:
    """One row of the added-token table."""

    id: Annotated[int, Field(ge=0, le=limits.LARGEST_ID)]
    content: Annotated[str, Field(max_length=limits.TOKEN_CHARACTERS)]
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = True
    special: bool = False

    @property
    def flag_values(self) -> tuple[bool, ...]:
        return (self.single_word, self.lstrip, self.rstrip, self.normalized, self.special)

    @property
    def flags(self) -> dict[str, bool]:
        return dict(zip(FLAGS, self.flag_values, strict=True))

    def as_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "content": self.content,
            "single_word": self.single_word,
            "lstrip": self.lstrip,
            "rstrip": self.rstrip,
            "normalized": self.normalized,
            "special": self.special,
        }


class NewToken(NamedTuple):
    """A token that has no id yet, with the flags that were asked for."""

    content: str
    flags: Flags


def short_flags(flags: Flags) -> str:
    """Those that are on, by their columns' headers."""
    return ", ".join(short for flag, short in FLAG_HEADERS.items() if flags.get(flag))


def make_token(token_id: Any, content: Any, flags: Mapping[str, Any]) -> AddedToken:
    """Fill in missing flags as the loaders do: a special token is not normalized."""
    get = flags.get
    special = get("special", False)
    return AddedToken(
        token_id,
        content,
        get("single_word", False),
        get("lstrip", False),
        get("rstrip", False),
        get("normalized", not special),
        special,
    )


def with_loader_defaults(flags: Flags) -> dict[str, bool]:
    """With the two flags spelt out that `add` would otherwise choose for a word."""
    return {"single_word": False, "normalized": not flags.get("special"), **flags}


def check_content(content: str) -> None:
    if not content:
        raise RefusedError("A token cannot be empty: loaders drop it and shift every later id.")
    if len(content) > limits.TOKEN_CHARACTERS:
        raise RefusedError(f"A token has {len(content):,} characters; the limit is {limits.TOKEN_CHARACTERS:,}.")
    check_text(content)


def check_text(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        code = ord(text[error.start])
        raise RefusedError(f"U+{code:04X} is a lone surrogate, which no tokenizer accepts.") from None
