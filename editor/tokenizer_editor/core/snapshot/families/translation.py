"""The classes that put a language's code around every text, whatever tokenizer.json says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ...derived import derived
from ...errors import RefusedError
from ...formats import names
from ...formats.model_config import ModelConfigFile
from ...formats.token_keys import Path
from ...phrases import quote, quote_some
from ...schema.references import Reference, TokenQuery
from ...schema.vocabulary import Vocabulary
from .base import Family
from .classes import language_codes
from .view import V, View

SOURCE, TARGET = "src_lang", "tgt_lang"
# generate() starts its output with one of these ids, and that chooses the language.
_OPENING_KEYS = ("forced_bos_token_id", "decoder_start_token_id")


class Translator(Family):
    has_own_methods = frames_with_language = True
    default_languages: ClassVar[Mapping[str, str]]
    code_pattern: ClassVar[str] = r"[a-z]{2,3}_[A-Z][A-Za-z]{1,3}"
    # Its code lists the languages, and adds or requires each of them.
    fixes_codes: ClassVar[bool] = True

    def codes(self, config: Mapping[str, Any]) -> Sequence[str]:
        """The language tokens that the class knows."""
        return list(language_codes(self.name.lower().removesuffix("tokenizer")))

    def spell(self, language: str) -> str:
        return language

    def language_token(self, config: Mapping[str, Any], key: str) -> str | None:
        language = config.get(key) or self.default_languages.get(key)
        return self.spell(language) if isinstance(language, str) else None

    def code_comes_last(self, config: Mapping[str, Any]) -> bool:
        return False

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        if self.fixes_codes:
            yield from self._looked_up(query, self.codes(snapshot.settings))
        for key in (SOURCE, TARGET):
            if (name := self.language_token(snapshot.settings, key)) is not None and name in query.names:
                yield Reference(name, names.CONFIG, key, is_assumed=True)

    def forced_languages(self, snapshot: View) -> Iterator[tuple[str, Path, str]]:
        """Each file and key that makes generation start with a language's code, and that code.

        A code of the user's own may have any name, but it is on the special list.
        """
        for config in snapshot.files_of(ModelConfigFile):
            for path, value in config.token_ids().items():
                name = snapshot.name_of(value) if path[-1] in _OPENING_KEYS and type(value) is int else None
                if name is None or snapshot.roles_of(name):
                    continue
                if name in snapshot.listed or re.fullmatch(self.code_pattern, name):
                    yield config.name, path, name

    def accepts(self, snapshot: View, name: str) -> bool:
        return snapshot.vocabulary is None or snapshot.id_of(name) is not None or name in snapshot.listed

    def follow_setting(self, before: V, after: V, key: str) -> V:
        if key not in (SOURCE, TARGET, "legacy_behaviour"):
            return after
        if key != "legacy_behaviour" and (language := after.settings.get(key)) is not None:
            if not isinstance(language, str):
                raise RefusedError(f"{key} must be a language's code, as text.")
            if not self.accepts(after, self.spell(language)):
                known = [name for name in (*after.listed, *self.codes(after.settings)) if self.accepts(after, name)]
                raise RefusedError(
                    f"{self.name} has no language token {quote(self.spell(language))}."
                    + (f" It has {quote_some(dict.fromkeys(known))}." if known else "")
                )
        if key != TARGET:
            return self.with_frame(after)
        if (target := after.id_of(self.language_token(after.settings, TARGET) or "")) is not None:
            for file, path, _ in self.forced_languages(after):
                after = after.with_key(file, path, target)
        return after

    def with_frame(self, snapshot: V) -> V:
        """Make tokenizer.json frame a text as the class does."""
        wanted = (self.language_token(snapshot.settings, SOURCE) or "", snapshot.roles.get("eos_token", ""))
        ids = snapshot.ids_of(wanted)
        if snapshot.tokenizer is None or len(ids) < len(wanted):
            return snapshot
        code, eos = zip(wanted, ids, strict=True)
        start, end = ([], [eos, code]) if self.code_comes_last(snapshot.settings) else ([code], [eos])
        return snapshot.with_files(snapshot.tokenizer.with_frame(start, end))

    def restore_rules(self, before: V, after: V) -> V:
        ends = (side.id_of(side.roles.get("eos_token", "")) for side in (before, after))
        return after if len(set(ends)) == 1 else self.with_frame(after)


class Nllb(Translator):
    classes = "NllbTokenizer"
    default_languages: ClassVar = {SOURCE: "eng_Latn"}
    fixes_codes = False

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        return list(self.codes(config))

    def code_comes_last(self, config: Mapping[str, Any]) -> bool:
        return bool(config.get("legacy_behaviour"))


class MBart(Translator):
    classes = "MBartTokenizer"
    default_languages: ClassVar = {SOURCE: "en_XX"}
    layout_is_known = True

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        return list(self.codes(config))

    def code_comes_last(self, config: Mapping[str, Any]) -> bool:
        return True

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        return ["<s>", "<pad>", "</s>", "<unk>", *pieces[3:], *self.codes(config), "<mask>"]

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        yield from super().references(snapshot, query)
        if snapshot.vocabulary and snapshot.tokenizer is None:  # Its converter writes these names itself.
            yield from self._looked_up(query, ("<s>", "<pad>", "</s>", "<unk>", "<mask>"))

    def check_role_change(self, snapshot: View, role: str) -> None:
        if snapshot.vocabulary and snapshot.tokenizer is None:
            self._refuse_role_change(role, self.default_roles)


class MBart50(MBart):
    classes = "MBart50Tokenizer"

    def code_comes_last(self, config: Mapping[str, Any]) -> bool:
        return False

    def accepts(self, snapshot: View, name: str) -> bool:
        return name in self.codes(snapshot.settings)


class M2M100(Translator):
    classes = "M2M100Tokenizer"
    default_languages: ClassVar = {SOURCE: "en"}
    code_pattern = r"__\w+__"

    def codes(self, config: Mapping[str, Any]) -> Sequence[str]:
        return list(map(self.spell, language_codes(config.get("language_codes", "m2m100"))))

    def spell(self, language: str) -> str:
        return f"__{language}__"

    def accepts(self, snapshot: View, name: str) -> bool:
        return name in self.codes(snapshot.settings)

    def extend_vocabulary(self, vocabulary: Vocabulary, config: Mapping[str, Any]) -> Vocabulary:
        return _followed_by(vocabulary, tuple(self.codes(config)))


@derived
def _followed_by(vocabulary: Vocabulary, codes: tuple[str, ...]) -> Vocabulary:
    ids = {**vocabulary.ids, **{code: index for index, code in enumerate(codes, vocabulary.size)}}
    return Vocabulary(vocabulary.kind, vocabulary.file, vocabulary.size + len(codes), lambda: ids)


class Seamless(Translator):
    classes = "SeamlessM4TTokenizer"
    default_languages: ClassVar = {SOURCE: "eng", TARGET: "fra"}
    code_pattern = r"__\w+__"

    def spell(self, language: str) -> str:
        return language if "__" in language else f"__{language}__"

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        return self._looked_up(query, (name for name in query.names if re.fullmatch(self.code_pattern, name)))

    def with_frame(self, snapshot: V) -> V:
        """It frames each text anew, as a source or as a target, so there is no one frame to store."""
        return snapshot
