"""Adding base entries after the last id, with the merges that make them."""

from collections.abc import Collection, Container, Iterator, Sequence
from typing import Annotated

from pydantic import Field

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.base import CarriedFile
from ..core.formats.foreign_vocabulary import ForeignVocabularyFile
from ..core.notes import add_note
from ..core.phrases import count, id_phrase, quote, quote_some, some
from ..core.schema.changes import AppendEntries
from ..core.schema.merges import makers
from ..core.schema.token import check_content
from ..core.schema.vocabulary import MARKER, Vocabulary, is_reserved, joined
from ..core.snapshot.snapshot import Snapshot
from .base import Operation
from .placing import implied_tokens
from .token_store import is_reached, keep_family_rules
from .token_writing import add, named

# A name that needs no merge, or the two parts of its merge.
NewEntry = str | Annotated[list[str], Field(min_length=2, max_length=2)]
_NO_UNIGRAM = (
    "A Unigram vocabulary cannot be extended. On T5, 2,000 German entries scored high enough to be used changed 69% "
    "of English documents; scored lower, they saved 11% and a quarter were never used. Add tokens instead."
)


def editable_vocabulary(snapshot: Snapshot, kinds: tuple[str, ...] = ("BPE", "Unigram", "WordPiece")) -> Vocabulary:
    if (vocabulary := snapshot.vocabulary) is None:
        raise RefusedError("This config has no vocabulary. Attach one first.")
    if vocabulary.kind not in kinds:
        raise RefusedError(f"That works on {', '.join(kinds[:-1])} and {kinds[-1]}, and this is {vocabulary.kind}.")
    if vocabulary.file in names.SENTENCEPIECE and not snapshot.family.layout_is_known:
        raise RefusedError(f"{snapshot.class_name} numbers the pieces in its own way, so that needs a tokenizer.json.")
    return vocabulary


def extensible_vocabulary(snapshot: Snapshot) -> Vocabulary:
    if snapshot.vocabulary and snapshot.vocabulary.kind == "Unigram":
        raise RefusedError(_NO_UNIGRAM)
    return editable_vocabulary(snapshot, ("BPE", "WordPiece"))


def names_by_id(snapshot: Snapshot) -> list[str]:
    """Of the base entries and the added tokens. Refused unless each id has just one."""
    ids = {**snapshot.base_ids, **{token.content: token.id for token in snapshot.table.tokens}}
    in_order = sorted(ids, key=ids.__getitem__)
    if sorted(ids.values()) != list(range(snapshot.size)) or not snapshot.base_ids.items() <= ids.items():
        raise RefusedError("Some ids are missing or used twice. Mend those problems first; a check lists them.")
    return in_order


def note_stale_files(snapshot: Snapshot) -> None:
    stale = [
        file.name
        for file in snapshot.files_of(CarriedFile)
        if isinstance(file, ForeignVocabularyFile) or names.lists_entries(file.name) or file.name == "bpe.codes"
    ]
    if stale:
        add_note(f"{some(stale)} cannot follow, and keeps the old vocabulary.")


def append_entries(snapshot: Snapshot, new: Collection[str], merges: Sequence[tuple[str, str]]) -> Snapshot:
    """The names must be new, and the merges are not checked."""
    vocabulary = extensible_vocabulary(snapshot)
    new = list(dict.fromkeys([*new, *(loose := _loose_continuations(snapshot, vocabulary))]))
    # Loaders give the next ids to names that only a role has.
    implied = implied_tokens(snapshot)
    result = add(snapshot, named(implied, {"special": True})) if implied else snapshot
    ids = {name: index for index, name in enumerate([*names_by_id(result), *new])}
    result = result.apply(AppendEntries(ids, merges if vocabulary.kind == "BPE" else [], result.table.by_content))
    if result.base_ids != ids:
        raise RefusedError(f"{snapshot.class_name} would give other ids than these to the entries.")
    note_stale_files(result := keep_family_rules(snapshot, result))
    if loose:
        add_note(f"{quote_some(loose)} was added too, or some words would have become unknown.")
    if words := [name for name in result.table.by_content if name not in vocabulary.ids and is_reached(result, name)]:
        add_note(
            f"{quote_some(words)} had to be copied into the base vocabulary, so longer words may now be cut there."
        )
    add_note(f"Added {count(len(new), 'base entry')}, {id_phrase(map(ids.__getitem__, new))}.", True)
    return result


class AddEntries(Operation):
    """Append base entries, each a name or the two parts of its merge. No id moves."""

    op = "add-entries"
    has_command = False

    entries: list[NewEntry]

    @property
    def title(self) -> str:
        return f"Add {count(len(self.entries), 'base entry')}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if not (new := dict(self._missing(snapshot, extensible_vocabulary(snapshot)))):
            return snapshot
        return append_entries(snapshot, new, [merge for merge in new.values() if merge])

    def names_in(self, snapshot: Snapshot) -> list[str]:
        prefix = snapshot.vocabulary.prefix if snapshot.vocabulary else ""
        return [entry if isinstance(entry, str) else joined(entry[0], entry[1], prefix) for entry in self.entries]

    def _missing(self, snapshot: Snapshot, vocabulary: Vocabulary) -> Iterator[tuple[str, tuple[str, str] | None]]:
        seen: set[str] = set()
        for entry, name in zip(self.entries, self.names_in(snapshot), strict=True):
            merge = None if isinstance(entry, str) else (entry[0], entry[1])
            check_content(name)
            if name not in seen and snapshot.id_of(name) is None:
                _require_parts(vocabulary, name, merge, seen)
                seen.add(name)
                yield name, merge
            elif merge and name not in seen and vocabulary.kind == "BPE" and not makers(vocabulary).get(name):
                raise RefusedError(f"{quote(name)} is id {snapshot.id_of(name)} already, and no merge makes it.")


def _require_parts(vocabulary: Vocabulary, name: str, merge: tuple[str, str] | None, new: Container[str]) -> None:
    if vocabulary.kind != "BPE":
        return
    if merge is None and len(name) > 1:
        raise RefusedError(f"No text would reach {quote(name)}: BPE needs the two parts that it is merged from.")
    for part in merge or ():
        if part not in vocabulary.ids and part not in new:
            raise RefusedError(f"{quote(name)} is merged from {quote(part)}, which this vocabulary does not have.")


def _loose_continuations(snapshot: Snapshot, vocabulary: Vocabulary) -> list[str]:
    """WordPiece gives up on a word if a new entry ends just before a character that cannot go on by itself."""
    if vocabulary.kind != "WordPiece":
        return []
    prefix, added = vocabulary.prefix, snapshot.table.by_content
    words = (name for name in vocabulary.ids if not (name in added or is_reserved(name) or MARKER.fullmatch(name)))
    inner = set("".join(name[len(prefix) :] if name.startswith(prefix) else name[1:] for name in words))
    return [prefix + each for each in sorted(inner) if snapshot.id_of(prefix + each) is None and not each.isspace()]
