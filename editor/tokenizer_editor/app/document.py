"""One open tokenizer, behind the window, the commands and the Python interface. It imports no Qt."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..checks.compare.cuts import Recut
from ..checks.compare.file_diffs import changed_files
from ..checks.problem import Problem
from ..checks.rules.edits import edit_misses_vocabulary
from ..checks.runner import Findings, by_severity
from ..core.cancel import Cancel, uninterrupted
from ..core.derived import cached
from ..core.errors import HalfSavedError, RefusedError
from ..core.formats.parse import MENDED
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..features.gguf.source import GgufSource
from ..features.recipes.replay import Replayed
from ..features.serving.checking import ServedBaseline
from ..features.weights.advice import advice
from ..features.weights.id_readers import require_readers_to_follow
from ..features.weights.model_plan import ModelPlan, fit_to, plan_model
from ..features.weights.opening import weights_beside, weights_left_behind, with_weights
from ..features.weights.row_plan import RowOptions
from ..features.weights.set_aside import rows_to_restore
from ..features.weights.weights import Weights, weights_in
from ..features.weights.writing import ModelWriter, downloaded_plan
from ..operations.base import Applied, Operation
from ..operations.compound import Restore
from ..operations.every_part import InParts, perform_in_parts
from ..operations.history import History, Step
from ..operations.unsaved import Unsaved
from ..storage.backups import RowNotes, SetAside
from ..storage.base_model import with_base_named
from ..storage.exporting import write_new_folder
from ..storage.in_place import check_in_place, write_in_place
from ..storage.reading import Opened
from ..storage.source import Source
from . import all_operations  # noqa: F401  A recipe may name any of them.
from .all_rules import RULES
from .save_report import SaveReport
from .upload import upload_command
from .verification import placed, recut_problems, refuse_harm, verify_model, with_part


@dataclass(frozen=True)
class State:
    """A document at one moment. Any thread may read it."""

    history: History
    source: Source
    weights: Weights | None
    # By the name of each part.
    baselines: Mapping[str, ServedBaseline]
    # The rows that each save set aside, with the steps that had led to the files which it replaced.
    saves: Sequence[tuple[SetAside, tuple[Step, ...]]] = ()

    @property
    def snapshot(self) -> Snapshot:
        return self.history.current

    @property
    def saved(self) -> Snapshot:
        return self.history.saved

    @property
    def baseline(self) -> ServedBaseline:
        return self.baselines[self.saved.place.name]

    @cached
    def unsaved(self) -> Unsaved:
        history, rows = self.history, rows_to_restore(self.history, self.saves)
        return Unsaved(history.opened, history.saved, history.current, history.id_map, self.source, self.weights, rows)

    @property
    def is_modified(self) -> bool:
        return self.history.position != self.history.saved_position or MENDED in self.source.flaws.values()

    def changed_in(self, result: Snapshot) -> list[str]:
        """The files that writing it would change."""
        return changed_files(self.saved, result, self.source.flaws)

    def check_files(self, cancel: Cancel) -> list[Problem]:
        """What shows without a load, in every part that edits reach."""
        own, *others = self.unsaved.each_part
        return self.baseline.check_files(own, cancel) + [
            problem.of_other_part(part.edited.place)
            for part in others
            for problem in self.baselines[part.edited.place.name].check_files(part, cancel)
        ]


class Document:
    """Edits, undo and saves happen one at a time, whichever threads ask. Each replaces `state` whole, or raises."""

    def __init__(self, opened: Opened) -> None:
        self.state = State(History.starting_at(opened.snapshot), opened.source, weights_in(opened), _baselines(opened))
        self._lock = threading.Lock()

    def apply(self, operation: Operation, context: Context) -> Applied:
        """One undo step. Raises RefusedError with the reason."""
        with self._lock:
            applied = perform_in_parts(operation, unsaved := self.state.unsaved, context)
            if applied.snapshot.vocabulary is None and not isinstance(operation, Restore):
                # Now, while attaching the vocabulary still cures it.
                problems = edit_misses_vocabulary.problems(unsaved.then(applied.snapshot, applied.id_map))
                refuse_harm([replace(each, inherited=False) for each in problems], unsaved, context, is_edit=True)
            for step in _steps_on_pipeline_from_elsewhere(unsaved, applied):
                refuse_harm(RULES.recut_problems(Recut.of(step, context)), unsaved, context, is_edit=True)
            context.check_cancelled()
            self.state = replace(self.state, history=self.state.history.after(applied))
            return (
                replace(applied, operation=applied.operation.own) if isinstance(applied.operation, InParts) else applied
            )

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
        """Every problem of the current snapshot, which `loaders` have loaded, and of the model's other parts."""
        own, *others = self.state.unsaved.each_part
        found = self._check_part(replace(own, edited=loaders.snapshot), loaders, context)
        for part in others:
            with context.load(part.edited) as loaded:
                found = with_part(found, self._check_part(part, loaded, context))
        return found

    def _check_part(self, unsaved: Unsaved, loaders: Loaders, context: Context) -> Findings:
        baseline = self.state.baselines[unsaved.edited.place.name]
        found = baseline.check_loaders(loaders, context).joined(baseline.check_targets(loaders, context))
        in_files = [*baseline.check_files(unsaved, context.cancel), *recut_problems(unsaved, found, context)]
        return placed(replace(found, problems=by_severity([*in_files, *found.problems])), unsaved.edited.place)

    def verify(
        self, context: Context, model: RowOptions | None = None, in_place: bool = False, target: Path | None = None
    ) -> SaveReport:
        """All of a save but the writing. With `model`, here and below, the weights follow."""
        state = self.state
        if model is None:
            return _verified(state, context, is_export=target is not None)
        writer = _writer(state, plan_model(state.unsaved, model, context, in_place, target), context)
        writer.verify()
        return _with_model(state, writer)

    def save(self, context: Context, model: RowOptions | None = None) -> SaveReport:
        """Verify, and write over the source. Any error but HalfSavedError means that no file has changed."""
        with self._lock:
            state = self.state
            check_in_place(state.source, contents := state.snapshot.stored_contents())
            if model:
                return self._save_with_model(model, replace(context, cancel=context.cancel or Cancel()))
            report = _verified(state, context)
            context.progress("Writing…")
            with uninterrupted():
                weights = weights_left_behind(state.unsaved)
                source, notices = write_in_place(
                    state.source, contents, partial(RowNotes.without_model, state.history.id_map)
                )
                self._mark_saved(state.history, source, weights)
            return replace(report, notices=notices)

    def _save_with_model(self, model: RowOptions, context: Context) -> SaveReport:
        state = self.state
        writer = _writer(state, plan := plan_model(state.unsaved, model, context, in_place=True), context)
        if not writer.has_work:
            writer.verify()
        with uninterrupted(context.cancel):
            writer.end_lag()
            try:
                source, notices = write_in_place(
                    state.source, plan.snapshot.stored_contents(), writer.way_back, writer.streamed
                )
            except RefusedError as error:
                if not writer.has_changed_base:
                    raise
                raise HalfSavedError(
                    f"The base model was saved, and the adapter was not. Save again. {error}"
                ) from None
            self._mark_saved(state.history.amended(plan.fitted), source, rows=writer.set_aside)
        return replace(_with_model(state, writer), notices=[*notices, *writer.notices])

    def export(
        self, target: Path, context: Context, then_edit_copy: bool = False, model: RowOptions | None = None
    ) -> SaveReport:
        """Verify, and write to a new place. With `then_edit_copy`, that becomes the document's source."""
        with self._lock:
            state, history, source = self.state, self.state.history, self.state.source
            source.check_target(target)
            rows, base = list[SetAside](), source.base_address
            if model:
                plan = downloaded_plan(state.unsaved, model, target, context)
                writer = _writer(state, plan, context, can_be_undone=then_edit_copy)
                writer.end_lag()
                write_new_folder(target, plan.snapshot.stored_contents(), source.restrict, writer.streamed)
                history, report, rows = history.amended(plan.fitted), _with_model(state, writer), writer.set_aside
                base = None if plan.base else base
            else:
                report = _verified(state, context, is_export=True)
                context.progress("Writing…")
                source.export(target, state.snapshot.stored_contents(), context.progress, context.cancel)
            if target.suffix.lower() == GgufSource.suffix != source.suffix:
                notice = f"{target.name} is a folder. The editor does not convert a model: llama.cpp's converter does."
                report = replace(report, notices=[*report.notices, notice])
            if not (report.model and report.model.plan.base):  # Such an adapter names its base by a path of this disk.
                report = replace(report, upload=upload_command(target))
            if then_edit_copy:
                copy = source.copy_at(target, history.current.stored_contents())
                self._mark_saved(history, replace(copy, base_address=base), rows=rows)
            return report

    def use_base(self, address: str, context: Context) -> None:
        """Take that model for this adapter's base. It is no edit."""
        with self._lock:
            state = self.state
            source = with_base_named(state.source, state.saved, address)
            opened = with_weights(Opened(state.saved, source), context.progress, context.cancel)
            weights = weights_in(opened)
            if weights and state.weights:
                weights = state.weights.with_base_of(weights)
            baselines = _baselines(replace(opened, weights=weights))
            # A history of its own tells the window to check again.
            self.state = replace(
                state, history=replace(state.history), source=source, weights=weights, baselines=baselines
            )

    def notice_save(self) -> bool:
        """Count it as saved if something else has written these very files, and say whether so."""
        with self._lock:
            history, on_disk = self.state.history, self.state.source.read()
            source = self.state.source.holding(on_disk)
            # Where the files differ, the model may have followed.
            weights = weights_beside(source, history.current) if history.current.stored_contents() != on_disk else None
            if weights:
                history = history.amended(fit_to(weights, history.current))
            if is_saved := history.current.stored_contents() == on_disk:
                self._mark_saved(history, source)
            return is_saved

    def _mark_saved(
        self, history: History, source: Source, lagging: Weights | None = None, rows: Sequence[SetAside] = ()
    ) -> None:
        """`lagging` are weights that the save left behind, and `rows` those that it set aside."""
        weights = lagging or weights_beside(source, history.current, self.state.weights)
        baselines = _baselines(Opened(history.current, source, weights=weights))
        saves = [*self.state.saves, *((each, history.saved_steps) for each in rows)]
        self.state = State(history.marked_saved(), source, weights, baselines, saves)


def _has_pipeline_from_elsewhere(unsaved: Unsaved) -> bool:
    is_attached = unsaved.edited.vocabulary and not (unsaved.saved.vocabulary or unsaved.id_map.is_new_vocabulary)
    return bool(is_attached) or unsaved.id_map.is_adopted


def _steps_on_pipeline_from_elsewhere(unsaved: Unsaved, applied: Applied) -> Iterator[Unsaved]:
    """A save has no earlier pipeline to hold them against. A recipe may bring one, and change it in a later step."""
    after = unsaved.then(applied.snapshot, applied.id_map)
    if _has_pipeline_from_elsewhere(unsaved):
        yield replace(after, saved=unsaved.edited, id_map=applied.id_map)
    elif isinstance(applied.operation, Replayed) and _has_pipeline_from_elsewhere(after):
        for operation in applied.operation.operations:
            step = operation.apply(unsaved.edited)
            yield from _steps_on_pipeline_from_elsewhere(unsaved, step)
            unsaved = unsaved.then(step.snapshot, step.id_map)


def _baselines(opened: Opened) -> dict[str, ServedBaseline]:
    own = Unsaved.of(opened)
    return {part.saved.place.name: ServedBaseline(part, RULES) for part in (own, *map(own.of_part, own.saved.parts))}


def _verified(state: State, context: Context, is_export: bool = False) -> SaveReport:
    require_readers_to_follow(state.unsaved, with_model=False)
    found, to_do = verify_model(state.baselines, state.unsaved, None, context), advice(state.unsaved, is_export)
    return SaveReport(state.changed_in(state.snapshot), found.problems, found.loaders, to_do, coverage=found.coverage)


def _writer(state: State, plan: ModelPlan, context: Context, can_be_undone: bool = False) -> ModelWriter:
    return ModelWriter(plan, partial(verify_model, state.baselines), context, can_be_undone)


def _with_model(state: State, writer: ModelWriter) -> SaveReport:
    found, model = writer.outcome
    changed = sorted([*state.changed_in(model.plan.snapshot), *model.plan.changed, *model.changed_elsewhere])
    # An adapter with no table leaves it all to its base model, which may not be at hand.
    to_do = advice(state.unsaved) if model.plan.lacks_base and not model.plan.tables else []
    return SaveReport(
        changed, found.problems, found.loaders, [*to_do, *model.advice], writer.notices, found.coverage, model
    )
