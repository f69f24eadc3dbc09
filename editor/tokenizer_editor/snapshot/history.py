"""Undo and redo without keeping a copy of the table for every step."""

from collections import deque
from dataclasses import dataclass

from ..model.cancel import Cancel
from ..model.progress import Progress, quietly
from .snapshot import Edit, Snapshot

_WITH_TABLES = 3


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    edit: Edit


def _is_worth_keeping(index: int, position: int) -> bool:
    return index % (1 << max(abs(position - index).bit_length() - 2, 0)) == 0


class History:
    """Edits are pure, so a snapshot that was let go is rebuilt by replaying from an earlier one.

    Snapshots are kept densely near the current step and ever more sparsely away from it, so their
    number grows with the logarithm of the number of edits. Few of them keep their tables.
    """

    def __init__(self, first: Snapshot) -> None:
        self.steps: list[Step] = []
        self.position = 0
        # What is on disk. It is compared with at every turn, so it keeps its table.
        self.saved = first
        self._kept = {0: first}
        self._visited = deque([first], _WITH_TABLES)

    @property
    def current(self) -> Snapshot:
        return self._kept[self.position]

    @property
    def last_step(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    def do(self, title: str, edit: Edit, result: Snapshot | None = None) -> bool:
        """Apply an edit, unless its `result` is known. One that raises, or changes nothing, leaves no step."""
        result = result or edit(self.current)
        if result is self.current:
            return False
        self.steps = [*self.steps[: self.position], Step(title, edit)]
        self._kept = {index: kept for index, kept in self._kept.items() if index <= self.position}
        self.go_to(self.position + 1, {self.position + 1: result})
        return True

    def replay(self, position: int, progress: Progress = quietly, cancel: Cancel | None = None) -> dict[int, Snapshot]:
        """The snapshot at a position, and those on the way that are worth keeping. It changes nothing."""
        kept, steps = self._kept, self.steps
        start = max(index for index in kept if index <= position)
        snapshot = kept[start]
        found = {start: snapshot}
        for index in range(start + 1, position + 1):
            if cancel:
                cancel.check()
            progress(f"Step {index - start:,} of {position - start:,}")
            before, snapshot = snapshot, steps[index - 1].edit(snapshot)
            if index > start + 1:
                before.forget_table()
            if _is_worth_keeping(index, position):
                found[index] = snapshot
        return found

    def go_to(self, position: int, replayed: dict[int, Snapshot] | None = None) -> None:
        """A position outside the history is left alone."""
        if not 0 <= position <= len(self.steps):
            return
        known = self._kept | (replayed or self.replay(position))
        self._kept = {index: kept for index, kept in known.items() if _is_worth_keeping(index, position)}
        self.position = position
        left = self._visited[0]
        self._visited.append(self.current)
        # All of them at every step: a background job may have derived an old snapshot's table again.
        for old in {left, *known.values()} - {*self._visited, self.saved}:
            old.forget_table()
