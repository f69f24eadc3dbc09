"""The keys of tokenizer_config.json that tell transformers which tokens structure a model's answer."""

from collections.abc import Iterator
from typing import Any

from ..schema.changes import Change, Release, Rename
from ..schema.jinja_source import mentioned, rename_in_text
from ..schema.patterns import in_pattern, rename_in_pattern
from ..schema.references import Reference, TokenQuery
from ..values import ABSENT, Json
from .json_values import rewritten
from .token_keys import leaves

CONTROL_TOKENS = "chat_control_tokens"
_PARSERS = ("response_template", "response_schema")
# Under other keys, a plain word names a role or a kind of content.
_ANCHORS = ("open", "close", "start_anchor")


def _texts(config: Json, parser: str) -> Iterator[tuple[tuple[Any, ...], str, bool]]:
    """Each text of a parser that may spell a token, and whether it is a regular expression."""
    for path, value in leaves(config.get(parser), (parser,)):
        key = next(step for step in reversed(path) if isinstance(step, str))
        if isinstance(value, str) and (key in _ANCHORS or not value.isalpha()):
            yield path, value, key.endswith("pattern") or key.startswith("x-regex")


def _control_tokens(config: Json) -> list[Any]:
    listed = config.get(CONTROL_TOKENS)
    return listed if isinstance(listed, list) else []


def references(file: str, config: Json, query: TokenQuery) -> Iterator[Reference]:
    for name in _control_tokens(config):
        if isinstance(name, str) and name in query.names:
            yield Reference(name, file, CONTROL_TOKENS, "lists")
    for key in _PARSERS:
        for _, text, is_pattern in _texts(config, key):
            found = (
                in_pattern(text, query.in_texts)
                if is_pattern
                else mentioned(text, query.in_texts, query.all_tokens, rename_in_text)
            )
            yield from (Reference(name, file, key) for name in found)
            # </?think> stands for two tokens at once.
            both = " ".join(text.replace("/?", slash) for slash in ("", "/")) if is_pattern and "/?" in text else ""
            obstacle = f"{key} matches it with a pattern that does not spell it out. Spell the name out there first."
            for name in in_pattern(both, query.in_texts) if both else ():
                if name not in found:
                    yield Reference(name, file, key, obstacle=obstacle)


def edited(config: Json, change: Change) -> Json:
    edits: dict[tuple[Any, ...], Any] = {}
    listed = [((CONTROL_TOKENS, i), name) for i, name in enumerate(_control_tokens(config)) if isinstance(name, str)]
    if isinstance(change, Release):
        edits = {path: ABSENT for path, name in listed if name in change.query.names}
    elif isinstance(change, Rename):
        edits = {path: change.names[name] for path, name in listed if name in change.names}
        for path, text, is_pattern in (found for key in _PARSERS for found in _texts(config, key)):
            edits[path] = (
                rename_in_pattern(text, change.names)
                if is_pattern
                else rename_in_text(text, change.names, change.all_tokens)
            )
    result: Json = rewritten(config, edits) if edits else config
    return result
