"""A list as it is copied from a chat or a README: in a code fence, as a table, or with bullets."""

import re
from itertools import pairwise

from ..errors import UnreadableError
from ..notes import add_note
from ..phrases import count, quote_text

_FENCE = re.compile(r"^( {0,8})(?:`{3,}|~{3,})[ \t]*([\w+-]*)(?: +\w+=.*)?[ \t]*\r?$", re.MULTILINE)
# A header, its rule and its rows.
_TABLE = re.compile(r"^(\|.*\|)[ \t]*\r?\n(\|(?: ?:?-+:? ?\|)+)[ \t]*((?:\r?\n\|.*)+)", re.MULTILINE)
_CELL = re.compile(r"((?:`[^`]*`|\\\||<\|[^\s|]*\|>|[^|])*)\|")
_BULLET = re.compile(r" {0,8}(?:[-*•]|\d+[.)]) +(\S.*)")
# A token in code marks or in bold, or a marker, with perhaps a remark after it.
_ITEM = re.compile(r"(\*\*)?(`[^`]+`|<\S+>|(?(1)[^*]+|(?!)))(?(1)\*\*)(?::? [-–—(].*|: .*)?")
_ESCAPE = re.compile(r"\\([_*<>\[\]|])")
_MARKUP = {"fence": "fence", "table": "of the table", "list": "bullet or number before each token"}
_SAMPLED = 4096
_AS_JSON = "If those lines are tokens, give the list as JSON."


def is_markdown(text: str) -> bool:
    start = text[:_SAMPLED]
    return bool(_FENCE.search(start) or _table_in(start) or _has_bullets(start))


def unwrapped(name: str, text: str) -> tuple[str, str]:
    """The kind of list that it says it is, such as ".csv", and the bare list, with each line at its old number."""
    kind, text = _unfenced(name, text) if "```" in text or "~~~" in text else ("", text)
    if _table_in(text[:_SAMPLED]) and (table := _table_in(text)):
        line = text.count("\n", 0, table.start()) + 1
        _leave_out(name, "table", text[: table.start()] + text[table.end() :], line)
        rows = map(_as_row, table[3].splitlines())
        return ".tsv", "\n" * (line - 1) + "\n".join([_as_row(table[1]), *rows])
    if _has_bullets(text[:_SAMPLED]):
        items = [(line, _BULLET.fullmatch(line)) for line in text.splitlines()]
        first = next(number for number, (_, item) in enumerate(items, 1) if item)
        _leave_out(name, "list", "\n".join(line for line, item in items if not item), first)
        return kind, "\n".join(_bare(item[1]) if item else "" for _, item in items)
    return kind, text


def _unfenced(name: str, text: str) -> tuple[str, str]:
    """Fences may be tokens too, as they are for a code model. Then no prose stands around them."""
    fences = list(_FENCE.finditer(text))
    pairs = [(a, b) for a, b in zip(fences[::2], fences[1::2], strict=False) if text[a.end() : b.start()].strip()]
    is_unclosed = len(fences) == 1 and not text[: fences[0].start()].strip() and text[fences[0].end() :].strip()
    if not (pairs or is_unclosed):
        return "", text
    line = text.count("\n", 0, fences[0].start()) + 1
    if is_unclosed or len(fences) != 2 * len(pairs) or any(closing[2] for _, closing in pairs):
        raise UnreadableError(name, f"a Markdown fence opens here, but the fences do not pair up. {_AS_JSON}", line)
    edges = [0, *(edge for opening, closing in pairs for edge in (opening.end(), closing.start())), len(text)]
    parts = [text[start:end] for start, end in pairwise(edges)]
    _leave_out(name, "fence", _FENCE.sub("", "\n".join(parts[::2])), line)
    kind = pairs[0][0][2].lower()
    parts[1::2] = (part.replace(f"\n{opening[1]}", "\n") for part, (opening, _) in zip(parts[1::2], pairs, strict=True))
    bare = "".join(part if place % 2 else "\n" * part.count("\n") for place, part in enumerate(parts))
    return f".{kind}" * (kind in ("csv", "tsv", "json")), bare


def _table_in(text: str) -> re.Match[str] | None:
    return next((each for each in _TABLE.finditer(text) if len(_cells(each[1])) == len(_cells(each[2]))), None)


def _leave_out(name: str, what: str, around: str, line: int) -> None:
    """Raise if the text around the list may be tokens too."""
    prose = list(filter(None, map(str.strip, around.splitlines())))
    strays = (each for each in prose if each.startswith("|") or not (" " in each or each.endswith((":", "!", "."))))
    if stray := next(strays, None):
        cause = f"{quote_text(stray)} stands outside this Markdown {what}, so it is unclear what the list is."
        raise UnreadableError(name, f"{cause} {_AS_JSON}", line)
    more = f", and {count(len(prose), 'line')} of text around it: {quote_text(prose[0])}" if prose else ""
    add_note(f"Left out the Markdown {_MARKUP[what]}{more}.")


def _has_bullets(start: str) -> bool:
    lines = [line for line in start.splitlines()[:20] if line.strip()]
    bullets = sum(_BULLET.fullmatch(line) is not None for line in lines)
    return bullets > 1 and 2 * bullets >= len(lines)


def _bare(cell: str) -> str:
    cell = item[2] if (item := _ITEM.fullmatch(cell.strip())) else cell.strip()
    if len(cell) > 2 and cell[0] == cell[-1] == "`":
        return cell[1:-1].replace("\\|", "|")
    return _ESCAPE.sub(r"\1", cell).replace("&lt;", "<").replace("&gt;", ">")


def _cells(line: str) -> list[str]:
    return list(map(_bare, _CELL.findall(line.rstrip().removesuffix("|")[1:] + "|")))


def _as_row(line: str) -> str:
    return "\t".join('"' + cell.replace('"', '""') + '"' for cell in _cells(line)) if line else ""
