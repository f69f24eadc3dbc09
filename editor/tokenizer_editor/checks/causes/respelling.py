"""Other forms of a value that mean the same, such as true for "true"."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...core.formats import names
from ...core.formats.role_files import content_of, portable_reference


def _parsed(text: str) -> Iterator[Any]:
    with suppress(ValueError, RecursionError):
        value = json.loads({"none": "null"}.get(text.lower(), text.lower() if text.isalpha() else text))
        json.dumps(value, allow_nan=False)
        if not isinstance(value, dict):
            yield value


def may_be(kind: str, file: str, error: str) -> bool:
    """Python lets much through, so a load proves a form only if the error asked for it. tokenizers is strict."""
    return file == names.TOKENIZER or re.search(rf"\b{re.escape(kind)}(?:ean)?\b", error) is not None


def respellings(value: Any, file: str, error: str) -> Iterator[Any]:
    if isinstance(value, str):
        yield from _parsed(value)
        cases = (value.strip().lower(), value.strip().title()) if value.strip().isalpha() else ()
        yield from (each for each in cases if each != value and may_be(each, file, error))
    elif type(value) is float and value.is_integer():
        yield int(value)
    elif type(value) is int and file != names.TOKENIZER and abs(value) < 2**53 and may_be("float", file, error):
        yield float(value)
    if type(value) is int and value in (0, 1) and may_be("bool", file, error):
        yield bool(value)
    if type(value) in (str, int) and file != names.TOKENIZER and may_be("list", file, error):
        yield [value]
    if file in (names.CONFIG, names.SPECIALS):
        if isinstance(value, list) and all(map(content_of, value)):
            yield list(map(portable_reference, value))
        elif content_of(value):
            yield portable_reference(value)
