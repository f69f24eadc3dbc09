"""The four stages of a pipeline, each a list of steps as tokenizer.json has them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, get_args

from ..escapes import visible
from ..values import Json

Stage = Literal["normalizer", "pre_tokenizer", "post_processor", "decoder"]
STAGES: tuple[Stage, ...] = get_args(Stage)
CUTTING_STAGES = STAGES[:2]
# Where a Sequence keeps its steps.
SEQUENCE_KEYS = dict(zip(STAGES, ("normalizers", "pretokenizers", "processors", "decoders"), strict=True))


def stage_label(stage: str) -> str:
    return stage.replace("_", "-")


def template_text(items: Sequence[Json]) -> str:
    return " ".join(
        "$" * (kind == "Sequence") + part["id"] + f":{part['type_id']}" * bool(part["type_id"])
        for item in items
        for kind, part in item.items()
    )


def options_text(step: Json) -> str:
    """A step's options on one line. Switches that are off are left out."""
    with suppress(AttributeError, KeyError, TypeError):
        return " ".join(map(visible, template_text(step["single"]).split(" ")))
    parts = []
    for key, value in step.items():
        if isinstance(value, dict) and len(value) == 1:  # A pattern.
            ((key, value),) = value.items()
        if key in ("type", "precompiled_charsmap") or value is False or value is None:
            continue
        value = value[0] if isinstance(value, list) and value else value
        parts.append(key if value is True else f"{key} {f'“{visible(value)}”' if isinstance(value, str) else value}")
    return ", ".join(parts)


def sequence_steps(stage: Stage, step: Any) -> list[Any] | None:
    """None for any other step."""
    steps = step.get(SEQUENCE_KEYS[stage]) if isinstance(step, dict) and step.get("type") == "Sequence" else None
    return steps if isinstance(steps, list) else None


def _flattened(stage: Stage, value: Any) -> Iterator[Json]:
    if (steps := sequence_steps(stage, value)) is not None:
        yield from (step for each in steps for step in _flattened(stage, each))
    elif isinstance(value, dict):
        yield value


def steps_of(stage: Stage, value: Any) -> list[Json]:
    """In the order that they run, out of any Sequences."""
    return list(_flattened(stage, value))


def stage_of(stage: Stage, steps: Sequence[Json]) -> Json | None:
    return {"type": "Sequence", SEQUENCE_KEYS[stage]: list(steps)} if steps[1:] else next(iter(steps), None)
