"""Telling the problems that edits brought from those that the saved state has."""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import replace

from ..core.cancel import Cancel
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..features.serving.checking import Known, target_findings, targets_for, without_guesses
from ..features.serving.targets import TITLES
from .problem import Problem
from .rules import loading
from .runner import RULES, Findings, can_block, file_problems, loader_findings


class Baseline:
    """What the rules find in the saved state, worked out when it is first needed."""

    def __init__(self, saved: Snapshot) -> None:
        self.saved = saved
        self._in_files: list[Problem] | None = None
        self._by_python: dict[str | None, Findings] = {}
        self._by_target: dict[Hashable, list[Problem]] = {}

    def check_files(self, snapshot: Snapshot, cancel: Cancel | None = None) -> list[Problem]:
        if snapshot is self.saved:
            return self._saved_file_problems(cancel)
        problems = file_problems(snapshot, cancel)
        return _with_origins(problems, snapshot, self._saved_file_problems(cancel), self.saved) if problems else []

    def check_loaders(self, loaders: Loaders, context: Context) -> Findings:
        return self.label(loader_findings(loaders, context.cancel), loaders.snapshot, context)

    def label(self, found: Findings, snapshot: Snapshot, context: Context) -> Findings:
        """It loads the saved state if nothing else tells whose a problem is."""
        if snapshot is self.saved:
            return self._remember(found, context.python)
        if all(self._is_plainly_new(problem, snapshot) for problem in found.problems):
            return replace(found, problems=[replace(problem, inherited=False) for problem in found.problems])
        if (old := self._by_python.get(context.python)) is None:
            context.progress("Loading the original, to tell old faults from new…")
            with context.load(self.saved) as loaders:
                old = self._remember(loader_findings(loaders, context.cancel), context.python)
        old_problems = [*self._saved_file_problems(context.cancel), *old.problems]
        problems = _with_origins(found.problems, snapshot, old_problems, self.saved)
        rests_on_old = any(problem.inherited and can_block(problem) for problem in problems)
        return replace(found, problems=problems, crash=found.crash or (old.crash if rests_on_old else None))

    def check_targets(self, loaders: Loaders, context: Context, only: Container[str] | None = None) -> Findings:
        """Those of the context's targets, or `only` some of them."""
        snapshot, found = loaders.snapshot, Findings([], [])
        for target in targets_for(snapshot, context.serving):
            if only is not None and target not in only:
                continue
            context.progress(f"Checking it for {TITLES.get(target, target)}…")
            here = target_findings(target, loaders, self.saved, context.cancel)
            if snapshot is self.saved:
                self._remember_target(target, context, here)
            elif here.problems and not here.crash:
                old = self._saved_target_problems(target, context)
                if any((known := _subjects(old, self.saved)).values()):  # Old and new tokens get separate findings.
                    here = target_findings(target, loaders, self.saved, context.cancel, known)
                here = replace(here, problems=_with_origins(here.problems, snapshot, old, self.saved))
            found = found.joined(here)
        return replace(found, problems=without_guesses(found.problems, is_converted=bool(found.loaders)))

    def _remember_target(self, target: str, context: Context, found: Findings) -> list[Problem]:
        if not found.crash:
            self._by_target[target, context.python, context.serving.llama_cpp] = found.problems
        return found.problems

    def _saved_target_problems(self, target: str, context: Context) -> list[Problem]:
        if (old := self._by_target.get((target, context.python, context.serving.llama_cpp))) is not None:
            return old
        context.progress("Loading the original, to tell old faults from new…")
        with context.load(self.saved) as loaders:
            return self._remember_target(target, context, target_findings(target, loaders, self.saved, context.cancel))

    def knows_loaders(self, python: str | None) -> bool:
        return python in self._by_python

    def _remember(self, found: Findings, python: str | None) -> Findings:
        if not found.crash:  # It may not happen again.
            self._by_python[python] = found
        return found

    def _saved_file_problems(self, cancel: Cancel | None) -> list[Problem]:
        if self._in_files is None:
            self._in_files = file_problems(self.saved, cancel)
        return self._in_files

    def _is_plainly_new(self, problem: Problem, snapshot: Snapshot) -> bool:
        def is_appended(name: str) -> bool:
            return (snapshot.id_of(name) or 0) >= self.saved.size and self.saved.id_of(name) is None

        return not can_block(problem) and any(map(is_appended, problem.tokens))


def _subjects(problems: Iterable[Problem], snapshot: Snapshot) -> Known:
    known: dict[tuple[str, Hashable], set[str | int]] = {}
    for problem in problems:
        known.setdefault((problem.rule, problem.key), set()).update(problem.tokens, snapshot.ids_of(problem.tokens))
    return known


def _with_origins(
    problems: Iterable[Problem], snapshot: Snapshot, old_problems: Sequence[Problem], old: Snapshot
) -> list[Problem]:
    """A problem is inherited if the folder had it, on these tokens, under this name or at this id."""
    known = _subjects(old_problems, old)

    def is_inherited(problem: Problem) -> bool:
        subjects = known.get((problem.rule, problem.key))
        if problem.rule == loading.class_changes_tokenization.name and old.tokenizer is None:
            return True  # It splits as it did before there was a tokenizer.json to differ from.
        if subjects is None:
            # A loader that could not load the folder before hid whatever else was wrong.
            loader = problem.key[0] if isinstance(problem.key, tuple) else problem.key
            return RULES[problem.rule].needs_loaders and (loading.load_fails.name, loader) in known
        return all(name in subjects or snapshot.id_of(name) in subjects for name in problem.tokens)

    return [replace(problem, inherited=is_inherited(problem)) for problem in problems]
