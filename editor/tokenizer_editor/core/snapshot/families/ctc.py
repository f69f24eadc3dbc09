"""Wav2Vec2's class spells words in letters, and may hold one vocabulary for each language."""

from collections.abc import Container

from ...errors import RefusedError
from ...formats import names
from ...formats.vocabulary_files import LanguageVocabulariesFile
from ...notes import add_note
from ...phrases import quote_some
from ...schema.token import AddedToken
from .base import Family
from .view import V

LANGUAGE_KEY = "target_lang"


class Ctc(Family):
    classes = "Wav2Vec2CTCTokenizer"
    has_own_methods = appends_role_tokens = forces_flags = serves_ctc = True

    def as_loaded(self, token: AddedToken, base: Container[str]) -> AddedToken:
        """It adds each entry of several characters anew, so that text is not split inside one."""
        if len(token.content) > 1 and token.content in base:
            return AddedToken(token.id, token.content, lstrip=True, rstrip=True, normalized=False)
        return token

    def restore_rules(self, before: V, after: V) -> V:
        old, new = (side.roles.get("word_delimiter_token", "") for side in (before, after))
        if new != old and len(new) > 1:
            raise RefusedError(f"{self.name} splits text into characters, so its word delimiter must be a single one.")
        return after

    def follow_setting(self, before: V, after: V, key: str) -> V:
        if key != LANGUAGE_KEY or after.vocabulary is None:
            return after
        file, language = after.file(names.VOCAB_JSON, LanguageVocabulariesFile), after.settings.get(key)
        if file is None:
            if language is not None:
                raise RefusedError(f"{names.VOCAB_JSON} holds one vocabulary, so there is no language to choose.")
            return after
        if not isinstance(language, str) or language not in file.value:
            raise RefusedError(f"{key} must be a language that {names.VOCAB_JSON} has: {quote_some(file.value)}.")
        add_note(
            "The model needs that language's adapter: "
            f"from_pretrained(…, target_lang={language!r}, ignore_mismatched_sizes=True)."
        )
        return after
