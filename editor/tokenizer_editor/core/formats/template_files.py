"""Chat templates: in a .jinja file, or under a JSON file's `chat_template` key."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, Self

from ..schema.built_markers import built_markers
from ..schema.changes import Change, DropTemplate, Rename, SetTemplate
from ..schema.jinja_source import DEFAULT, mentioned, rename_in_template
from ..schema.references import Reference, TokenQuery
from ..values import ABSENT, Json
from .base import File
from .json_values import map_items, map_values, with_key
from .names import TEMPLATE, TEMPLATE_FOLDER

KEY = "chat_template"


def _is_named(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("name"), str) and isinstance(item.get("template"), str)


def stored_templates(value: Json) -> dict[str, str]:
    stored = value.get(KEY)
    if isinstance(stored, str):
        return {DEFAULT: stored}
    if isinstance(stored, list):
        return {item["name"]: item["template"] for item in stored if _is_named(item)}
    if isinstance(stored, dict):
        return {name: text for name, text in stored.items() if isinstance(text, str)}
    return {}


def stored_form(templates: Mapping[str, str]) -> Any:
    """The value of the key that holds these templates."""
    if list(templates) == [DEFAULT]:
        return templates[DEFAULT]
    return [{"name": name, "template": text} for name, text in templates.items()] or ABSENT


def is_copy(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one.rstrip("\n") == other.rstrip("\n")


def template_references(file: File, query: TokenQuery, key: str, phrase: str | None = None) -> Iterator[Reference]:
    for name, text in file.templates.items():
        where = key if name == DEFAULT else f"{key}.{name}"
        called = phrase or ("the chat template" if name == DEFAULT else f"the chat template “{name}”")
        for token in mentioned(text, query.in_texts, query.all_tokens):
            yield Reference(token, file.name, where, phrase=called)
        if built := built_markers(text):
            obstacle = (
                f"{called} joins this name from parts, so it would still write the old one. "
                "Spell the name out there first."
            )
            for token in filter(built.fullmatch, query.in_texts):
                yield Reference(token, file.name, where, phrase=called, obstacle=obstacle)


def _template_edit(change: Change) -> Callable[[str, str], str] | None:
    """What a change does to a template, given its name and text."""
    if isinstance(change, Rename):
        return lambda _, text: rename_in_template(text, change.names, change.all_tokens)
    if isinstance(change, SetTemplate):
        return lambda name, text: change.text if name == change.name else text
    return None


def edited_templates(value: Json, change: Change) -> Json:
    edit, stored = _template_edit(change), value.get(KEY)
    if isinstance(change, DropTemplate) and change.name in (templates := stored_templates(value)):
        return with_key(value, KEY, stored_form({n: text for n, text in templates.items() if n != change.name}))
    if edit and isinstance(stored, str):
        return with_key(value, KEY, edit(DEFAULT, stored))
    if edit and isinstance(stored, list):
        items = map_items(
            stored, lambda i: with_key(i, "template", edit(i["name"], i["template"])) if _is_named(i) else i
        )
        return with_key(value, KEY, items)
    if edit and isinstance(stored, dict):
        return with_key(
            value, KEY, map_values(stored, lambda n, text: edit(n, text) if isinstance(text, str) else text)
        )
    return value


class TemplateFile(File):
    """chat_template.jinja, or a named template in additional_chat_templates/."""

    @staticmethod
    def path_for(name: str) -> str:
        return TEMPLATE if name == DEFAULT else f"{TEMPLATE_FOLDER}/{name}.jinja"

    @classmethod
    def create(cls, name: str, text: str) -> Self:
        return cls(cls.path_for(name), text.encode())

    @property
    def templates(self) -> Mapping[str, str]:
        name = DEFAULT if self.name == TEMPLATE else PurePosixPath(self.name).stem
        return {name: self.data.decode().replace("\r\n", "\n")}

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        return template_references(self, query, KEY)

    def apply(self, change: Change) -> Self:
        edit = _template_edit(change)
        ((name, text),) = self.templates.items()
        if edit is None or (edited := edit(name, text)) == text:
            return self
        return type(self)(self.name, (edited.replace("\n", "\r\n") if b"\r\n" in self.data else edited).encode())
