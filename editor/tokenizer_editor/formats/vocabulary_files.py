"""The slow loaders' files: added_tokens.json, vocab.json, vocab.txt and merges.txt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

from ..model.changes import Add, Change, Drop, Rename
from ..model.derived import cached
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.vocabulary import Merge, Vocabulary, merge_parts
from .base import Facts, File, JsonFile
from .json_values import in_id_order, is_sorted, with_renamed_keys


class _IdFile(JsonFile):
    """An object from names to ids."""

    def read(self, previous: Self | None) -> None:
        for name, index in self.value.items():
            if type(index) is not int:
                self.expect(index, int, [name])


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
        return self if kept == self.value else self._with_value(kept)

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
        return self if value == self.value else self._with_value(value)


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
        return self._with_value(in_id_order(ids))

    def apply(self, change: Change) -> Self:
        return self._with_value(with_renamed_keys(self.value, change.names)) if isinstance(change, Rename) else self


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
        return Vocabulary("WordPiece", self.name, len(ids), lambda: ids)

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        return self._with_lines(list(in_id_order(ids)))

    def without_stray_lines(self) -> Self:
        """Less the blank and the repeated ones."""
        return self._with_lines([line for line in dict.fromkeys(self.lines) if line])

    def apply(self, change: Change) -> Self:
        if not isinstance(change, Rename):
            return self
        names = {old: new for old, new in change.names.items() if old in self.vocabulary.ids}
        for new in names.values():
            if "\n" in new or "\r" in new or new != new.rstrip():
                raise RefusedError(f"{self.name} has one entry a line, and cannot hold {quote(new)}.")
        return self._with_lines([names.get(line, line) for line in self.lines]) if names else self


class MergesFile(LinesFile):
    @cached
    def merges(self) -> list[str]:
        return [line for line in self.lines if line and not line.startswith("#version")]

    def facts(self) -> Facts:
        return Facts(lists={"merges": self.merges})

    def without(self, merges: Iterable[Merge]) -> Self:
        unwanted = {" ".join(merge_parts(merge)) for merge in merges}
        return self._with_lines([line for line in self.lines if line not in unwanted])
