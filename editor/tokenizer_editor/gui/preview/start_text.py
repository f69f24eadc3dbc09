"""A first text for the preview, which shows this tokenizer's own added tokens."""

from itertools import islice

from ...core.schema.ranges import pattern_of
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.snapshot import Snapshot

_PLAIN = "Hello, world! Type here to see your own text as tokens."
_SHOWN, _LOOKED_AT = 3, 400


def start_text(snapshot: Snapshot) -> str:
    """One token of each kind, the model's own before those that every tokenizer has."""
    tokens, roles = snapshot.table.tokens, set(snapshot.roles.values())
    ends = (*tokens[:_LOOKED_AT], *tokens[-_LOOKED_AT:])
    names = [
        each.content for each in ends if each.content.strip() and each.content.isprintable() and len(each.content) < 40
    ]
    names.sort(key=lambda name: (is_reserved(name), name in roles))
    kinds: dict[str, str] = {}
    for name in names:
        kinds.setdefault(pattern_of(name), name)
    shown = list(islice(kinds.values(), _SHOWN))
    return f"{_PLAIN} Its added tokens include {' and '.join(shown)}" if shown else _PLAIN
