"""Steps of the history that are not one edit: several at once, none, or another version of all the files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Self

from pydantic import InstanceOf

from ..core.notes import Note
from ..core.schema.id_map import IdMap
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.loaded_ids import all_ids, written_ids
from ..core.snapshot.snapshot import Snapshot
from ..core.values import Json
from ..encoding.context import Context
from ..storage.backups import Bundle, RowNotes, SetAside
from .base import Applied, Operation
from .unsaved import Unsaved


class Compound(Operation):
    """Several pure operations as one step of the history. `recorded` stands for them in a recipe.

    `remarks` tell what was found while they were worked out.
    """

    name: str
    operations: Sequence[Operation]
    recorded: Sequence[Operation] | None = None
    remarks: Sequence[str] = ()
    # What was done, in the place of each part's own account of that.
    summary_line: str = ""

    @property
    def title(self) -> str:
        return self.name

    def apply(self, snapshot: Snapshot) -> Applied:
        id_maps, notes, mends_ids = list[IdMap](), list[Note](), False
        for operation in self.operations:
            applied = operation.apply(snapshot)
            snapshot, mends_ids = applied.snapshot, mends_ids or applied.mends_ids
            id_maps.append(applied.id_map)
            notes += applied.notes
        if self.summary_line:
            notes = [Note(self.summary_line, is_routine=True), *(note for note in notes if not note.is_routine)]
        return Applied(self, snapshot, self._joined(id_maps), (*notes, *map(Note, self.remarks)), mends_ids)

    def _joined(self, id_maps: Sequence[IdMap]) -> IdMap:
        return reduce(IdMap.then, id_maps, IdMap())

    def steps(self) -> Sequence[Operation] | None:
        if self.recorded is not None:
            return self.recorded
        parts = [operation.steps() for operation in self.operations]
        return None if None in parts else [step for steps in parts for step in steps or ()]


class Reported(Compound):
    """The plain edit that other files led to, which is what undo repeats, and the `figures` of what it does."""

    figures: Json
    # Where a command's JSON has them.
    json_key: str = "corpus"


class Reporting(Operation):
    """An edit that resolves to a `Reported`."""

    def returned(self, applied: Applied) -> dict[str, Any]:
        """Its figures, as the command's JSON has them."""
        assert isinstance(applied.operation, Reported)
        return dict(applied.operation.figures)


class OfOnePart(Compound):
    """Edits that were worked out from one tokenizer's files, and mean nothing in the model's others."""

    reaches_every_part = False
    # Empty for the open one.
    part: str = ""


class Steps:
    """Makes edits in turn, where each depends on what the last one left, and then joins them."""

    def __init__(self, unsaved: Unsaved, context: Context) -> None:
        self.unsaved, self._context = unsaved, context
        self.id_map = IdMap()
        self._done: list[Operation] = []

    @property
    def snapshot(self) -> Snapshot:
        return self.unsaved.edited

    def take(self, operation: Operation) -> None:
        self._context.check_cancelled()
        applied = operation.perform(self.unsaved, self._context)
        self.unsaved = self.unsaved.then(applied.snapshot, applied.id_map)
        self.id_map = self.id_map.then(applied.id_map)
        self._done.append(applied.operation)

    def recorded_as(self, recorded: Operation, *resolved: Operation) -> Compound:
        """These, and some that are yet to be applied, as that one step."""
        return Compound(name=recorded.title, operations=[*self._done, *resolved], recorded=[recorded])

    def as_one(self, title: str, remarks: Sequence[str] = (), summary: str = "") -> Compound:
        return Compound(name=title, operations=self._done, remarks=remarks, summary_line=summary)


class NoEdit(Operation):
    """Verify and write with no edit."""

    op = "export"
    method = None

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def steps(self) -> Sequence[Operation]:
        return ()


class UseVersion(Operation):
    """Put another version in the place of all the files. `ids` lead there."""

    name: str
    version: InstanceOf[Snapshot]
    ids: InstanceOf[IdMap]

    @property
    def title(self) -> str:
        return self.name

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return self.version

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return self.ids

    def steps(self) -> None:
        return None


class Restore(UseVersion):
    """A stored version of all the parts. `set_aside` are rows that it had."""

    mends_ids = True

    set_aside: Sequence[InstanceOf[SetAside]] = ()

    @classmethod
    def of(cls, name: str, bundle: Bundle, unsaved: Unsaved) -> Self:
        """The version in a bundle that was made for the saved files."""
        version = unsaved.source.parse(bundle.over(unsaved.saved.stored_contents()))
        rows = bundle.rows or RowNotes(_guessed_id_map(unsaved.saved, version))
        # It may have been made with another part open.
        there = replace(rows.id_map.of_part(version.place.name), parts=rows.id_map.parts)
        ids = replace(unsaved.id_map.inverse().then(there), restarted=frozenset(version.ids_of(rows.restarts)))
        return cls(name=name, version=version, ids=ids, set_aside=rows.set_aside)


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
