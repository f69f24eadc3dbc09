"""Steps of the history that are not one edit: several at once, none, or another version of all the files."""

from collections.abc import Sequence
from functools import reduce
from typing import Self

from pydantic import InstanceOf

from ..core.schema.id_map import IdMap
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.loaded_ids import all_ids, written_ids
from ..core.snapshot.snapshot import Note, Snapshot
from ..features.weights.set_aside import SetAside
from ..storage.backups import Bundle, RowNotes
from ..storage.reading import snapshot_of
from .base import Applied, Operation


class Compound(Operation):
    """Several pure operations as one step of the history. `recorded` stands for them in a recipe.

    `remarks` tell what was found while they were worked out.
    """

    name: str
    operations: Sequence[Operation]
    recorded: Sequence[Operation] | None = None
    remarks: Sequence[str] = ()

    @property
    def title(self) -> str:
        return self.name

    def apply(self, snapshot: Snapshot) -> Applied:
        id_maps, notes = list[IdMap](), list[Note]()
        for operation in self.operations:
            applied = operation.apply(snapshot)
            snapshot = applied.snapshot
            id_maps.append(applied.id_map)
            notes += applied.notes
        return Applied(self, snapshot, self._joined(id_maps), (*notes, *map(Note, self.remarks)))

    def _joined(self, id_maps: Sequence[IdMap]) -> IdMap:
        return reduce(IdMap.then, id_maps, IdMap())

    def steps(self) -> Sequence[Operation]:
        if self.recorded is not None:
            return self.recorded
        return [step for operation in self.operations for step in operation.steps() or ()]


class NoEdit(Operation):
    """Verify and write with no edit."""

    op = "export"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def steps(self) -> Sequence[Operation]:
        return ()


class Restore(Operation):
    """Put a stored version in the place of all the files. `ids` lead there, and `set_aside` are rows that it had."""

    mends_ids = True

    name: str
    version: InstanceOf[Snapshot]
    ids: InstanceOf[IdMap]
    set_aside: Sequence[InstanceOf[SetAside]] = ()

    @classmethod
    def of(cls, name: str, bundle: Bundle, saved: Snapshot, since_saved: IdMap) -> Self:
        version = snapshot_of(bundle.over(saved.contents()))
        rows = bundle.rows or RowNotes(_guessed_id_map(saved, version))
        ids = since_saved.inverse().then(rows.id_map)
        return cls(name=name, version=version.with_restarts(rows.restarts), ids=ids, set_aside=rows.set_aside)

    @property
    def title(self) -> str:
        return self.name

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return self.version.with_weights(snapshot.weights)

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return self.ids

    def steps(self) -> None:
        return None


def _guessed_id_map(before: Snapshot, after: Snapshot) -> IdMap:
    """For a bundle that has none. An id that only has another name is taken to have been renamed."""
    ids_of = all_ids if before.vocabulary and after.vocabulary else written_ids
    found = IdMap.by_name(ids_of(before), ids_of(after))
    renamed = {
        index
        for index in found.dropped & found.new
        if is_reserved(before.name_of(index) or "") == is_reserved(after.name_of(index) or "")
    }
    return IdMap(found.moved, found.dropped - renamed, found.new - renamed)
