"""Undo and redo without keeping a copy of the table for every step."""

from dataclasses import dataclass

from .snapshot import Edit, Snapshot


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    edit: Edit


class History:
    """Edits are pure, so a snapshot that was let go is rebuilt by replaying from an earlier one.

    Snapshots are kept densely near the current step and ever more sparsely away from it, so
    memory grows with the logarithm of the number of edits.
    """

    def __init__(self, first: Snapshot) -> None:
        self.steps: list[Step] = []
        self.position = 0
        self._kept = {0: first}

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
        del self.steps[self.position :]
        self._kept = {index: kept for index, kept in self._kept.items() if index <= self.position}
        self.steps.append(Step(title, edit))
        self.position += 1
        self._keep(self.position, result)
        return True

    def go_to(self, position: int) -> None:
        self.position = max(0, min(position, len(self.steps)))
        index = max(index for index in self._kept if index <= self.position)
        snapshot = self._kept[index]
        while index < self.position:
            snapshot = self.steps[index].edit(snapshot)
            index += 1
            self._keep(index, snapshot)

    def _keep(self, index: int, snapshot: Snapshot) -> None:
        def is_worth_keeping(other: int) -> bool:
            spacing = 1 << max(abs(self.position - other).bit_length() - 2, 0)
            return other % spacing == 0

        self._kept[index] = snapshot
        self._kept = {other: kept for other, kept in self._kept.items() if is_worth_keeping(other)}
