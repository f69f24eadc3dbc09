"""Copy-on-write updates of parsed JSON. What is unchanged keeps its identity."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..values import ABSENT, Json, same


def with_key(members: Json, key: str, value: Any) -> Json:
    """Set a key, or delete it with ABSENT. A new key goes where a sorted object would have it."""
    if same(members.get(key, ABSENT), value):
        return members
    if value is ABSENT:
        return {name: item for name, item in members.items() if name != key}
    if key not in members and is_sorted(members):
        return dict(sorted([*members.items(), (key, value)], key=lambda member: member[0]))
    return {**members, key: value}


def with_present(members: Json, values: Mapping[str, Any]) -> Json:
    """Set those of the keys that the object already has."""
    for key, value in values.items():
        if key in members:
            members = with_key(members, key, value)
    return members


def with_path(members: Any, path: Sequence[Any], value: Any) -> Any:
    head, *rest = path
    value = with_path(members[head], rest, value) if rest else value
    return with_key(members, head, value) if isinstance(members, dict) else rewritten(members, {(head,): value})


def is_sorted(members: Json) -> bool:
    return all(one <= other for one, other in pairwise(members))


def with_renamed_keys(members: Json, names: Mapping[str, str]) -> Json:
    if not any(old in members for old in names):
        return members
    return {names.get(key, key): value for key, value in members.items()}


def map_items(items: list[Any], change: Callable[[Any], Any]) -> list[Any]:
    changed = [change(item) for item in items]
    return items if all(a is b for a, b in zip(items, changed, strict=True)) else changed


def map_values(members: Json, change: Callable[[str, Any], Any]) -> Json:
    changed = {key: change(key, value) for key, value in members.items()}
    return members if all(changed[key] is value for key, value in members.items()) else changed


def map_objects(value: Any, change: Callable[[Json], Json]) -> Any:
    """Apply `change` to every object in a small tree, innermost first."""
    if isinstance(value, list):
        return map_items(value, lambda item: map_objects(item, change))
    if isinstance(value, dict):
        return change(map_values(value, lambda _, item: map_objects(item, change)))
    return value


def find_typed(value: Any, *types: str) -> list[Json]:
    """The pipeline steps of the given types, however deep in Sequences."""
    found: list[Json] = []

    def collect(step: Json) -> Json:
        if step.get("type") in types:
            found.append(step)
        return step

    map_objects(value, collect)
    return found


def in_id_order(ids: Mapping[str, int]) -> Json:
    return dict(sorted(ids.items(), key=lambda entry: entry[1]))


class NewKey(NamedTuple):
    """Among `rewritten`'s edits: the member gets this name, and keeps its place and value."""

    name: str


def rewritten(value: Any, edits: Mapping[tuple[Any, ...], Any]) -> Any:
    """Put new values at paths that exist, through objects and lists alike. ABSENT deletes."""
    if () in edits:
        return edits[()]
    inner: dict[Any, dict[tuple[Any, ...], Any]] = {}
    for (step, *rest), new in edits.items():
        inner.setdefault(step, {})[tuple(rest)] = new
    items = value.items() if isinstance(value, dict) else enumerate(value)
    changed = [(step, old, rewritten(old, inner[step]) if step in inner else old) for step, old in items]
    if all(same(old, new) for _, old, new in changed):
        return value
    kept = [(new.name, old) if isinstance(new, NewKey) else (step, new) for step, old, new in changed]
    kept = [(step, item) for step, item in kept if item is not ABSENT]
    return dict(kept) if isinstance(value, dict) else [item for _, item in kept]


def merged(base: Any, ours: Any, theirs: Any) -> Any:
    """Both sides' changes to a value. Where they change the same thing, ours wins."""
    if same(theirs, base) or same(theirs, ours):
        return ours
    if same(ours, base):
        return theirs
    kind = type(base) if type(base) is type(ours) is type(theirs) else None
    if kind is dict:
        members = (
            (key, merged(*(side.get(key, ABSENT) for side in (base, ours, theirs)))) for key in {**ours, **theirs}
        )
        return {key: value for key, value in members if value is not ABSENT}
    return list(map(merged, base, ours, theirs)) if kind is list and len(base) == len(ours) == len(theirs) else ours
