"""Colouring Jinja and JSON with Pygments' lexers. Nothing here touches a widget, so any thread can lex."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from PySide6.QtGui import QColor, QFont, QTextCharFormat

from . import theme

Language = Literal["jinja", "json"]
Ink = Literal["text", "code", "keyword", "string", "comment", "token"]
_MOST_TOKENS = 2000


class Inked(NamedTuple):
    """A stretch of one line, in code points."""

    start: int
    end: int
    ink: Ink


@cache
def _lexer(language: Language) -> Any:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)


def _ink(kind: Any) -> Ink:
    name = str(kind).removeprefix("Token.")
    if name.startswith(("Other", "Text")):
        return "text"
    if name.startswith("Literal.String"):
        return "string"
    if name.startswith(("Keyword", "Literal.Number", "Operator.Word")):
        return "keyword"
    return "comment" if name == "Comment" else "code"


def _token_pattern(text: str, tokens: Iterable[str]) -> re.Pattern[str] | None:
    """The longest wins, as in a loader. Whitespace is layout, whichever token happens to spell it."""
    triples = {text[at : at + 3] for at in range(len(text))}
    likely = (name for name in tokens if len(name) < 3 or (name[:3] in triples and name[-3:] in triples))
    present = sorted((name for name in likely if name.strip() and name in text), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, present[:_MOST_TOKENS]))) if present else None


def _stretches(language: Language | None, text: str, tokens: Iterable[str]) -> Iterator[tuple[Ink, str]]:
    pattern = _token_pattern(text, tokens)
    lexed = (
        ((_ink(kind), part) for _, kind, part in _lexer(language).get_tokens_unprocessed(text))
        if language
        else [("text", text)]
    )
    for ink, group in groupby(lexed, key=lambda each: each[0]):
        part, position = "".join(each[1] for each in group), 0
        for match in pattern.finditer(part) if pattern and ink in ("text", "string") else ():
            yield ink, part[position : match.start()]
            yield "token", match[0]
            position = match.end()
        yield ink, part[position:]


def inked_lines(language: Language | None, text: str, tokens: Iterable[str] = ()) -> list[list[Inked]]:
    """The whole text is lexed at once, so a string may span lines. Of markers, only the real `tokens` are inked."""
    lines: list[list[Inked]] = [[]]
    column = 0
    for ink, part in _stretches(language, text, tokens):
        for number, piece in enumerate(part.split("\n")):
            if number:
                lines.append([])
                column = 0
            if piece and ink != "text":
                lines[-1].append(Inked(column, column + len(piece), ink))
            column += len(piece)
    return lines


@cache
def style_of(ink: Ink, shade: theme.Colours) -> QTextCharFormat:
    style = QTextCharFormat()
    colours = {"code": shade.link, "keyword": shade.keyword, "string": shade.good, "comment": shade.muted}
    style.setForeground(QColor(colours.get(ink, shade.text)))
    if ink == "token":
        style.setBackground(QColor(shade.added_tint))
        style.setFontWeight(QFont.Weight.Bold)
    return style
