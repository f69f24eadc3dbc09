"""A dataset's records: a line of JSONL, the fields of a record, and the text in one."""

import json
from collections.abc import Iterator
from typing import Any

from ..errors import UnreadableError
from .json_reader import parse_json

CHAT_FIELDS = ("messages", "conversations", "conversation", "contents")
# Those that hold a record's text unless another is chosen, the likeliest first.
TEXT_FIELDS = ("text", "content", "messages")
_SPEAKERS = {"system", "developer", "user", "human", "assistant", "gpt", "model", "bot", "tool", "function"}
_TEXT_KEYS = ("content", "value", "text")


def parse_line(name: str, number: int, line: str, is_strict: bool = True) -> Any:
    """A line of JSONL. Raises with its number. Unless `is_strict`, it is quick, and lets a duplicate key pass."""
    try:
        return parse_json(name, line) if is_strict else json.loads(line)
    except UnreadableError as error:
        raise UnreadableError(name, error.cause.replace("the file", "this line"), number) from None
    except (ValueError, RecursionError):
        return parse_line(name, number, line)


def value_in(line: str) -> Any:
    """None unless the line is one whole JSON value, as the first of a JSONL file is."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def text_fields(record: dict[str, Any], within: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each value that may hold text, at most two deep."""
    for key, value in record.items():
        if isinstance(value, dict) and not within:
            yield from text_fields(value, (key,))
        elif isinstance(value, str | list | None):
            yield (*within, key)


def is_message(value: Any) -> bool:
    """A record may have a column named “role” too, so it goes by the usual speakers."""
    if not isinstance(value, dict) or not value.keys().isdisjoint(("instruction", "prompt", "messages")):
        return False
    speaker = value.get("role") or (value.get("from") if "value" in value else None)
    return speaker.lower() in _SPEAKERS if isinstance(speaker, str) else isinstance(value.get("parts"), list)


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and is_message(value[0])


def text_of(name: str, number: int, value: Any) -> str:
    """The text in a field. A list is joined by line breaks. Raises for a number, and for an object without text."""
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, list):
        return "\n".join(filter(None, (text_of(name, number, item) for item in value)))
    if isinstance(value, dict) and (key := next((key for key in _TEXT_KEYS if key in value), None)):
        return text_of(name, number, value[key])
    raise UnreadableError(name, f"{str(value)[:40]} is not text.", number)
