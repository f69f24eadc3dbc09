"""The one proof that a fix is sound."""

from tests.support import dump
from tokenizer_editor.checks.runner import apply_fixes, read_problems, run_problems
from tokenizer_editor.encoding.loaders import Loaders


def problems_of(state, pool):
    with Loaders(state, pool) as loaders:
        return read_problems(state) + run_problems(loaders)


def errors(problems):
    return {(problem.rule, problem.key) for problem in problems if problem.severity == "error"}


def prove_fixes(state, rule, pool, judges, scratch):
    """Every fix on offer removes its problem, adds no error, converges, and leaves the loaders agreeing."""
    before = problems_of(state, pool)
    problem = next(problem for problem in before if problem.rule == rule)
    for number, fix in enumerate(problem.fixes):
        fixed = fix.operation.apply(state).snapshot
        after = problems_of(fixed, pool)
        assert (rule, problem.key) not in {(each.rule, each.key) for each in after}, fix.title
        assert errors(after) <= errors(before), fix.title
        settled, _ = apply_fixes(fixed, [rule], lambda each: Loaders(each, pool))
        settled, _ = apply_fixes(settled, [], lambda each: Loaders(each, pool))
        remaining = problems_of(settled, pool)
        assert not errors(remaining) and not [
            each for each in remaining if each.rule == rule or (each.fix and each.fix.safe)
        ], fix.title
        judges.assert_agree(dump(settled, scratch / f"fixed-{number}"))
