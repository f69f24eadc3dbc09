"""Adding base entries after the last id, with the merges that make them."""

from collections.abc import Container, Iterator
from typing import Annotated

from pydantic import Field

from ..formats import names
from ..formats.base import CarriedFile
from ..formats.foreign_vocabulary import ForeignVocabularyFile
from ..model.changes import AppendEntries
from ..model.errors import RefusedError
from ..model.escapes import count, id_phrase, quote, some
from ..model.merges import makers
from ..model.token import check_content
from ..model.vocabulary import Vocabulary, joined
from ..snapshot.snapshot import Snapshot
from .adding import add, named
from .base import Operation
from .placing import implied_tokens
from .token_store import keep_family_rules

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


def with_stale_files_noted(snapshot: Snapshot) -> Snapshot:
    stale = [
        file.name
        for file in snapshot.files_of(CarriedFile)
        if isinstance(file, ForeignVocabularyFile) or ".model" in file.name or file.name in ("bpe.codes", "dict.txt")
    ]
    return snapshot.with_note(f"{some(stale)} cannot follow, and keeps the old vocabulary.") if stale else snapshot


def entries_text(number: int, kind: str = "base") -> str:
    return count(number, f"{kind} entry") if number == 1 else f"{number:,} {kind} entries"


class AddEntries(Operation):
    """Append base entries, each a name or the two parts of its merge. No id moves."""

    op = "add-entries"

    entries: list[NewEntry]

    @property
    def title(self) -> str:
        return f"Add {entries_text(len(self.entries))}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        vocabulary = extensible_vocabulary(snapshot)
        if not (new := dict(self._missing(snapshot, vocabulary))):
            return snapshot
        # Loaders give the next ids to names that only a role has.
        implied = implied_tokens(snapshot)
        result = add(snapshot, named(implied, {"special": True})) if implied else snapshot
        ids = {name: index for index, name in enumerate([*names_by_id(result), *new])}
        merges = [merge for merge in new.values() if merge] if vocabulary.kind == "BPE" else []
        result = result.apply(AppendEntries(ids, merges, result.table.by_content))
        if result.base_ids != ids:
            raise RefusedError(f"{snapshot.class_name} would give other ids than these to the entries.")
        result = with_stale_files_noted(keep_family_rules(snapshot, result))
        return result.with_note(f"Added {entries_text(len(new))}, {id_phrase(map(ids.__getitem__, new))}.", True)

    def _missing(self, snapshot: Snapshot, vocabulary: Vocabulary) -> Iterator[tuple[str, tuple[str, str] | None]]:
        seen: set[str] = set()
        for entry in self.entries:
            merge = None if isinstance(entry, str) else (entry[0], entry[1])
            check_content(name := joined(*merge, vocabulary.prefix) if merge else str(entry))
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
