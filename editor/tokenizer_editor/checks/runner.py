"""Running the rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..encoding.loaders import Loaders
from ..formats import names
from ..model.cancel import Cancel
from ..model.errors import LoaderError
from ..snapshot.snapshot import Snapshot
from .coverage import Coverage, coverage_of
from .problem import SEVERITIES, Problem, Rule
from .rules import (
    agreement,
    behaviour,
    chat,
    ids,
    loading,
    model,
    portability,
    references,
    settings,
    templates,
    weights,
)

# In the order that fixes are applied: causes before their symptoms.
GROUPS = {
    title: [value for value in vars(module).values() if isinstance(value, Rule)]
    for title, module in (
        ("Portability", portability),
        ("Files that disagree", agreement),
        ("Ids", ids),
        ("References", references),
        ("The model", model),
        ("The weights", weights),
        ("Settings", settings),
        ("Loaders", loading),
        ("Behaviour", behaviour),
        ("Chat templates", templates),
        ("Chat tokens", chat),
    )
}
RULES = {rule.name: rule for rules in GROUPS.values() for rule in rules}


def _rules(needs_loaders: bool, cancel: Cancel | None) -> Iterator[Rule]:
    for rule in RULES.values():
        if cancel:
            cancel.check()
        if rule.needs_loaders == needs_loaders:
            yield rule


def file_problems(snapshot: Snapshot, cancel: Cancel | None = None) -> list[Problem]:
    """The problems that reading the files shows."""
    return [problem for rule in _rules(False, cancel) for problem in rule.problems(snapshot)]


@dataclass(frozen=True)
class Findings:
    """`loaders` are those that loaded the folder. `crash` left a question open that could have stopped a save."""

    problems: list[Problem]
    loaders: list[str]
    crash: str | None = None
    coverage: Coverage = field(default_factory=Coverage)


def loader_findings(loaders: Loaders, cancel: Cancel | None = None) -> Findings:
    """The problems that running the tokenizer shows. It raises if a loader cannot run."""
    loaders.require_all_running()
    problems: list[Problem] = []
    skipped: list[str] = []
    cause, decisive = "", loaders.crashes
    for rule in _rules(True, cancel):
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
    coverage = Coverage() if loading.model_file_fails.name in skipped else coverage_of(loaders)
    return Findings(problems, [loader.label for loader in loaders.real], next(iter(decisive), None), coverage)


def not_run(message: str) -> Problem:
    return Problem(loading.check_not_run.name, "warning", names.TOKENIZER, message, key="failed")


def by_severity(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (SEVERITIES.index(problem.severity), problem.inherited))


def can_block(problem: Problem) -> bool:
    return problem.severity == "error" or RULES[problem.rule].blocks
