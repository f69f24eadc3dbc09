"""Ranges of tokens: generating them from a pattern, and recognising them in a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, cycle, islice, pairwise

from .. import limits
from ..derived import cached
from ..errors import RefusedError
from ..escapes import visible
from ..phrases import quote
from .token import FLAGS, AddedToken, check_content

Number = int | float | str | Decimal
_FIELD = re.compile(r"\{n(?::([^{}]*))?\}")
_FORMAT = re.compile(r"(?P<width>0?[1-9][0-9]?)?(?:(?P<whole>[dxX])|\.(?P<places>[0-9]{1,2})f)?")
# Twelve digits a side keep every sum exact in Decimal's 28.
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})")
_LAST_NUMBER = re.compile(r"(?<![0-9.])([0-9]{1,12}(?:\.[0-9]{1,12})?)([^0-9]*)\Z")
_SHORTEST_RUN = 3
# What an entry takes in a file with no whitespace, apart from its name.
_ENTRY_BYTES = len('"0":{"content":"",') + sum(len(f'"{flag}":true,') for flag in FLAGS)


def parse_number(value: Number, what: str) -> Decimal:
    text = f"{value:f}" if isinstance(value, Decimal) else str(value).strip()
    if not _NUMBER.fullmatch(text):
        raise RefusedError(f"{what} must be a number such as 100 or 0.02 (12 digits at most), not {quote(text)}.")
    return Decimal(text) + 0


@dataclass(frozen=True)
class Range:
    """`pattern` with {n} running from `first` to `last`, or repeated that many times."""

    pattern: str
    first: Decimal
    last: Decimal
    step: Decimal = Decimal(1)
    repeat: bool = False

    @classmethod
    def of(cls, pattern: str, first: Number, last: Number, step: Number = 1, repeat: bool = False) -> "Range":
        """A range whose size and pattern are checked, without building it."""
        spec = cls.unchecked(pattern, first, last, step, repeat)
        spec.check()
        return spec

    @classmethod
    def unchecked(cls, pattern: str, first: Number, last: Number, step: Number, repeat: bool) -> "Range":
        """Only its numbers are read."""
        start, end = parse_number(first, "First"), parse_number(last, "Last")
        stride = parse_number(step, "Step")
        if stride == 0 or (stride < 0 and start < end):
            raise RefusedError(f"A step of {stride} never gets from {start} to {end}.")
        return cls(pattern, start, end, abs(stride), repeat)

    @property
    def size(self) -> int:
        return int(abs(self.last - self.first) // self.step) + 1

    def name(self, index: int) -> str:
        return self._write(self.first + index * (self.step if self.last >= self.first else -self.step))

    def endless_names(self) -> Iterator[str]:
        step = self.step if self.last >= self.first else -self.step
        return map(self._write, accumulate(cycle([step]), initial=self.first))

    def names(self) -> list[str]:
        names = list(islice(self.endless_names(), self.size))
        if len(set(names)) < len(names):
            twice = next(a for a, b in pairwise(names) if a == b)
            raise RefusedError(f"The pattern gives {quote(twice)} twice. Show more decimals, as in {{n:.2f}}.")
        return names

    def label(self) -> str:
        """“<extra_id_99..0>”, or “␣×31..2”."""
        if self.repeat:
            return f"{visible(self.pattern)}×{self.first}..{self.last}"
        prefix, spec, suffix = _FIELD.split(self.pattern, maxsplit=1)
        write = self._number_writer(spec)
        return visible(f"{prefix}{write(self.first)}..{write(self.last)}{suffix}")

    @property
    def _places(self) -> int:
        return max(-int(number.normalize().as_tuple().exponent) for number in (self.first, self.step, Decimal(1)))

    def check(self) -> None:
        if self.size > limits.ADDED_TOKENS:
            raise RefusedError(f"That is {self.size:,} tokens; the limit is {limits.ADDED_TOKENS:,}.")
        check_content(self.pattern)
        if self.repeat:
            if self._places or min(self.first, self.last) < 1:
                raise RefusedError("Repeats are counted in whole numbers from 1.")
            if len(self.pattern) * max(self.first, self.last) > limits.TOKEN_CHARACTERS:
                raise RefusedError(f"The longest token would pass {limits.TOKEN_CHARACTERS:,} characters.")
        elif not _FIELD.search(self.pattern):
            raise RefusedError("The pattern needs {n} where the number goes, as in <extra_id_{n}>.")
        check_content(max(self.name(0), self.name(self.size - 1), key=len))
        shared = self.pattern if self.repeat else _FIELD.sub("0", self.pattern)
        if (len(shared.encode()) + _ENTRY_BYTES) * self.size > limits.FILE_BYTES:
            raise RefusedError(f"These tokens would not fit the limit of {limits.FILE_BYTES >> 20} MB a file.")

    @cached
    def _write(self) -> Callable[[Decimal], str]:
        if self.repeat:
            return lambda number: self.pattern * int(number)
        head, *rest = _FIELD.split(self.pattern)
        fields = [(self._number_writer(spec), text) for spec, text in zip(rest[::2], rest[1::2], strict=True)]
        if len(fields) == 1:
            write_number, tail = fields[0]
            return lambda number: head + write_number(number) + tail
        return lambda number: head + "".join([write(number) + text for write, text in fields])

    def _number_writer(self, spec: str | None) -> Callable[[Decimal], str]:
        match = _FORMAT.fullmatch(spec or "")
        if not match:
            raise RefusedError(f"{{n:{spec}}} is not a format. Use {{n}}, {{n:04}}, {{n:.2f}} or {{n:02X}}.")
        if match["whole"] and self._places:
            raise RefusedError(f"{{n:{spec}}} takes whole numbers only.")
        if match["places"] or self._places:
            decimal = f"{match['width'] or ''}.{match['places'] or self._places}f"
            return lambda number: format(number, decimal)
        whole = match[0]
        return lambda number: format(int(number), whole)


def pattern_matcher(pattern: str) -> re.Pattern[str]:
    """Matches every name that a pattern can give."""
    head, *rest = _FIELD.split(pattern)
    parts = [re.escape(head)]
    for spec, text in zip(rest[::2], rest[1::2], strict=True):
        digits = "[0-9a-fA-F]{1,24}" if (spec or "").endswith(("x", "X")) else r"[0-9]{1,24}(?:\.[0-9]{1,24})?"
        parts += [f"(?>{digits})", re.escape(text)]
    return re.compile("".join(parts))


def pattern_of(content: str) -> str:
    """A name with its last number turned into {n}."""
    match = _LAST_NUMBER.search(content)
    return f"{content[: match.start()]}{{n}}{match[2]}" if match else content


@dataclass(frozen=True)
class Run:
    """Tokens with consecutive ids and equal flags. `spec` regenerates them; a lone token has none."""

    tokens: Sequence[AddedToken]
    spec: Range | None = None

    def label(self) -> str:
        return self.spec.label() if self.spec else visible(self.tokens[0].content)


def find_runs(tokens: Sequence[AddedToken]) -> Iterator[Run]:
    """Split a table, in id order, into ranges and lone tokens."""
    start = 0
    while start < len(tokens):
        run = Run(tokens[start : start + 1])
        if start + _SHORTEST_RUN <= len(tokens):
            for guess in _guesses(tokens[start].content, tokens[start + 1].content):
                found = _follow(tokens, start, *guess)
                if len(found.tokens) >= max(_SHORTEST_RUN, len(run.tokens) + 1):
                    run = found
        yield run
        start += len(run.tokens)


def _guesses(first: str, second: str) -> Iterator[tuple[str, Decimal, Decimal, bool]]:
    """Patterns that could give two neighbours: each with its first number, signed step and kind."""
    one, two = _LAST_NUMBER.search(first), _LAST_NUMBER.search(second)
    if one and two and not _FIELD.search(first) and (step := Decimal(two[1]) - Decimal(one[1])):
        prefix, digits = first[: one.start()], one[1]
        if second.startswith(prefix) and one[2] == two[2]:
            places = f".{len(digits.partition('.')[2])}f" if "." in digits else ""
            # Counting down, "10" may be followed by "9" or by "09".
            padded = step < 0 or digits.startswith("0")
            for spec in (places, f"0{len(digits)}{places}") if padded else (places,):
                yield f"{prefix}{{n{':' if spec else ''}{spec}}}{one[2]}", Decimal(digits), step, False
    if first and second and len(first) != len(second) and not (first + second).strip(first[0]):
        yield first[0], Decimal(len(first)), Decimal(len(second) - len(first)), True


def _follow(tokens: Sequence[AddedToken], start: int, pattern: str, first: Decimal, step: Decimal, repeat: bool) -> Run:
    guess = Range(pattern, first, first + step, abs(step), repeat)
    first_id, flags, size = tokens[start].id, tokens[start].flag_values, 0
    for index, name in zip(range(start, len(tokens)), guess.endless_names(), strict=False):
        token = tokens[index]
        if token.id != first_id + size or token.content != name or token.flag_values != flags:
            break
        size += 1
    last = first + step * (size - 1)
    return Run(tokens[start : start + size], Range(pattern, first, last, abs(step), repeat))
