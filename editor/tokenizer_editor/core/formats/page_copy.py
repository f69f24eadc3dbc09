"""JSON copied from a Hub web page, with the page's furniture around and inside it."""

import json
import re
from contextlib import suppress

from ..errors import DamagedCopyError
from ..notes import add_note
from ..phrases import count
from ..values import Json

_TABLE_ROW = re.compile(r"^\| ?(.*?) ?\|(?: \|)?[ \t]*\r?$", re.MULTILINE)
_START = re.compile(r'^(1?)\{(?=2?\s*")', re.MULTILINE)
_KEYS = re.compile(r'"(?:added_tokens(?:_decoder)?|tokenizer_class|model_max_length|\w+_token)"\s*:')
_MODEL_NAME = re.compile(
    r"\s*(?:(?:https://)?huggingface\.co/)?([A-Za-z0-9][\w.-]{0,95}/\w[\w.-]{0,95})(?:/\S*)?[ \t]*[\r\n]"
)
_TOKEN_START = re.compile(r'\{(?=\s*"(?:id|content)"\s*:)')
_SAMPLED = 8192
_decode = json.JSONDecoder().raw_decode


def extract(name: str, text: str) -> str | None:
    """The JSON in a page copy, or None if the text is not one."""
    if (body := _body(text)) is None:
        return None
    if (end := _end_of(body)) is None:
        raise _damaged(name, text, "this text was copied from a web page and is cut off.")
    if '"content": " "' in body:
        raise _damaged(name, text, "this text was copied from a web page, which collapses whitespace tokens.")
    return body[:end] + "\n"


def is_copy(text: str) -> bool:
    return _body(text[:_SAMPLED]) is not None


def whole_tokens(text: str) -> list[Json]:
    """The token objects that a copy holds whole, even if it is cut off. It notes what is missing."""
    body, found = _body(text) or "", dict[str, Json]()
    blanks = 0
    for start in _TOKEN_START.finditer(body):
        with suppress(ValueError, RecursionError):
            if (content := (token := _decode(body, start.start())[0]).get("content")) == " ":
                blanks += 1
            elif isinstance(content, str):
                found.setdefault(content, token)
    if _end_of(body) is None:
        rest = f" All of them are in {address}." if (address := _address_in(text)) else ""
        add_note(
            f"This copy of a web page is cut off, so only its first {count(len(found), 'whole token')} are taken.{rest}"
        )
    if blanks:
        add_note(f"Left out {count(blanks, 'token')} of spaces, since a web page shows any run of them as one.")
    return list(found.values())


def _body(text: str) -> str | None:
    """From the JSON's first brace on."""
    in_table = text.lstrip().startswith("|") or "\n| {" in text[:4096]
    if in_table:
        text = _TABLE_ROW.sub(r"\1", text)
    start = _START.search(text)
    if not start or not _KEYS.search(text) or not (in_table or start[1] or _is_furniture(text[: start.start()])):
        return None
    return _without_line_numbers(text[start.start() :]) if start[1] else text[start.start() :]


def _end_of(body: str) -> int | None:
    try:
        return _decode(body)[1]
    except (ValueError, RecursionError):
        return None


def _address_in(text: str) -> str | None:
    return f"hf://{match[1]}" if (match := _MODEL_NAME.match(text)) else None


def _damaged(name: str, text: str, cause: str) -> DamagedCopyError:
    address = _address_in(text)
    way = f"Its first line names the model, so open {address}" if address else "Open it by name as hf://OWNER/NAME"
    return DamagedCopyError(name, f"{cause} {way}, or get the real file with the page's download button.", address)


def _is_furniture(text: str) -> bool:
    return bool(text.strip()) and not text.lstrip().startswith(("{", "[", "//", "/*"))


def _without_line_numbers(body: str) -> str:
    """Undo `1{2 "a": 03 }`, where each line's number is glued to the end of the line before."""
    lines, position, number = [], 1, 2
    while match := re.compile(rf'(?:"(?:[^"\\]|\\.)*+"|[^"])*?(?={number}(?: |\}}))').match(body, position):
        lines.append(match[0])
        position, number = match.end() + len(str(number)), number + 1
    return "\n".join([*lines, body[position:]])
