"""Applying a recipe's steps to one snapshot, which may have had some or all of them already."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..checks.fixing import Fixed
from ..compare.differences import compare
from ..compare.file_diffs import changed_files
from ..encoding.context import Context
from ..model.errors import EditorError, RefusedError, UnreadableError
from ..model.escapes import quote_some
from ..operations.base import Applied, Compound, Operation
from ..operations.renaming import RenameTokens
from ..operations.repairs.base import Repair
from ..snapshot.snapshot import Note, Snapshot
from ..storage import backups
from ..storage.source import digest, digests_of
from .files import as_step, read_recipe

_NOT_EVIDENT = (
    "The files alone cannot show that this recipe has been applied, as when it swaps two names. The editor "
    "remembers the result on this machine; elsewhere, or after other edits, it would change them again."
)


class Replayed(Compound):
    """The operations that a recipe came to for one snapshot."""

    remarks: Sequence[str] = ()

    def apply(self, snapshot: Snapshot) -> Applied:
        applied = super().apply(snapshot)
        return replace(applied, notes=(*applied.notes, *map(Note, self.remarks)))


class ApplyRecipe(Operation):
    """All of a recipe, as one edit."""

    name: str
    recipe: Sequence[Operation]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(name=path.name, recipe=read_recipe(path))

    @property
    def title(self) -> str:
        return f"Apply {self.name}"

    def resolve(self, snapshot: Snapshot, context: Context) -> Operation:
        if self._mark_for(snapshot).exists():
            return Replayed(name=self.title, operations=[], remarks=["These files are this recipe's result."])
        outcome = _replay(self.recipe, snapshot, context)
        remarks = [
            *outcome.remarks,
            *(self._keep_from_repeating(outcome.snapshot, context) if outcome.snapshot is not snapshot else ()),
        ]
        return Replayed(name=self.title, operations=outcome.operations, recorded=self.recipe, remarks=remarks)

    def _keep_from_repeating(self, result: Snapshot, context: Context) -> list[str]:
        """Try it a second time, and leave a mark if that would not leave the result alone. Returns what to say."""
        again = None
        with suppress(RefusedError):
            again = _replay(self.recipe, result, context).snapshot
        if again is None or changed_files(result.without_flaws(), again):
            with suppress(OSError):
                (mark := self._mark_for(result)).parent.mkdir(parents=True, exist_ok=True)
                mark.touch()
        return [_NOT_EVIDENT] if again and again is not result and compare(result, again) else []

    def _mark_for(self, result: Snapshot) -> Path:
        """An empty file that says: this recipe gave these bytes."""
        identity = [list(map(as_step, self.recipe)), digests_of(result.contents())]
        return backups.home() / "applied-1" / digest(json.dumps(identity, sort_keys=True).encode())


@dataclass(frozen=True)
class _Outcome:
    snapshot: Snapshot
    operations: list[Operation]
    remarks: Sequence[str] = ()


def _replay(steps: Sequence[Operation], snapshot: Snapshot, context: Context) -> _Outcome:
    try:
        return _in_turn(steps, _Outcome(snapshot, []), context)
    except RefusedError:
        catching_up = _catch_up(steps, snapshot)
        if catching_up is None:
            raise
    start, rest = catching_up
    outcome = _in_turn(rest, start, context)
    if not any(map(_repairs, outcome.operations)) and not compare(snapshot, outcome.snapshot):
        return _Outcome(snapshot, [], start.remarks)
    return outcome


def _in_turn(steps: Sequence[Operation | None], start: _Outcome, context: Context) -> _Outcome:
    snapshot, operations = start.snapshot, list(start.operations)
    for number, step in enumerate(steps, 1):
        context.check_cancelled()
        if step is None:
            continue
        try:
            applied = step.resolve(snapshot, context).apply(snapshot)
        except RefusedError as error:
            raise RefusedError(f"Step {number} ({step.op}): {error}") from None
        except UnreadableError as error:
            raise EditorError(f"Step {number} ({step.op}): {error}") from None
        snapshot = applied.snapshot
        operations.append(applied.operation)
    return replace(start, snapshot=snapshot, operations=operations)


def _catch_up(steps: Sequence[Operation], snapshot: Snapshot) -> tuple[_Outcome, list[Operation | None]] | None:
    """A start and steps for a folder that has had renames or removals of this recipe. None if it has had none.

    Renames are taken back, so that earlier steps find the names that they know. A token that is gone for good
    is left out of the steps up to the one that ended it.
    """
    undoing: list[Operation] = []
    rest: list[Operation | None] = []
    gone, reborn = set[str](), set[str]()
    missing = []
    for step in reversed(steps):
        absent = [name for name in step.removed() if name not in snapshot.table.by_content or name in reborn]
        missing += [name for name in absent if name not in reborn]
        gone.update(absent)
        renames = step.renamed_in(snapshot)
        made = {old: new for old, new in renames.items() if _has(snapshot, new)}
        gone.update(old for old, new in renames.items() if new in gone and not _has(snapshot, old))
        gone.update(old for old in made if old in reborn and _has(snapshot, old))
        rest.append(step.without(gone) if gone else step)
        reborn.update(step.introduced())
        if back := {new: old for old, new in made.items() if not _has(snapshot, old)}:
            try:
                undoing.append((applied := RenameTokens.of(back).apply(snapshot)).operation)
                snapshot = applied.snapshot
            except RefusedError:
                gone.update(back.values())
                rest[-1] = step.without(gone)
    remarks = [f"There is no added token {quote_some(missing)}, so it counts as removed."] if missing else []
    return (_Outcome(snapshot, undoing, remarks), rest[::-1]) if undoing or gone else None


def _has(snapshot: Snapshot, name: str) -> bool:
    return snapshot.id_of(name) is not None or snapshot.knows_by_name_only(name)


def _repairs(operation: Operation) -> bool:
    """Whether it may change a file in a way that no comparison of what loads would show."""
    return isinstance(operation, Repair) or (isinstance(operation, Fixed) and bool(operation.problems))
