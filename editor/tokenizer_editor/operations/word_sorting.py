"""Which plain words become added tokens, which base entries, and which are there already."""

import unicodedata
from collections.abc import Container, Sequence
from typing import NamedTuple

from ..core.errors import RefusedError
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.phrases import quote
from ..core.schema.token import NewToken
from ..core.schema.vocabulary import WORD_END, byte_spelling, piece_text
from ..core.snapshot.in_effect import lower_cases
from ..core.snapshot.snapshot import Snapshot
from .placing import Placement
from .token_store import is_reached
from .usual_flags import decodes_wrongly, is_plain_text, stands_alone, usual_flags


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
    can_join = vocabulary is not None and vocabulary.kind == "BPE" and snapshot.can("resize") and not placement.into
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
            parts = [whole_entry(snapshot, part) for part in name.split(" ")]
            if parts[0] is not None and None not in parts:
                found.whole[name] = parts[0]
            else:
                found.entries.append(name)
        elif name not in flagged and name.isascii() and len(name) > 1 and is_reached(snapshot, name):
            found.whole[name] = snapshot.base_ids[name]
        else:
            _refuse_unseen_corruption(snapshot, name)
            usual = usual_flags(name, is_lower_casing) if "single_word" in snapshot.stored_flags else {}
            found.tokens.append(NewToken(name, {**usual, **flags} if flags else usual))
    return found


def _refuse_unseen_corruption(snapshot: Snapshot, name: str) -> None:
    """With no vocabulary, no loader shows it. Only the byte-level classes have a setting for decoding errors."""
    if snapshot.vocabulary is None and "errors" in snapshot.family.own_settings and piece_text(name, True) != name:
        raise RefusedError(
            f"{snapshot.class_name} would decode the added token {quote(name)} corrupted. "
            "Attach the vocabulary, and the word becomes an entry of that."
        )


def loses_its_spaces(snapshot: Snapshot, name: str) -> bool:
    """Unigram takes no new entry, and its decoders put no space before an added token."""
    return snapshot.vocabulary is not None and snapshot.vocabulary.kind == "Unigram" and stands_alone(snapshot, name)
