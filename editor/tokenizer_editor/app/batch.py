"""One recipe for many folders. All are verified before any is written."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..checks.compare.file_diffs import file_diffs
from ..checks.problem import Problem
from ..core.cancel import Cancel, uninterrupted
from ..core.errors import CancelledError, EditorError, RefusedError
from ..core.paths import typed_path
from ..core.phrases import count, some
from ..core.progress import Bytes, Progress
from ..encoding.context import Context
from ..features.recipes.replay import ApplyRecipe
from ..features.weights.id_readers import require_readers_to_follow
from ..features.weights.row_plan import RowOptions, RowPlan
from ..features.weights.rules import rows_in_use
from ..features.weights.untrained import untrained_among
from ..features.weights.weights import weights_in
from ..operations.unsaved import Unsaved
from ..storage.backups import RowNotes
from ..storage.belongings import belongings
from ..storage.digests import digests_of
from ..storage.exporting import check_target
from ..storage.in_place import check_in_place, check_unchanged, write_in_place
from ..storage.other_files import configs_of, sizes_of
from ..storage.reading import Opened, is_path
from ..storage.run_folders import distinct_names, passed_over, tokenizers_at, without_tokenizers
from ..storage.source import Source
from ..storage.space import check_space
from .all_rules import RULES
from .document import Document
from .opening import open_address
from .save_report import SaveReport
from .verification import refuse_harm


@dataclass(frozen=True)
class DryRun:
    """What the recipe makes of one set of files. Folders with the same bytes share it, unless their models follow.

    Then each keeps its `document`, which writes it. `untrained` are those of the `rows_in_use` that look so.
    """

    contents: Mapping[str, bytes]
    digests: Mapping[str, str]
    report: SaveReport
    notes: list[str]
    diff: str
    rows_in_use: Mapping[str, int]
    untrained: Mapping[str, str]
    unsaved: Unsaved
    document: Document | None = None


@dataclass(frozen=True)
class FolderResult:
    """`out` is the new folder, if there is one. `failure` is why it was not, or cannot be, written.

    `size` is the number of ids that it had.
    """

    path: str
    out: Path | None = None
    source: Source | None = field(default=None, repr=False)
    dry_run: DryRun | None = field(default=None, repr=False)
    failure: EditorError | None = None
    notices: Sequence[str] = ()
    written: bool = False
    size: int = field(default=0, repr=False)

    @property
    def report(self) -> SaveReport:
        return self.dry_run.report if self.dry_run else SaveReport([], [], [], [])

    @property
    def error(self) -> str | None:
        return None if self.failure is None else str(self.failure)

    @property
    def changed(self) -> list[str]:
        return self.report.changed

    @property
    def problems(self) -> list[Problem]:
        return self.report.problems

    @property
    def loaders(self) -> list[str]:
        return self.report.loaders

    @property
    def advice(self) -> list[str]:
        return self.report.advice

    @property
    def notes(self) -> list[str]:
        return self.dry_run.notes if self.dry_run else []

    @property
    def summary(self) -> str:
        return (
            self.error
            or f"{'Changes ' + ', '.join(self.changed) if self.changed else 'No change'}. {self.report.proof}"
        )


@dataclass(frozen=True)
class Batch:
    """`notices` concern no one folder."""

    results: list[FolderResult]
    notices: Sequence[str] = ()

    @property
    def failures(self) -> list[FolderResult]:
        return [result for result in self.results if result.failure]

    @property
    def written(self) -> list[FolderResult]:
        return [result for result in self.results if result.written]

    @property
    def row_plans(self) -> list[RowPlan]:
        return [rows for each in self.results if each.report.model for rows in each.report.model.plan.row_plans]

    @property
    def odd_ones(self) -> list[FolderResult]:
        """Those that end up with other files than most do, and so perhaps with other ids."""
        ends = [(result, frozenset(result.dry_run.digests.items())) for result in self.results if result.dry_run]
        for usual, folders in Counter(end for _, end in ends).most_common(1):
            if 2 * folders > len(ends):
                return [result for result, end in ends if end != usual]
        return []

    def shared_ids(self) -> dict[int, int]:
        """Each old id with its new one. Folders that needed no change have had the recipe, and do not count."""
        changing = [result for result in self.results if result.changed] or self.results[:1]
        maps = [result.dry_run.unsaved.id_map.as_table(result.size) for result in changing if result.dry_run]
        if any(each != maps[0] for each in maps):
            raise RefusedError(
                "These folders get different ids, so one id map cannot serve them. Apply it to each alone."
            )
        return maps[0]

    def account(self) -> str:
        """What is on disk after `write`."""
        failed, total = ", ".join(result.path for result in self.failures), len(self.results)
        nouns = {result.source.noun if result.source else Source.noun for result in self.results}
        noun = nouns.pop() if len(nouns) == 1 else Source.noun
        if failed and not self.written:
            return f"Nothing was written, because of {some([result.path for result in self.failures])}."
        if failed:
            done = ", ".join(str(result.out or result.path) for result in self.written)
            rest = ", ".join(result.path for result in self.results if not result.written)
            wrote = f"Wrote {len(self.written):,} of {count(total, noun)}: {done}."
            return f"{wrote} Not written: {rest}." if rest else wrote
        unchanged = f" {total - len(self.written):,} needed no change." if len(self.written) < total else ""
        return f"Wrote {count(len(self.written), noun)}.{unchanged}"


def try_out(
    addresses: Sequence[str],
    recipe: ApplyRecipe,
    context: Context,
    out: Path | None = None,
    in_place: bool = False,
    with_diffs: bool = False,
    model: RowOptions | None = None,
    part: str | None = None,
    base: str | None = None,
) -> Batch:
    """Apply and verify everywhere, and write nothing. With `model`, the weights are to follow.

    Each folder is opened with that `part` and `base`.
    """
    if out:
        check_target(out)
    found = tokenizers_at(addresses)
    is_one = len(addresses) == 1 and found == list(addresses)
    targets = (
        [None] * len(found) if out is None else [out] if is_one else [out / name for name in distinct_names(found)]
    )
    known: dict[Hashable, list[DryRun]] = {}
    refusals: dict[Hashable, EditorError] = {}
    results, opened, notices = [], None, without_tokenizers(addresses)
    for number, (address, target) in enumerate(zip(found, targets, strict=True), 1):
        context.check_cancelled()
        here = replace(context, progress=partial(_progress_of, context.progress, f"{number:,} of {len(found):,}"))
        here.progress(f"Reading {address}…")
        result = FolderResult(address, target)
        try:
            opened = open_address(address, here.progress, context.cancel, opened, part, base)
            result = replace(result, source=opened.source, notices=opened.all_notices, size=opened.snapshot.size)
            notices += passed_over(address, found)
            alike = known.setdefault(key := address if model else _sharing_key(opened), [])
            if not (dry_run := next((each for each in alike if _holds_for(each, opened)), None)):
                # A refusal may be the doing of a file beside the tokenizer's.
                refusal_key = key, _other_files_key(opened)
                tried = refusals.get(refusal_key) or _dry_run_on(
                    opened, recipe, here, with_diffs, _with_consent(model, opened, found), in_place, target
                )
                if isinstance(tried, EditorError):
                    raise refusals.setdefault(refusal_key, tried)
                alike.append(dry_run := tried)
            result = replace(result, dry_run=dry_run)
            if not model:  # Folders that share a dry run may hold other files beside the tokenizer's.
                unsaved = replace(dry_run.unsaved, source=opened.source, weights=opened.weights)
                require_readers_to_follow(unsaved, with_model=False)
                for each in unsaved.each_part:
                    refuse_harm(RULES.edit_problems(each), each, context)
            if in_place and result.changed:
                check_in_place(opened.source, dry_run.contents, *_streamed_names(result))
        except CancelledError:
            raise
        except EditorError as error:
            result = replace(result, failure=error.with_traceback(None))
        results.append(result)
    if out and model:
        check_space(out, sum(each.report.model.plan.size for each in results if each.report.model))
    return Batch(_refusing_second_runs(results), notices)


def _with_consent(model: RowOptions | None, opened: Opened, addresses: Sequence[str]) -> RowOptions | None:
    """A base that is one of the folders is changed at the user's word."""
    base = weights.base if (weights := weights_in(opened)) else None
    is_listed = base and any(is_path(each) and typed_path(each).resolve() == base.source.folder for each in addresses)
    return replace(model, changes_base=True) if model and is_listed else model


def _sharing_key(opened: Opened) -> Hashable:
    weights = weights_in(opened)
    of_weights = weights and (weights.rows, weights.obstacle, bool(weights.part.lag))
    # Each part's weights, and an adapter's base, may differ between folders whose own files are alike.
    is_alone = bool(opened.snapshot.parts)
    base = weights.base.source.address if weights and weights.base else None
    return frozenset(opened.source.digests.items()), of_weights, base, is_alone and opened.source.address


def _other_files_key(opened: Opened) -> Hashable:
    others = belongings(sizes_of(opened.source), ())
    return (*others.unread, *others.stale, json.dumps(configs_of(opened.snapshot, opened.source), default=str))


def _holds_for(dry_run: DryRun, opened: Opened) -> bool:
    """A row that is untrained in one checkpoint may be trained in the next."""
    return dry_run.untrained == _untrained(opened, dry_run.rows_in_use)


def _untrained(opened: Opened, rows: Mapping[str, int]) -> dict[str, str]:
    return untrained_among(weights.part, rows) if (weights := weights_in(opened)) else {}


def _streamed_names(result: FolderResult) -> tuple[list[str], list[str]]:
    """The weight files that change, and those that are set aside."""
    return (model.plan.changed, list(model.plan.stale)) if (model := result.report.model) else ([], [])


def _refusing_second_runs(results: list[FolderResult]) -> list[FolderResult]:
    """Where one folder is what the recipe makes of another, changing both would leave them unlike."""
    changing = [
        (result, source, made)
        for result in results
        if result.changed and (source := result.source) and (made := result.dry_run) and made.digests != source.digests
    ]
    made_of = {frozenset(made.digests.items()): result.path for result, _, made in changing}
    refusals = {
        result.path: RefusedError(
            f"These files are what the recipe makes of {other}, yet it would change them again. "
            "Apply it only to the folders that have not had it."
        )
        for result, source, _ in changing
        if (other := made_of.get(frozenset(source.digests.items())))
    }
    return [replace(result, failure=result.failure or refusals.get(result.path)) for result in results]


def write(batch: Batch, context: Context) -> Batch:
    """Nothing is written unless all can be. A failure or a cancel then stops it, and each result says how it stands."""
    results, context = list(batch.results), replace(context, cancel=context.cancel or Cancel())
    if batch.failures:
        return batch
    for is_writing in (False, True):
        # A base comes before its adapters, which then find it changed already.
        for index, result in sorted(enumerate(results), key=lambda item: _has_base(item[1])):
            try:
                context.check_cancelled()
                context.progress(f"{'Writing' if is_writing else 'Looking again at'} {result.out or result.path}…")
                with uninterrupted(context.cancel):
                    results[index] = _write(result, context) if is_writing else _still_writable(result)
            except (EditorError, KeyboardInterrupt) as error:
                failure = error if isinstance(error, EditorError) else CancelledError()
                results[index] = replace(results[index], failure=failure)
                return replace(batch, results=results)
    return replace(batch, results=results)


def _has_base(result: FolderResult) -> bool:
    return bool(result.report.model and result.report.model.plan.base)


def _dry_run_on(
    opened: Opened,
    recipe: ApplyRecipe,
    context: Context,
    with_diff: bool,
    model: RowOptions | None,
    in_place: bool,
    target: Path | None,
) -> DryRun | EditorError:
    document = Document(opened)
    try:
        notes = [note.text for note in document.apply(recipe, context).notes]
        report = document.verify(context, model, in_place, target)
    except EditorError as error:
        return error
    edited = report.model.plan.snapshot if report.model else document.state.snapshot
    diff, contents = (
        file_diffs(opened.snapshot, edited, opened.source.flaws) if with_diff else "",
        edited.stored_contents(),
    )
    used, writer = rows_in_use(unsaved := document.state.unsaved), document if model else None
    return DryRun(contents, digests_of(contents), report, notes, diff, used, _untrained(opened, used), unsaved, writer)


def _still_writable(result: FolderResult) -> FolderResult:
    assert result.source and result.dry_run
    if result.out:
        result.source.check_target(result.out)
    elif result.changed:
        check_unchanged(result.source, result.source.read(), result.dry_run.contents)
    return result


def _write(result: FolderResult, context: Context) -> FolderResult:
    dry_run, notices = result.dry_run, list[str]()
    assert result.source and dry_run
    if not (result.out or result.changed):
        return result
    if (document := dry_run.document) and dry_run.report.model:
        model = dry_run.report.model.plan.rows.options
        report = document.export(result.out, context, model=model) if result.out else document.save(context, model)
        dry_run, notices = replace(dry_run, report=report), list(report.notices)
    elif result.out:
        result.source.export(result.out, dry_run.contents, context.progress, context.cancel)
    else:
        _, notices = write_in_place(
            result.source, dry_run.contents, partial(RowNotes.without_model, dry_run.unsaved.id_map)
        )
    return replace(result, dry_run=dry_run, written=True, notices=[*result.notices, *notices])


def _progress_of(progress: Progress, place: str, message: str, amount: Bytes | None = None) -> None:
    progress(f"{place}: {message}", amount)
