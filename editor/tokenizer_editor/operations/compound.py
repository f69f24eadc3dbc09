"""Steps of the history that are not one edit: several at once, none, or another version of all the files."""

from collections.abc import Sequence

from pydantic import InstanceOf

from ..model.id_map import IdMap
from ..snapshot.snapshot import Note, Snapshot
from .base import Applied, Operation


class Compound(Operation):
    """Several pure operations as one step of the history. `recorded` stands for them in a recipe."""

    name: str
    operations: Sequence[Operation]
    recorded: Sequence[Operation] | None = None

    @property
    def title(self) -> str:
        return self.name

    def apply(self, snapshot: Snapshot) -> Applied:
        id_map, notes = IdMap(), list[Note]()
        for operation in self.operations:
            applied = operation.apply(snapshot)
            snapshot, id_map = applied.snapshot, id_map.then(applied.id_map)
            notes += applied.notes
        return Applied(self, snapshot, id_map, tuple(notes))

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
    """Put a stored version in the place of all the files."""

    succession = "unknown"

    name: str
    version: InstanceOf[Snapshot]

    @property
    def title(self) -> str:
        return self.name

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return self.version

    def steps(self) -> None:
        return None
