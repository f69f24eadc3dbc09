"""A range's outer counters: each a name in the pattern, and the numbers or words that it runs through."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from .. import limits
from ..errors import RefusedError
from ..phrases import quote

FIELD = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]{0,30})(?::([^{}]*))?\}")
_SPAN = re.compile(r"([0-9]{1,12})\s*\.{2,3}\s*([0-9]{1,12})|([a-zA-Z])\s*\.{2,3}\s*([a-zA-Z])")
_FORMAT = re.compile(r"(?:0?[1-9][0-9]?)?[dxX]?")
_MOST_SHOWN = 4

# As it is typed, "0..7" or "text, audio"; or the values themselves.
Values = str | Sequence[str]


@dataclass(frozen=True)
class Counter:
    name: str
    values: tuple[str, ...]

    @classmethod
    def of(cls, name: str, given: Values) -> Self:
        if name == "n" or not FIELD.fullmatch(f"{{{name}}}") or ":" in name:
            raise RefusedError(f"A counter's name is a word other than n, such as kind, and not {quote(name)}.")
        values = tuple(_typed(given) if isinstance(given, str) else given)
        if not values or not all(values):
            raise RefusedError(f"{{{name}}} needs values, such as 0..7 or text,audio.")
        if odd := next((value for value in values if "{" in value or "}" in value), None):
            raise RefusedError(f"A value of {{{name}}} cannot hold a brace, as {quote(odd)} does.")
        if len(set(values)) < len(values):
            raise RefusedError(f"{{{name}}} has {quote(first_repeat(values))} twice.")
        return cls(name, values)

    @property
    def spelt(self) -> Values:
        """The shortest form that `of` reads back."""
        for text in (f"{self.values[0]}..{self.values[-1]}", ",".join(self.values)):
            is_near = not (span := _SPAN.fullmatch(text)) or len(_numbers(span)) == len(self.values)
            if is_near and (span or ".." not in text) and tuple(_typed(text)) == self.values:
                return text
        return list(self.values)

    def label(self) -> str:
        if isinstance(spelt := self.spelt, str) and (".." in spelt or len(self.values) <= _MOST_SHOWN):
            return f"{{{spelt}}}"
        return f"{{{','.join(self.values[: _MOST_SHOWN - 1])},…}}"

    def write(self, value: str, spec: str | None) -> str:
        if not spec:
            return value
        if not (_FORMAT.fullmatch(spec) and value.isascii() and value.isdecimal()):
            raise RefusedError(f"{{{self.name}:{spec}}} needs whole numbers, and a format such as 02 or 02X.")
        return format(int(value), spec)


def first_repeat(items: Iterable[str]) -> str:
    seen: set[str] = set()
    return next(item for item in items if item in seen or seen.add(item))  # type: ignore[func-returns-value]


def fields_in(pattern: str) -> list[str]:
    """The names in braces, other than n."""
    return [name for name in dict.fromkeys(match[1] for match in FIELD.finditer(pattern)) if name != "n"]


def _numbers(span: re.Match[str]) -> range:
    first, last = (int(span[1]), int(span[2])) if span[1] else (ord(span[3]), ord(span[4]))
    return range(first, last + 1) if last >= first else range(first, last - 1, -1)


def _typed(text: str) -> list[str]:
    """Spaces around a comma are not data. “00..15” keeps its zeros, as in a shell."""
    values: list[str] = []
    for item in filter(None, (part.strip() for part in re.split(r"[,\t\r\n]", text))):
        if not (span := _SPAN.fullmatch(item)):
            if ".." in item.strip("."):
                raise RefusedError(f"{quote(item)} is no span. Write whole numbers or letters, as in 0..7 or a..d.")
            values.append(item)
            continue
        if len(values) + len(numbers := _numbers(span)) > limits.ADDED_TOKENS:
            raise RefusedError(f"{quote(item)} has too many values; the limit is {limits.ADDED_TOKENS:,} tokens.")
        width = max((len(end) for end in span.groups()[:2] if end and end[0] == "0"), default=0)
        values += (f"{n:0{width}}" for n in numbers) if span[1] else filter(str.isalpha, map(chr, numbers))
    return values
