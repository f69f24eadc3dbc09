"""Turning a file's bytes into text, or saying what the file is instead."""

import json
import re
from collections.abc import Iterator
from operator import itemgetter

from ..errors import UnreadableError

POINTER = b"version https://git-lfs"
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
POINTER_CAUSE = "this is a Git LFS pointer, not the file. Run “git lfs pull” to fetch it."


def refuse_stand_in(name: str, data: bytes) -> None:
    """Raise for what a failed download leaves in a file's place."""
    head = data[:200].lstrip().lower()
    if head.startswith(POINTER):
        raise UnreadableError(name, POINTER_CAUSE)
    if head.startswith(_APPLE_DOUBLE):
        raise UnreadableError(name, "this is the hidden metadata that macOS leaves on other systems' disks. Delete it.")
    if head.startswith((b"<!doctype html", b"<html")) and _is_page(name, data[:20_000]):
        raise UnreadableError(name, "this is an HTML page, not the file. Download it with the page's “raw” link.")


def _is_page(name: str, head: bytes) -> bool:
    """A list or a vocabulary may start with tags too, but each of its lines is one token."""
    if name.lower().endswith(".jinja") and re.search(rb"\{[{%]", head):
        return False
    if name.lower().endswith((".json", ".model")):
        return b"</" in head
    return re.search(rb"(?i)<(title|h1|head|body|script|style)\b[^<>\n]*>[^\n]*</\1>|<meta \w+=", head) is not None


def lines_of(text: str) -> Iterator[str]:
    """With their endings, as a file gives them. StringIO would copy the text, at four bytes a character."""
    return map(itemgetter(0), re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text))


def decode(name: str, data: bytes) -> tuple[str, str | None]:
    """The text, and what its encoding was if that is not plain UTF-8."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(name, "this is not UTF-8 text. Save it as UTF-8.", line) from None
    flaws = {"utf-8": None, "utf-8-sig": "starts with a byte order mark (BOM)"}
    return text, flaws.get(encoding, f"is in {encoding.upper()}")
