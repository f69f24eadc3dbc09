"""Whisper looks its prompt up by name and by position, and reads every id from its first timestamp on as a time."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...formats import names
from ...formats.model_config import ModelConfigFile
from ...model.references import Reference, Sought
from ...model.token import AddedToken
from .base import Family
from .classes import language_codes

if TYPE_CHECKING:
    from ..snapshot import Snapshot

# The keys that must hold the ids of the names that its code looks up.
_KEYS = {
    "decoder_start_token_id": "<|startoftranscript|>",
    "no_timestamps_token_id": "<|notimestamps|>",
    "prev_sot_token_id": "<|startofprev|>",
}

_TIMESTAMP = re.compile(r"<\|\d+\.\d\d\|>")


class Whisper(Family):
    classes = "WhisperTokenizer"
    has_own_methods = True
    meant_by_key = _KEYS

    def references(self, snapshot: "Snapshot", sought: Sought) -> Iterator[Reference]:
        yield from self._looked_up(sought, (*_KEYS.values(), "<|translate|>", "<|transcribe|>"))
        codes = language_codes("whisper")
        phrase = f"{self.name}, which finds a language by its distance from “<|startoftranscript|>”"
        for name in {f"<|{code}|>" for code in codes.values()}.intersection(sought.names):
            yield Reference(name, names.CONFIG, "tokenizer_class", phrase=phrase)
        for file in (snapshot.config, *snapshot.files_of(ModelConfigFile)):
            if file and isinstance(language := file.value.get("language"), str):
                name = f"<|{codes.get(language.lower(), language.lower())}|>"
                if name in sought.names:
                    obstacle = f"the language setting in {file.name} chooses it by its code. Change that first."
                    yield Reference(name, file.name, "language", obstacle=obstacle)

    def after_timestamps(self, tokens: Sequence[AddedToken]) -> list[AddedToken]:
        last = max((token.id for token in tokens if _TIMESTAMP.fullmatch(token.content)), default=None)
        return [] if last is None else [token for token in tokens if token.id > last]
