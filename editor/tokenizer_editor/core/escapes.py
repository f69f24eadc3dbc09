"""Ways to write a token so that every character in it can be seen."""

import re
import unicodedata

from .errors import RefusedError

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
