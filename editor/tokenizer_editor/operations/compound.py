"""Steps of the history that are not one edit: several at once, none, or another version of all the files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Self

from pydantic import InstanceOf

from ..model.id_map import IdMap
from ..snapshot.snapshot import Note, Snapshot
from ..storage.backups import Bundle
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
    """Put a stored version in the place of all the files. Without an `id_map`, that is guessed from the names."""

    succession = "unknown"

    name: str
    version: InstanceOf[Snapshot]
    id_map: InstanceOf[IdMap] | None = None

    @classmethod
    def of(cls, name: str, bundle: Bundle, saved: Snapshot, since_saved: IdMap) -> Self:
        version, rows = snapshot_of(bundle.over(saved.contents())), bundle.rows
        if rows is None:
            return cls(name=name, version=version)
        id_map = since_saved.inverse().then(rows.id_map)
        return cls(name=name, version=version.with_restarts(rows.restarts), id_map=id_map)

    @property
    def title(self) -> str:
        return self.name

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return self.version.with_weights(snapshot.weights)

    def apply(self, snapshot: Snapshot) -> Applied:
        applied = super().apply(snapshot)
        return applied if self.id_map is None else replace(applied, id_map=self.id_map)

    def steps(self) -> None:
        return None
