"""Whisper looks its prompt up by name and by position, and reads every id from its first timestamp on as a time."""

import re
from collections.abc import Iterator, Sequence

from ...errors import RefusedError
from ...formats import names
from ...formats.model_config import ModelConfigFile
from ...notes import add_note
from ...phrases import quote
from ...schema.references import Reference, TokenQuery
from ...schema.token import AddedToken
from .base import Family
from .classes import language_codes
from .view import V, View

# The keys that must hold the ids of the names that its code looks up.
_KEYS = {
    "decoder_start_token_id": "<|startoftranscript|>",
    "no_timestamps_token_id": "<|notimestamps|>",
    "prev_sot_token_id": "<|startofprev|>",
}

_TIMESTAMP = re.compile(r"<\|\d+\.\d\d\|>")
ENTRIES_ARE_LOST = (
    "transformers' speech pipeline drops the new entries from a transcript, with or without timestamps. "
    "Only generate() without timestamps, and then tokenizer.decode, gives their text."
)


class Whisper(Family):
    classes = "WhisperTokenizer"
    has_own_methods = True
    meant_by_key = _KEYS
    takes_one_stop_id = True
    only_spare_token = "<|startoflm|>"

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        yield from self._looked_up(query, (*_KEYS.values(), "<|translate|>", "<|transcribe|>"))
        codes = language_codes("whisper")
        phrase = f"{self.name} (it finds a language by its position)"
        for name in {f"<|{code}|>" for code in codes.values()}.intersection(query.names):
            caution = f"generate() takes that language by the token's whole name, and not as “{name[2:-2]}”."
            yield Reference(name, names.CONFIG, "tokenizer_class", phrase=phrase, caution=caution)
        for file in (snapshot.config, *snapshot.files_of(ModelConfigFile)):
            if file and isinstance(language := file.value.get("language"), str):
                name = f"<|{codes.get(language.lower(), language.lower())}|>"
                if name in query.names:
                    obstacle = f"the language setting in {file.name} chooses it by its code. Change that first."
                    yield Reference(name, file.name, "language", obstacle=obstacle)

    def restore_rules(self, before: V, after: V) -> V:
        """generate() finds the times, and the token for silence, by their distance from <|notimestamps|>."""
        old, new = (side.id_of(_KEYS["no_timestamps_token_id"]) for side in (before, after))
        if old is None or new is None:
            return after
        for token in after.table.tokens:
            was = before.table.by_content.get(token.content)
            if was and token.id - new != was.id - old and _TIMESTAMP.fullmatch(token.content):
                raise RefusedError(
                    f"Whisper works out a time from its token's position, so {quote(token.content)} would come to "
                    "mean another time."
                )
        start = _KEYS["decoder_start_token_id"]
        shift = (after.id_of(start) or 0) - (before.id_of(start) or 0)
        for name in (f"<|{code}|>" for code in language_codes("whisper").values()):
            if (was_at := before.id_of(name)) is not None and after.id_of(name) not in (None, was_at + shift):
                raise RefusedError(f"Whisper finds a language by its position, so {quote(name)} has to stay in place.")
        if self.entries_after_timestamps(after) > self.entries_after_timestamps(before):
            add_note(f"Whisper reads every id after its timestamps as a time. {ENTRIES_ARE_LOST}")
        if (silence := after.name_of(new - 1)) and before.id_of(silence) not in (None, old - 1):
            raise RefusedError(f"Whisper would take {quote(silence)} to mean silence, by its position.")
        return after

    def after_timestamps(self, tokens: Sequence[AddedToken]) -> list[AddedToken]:
        return [] if (last := _last_timestamp(tokens)) is None else [token for token in tokens if token.id > last]

    def entries_after_timestamps(self, snapshot: View) -> int:
        last, size = _last_timestamp(snapshot.table.tokens), snapshot.vocabulary.size if snapshot.vocabulary else 0
        return 0 if last is None else sum(index not in snapshot.table.by_id for index in range(last + 1, size))


def _last_timestamp(tokens: Sequence[AddedToken]) -> int | None:
    return next((token.id for token in reversed(tokens) if _TIMESTAMP.fullmatch(token.content)), None)
