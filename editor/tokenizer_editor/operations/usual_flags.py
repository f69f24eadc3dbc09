"""The flags that suit a new token where the user names none, and the words that are better not added tokens.

The commands give a marker the loaders' own defaults. The window, the starters and the fixes take its flags from here.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from typing import NamedTuple

from ..formats.sentencepiece_model import SentencePieceFile
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.token import FLAGS, Flags, NewToken
from ..model.vocabulary import MARKER, WORD_END, byte_spelling, is_parsed_marker, piece_text
from ..snapshot.in_effect import lower_cases
from ..snapshot.snapshot import Snapshot
from .placing import Placement
from .token_store import is_reached

# Scripts that put no spaces between words, where a whole word would never be found: Thai to Myanmar, Khmer, CJK.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
AS_TYPED: Flags = dict.fromkeys(FLAGS, False)
_CONTROL: Flags = {**AS_TYPED, "special": True}
WORD: Flags = {**AS_TYPED, "single_word": True}
_WORD_IN_ANY_CASE: Flags = {**WORD, "normalized": True}


def _is_word(content: str) -> bool:
    return content[:1].isalnum() and (content[-1].isalnum() or content[-1] in ".)+#")


def usual_flags(content: str, is_lower_casing: bool = False) -> Flags:
    if MARKER.fullmatch(content):
        return AS_TYPED if is_parsed_marker(content) else _CONTROL
    # A letter that the vocabulary lacks is wanted inside words.
    if not _is_word(content) or len(content) == 1 or UNSPACED.search(content):
        return AS_TYPED
    # Normalized, any other word would decode with another spelling.
    return _WORD_IN_ANY_CASE if is_lower_casing and content.isascii() and content.islower() else WORD


def is_plain_text(snapshot: Snapshot, name: str) -> bool:
    """Whether it is a word or a name, and no marker. A CTC model's tokens are letters, whatever they look like."""
    if name[:1] in "<[" or snapshot.family.serves_ctc:
        return False
    return _is_word(name) or decodes_wrongly(snapshot, name)


def stands_alone(snapshot: Snapshot, name: str) -> bool:
    """Whether it must not match inside other words. A GGUF cannot store that."""
    return is_plain_text(snapshot, name) and usual_flags(name)["single_word"] and not snapshot.gguf


def decodes_wrongly(snapshot: Snapshot, name: str) -> bool:
    """llama.cpp gives an added token's text back as it is."""
    return not (name.isascii() or snapshot.gguf) and snapshot.is_byte_level and piece_text(name, True) != name


def whole_entry(snapshot: Snapshot, name: str) -> int | None:
    """The id of the one base entry that this word already is, where it stands after a space."""
    if snapshot.vocabulary is None:
        return None
    if lower_cases(snapshot):
        letters = unicodedata.normalize("NFD", name.lower())
        strips = snapshot.vocabulary.kind == "WordPiece" and snapshot.settings.get("strip_accents") is not False
        name = "".join(each for each in letters if not unicodedata.combining(each)) if strips else name.lower()
    if snapshot.is_byte_level:
        forms = [byte_spelling(f" {name}"), byte_spelling(name) + WORD_END]
    else:
        forms = [f"▁{name}", *[name] * (snapshot.vocabulary.kind in ("WordPiece", "WordLevel") and name.isalnum())]
    return next((snapshot.base_ids[form] for form in forms if form in snapshot.base_ids), None)


def is_whole_already(snapshot: Snapshot, name: str) -> bool:
    return is_plain_text(snapshot, name) and whole_entry(snapshot, name) is not None


def gets_worse(snapshot: Snapshot, name: str) -> bool:
    """Whether the tokenizer treats this text better while it is no added token."""
    return decodes_wrongly(snapshot, name) or is_whole_already(snapshot, name)


def is_corrupted_as_token(snapshot: Snapshot, name: str) -> bool:
    """Byte-level decoders and converters read these accented letters as bytes, some even in a name with a space."""
    return not name.isascii() and any(decodes_wrongly(snapshot, letter) for letter in name)


def _gains_a_space(snapshot: Snapshot) -> bool:
    """Whether the text after an added token starts a new word, so that “stent,” decodes as “stent ,”."""
    tokenizer, settings = snapshot.tokenizer, snapshot.settings
    if tokenizer is None:
        return bool(snapshot.files_of(SentencePieceFile) or settings.get("add_prefix_space"))
    spaces = tokenizer.steps("pre_tokenizer", "Metaspace")
    return bool(
        tokenizer.steps("normalizer", "Prepend")
        or any(step.get("add_prefix_space") for step in tokenizer.steps("pre_tokenizer", "ByteLevel"))
        or any(step.get("prepend_scheme", "always") == "always" or settings.get("legacy") for step in spaces)
    )


class SortedWords(NamedTuple):
    """The added `tokens` with their flags, the words that become base `entries`, and the `whole` ones' ids."""

    tokens: list[NewToken]
    entries: list[str]
    whole: dict[str, int]


def sort_words(
    snapshot: Snapshot, given: Sequence[NewToken], placement: Placement, unjoinable: Container[str] = ()
) -> SortedWords:
    """A word with flags of the user's is always an added token."""
    found, vocabulary, is_lower_casing = SortedWords([], [], {}), snapshot.vocabulary, lower_cases(snapshot)
    can_join = vocabulary is not None and vocabulary.kind == "BPE" and not (placement.into or snapshot.gguf)
    gains_space, flagged = can_join and _gains_a_space(snapshot), {name for name, flags in given if flags}
    for token in given:
        name, flags = token
        is_special = placement.listed or flags.get("special")
        if is_special or name in snapshot.table.by_content or not is_plain_text(snapshot, name):
            found.tokens.append(token)
        elif name not in flagged and (entry := whole_entry(snapshot, name)) is not None:
            found.whole[name] = entry
        elif (
            name not in flagged
            and can_join
            and name not in unjoinable
            and (gains_space or is_corrupted_as_token(snapshot, name))
        ):
            found.entries.append(name)
        elif name not in flagged and name.isascii() and len(name) > 1 and is_reached(snapshot, name):
            found.whole[name] = snapshot.base_ids[name]
        else:
            _refuse_unseen_corruption(snapshot, name)
            usual = usual_flags(name, is_lower_casing)
            found.tokens.append(token if snapshot.gguf else NewToken(name, {**usual, **flags} if flags else usual))
    return found


def _refuse_unseen_corruption(snapshot: Snapshot, name: str) -> None:
    """With no vocabulary, no loader shows it. Only the byte-level classes have a setting for decoding errors."""
    if snapshot.vocabulary is None and "errors" in snapshot.family.own_settings and piece_text(name, True) != name:
        raise RefusedError(
            f"{snapshot.class_name} would decode the added token {quote(name)} corrupted. "
            "Attach the vocabulary, and the word becomes an entry of that."
        )
