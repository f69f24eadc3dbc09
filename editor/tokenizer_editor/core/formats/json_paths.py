"""Reading and writing values at any depth of a JSON file."""

from collections.abc import Mapping
from typing import Any

from ..values import ABSENT
from .base import JsonFile
from .json_values import rewritten
from .token_keys import Path


def members(value: Any) -> dict[Any, Any]:
    """By key or by index. Only an object or a list has any."""
    return value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}


def value_at(file: JsonFile, path: Path) -> Any:
    value: Any = file.value
    for step in path:
        if isinstance(value, list):
            value = value[step] if isinstance(step, int) and 0 <= step < len(value) else ABSENT
        else:
            value = members(value).get(step, ABSENT)
    return value


def with_values(file: JsonFile, values: Mapping[Path, Any]) -> JsonFile:
    """At paths that exist. ABSENT deletes. Raises UnreadableError if the file's format does not take the result."""
    return file.with_value(rewritten(file.value, values))
