"""The converter knows a tokenizer by the ids that it gives one fixed text. These edits can change them."""

import re
from collections.abc import Iterator

from ....checks.problem import Finding
from ....core.phrases import count, quote_some
from ....core.schema.stages import CUTTING_STAGES
from ....core.snapshot.generation import FRAME_SETTINGS
from ....core.snapshot.snapshot import Snapshot
from ...gguf.conversion import route_of
from ..served import Served, llama_cpp_rule

_CONSEQUENCE = (
    "The converter recognises a tokenizer by the ids of one fixed text, and refuses one that it does not know. "
    "Whether that happens here shows only when it runs, as it does if you name your own llama.cpp."
)
# That text is whitespace, digits, punctuation, emoji and a few short words in several scripts. It has no tags.
_TAG = re.compile(r"[<>\[\]{}|_@#]")
_LONGEST_WORD = 20


def _may_occur(name: str) -> bool:
    is_too_long = len(name.strip()) > _LONGEST_WORD and any(map(str.isalpha, name))
    return not (_TAG.search(name) or is_too_long)


def _changes_to_ids(saved: Snapshot, edited: Snapshot) -> Iterator[str]:
    old, new = saved.vocabulary, edited.vocabulary
    if old and new and old is not new and (old.size != new.size or len(old.merges) != len(new.merges)):
        yield f"{'added' if new.size > old.size else 'removed'} {count(abs(new.size - old.size), 'base entry')}"
    gone = [t.content for t in saved.table.tokens if _may_occur(t.content) and edited.id_of(t.content) != t.id]
    gone += [
        n for n in saved.table.by_content if _may_occur(n) and n in edited.base_ids and n not in edited.table.by_content
    ]
    if gone:
        yield f"renamed, moved or removed {quote_some(gone)}"
    if not (saved.tokenizer and edited.tokenizer):
        return
    for setting, (side, _) in FRAME_SETTINGS.items():
        before, after = ([i for _, i in each.frame[side]] for each in (saved.tokenizer, edited.tokenizer))
        if before != after:
            yield f"changed what {setting} puts at a text's {side}"
    for stage in CUTTING_STAGES:
        if saved.tokenizer.value.get(stage) != edited.tokenizer.value.get(stage):
            yield f"changed the {stage}"


@llama_cpp_rule("warning", "llama.cpp may not recognise the tokenizer")
def llama_cpp_fingerprint_may_change(served: Served) -> Iterator[Finding]:
    """A byte-level or WordPiece tokenizer has changed in a way that can alter its ids for ordinary text, and with them
    the fingerprint that the converter must know. Adding or renaming a tag is safe. A saved folder shows only its
    added tokens, not what else was changed; where those may be the model's own, it is a note.
    """
    snapshot, saved, route = served.snapshot, served.saved, route_of(served.snapshot)
    if not (route and route.has_fingerprint and snapshot.vocabulary):
        return
    plain = [token.content for token in snapshot.table.tokens if _may_occur(token.content)]
    for contents in served.apart(plain):
        are_words = all(name.isascii() and name.strip().isalpha() for name in contents)
        # A model's makers add whitespace as a whole series, and the converter knows their tokenizers.
        is_series = sum(name.isspace() for name in contents) > 8 and saved.id_of(contents[0]) is not None
        yield Finding(
            snapshot.token_file,
            f"The added {'token' if len(contents) == 1 else 'tokens'} {quote_some(contents)} can occur in ordinary "
            f"text, which matters unless the model was released with {'it' if len(contents) == 1 else 'them'}. "
            + _CONSEQUENCE,
            contents,
            severity="note" if are_words or is_series else None,
        )
    for change in _changes_to_ids(saved, snapshot):
        yield Finding(snapshot.token_file, f"Your edits {change}. {_CONSEQUENCE}", key=change, topic=change)
