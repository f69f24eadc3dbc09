"""Carrying a plan out: the files are copied while the loaders give the pieces and verify the tokenizer."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...checks.runner import Findings
from ...core.cancel import Cancel
from ...core.errors import CancelledError, ChangedOnDiskError, RefusedError
from ...core.phrases import count, quote_some, size_text
from ...core.progress import Bytes, quietly
from ...encoding.context import Context
from ...encoding.threads import ThreadPool
from ...operations.unsaved import Unsaved
from ...storage import backups
from ...storage.backups import RowNotes, SetAside
from ...storage.in_place import write_in_place
from ...storage.space import check_space, nearest_folder
from ...storage.transaction import Streamed
from . import lag, on_hub
from .base_edits import rows_of_base
from .model_plan import ModelPlan, plan_model
from .new_rows import NewRows, find_new_rows
from .part_plan import PartPlan
from .report import ModelReport
from .row_plan import RowOptions
from .streaming import write_rows

# It is given the document as it will be, and an adapter's base if that is written too.
Verify = Callable[[Unsaved, Unsaved | None, Context], Findings]


def downloaded_plan(unsaved: Unsaved, options: RowOptions, target: Path, context: Context) -> ModelPlan:
    """Of an export. It is first made from the Hub's headers, so that a refusal or a full disk costs no download."""
    planned = partial(plan_model, unsaved, options, context, in_place=False, target=target)
    plan = planned()
    if not (fetching := [files for files in plan.files if files.downloads]):
        return plan
    size, cache = plan.download_size, fetching[0].source.folder or target
    is_one_disk = nearest_folder(cache).stat().st_dev == nearest_folder(target).stat().st_dev
    check_space(target, plan.size + size * is_one_disk)
    check_space(cache, size)
    context.progress(f"Downloading {size_text(size)} from the Hub…")
    for files in fetching:
        assert files.source.hub
        on_hub.download(files.source.hub, files.downloads, context.progress, context.cancel or Cancel())
    return planned()


class ModelWriter:
    """A commit that is given `streamed` has the model's files written and all of the save verified.

    With `can_be_undone` the edits go on from the written files, so the rows that these lose are set aside.
    """

    def __init__(self, plan: ModelPlan, verify: Verify, context: Context, can_be_undone: bool = False) -> None:
        self._keeps_rows = can_be_undone or plan.in_place
        self._plan, self._verify, self._context = plan, verify, context
        self._stop, self._written = threading.Event(), 0
        self._size = plan.size + (plan.shared_base.files.size if plan.shared_base else 0)
        self._findings: Findings | None = None
        self._new_rows: dict[str, NewRows] = {}
        self._is_written = False
        self.notices: list[str] = []
        self.set_aside: list[SetAside] = []
        # An error after this leaves a shared base ahead of its adapter.
        self.has_changed_base = False

    @property
    def streamed(self) -> Streamed:
        return Streamed(self._plan.written, self._plan.size, self._write, self._plan.stale, self.has_work)

    @property
    def has_work(self) -> bool:
        """Without any, a commit may never call `streamed`, so `verify` comes first."""
        return bool(self._plan.written or self._plan.shared_base)

    @property
    def outcome(self) -> tuple[Findings, ModelReport]:
        assert self._findings
        return self._findings, ModelReport(self._plan, self._new_rows, self._is_written)

    def verify(self) -> None:
        """For a dry run, or where there is nothing to write."""
        self._find_new_rows(self._context, is_dry_run=True)
        self._verify_files(self._context)

    def end_lag(self) -> None:
        """Weights that are rewritten match no lag note any more, but those that need no change would."""
        if not (self._plan.changed or (weights := self._plan.parts[0].weights).part.lag):
            lag.forget(weights, self._plan.snapshot.contents())

    def way_back(self) -> RowNotes:
        """For a restore, once the files have been written."""
        return RowNotes(self._plan.unsaved.id_map.inverse(), set_aside=self.set_aside)

    def _find_new_rows(self, context: Context, is_dry_run: bool = False) -> None:
        self._new_rows = {
            each.name: find_new_rows(each.weights.part, each.rows, each.unsaved, context, is_dry_run)
            for each in self._plan.all_parts
        }

    def _verify_files(self, context: Context) -> None:
        self._findings = self._verify(self._plan.planned, base.planned if (base := self._plan.base) else None, context)

    def _write(self, folder: Path) -> None:
        if self._plan.shared_base:
            self._write_with_shared_base(self._plan.shared_base, folder)
        elif self.has_work:
            self._write_outputs(folder)
        self._is_written = True

    def _write_with_shared_base(self, base: PartPlan, folder: Path) -> None:
        """The base is a folder of its own, so it has a commit of its own. Both are written and verified before it."""

        def way_back() -> RowNotes:
            return RowNotes(base.unsaved.id_map.inverse(), set_aside=rows_of_base(self.set_aside))

        files = base.files
        write = partial(self._write_outputs, folder)
        streamed = Streamed([output.name for output in files.outputs], files.size, write, files.stale, is_due=True)
        self.notices += write_in_place(files.source, base.fitted.snapshot.contents(), way_back, streamed)[1]
        self.has_changed_base = True

    def _write_outputs(self, folder: Path, of_shared_base: Path | None = None) -> None:
        plan, silent = self._plan, replace(self._context, progress=quietly)
        places = [
            (part.name, part.files, (of_shared_base if part is plan.base else None) or folder / part.files.folder)
            for part in plan.all_parts
        ]
        places.append(("", plan.around, folder))
        outputs = [(name, output, place) for name, files, place in places for output in files.outputs]
        self._meter(0)
        with ThreadPool(1, "weights") as thread:
            try:
                steps = [thread.submit(self._step, output.begin, place, self._meter) for _, output, place in outputs]
                self._find_new_rows(self._context if any(rows.donated for rows in plan.row_plans) else silent)
                steps += [
                    thread.submit(self._step, output.finish, place, self._meter, self._new_rows.get(name, NewRows()))
                    for name, output, place in outputs
                ]
                steps.append(thread.submit(self._context.progress, "Waiting for the loaders' check…"))
                if not self._stop.is_set():
                    self._verify_files(silent)
                for step in steps:
                    step.result()
            finally:
                self._stop.set()
        if plan.base and not plan.in_place:  # Its copy is no more open than the base itself.
            for name in ("", *(output.name for output in plan.base.files.outputs)):
                plan.base.files.source.restrict(folder / plan.base.files.folder / name, name)
        self._refuse_changed_sources()
        for part in plan.all_parts if self._keeps_rows else ():
            self._keep_old_rows(part)
        self._context.check_cancelled()

    def _step(self, work: Callable[..., None], *arguments: object) -> None:
        """After one has failed the others do nothing, so that its error is the one that is told."""
        try:
            if not self._stop.is_set():
                work(*arguments)
        except BaseException:
            self._stop.set()
            raise

    def _meter(self, more: int) -> None:
        self._context.check_cancelled()
        if self._stop.is_set():
            raise CancelledError
        before, self._written = self._written, min(self._written + more, self._size)
        # New rows come one by one.
        if not before or self._written >> 20 != before >> 20 or (more and self._written == self._size):
            self._context.progress("Writing the model…", Bytes(self._written, self._size))

    def _refuse_changed_sources(self) -> None:
        parts, source = self._plan.all_parts, self._plan.unsaved.source
        changed = [file.path.name for part in parts for file in part.weights.files if file.has_changed]
        if changed := changed or source.changed_in(source.read()):
            raise ChangedOnDiskError(changed)

    def _keep_old_rows(self, part: PartPlan) -> None:
        """A spare row that looks trained may be a token's that this tokenizer has lost."""
        weights, plan, source = part.weights, part.rows, part.unsaved.source
        rows = {row: f"spare row {row}" for row in weights.trained_spare_rows(plan.sources)} | dict(plan.given_up)
        if not rows:
            return
        name = f"{source.name.rpartition('/')[2]}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.safetensors"
        path = backups.DROPPED_ROWS.folder / name
        try:
            backups.DROPPED_ROWS.made_folder()
            write_rows(path, weights.part, rows, lambda _: self._context.check_cancelled())
        except OSError as error:
            cause = f"the rows that would be dropped cannot be kept in {path.parent}: {error.strerror}"
            if self._plan.in_place:
                raise RefusedError(f"Nothing was changed, because {cause}.") from None
            self.notices.append(f"Undo cannot bring rows back, because {cause}. {source.name} still has them.")
            return
        lagging = self._plan.parts[0].weights if part is self._plan.base else weights
        self.set_aside.append(
            SetAside(path, dict(zip(rows, rows, strict=True)), part=part.name).followed(lagging.part.lag)
        )
        spare = len(rows) - len(plan.given_up)
        kept = [quote_some(plan.given_up.values())] * bool(plan.given_up) + [count(spare, "spare id")] * bool(spare)
        self.notices.append(
            f"The old rows of {' and of '.join(kept)} are kept in {path}. You can delete those "
            f"{size_text(path.stat().st_size)} once you will not undo or restore this."
        )
