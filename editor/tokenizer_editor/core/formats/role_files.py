"""tokenizer_config.json and special_tokens_map.json: roles, the special list and `added_tokens_decoder`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Self

from ..schema import jinja_source as template
from ..schema.changes import Change, Drop, Rename, SetFlags, SetListed, SetRole, SetTemplate
from ..schema.references import Reference, TokenQuery
from ..schema.roles import STANDARD_ROLES, is_role_key, role_phrase
from ..schema.token import FLAGS, AddedToken
from ..values import ABSENT, Json, shared_ends
from . import response_parsers
from .base import JsonFile
from .json_paths import members
from .json_values import map_items, map_values, with_key, with_present
from .template_files import KEY as TEMPLATE_KEY
from .template_files import edited_templates, stored_templates, template_references
from .token_entries import TokenEntries

DECODER = "added_tokens_decoder"
LIST = "additional_special_tokens"
# A list in transformers 5; named roles in transformers 4.
EXTRA = "extra_special_tokens"
ROLE_GROUPS = (EXTRA, "model_specific_special_tokens")


def content_of(reference: Any) -> str | None:
    """A token is named by a string, or by an object that also holds flags."""
    content = reference.get("content") if isinstance(reference, dict) else reference
    return content if isinstance(content, str) else None


def portable_reference(reference: Any) -> Any:
    """A token in a form that both majors load from either file: its name, unless that would lose a flag."""
    if not isinstance(reference, dict):
        return reference
    is_plain = all(reference.get(flag, False) is False for flag in FLAGS if flag != "special")
    return reference["content"] if is_plain else {"__type": "AddedToken", **reference}


class RoleFile(JsonFile):
    """special_tokens_map.json, and the part of tokenizer_config.json that is like it."""

    role_values: dict[str, Any]
    roles: dict[str, str | None]
    listed: list[str] | None

    def read(self, previous: Self | None) -> None:
        self.role_values = {}
        for key, value in self.value.items():
            if key in STANDARD_ROLES and value is not None and content_of(value) is None:
                self.expect(value, str, [key])
            if key in STANDARD_ROLES or (is_role_key(key) and content_of(value) is not None):
                self.role_values[key] = value
        if self.value.get("mask_token_sent", ABSENT) is None:
            self.role_values["mask_token_sent"] = None
        for group in self._role_groups():
            self.role_values |= {k: v for k, v in self.value[group].items() if content_of(v) is not None}
        self.roles = {key: content_of(value) for key, value in self.role_values.items()}

        if self.value.get(LIST) is not None:
            self.expect(self.value[LIST], list, [LIST])
        items = self.value.get(self.list_key)
        self.listed = None
        if isinstance(items, list):
            self.listed = [
                item if type(item) is str else content_of(item) or self.expect(item, str, [self.list_key, index])
                for index, item in enumerate(items)
            ]

    @property
    def list_key(self) -> str:
        extra = self.value.get(EXTRA)
        return EXTRA if isinstance(extra, list) and (extra or not self.value.get(LIST)) else LIST

    def _role_groups(self) -> list[str]:
        return [group for group in ROLE_GROUPS if isinstance(self.value.get(group), dict)]

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        for role, name in self.roles.items():
            if name is not None and name in query.names:
                keys = [
                    *([role] if role in self.value else []),
                    *(f"{g}.{role}" for g in self._role_groups() if role in self.value[g]),
                ]
                yield from (Reference(name, self.name, key, phrase=role_phrase(role), role=role) for key in keys)
        yield from (
            Reference(name, self.name, self.list_key, "lists") for name in self.listed or () if name in query.names
        )

    def with_list_for_both_majors(self, own_roles: Mapping[str, str]) -> Self:
        """Move transformers 5's list to the key that transformers 4 reads, which keeps named roles in its place."""
        if not isinstance(self.value.get(EXTRA), list):
            return self
        items = {content_of(item): item for item in [*(self.value.get(LIST) or ()), *self.value[EXTRA]]}
        listed = [item if "__type" in members(item) else portable_reference(item) for item in items.values()]
        return self.with_key([EXTRA], dict(own_roles) or ABSENT).with_key([LIST], listed)

    def apply(self, change: Change) -> Self:
        return self.with_value(self._changed(self.value, change))

    def _changed(self, value: Json, change: Change) -> Json:
        match change:
            case Rename(names):
                return self._map_references(
                    value, lambda item, name: _renamed(item, names[name]) if name in names else item
                )
            case SetFlags(contents, flags):
                return self._map_references(
                    value,
                    lambda item, name: (
                        with_present(item, flags) if name in contents and isinstance(item, dict) else item
                    ),
                )
            case Drop(contents):
                for key in (LIST, EXTRA):
                    if isinstance(value.get(key), list):
                        value = with_key(value, key, [i for i in value[key] if content_of(i) not in contents])
            case SetListed(contents):
                return self._with_listed(value, contents)
            case SetRole(role, token):
                return self._with_role(value, role, token)
        return value

    def _map_references(self, value: Json, change: Callable[[Any, str], Any]) -> Json:
        def visit(item: Any) -> Any:
            name = content_of(item)
            return item if name is None else change(item, name)

        def member(key: str, item: Any) -> Any:
            if key in (LIST, EXTRA) and isinstance(item, list):
                return map_items(item, visit)
            if key in ROLE_GROUPS and isinstance(item, dict):
                return map_values(item, lambda _, reference: visit(reference))
            return visit(item) if key in self.role_values else item

        return map_values(value, member)

    def _with_listed(self, value: Json, contents: Sequence[str]) -> Json:
        if self.listed is None and not contents:
            return value
        existing = dict(zip(self.listed or (), value.get(self.list_key) or (), strict=False))
        return with_key(value, self.list_key, [existing.get(content, content) for content in contents])

    def _with_role(self, value: Json, role: str, token: AddedToken | None) -> Json:
        groups = [group for group in self._role_groups() if role in value[group]]
        for group in groups:
            value = with_key(value, group, with_key(value[group], role, token.content if token else ABSENT))
        if role in value or self._writes_role(role):
            reference = _reference(value.get(role), token) if token else self._unset(role)
            value = with_key(value, role, reference)
        return value

    def _writes_role(self, role: str) -> bool:
        return role in STANDARD_ROLES

    def _unset(self, role: str) -> Any:
        return ABSENT


class ConfigFile(RoleFile):
    """tokenizer_config.json. `tokens` is None where it has no `added_tokens_decoder`."""

    tokens: list[AddedToken] | None

    def read(self, previous: Self | None) -> None:
        super().read(previous)
        self.tokens = None
        if DECODER not in self.value:
            return
        decoder = self.expect(self.value[DECODER], dict, [DECODER])
        self.expect_few_enough(len(decoder))
        old, tokens = (previous.value.get(DECODER, {}), previous.tokens or []) if previous else ({}, [])
        self.tokens = tokens if old is decoder else self._read_tokens(decoder, old, tokens)

    def _read_tokens(self, decoder: Json, old: Json, tokens: list[AddedToken]) -> list[AddedToken]:
        ends = shared_ends(list(old), list(decoder)), shared_ends(list(old.values()), list(decoder.values()))
        head, tail = map(min, *ends)
        known = dict(zip(islice(old, head, None), tokens[head : len(old) - tail], strict=False))
        between = [
            known[key]
            if key in known and old[key] is entry
            else self.token_at((DECODER, key), int(key) if key.isdecimal() and len(key) < 20 else key, entry)
            for key, entry in islice(decoder.items(), head, len(decoder) - tail)
        ]
        return [*tokens[:head], *between, *tokens[len(old) - tail :]]

    @property
    def templates(self) -> Mapping[str, str]:
        return stored_templates(self.value)

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        yield from super().references(query)
        yield from template_references(self, query, TEMPLATE_KEY)
        yield from response_parsers.references(self.name, self.value, query)

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        return self._defining(query, DECODER, {token.content for token in self.tokens or ()})

    def _changed(self, value: Json, change: Change) -> Json:
        old = value.get(DECODER, {})
        entries = TokenEntries(self.tokens or (), list(old.values()), ("content", *sorted(FLAGS)))
        if self.tokens is not None and (splice := entries.splice_for(change)):
            between = ((str(token_id), entry) for token_id, entry in splice.entries)
            spliced = chain(islice(old.items(), splice.start), between, islice(old.items(), splice.stop, None))
            value = {**value, DECODER: dict(spliced)}
        if isinstance(change, SetTemplate) and change.name != template.DEFAULT and change.name not in self.templates:
            return value
        return response_parsers.edited(edited_templates(super()._changed(value, change), change), change)

    def _with_role(self, value: Json, role: str, token: AddedToken | None) -> Json:
        is_new = role not in self.role_values and role not in (*STANDARD_ROLES, "mask_token_sent")
        if token and is_new and not isinstance(value.get(EXTRA), list):
            # transformers 4 ignores a model's own role unless it is in this object too.
            value = with_key(value, EXTRA, with_key(value.get(EXTRA) or {}, role, token.content))
        return super()._with_role(value, role, token)

    def _writes_role(self, role: str) -> bool:
        return role not in self.role_values

    def _unset(self, role: str) -> Any:
        # A missing key would mean the class's default.
        return None if role in (*STANDARD_ROLES, "mask_token_sent") else ABSENT


def _renamed(reference: Any, content: str) -> Any:
    return {**reference, "content": content} if isinstance(reference, dict) else content


def _reference(old: Any, token: AddedToken) -> Any:
    """Name a token in the form, string or object, that the file used."""
    if isinstance(old, dict):
        return with_present(old, {"content": token.content, **token.flags})
    return token.content
