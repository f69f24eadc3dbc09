"""Ranges of tokens: generating them from a pattern."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate, cycle, islice, product
from math import prod

from .. import limits
from ..derived import cached
from ..errors import RefusedError
from ..escapes import visible
from ..phrases import quote
from .counters import FIELD, Counter, Values, fields_in, first_repeat
from .token import FLAGS, check_content

Number = int | float | str | Decimal
_FIELD = re.compile(r"\{n(?::([^{}]*))?\}")
_FORMAT = re.compile(r"(?P<width>0?[1-9][0-9]?)?(?:(?P<whole>[dxX])|\.(?P<places>[0-9]{1,2})f)?")
# Twelve digits a side keep every sum exact in Decimal's 28.
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})")
LAST_NUMBER = re.compile(r"(?<![0-9.])([0-9]{1,12}(?:\.[0-9]{1,12})?)([^0-9]*)\Z")
_MOST_WORDS_TRIED = 100
# What an entry takes in a file with no whitespace, apart from its name.
_ENTRY_BYTES = len('"0":{"content":"",') + sum(len(f'"{flag}":true,') for flag in FLAGS)


def parse_number(value: Number, what: str) -> Decimal:
    text = f"{value:f}" if isinstance(value, Decimal) else str(value).strip()
    if not _NUMBER.fullmatch(text):
        raise RefusedError(f"{what} must be a number such as 100 or 0.02 (12 digits at most), not {quote(text)}.")
    return Decimal(text) + 0


@dataclass(frozen=True)
class Range:
    """`pattern` with {n} running from `first` to `last`, or repeated that many times.

    It does so for each value of the counters `over`, of which the first changes slowest.
    """

    pattern: str
    first: Decimal
    last: Decimal
    step: Decimal = Decimal(1)
    repeat: bool = False
    over: tuple[Counter, ...] = ()

    @classmethod
    def of(
        cls,
        pattern: str,
        first: Number,
        last: Number,
        step: Number = 1,
        repeat: bool = False,
        over: Mapping[str, Values] = {},
    ) -> "Range":
        """A range whose size and pattern are checked, without building it."""
        spec = cls.unchecked(pattern, first, last, step, repeat).with_counters(over)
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

    def with_counters(self, over: Mapping[str, Values]) -> "Range":
        return replace(self, over=tuple(Counter.of(name, values) for name, values in over.items()))

    @property
    def numbers(self) -> int:
        """How many values {n} takes."""
        return int(abs(self.last - self.first) // self.step) + 1

    @property
    def size(self) -> int:
        return self.numbers * prod(len(counter.values) for counter in self.over)

    @property
    def unfilled(self) -> list[str]:
        """The names in braces that no counter has, and that so stay as text."""
        known = {counter.name for counter in self.over}
        return [name for name in fields_in(self.pattern) if name not in known]

    def combinations(self) -> Iterator[tuple[str, ...]]:
        return product(*(counter.values for counter in self.over))

    def part(self, values: Sequence[str]) -> "Range":
        """The plain range for one value of each counter."""
        if not self.over:
            return self
        texts = {counter.name: (counter, value) for counter, value in zip(self.over, values, strict=True)}

        def filled(field: re.Match[str]) -> str:
            return texts[field[1]][0].write(texts[field[1]][1], field[2]) if field[1] in texts else field[0]

        return Range(FIELD.sub(filled, self.pattern), self.first, self.last, self.step, self.repeat)

    def name(self, index: int) -> str:
        outer, index = divmod(index, self.numbers)
        if not self.over:
            return self._write(self.first + index * (self.step if self.last >= self.first else -self.step))
        values: list[str] = []
        for counter in reversed(self.over):
            outer, place = divmod(outer, len(counter.values))
            values.insert(0, counter.values[place])
        return self.part(values).name(index)

    def endless_names(self) -> Iterator[str]:
        step = self.step if self.last >= self.first else -self.step
        return map(self._write, accumulate(cycle([step]), initial=self.first))

    def names(self) -> list[str]:
        if self.over:
            names = [name for values in self.combinations() for name in self.part(values).names()]
        else:
            names = list(islice(self.endless_names(), self.size))
        if len(set(names)) < len(names):
            cure = "Set its counters apart." if self.over else "Show more decimals, as in {n:.2f}."
            raise RefusedError(f"The pattern gives {quote(first_repeat(names))} twice. {cure}")
        return names

    def label(self) -> str:
        """“<extra_id_99..0>”, “<{a,b}_0..255>”, or “␣×31..2”."""
        labels = {counter.name: counter.label() for counter in self.over}

        def shown(field: re.Match[str]) -> str:
            if field[1] != "n" or self.repeat:
                return labels.get(field[1], field[0])
            write = self._number_writer(field[2])
            return f"{write(self.first)}..{write(self.last)}"

        return visible(FIELD.sub(shown, self.pattern)) + f"×{self.first}..{self.last}" * self.repeat

    def matcher(self) -> re.Pattern[str]:
        """Matches the names of this range, and of those that go on with other numbers."""
        return pattern_matcher(self.pattern, self.over)

    @property
    def _places(self) -> int:
        return max(-int(number.normalize().as_tuple().exponent) for number in (self.first, self.step, Decimal(1)))

    def check(self) -> None:
        if self.size > limits.ADDED_TOKENS:
            raise RefusedError(f"That is {self.size:,} tokens; the limit is {limits.ADDED_TOKENS:,}.")
        check_content(self.pattern)
        for name in {counter.name for counter in self.over}.difference(fields_in(self.pattern)):
            raise RefusedError(f"The pattern has no {{{name}}} for that counter's values.")
        if self.repeat:
            if self._places or min(self.first, self.last) < 1:
                raise RefusedError("Repeats are counted in whole numbers from 1.")
            if len(self.pattern) * max(self.first, self.last) > limits.TOKEN_CHARACTERS:
                raise RefusedError(f"The longest token would pass {limits.TOKEN_CHARACTERS:,} characters.")
        elif not (has_number(self.pattern) or (self.over and self.numbers == 1)):
            raise RefusedError("The pattern needs {n} where the number goes, as in <extra_id_{n}>.")
        check_content(max(self.name(0), self.name(self.size - 1), key=len))
        shared = self.pattern if self.repeat else FIELD.sub("0", self.pattern)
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


def has_number(pattern: str) -> bool:
    return _FIELD.search(pattern) is not None


def pattern_matcher(pattern: str, over: Sequence[Counter] = ()) -> re.Pattern[str]:
    """Matches every name that a pattern can give."""
    words = {each.name: each.values for each in over if not all(map(str.isdecimal, each.values))}
    parts, position = [], 0
    for field in FIELD.finditer(pattern):
        digits = "[0-9a-fA-F]{1,24}" if (field[2] or "").endswith(("x", "X")) else r"[0-9]{1,24}(?:\.[0-9]{1,24})?"
        if field[1] == "n" or any(each.name == field[1] for each in over):
            choice = _any_of(words[field[1]]) if field[1] in words else f"(?>{digits})"
            parts += [re.escape(pattern[position : field.start()]), choice]
            position = field.end()
    return re.compile("".join([*parts, re.escape(pattern[position:])]))


def _any_of(words: Sequence[str]) -> str:
    """A long list would be gone through for each name, so any word stands for it."""
    return f"(?:{'|'.join(map(re.escape, words))})" if len(words) <= _MOST_WORDS_TRIED else r"\w+"


def pattern_of(content: str) -> str:
    """A name with its last number turned into {n}."""
    match = LAST_NUMBER.search(content)
    return f"{content[: match.start()]}{{n}}{match[2]}" if match else content
