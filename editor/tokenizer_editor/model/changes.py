"""The primitive changes that every edit breaks down into, and that every format applies to itself."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from .token import AddedToken, Flags

Side = Literal["start", "end"]


@dataclass(frozen=True)
class Add:
    """Write tokens that a file lacks. With `overwrite`, also correct, de-duplicate and sort its entries."""

    tokens: Sequence[AddedToken]
    base: Container[str]
    overwrite: bool = False


@dataclass(frozen=True)
class Drop:
    contents: Collection[str]


@dataclass(frozen=True)
class Rename:
    """Rename all at once. `in_template` does it to a chat template's text."""

    names: Mapping[str, str]
    in_template: Callable[[str], str]


@dataclass(frozen=True)
class SetFlags:
    contents: Collection[str]
    flags: Flags


@dataclass(frozen=True)
class MoveIds:
    """Point references at tokens' new ids."""

    ids: Mapping[int, int]


@dataclass(frozen=True)
class SetRole:
    """`frames` is the side of a sequence at which the post-processor adds this role's token."""

    role: str
    token: AddedToken | None
    old_content: str | None = None
    old_id: int | None = None
    frames: Side | None = None


@dataclass(frozen=True)
class SetListed:
    """Replace the list of additional special tokens."""

    contents: Sequence[str]


@dataclass(frozen=True)
class SetTemplate:
    name: str
    text: str


@dataclass(frozen=True)
class DropTemplate:
    name: str


Change = Add | Drop | Rename | SetFlags | MoveIds | SetRole | SetListed | SetTemplate | DropTemplate
