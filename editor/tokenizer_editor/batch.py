"""One recipe for many folders. All are verified before any is written."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .checks.problem import Problem
from .compare.file_diffs import file_diffs
from .document import Document, SaveReport
from .encoding.context import Context
from .model.errors import CancelledError, EditorError
from .model.escapes import count, some
from .model.progress import Progress
from .operations.base import Operation
from .storage import commit
from .storage.reading import Opened, open_address
from .storage.run_folders import distinct_names, passed_over, tokenizers_at
from .storage.source import Source


@dataclass(frozen=True)
class Rehearsal:
    """What the recipe makes of one set of files. Folders with the same bytes share it."""

    contents: Mapping[str, bytes]
    report: SaveReport
    notes: list[str]
    diff: str


@dataclass(frozen=True)
class FolderResult:
    """`out` is the new folder, if there is one. `failure` is why it was not, or cannot be, written."""

    path: str
    out: Path | None = None
    source: Source | None = field(default=None, repr=False)
    rehearsal: Rehearsal | None = field(default=None, repr=False)
    failure: EditorError | None = None
    notices: Sequence[str] = ()
    written: bool = False

    @property
    def report(self) -> SaveReport:
        return self.rehearsal.report if self.rehearsal else SaveReport([], [], [], [])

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
    def summary(self) -> str:
        return (
            self.error
            or f"{'Changes ' + ', '.join(self.changed) if self.changed else 'No change'}. {self.report.proof}"
        )


@dataclass(frozen=True)
class Batch:
    results: list[FolderResult]

    @property
    def failures(self) -> list[FolderResult]:
        return [result for result in self.results if result.failure]

    @property
    def written(self) -> list[FolderResult]:
        return [result for result in self.results if result.written]

    def account(self) -> str:
        """What is on disk after `write`."""
        failed, total = ", ".join(result.path for result in self.failures), len(self.results)
        if failed and not self.written:
            return f"Nothing was written, because of {some([result.path for result in self.failures])}."
        if failed:
            done = ", ".join(str(result.out or result.path) for result in self.written)
            rest = ", ".join(result.path for result in self.results if not result.written)
            return f"Wrote {len(self.written):,} of {count(total, 'folder')}: {done}. Not written: {rest}."
        unchanged = f" {total - len(self.written):,} needed no change." if len(self.written) < total else ""
        return f"Wrote {count(len(self.written), 'folder')}.{unchanged}"


def rehearse(
    addresses: Sequence[str],
    recipe: Operation,
    context: Context,
    out: Path | None = None,
    in_place: bool = False,
    with_diffs: bool = False,
) -> Batch:
    """Apply and verify everywhere, and write nothing."""
    if out:
        commit.check_target(out)
    found = tokenizers_at(addresses)
    is_one = len(addresses) == 1 and found == list(addresses)
    targets = (
        [None] * len(found) if out is None else [out] if is_one else [out / name for name in distinct_names(found)]
    )
    known: dict[Hashable, Rehearsal | EditorError] = {}
    results, opened = [], None
    for number, (address, target) in enumerate(zip(found, targets, strict=True), 1):
        context.check_cancelled()
        here = replace(context, progress=partial(_progress_of, context.progress, f"{number:,} of {len(found):,}"))
        here.progress(f"Reading {address}…")
        result = FolderResult(address, target)
        try:
            opened = open_address(address, here.progress, context.cancel, like=opened)
            result = replace(result, source=opened.source, notices=[*opened.all_notices, *passed_over(address, found)])
            if (key := frozenset(opened.source.digests.items())) not in known:
                known[key] = _rehearsal(opened, recipe, here, with_diffs)
            if isinstance(rehearsal := known[key], EditorError):
                raise rehearsal
            result = replace(result, rehearsal=rehearsal)
            if in_place and result.changed:
                commit.check_in_place(opened.source, rehearsal.contents)
        except CancelledError:
            raise
        except EditorError as error:
            result = replace(result, failure=error.with_traceback(None))
        results.append(result)
    return Batch(results)


def write(batch: Batch, context: Context) -> Batch:
    """Nothing is written unless all can be. A failure or a cancel then stops it, and each result says how it stands."""
    results = list(batch.results)
    if batch.failures:
        return batch
    for is_writing in (False, True):
        for index, result in enumerate(results):
            try:
                context.check_cancelled()
                context.progress(f"{'Writing' if is_writing else 'Looking again at'} {result.out or result.path}…")
                results[index] = _write(result) if is_writing else _still_writable(result)
            except (EditorError, KeyboardInterrupt) as error:
                failure = error if isinstance(error, EditorError) else CancelledError()
                results[index] = replace(result, failure=failure)
                return replace(batch, results=results)
    return replace(batch, results=results)


def _rehearsal(opened: Opened, recipe: Operation, context: Context, with_diff: bool) -> Rehearsal | EditorError:
    document = Document(opened)
    try:
        notes = [note.text for note in document.apply(recipe, context).notes]
        report = document.verify(context)
    except EditorError as error:
        return error
    edited = document.state.snapshot
    diff = file_diffs(opened.snapshot, edited) if with_diff else ""
    return Rehearsal(edited.contents(), report, notes, diff)


def _still_writable(result: FolderResult) -> FolderResult:
    assert result.source and result.rehearsal
    if result.out:
        commit.check_target(result.out)
    elif result.changed:
        commit.check_unchanged(result.source, result.source.read(), result.rehearsal.contents)
    return result


def _write(result: FolderResult) -> FolderResult:
    assert result.source and result.rehearsal
    if result.out:
        commit.write_new_folder(result.out, result.rehearsal.contents)
        return replace(result, written=True)
    if not result.changed:
        return result
    _, notices = commit.write_in_place(result.source, result.rehearsal.contents)
    return replace(result, written=True, notices=[*result.notices, *notices])


def _progress_of(progress: Progress, place: str, message: str) -> None:
    progress(f"{place}: {message}")
