"""Applying fixes until none is left."""

from dataclasses import replace
from typing import Annotated

from ..checks.fixed import Fixed
from ..checks.problem import Problem
from ..encoding.context import Context, Serving
from ..features.serving.checking import ServedBaseline, targets_for
from ..features.serving.targets import TARGET_HELP, TITLES, targets_named
from ..operations.base import Applied, Operation
from ..operations.fields import InvalidFieldError, Option, blaming
from ..operations.unsaved import Unsaved
from .all_rules import RULES

_MOST_FIXES = 200


class FixProblems(Operation):
    """Apply every safe fix, or the named rules' fixes."""

    op = "fix"
    reads_elsewhere = True
    can_move_ids = True

    rules: Annotated[
        list[str], Option("apply this rule's fix, safe or not", "NAME", "rule", repeats=True, by_position=True)
    ] = []
    skip: Annotated[list[str], Option("leave this rule's problems as they are", "NAME", repeats=True)] = []
    targets: Annotated[list[str], Option(TARGET_HELP, "NAME", "target", repeats=True)] = []

    @property
    def title(self) -> str:
        return f"Fix {', '.join(self.rules)}" if self.rules else "Apply safe fixes"

    def check_complete(self) -> None:
        if unknown := [name for name in (*self.rules, *self.skip) if name not in RULES]:
            raise InvalidFieldError(
                "rule", f"there is no rule named “{unknown[0]}”. A check shows each problem's rule."
            )
        with blaming("target"):
            targets_named(self.targets)

    def resolve(self, unsaved: Unsaved, context: Context) -> Fixed:
        self.check_complete()
        fixed: list[Problem] = []
        tried = set()
        # Naming a target's rule names the target.
        targets = [target for name in self.rules if (target := RULES[name].target) in TITLES]
        serving = Serving(targets_named(targets if self.rules else [*self.targets, *context.serving.targets]))
        # A recipe must fix the same wherever it is applied.
        recorded = self if self.rules else self.model_copy(update={"targets": list(serving.targets)})

        def next_fixable(problems: list[Problem]) -> Problem | None:
            fixable = (
                p
                for p in problems
                if p.rule not in self.skip and p.fix and (p.rule in self.rules if self.rules else p.fix.safe)
            )
            return next((problem for problem in fixable if (problem.rule, problem.message) not in tried), None)

        for _ in range(_MOST_FIXES):
            problem = next_fixable(RULES.file_problems(unsaved, context.cancel))
            if problem is None and (not self.rules or any(RULES[name].given == "loaders" for name in self.rules)):
                with context.borrow(unsaved.edited) or context.load(unsaved.edited) as loaders:
                    problems = RULES.loader_findings(loaders, context.cancel).problems
                    as_saved = ServedBaseline(replace(unsaved, saved=unsaved.edited), RULES)
                    for target in targets_for(unsaved.edited, serving):
                        problems += as_saved.target_findings(target, loaders, context.cancel).problems
                    problem = next_fixable(problems)
            if problem is None or problem.fix is None:
                break
            tried.add((problem.rule, problem.message))
            applied = problem.fix.operation.perform(unsaved, context)
            unsaved = unsaved.then(applied.snapshot, applied.id_map)
            fixed.append(problem)
        operations = [problem.fixes[0].operation for problem in fixed]
        return Fixed(name=self.title, operations=operations, recorded=[recorded], problems=fixed)

    def returned(self, applied: Applied) -> list[Problem]:
        """The problems that it fixed."""
        assert isinstance(applied.operation, Fixed)
        return [problem for problem in applied.operation.problems if problem.fixes[0].operations]
