"""Renaming tokens in every file, keeping their ids."""

from collections.abc import Collection, Container, Iterable, Mapping
from typing import Annotated, Any, Self

from ..core.errors import RefusedError
from ..core.formats import names as file_names
from ..core.formats.processor_files import ProcessorFile
from ..core.notes import add_note
from ..core.phrases import count, quote, quote_some
from ..core.schema.changes import Add, Rename, SetFlags, SetRole
from ..core.schema.id_map import IdMap
from ..core.schema.references import Reference
from ..core.schema.token import AddedToken, check_content, make_token
from ..core.schema.vocabulary import merge_parts
from ..core.snapshot.references import references_to, spare_among
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Operation
from .compound import Compound
from .fields import InvalidFieldError, Positional, blaming
from .token_store import keep_family_rules, with_ids_written, with_token_store
from .unsaved import Unsaved
from .uses import require_added, require_known
from .usual_flags import stands_alone


class RenameTokens(Operation):
    """Rename a token everywhere, keeping its id.

    `names` renames several at once, so that they can also change places.
    """

    op = "rename"
    old: Annotated[str | None, Positional("OLD")] = None
    new: Annotated[str | None, Positional("NEW")] = None
    names: dict[str, str] = {}
    # Otherwise a marker that becomes a word stops matching inside other words.
    keep_flags: bool = False

    def model_post_init(self, _: Any) -> None:
        if (self.old is None) != (self.new is None):
            raise InvalidFieldError("old" if self.old is None else "new", "this is missing.")

    @classmethod
    def of(cls, names: Mapping[str, str], keep_flags: bool = False) -> Self:
        if len(names) != 1:
            return cls(names=dict(names), keep_flags=keep_flags)
        ((old, new),) = names.items()
        return cls(old=old, new=new, keep_flags=keep_flags)

    @property
    def pairs(self) -> dict[str, str]:
        return self.names if self.old is None or self.new is None else {self.old: self.new, **self.names}

    @property
    def title(self) -> str:
        if len(self.pairs) != 1:
            return f"Rename {count(len(self.pairs), 'token')}"
        return "Rename " + " to ".join(map(quote, next(iter(self.pairs.items()))))

    def check_complete(self) -> None:
        if not self.pairs:
            raise InvalidFieldError("old", "this is missing.")

    def check_values(self) -> None:
        for old, new in self.pairs.items():
            with blaming("new" if old == self.old else "names"):
                check_content(new)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return rename(snapshot, self.pairs, self.keep_flags)

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return id_map_of_renames(before, after, self.pairs)

    def introduced(self) -> Collection[str]:
        return self.pairs.values()

    def renamed_in(self, result: Snapshot) -> Mapping[str, str]:
        return self.pairs

    def without(self, contents: Container[str]) -> Operation | None:
        rest = {old: new for old, new in self.pairs.items() if old not in contents}
        return self.of(rest, self.keep_flags) if rest else None


class ReplaceInNames(Operation):
    """Find and replace in the added tokens' names, keeping their ids.

    Where the replacement holds the text sought, it is not replaced a second time.
    """

    op = "replace"
    old: Annotated[str, Positional("OLD", "the text to find")]
    new: Annotated[str, Positional("NEW", "the text to put in its place")]
    tokens: Annotated[list[str], Positional("TOKEN", "only in these tokens", "*")] = []

    def model_post_init(self, _: Any) -> None:
        if not self.old:
            raise InvalidFieldError("old", "give the text to find.")

    @property
    def title(self) -> str:
        return f"Replace {quote(self.old)} with {quote(self.new)}"

    def _replaced(self, name: str) -> str:
        parts = name.split(self.new) if self.old in self.new else [name]
        return self.new.join(part.replace(self.old, self.new) for part in parts)

    def matches(self, snapshot: Snapshot) -> list[tuple[AddedToken, str]]:
        """Each token that holds the text, and its name afterwards."""
        among = require_added(snapshot, self.tokens) if self.tokens else snapshot.table.tokens
        return [(token, self._replaced(token.content)) for token in among if self.old in token.content]

    def pairs_in(self, snapshot: Snapshot) -> dict[str, str]:
        return {token.content: new for token, new in self.matches(snapshot) if new != token.content}

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if not (names := self.pairs_in(snapshot)):
            add_note(f"No name changes: no token has {quote(self.old)} left to replace.")
            return snapshot
        result = rename(snapshot, names, keep_flags=True)
        add_note(f"Renamed {quote_some(names)}.", is_routine=True)
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return id_map_of_renames(before, after, self.pairs_in(before))

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        """Where a second run would replace more, as with “ab” to “a” in “abb”, a recipe records the names instead."""
        names = self.pairs_in(unsaved.edited)
        if all(self._replaced(new) == new for new in names.values()):
            return self
        return Compound(name=self.title, operations=[self], recorded=[RenameTokens.of(names, keep_flags=True)])

    def renamed_in(self, result: Snapshot) -> Mapping[str, str]:
        guesses = (name.replace(self.new, self.old) for name in result.table.by_content if self.new in name)
        olds = self.tokens or (guesses if self.new else ())
        return {old: new for old in olds if (new := self._replaced(old)) != old}


def id_map_of_renames(before: Snapshot, after: Snapshot, names: Mapping[str, str]) -> IdMap:
    """A token keeps its id and its row. But naming a spare slot starts a token, and making one spare ends it."""
    was_spare, is_spare = spare_among(before, names), spare_among(after, names.values())
    ids = frozenset(before.ids_of(old for old, new in names.items() if (old in was_spare) != (new in is_spare)))
    return IdMap(dropped=ids, new=ids)


def rename(snapshot: Snapshot, names: Mapping[str, str], keep_flags: bool = False) -> Snapshot:
    """A base entry that was not an added token becomes one, or text would not produce it."""
    ids = {old: require_known(snapshot, old) for old in names if not snapshot.knows_by_name_only(old)}
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return snapshot
    seen = set()
    for new in names.values():
        check_content(new)
        if new in seen:
            raise RefusedError(f"Two tokens would both be named {quote(new)}.")
        if new not in names and (taken := snapshot.id_of(new)) is not None:
            raise RefusedError(f"{quote(new)} is already id {taken}.")
        if new not in names and snapshot.knows_by_name_only(new):
            raise RefusedError(f"{quote(new)} is already a token.")
        seen.add(new)
    references = references_to(snapshot, names)
    for reference in references:
        if reference.obstacle:
            raise RefusedError(f"{quote(reference.token)} cannot be renamed: {reference.obstacle}")
    result = with_ids_written(snapshot)
    if caution := next((reference.caution for reference in references if reference.caution), None):
        add_note(f"From now on, {caution}")
    ordinary = [
        make_token(ids[old], new, {"normalized": False})
        for old, new in names.items()
        if old in ids and old not in result.table.by_content
    ]
    special = {*result.roles.values(), *result.listed}
    ordinary = [
        make_token(token.id, token.content, {"special": True}) if result.name_of(token.id) in special else token
        for token in ordinary
    ]
    result = rename_everywhere(with_token_store(result) if ordinary else result, names)
    if ordinary:
        result = result.apply(Add(ordinary, result.base_ids))
    if not keep_flags and (words := _new_words(snapshot, names, references)):
        note = f"{quote_some(words)} got the flag single_word, so that it does not match inside other words."
        result = result.apply(SetFlags(set(words), {"single_word": True}))
        add_note(note)
    return keep_family_rules(snapshot, result.after_naming(snapshot))


def _new_words(snapshot: Snapshot, names: Mapping[str, str], references: Iterable[Reference]) -> list[str]:
    """The words that were no added words before. A template or a role may put its token right beside a letter."""
    in_use, added = {each.token for each in references if each.bond == "needs"}, snapshot.table.by_content
    return [
        new
        for old, new in names.items()
        if stands_alone(snapshot, new) and old not in in_use and snapshot.id_of(old) is not None
        if old not in added or not (added[old].single_word or stands_alone(snapshot, old))
    ]


def merge_obstacle(snapshot: Snapshot, contents: Mapping[str, str]) -> str | None:
    """Why these base entries cannot be renamed, if a BPE merge needs one."""
    vocabulary = snapshot.vocabulary
    in_base = {name for name in contents if name in snapshot.base_ids}
    if vocabulary and in_base and (needed := vocabulary.merge_needing(in_base)):
        merge = " + ".join(map(quote, merge_parts(needed[0])))
        return f"The BPE merge {merge} needs {quote(needed[1])}, so the tokenizer would not load without it."
    return None


def rename_everywhere(snapshot: Snapshot, names: Mapping[str, str]) -> Snapshot:
    """The rename itself, with no check that the new names are free."""
    if obstacle := merge_obstacle(snapshot, names):
        raise RefusedError(obstacle)
    # What a class assumes must be written down first, or it would bring the old name back.
    assumed = [reference for reference in references_to(snapshot, names) if reference.is_assumed]
    if snapshot.written_list is None and any(content in names for content in snapshot.listed):
        snapshot = snapshot.with_listed(snapshot.listed)
    snapshot = snapshot.apply(Rename(names, snapshot.table.by_content))
    for reference in assumed:
        snapshot = _written(snapshot, reference, names[reference.token])
    return snapshot


def _written(snapshot: Snapshot, reference: Reference, name: str) -> Snapshot:
    if reference.file != file_names.CONFIG:
        file = snapshot.file(reference.file, ProcessorFile)
        if file is None and reference.file in snapshot.files:
            raise RefusedError(f"The new name has to go into {reference.file}, which cannot be read.")
        file = file or ProcessorFile.create(reference.file, {})
        return snapshot.with_files(file.with_key([reference.key], name))
    if reference.role is None or reference.role in snapshot.assumed_roles:
        return snapshot.with_setting(reference.key, name)
    result = snapshot.with_config()
    assert result.config
    return result.with_files(result.config.apply(SetRole(reference.role, make_token(0, name, {"special": True}))))
