"""One open tokenizer, behind the window, the commands and the Python interface. It imports no Qt."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .checks.baseline import Baseline
from .checks.coverage import Coverage
from .checks.problem import Problem
from .checks.rules.model import ids_past_embeddings
from .checks.runner import Findings, by_severity
from .checks.verification import verify
from .compare.advice import advice
from .compare.file_diffs import changed_files
from .encoding.context import Context
from .encoding.loaders import Loaders
from .operations.base import Applied, Operation
from .operations.history import History
from .snapshot.snapshot import Snapshot
from .storage import commit
from .storage.reading import Opened
from .storage.source import Source, digests_of


@dataclass(frozen=True)
class State:
    """A document at one moment. Any thread may read it."""

    history: History
    source: Source
    baseline: Baseline

    @property
    def snapshot(self) -> Snapshot:
        return self.history.current

    @property
    def saved(self) -> Snapshot:
        return self.history.saved

    @property
    def is_modified(self) -> bool:
        return self.history.position != self.history.saved_position


@dataclass(frozen=True)
class SaveReport:
    """`changed` are the files that differ from the saved state, and `advice` is what is left for the user to do."""

    changed: list[str]
    problems: list[Problem]
    loaders: list[str]
    advice: list[str]
    notices: Sequence[str] = ()
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def verdict(self) -> str:
        return f"Verified with {' and '.join(self.loaders)}." if self.loaders else "No loader could verify it."

    @property
    def proof(self) -> str:
        return " ".join([self.verdict, *self.coverage.sentences])

    @property
    def remaining(self) -> list[Problem]:
        """The errors and warnings that the advice does not already cover."""
        return [
            problem
            for problem in self.problems
            if problem.severity != "note" and (problem.inherited or problem.rule != ids_past_embeddings.name)
        ]


class Document:
    """Edits, undo and saves happen one at a time, whichever threads ask. Each replaces `state` whole, or raises."""

    def __init__(self, opened: Opened) -> None:
        self.state = State(History.starting_at(opened.snapshot), opened.source, Baseline(opened.snapshot))
        self._lock = threading.Lock()

    def apply(self, operation: Operation, context: Context) -> Applied:
        """One undo step."""
        with self._lock:
            snapshot = self.state.snapshot
            applied = operation.resolve(snapshot, context).apply(snapshot)
            context.check_cancelled()
            self.state = replace(self.state, history=self.state.history.after(applied))
            return applied

    def go_to(self, position: int, context: Context) -> None:
        """Going far may replay many edits. Cancelling that leaves the document where it is."""
        with self._lock:
            self._go_to(position, context)

    def undo(self, context: Context) -> None:
        with self._lock:
            self._go_to(self.state.history.position - 1, context)

    def redo(self, context: Context) -> None:
        with self._lock:
            self._go_to(self.state.history.position + 1, context)

    def _go_to(self, position: int, context: Context) -> None:
        history = self.state.history.at(position, context.progress, context.cancel)
        context.check_cancelled()
        self.state = replace(self.state, history=history)

    def check(self, loaders: Loaders, context: Context) -> Findings:
        """Every problem of the snapshot that `loaders` have loaded."""
        baseline = self.state.baseline
        found = baseline.check_loaders(loaders, context)
        in_files = baseline.check_files(loaders.snapshot, context.cancel)
        return replace(found, problems=by_severity([*in_files, *found.problems]))

    def verify(self, context: Context) -> SaveReport:
        """All of a save but the writing."""
        return _verified(self.state, context)

    def save(self, context: Context) -> SaveReport:
        with self._lock:
            state = self.state
            contents = state.snapshot.contents()
            commit.check_in_place(state.source, contents)
            report = _verified(state, context)
            context.progress("Writing…")
            with commit.uninterrupted():
                source, notices = commit.write_in_place(state.source, contents)
                self._mark_saved(source)
            return replace(report, notices=notices)

    def export(self, target: Path, context: Context, then_edit_copy: bool = False) -> SaveReport:
        with self._lock:
            commit.check_target(target)
            report = _verified(self.state, context)
            context.progress("Writing…")
            contents = self.state.snapshot.contents()
            commit.write_new_folder(target, contents)
            if then_edit_copy:
                folder = target.resolve()
                self._mark_saved(Source(str(folder), folder.name, folder, None, digests_of(contents)))
            return report

    def notice_save(self) -> bool:
        """Count it as saved if something else has written these very files, and say whether so."""
        with self._lock:
            source, contents = self.state.source, self.state.snapshot.contents()
            if is_saved := source.read() == contents:
                self._mark_saved(replace(source, digests=digests_of(contents)))
            return is_saved

    def _mark_saved(self, source: Source) -> None:
        history = self.state.history.marked_saved()
        self.state = State(history, source, Baseline(history.saved))


def _verified(state: State, context: Context) -> SaveReport:
    found = verify(state.baseline, state.snapshot, context)
    to_do = advice(state.saved, state.snapshot, state.history.id_map)
    return SaveReport(
        changed_files(state.saved, state.snapshot), found.problems, found.loaders, to_do, coverage=found.coverage
    )
