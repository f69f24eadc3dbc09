"""The primitive changes that every edit breaks down into, and that every format applies to itself."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .references import TokenQuery
from .token import AddedToken, Flags
from .vocabulary import Merge, merge_names

Side = Literal["start", "end"]


class Change:
    """A format matches on the kinds that concern it, and lets the others pass."""


@dataclass(frozen=True)
class Add(Change):
    """Write tokens that a file lacks. With `overwrite`, also correct, de-duplicate and sort its entries."""

    tokens: Sequence[AddedToken]
    base: Container[str]
    overwrite: bool = False


@dataclass(frozen=True)
class Drop(Change):
    contents: Collection[str]


@dataclass(frozen=True)
class Rename(Change):
    """Rename all at once. In a text, the longer of `all_tokens` that hold an old name are left alone."""

    names: Mapping[str, str]
    all_tokens: Collection[str] = ()


@dataclass(frozen=True)
class Release(Change):
    """These tokens are no more, and their ids may come to mean others. They leave every list."""

    query: TokenQuery


@dataclass(frozen=True)
class SetFlags(Change):
    contents: Collection[str]
    flags: Flags


@dataclass(frozen=True)
class MoveIds(Change):
    """Point references at tokens' new ids."""

    ids: Mapping[int, int]


@dataclass(frozen=True)
class AppendEntries(Change):
    """`ids` is the whole base vocabulary afterwards, in id order, and `merges` are the new ones.

    It holds the `added` tokens too: loaders would otherwise number those after the new entries.
    """

    ids: Mapping[str, int]
    merges: Sequence[tuple[str, str]]
    added: Container[str]


@dataclass(frozen=True)
class DropEntries(Change):
    """Delete base entries and the merges that have a `gone` part or result. `moved` has the others' new ids."""

    gone: Container[str]
    moved: Mapping[int, int]
    prefix: str

    def kept_ids(self, ids: Mapping[str, int]) -> dict[str, int]:
        return {name: self.moved.get(index, index) for name, index in ids.items() if name not in self.gone}

    def keeps(self, merge: Merge) -> bool:
        return not any(name in self.gone for name in merge_names(merge, self.prefix))


@dataclass(frozen=True)
class DropMerges(Change):
    """Delete the merges that make an entry, which stays."""

    result: str
    prefix: str

    def keeps(self, merge: Merge) -> bool:
        return merge_names(merge, self.prefix)[-1] != self.result


@dataclass(frozen=True)
class PlaceEntries(Change):
    """`ids` is the whole base vocabulary afterwards, in id order, and `moved` the names that had another id."""

    ids: Mapping[str, int]
    moved: Container[str]


@dataclass(frozen=True)
class ReplaceEntries(Change):
    """`ids` is the whole base vocabulary afterwards, in id order, with all its `merges`.

    Those of its entries that were `learnt` have a score, which for BPE falls with the rank. The others stay.
    """

    ids: Mapping[str, int]
    merges: Sequence[tuple[str, str]]
    learnt: Mapping[str, float]


@dataclass(frozen=True)
class SetRole(Change):
    """`frames` is the side of a sequence at which the post-processor adds this role's token.

    With `keeps_ids`, the model's configs keep the id that they have.
    """

    role: str
    token: AddedToken | None
    old_content: str | None = None
    old_id: int | None = None
    frames: Side | None = None
    keeps_ids: bool = False


@dataclass(frozen=True)
class SetListed(Change):
    """Replace the list of additional special tokens."""

    contents: Sequence[str]


@dataclass(frozen=True)
class SetSetting(Change):
    """Follow a setting of tokenizer_config.json, in a file that has one of its own for the same thing."""

    key: str
    value: Any


@dataclass(frozen=True)
class SetTemplate(Change):
    """The processor's template follows only if it is a copy of `replaces`."""

    name: str
    text: str
    replaces: str | None = None


@dataclass(frozen=True)
class DropTemplate(Change):
    name: str
    replaces: str | None = None


@dataclass(frozen=True)
class ChangeStops(Change):
    """For a file that holds stop ids of its own: add these, or with `unset` take them off."""

    ids: Sequence[int]
    unset: bool
