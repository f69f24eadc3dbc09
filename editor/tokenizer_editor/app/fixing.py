"""Applying fixes until none is left."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import InstanceOf

from ..checks.problem import Problem
from ..checks.runner import RULES, file_problems, loader_findings
from ..core.snapshot.snapshot import Note, Snapshot
from ..encoding.context import Context
from ..features.serving.checking import target_findings, targets_for
from ..features.serving.targets import TARGET_HELP, TITLES, Serving, targets_named
from ..operations.base import Applied, Operation
from ..operations.compound import Compound
from ..operations.fields import InvalidFieldError, Option, blaming

_MOST_FIXES = 200


class Fixed(Compound):
    """The fixes that were worked out for one snapshot."""

    problems: Sequence[InstanceOf[Problem]]

    def apply(self, snapshot: Snapshot) -> Applied:
        applied = super().apply(snapshot)
        told = [
            Note(f"Fixed{' if the model is written' * fix.needs_model} [{problem.rule}]: {fix.title_for_commands}.")
            for problem in self.problems
            for fix in problem.fixes[:1]
        ]
        return replace(applied, notes=(*(told or [Note("There was nothing for those fixes to mend.")]), *applied.notes))


class FixProblems(Operation):
    """Apply every safe fix, or the named rules' fixes."""

    op = "fix"
    can_move_ids = True

    rules: Annotated[list[str], Option("apply this rule's fix, safe or not", "NAME", "rule", repeats=True)] = []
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

    def resolve(self, snapshot: Snapshot, context: Context) -> Fixed:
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
            problem = next_fixable(file_problems(snapshot, context.cancel))
            if problem is None and (not self.rules or any(RULES[name].needs_loaders for name in self.rules)):
                with context.load(snapshot) as loaders:
                    problems = loader_findings(loaders, context.cancel).problems
                    for target in targets_for(snapshot, serving):
                        problems += target_findings(target, loaders, snapshot, context.cancel).problems
                    problem = next_fixable(problems)
            if problem is None or problem.fix is None:
                break
            tried.add((problem.rule, problem.message))
            snapshot = problem.fix.operation.apply(snapshot).snapshot
            fixed.append(problem)
        operations = [problem.fixes[0].operation for problem in fixed]
        return Fixed(name=self.title, operations=operations, recorded=[recorded], problems=fixed)
