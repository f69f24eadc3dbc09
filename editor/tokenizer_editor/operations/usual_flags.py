"""The flags that suit a new token where the user names none.

The commands give a marker the loaders' own defaults. The window, the starters and the fixes take its flags from here.
"""

import re
from collections.abc import Sequence

from ..core.schema.token import FLAGS, Flags, NewToken
from ..core.schema.vocabulary import MARKER, is_parsed_marker, piece_text
from ..core.snapshot.in_effect import lower_cases
from ..core.snapshot.snapshot import Snapshot

# Scripts that put no spaces between words, where a whole word would never be found: Thai to Myanmar, Khmer, CJK.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
_WORD = re.compile(r"[.@#°$€£¿¡]?[^\W_](?:.*(?:[^\W_]|[.)+#%°$€£!?\u0300-\u036f\u0900-\u0dff]))?")
AS_TYPED: Flags = dict.fromkeys(FLAGS, False)
_CONTROL: Flags = {**AS_TYPED, "special": True}
WORD: Flags = {**AS_TYPED, "single_word": True}
_WORD_IN_ANY_CASE: Flags = {**WORD, "normalized": True}


def _is_word(content: str) -> bool:
    """It may have one sign in front, as “.NET” and “°C” do, and some behind, as “C++” and “50%” do."""
    return _WORD.fullmatch(content) is not None


def usual_flags(content: str, is_lower_casing: bool = False) -> Flags:
    if MARKER.fullmatch(content):
        return AS_TYPED if is_parsed_marker(content) else _CONTROL
    # A letter that the vocabulary lacks is wanted inside words.
    if not _is_word(content) or len(content) == 1 or UNSPACED.search(content):
        return AS_TYPED
    # Normalized, any other word would decode with another spelling.
    return _WORD_IN_ANY_CASE if is_lower_casing and content.isascii() and content.islower() else WORD


def with_usual_flags(snapshot: Snapshot, tokens: Sequence[NewToken], chosen: Flags) -> list[NewToken]:
    """A list's own flags win over the user's, and those over the usual ones. A word's are left to the operation."""
    shared: dict[int, Flags] = {}
    is_lower_casing = lower_cases(snapshot)

    def flags_of(token: NewToken) -> Flags:
        if not (token.flags or chosen) and is_plain_text(snapshot, token.content):
            return token.flags
        usual = usual_flags(token.content, is_lower_casing)
        if token.flags:
            return {**usual, **chosen, **({"normalized": False} if token.flags.get("special") else {}), **token.flags}
        return shared.get(id(usual)) or shared.setdefault(id(usual), {**usual, **chosen})

    return [NewToken(token.content, flags_of(token)) for token in tokens]


def is_plain_text(snapshot: Snapshot, name: str) -> bool:
    """Whether it is a word or a name, and no marker. A CTC model's tokens are letters, whatever they look like."""
    if name[:1] in "<[" or snapshot.family.serves_ctc:
        return False
    return _is_word(name) or decodes_wrongly(snapshot, name)


def stands_alone(snapshot: Snapshot, name: str) -> bool:
    """Whether it must not match inside other words."""
    return is_plain_text(snapshot, name) and usual_flags(name)["single_word"] and "single_word" in snapshot.stored_flags


def decodes_wrongly(snapshot: Snapshot, name: str) -> bool:
    """Only a pipeline's byte-level decoder reads an added token's accented letters as bytes."""
    return not name.isascii() and snapshot.can("pipeline") and snapshot.is_byte_level and piece_text(name, True) != name
