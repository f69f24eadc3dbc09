"""Running the rules, telling new problems from inherited ones, and applying fixes until none is left."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import replace

from ..encoding.loaders import Loaders
from ..formats import names
from ..model.cancel import Cancel
from ..model.errors import LoaderError, RefusedError
from ..snapshot.snapshot import Snapshot
from .problem import SEVERITIES, Problem, Rule
from .rules import agreement, behaviour, chat, ids, loading, portability, references, settings

# In the order that fixes are applied: causes before their symptoms.
GROUPS = {
    title: [value for value in vars(module).values() if isinstance(value, Rule)]
    for title, module in (
        ("Portability", portability),
        ("Files that disagree", agreement),
        ("Ids", ids),
        ("References", references),
        ("Settings", settings),
        ("Loaders", loading),
        ("Behaviour", behaviour),
        ("Chat", chat),
    )
}
RULES = {rule.name: rule for rules in GROUPS.values() for rule in rules}
_DRIFT = (loading.loads_with_other_id.name, ids.id_gap.name)
_CAUSES_OF_DRIFT = (ids.duplicate_token.name, ids.empty_token.name, ids.id_differs_from_vocabulary.name)
_MOST_FIXES = 200


def _rules(runs: bool, cancel: Cancel | None) -> Iterator[Rule]:
    for rule in RULES.values():
        if cancel:
            cancel.check()
        if rule.needs_loaders == runs:
            yield rule


def read_problems(snapshot: Snapshot, cancel: Cancel | None = None) -> list[Problem]:
    """The problems that reading the files shows."""
    return [problem for rule in _rules(False, cancel) for problem in rule.problems(snapshot)]


def run_problems(loaders: Loaders, cancel: Cancel | None = None) -> list[Problem]:
    """The problems that running the tokenizer shows."""
    loaders.require_all_running()
    problems: list[Problem] = []
    skipped: list[str] = []
    cause = ""
    for rule in _rules(True, cancel):
        # After a crash or a time-out, each further probe would cost as much again.
        if cause and not rule.blocks and rule.severity != "error":
            skipped.append(rule.name)
            continue
        try:
            problems += rule.problems(loaders.snapshot, loaders)
        except LoaderError as error:
            skipped.append(rule.name)
            cause = str(error)
    if skipped:
        message = f"These rules could not run: {', '.join(skipped)}. {cause}"
        problems.append(Problem(loading.check_not_run.name, "warning", names.TOKENIZER, message, key="failed"))
    return problems


def by_severity(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (SEVERITIES.index(problem.severity), problem.inherited))


def can_block(problem: Problem) -> bool:
    return problem.severity == "error" or RULES[problem.rule].blocks


def with_origins(
    problems: Iterable[Problem], snapshot: Snapshot, old_problems: Iterable[Problem], old: Snapshot
) -> list[Problem]:
    """A problem is inherited if the folder had it, on these tokens, under this name or at this id."""
    known: dict[tuple[str, Hashable], set[str | int]] = {}
    had_drifted = False
    for problem in old_problems:
        known.setdefault((problem.rule, problem.key), set()).update(problem.tokens, old.ids_of(problem.tokens))
        appended = any(name not in old.base_ids for name in problem.tokens)
        had_drifted |= problem.rule in _CAUSES_OF_DRIFT or (problem.rule in _DRIFT and appended)

    def is_inherited(problem: Problem) -> bool:
        subjects = known.get((problem.rule, problem.key))
        names_now = problem.tokens
        if had_drifted and problem.rule in _DRIFT:
            # A token added after ids had drifted drifts for the same old reason.
            names_now, subjects = (
                tuple(name for name in names_now if old.id_of(name) is not None),
                subjects or set(),
            )
        if subjects is None:
            # A loader that could not load the folder before hid whatever else was wrong.
            loader = problem.key[0] if isinstance(problem.key, tuple) else problem.key
            return RULES[problem.rule].needs_loaders and (loading.load_fails.name, loader) in known
        return all(name in subjects or snapshot.id_of(name) in subjects for name in names_now)

    return [replace(problem, inherited=is_inherited(problem)) for problem in problems]


def apply_fixes(
    snapshot: Snapshot, rules: Collection[str], load: Callable[[Snapshot], Loaders]
) -> tuple[Snapshot, list[Problem]]:
    """Apply every safe fix or, if `rules` names any, those rules' fixes. Returns what was fixed too."""
    if unknown := [name for name in rules if name not in RULES]:
        raise RefusedError(f"There is no rule named “{unknown[0]}”. docs/rules.md lists them.")
    fixed: list[Problem] = []
    tried = set()

    def next_fixable(problems: list[Problem]) -> Problem | None:
        fixable = (p for p in problems if p.fix and (p.rule in rules if rules else p.fix.safe))
        return next((problem for problem in fixable if (problem.rule, problem.message) not in tried), None)

    for _ in range(_MOST_FIXES):
        problem = next_fixable(read_problems(snapshot))
        if problem is None and (not rules or any(RULES[name].needs_loaders for name in rules)):
            with load(snapshot) as loaders:
                problem = next_fixable(run_problems(loaders))
        if problem is None or problem.fix is None:
            break
        tried.add((problem.rule, problem.message))
        snapshot = problem.fix.operation.apply(snapshot).snapshot
        fixed.append(problem)
    return snapshot, fixed
