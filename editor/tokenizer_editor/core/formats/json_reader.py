"""The standard JSON parser, made strict about what loaders trip over and clear about where."""

import gc
import json
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from .. import limits
from ..errors import UnreadableError

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_LEXEME = re.compile(rf"({_STRING})(\s*:)?|[\[\]{{}}]", re.DOTALL)
# An item or a member with its comma, if it is nested at most four deep.
_NESTED = reduce(
    lambda inner, _: rf'{_STRING}|[\[{{][^"\[\]{{}}]*+(?:(?:{inner})[^"\[\]{{}}]*+)*+[\]}}]', range(4), _STRING
)
_ITEM = rf'[^"\[\]{{}},]*+(?:(?:{_NESTED})[^"\[\]{{}},]*+)*+,'
_SURROGATE_HINT = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..)|.)")
_TOO_DEEP = f"it is nested more than {limits.NESTING} deep."


class _DuplicateKeyError(Exception):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DuplicateKeyError
    return members


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def parse_json(name: str, text: str) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise _syntax_error(name, text, error) from None
    except (_DuplicateKeyError, RecursionError):
        raise next(_structure_errors(name, text)) from None
    except ValueError:
        raise UnreadableError(name, "a number in it has too many digits.") from None
    except MemoryError:
        raise UnreadableError(name, "there is not enough memory to read it.") from None
    if _too_deep(value):
        raise next(_structure_errors(name, text))
    if _SURROGATE_HINT.search(text):
        for match in _ESCAPE.finditer(text):
            if match[1]:
                cause = f"\\{match[1]} is a lone surrogate, which no tokenizer accepts."
                raise UnreadableError(name, cause, line_at(text, match.start()))
    return value


def has_more_items(text: str, opening: str, most: int) -> bool:
    """Whether the pattern `opening` finds the bracket of a list or an object that has more than `most` items.

    It builds no values and stops at the limit, so it goes before `parse_json`. Where it cannot tell, it says no.
    """
    return text.count(",") >= most and re.search(f"{opening}(?:{_ITEM}){{{most}}}+", text) is not None


def under_key(keys: str) -> str:
    """The `opening` of the value under the first of the outermost object's keys that matches `keys`."""
    return rf'\A\s*\{{(?>(?:{_ITEM}){{0,1000}}?\s*"(?:{keys})"\s*:\s*[\[{{])'


def _syntax_error(name: str, text: str, error: json.JSONDecodeError) -> UnreadableError:
    if not text.strip():
        return UnreadableError(name, "the file is empty.")
    before, after = text[: error.pos].rstrip(), text[error.pos :].lstrip()
    if "trailing comma" in error.msg or (before.endswith(",") and after[:1] in ("]", "}")):
        line = error.lineno if "trailing comma" in error.msg else line_at(text, len(before))
        column = error.colno if "trailing comma" in error.msg else len(before) - before.rfind("\n")
        return UnreadableError(name, "JSON allows no trailing comma before a closing bracket.", line, column)
    unfinished = len(after) < 6 and not re.search(r"[\]}]", after) and error.msg != "Extra data"
    if unfinished or error.msg.startswith("Unterminated"):
        return UnreadableError(name, "the file is cut off before its JSON ends.", error.lineno, error.colno)
    if after.startswith(("//", "/*", "#")):
        return UnreadableError(name, "JSON allows no comments.", error.lineno)
    cause = f"this is not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})."
    return UnreadableError(name, cause, error.lineno, error.colno)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        # The members of every list and object, in a tenth of the time that a loop takes over a vocabulary.
        level = gc.get_referents(*level)
    return any(isinstance(member, dict | list) for member in level)


def _structure_errors(name: str, text: str) -> Iterator[UnreadableError]:
    """Locate a duplicate key or deep nesting, which the fast parse only detects."""
    open_keys: list[set[str]] = []
    for match in _LEXEME.finditer(text):
        if match[0] in ("{", "["):
            open_keys.append(set())
            if len(open_keys) > limits.NESTING:
                yield UnreadableError(name, _TOO_DEEP, line_at(text, match.start()))
        elif not match[1]:
            open_keys.pop()
        elif match[2]:
            key = json.loads(match[1])
            if key in open_keys[-1]:
                cause = f"duplicate key {match[1][:80]}; loaders keep only one of its values."
                yield UnreadableError(name, cause, line_at(text, match.start()))
            open_keys[-1].add(key)
    yield UnreadableError(name, _TOO_DEEP)
