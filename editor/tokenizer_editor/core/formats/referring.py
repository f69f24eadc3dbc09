"""A JSON config that refers to tokens, and follows every edit of them through its list of sites."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from ..derived import cached
from ..errors import RefusedError
from ..phrases import quote
from ..schema.changes import Change, MoveIds, Release, Rename, SetRole
from ..schema.jinja_source import mentioned, rename_in_text
from ..schema.references import Reference, TokenQuery
from ..schema.roles import STANDARD_ROLES
from ..values import ABSENT, Json
from .base import Facts, JsonFile
from .class_defaults import absent_ids
from .id_blocks import IdBlock, block_of
from .json_values import NewKey, rewritten, with_path
from .token_keys import Path, Shape, Site, is_read_by_name, members, sites_in, spelt
from .vocabulary_copies import copies_with, names_in_copies


def ids_in(value: Any) -> list[int]:
    """A token id, or a list of them, as a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is int]


def role_of(key: str) -> str:
    """The role whose id a key such as `image_token_index` or `pad_index` holds."""
    # Idefics3 and SmolVLM save their pad id as `_pad_token_id`.
    stem = key.removeprefix("_").removesuffix("_id").removesuffix("_index")
    return stem if stem.endswith("_token") else f"{stem}_token"


def standard_role_of(key: str) -> str | None:
    role = role_of(key.removeprefix("forced_"))
    return role if role in STANDARD_ROLES else None


def _with_keys(value: Json, keys: Mapping[Path, Any]) -> Json:
    for key, item in keys.items():
        value = with_path(value, key, item)
    return value


class ReferringFile(JsonFile):
    @cached
    def members(self) -> list[tuple[Path, Any, Shape]]:
        return list(members(self.value))

    @cached
    def sites(self) -> list[Site]:
        return [site for member in self.members for site in sites_in(*member)]

    @cached
    def assumed_members(self) -> list[tuple[Path, Any, Shape]]:
        """The ids that the file leaves to its class. One is written down when an edit changes it."""
        written = {(*key[:-1], role_of(key[-1])) for key, _, _ in self.members}  # *_id and *_index are one key.
        absent = {key: ids for key, ids in absent_ids(self.value) if (*key[:-1], role_of(key[-1])) not in written}
        return [member for member in members(_with_keys(self.value, absent)) if member[0] in absent] if absent else []

    @cached
    def _assumed_sites(self) -> list[Site]:
        """Not a standard role's, which with another tokenizer than the class's own points at any token."""
        meant = (member for member in self.assumed_members if not standard_role_of(member[0][-1]))
        return [site for member in meant for site in sites_in(*member)]

    @cached
    def _block(self) -> IdBlock | None:
        return block_of(_with_keys(self.value, {key: ids for key, ids, _ in self.assumed_members}))

    @cached
    def _copies(self) -> dict[str, Collection[str]]:
        return names_in_copies(self.value)

    def token_ids(self) -> dict[Path, Any]:
        """Each key that holds one id or a plain list of them, even if it is null."""
        return {key: value for key, value, shape in self.members if shape == "ids" and not isinstance(value, dict)}

    def token_names(self) -> dict[Path, str]:
        return {key: value for key, value, shape in self.members if shape == "name"}

    def with_phrases(self, ids: Mapping[Path, Sequence[int]]) -> Self:
        return self.with_value(rewritten(self.value, ids))

    def _found(self, query: TokenQuery) -> Iterator[tuple[Site, str]]:
        for site in (*self.sites, *self._assumed_sites):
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
        assumed = {site.key for site in self._assumed_sites}
        for site, name in self._found(query):
            key = spelt(site.key)
            phrase = f"the model's class, as its default {key}" if site.key in assumed else None
            obstacle = f"the model's code looks for this name in {key}." if site.is_fixed else None
            yield Reference(name, self.name, key, "lists" if site.entry else "needs", phrase, obstacle)
        if self._block:
            yield from self._block.references(self.name, query)
        # A copy of the vocabulary has every entry, and is no reason to keep one.
        for key, held in self._copies.items():
            yield from (Reference(name, self.name, key, "lists") for name in query.in_texts if name in held)

    def facts(self) -> Facts:
        return Facts(self.value)

    def apply(self, change: Change) -> Self:
        return self.with_value(self._changed(change))

    def _changed(self, change: Change) -> Json:
        edits: dict[Path, Any] = {}
        match change:
            case MoveIds(ids):
                if self._block:
                    self._block.require_whole(ids)
                sites = (*self.sites, *self._assumed_sites)
                edits = {s.path: ids[s.token] for s in sites if isinstance(s.token, int) and s.token in ids}
            case Rename():
                edits = dict(self._renames(change))
            case Release(query):
                edits = self._removals(query)
            case SetRole():
                edits = dict(self._role_edits(change))
        touched = {key: ids for key, ids, _ in self.assumed_members if any(path[: len(key)] == key for path in edits)}
        return copies_with(rewritten(_with_keys(self.value, touched), edits) if edits else self.value, change)

    def _renames(self, change: Rename) -> Iterator[tuple[Path, Any]]:
        for site in self.sites:
            if isinstance(old := site.token, int):
                continue
            if old in change.names:
                if site.key[-1] == "vocabulary_map" and is_read_by_name(new := change.names[old]) and new != "<image>":
                    raise RefusedError(f"The model's code would take {quote(new)} for a part of an image.")
                yield site.path, NewKey(change.names[old]) if site.form == "key" else change.names[old]
            elif site.form == "text":
                yield site.path, rename_in_text(old, change.names, change.all_tokens)

    def _removals(self, query: TokenQuery) -> dict[Path, Any]:
        edits: dict[Path, Any] = {site.entry: ABSENT for site, _ in self._found(query) if site.entry}
        for key, value, shape in self.members:
            entries = [(*key, index) for index in range(len(value))] if isinstance(value, list) else [key]
            # generate() rejects an empty list of phrases, biases or stop strings.
            rejects_empty = shape in ("phrases", "biases") or key[-1] == "stop_strings"
            is_emptied = bool(entries) and all(entry in edits for entry in entries)
            if is_emptied and rejects_empty:
                edits[key] = None
            elif is_emptied and key[-1] == "keep_only_token_ids":
                raise RefusedError(f"That would empty {spelt(key)} in {self.name}, which then keeps every token.")
        return edits

    def _role_edits(self, change: SetRole) -> Iterator[tuple[Path, Any]]:
        token = change.token
        if token:
            yield from ((key, token.content) for key in self.token_names() if key[-1] == change.role)
        if change.keeps_ids:
            return
        new = token.id if token else None
        assumed = {key: ids for key, ids, _ in self.assumed_members if change.old_id in ids_in(ids)}
        for key, old in (self.token_ids() | assumed).items():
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
