"""Reading and writing a recipe: {"version": 2, "steps": [{"op": "add", "tokens": ["<think>"]}]}."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import EditorError, UnreadableError
from ...core.formats.json_reader import has_more_items, parse_json, under_key
from ...core.formats.text import decode, refuse_stand_in
from ...core.formats.token_lists import too_many_tokens
from ...core.paths import typed_path
from ...core.schema.token import FLAGS
from ...core.values import Json, same
from ...operations.base import OPERATIONS, Operation, commands
from ...operations.fields import InvalidFieldError, Option
from ...storage.durable import check_writable, replace_file
from ...storage.reading import is_path
from ...storage.streams import read_bytes
from . import version_1

RECIPE_VERSION = 2


class Recipe(NamedTuple):
    """Where steps take a name from one token and give it to another, the names alone cannot show that they have run.

    `result` then has the id that each such name ends with, or None for one that is gone. A folder that shows it
    skips the first `result_covers` steps.
    """

    steps: Sequence[Operation] = ()
    result: Mapping[str, int | None] = {}
    result_covers: int = 0


def read_recipe(path: Path) -> Recipe:
    return _recipe_of(_read(path), path)


def recipe_so_far(path: Path) -> Recipe:
    """It may not have been begun."""
    return read_recipe(path) if _is_begun(path) else Recipe()


def check_recordable(path: Path) -> None:
    """Raise, before anything is written, if recording there would fail or overwrite what is no recipe."""
    recipe_so_far(path)
    check_writable(path, "a recipe")


def write_recipe(path: Path, recipe: Recipe, append: bool = False) -> None:
    steps = [*(_stored_steps(path) if append else ()), *map(as_step, recipe.steps)]
    lines = [json.dumps(step, ensure_ascii=False) for step in steps]
    if len(lines) > limits.RECIPE_STEPS:
        raise EditorError(f"The recipe would have {len(lines):,} steps; the limit is {limits.RECIPE_STEPS:,}.")
    text = f'{{"version": {RECIPE_VERSION}, "steps": [' + ",".join(f"\n  {line}" for line in lines) + "\n]"
    text += f', "result": {json.dumps(recipe.result, ensure_ascii=False)}' if recipe.result else ""
    text += f', "result_covers": {recipe.result_covers}}}\n' if recipe.result_covers else "}\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path.resolve(), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise EditorError(f"The recipe {path} could not be written: {error.strerror}.") from None


def as_step(operation: Operation) -> Json:
    fields, step = type(operation).model_fields, {"op": operation.op}
    for name in dict.fromkeys([*operation.arguments(), *fields]):
        if not same(value := getattr(operation, name), fields[name].default):
            step[operation.key_of(name)] = value
    return step


def _read(path: Path) -> Any:
    data = read_bytes(path)
    refuse_stand_in(path.name, data)
    text = decode(path.name, data)[0]
    if has_more_items(text, under_key("steps"), limits.RECIPE_STEPS):
        raise UnreadableError(path.name, f"steps: there are too many; the limit is {limits.RECIPE_STEPS:,}.")
    if has_more_items(text, r'"tokens"\s*:\s*\[', limits.ADDED_TOKENS):
        raise too_many_tokens(path.name)
    return parse_json(path.name, text)


def _is_begun(path: Path) -> bool:
    return path.exists() and bool(read_bytes(path).strip())


def _stored_steps(path: Path) -> list[Any]:
    """As they are spelt, so that appending changes none. One that version 2 would read otherwise names its own."""
    if not _is_begun(path):
        return []
    steps, members = _recipe_of(stored := _read(path), path).steps, _by_plain_key(stored)
    return [
        spelt | {"version": 1} if members["version"] == 1 and isinstance(step, version_1.CHANGED) else spelt
        for spelt, step in zip(members["steps"], steps, strict=True)
    ]


def _plain(key: str) -> str:
    """A key may be spelt as its option is."""
    return key.strip().lower().removeprefix("--").replace("-", "_")


def _by_plain_key(members: Json) -> Json:
    plain = {_plain(key): value for key, value in members.items()}
    if len(plain) < len(members):
        twice = Counter(map(_plain, members)).most_common(1)[0][0]
        raise InvalidFieldError(twice, "this is given twice.")
    return plain


def _recipe_of(stored: Any, path: Path) -> Recipe:
    place = ""
    try:
        steps, (version, listed, result, covered) = [], _members(stored)
        for number, step in enumerate(listed, 1):
            place = f"step {number}, "
            if not isinstance(step, dict):
                raise InvalidFieldError("op", 'a step must be an object such as {"op": "add", "tokens": ["<a>"]}.')
            kind = _kind(fields := _by_plain_key(step))
            place = f"step {number} ({kind.op}), "
            if type(own := fields.pop("version", version)) is not int or not 1 <= own <= version:
                raise InvalidFieldError("version", "a step's own is 1, if it comes from a recipe of that version.")
            operation = _operation(kind, fields, path.parent)
            steps.append(version_1.migrated(operation) if own == 1 else operation)
        return Recipe(steps, result, covered)
    except InvalidFieldError as error:
        raise UnreadableError(path.name, f"{place}{error}") from None


def _members(recipe: Any) -> tuple[int, list[Any], dict[str, int | None], int]:
    """Its version, its steps, its result, and how many steps that covers."""
    members = _by_plain_key(recipe) if isinstance(recipe, dict) else {}
    version, steps = members.pop("version", None), members.pop("steps", None)
    result, covered = members.pop("result", {}), members.pop("result_covers", 0)
    if type(version) is int and version > RECIPE_VERSION:
        raise InvalidFieldError("version", f"a recipe of version {version} needs a newer Tokenizer Editor.")
    if not isinstance(steps, list):
        raise InvalidFieldError("steps", 'this is no recipe, which reads {"version": 2, "steps": [...]}.')
    if not isinstance(result, dict) or any(type(each) not in (int, NoneType) for each in result.values()):
        raise InvalidFieldError("result", 'this must give tokens their ids, as in {"<a>": 50257}.')
    if type(covered) is not int or not 0 <= covered <= len(steps):
        raise InvalidFieldError("result_covers", f"this must be a number of steps, from 0 to {len(steps):,}.")
    if type(version) is not int or version < 1:
        raise InvalidFieldError("version", f"this must be {RECIPE_VERSION}, with no quotes or decimal point.")
    if members:
        raise InvalidFieldError(next(iter(members)), "a recipe has only version, steps, result and result_covers.")
    if len(steps) > limits.RECIPE_STEPS:
        raise InvalidFieldError("steps", f"there are {len(steps):,}; the limit is {limits.RECIPE_STEPS:,}.")
    return version, steps, result, covered


def _kind(fields: Json) -> type[Operation]:
    name = fields.pop("op", None)
    if isinstance(name, str) and (kind := OPERATIONS.get(_plain(name).replace("_", "-"))):
        return kind
    found = "this is missing" if name is None else f"there is no operation {json.dumps(name)[:60]}"
    raise InvalidFieldError("op", f"{found}. Use one of: {', '.join(commands())}.")


def _beside(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, item) for item in value]
    return str(folder / typed_path(value)) if isinstance(value, str) and is_path(value) else value


def _operation(kind: type[Operation], given: Json, folder: Path) -> Operation:
    keys = {kind.key_of(name): name for name in dict.fromkeys([*kind.arguments(), *kind.model_fields])}
    fields: Json = {}
    for key, value in given.items():
        if key.startswith("no_") and key[3:] in FLAGS and value is True:
            key, value = key[3:], False
        name = keys.get(key, key)
        if name not in kind.model_fields:
            raise InvalidFieldError(key, f"there is no such key. Its keys are: {', '.join(keys) or 'none'}.")
        if name in fields:
            raise InvalidFieldError(key, "this is given twice.")
        mark = kind.arguments().get(name)
        if isinstance(mark, Option) and mark.repeats and isinstance(value, str):
            value = [value]
        fields[name] = _beside(folder, value) if mark and mark.is_address else value
    operation = kind(**fields)
    operation.check_complete()
    operation.check_values()
    return operation
