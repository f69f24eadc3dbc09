"""The flags that suit a new token, where the user names none, and the words that no flags suit.

The window, the starters and the fixes use them. The `add` and `range` commands keep the loaders' own defaults.
"""

import re

from ..model.token import FLAGS, Flags
from ..model.vocabulary import MARKER, is_parsed_marker, piece_text
from ..snapshot.snapshot import Snapshot

# Scripts that put no spaces between words, where a whole word would never be found: Thai to Myanmar, Khmer, CJK.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
AS_TYPED: Flags = dict.fromkeys(FLAGS, False)
_CONTROL: Flags = {**AS_TYPED, "special": True}
WORD: Flags = {**AS_TYPED, "single_word": True}
_WORD_IN_ANY_CASE: Flags = {**WORD, "normalized": True}


def usual_flags(content: str, is_lower_casing: bool = False) -> Flags:
    if MARKER.fullmatch(content):
        return AS_TYPED if is_parsed_marker(content) else _CONTROL
    if not (content[:1].isalnum() and (content[-1].isalnum() or content[-1] in ".)+#")) or UNSPACED.search(content):
        return AS_TYPED
    # Normalized, any other word would decode with another spelling.
    return _WORD_IN_ANY_CASE if is_lower_casing and content.isascii() and content.islower() else WORD


def decodes_wrongly(snapshot: Snapshot, name: str) -> bool:
    """llama.cpp gives an added token's text back as it is."""
    return not (name.isascii() or snapshot.gguf) and snapshot.is_byte_level and piece_text(name, True) != name


def is_whole_already(snapshot: Snapshot, name: str) -> bool:
    return name.isalpha() and (f"Ġ{name}" in snapshot.base_ids or f"▁{name}" in snapshot.base_ids)


def gets_worse(snapshot: Snapshot, name: str) -> bool:
    """Whether the tokenizer treats this text better while it is no added token."""
    return decodes_wrongly(snapshot, name) or is_whole_already(snapshot, name)
