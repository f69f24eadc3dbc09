"""decision.json and decision_template.jinja, with which transformers asks a model to choose among options."""

from collections.abc import Iterator
from typing import Any, Self

from ..derived import cached
from ..schema.changes import Change, Rename
from ..schema.references import Reference, TokenQuery
from ..values import Json
from . import names
from .base import File
from .referring import ReferringFile
from .template_files import KEY, TemplateFile, edited_templates, template_references
from .token_keys import Site, leaves

_PHRASE = "the decision template"


def _references(name: str, text: Any, query: TokenQuery) -> Iterator[Reference]:
    for each in template_references(_as_template(text), query, "template", _PHRASE) if isinstance(text, str) else ():
        yield Reference(each.token, name, each.key, phrase=_PHRASE, obstacle=each.obstacle)


def _as_template(text: str) -> TemplateFile:
    return TemplateFile(names.TEMPLATE, text.encode())


class DecisionTemplateFile(File):
    """It names tokens as a chat template does, but is none of the tokenizer's templates."""

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        return _references(self.name, self.data.decode(), query)

    def apply(self, change: Change) -> Self:
        data = _as_template(self.data.decode()).apply(change).data if isinstance(change, Rename) else self.data
        return self if data == self.data else type(self)(self.name, data)


class DecisionConfigFile(ReferringFile):
    """Each of its `labels` is one token, whose logit is an option's score."""

    @cached
    def sites(self) -> list[Site]:
        labels = leaves(self.value.get("labels"), ("labels",))
        return [Site(path[:2], path, label) for path, label in labels if isinstance(label, str)]

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        yield from super().references(query)
        yield from _references(self.name, self.value.get(KEY), query)

    def _changed(self, change: Change) -> Json:
        value = super()._changed(change)
        return edited_templates(value, change) if isinstance(change, Rename) else value
