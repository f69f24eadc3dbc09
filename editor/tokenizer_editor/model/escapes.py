"""Ways to write a token so that every character in it can be seen."""

import re
import unicodedata
from collections.abc import Iterable, Sequence, Sized
from itertools import islice

from .errors import RefusedError
from .values import consecutive

SPACE = "␣"
_SHORT = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r", " ": SPACE}
_LONG = {escaped: character for character, escaped in _SHORT.items()}
_SYMBOLS = {" ": SPACE, "\n": "↵", "\t": "⇥"}
_UNUSUAL = re.compile(r"[^!-\[\]-~]")
_ESCAPE = re.compile(r"␣|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)", re.DOTALL)
_RUN = re.compile(r"([ \n\t])\1{3,}|[^!-~]")
# Letters and marks by category that draw nothing: fillers, joiners, variation selectors, blank Braille.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180d\u2800\u3164\ufe00-\ufe0f\uffa0]")


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))


def _code(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def escape(token: str) -> str:
    """The form a token is edited in. `unescape` reverses it exactly."""

    def replace(match: re.Match[str]) -> str:
        character = match[0]
        if character in _SHORT:
            return _SHORT[character]
        return _code(character) if character == SPACE or _is_invisible(character) else character

    return _UNUSUAL.sub(replace, token)


def unescape(text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        written = match[0]
        if written in _LONG:
            return _LONG[written]
        if len(written) > 2 and (code := int(written[2:], 16)) <= 0x10FFFF:
            return chr(code)
        raise RefusedError(f"“{written}” is not an escape. Use \\n, \\t, \\r or \\uXXXX, and \\\\ for a backslash.")

    return _ESCAPE.sub(replace, text)


def visible(token: str) -> str:
    """The form a token is shown in: a run of 31 spaces reads “␣×31”."""

    def replace(match: re.Match[str]) -> str:
        text = match[0]
        if match[1]:
            return f"{_SYMBOLS[match[1]]}×{len(text)}" + ("" if match.end() == len(token) else " ")
        if text in _SYMBOLS:
            return _SYMBOLS[text]
        return _code(text) if text in _SYMBOLS.values() or _is_invisible(text) else text

    return _RUN.sub(replace, token)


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
    spans = list(consecutive(set(ids)))
    shown = ", ".join(str(first) if end == first + 1 else f"{first}–{end - 1}" for first, end in spans[:3])
    rest = sum(end - first for first, end in spans[3:])
    return f"{shown} and {count(rest, 'other')}" if rest else shown


def id_phrase(ids: Iterable[int]) -> str:
    """“id 3”, or “ids 3, 10–19”."""
    ids = set(ids)
    return f"{'id' if len(ids) == 1 else 'ids'} {id_spans(ids)}"


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
