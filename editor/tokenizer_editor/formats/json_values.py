"""Copy-on-write updates of parsed JSON. What is unchanged keeps its identity."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ..model.values import ABSENT, Json, same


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


def with_path(members: Json, path: Sequence[str], value: Any) -> Json:
    head, *rest = path
    return with_key(members, head, with_path(members[head], rest, value) if rest else value)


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
