"""The post-processor of tokenizer.json: the tokens that it puts around every sequence."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import RefusedError
from ..schema.changes import Side
from ..schema.token import AddedToken
from ..values import Json
from .json_values import find_typed, map_objects, with_key, with_renamed_keys

TEMPLATE = "TemplateProcessing"
_PAIRED = ("BertProcessing", "RobertaProcessing")
_FIELDS: dict[Side, str] = {"start": "cls", "end": "sep"}
Pair = tuple[str, int]


def is_well_formed(processor: Any) -> bool:
    """Whether the functions here can read it."""
    try:
        pairs = references(processor)
        undefined_names(processor)
        frame(processor)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        return False
    return all(type(content) is str and type(token_id) is int for content, token_id in pairs)


def references(processor: Any) -> list[Pair]:
    """Every token that it can emit, with the id that it would emit."""
    found: list[Pair] = []
    for step in find_typed(processor, TEMPLATE, *_PAIRED):
        if step["type"] == TEMPLATE:
            for special in step["special_tokens"].values():
                found += zip(special["tokens"], special["ids"], strict=True)
        else:
            found += [(content, token_id) for content, token_id in (step["cls"], step["sep"])]
    return found


def undefined_names(processor: Any) -> list[str]:
    return [
        name
        for step in find_typed(processor, TEMPLATE)
        for name in dict.fromkeys(map(_special_name, step["single"] + step["pair"]))
        if name is not None and name not in step["special_tokens"]
    ]


def frame(processor: Any) -> dict[Side, list[Pair]]:
    """What it adds before and after a single sequence."""
    sides: dict[Side, list[Pair]] = {"start": [], "end": []}
    for step in find_typed(processor, TEMPLATE, *_PAIRED):
        if step["type"] != TEMPLATE:
            for edge, field in _FIELDS.items():
                sides[edge].append((step[field][0], step[field][1]))
            continue
        side: Side = "start"
        for name in map(_special_name, step["single"]):
            if name is None:
                side = "end"
            elif special := step["special_tokens"].get(name):
                sides[side] += zip(special["tokens"], special["ids"], strict=True)
    return sides


def map_references(processor: Any, change: Callable[[str, int], Pair]) -> Any:
    def visit(step: Json) -> Json:
        if step.get("type") in _PAIRED:
            for field in _FIELDS.values():
                step = with_key(step, field, list(change(*step[field])))
        elif isinstance(step.get("tokens"), list) and isinstance(step.get("ids"), list):
            pairs = [change(*pair) for pair in zip(step["tokens"], step["ids"], strict=True)]
            step = with_key(step, "tokens", [content for content, _ in pairs])
            step = with_key(step, "ids", [token_id for _, token_id in pairs])
        return step

    return map_objects(processor, visit)


def renamed(processor: Any, names: Mapping[str, str]) -> Any:
    def relabel(step: Json) -> Json:
        if step.get("type") == TEMPLATE:
            return with_key(step, "special_tokens", with_renamed_keys(step["special_tokens"], names))
        if name := _special_name(step):
            return with_key(step, "SpecialToken", with_key(step["SpecialToken"], "id", names.get(name, name)))
        if "tokens" in step and isinstance(step.get("id"), str):
            return with_key(step, "id", names.get(step["id"], step["id"]))
        return step

    relabelled = map_objects(processor, relabel)
    return map_references(relabelled, lambda content, token_id: (names.get(content, content), token_id))


def replaced(processor: Any, side: Side, old: str, token: AddedToken | None) -> Any:
    """Put `token`, or nothing, where `old` opens or closes a sequence."""

    def visit(step: Json) -> Json:
        if step.get("type") in _PAIRED and step[_FIELDS[side]][0] == old:
            if token is None:
                raise RefusedError(f"The post-processor ({step['type']}) always adds a {_FIELDS[side]} token.")
            return with_key(step, _FIELDS[side], [token.content, token.id])
        if step.get("type") != TEMPLATE:
            return step
        labels = {name for name, special in step["special_tokens"].items() if special["tokens"] == [old]}
        both_sides = all(any(content == old for content, _ in found) for found in frame(step).values())

        def edit(items: list[Json]) -> list[Json]:
            result = []
            for index, item in enumerate(items):
                # One token at both ends: it closes a sequence where it follows one, and opens elsewhere.
                closes = index > 0 and "Sequence" in items[index - 1]
                if _special_name(item) not in labels or (both_sides and closes != (side == "end")):
                    result.append(item)
                elif token:
                    result.append({"SpecialToken": {**item["SpecialToken"], "id": token.content}})
            return result

        return _with_items(step, edit, token)

    return map_objects(processor, visit)


def with_added(processor: Any, side: Side, token: AddedToken) -> Any:
    """Make it add `token` at one side of every sequence."""
    if any(content == token.content for content, _ in frame(processor)[side]):
        return processor
    if paired := find_typed(processor, *_PAIRED):
        raise RefusedError(
            f"The post-processor ({paired[0]['type']}) adds the {_FIELDS[side]} token there. Change that role."
        )
    if not find_typed(processor, TEMPLATE):
        first, second = ({"Sequence": {"id": name, "type_id": index}} for index, name in enumerate("AB"))
        plain = {"type": TEMPLATE, "single": [first], "pair": [first, second], "special_tokens": {}}
        if processor is None:
            processor = plain
        else:
            steps = processor["processors"] if processor.get("type") == "Sequence" else [processor]
            processor = {"type": "Sequence", "processors": [*steps, plain]}

    def edit(items: list[Json]) -> list[Json]:
        result = []
        for item in items:
            if "Sequence" in item:
                special = {"SpecialToken": {"id": token.content, "type_id": item["Sequence"]["type_id"]}}
                result += [special, item] if side == "start" else [item, special]
            else:
                result.append(item)
        return result

    return map_objects(processor, lambda s: _with_items(s, edit, token) if s.get("type") == TEMPLATE else s)


def framing(start: Sequence[Pair], end: Sequence[Pair]) -> Json:
    before, after = ([{"SpecialToken": {"id": name, "type_id": 0}} for name, _ in side] for side in (start, end))
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": TEMPLATE,
        "single": [*before, first, *after],
        "pair": [*before, first, second, *after],
        "special_tokens": {name: {"id": name, "ids": [i], "tokens": [name]} for name, i in sorted({*start, *end})},
    }


def _special_name(item: Json) -> str | None:
    special = item.get("SpecialToken")
    return str(special["id"]) if isinstance(special, dict) and "type_id" in special else None


def _with_items(step: Json, edit: Callable[[list[Json]], list[Json]], token: AddedToken | None) -> Json:
    """Edit both templates, and keep the definitions in step with what they name."""
    before = set(map(_special_name, step["single"] + step["pair"]))
    for key in ("single", "pair"):
        step = with_key(step, key, edit(step[key]))
    after = set(map(_special_name, step["single"] + step["pair"]))
    defined = {name: value for name, value in step["special_tokens"].items() if name not in before - after}
    if token and token.content in after:
        defined = with_key(defined, token.content, {"id": token.content, "ids": [token.id], "tokens": [token.content]})
    return with_key(step, "special_tokens", defined)
