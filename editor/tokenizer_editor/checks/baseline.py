"""Telling the problems that edits brought from those that the saved state has."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from ..core.cancel import Cancel
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..operations.unsaved import Unsaved
from .problem import Problem, key_parts
from .repeats import once_each
from .rules import library_formats, loading
from .runner import Findings, Rules

# The names and ids that each rule's findings were about, by the rule and the finding's key.
Known = Mapping[tuple[str, Hashable], Collection[str | int]]
_FAILED_LOADS = (loading.load_fails, library_formats.unknown_format, library_formats.merges_as_pairs)


class Baseline:
    """What the rules find in the saved state, worked out when it is first needed."""

    def __init__(self, on_disk: Unsaved, rules: Rules) -> None:
        """`on_disk` has no edits."""
        self.on_disk, self.saved, self.rules = on_disk, on_disk.saved, rules
        self._in_files: list[Problem] | None = None
        self._by_python: dict[str | None, Findings] = {}

    def check_files(self, unsaved: Unsaved, cancel: Cancel | None = None) -> list[Problem]:
        if unsaved.edited is self.saved and unsaved.weights is self.on_disk.weights and not unsaved.id_map.restarted:
            return self._saved_file_problems(cancel)
        problems = self.rules.file_problems(unsaved, cancel)
        return self.with_origins(problems, unsaved.edited, self._saved_file_problems(cancel)) if problems else []

    def check_loaders(self, loaders: Loaders, context: Context) -> Findings:
        return self.label(self.rules.loader_findings(loaders, context.cancel), loaders.snapshot, context)

    def label(self, found: Findings, snapshot: Snapshot, context: Context) -> Findings:
        """The loaders' findings as they are listed: each old or new, and once."""
        found = self.with_loader_origins(found, snapshot, context)
        return replace(found, problems=once_each(found.problems))

    def with_loader_origins(self, found: Findings, snapshot: Snapshot, context: Context) -> Findings:
        """It loads the saved state if nothing else tells whose a problem is."""
        if snapshot is self.saved:
            return self._remember(found, context.python)
        if all(self._is_plainly_new(problem, snapshot) for problem in found.problems):
            return replace(found, problems=[replace(problem, inherited=False) for problem in found.problems])
        if (old := self._by_python.get(context.python)) is None:
            context.progress("Loading the original, to tell old faults from new…")
            with context.load(self.saved) as loaders:
                old = self.rules.loader_findings(loaders, context.cancel, seek_causes=False)
            self._remember(old, context.python)
        old_problems = [*self._saved_file_problems(context.cancel), *old.problems]
        problems = self.with_origins(found.problems, snapshot, old_problems)
        rests_on_old = any(problem.inherited and problem.blocks for problem in problems)
        return replace(found, problems=problems, crash=found.crash or (old.crash if rests_on_old else None))

    def with_warnings_inherited(
        self, problems: Sequence[Problem], adopter: Snapshot, context: Context
    ) -> list[Problem]:
        """This tokenizer was adopted, and is wanted whole. So a warning that it has in its own folder is old too."""
        doubtful = Findings(list(filter(is_new_warning, problems)), [])
        labelled = iter(self.with_loader_origins(doubtful, adopter, context).problems)
        return [next(labelled) if is_new_warning(each) else each for each in problems]

    def with_origins(
        self, problems: Iterable[Problem], snapshot: Snapshot, old_problems: Sequence[Problem]
    ) -> list[Problem]:
        """A problem is inherited if the folder had it, on these tokens, under this name or at this id."""
        known = subjects_of(old_problems, self.saved)

        def is_inherited(problem: Problem) -> bool:
            subjects = known.get((problem.rule, problem.key))
            if problem.rule == loading.class_changes_tokenization.name and self.saved.tokenizer is None:
                return True  # It splits as it did before there was a tokenizer.json to differ from.
            if subjects is None:
                # A loader that could not load the folder before hid whatever else was wrong.
                loader = key_parts(problem.key)[0]
                had_failed = any((rule.name, loader) in known for rule in _FAILED_LOADS)
                return self.rules[problem.rule].given == "loaders" and had_failed
            return all(name in subjects or snapshot.id_of(name) in subjects for name in problem.tokens)

        return [replace(problem, inherited=is_inherited(problem)) for problem in problems]

    def knows_loaders(self, python: str | None) -> bool:
        return python in self._by_python

    def _remember(self, found: Findings, python: str | None) -> Findings:
        if not found.crash:  # It may not happen again.
            self._by_python[python] = found
        return found

    def _saved_file_problems(self, cancel: Cancel | None) -> list[Problem]:
        if self._in_files is None:
            self._in_files = self.rules.file_problems(self.on_disk, cancel)
        return self._in_files

    def _is_plainly_new(self, problem: Problem, snapshot: Snapshot) -> bool:
        def is_appended(name: str) -> bool:
            return (snapshot.id_of(name) or 0) >= self.saved.size and self.saved.id_of(name) is None

        return not problem.blocks and any(map(is_appended, problem.tokens))


def is_new_warning(problem: Problem) -> bool:
    """Of those that stop a save."""
    return problem.blocks and not problem.inherited and problem.severity == "warning"


def subjects_of(problems: Iterable[Problem], snapshot: Snapshot) -> Known:
    known: dict[tuple[str, Hashable], set[str | int]] = {}
    for problem in problems:
        known.setdefault((problem.rule, problem.key), set()).update(problem.tokens, snapshot.ids_of(problem.tokens))
    return known
