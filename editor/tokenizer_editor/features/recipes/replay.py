"""Applying a recipe's steps to one snapshot, which may have had some or all of them already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...checks.compare.differences import compare
from ...checks.fixed import Fixed
from ...core.errors import EditorError, RefusedError, UnreadableError
from ...core.phrases import quote_some
from ...core.schema.id_map import IdMap
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.compound import Compound, NoEdit
from ...operations.entries import AddEntries
from ...operations.ranges import check_room_for_ranges
from ...operations.renaming import RenameTokens
from ...operations.repairs.base import Repair
from ...operations.trimming import KeepEntries, unneeded_entries
from ...operations.unsaved import Unsaved
from .files import Recipe, read_recipe

_NOT_EVIDENT = (
    "The files cannot show that this recipe has been applied, since it reads a corpus or passes names around with no "
    "recorded result. It runs each time, so apply it only once."
)


class Replayed(Compound):
    """The operations that a recipe came to for one snapshot."""

    # So many of the first operations take back renames that later ones make again.
    taken_back: int = 0

    def _joined(self, id_maps: Sequence[IdMap]) -> IdMap:
        """A slot that only gets its reserved name back for a moment keeps its row."""
        waiting, whole = {index for each in id_maps[: self.taken_back] for index in each.new}, IdMap()
        for each in id_maps[self.taken_back :]:
            again = waiting & each.dropped & each.new
            whole = whole.then(IdMap(each.moved, each.dropped - again, each.new - again) if again else each)
            waiting = {now for index in waiting - again if (now := each.follow(index)) is not None}
        return whole


class ApplyRecipe(Operation):
    """All of a recipe, as one edit."""

    name: str
    recipe: Sequence[Operation]
    result: Mapping[str, int | None] = {}
    result_covers: int = 0

    @classmethod
    def of(cls, name: str, recipe: Recipe) -> Self:
        return cls(name=name, recipe=recipe.steps, result=recipe.result, result_covers=recipe.result_covers)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.of(path.name, read_recipe(path))

    @property
    def title(self) -> str:
        return f"Apply {self.name}"

    def resolve(self, unsaved: Unsaved, context: Context) -> Replayed:
        snapshot = unsaved.edited
        outcome = self._replay(unsaved, context)
        result, remarks = outcome.state.edited, list(outcome.remarks)
        if not all(step.is_repeatable for step in self.recipe):  # A second run would read the corpus again.
            remarks += [_NOT_EVIDENT] * (result is not snapshot)
        elif result is not snapshot and (again := self.second_run(outcome.state, context)) and compare(result, again):
            remarks.append(_NOT_EVIDENT)
        recorded = [step for operation in outcome.operations for step in operation.steps() or ()]
        return Replayed(
            name=self.title,
            operations=outcome.operations,
            recorded=recorded if outcome.ran_whole else self.recipe,
            remarks=remarks,
            taken_back=outcome.taken_back,
        )

    def _replay(self, unsaved: Unsaved, context: Context) -> "_Outcome":
        has_result, covered = shows_result(unsaved.edited, self.result), self.result_covers
        if not (has_result and covered):
            return _replay(self.recipe, unsaved, context, has_result)
        # Steps keep their numbers.
        outcome = _replay([*[NoEdit()] * covered, *self.recipe[covered:]], unsaved, context, has_result)
        steps = f"steps 1 to {covered}" if covered > 1 else "step 1"
        remark = f"The tokens have the ids that this recipe gives them, so it skips {steps}."
        return replace(outcome, remarks=[remark], ran_whole=False)

    def second_run(self, result: Unsaved, context: Context) -> Snapshot | None:
        """None if it is refused."""
        try:
            return self._replay(result, context).state.edited
        except RefusedError:
            return None


@dataclass(frozen=True)
class _Outcome:
    state: Unsaved
    operations: list[Operation]
    remarks: Sequence[str] = ()
    taken_back: int = 0
    ran_whole: bool = False


def shows_result(snapshot: Snapshot, result: Mapping[str, int | None]) -> bool:
    return bool(result) and all(snapshot.id_of(name) == token_id for name, token_id in result.items())


def _replay(steps: Sequence[Operation], unsaved: Unsaved, context: Context, has_result: bool) -> _Outcome:
    if not (catching_up := _catch_up(steps, unsaved, has_result) if has_result else None):
        try:
            return _in_turn(steps, _Outcome(unsaved, [], ran_whole=True), context)
        except RefusedError:
            if (catching_up := _catch_up(steps, unsaved)) is None:
                raise
    start, rest = catching_up
    outcome = _in_turn(rest, start, context)
    # Renaming back and forth may leave other bytes that mean the same.
    if (
        start.operations
        and not any(map(_repairs, outcome.operations))
        and not compare(unsaved.edited, outcome.state.edited)
    ):
        return _Outcome(unsaved, [], start.remarks)
    return outcome


def _in_turn(steps: Sequence[Operation | None], start: _Outcome, context: Context) -> _Outcome:
    state, operations = start.state, list(start.operations)
    check_room_for_ranges(state.edited, steps)
    for number, step in enumerate(steps, 1):
        context.check_cancelled()
        if step is None:
            continue
        try:
            if isinstance(step, KeepEntries) and _is_trimmed_already(step, steps[number:], state.edited):
                continue
            applied = step.perform(state, context)
        except RefusedError as error:
            raise RefusedError(f"Step {number} ({step.op}): {error}") from None
        except UnreadableError as error:
            raise EditorError(f"Step {number} ({step.op}): {error}") from None
        state = state.then(applied.snapshot, applied.id_map)
        operations.append(applied.operation)
    return replace(start, state=state, operations=operations)


def _is_trimmed_already(trim: KeepEntries, later: Sequence[Operation | None], snapshot: Snapshot) -> bool:
    """If all that it would remove is what later steps add, that would only give those entries other ids."""
    added = [name for step in later if isinstance(step, AddEntries) for name in step.names_in(snapshot)]
    return bool(added) and not unneeded_entries(snapshot, [*trim.entries, *added])


def _catch_up(
    steps: Sequence[Operation], unsaved: Unsaved, has_result: bool = False
) -> tuple[_Outcome, list[Operation | None]] | None:
    """A start and steps for a folder that has had renames or removals of this recipe. None if it has had none.

    Renames are taken back, so that earlier steps find the names that they know. A token that is gone for good
    is left out of the steps up to the one that ended it. Only a folder that `has_result` is known to have had a swap.
    """
    snapshot, undoing = unsaved.edited, list[Operation]()
    rest: list[Operation | None] = []
    gone, added_again = set[str](), set[str]()
    missing, renamed = list[str](), list[str]()
    for step in reversed(steps):
        absent = [name for name in step.removed() if not step.can_remove(snapshot, name) or name in added_again]
        missing += [name for name in absent if name not in added_again]
        gone.update(absent)
        renames = step.renamed_in(snapshot)
        # A rename always leaves an added token, so a word of the base vocabulary is no sign of one.
        made = {old: new for old, new in renames.items() if _has(snapshot, new) and not _is_only_base(snapshot, new)}
        gone.update(old for old, new in renames.items() if new in gone and not _has(snapshot, old))
        # A name that this very step gave to another token is free again once the step is taken back.
        passed_on = set(made.values()) if has_result else set()
        gone.update(old for old in made if old in added_again and _has(snapshot, old) and old not in passed_on)
        rest.append(step.without(gone) if gone else step)
        added_again.update(step.introduced())
        if back := _way_back(made, [old for old in made if not _has(snapshot, old) or old in passed_on]):
            renamed += back.values()
            try:
                undoing.append((applied := RenameTokens.of(back, keep_flags=True).apply(snapshot)).operation)
                snapshot = applied.snapshot
            except RefusedError:
                gone.update(back.values())
                rest[-1] = step.without(gone)
    remarks = [f"There is no added token {quote_some(missing)}, so it counts as removed."] if missing else []
    if has_result:
        remarks = ["The tokens have the ids that this recipe gives them, so its renames and removals count as done."]
    elif renamed:
        remarks.append(f"There is no token {quote_some(renamed)}, but its new name is there, so it counts as renamed.")
    return (
        (_Outcome(replace(unsaved, edited=snapshot), undoing, remarks, len(undoing)), rest[::-1])
        if undoing or gone
        else None
    )


def _way_back(renames: Mapping[str, str], done: Sequence[str]) -> dict[str, str]:
    """Each new name with its old one. Where a rename that is `done` took another's old name, that one is done too."""
    back: dict[str, str] = {}
    for old in done:
        while old in renames and renames[old] not in back:
            back[renames[old]], old = old, renames[old]
    return back


def _has(snapshot: Snapshot, name: str) -> bool:
    return snapshot.id_of(name) is not None or snapshot.knows_by_name_only(name)


def _is_only_base(snapshot: Snapshot, name: str) -> bool:
    return name in snapshot.base_ids and name not in snapshot.table.by_content


def _repairs(operation: Operation) -> bool:
    """Whether it may change a file in a way that no comparison of what loads would show."""
    return isinstance(operation, Repair) or (isinstance(operation, Fixed) and bool(operation.problems))
