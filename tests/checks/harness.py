"""The one proof that a fix is sound."""

from tests.support import dump
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.app.fixing import FixProblems
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.encoding.loaders import Loaders
from tokenizer_editor.features.recipes.files import Recipe, write_recipe
from tokenizer_editor.features.recipes.replay import ApplyRecipe
from tokenizer_editor.operations.unsaved import Unsaved


def state_of(path):
    return Unsaved.of(open_address(str(path)))


def after(operation, state, pool):
    applied = operation.perform(state, Context(pool))
    return state.then(applied.snapshot, applied.id_map)


def problems_of(state, pool):
    with Loaders(state.edited, pool) as loaders:
        return RULES.file_problems(state) + RULES.loader_findings(loaders).problems


def with_fixes(state, pool, *rules):
    return after(FixProblems(rules=list(rules)), state, pool)


def as_recorded(operation, path):
    write_recipe(path, Recipe(operation.steps()))
    return ApplyRecipe.read(path)


def errors(problems):
    return {(problem.rule, problem.key) for problem in problems if problem.severity == "error"}


def assert_loaded_ids_stay(state, fixed, judges, scratch):
    old, new = (
        judges.ask("v5", dump(each.edited, scratch / name)).get("added") for each, name in ((state, "a"), (fixed, "b"))
    )
    kept = (old or {}).keys() & (new or {}).keys()
    assert {name: new[name][0] for name in kept} == {name: old[name][0] for name in kept}


def prove_fixes(state, rule, pool, judges, scratch):
    """Every fix on offer removes its problem, adds no error, converges, and leaves the loaders agreeing.

    Recorded as a recipe it gives the same bytes, and changes nothing a second time. A safe one keeps the ids that load.
    Returns the problems that were found at first.
    """
    before = problems_of(state, pool)
    problem = next(problem for problem in before if problem.rule == rule)
    # tests/weights proves those that need the model written.
    for number, fix in enumerate(fix for fix in problem.fixes if not fix.needs_model):
        fixed = after(fix.operation, state, pool)
        recipe = as_recorded(fix.operation, scratch / "fix.json")
        for start in (state, fixed):
            assert after(recipe, start, pool).edited.contents() == fixed.edited.contents(), fix.title
        if fix.safe:
            assert_loaded_ids_stay(state, fixed, judges, scratch / f"safe-{number}")
        left = problems_of(fixed, pool)
        assert (rule, problem.key) not in {(each.rule, each.key) for each in left}, fix.title
        assert errors(left) <= errors(before), fix.title
        settled = with_fixes(fixed, pool, rule)
        settled = with_fixes(settled, pool)
        remaining = left if settled.edited.contents() == fixed.edited.contents() else problems_of(settled, pool)
        assert not errors(remaining) and not [
            each for each in remaining if each.rule == rule or (each.fix and each.fix.safe)
        ], fix.title
        judges.assert_agree(dump(settled.edited, scratch / f"fixed-{number}"))
    return before
