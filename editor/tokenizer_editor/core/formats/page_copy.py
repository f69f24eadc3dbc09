"""JSON copied from a Hub web page, with the page's furniture around and inside it."""

import json
import re

from ..errors import UnreadableError

_TABLE_ROW = re.compile(r"^\| ?(.*?) ?\|(?: \|)?[ \t]*\r?$", re.MULTILINE)
_START = re.compile(r'^(1?)\{(?=2?\s*")', re.MULTILINE)
_KEYS = re.compile(r'"(?:added_tokens(?:_decoder)?|tokenizer_class|model_max_length|\w+_token)"\s*:')
_HOW = "Get the real file with the page's download button, or open it by name as hf://OWNER/NAME."


def extract(name: str, text: str) -> str | None:
    """The JSON in a page copy, or None if the text is not one."""
    in_table = text.lstrip().startswith("|") or "\n| {" in text[:4096]
    if in_table:
        text = _TABLE_ROW.sub(r"\1", text)
    start = _START.search(text)
    if not start or not _KEYS.search(text) or not (in_table or start[1] or _is_furniture(text[: start.start()])):
        return None
    body = text[start.start() :]
    if start[1]:
        body = _without_line_numbers(body)
    try:
        _, end = json.JSONDecoder().raw_decode(body)
    except (ValueError, RecursionError):
        raise UnreadableError(name, f"this text was copied from a web page and is cut off. {_HOW}") from None
    if re.search(r'"content": " "', body):
        raise UnreadableError(name, f"this text was copied from a web page, which collapses whitespace tokens. {_HOW}")
    return body[:end] + "\n"


def _is_furniture(text: str) -> bool:
    return bool(text.strip()) and not text.lstrip().startswith(("{", "[", "//", "/*"))


def _without_line_numbers(body: str) -> str:
    """Undo `1{2 "a": 03 }`, where each line's number is glued to the end of the line before."""
    lines, position, number = [], 1, 2
    while match := re.compile(rf'(?:"(?:[^"\\]|\\.)*+"|[^"])*?(?={number}(?: |\}}))').match(body, position):
        lines.append(match[0])
        position, number = match.end() + len(str(number)), number + 1
    return "\n".join([*lines, body[position:]])
