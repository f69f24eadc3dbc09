"""Keeping the list of problems in step with the document."""

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from ...app.document import State
from ...checks.baseline import Baseline
from ...checks.compare.cuts import Recut
from ...checks.problem import Fix, Problem
from ...checks.rules.loading import wrongly_loaded
from ...checks.runner import Findings, by_severity, not_run
from ...core.cancel import Cancel
from ...core.errors import LoaderError, RefusedError
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.loaders import Loaders
from ...features.serving.checking import ServedBaseline, targets_for, without_guesses
from ...features.serving.served import OWN_LLAMA_CPP
from ...features.serving.targets import TITLES
from ...operations.base import Operation
from ...operations.history import History
from .document import LiveDocument
from .jobs import LatestJob
from .loaders import LiveLoaders
from .quiet_timer import QuietTimer

_CHECK_MS = 150
_STAGES = (tuple(TITLES), (OWN_LLAMA_CPP,))


def is_hidden(problem: Problem, ignored: Container[str]) -> bool:
    """One that would stop a save is shown whatever is ignored."""
    return problem.rule in ignored and (problem.inherited or not problem.blocks)


@dataclass(frozen=True)
class _Checked:
    snapshot: Snapshot | None = None
    problems: Sequence[Problem] = ()
    # For each token that some loader numbers differently, what to say beside its id.
    drift: Mapping[str, str] = field(default_factory=dict)
    is_converted: bool = False


@dataclass
class _Round:
    """The checks begun since the last change to the document. The next change stops them."""

    overtaken: Cancel = field(default_factory=Cancel)
    has_read: bool = False
    loaders: Loaders | None = None
    served_by: Loaders | None = None


class LiveProblems(QObject):
    """Rules that read the files follow a pause in the edits; those that run the tokenizer, a real load."""

    changed = Signal()
    ignored_changed = Signal()

    def __init__(self, document: LiveDocument, live_loaders: LiveLoaders, ignored: Iterable[str]) -> None:
        super().__init__(document)
        self._document, self._live_loaders = document, live_loaders
        self.ignored = frozenset(ignored)
        self._in_files = self._in_loaders = _Checked()
        # A save, or an edit that only restarts rows, changes what the files' rules find, although the snapshot stays.
        self._files_history: History | None = None
        # The user's llama.cpp takes many seconds, so the targets' rules do not wait for it.
        self._served = {stage: _Checked() for stage in _STAGES}
        self._serving_checks = {stage: LatestJob(self) for stage in _STAGES}
        self._round = _Round()
        self._cancel = Cancel()
        self._file_checks, self._loader_checks = LatestJob(self), LatestJob(self)
        self._quiet_timer = QuietTimer(document, _CHECK_MS, self._check)
        document.changed.connect(self._start_over)
        live_loaders.stopped_or_resumed.connect(self._on_stop_or_resume)
        live_loaders.changed.connect(self._quiet_timer.restart)
        self._quiet_timer.restart()

    @property
    def problems(self) -> list[Problem]:
        return self._found(is_ignored=False)

    @property
    def ignored_problems(self) -> list[Problem]:
        return self._found(is_ignored=True)

    @property
    def _stages(self) -> list[tuple[str, ...]]:
        wanted = targets_for(self._document.snapshot, self._document.serving)
        return [stage for stage in _STAGES if not set(stage).isdisjoint(wanted)]

    @property
    def _checked(self) -> list[_Checked]:
        return [self._in_files, self._in_loaders, *(self._served[stage] for stage in self._stages)]

    def _found(self, is_ignored: bool) -> list[Problem]:
        current = any(each.is_converted and each.snapshot is self._document.snapshot for each in self._checked)
        found = without_guesses((problem for each in self._checked for problem in each.problems), current)
        return by_severity(problem for problem in found if is_hidden(problem, self.ignored) == is_ignored)

    def set_ignored(self, rules: frozenset[str]) -> None:
        self.ignored = rules
        self.ignored_changed.emit()
        self.changed.emit()

    @property
    def drift(self) -> Mapping[str, str]:
        return self._in_loaders.drift

    @property
    def is_current(self) -> bool:
        is_read = self._files_history is self._document.history
        return is_read and all(each.snapshot is self._document.snapshot for each in self._checked)

    def can_fix(self, problem: Problem) -> bool:
        """A fix is worked out for one snapshot, and may not suit a later one."""
        current = (found for found in self._checked if found.snapshot is self._document.snapshot)
        return any(problem in found.problems for found in current)

    def follow_serving(self) -> None:
        self._served = {stage: _Checked() for stage in _STAGES}
        for jobs in self._serving_checks.values():
            jobs.drop()
        self._start_over()

    def _on_stop_or_resume(self) -> None:
        self._cancel = self._cancel.renewed()
        self._start_over()

    def _start_over(self) -> None:
        self._round.overtaken.set()
        self._round = _Round()
        self._quiet_timer.restart()
        self.changed.emit()

    def _check(self) -> None:
        if self._live_loaders.is_stopped:
            return
        state, overtaken = self._document.state, self._round.overtaken
        if not self._round.has_read:
            self._round.has_read = True
            self._file_checks.submit(
                lambda: _Checked(state.snapshot, state.check_files(overtaken)),
                partial(self._show_files, state.history),
            )
        self._check_loaders(state.baseline)
        loaders = self._live_loaders.loaders
        if loaders and self._live_loaders.is_exact and loaders is not self._round.served_by:
            self._round.served_by = loaders
            for stage in self._stages:
                self._check_served(stage, loaders, state.baseline)

    def _check_served(self, stage: tuple[str, ...], loaders: Loaders, baseline: ServedBaseline) -> None:
        document = self._document
        context = Context(document.pool, loaders.python, cancel=self._round.overtaken, serving=document.serving)

        def show(found: Findings) -> None:
            self._served[stage] = _Checked(loaders.snapshot, found.problems, is_converted=bool(found.loaders))
            self.changed.emit()

        def failed(cause: str) -> None:
            show(Findings([not_run(f"The runtimes' rules could not be run. {cause}", key=stage[0])], []))

        self._serving_checks[stage].submit(partial(baseline.check_targets, loaders, context, stage), show, failed)

    def _check_loaders(self, baseline: Baseline) -> None:
        loaders = self._live_loaders.loaders
        if loaders is None or loaders is self._round.loaders:
            return
        # What the saved state has is worth knowing after any edit: it tells old problems from new.
        is_baseline = loaders.snapshot is baseline.saved and not baseline.knows_loaders(loaders.python)
        if not (self._live_loaders.is_exact or is_baseline):
            return
        self._round.loaders, snapshot = loaders, loaders.snapshot
        context = Context(self._document.pool, loaders.python, cancel=self._cancel)
        overtaken, unsaved = self._cancel if is_baseline else self._round.overtaken, self._document.unsaved

        def check() -> _Checked:
            problems = baseline.label(baseline.rules.loader_findings(loaders, overtaken), snapshot, context).problems
            with suppress(LoaderError):  # The other rules tell of that.
                recut = None if is_baseline else Recut.of(unsaved, replace(context, cancel=overtaken), loaded=loaders)
                problems += baseline.rules.recut_problems(recut)
            drift = {
                name: f"written {snapshot.id_of(name)}, {'not loaded' if i is None else f'loads as {i}'}"
                for loader in reversed(loaders.real)
                for name, i in wrongly_loaded(snapshot, loader).items()
            }
            return _Checked(snapshot, problems, drift)

        def failed(cause: str) -> None:
            self._show_loaders(_Checked(snapshot, [not_run(f"The loaders could not be run. {cause}")]))

        self._loader_checks.submit(check, self._show_loaders, failed)

    def _show_files(self, history: History, checked: _Checked) -> None:
        self._in_files, self._files_history = checked, history
        self.changed.emit()

    def _show_loaders(self, checked: _Checked) -> None:
        self._in_loaders = checked
        self.changed.emit()

    def close(self) -> None:
        self._quiet_timer.stop()
        self._cancel.set()
        self._round.overtaken.set()


def if_current(fix: Fix, checked: Snapshot, state: State) -> Operation:
    """A fix may hold a whole template, and would overwrite what was typed since."""
    if state.snapshot is not checked:
        raise RefusedError("Your last edit came first, so the fix is worked out anew. Look at it, and apply it again.")
    return fix.operation
