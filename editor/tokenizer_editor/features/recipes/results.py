"""Working out what a recorded recipe must say of its result, so that a second run changes nothing."""

from bisect import bisect_left
from collections.abc import Sequence

from ...core.errors import EditorError
from ...core.snapshot.loaded_ids import written_ids
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.pool import Pool
from ...operations.base import Operation
from ...operations.compound import NoEdit
from ...operations.unsaved import Unsaved
from .files import Recipe
from .replay import ApplyRecipe, shows_result


def with_result(steps: Sequence[Operation], end: Snapshot, start: Snapshot | None) -> Recipe:
    """The recipe of steps that led from `start`, if that is known, to `end`."""
    plain = Recipe(steps, _reused(steps, end))
    if len(steps) < 2:
        return plain
    with Pool() as pool:
        context = Context(pool)
        if _is_settled(again := _second_run(plain, end, context), end):
            return plain
        result = {**plain.result, **_first_and_last_ids(steps, end, start)}
        # A folder that has had nothing must not show the result, or it would skip steps that it needs.
        if start is not None:
            tells_apart = not shows_result(start, result)
        elif again is None:
            tells_apart = _took_a_name(steps, end) or len(result) > len(plain.result)
        else:
            tells_apart = _took_a_name(steps, end) or written_ids(again) != written_ids(end)
        if not (result and tells_apart):
            return plain

        def is_enough(covered: int) -> bool:
            return _is_settled(_second_run(Recipe(steps, result, covered), end, context), end)

        return Recipe(steps, result, bisect_left(range(len(steps)), True, lo=1, key=is_enough))


def extended(earlier: Recipe, steps: Sequence[Operation], start: Unsaved, after: Snapshot, context: Context) -> Recipe:
    """With the steps that led from `start` to `after`. After dry runs, that folder has had those alone."""
    whole, before = [*earlier.steps, *steps], start.edited
    if not earlier.steps:
        return with_result(whole, after, before)
    if shows_result(before, earlier.result) if earlier.result else _took_a_name(earlier.steps, before):
        return with_result(whole, after, None)
    # Where earlier steps reuse names and have no result, the folder may be on either side of them.
    is_unclear = not earlier.result and _reused(earlier.steps, before)
    if is_unclear or not all(step.is_repeatable for step in whole):
        return Recipe(whole)
    if not earlier.result and _is_settled(_second_run(earlier, before, context), before):
        return with_result(whole, after, None)
    try:
        end = ApplyRecipe(name="", recipe=whole).perform(start, context).snapshot
    except EditorError:
        return Recipe(whole)
    return with_result(whole, end, before)


def _reused(steps: Sequence[Operation], end: Snapshot) -> dict[str, int | None]:
    """The id of each name that one step takes from a token, and that the same or a later one gives to a token again."""
    taken, reused = set[str](), set[str]()
    for step in steps:
        renamed = step.renamed_in(end)
        taken.update(step.removed(), (old for old, new in renamed.items() if old != new))
        if taken:
            reused.update(taken.intersection([*step.introduced(), *renamed.values()]))
    return {name: token_id for name in sorted(reused) if (token_id := end.id_of(name)) is not None}


def _first_and_last_ids(steps: Sequence[Operation], end: Snapshot, start: Snapshot | None) -> dict[str, int | None]:
    """The first and the last name that each step gives, takes or moves, and of those that changed since the start."""
    groups = [[name for name, i in written_ids(end).items() if start.id_of(name) != i]] if start else []
    for step in steps:
        renamed = step.renamed_in(end)
        groups += [list(step.introduced()), list(step.removed()), list(renamed), list(renamed.values())]
        groups.append(list(step.placed()))
    return {name: end.id_of(name) for group in groups for name in (*group[:1], *group[-1:])}


def _took_a_name(steps: Sequence[Operation], snapshot: Snapshot) -> bool:
    """Whether a name is gone that the steps found and took. One that they made was missing before them too."""
    made = set[str]()
    for step in steps:
        renamed = step.renamed_in(snapshot)
        if any(name not in made and snapshot.id_of(name) is None for name in (*step.removed(), *renamed)):
            return True
        made.update(step.introduced(), renamed.values())
    return False


def _second_run(recipe: Recipe, end: Snapshot, context: Context) -> Snapshot | None:
    """Without the steps that would read other files, or run a loader. None if it fails."""
    steps = [NoEdit() if step.reads_elsewhere else step for step in recipe.steps]
    try:
        return ApplyRecipe.of("", recipe._replace(steps=steps)).second_run(Unsaved.alone(end), context)
    except EditorError:
        return None


def _is_settled(again: Snapshot | None, end: Snapshot) -> bool:
    return again is end or (again is not None and again.contents() == end.contents())
