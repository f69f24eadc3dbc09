"""The slow loaders' files: added_tokens.json, vocab.json, vocab.txt and merges.txt."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Self

from ..derived import cached
from ..errors import RefusedError
from ..phrases import quote
from ..schema.changes import (
    Add,
    AppendEntries,
    Change,
    Drop,
    DropEntries,
    DropMerges,
    PlaceEntries,
    Rename,
    ReplaceEntries,
)
from ..schema.references import Reference, TokenQuery
from ..schema.vocabulary import Merge, Vocabulary, merge_parts
from ..values import Json
from .base import Facts, File, JsonFile, PiecesFile
from .json_values import in_id_order, is_sorted, map_values, with_renamed_keys

_HEADER = "#version"


def spelt_merges(merges: Sequence[tuple[str, str]], file: str) -> list[str]:
    for part in (part for merge in merges for part in merge):
        if " " in part or "\n" in part:
            raise RefusedError(f"{file} parts a merge with a space, and cannot hold one of {quote(part)}.")
    return list(map(" ".join, merges))


class _IdFile(JsonFile):
    """An object from names to ids."""

    def read(self, previous: Self | None) -> None:
        for name, index in self.value.items():
            if type(index) is not int:
                self.expect(index, int, [name])

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        return (Reference(name, self.name, name, "defines") for name in query.names if name in self.value)


class AddedTokensFile(_IdFile):
    """added_tokens.json holds the tokens beyond the base vocabulary, without flags."""

    def read(self, previous: Self | None) -> None:
        super().read(previous)
        self.expect_few_enough(len(self.value))
        if previous is None:
            for name, index in self.value.items():
                self.token_at([name], index, {"content": name})

    def with_ids_from(self, id_of: Callable[[str], int | None]) -> Self:
        """Correct each name's id, and drop the names that have none."""
        kept = {name: token_id for name in self.value if (token_id := id_of(name)) is not None}
        return self if kept == self.value else self.with_value(kept)

    def apply(self, change: Change) -> Self:
        value = self.value
        match change:
            case Add(tokens, base, overwrite):
                taken = set(value.values())
                new = {
                    token.content: token.id
                    for token in tokens
                    if (token.content in value and overwrite)
                    or (
                        token.content not in value
                        and token.content not in base
                        and (overwrite or token.id not in taken)
                    )
                }
                ids = set(new.values())
                value = {name: i for name, i in value.items() if name in new or i not in ids} | new
                if is_sorted(self.value):
                    value = dict(sorted(value.items()))
            case Drop(contents):
                value = {name: index for name, index in value.items() if name not in contents}
            case Rename(names):
                value = with_renamed_keys(value, names)
        return self if value == self.value else self.with_value(value)


class SideVocabularyFile(_IdFile):
    """A translation model's second vocabulary. Its ids are its own, but the roles name its entries too."""

    @cached
    def vocabulary(self) -> Vocabulary:
        ids = self.value
        return Vocabulary("fastBPE", self.name, len(ids), lambda: ids)

    def facts(self) -> Facts:
        return Facts(self.value)

    def apply(self, change: Change) -> Self:
        return self.with_value(_renamed(self.value, change, self.name))


class LanguageVocabulariesFile(JsonFile):
    """A vocab.json that holds one vocabulary for each language, as MMS has."""

    def read(self, previous: Self | None) -> None:
        self._vocabularies: dict[str, Vocabulary] = {}
        for language, ids in self.value.items():
            for name, index in self.expect(ids, dict, [language]).items():
                self.expect(index, int, [language, name])

    def vocabulary(self, language: object) -> Vocabulary:
        """The first, if there is none for this language."""
        key = language if isinstance(language, str) and language in self.value else next(iter(self.value))
        ids = self.value[key]
        return self._vocabularies.setdefault(key, Vocabulary("WordLevel", self.name, len(ids), lambda: ids))

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        for language, ids in self.value.items():
            yield from self._defining(query, language, ids)

    def facts(self) -> Facts:
        return Facts(self.value)

    def apply(self, change: Change) -> Self:
        return self.with_value(map_values(self.value, lambda key, ids: _renamed(ids, change, f"{key} in {self.name}")))


def _renamed(ids: Json, change: Change, where: str) -> Json:
    """For a vocabulary other than the one that new names were checked against."""
    if not isinstance(change, Rename):
        return ids
    for old, new in change.names.items():
        if old in ids and new in ids and new not in change.names:
            raise RefusedError(f"{quote(new)} is already id {ids[new]} of {where}.")
    return with_renamed_keys(ids, change.names)


class VocabJsonFile(_IdFile):
    _vocabulary: Vocabulary | None = None

    def vocabulary(self, merges: Sequence[str]) -> Vocabulary:
        if self._vocabulary is None or self._vocabulary.merges is not merges:
            value = self.value
            self._vocabulary = Vocabulary(
                "BPE" if merges else "WordLevel", self.name, len(value), lambda: value, merges
            )
        return self._vocabulary

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        return self.with_value(in_id_order(ids))

    def apply(self, change: Change) -> Self:
        match change:
            case Rename(names):
                return self.with_value(with_renamed_keys(self.value, names))
            case AppendEntries(ids):
                return self.with_value({**self.value, **ids})
            case DropEntries():
                return self.with_value(change.kept_ids(self.value))
            case PlaceEntries(ids) | ReplaceEntries(ids):
                return self.with_value(dict(ids))
        return self


class LinesFile(File):
    """Only a line feed ends a line: real vocabularies hold U+2028 and the like as entries."""

    @cached
    def lines(self) -> list[str]:
        text = self.data.decode()
        return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []

    def _with_lines(self, lines: Sequence[str]) -> Self:
        if lines == self.lines:
            return self
        newline = "\r\n" if self.data.partition(b"\n")[0].endswith(b"\r") else "\n"
        ending = newline if self.data.endswith(b"\n") else ""
        return type(self)(self.name, (newline.join(lines) + ending).encode())


class VocabTextFile(LinesFile):
    @cached
    def vocabulary(self) -> Vocabulary:
        ids = {name: index for index, name in enumerate(self.lines)}
        return Vocabulary("WordPiece", self.name, len(ids), lambda: ids, prefix="##")

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        ids = self.vocabulary.ids
        return (Reference(name, self.name, f"line {ids[name] + 1}", "defines") for name in query.names if name in ids)

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        return self._with_lines(list(in_id_order(ids)))

    def without_stray_lines(self) -> Self:
        """Less the blank and the repeated ones."""
        return self._with_lines([line for line in dict.fromkeys(self.lines) if line])

    def apply(self, change: Change) -> Self:
        match change:
            case Rename(names):
                names = {old: self._as_line(new) for old, new in names.items() if old in self.vocabulary.ids}
                return self._with_lines([names.get(line, line) for line in self.lines]) if names else self
            case AppendEntries(ids):
                return self._with_lines([*self.lines, *map(self._as_line, islice(ids, len(self.lines), None))])
            case DropEntries(gone):
                return self._with_lines([line for line in self.lines if line not in gone])
            case PlaceEntries(ids) | ReplaceEntries(ids):
                known = self.vocabulary.ids
                return self._with_lines([name if name in known else self._as_line(name) for name in ids])
        return self

    def _as_line(self, name: str) -> str:
        if "\n" in name or "\r" in name or name != name.rstrip():
            raise RefusedError(f"{self.name} has one entry a line, and cannot hold {quote(name)}.")
        return name


class CountedWordsFile(LinesFile, PiecesFile):
    """A vocab.txt in fairseq's form, as PhoBERT has: a word and its count on each line, and no special tokens."""

    @staticmethod
    def is_form_of(text: str) -> bool:
        return all(re.fullmatch(r".+ -?\d+\s*", line) for line in text.rstrip().split("\n", 20)[:20])

    @cached
    def pieces(self) -> list[str]:
        return [line.strip().rpartition(" ")[0] for line in self.lines]

    @property
    def kind(self) -> str:
        return "fastBPE"

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        found = ((number, word) for number, word in enumerate(self.pieces, 1) if word in query.names)
        return (Reference(word, self.name, f"line {number}", "defines") for number, word in found)

    def apply(self, change: Change) -> Self:
        if not isinstance(change, Rename):
            return self
        lines = list(self.lines)
        for index, word in enumerate(self.pieces):
            if (new := change.names.get(word)) is not None:
                if "\n" in new or "\r" in new or new != new.strip():
                    raise RefusedError(f"{self.name} has one entry a line, and cannot hold {quote(new)}.")
                lines[index] = lines[index].replace(word, new, 1)
        return self._with_lines(lines)


class MergesFile(LinesFile):
    @cached
    def merges(self) -> list[str]:
        return [line for line in self.lines if line and not line.startswith(_HEADER)]

    @property
    def has_header(self) -> bool:
        return any(line.startswith(_HEADER) for line in self.lines[:1])

    def facts(self) -> Facts:
        return Facts(lists={"merges": self.merges})

    def with_merges(self, merges: Iterable[Merge]) -> Self:
        pairs = [(parts[0], parts[1]) for parts in map(merge_parts, merges)]
        header = [line for line in self.lines if line.startswith(_HEADER)]
        return self._with_lines([*header, *spelt_merges(pairs, self.name)])

    def without(self, merges: Iterable[Merge]) -> Self:
        unwanted = {" ".join(merge_parts(merge)) for merge in merges}
        return self._with_lines([line for line in self.lines if line not in unwanted])

    def apply(self, change: Change) -> Self:
        match change:
            case AppendEntries(_, merges):
                return self._with_lines([*self.lines, *spelt_merges(merges, self.name)])
            case ReplaceEntries(_, merges):
                return self.with_merges(merges)
            case DropEntries() | DropMerges():
                return self._with_lines([line for line in self.lines if line.startswith(_HEADER) or change.keeps(line)])
        return self
