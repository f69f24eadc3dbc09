"""One open tokenizer, behind the window, the commands and the Python interface. It imports no Qt."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..checks.baseline import Baseline
from ..checks.compare.file_diffs import changed_files
from ..checks.coverage import Coverage
from ..checks.problem import Problem
from ..checks.rules.edits import Edit, edit_misses_vocabulary
from ..checks.rules.model import ids_past_embeddings
from ..checks.runner import Findings, by_severity, edit_problems
from ..core.cancel import Cancel
from ..core.errors import RefusedError
from ..core.formats import names
from ..core.phrases import in_a_row
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..features.weights import lag
from ..features.weights.advice import advice
from ..features.weights.id_readers import require_readers_to_follow
from ..features.weights.model_plan import ModelPlan, fit_to, plan_model, unsaved_edit
from ..features.weights.parts import Weights
from ..features.weights.report import ModelReport
from ..features.weights.row_plan import RowOptions
from ..features.weights.set_aside import SetAside
from ..features.weights.writing import ModelWriter, download
from ..operations.base import Applied, Operation
from ..operations.compound import Restore
from ..operations.history import History
from ..storage import commit
from ..storage.backups import RowNotes
from ..storage.reading import Opened, weights_beside
from ..storage.source import Source, digests_of
from ..storage.without_model import export_without_model, save_without_model, weights_left_behind
from .verification import refuse_harm, verify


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
    def unsaved(self) -> Edit:
        return unsaved_edit(self.history, self.source)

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
    model: ModelReport | None = None

    @property
    def verdict(self) -> str:
        scope = f", over all {self.coverage.ids:,} ids" if self.coverage.ids else ""
        return f"Verified with {in_a_row(self.loaders)}{scope}." if self.loaders else "No loader could verify it."

    @property
    def proof(self) -> str:
        if self.model:
            return " ".join([self.verdict, *self.coverage.sentences_without_weights, self.model.proof])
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
            if applied.snapshot.vocabulary is None and not isinstance(operation, Restore):
                # Now, while attaching the vocabulary still cures it.
                edit = Edit(self.state.history.opened, snapshot, applied.snapshot, applied.id_map, self.state.source)
                refuse_harm(edit_problems(edit, [edit_misses_vocabulary]), snapshot, context, is_edit=True)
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
        found = baseline.check_loaders(loaders, context).joined(baseline.check_targets(loaders, context))
        in_files = baseline.check_files(loaders.snapshot, context.cancel)
        return replace(found, problems=by_severity([*in_files, *found.problems]))

    def verify(
        self, context: Context, model: RowOptions | None = None, in_place: bool = False, target: Path | None = None
    ) -> SaveReport:
        """All of a save but the writing. With `model`, here and below, the weights follow."""
        state = self.state
        _refuse_weights_of_gguf(state, model)
        if model is None:
            return _verified(state, context, is_export=target is not None)
        plan = plan_model(state.history, state.source, model, context, in_place, target)
        (writer := ModelWriter(plan, state.source, state.baseline, context)).verify()
        return _with_model(state, *writer.outcome)

    def save(self, context: Context, model: RowOptions | None = None) -> SaveReport:
        with self._lock:
            state = self.state
            contents = state.snapshot.contents()
            commit.check_in_place(state.source, contents)
            if model:
                return self._save_with_model(model, replace(context, cancel=context.cancel or Cancel()))
            report = _verified(state, context)
            context.progress("Writing…")
            with commit.uninterrupted():
                weights = weights_left_behind(state.source, state.saved, state.history.id_map)
                source, notices = save_without_model(state.source, contents, state.history.id_map)
                self._mark_saved(state.history, source, weights or weights_beside(source, state.snapshot))
            return replace(report, notices=notices)

    def _save_with_model(self, model: RowOptions, context: Context) -> SaveReport:
        state = self.state
        plan = plan_model(state.history, state.source, model, context, in_place=True)
        writer = ModelWriter(plan, state.source, state.baseline, context)
        contents = plan.snapshot.contents()
        if not plan.outputs:
            writer.verify()

        def way_back() -> RowNotes:
            return RowNotes(state.history.id_map.inverse(), set_aside=[writer.set_aside] if writer.set_aside else [])

        with commit.uninterrupted(context.cancel):
            _end_stale_note(plan)
            source, notices = commit.write_in_place(state.source, contents, way_back, writer.streamed)
            weights = weights_beside(source, plan.snapshot)
            self._mark_saved(state.history.amended(plan.fitted), source, weights, writer.set_aside)
        return replace(_with_model(state, *writer.outcome), notices=[*notices, *writer.notices])

    def export(
        self, target: Path, context: Context, then_edit_copy: bool = False, model: RowOptions | None = None
    ) -> SaveReport:
        with self._lock:
            state, history = self.state, self.state.history
            commit.check_target(target, is_file=bool(state.source.gguf))
            _refuse_weights_of_gguf(state, model)
            if model:
                plan = _downloaded(state, model, target, context)
                history, writer = history.amended(plan.fitted), ModelWriter(plan, state.source, state.baseline, context)
                _end_stale_note(plan)
                commit.write_new_folder(target, contents := plan.snapshot.contents(), state.source, writer.streamed)
                report = _with_model(state, *writer.outcome)
            else:
                report, contents = _verified(state, context, is_export=True), state.snapshot.contents()
                context.progress("Writing…")
                export_without_model(target, state.source, contents, context.progress, context.cancel)
            if target.suffix.lower() == ".gguf" and not state.source.gguf:
                notice = f"{target.name} is a folder. The editor does not convert a model: llama.cpp's converter does."
                report = replace(report, notices=[*report.notices, notice])
            if then_edit_copy and state.source.gguf:
                self._mark_saved(history, Source.of_gguf(target.absolute(), contents[names.GGUF]), None)
            elif then_edit_copy:
                folder = target.resolve()
                source = Source(str(folder), folder.name, folder, None, digests_of(contents))
                self._mark_saved(history, source, weights_beside(source, history.current))
            return report

    def notice_save(self) -> bool:
        """Count it as saved if something else has written these very files, and say whether so."""
        with self._lock:
            history, on_disk = self.state.history, self.state.source.read()
            source = replace(self.state.source, digests=digests_of(on_disk))
            # Where the files differ, the model may have followed.
            weights = weights_beside(source, history.current) if history.current.contents() != on_disk else None
            if weights and weights.rows:
                history = history.amended(fit_to(weights, history.current))
            if is_saved := history.current.contents() == on_disk:
                self._mark_saved(history, source, weights_beside(source, history.current))
            return is_saved

    def _mark_saved(
        self, history: History, source: Source, weights: Weights | None, rows: SetAside | None = None
    ) -> None:
        history = history.marked_saved(weights, rows)
        self.state = State(history, source, Baseline(history.saved))


def _refuse_weights_of_gguf(state: State, model: RowOptions | None) -> None:
    if model and state.source.gguf:
        raise RefusedError("A GGUF's tensors are always copied as they are, so it takes no options for the weights.")


def _verified(state: State, context: Context, is_export: bool = False) -> SaveReport:
    require_readers_to_follow(state.unsaved, with_model=False)
    found = verify(state.baseline, state.unsaved, context)
    to_do = advice(state.saved, state.snapshot, state.history.id_map, is_export)
    return SaveReport(
        changed_files(state.saved, state.snapshot), found.problems, found.loaders, to_do, coverage=found.coverage
    )


def _end_stale_note(plan: ModelPlan) -> None:
    """Weights that are rewritten match no note any more, but those that need no change would."""
    if not (plan.changed or plan.weights.lag):
        lag.forget(plan.weights, plan.snapshot.contents())


def _downloaded(state: State, model: RowOptions, target: Path, context: Context) -> ModelPlan:
    """The plan is made first from the Hub's headers, so that a refusal costs no download."""
    planned = partial(plan_model, state.history, state.source, model, context, in_place=False, target=target)
    if (plan := planned()).downloads:
        download(plan, state.source, target, context)
        plan = planned()
    return plan


def _with_model(state: State, found: Findings, model: ModelReport) -> SaveReport:
    changed = sorted([*changed_files(state.saved, model.plan.snapshot), *model.plan.changed])
    # An adapter with no table leaves it all to its base model. Its ids move only once the base has the new ones.
    id_map = state.history.id_map
    to_do = [] if model.plan.weights.tables or id_map.moved else advice(state.saved, state.snapshot, id_map)
    return SaveReport(changed, found.problems, found.loaders, [*to_do, *model.advice], (), found.coverage, model)
