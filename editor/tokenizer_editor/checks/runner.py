"""Running the rules."""

from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..core.cancel import Cancel
from ..core.errors import LoaderError, RefusedError
from ..core.formats import names
from ..core.phrases import quote
from ..core.snapshot.snapshot import Snapshot
from ..encoding.loaders import Loaders
from ..operations.repairs.base import changes_loaded_ids
from ..operations.unsaved import Unsaved
from .compare.cuts import Recut
from .coverage import Coverage, coverage_of
from .problem import SEVERITIES, Fix, Given, Problem, Rule, key_parts
from .rules import loading


def _judged(fix: Fix, snapshot: Snapshot) -> Fix:
    """Whatever its rule says, a fix that changes an id that loads is not safe."""
    if fix.safe and any(operation.mends_ids for operation in fix.operations):
        with suppress(RefusedError):
            return replace(fix, safe=not changes_loaded_ids(fix.operation, snapshot))
    return fix


@dataclass(frozen=True)
class Findings:
    """`loaders` are those that loaded the folder. `crash` left a question open that could have stopped a save."""

    problems: list[Problem]
    loaders: list[str]
    crash: str | None = None
    coverage: Coverage = field(default_factory=Coverage)

    def joined(self, more: "Findings") -> "Findings":
        problems, loaders = by_severity([*self.problems, *more.problems]), [*self.loaders, *more.loaders]
        return Findings(problems, loaders, self.crash or more.crash, self.coverage)


class Rules(dict[str, Rule]):
    """By name, in the order that they run and that their fixes are applied. `app/all_rules.py` has them all."""

    def given(
        self, what: Container[Given], snapshot: Snapshot, cancel: Cancel | None, target: str | None = None
    ) -> Iterator[Rule]:
        """Those that suit this snapshot. It raises between two of them once `cancel` is set."""
        for rule in self.values():
            if cancel:
                cancel.check()
            if rule.given in what and rule.target == target and rule.applies_to(snapshot):
                yield rule

    def file_problems(self, unsaved: Unsaved, cancel: Cancel | None = None) -> list[Problem]:
        """The problems that reading the files shows."""
        snapshot = unsaved.edited
        return [
            replace(problem, fixes=tuple(_judged(fix, snapshot) for fix in problem.fixes))
            for rule in self.given(["snapshot", "unsaved"], snapshot, cancel)
            for problem in rule.problems(snapshot if rule.given == "snapshot" else unsaved)
        ]

    def edit_problems(self, unsaved: Unsaved) -> list[Problem]:
        found = (problem for rule in self.given(["edit"], unsaved.edited, None) for problem in rule.problems(unsaved))
        return [replace(problem, inherited=False) for problem in found]

    def recut_problems(self, recut: Recut | None) -> list[Problem]:
        rules = self.given(["recut"], recut.unsaved.edited, None) if recut else ()
        return [replace(problem, inherited=False) for rule in rules for problem in rule.problems(recut)]

    def loader_findings(self, loaders: Loaders, cancel: Cancel | None = None, seek_causes: bool = True) -> Findings:
        """The problems that running the tokenizer shows. It raises if a loader cannot run."""
        loaders.require_all_running()
        loaders.seeks_causes, loaders.search_cancel = seek_causes, cancel
        problems: list[Problem] = []
        skipped: list[str] = []
        cause, decisive = "", loaders.crashes
        for rule in self.given(["loaders"], loaders.snapshot, cancel):
            may_block, earlier = rule.blocks or rule.severity == "error", loaders.crashes
            # After a crash or a time-out, each further probe would cost as much again.
            if cause and not may_block:
                skipped.append(rule.name)
                continue
            try:
                problems += rule.problems(loaders.snapshot, loaders)
            except LoaderError as error:
                skipped.append(rule.name)
                cause = str(error)
            if may_block:
                decisive += loaders.crashes[len(earlier) :]
        if skipped:
            problems.append(not_run(f"These rules could not run: {', '.join(skipped)}. {cause}"))
        labels: dict[Hashable, str] = {loader.key: loader.label for loader in loaders.all}
        problems = [replace(each, loader=labels.get(key_parts(each.key)[0], "")) for each in problems]
        coverage = Coverage() if loading.model_file_fails.name in skipped else coverage_of(loaders)
        return Findings(problems, [loader.label for loader in loaders.real], next(iter(decisive), None), coverage)

    def named(self, given: Iterable[str]) -> frozenset[str]:
        """Raises RefusedError for a name that is no rule's."""
        for name in (found := list(given)):
            if not isinstance(name, str) or name not in self:
                raise RefusedError(f"There is no rule named {quote(str(name))}. A refusal names its rule in brackets.")
        return frozenset(found)


def not_run(message: str, file: str = names.TOKENIZER, key: str = "failed") -> Problem:
    return Problem(loading.check_not_run.name, "warning", file, message, key=key)


def by_severity(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (SEVERITIES.index(problem.severity), problem.inherited))
