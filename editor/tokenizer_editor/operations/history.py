"""Undo and redo without keeping a copy of the table for every step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

from ..core.cancel import Cancel
from ..core.derived import cached
from ..core.progress import Progress, quietly
from ..core.schema.id_map import IdMap
from ..core.snapshot.snapshot import Snapshot
from ..core.values import shared_ends
from .base import Applied, Operation
from .compound import Compound

_WITH_TABLES = 3


@dataclass(frozen=True, eq=False)
class Step:
    operation: Operation
    id_map: IdMap


def _is_worth_keeping(index: int, position: int) -> bool:
    return index % (1 << max(abs(position - index).bit_length() - 2, 0)) == 0


@dataclass(frozen=True, eq=False)
class History:
    """Immutable. Operations are pure, so a snapshot that was let go is rebuilt by replaying from an earlier one.

    Snapshots are kept densely near the current step and ever more sparsely away from it, so their
    number grows with the logarithm of the number of edits. Few of them keep their tables.
    """

    steps: tuple[Step, ...]
    position: int
    # What is on disk, and the steps that led to it. It is compared with at every turn, so it keeps its table.
    saved: Snapshot
    saved_steps: tuple[Step, ...]
    _kept: Mapping[int, Snapshot]
    _visited: tuple[Snapshot, ...]
    # An edit adds to the map that it finds, so that a long history is not gone through each time.
    _id_map: IdMap | None = None

    @classmethod
    def starting_at(cls, first: Snapshot) -> Self:
        return cls((), 0, first, (), {0: first}, (first,))

    @property
    def current(self) -> Snapshot:
        return self._kept[self.position]

    @property
    def opened(self) -> Snapshot:
        return self._kept[0]

    @property
    def saved_position(self) -> int | None:
        """None once the saved step has been undone and another made in its place."""
        place = len(self.saved_steps)
        return place if not place or self.steps[place - 1 : place] == self.saved_steps[-1:] else None

    @cached
    def id_map(self) -> IdMap:
        """From the saved snapshot to the current one."""
        return self.id_map_since(self.saved_steps) if self._id_map is None else self._id_map

    def id_map_since(self, start: tuple[Step, ...]) -> IdMap:
        """From where these steps led, which may since have been undone, to the current snapshot."""
        done = self.steps[: self.position]
        shared, _ = shared_ends(start, done)
        undone = [step.id_map.inverse() for step in reversed(start[shared:])]
        return reduce(IdMap.then, [*undone, *(step.id_map for step in done[shared:])], IdMap())

    def ids_since_opening(self) -> dict[int, int]:
        """Each id that there was, with what it is now. One that is gone is left out."""
        id_map = reduce(IdMap.then, (step.id_map for step in self.steps[: self.position]), IdMap())
        return id_map.as_table(self.opened.size)

    def after(self, applied: Applied) -> Self:
        """An operation that changed nothing leaves no step."""
        if applied.snapshot is self.current and not applied.id_map.restarted:
            return self
        steps = (*self.steps[: self.position], Step(applied.operation, applied.id_map))
        kept = {index: snapshot for index, snapshot in self._kept.items() if index <= self.position}
        history = self._arriving(steps, len(steps), {**kept, len(steps): applied.snapshot})
        return replace(history, _id_map=self.id_map.then(applied.id_map))

    def at(self, position: int, progress: Progress = quietly, cancel: Cancel | None = None) -> Self:
        """A position outside the history is left alone."""
        if position == self.position or not 0 <= position <= len(self.steps):
            return self
        return self._arriving(self.steps, position, {**self._kept, **self.replay(position, progress, cancel)})

    def amended(self, applied: Applied) -> Self:
        """Make it part of the last unsaved step, so that one undo takes back both."""
        last = self.steps[self.position - 1] if self.position else None
        if (
            applied.snapshot is self.current
            or last is None
            or last in self.saved_steps
            or last.operation.steps() is None
        ):
            return self.after(applied)
        both = Compound(name=last.operation.title, operations=[last.operation, applied.operation])
        steps = (*self.steps[: self.position - 1], Step(both, last.id_map.then(applied.id_map)))
        kept = {index: snapshot for index, snapshot in self._kept.items() if index < self.position}
        return self._arriving(steps, len(steps), {**kept, len(steps): applied.snapshot})

    def marked_saved(self) -> Self:
        return replace(self, saved=self.current, saved_steps=self.steps[: self.position], _id_map=None)

    def replay(self, position: int, progress: Progress = quietly, cancel: Cancel | None = None) -> dict[int, Snapshot]:
        """The snapshot at a position, and those on the way that are worth keeping."""
        start = max(index for index in self._kept if index <= position)
        snapshot = self._kept[start]
        found = {start: snapshot}
        for index in range(start + 1, position + 1):
            if cancel:
                cancel.check()
            progress(f"Step {index - start:,} of {position - start:,}")
            before, snapshot = snapshot, self.steps[index - 1].operation.apply(snapshot).snapshot
            if index > start + 1:
                before.forget_table()
            if _is_worth_keeping(index, position):
                found[index] = snapshot
        return found

    def _arriving(self, steps: tuple[Step, ...], position: int, known: Mapping[int, Snapshot]) -> Self:
        visited = (*self._visited, known[position])[-_WITH_TABLES:]
        # All of them at every step: a background job may have derived an old snapshot's table again.
        for old in {*self._visited, *known.values()} - {*visited, self.saved}:
            old.forget_table()
        kept = {index: snapshot for index, snapshot in known.items() if _is_worth_keeping(index, position)}
        return replace(self, steps=steps, position=position, _kept=kept, _visited=visited, _id_map=None)
