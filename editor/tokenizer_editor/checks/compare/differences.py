"""How two tokenizers differ in their tokens, roles and settings."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from ...core.schema.roles import role_label
from ...core.schema.token import FLAGS
from ...core.snapshot.snapshot import Snapshot
from .settings import SettingChange, setting_changes


@dataclass(frozen=True)
class Entry:
    id: int
    content: str


@dataclass(frozen=True)
class Renamed(Entry):
    old: str
    new: str


@dataclass(frozen=True)
class Moved(Entry):
    old: int
    new: int


@dataclass(frozen=True)
class FlagChange(Entry):
    flag: str
    old: bool
    new: bool


@dataclass(frozen=True)
class RoleChange:
    role: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Difference:
    """From A to B. Base entries count as well as added tokens, since an id's meaning is what a model learnt.

    `entries` are the names among these that neither side has as an added token, and which may be `byte_level`.
    `kept` are those that both sides have, but only one as an added token.
    """

    added: list[Entry]
    removed: list[Entry]
    renamed: list[Renamed]
    moved: list[Moved]
    flags: list[FlagChange]
    roles: list[RoleChange]
    settings: list[SettingChange]
    entries: Container[str] = frozenset()
    byte_level: bool = False
    kept: Container[str] = frozenset()

    @property
    def _lists(self) -> dict[str, list[Any]]:
        return {name: items for name, items in vars(self).items() if isinstance(items, list)}

    def as_dict(self) -> dict[str, list[dict[str, Any]]]:
        parts = {name: [dict(vars(item)) for item in items] for name, items in self._lists.items()}
        return parts | {"settings": [item.as_dict() for item in self.settings]}

    def __bool__(self) -> bool:
        return any(self._lists.values())


def in_like_terms(a: Snapshot, b: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Beside a GGUF, a folder is spelt as the GGUF that it should have become."""
    return b.in_own_terms(a), a.in_own_terms(b)


def compare(a: Snapshot, b: Snapshot) -> Difference:
    a, b = in_like_terms(a, b)
    with_base = bool(a.vocabulary and b.vocabulary and a.vocabulary is not b.vocabulary and a.base_ids != b.base_ids)
    old, new = _ids(a, with_base), _ids(b, with_base)
    gone = {i: name for name, i in old.items() if name not in new and b.id_of(name) is None}
    came = {i: name for name, i in new.items() if name not in old and a.id_of(name) is None}
    renamed = [Renamed(i, came[i], gone[i], came[i]) for i in sorted(gone.keys() & came.keys())]
    added_tokens = a.table.by_content.keys() | b.table.by_content.keys() if with_base else set()
    id_in_a = old.get if with_base else a.id_of
    moved = [Moved(i, name, was, i) for name, i in new.items() if (was := id_in_a(name)) is not None and was != i]
    promoted, demoted = _base_entries_in(a, b), _base_entries_in(b, a)
    return Difference(
        _entries({name for i, name in came.items() if i not in gone} | promoted, new),
        _entries({name for i, name in gone.items() if i not in came} | demoted, old),
        renamed,
        sorted(moved, key=attrgetter("id")),
        flag_changes(a, b, {item.new: item.old for item in renamed}),
        role_changes(a, b),
        setting_changes(a, b),
        (old.keys() | new.keys()) - added_tokens if with_base else frozenset(),
        a.is_byte_level and b.is_byte_level,
        promoted | demoted,
    )


def not_compared(a: Snapshot, b: Snapshot) -> str:
    """Said beside a comparison, which would otherwise read as an all-clear."""
    is_partial = (a.vocabulary is None) != (b.vocabulary is None)
    return "One side has no vocabulary, so base entries and merges were not compared." if is_partial else ""


def _ids(snapshot: Snapshot, with_base: bool) -> dict[str, int]:
    return {
        **(snapshot.base_ids if with_base else {}),
        **{name: t.id for name, t in snapshot.table.by_content.items()},
    }


def _base_entries_in(one: Snapshot, other: Snapshot) -> set[str]:
    """The other side's added tokens that this one has only as base entries."""
    return {name for name in other.table.by_content if name not in one.table.by_content and name in one.base_ids}


def _entries(names: set[str], ids: Mapping[str, int]) -> list[Entry]:
    return [Entry(ids[name], name) for name in sorted(names, key=ids.__getitem__)]


def flag_changes(a: Snapshot, b: Snapshot, former_names: Mapping[str, str]) -> list[FlagChange]:
    return [
        FlagChange(token.id, name, flag, was, now)
        for name, token in b.table.by_content.items()
        if (before := a.table.by_content.get(former_names.get(name, name))) and before.flag_values != token.flag_values
        for flag, was, now in zip(FLAGS, before.flag_values, token.flag_values, strict=True)
        if was != now
    ]


def role_changes(a: Snapshot, b: Snapshot) -> list[RoleChange]:
    return [
        RoleChange(role_label(role), a.roles.get(role), b.roles.get(role))
        for role in dict.fromkeys([*a.roles, *b.roles])
        if a.roles.get(role) != b.roles.get(role)
    ]
