"""The records that the child answers with. The parent validates each reply against them."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

PROCESSOR = "the processor"
# A counted word is a string with one character for each of its ids, from this one on. None of those is whitespace.
FIRST_SYMBOL = 0x10000
# The place of a passage that a template did not write.
DROPPED = -1
# The kind of passage that ends a chat's last answer.
LAST_WORDS = "last words"


def are_letters(text: str) -> bool:
    return text.isalpha() or all(unicodedata.category(character)[0] in "LM" for character in text)


class LoadedToken(NamedTuple):
    id: int
    content: str
    single_word: bool
    lstrip: bool
    rstrip: bool
    normalized: bool
    special: bool


@dataclass(frozen=True)
class TokenGroup:
    """Added tokens that share their flags. A record for each of 100,000 would be slow to make, send and check."""

    flag_values: tuple[bool, ...]
    ids: dict[str, int]


@dataclass(frozen=True)
class Failure:
    """An exception in the child, by the name of its type."""

    kind: str
    message: str


@dataclass(frozen=True)
class Report:
    """What a loader made of a folder. `ids` are those of the entries that the parent asked about."""

    groups: list[TokenGroup]
    roles: dict[str, str] | None
    ids: dict[str, int | None]
    has_backend: bool


@dataclass(frozen=True)
class PackedEncoding:
    """Parsing objects for each token of a long text would hold up the parent's window.

    `places` index `pieces`, and `offsets` are starts and ends in turn. Both are 32-bit numbers in hexadecimal.
    """

    ids: list[int | None]
    sequences: list[int | None]
    pieces: list[str]
    places: str
    offsets: str
    decoded: str
    decoded_without_special: str


@dataclass(frozen=True)
class StageOutput:
    """What one stage of the pipeline makes of a text: its `pieces`, and the type and the pieces of each step."""

    name: str
    pieces: list[str]
    steps: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Rendered:
    """A chat template's output or its error. `broken` is false where it only declined the conversation.

    `trained` has the start and end of each stretch that {% generation %} marks.
    """

    text: str = ""
    error: str | None = None
    line: int | None = None
    broken: bool = False
    syntax: bool = False
    trained: list[tuple[int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class ModelPart:
    """How one of the model's configs, or its processor, fared. It is `skipped` where trying proves nothing.

    `token_ids` are those that a loaded processor will write, by the config's key for each.
    """

    name: str
    outcome: Literal["loaded", "failed", "skipped"]
    cause: str = ""
    class_name: str = ""
    token_ids: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    """How a changed copy of a folder fared. `ids` are those that its tokenizer gave some texts."""

    error: str | None = None
    ids: list[list[int]] = field(default_factory=list)

    @property
    def loads(self) -> bool:
        return self.error is None


@dataclass(frozen=True)
class LibraryFormat:
    """What one version of tokenizers can read. `types` are those of each stage.

    It may read a folder's stage whatever type that names, since it knows some steps by their keys alone.
    """

    version: str
    types: dict[str, list[str]]
    stages_read: list[str]
    reads_merges_as_pairs: bool


@dataclass
class TokenUse:
    """What an added token does for a text. `inside` counts its matches inside other words, such as `example`."""

    uses: int = 0
    saved: int = 0
    inside: int = 0
    example: str = ""


@dataclass(frozen=True)
class Counted:
    """The `words` of some texts as symbols, the use of each added token, and the commonest `unknown` stretches.

    `ids` are those of each text, if they were asked for.
    """

    words: dict[str, int]
    added: dict[str, TokenUse]
    unknown: dict[str, int]
    unknown_tokens: int
    ids: list[list[int]]


@dataclass(frozen=True)
class Trained:
    """Merges of symbols in their order, and how often each is applied in each of the counts that were given."""

    merges: list[tuple[str, str]]
    uses: list[list[int]]


@dataclass(frozen=True)
class Words:
    """How often a pipeline gives each word to the model, and how many added tokens it finds between them."""

    counts: dict[str, int]
    added: int


@dataclass(frozen=True)
class LearntVocabulary:
    """`entries` are in the order that they are wanted, each a name, a merge's two parts, or a name with its score.

    `tokens` are those that some words take, by how many entries there are. `least` are needed to spell the corpus.
    """

    entries: list[str | tuple[str, str] | tuple[str, float]]
    size: int
    least: int
    tokens: dict[int, int]


class SampleFacts(NamedTuple):
    """Of one sequence, in tokens. `marked` are the stretches in the template's mask, or None without offsets.

    `prompt` is the length of its prompt when that is encoded alone, and how much of that starts the whole too. `ends`
    has the last token of each passage that was asked about. `unknown` is the first text that became the unknown token.
    """

    length: int
    marked: list[tuple[int, int]] | None = None
    prompt: tuple[int, int] | None = None
    ends: list[int] = []  # noqa: RUF012
    unknown: str = ""
    error: str = ""


@dataclass(frozen=True)
class EncodedSamples:
    """`ids` are those of all the samples in turn, as 32-bit numbers in hexadecimal."""

    ids: str
    facts: list[SampleFacts]
