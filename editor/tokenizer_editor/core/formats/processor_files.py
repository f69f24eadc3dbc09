"""What a processor reads beside the tokenizer: its configs, its own chat template, and a CTC decoder's alphabet."""

from collections.abc import Iterator, Mapping
from typing import Self

from ..schema.changes import Add, Change, DropTemplate, Release, Rename, SetTemplate
from ..schema.references import Reference, TokenQuery
from ..values import Json
from .base import Facts, JsonFile
from .referring import ReferringFile
from .template_files import KEY, edited_templates, is_copy, stored_templates, template_references


class ProcessorFile(ReferringFile):
    """A template here is the one that AutoProcessor uses. Tokenizers ignore it."""

    @property
    def templates(self) -> Mapping[str, str]:
        return stored_templates(self.value)

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        yield from super().references(query)
        yield from template_references(self, query, KEY, f"the processor's chat template in {self.name}")

    def _changed(self, change: Change) -> Json:
        own: Json = self.value
        if isinstance(change, SetTemplate | DropTemplate) and not is_copy(
            self.templates.get(change.name), change.replaces
        ):
            return own
        return edited_templates(super()._changed(change), change)


class AlphabetFile(JsonFile):
    """alphabet.json: the labels of a CTC model's language-model decoder, one for each id."""

    def read(self, previous: Self | None) -> None:
        self.labels: list[str] = self.expect(self.value.get("labels"), list, ["labels"])
        for index, label in enumerate(self.labels):
            self.expect(label, str, ["labels", index])

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        return (Reference(label, self.name, "labels", "lists") for label in self.labels if label in query.names)

    def facts(self) -> Facts:
        return Facts(self.value)

    def apply(self, change: Change) -> Self:
        labels = self.labels
        match change:
            case Rename(names):
                labels = [names.get(label, label) for label in labels]
            case Release(query):
                labels = [label for label in labels if label not in query.names]
            case Add(tokens, base):
                labels, present = list(labels), set(labels)
                for token in sorted(tokens, key=lambda token: token.id):
                    if token.content not in present and token.content not in base and token.id <= len(labels):
                        labels.insert(token.id, token.content)
        return self.with_key(["labels"], labels)
