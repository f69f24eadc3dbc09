"""A JSON config that refers to tokens, and follows every edit of them through its list of sites."""

from collections.abc import Iterator
from typing import Any, Self

from ..derived import cached
from ..schema.changes import Change, MoveIds, Release, Rename, SetRole
from ..schema.jinja_source import mentioned, rename_in_text
from ..schema.references import Reference, TokenQuery
from ..values import ABSENT, Json
from .base import Facts, JsonFile
from .json_values import NewKey, rewritten
from .token_keys import Path, Shape, Site, members, sites_in, spelt


def ids_in(value: Any) -> list[int]:
    """A token id, or a list of them, as a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is int]


def role_of(key: str) -> str:
    """The role whose id a key such as `image_token_index` or `pad_index` holds."""
    # Idefics3 and SmolVLM save their pad id as `_pad_token_id`.
    stem = key.removeprefix("_").removesuffix("_id").removesuffix("_index")
    return stem if stem.endswith("_token") else f"{stem}_token"


class ReferringFile(JsonFile):
    @cached
    def members(self) -> list[tuple[Path, Any, Shape]]:
        return list(members(self.value))

    @cached
    def sites(self) -> list[Site]:
        return [site for member in self.members for site in sites_in(*member)]

    def token_ids(self) -> dict[Path, Any]:
        """Each key that holds one id or a plain list of them, even if it is null."""
        return {key: value for key, value, shape in self.members if shape == "ids" and not isinstance(value, dict)}

    def token_names(self) -> dict[Path, str]:
        return {key: value for key, value, shape in self.members if shape == "name"}

    def _found(self, query: TokenQuery) -> Iterator[tuple[Site, str]]:
        for site in self.sites:
            if isinstance(site.token, int):
                names = [query.by_id[site.token]] if site.token in query.by_id else []
            elif site.token in query.names:
                names = [site.token]
            else:
                names = (
                    mentioned(site.token, query.in_texts, query.all_tokens, rename_in_text)
                    if site.form == "text"
                    else []
                )
            yield from ((site, name) for name in names)

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        for site, name in self._found(query):
            yield Reference(name, self.name, spelt(site.key), "lists" if site.entry else "needs")

    def facts(self) -> Facts:
        return Facts(self.value)

    def apply(self, change: Change) -> Self:
        return self.with_value(self._changed(change))

    def _changed(self, change: Change) -> Json:
        edits: dict[Path, Any] = {}
        match change:
            case MoveIds(ids):
                edits = {s.path: ids[s.token] for s in self.sites if isinstance(s.token, int) and s.token in ids}
            case Rename():
                edits = dict(self._renames(change))
            case Release(query):
                edits = self._removals(query)
            case SetRole():
                edits = dict(self._role_edits(change))
        value: Json = rewritten(self.value, edits) if edits else self.value
        return value

    def _renames(self, change: Rename) -> Iterator[tuple[Path, Any]]:
        for site in self.sites:
            if isinstance(old := site.token, int):
                continue
            if old in change.names:
                yield site.path, NewKey(change.names[old]) if site.form == "key" else change.names[old]
            elif site.form == "text":
                yield site.path, rename_in_text(old, change.names, change.all_tokens)

    def _removals(self, query: TokenQuery) -> dict[Path, Any]:
        edits: dict[Path, Any] = {site.entry: ABSENT for site, _ in self._found(query) if site.entry}
        for key, value, shape in self.members:
            entries = [(*key, index) for index in range(len(value))] if isinstance(value, list) else [key]
            # generate() rejects an empty list of phrases, biases or stop strings.
            rejects_empty = shape in ("phrases", "biases") or key[-1] == "stop_strings"
            if rejects_empty and entries and all(entry in edits for entry in entries):
                edits[key] = None
        return edits

    def _role_edits(self, change: SetRole) -> Iterator[tuple[Path, Any]]:
        token = change.token
        if token:
            yield from ((key, token.content) for key in self.token_names() if key[-1] == change.role)
        if change.keeps_ids:
            return
        new = token.id if token else None
        for key, old in self.token_ids().items():
            if role_of(key[-1]) == change.role:
                yield key, _role_ids(old, change.old_id, new)
            elif key[-1] == f"forced_{change.role}_id" and old is not None and old == change.old_id:
                yield key, new


def _role_ids(written: Any, old: int | None, new: int | None) -> Any:
    if not isinstance(written, list):
        return new
    if new is None:
        return [item for item in written if item != old]
    if new in written:
        return written
    return [new if item == old else item for item in written] if old in written else [*written, new]
