"""Mending the base vocabulary and its merges."""

from collections.abc import Mapping

from ...core.errors import RefusedError
from ...core.formats.vocabulary_files import MergesFile, VocabJsonFile, VocabTextFile
from ...core.phrases import quote
from ...core.schema.id_map import IdMap
from ...core.schema.vocabulary import Vocabulary
from ...core.snapshot.snapshot import Snapshot
from ..removing import placeholder
from .base import IdRepair, Repair
from .ids import MOST_PLACEHOLDERS, FillGaps


def _with_entries(snapshot: Snapshot, ids: Mapping[str, int]) -> Snapshot:
    if not ids:
        return snapshot
    if snapshot.tokenizer:
        return snapshot.with_files(snapshot.tokenizer.with_entries(ids))
    return snapshot.with_files(*(file.with_ids({**file.value, **ids}) for file in snapshot.files_of(VocabJsonFile)))


def can_fill_holes(vocabulary: Vocabulary) -> bool:
    return vocabulary.kind != "Unigram" and max(vocabulary.names, default=0) - vocabulary.size < MOST_PLACEHOLDERS


def only_free_id(snapshot: Snapshot) -> int | None:
    """The id that a missing entry must have had, if just one is empty."""
    if (vocabulary := snapshot.vocabulary) is None or vocabulary.kind == "Unigram":
        return None
    free = [index for index in range(vocabulary.size + 1) if index not in vocabulary.names]
    was_in_use = vocabulary.holes or snapshot.size > vocabulary.size
    return free[0] if len(free) == 1 and was_in_use and free[0] not in snapshot.table.by_id else None


class FillHoles(IdRepair):
    """Give each id that the base vocabulary skips an entry."""

    op = "fill-holes"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        if not (snapshot.vocabulary and snapshot.vocabulary.holes and can_fill_holes(snapshot.vocabulary)):
            return snapshot
        taken, added = snapshot.vocabulary.names, snapshot.table.by_id
        free = [index for index in range(max(taken)) if index not in taken]
        return _with_entries(snapshot, {(added.get(i) or placeholder(snapshot, i)).content: i for i in free})


class RestoreEntry(Repair):
    """Put an entry back into the base vocabulary, at the one id that is empty."""

    op = "restore-entry"

    token: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if self.token in snapshot.base_ids:
            return snapshot
        if (free := only_free_id(snapshot)) is None:
            raise RefusedError(f"There is no telling which id {quote(self.token)} had.")
        return _with_entries(snapshot, {self.token: free})

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        """The entry's row is still there."""
        return IdMap()


class DropOrphanedMerges(IdRepair):
    """Delete the merges that need a missing entry, and hold any id that it left empty."""

    op = "drop-orphaned-merges"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        if not ((vocabulary := snapshot.vocabulary) and vocabulary.orphaned_merges):
            return snapshot
        indexes = {index for index, _ in vocabulary.orphaned_merges}
        merges = [vocabulary.merges[index] for index in indexes]
        result = snapshot.with_files(*(file.without(merges) for file in snapshot.files_of(MergesFile)))
        if snapshot.tokenizer:
            result = result.with_files(snapshot.tokenizer.without_merges(indexes))
        return (FillHoles() if vocabulary.holes else FillGaps()).mend(result)


class DropStrayLines(IdRepair):
    """Delete the blank and repeated lines of vocab.txt."""

    op = "drop-stray-lines"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.with_files(*(file.without_stray_lines() for file in snapshot.files_of(VocabTextFile)))
