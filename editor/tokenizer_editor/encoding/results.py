"""What is asked of a loader, and what it answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..core import limits
from ..core.errors import RefusedError
from ..core.schema.token import check_text


@dataclass(frozen=True)
class Query:
    text: str
    pair: str | None = None
    special_tokens: bool = True
    pad_truncate: bool = False
    decode_at_most: int | None = None

    def check(self) -> None:
        if not isinstance(self.text, str) or not isinstance(self.pair, str | None):
            raise RefusedError("A text to encode must be one string.")
        if (size := len(self.text) + len(self.pair or "")) > limits.PREVIEW_CHARACTERS:
            raise RefusedError(f"The text has {size:,} characters; the limit is {limits.PREVIEW_CHARACTERS:,}.")
        check_text(self.text + (self.pair or ""))


@dataclass(frozen=True)
class Offsets(Sequence[tuple[int, int]]):
    """Each token's start and end. A long text has too many to keep an object for each."""

    starts: Sequence[int]
    ends: Sequence[int]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, token: Any) -> Any:
        return self.starts[token], self.ends[token]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts, self.ends, strict=True)


@dataclass(frozen=True)
class Encoding:
    """Offsets count code points. An id is None where there is no vocabulary to tell it."""

    loader: str
    ids: list[int | None]
    tokens: list[str]
    offsets: Sequence[Sequence[int]]
    decoded: str
    decoded_without_special: str
    # Which text of a pair each token came from; None for added special tokens and padding.
    sequences: list[int | None]

    def in_plain_lists(self) -> Self:
        return replace(self, offsets=list(map(list, self.offsets)))
