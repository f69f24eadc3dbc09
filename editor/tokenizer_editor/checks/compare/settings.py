"""How two tokenizers differ in everything but their tokens and roles."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import ne
from typing import Any

from ...core.formats import names
from ...core.formats.base import File
from ...core.formats.model_config import STOP_KEY
from ...core.formats.role_files import DECODER, LIST, ROLE_GROUPS
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.phrases import quote_some
from ...core.schema.jinja_source import DEFAULT
from ...core.schema.settings import PIPELINE_SETTINGS
from ...core.snapshot.snapshot import Snapshot
from ...core.values import same


@dataclass(frozen=True)
class SettingChange:
    """A setting of the tokenizer, a chat template, or with `file` something else that a file holds.

    Of a long list, such as the merges, it is the first item that differs, and `others` counts the rest.
    """

    name: str
    old: Any
    new: Any
    file: str | None = None
    is_template: bool = False
    others: int = 0
    # What the values mean, where they are only ids.
    remark: str = ""

    @property
    def key(self) -> str:
        if self.is_template:
            return TEMPLATE_KEY if self.name == DEFAULT else f"{TEMPLATE_KEY}.{self.name}"
        return f"{self.file}:{self.name}" if self.file else self.name

    def as_dict(self) -> dict[str, Any]:
        return {"key": self.key, "old": self.old, "new": self.new}


def own_setting_changes(a: Snapshot, b: Snapshot) -> list[SettingChange]:
    """Those of the settings and templates that can be edited."""
    templates = (replace(change, is_template=True) for change in _changes(a.templates, b.templates))
    return [*_changes(_settings(a), _settings(b)), *templates]


def setting_changes(a: Snapshot, b: Snapshot) -> list[SettingChange]:
    found = own_setting_changes(a, b)
    found += _vocabulary_changes(a, b)
    found += stop_changes(a, b)
    # The rest is compared only where both sides have the file.
    for name, one in a.files.items():
        if (other := b.files.get(name)) and other is not one and type(other) is type(one):
            found += _file_changes(one, other)
    return found


def stop_changes(a: Snapshot, b: Snapshot) -> list[SettingChange]:
    """Those that no file's own keys show, as where a stop token has made generation_config.json.

    A tokenizer that is only without its model has none.
    """
    old, new = a.stops, b.stops
    if set(old.ids) == set(new.ids):
        return []
    if not a.can("configs"):
        return [SettingChange(new.key, sorted(old.ids), sorted(new.ids), new.file, remark=_stops_named(a, b))]
    is_made = (names.GENERATION_CONFIG in a.files) != (names.GENERATION_CONFIG in b.files)
    if is_made and (a.model_config is None) == (b.model_config is None):
        return [SettingChange(STOP_KEY, old.ids, new.ids, names.GENERATION_CONFIG, remark=_stops_named(a, b))]
    return []


def _stops_named(a: Snapshot, b: Snapshot) -> str:
    def only_in(side: Snapshot, other: Snapshot) -> list[str]:
        names = map(side.name_of, sorted({*side.stops.ids} - {*other.stops.ids}))
        return [name for name in names if name and other.id_of(name) not in other.stops.ids]

    changes = (("no longer stops at", only_in(a, b)), ("now stops at", only_in(b, a)))
    return " and ".join(f"{change} {quote_some(tokens)}" for change, tokens in changes if tokens)


def _settings(snapshot: Snapshot) -> dict[str, Any]:
    hidden = {DECODER, LIST, TEMPLATE_KEY, *ROLE_GROUPS, *snapshot.written_roles}
    found = {key: value for key, value in snapshot.settings.items() if key not in hidden}
    stored = {key: snapshot.tokenizer.value.get(key) for key in PIPELINE_SETTINGS} if snapshot.tokenizer else {}
    return found | {LIST: snapshot.listed} | stored


def _changes(one: Mapping[str, Any], other: Mapping[str, Any], file: str | None = None) -> Iterator[SettingChange]:
    for name in dict.fromkeys([*one, *other]):
        if not same(one.get(name), other.get(name)):
            yield SettingChange(name, one.get(name), other.get(name), file)


def _vocabulary_changes(a: Snapshot, b: Snapshot) -> Iterator[SettingChange]:
    """What loads is compared even where the two sides keep it in different files."""
    one, other = a.vocabulary, b.vocabulary
    if one and other and {one.file, other.file} == {names.TOKENIZER, names.VOCAB_JSON}:
        yield from _list_changes(other.file, "merges", one.spelt_merges(), other.spelt_merges())


def _file_changes(one: File, other: File) -> Iterator[SettingChange]:
    old, new = one.facts_beside(other), other.facts_beside(one)
    yield from _changes(old.values, new.values, one.name)
    for name in old.lists.keys() & new.lists.keys():
        items = new.lists[name]
        if name != "merges" and len(old.entries) != len(
            new.entries
        ):  # Entries came or went, so a place means another one.
            by_entry = dict(zip(new.entries, items, strict=False))
            items = list(map(by_entry.get, old.entries, old.lists[name]))
        yield from _list_changes(one.name, name, old.lists[name], items)


def _list_changes(file: str, name: str, one: Sequence[Any], other: Sequence[Any]) -> Iterator[SettingChange]:
    if name == "merges" and len(one) != len(other):
        yield SettingChange(name, len(one), len(other), file)
    # An entry that only one side has is reported as a token.
    elif places := list(compress(itertools.count(), map(ne, one, other))):
        yield SettingChange(f"{name}[{places[0]}]", one[places[0]], other[places[0]], file, others=len(places) - 1)
