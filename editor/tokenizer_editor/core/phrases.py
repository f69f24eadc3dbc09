"""Tokens, counts, sizes and ids as they read inside a sentence."""

import re
from collections.abc import Iterable, Sequence, Sized
from itertools import islice

from .escapes import visible
from .values import consecutive


def quote(token: str) -> str:
    """A token inside a sentence."""
    shown = visible(token)
    return f"“{shown[:57]}…”" if len(shown) > 60 else f"“{shown}”"


def some(items: Iterable[str], total: int | None = None) -> str:
    """The first few items of a list, and how many more there are."""
    if total is None:
        items = items if isinstance(items, Sized) else list(items)
        total = len(items)
    shown = ", ".join(islice(items, 4 if total == 4 else 3))
    return f"{shown} and {total - 3:,} more" if total > 4 else shown


def in_a_row(items: Sequence[str]) -> str:
    """Such as “a, b and c”."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def quote_text(text: str) -> str:
    """Ordinary text inside a sentence. A single space between words stays a space."""
    shown = re.sub(r"(?<=[^␣])␣(?=[^␣×])", " ", visible(text))
    return f"“{shown[:117]}…”" if len(shown) > 120 else f"“{shown}”"


def quote_some(tokens: Iterable[str]) -> str:
    names = list(tokens)
    return some(map(quote, names), len(names))


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("entry") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def size_text(size: int) -> str:
    """“269 MB” for a number of bytes."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.{0 if size >= 100 * scale else 1}f} {unit}"
    return count(size, "byte")


def id_spans(ids: Iterable[int]) -> str:
    """“3, 10–19” for a set of ids. Past three stretches it counts the ids that are left."""
    spans = consecutive(set(ids))
    shown = ", ".join(str(first) if end == first + 1 else f"{first}–{end - 1}" for first, end in spans[:3])
    rest = sum(end - first for first, end in spans[3:])
    return f"{shown} and {count(rest, 'other')}" if rest else shown


def id_phrase(ids: Iterable[int]) -> str:
    """“id 3”, or “ids 3, 10–19”."""
    ids = set(ids)
    return f"{'id' if len(ids) == 1 else 'ids'} {id_spans(ids)}"


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
