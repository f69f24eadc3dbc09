"""A GGUF's header as text, for the Files tab and for comparing."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from ...core import limits
from ...core.phrases import size_text
from .header import ARRAY, STRING, Header, Value
from .keys import EMBEDDED, TOKENS, TokenType


def texts_of(value: Value | None) -> list[str]:
    return [item.decode(errors="backslashreplace") for item in value.read()] if value else []


def header_text(header: Header, entries: Sequence[str], types: Sequence[int]) -> bytes:
    lines = [f"{key} = {(comparable if key == EMBEDDED else _spelt)(value)}" for key, value in header.values.items()]
    kinds = {kind.value: kind.name.lower() for kind in TokenType}
    rows = (
        f"{index}: {json.dumps(name, ensure_ascii=False)} {kinds.get(kind, kind)}"
        for index, (name, kind) in enumerate(zip(entries, types, strict=True))
    )
    return "\n".join([*lines, "", f"{TOKENS}, with their types", *rows, ""]).encode()


def comparable(value: Value) -> Any:
    """A list, such as a normalizer's table, or a long text is known by its digest."""
    if value.kind == ARRAY or len(value.data) > 200:
        return f"{size_text(len(value.data))}, SHA-256 {sha256(value.data).hexdigest()[:12]}"
    return value.read().decode(errors="replace") if value.kind == STRING else value.read()


def _spelt(value: Value) -> str:
    if value.longest > limits.PREVIEW_CHARACTERS:
        return f"[{size_text(len(value.data))}]"
    if value.kind == ARRAY and value.length > 8:
        return f"[{value.length:,} items]"
    read: Any = texts_of(value) if value.item_kind == STRING else value.read()
    return read.decode(errors="replace") if isinstance(read, bytes) else json.dumps(read, ensure_ascii=False)
