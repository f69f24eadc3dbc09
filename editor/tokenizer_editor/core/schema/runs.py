"""Recognising ranges: in a table's tokens, and in a few examples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, count, islice

from ..errors import RefusedError
from ..escapes import visible
from ..phrases import quote
from ..values import shared_start
from .counters import FIELD, Counter
from .ranges import LAST_NUMBER, Range, has_number
from .token import AddedToken

_SHORTEST_RUN = 3
_NUMBER = re.compile(r"(?<![0-9.])([0-9]{1,12}(?:\.[0-9]{1,12})?)(?![0-9])")
# A field, a number, a word or any other character.
_LEXEME = re.compile(r"\{\w+(?::[^{}]*)?\}|[0-9]+(?:\.[0-9]+)?|[^\W\d_]+|.", re.DOTALL)


@dataclass(frozen=True)
class Run:
    """Tokens with consecutive ids and equal flags. `spec` regenerates them; a lone token has none."""

    tokens: Sequence[AddedToken]
    spec: Range | None = None

    def label(self) -> str:
        return self.spec.label() if self.spec else visible(self.tokens[0].content)


def find_runs(tokens: Sequence[AddedToken]) -> list[Run]:
    """Split a table, in id order, into ranges and lone tokens."""
    return _families(list(_plain_runs(tokens)))


def _plain_runs(tokens: Sequence[AddedToken]) -> Iterator[Run]:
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
    one, two = LAST_NUMBER.search(first), LAST_NUMBER.search(second)
    if one and two and one[0] == two[0]:  # An earlier number may be the one that runs.
        one, two = next(
            ((a, b) for a, b in zip(*map(_NUMBER.finditer, (first, second)), strict=False) if a[1] != b[1]),
            (None, None),
        )
    if one and two and not has_number(first) and (step := Decimal(two[1]) - Decimal(one[1])):
        prefix, digits, suffix = first[: one.start()], one[1], first[one.end(1) :]
        if second.startswith(prefix) and suffix == second[two.end(1) :]:
            places = f".{len(digits.partition('.')[2])}f" if "." in digits else ""
            # Counting down, "10" may be followed by "9" or by "09".
            padded = step < 0 or digits.startswith("0")
            for spec in (places, f"0{len(digits)}{places}") if padded else (places,):
                yield f"{prefix}{{n{':' if spec else ''}{spec}}}{suffix}", Decimal(digits), step, False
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


def _families(runs: list[Run]) -> list[Run]:
    """Fold neighbours that differ in one word or number into a range with one more counter, for as long as any do."""
    while len(folded := list(_folded(runs))) < len(runs):
        runs = folded
    return runs


def _folded(runs: Sequence[Run]) -> Iterator[Run]:
    start = 0
    while start < len(runs):
        end, spec = start + 1, runs[start].spec
        if spec and end < len(runs) and (frame := _frame(runs[start], runs[end])):
            values = {_between(spec, *frame): None}
            while end < len(runs) and _goes_on(runs[end - 1], runs[end]):
                if not (value := _between(runs[end].spec, *frame)) or value in values:
                    break
                values[value], end = None, end + 1
            counter = _counter(tuple(values), spec.over)
            spec = replace(spec, pattern=f"{frame[0]}{{{counter.name}}}{frame[1]}", over=(counter, *spec.over))
        yield Run([token for run in runs[start:end] for token in run.tokens], spec) if end > start + 1 else runs[start]
        start = end


def _goes_on(one: Run, other: Run) -> bool:
    if not (one.spec and other.spec) or one.spec.repeat or one.spec.unfilled or other.spec.unfilled:
        return False
    last, first = one.tokens[-1], other.tokens[0]
    is_alike = replace(other.spec, pattern=one.spec.pattern) == one.spec
    return is_alike and first.id == last.id + 1 and first.flag_values == last.flag_values


def _frame(one: Run, other: Run) -> tuple[str, str] | None:
    """What two neighbours' patterns have before and after the one place where they differ."""
    if not (one.spec and other.spec and _goes_on(one, other)):
        return None
    ours, theirs = (_LEXEME.findall(spec.pattern) for spec in (one.spec, other.spec))
    head = shared_start(ours, theirs)
    tail = shared_start(ours[head:][::-1], theirs[head:][::-1])
    frame = "".join(ours[:head]), "".join(ours[len(ours) - tail :])
    return frame if _between(one.spec, *frame) and _between(other.spec, *frame) else None


def _between(spec: Range | None, head: str, tail: str) -> str:
    """A word, or a number, but not both: “a1” and “b0” differ in two counters."""
    if spec is None or not (spec.pattern.startswith(head) and spec.pattern.endswith(tail)):
        return ""
    value = spec.pattern[len(head) : len(spec.pattern) - len(tail)]
    return value if re.fullmatch(r"[0-9]+|[^\W\d]+(?:-[^\W\d]+)*", value) else ""


def _counter(values: tuple[str, ...], others: Iterable[Counter]) -> Counter:
    usual = "mkji" if all(map(str.isdecimal, values)) else ["kind"]
    names = chain(usual, (f"{usual[0]}{number}" for number in count(2)))
    taken = {counter.name for counter in others}
    return Counter(next(name for name in names if name not in taken), values)


def series_from(first: str, second: str, length: int) -> list[str]:
    """Names that count on from the first: by the step to the second if that is like it, and otherwise by one."""
    guesses = [guess for guess in _guesses(first, second) if not guess[3]]
    if not guesses and (match := LAST_NUMBER.search(first)):
        after = format(Decimal(match[1]) + 1, f"0{len(match[1])}f")
        guesses = list(_guesses(first, first[: match.start()] + after + match[2]))
    for pattern, start, step, _ in guesses:
        names = list(islice(Range(pattern, start, start + step, abs(step)).endless_names(), length))
        if names[0] == first and start + step * (length - 1) >= 0:
            return names
    raise RefusedError(f"There is no number in {quote(first)} to count on from for {length:,} rows.")


def examples_in(text: str) -> list[str]:
    """Tokens as they are listed in prose, in code or in a column."""
    items = (
        item.strip("\"'`") for item in re.split(r"[\s,;]+|…|\.{3}", text.strip().removeprefix('["').removesuffix('"]'))
    )
    return [item for item in items if item and item not in ("..", "to", "and")]


def range_like(examples: Sequence[str]) -> Range | None:
    """The range that runs from the first example through the others to the last, if they are that alike."""
    rows = [_LEXEME.findall(example) for example in dict.fromkeys(examples)]
    if len(rows) < 2 or len(set(map(len, rows))) > 1 or any(map(FIELD.search, examples)):
        return None
    columns = list(zip(*rows, strict=True))
    numeric = [place for place, column in enumerate(columns) if all(map(_NUMBER.fullmatch, column))]
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    # The counter that has moved by the second example is the innermost.
    inner = max(numeric, key=lambda at: (columns[at][0] != columns[at][1], at in varying, at), default=None)
    parts, over = rows[0], list[Counter]()
    try:
        for place in (place for place in varying if place != inner):
            column = columns[place]
            over.append(
                Counter.of(
                    _counter(column, over).name,
                    f"{column[0]}..{column[-1]}" if place in numeric else list(dict.fromkeys(column)),
                )
            )
            parts[place] = f"{{{over[-1].name}}}"
        if inner is None:
            return Range.of("".join(parts), 0, 0, over={each.name: each.values for each in over}) if over else None
        first, second, *_ = numbers = list(map(Decimal, columns[inner]))
        last = max(numbers, key=lambda number: abs(number - first))
        digits = max(columns[inner], key=lambda each: (_is_padded(each), len(each)))
        places = len(digits.partition(".")[2])
        spec = f"0{len(digits)}" * _is_padded(digits) + f".{places}f" * bool(places)
        parts[inner] = f"{{n:{spec}}}" if spec else "{n}"
        step = abs(second - first) if len(rows) > 2 and second != first else Decimal(1).scaleb(-places)
        step = step if (last - first) % step == 0 else Decimal(1).scaleb(-places)
        (found := Range("".join(parts), first, last, step, over=tuple(over))).check()
    except RefusedError:
        return None
    return found


def _is_padded(digits: str) -> bool:
    return digits.startswith("0") and digits[1:2].isdecimal()
