"""Removing base entries, which renumbers all that come after them."""

import re
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Annotated, NamedTuple

from ..core.derived import derived
from ..core.errors import RefusedError
from ..core.notes import Note, add_note, collecting_notes
from ..core.phrases import count, quote, quote_some
from ..core.schema.changes import Add, DropEntries, MoveIds
from ..core.schema.id_map import IdMap
from ..core.schema.merges import Maker, dependants, with_ancestors
from ..core.schema.token import make_token
from ..core.schema.vocabulary import WORD_END, Vocabulary, byte_of, piece_text
from ..core.snapshot.loaded_ids import all_ids
from ..core.snapshot.references import references_to
from ..core.snapshot.snapshot import Snapshot
from .base import Operation
from .entries import editable_vocabulary, names_by_id, note_stale_files
from .fields import Positional
from .renumbering import with_role_ids_written
from .token_store import keep_family_rules, released
from .uses import refuse_if_in_use, require_known

# Code often assumes the ids of the special tokens that a vocabulary starts with, such as 101 for [CLS].
LEADING_IDS = 256
_BLANK = re.compile(r"[\s▁ĠĊĉč]+")


class Needed(NamedTuple):
    """The entries that a vocabulary keeps, whatever the text."""

    named: set[str]
    spelling: set[str]

    def with_used(self, vocabulary: Vocabulary, used: Iterable[str]) -> set[str]:
        return with_ancestors(vocabulary, [*self.named, *self.spelling, *used]) & vocabulary.ids.keys()


@derived
def needed_in(snapshot: Snapshot) -> Needed:
    vocabulary = editable_vocabulary(snapshot)
    ids = vocabulary.ids
    named = {*snapshot.table.by_content, *(each.token for each in references_to(snapshot, ids, are_entries=True))}
    leading = max((i for i in snapshot.ids_of(snapshot.roles.values()) if i < LEADING_IDS), default=-1)
    named.update(vocabulary.names.get(index, "") for index in range(leading))
    return Needed(named & ids.keys(), _spelling_entries(snapshot, vocabulary))


def _characters(vocabulary: Vocabulary, name: str) -> str:
    return name.removeprefix(vocabulary.prefix).removesuffix(WORD_END) or name


def _spelling_entries(snapshot: Snapshot, vocabulary: Vocabulary) -> set[str]:
    """Enough that no text gains unknowns; and whitespace, which a corpus of lines does not show."""
    ids, prefix = vocabulary.ids, vocabulary.prefix
    as_bytes = {name for name in ids if name[:1] == "<" and byte_of(name) is not None}
    single = {name for name in ids if len(_characters(vocabulary, name)) == 1}
    blank = {name for name in filter(_BLANK.fullmatch, ids) if piece_text(name, snapshot.is_byte_level).isspace()}
    if vocabulary.kind == "BPE":
        falls_back = len(as_bytes) == 256 and snapshot.tokenizer and snapshot.tokenizer.model.get("byte_fallback")
        return as_bytes | blank | (set(filter(str.isascii, single)) if falls_back else single)
    # A character that has no entry to itself is known only inside longer ones.
    inner = {name[len(prefix) :] for name in single if name.startswith(prefix)}
    sole = {
        name
        for name in ids
        if not inner.issuperset(name[len(prefix) :] if name.startswith(prefix) else name[1:])
        or not (name.startswith(prefix) or name[:1] in single)
    }
    # Unigram scores an unknown character just below its lowest entry.
    lowest = [min(vocabulary.scores, key=vocabulary.scores.__getitem__)] if vocabulary.scores else []
    return as_bytes | blank | single | sole.union(lowest)


def lost_characters(before: Snapshot, after: Snapshot) -> list[str]:
    """The entries of one character that text needs, and that have gone."""
    old, new = before.vocabulary, after.vocabulary
    if old is None or new is None or new.size >= old.size:
        return []
    longest = len(old.prefix) + 1 + len(WORD_END)
    gone = [name for name in old.ids if len(name) <= longest and len(_characters(old, name)) == 1]
    gone = [name for name in gone if after.id_of(name) is None]
    return sorted(_spelling_entries(before, old).intersection(gone)) if gone else []


def without_entries(snapshot: Snapshot, gone: Collection[str]) -> Snapshot:
    if not gone:
        return snapshot
    vocabulary, old = editable_vocabulary(snapshot), names_by_id(snapshot)
    kept = [(index, name) for index, name in enumerate(old) if name not in gone]
    moved = {was: now for now, (was, _) in enumerate(kept) if was != now}
    tokens = [make_token(moved[t.id], t.content, t.flags) for t in snapshot.table.tokens if t.id in moved]
    result = snapshot.apply(DropEntries(gone, moved, vocabulary.prefix), MoveIds(moved))
    result = result.apply(Add(tokens, result.base_ids, overwrite=True)) if tokens else result
    result = with_role_ids_written(result, moved)
    if names_by_id(result) != [name for _, name in kept]:
        raise RefusedError(f"{snapshot.class_name} would give other ids than these to the entries that are left.")
    note_stale_files(result := keep_family_rules(snapshot, result))
    said = f"Removed {count(len(gone), 'base entry')}. {len(kept):,} ids are left, of which {len(moved):,} moved."
    add_note(said, is_routine=True)
    return result


def unneeded_entries(snapshot: Snapshot, used: Iterable[str]) -> set[str]:
    vocabulary = editable_vocabulary(snapshot)
    return vocabulary.ids.keys() - needed_in(snapshot).with_used(vocabulary, used)


@derived
def _trimmed(snapshot: Snapshot, used: tuple[str, ...]) -> tuple[Snapshot | None, list[Note]]:
    """Remembered, since a trim is tried on its corpus before it is applied. None if nothing goes."""
    with collecting_notes() as notes:
        gone = unneeded_entries(snapshot, used)
        return without_entries(snapshot, gone) if gone else None, notes


class _EntryRemoval(Operation):
    can_move_ids = True

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return IdMap.by_name(all_ids(before), all_ids(after))


class KeepEntries(_EntryRemoval):
    """Remove the base entries other than these, what they are built from, and those that any text needs."""

    op = "keep-entries"
    has_command = False

    entries: list[str]

    @property
    def title(self) -> str:
        return "Trim the vocabulary"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        editable_vocabulary(snapshot)
        # A later step of the same recipe may have renamed or removed a few.
        if 10 * len(lacking := [name for name in self.entries if snapshot.id_of(name) is None]) > len(self.entries):
            raise RefusedError(f"This trim was made for another vocabulary: this one lacks {quote_some(lacking)}.")
        trimmed, notes = _trimmed(snapshot, tuple(self.entries))
        for note in notes:
            add_note(*note)
        return trimmed or snapshot


class RemoveEntries(_EntryRemoval):
    """Remove base entries and those that are merged from them. Later ids move."""

    op = "remove-entries"
    drops_entries = True

    entries: Annotated[list[str], Positional("ENTRY", "as the vocabulary spells it, such as Ġthe", "+")]

    @property
    def title(self) -> str:
        return (
            f"Remove the entry {quote(self.entries[0])}"
            if len(self.entries) == 1
            else f"Remove {count(len(self.entries), 'base entry')}"
        )

    def plan(self, snapshot: Snapshot) -> Mapping[str, Maker]:
        """The other entries that would go, each with the merge that it would lose."""
        vocabulary, chosen = editable_vocabulary(snapshot), dict.fromkeys(self.entries)
        for name in chosen:
            require_known(snapshot, name)
            if byte_of(name) is not None or name == "▁" or (snapshot.is_byte_level and len(name) == 1):
                raise RefusedError(f"{quote(name)} is needed to spell ordinary text.")
        merged = dependants(vocabulary, chosen)
        if added := [name for name in (*chosen, *merged) if name in snapshot.table.by_content]:
            raise RefusedError(f"That would take the added token {quote_some(added)}. Remove it as a token first.")
        refuse_if_in_use(snapshot, [*chosen, *merged], are_entries=True)
        unknown = snapshot.id_of(snapshot.roles.get("unk_token", "")) or 0
        if vocabulary.kind == "Unigram" and min(snapshot.ids_of(chosen), default=unknown) < unknown:
            raise RefusedError("That would move the unknown token, whose id most Unigram classes take for granted.")
        return merged

    def edit(self, snapshot: Snapshot) -> Snapshot:
        merged = self.plan(snapshot)
        gone = {*self.entries, *merged}
        if merged:
            add_note(f"Merged from them, and so removed too: {quote_some(merged)}.", True)
        listed = {each.token for each in references_to(snapshot, gone, are_entries=True)}
        return without_entries(released(snapshot, listed), gone)

    def removed(self) -> list[str]:
        return self.entries

    def can_remove(self, snapshot: Snapshot, name: str) -> bool:
        return name in snapshot.base_ids

    def without(self, contents: Container[str]) -> Operation | None:
        rest = [name for name in self.entries if name not in contents]
        return RemoveEntries(entries=rest) if rest else None
