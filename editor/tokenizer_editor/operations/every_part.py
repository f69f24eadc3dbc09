"""Making one edit in each of a model's tokenizers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..core.errors import PartRefusedError, RefusedError, in_part
from ..core.notes import Note
from ..core.schema.id_map import IdMap
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Applied, Operation
from .compound import Compound, OfOnePart, Restore
from .unsaved import Unsaved


class InParts(Operation):
    """One step of the history: `own` for the open tokenizer, and the `others` by their parts' names."""

    own: Operation
    others: Mapping[str, Operation]

    @property
    def title(self) -> str:
        return self.own.title

    def apply(self, snapshot: Snapshot) -> Applied:
        others = {name: operation.apply(snapshot.parts[name]) for name, operation in self.others.items()}
        return joined(snapshot, self.own.apply(snapshot), others)

    def steps(self) -> Sequence[Operation] | None:
        return self.own.steps()


def joined(before: Snapshot, own: Applied, others: Mapping[str, Applied]) -> Applied:
    """The edits of several parts as one."""
    if not before.parts:
        return own
    operation = InParts(own=own.operation, others={name: each.operation for name, each in others.items()})
    snapshot = own.snapshot.with_parts({**before.parts, **{name: each.snapshot for name, each in others.items()}})
    id_maps = {name: others[name].id_map if name in others else IdMap() for name in before.parts}
    notes = (
        Note(f"In {name}: {note.text}", note.is_routine)
        for name, each in others.items()
        for note in each.notes
        if note not in own.notes
    )
    id_map = replace(own.id_map, parts={before.place.name: own.id_map, **id_maps})
    return Applied(operation, snapshot, id_map, (*own.notes, *notes), own.mends_ids)


def perform_in_parts(operation: Operation, unsaved: Unsaved, context: Context) -> Applied:
    """If one part refuses it, it is made in none."""
    if isinstance(operation, Restore) or not unsaved.edited.parts:
        return operation.perform(unsaved, context)
    reached = unsaved.each_part if operation.reaches_every_part and unsaved.source.part is None else [unsaved]
    if isinstance(operation, OfOnePart) and operation.part:
        reached = [unsaved.of_part(operation.part)]
    done, refusals = {}, []
    for part in reached:
        try:
            with in_part(part.label):
                done[part.edited.place.name] = operation.perform(part, context)
        except RefusedError as error:
            refusals.append(error)
    if refusals:
        raise (
            PartRefusedError(str(refusals[0]), list(done))
            if done and type(refusals[0]) is RefusedError
            else refusals[0]
        )
    own = done.pop(unsaved.edited.place.name, None) or Compound(name=operation.title, operations=[]).apply(
        unsaved.edited
    )
    return joined(unsaved.edited, own, done)
