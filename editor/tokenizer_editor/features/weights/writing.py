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
from ...core.errors import CancelledError, ChangedOnDiskError, LoaderError, RefusedError
from ...core.phrases import count, quote, quote_some, size_text
from ...core.progress import Bytes, quietly
from ...core.schema.id_map import IdMap
from ...encoding.context import Context
from ...encoding.loaders import Loaders
from ...encoding.runtimes import TRANSFORMERS
from ...encoding.threads import ThreadPool
from ...operations.unsaved import Unsaved
from ...storage import backups
from ...storage.backups import RowNotes, SetAside
from ...storage.space import check_space, nearest_folder
from ...storage.transaction import Streamed
from . import lag, on_hub
from .model_plan import ModelPlan, plan_model
from .report import ModelReport
from .row_plan import RowOptions, RowPlan
from .streaming import Pieces, write_rows

Verify = Callable[[Unsaved, Context], Findings]


def downloaded_plan(unsaved: Unsaved, options: RowOptions, target: Path, context: Context) -> ModelPlan:
    """Of an export. It is first made from the Hub's headers, so that a refusal or a full disk costs no download."""
    planned = partial(plan_model, unsaved, options, context, in_place=False, target=target)
    if not ((plan := planned()).downloads and unsaved.source.hub):
        return plan
    size, cache = sum(plan.downloads.values()), plan.weights.folder
    is_one_disk = nearest_folder(cache).stat().st_dev == nearest_folder(target).stat().st_dev
    check_space(target, plan.size + size * is_one_disk)
    check_space(cache, size)
    context.progress(f"Downloading {size_text(size)} from the Hub…")
    on_hub.download(unsaved.source.hub, plan.downloads, context.progress, context.cancel or Cancel())
    return planned()


def _old_pieces(plan: ModelPlan, context: Context) -> Pieces:
    """For each row that starts from a text, the ids that the model has known that text by."""
    rows, old = plan.rows, plan.weights.tokenizer
    if not (texts := rows.texts):
        return rows.spellings
    # A token that the old tokenizer has too must not start from its own row, or from one that is not there.
    restarted = {*plan.unsaved.restarted, *rows.options.like}
    own = {old.id_of(name) for name in restarted}
    without = [token.content for token in old.table.tokens if token.id >= rows.readable or token.id in own]
    with Loaders(old, context.pool, cancel=context.cancel, only=[TRANSFORMERS.key]) as loaders:
        loader = loaders.working
        try:
            found = loader.pieces(list(texts.values()), without) if loader.report and loader.runtime.is_real else []
        except LoaderError as error:
            raise RefusedError(f"Nothing was written, because the new rows' pieces are unknown. {error}") from None
    pieces = {
        row: known
        for row, ids in zip(texts, found, strict=False)
        if (known := [piece for piece in ids if piece < rows.readable and piece not in own])
    }
    _require_pieces_for_chosen_texts(rows, pieces)
    return {**rows.spellings, **pieces}


def _require_pieces_for_chosen_texts(rows: RowPlan, pieces: Pieces) -> None:
    for row, name in rows.started.items():
        if name in rows.options.like and row not in pieces:
            text = quote(rows.options.like[name])
            raise RefusedError(
                f"{quote(name)} cannot start like {text}: the model has no row for a piece of that text."
            )


def _as_planned(plan: ModelPlan) -> Unsaved:
    """For the rules, which must see the size that the model is about to have, and judge no row that will change."""
    weights, id_map = plan.weights, replace(plan.unsaved.id_map, restarted=frozenset(plan.rows.sources))
    planned = weights.with_part(rows=plan.rows.after, lag=IdMap()) if weights.part.tables else weights
    return replace(plan.unsaved, edited=plan.snapshot, id_map=id_map, weights=planned)


class ModelWriter:
    """A commit that is given `streamed` has the model's files written and all of the save verified.

    With `can_be_undone` the edits go on from the written files, so the rows that these lose are set aside.
    """

    def __init__(self, plan: ModelPlan, verify: Verify, context: Context, can_be_undone: bool = False) -> None:
        self._keeps_rows = can_be_undone or plan.in_place
        self._plan, self._source, self._verify, self._context = plan, plan.unsaved.source, verify, context
        self._stop, self._written, self._size = threading.Event(), 0, plan.size
        self._findings: Findings | None = None
        self._pieces: Pieces = {}
        self._is_written = False
        self.notices: list[str] = []
        self.set_aside: SetAside | None = None

    @property
    def streamed(self) -> Streamed:
        names = [output.name for output in self._plan.outputs]
        return Streamed(names, self._size, self._write, self._plan.stale)

    @property
    def outcome(self) -> tuple[Findings, ModelReport]:
        assert self._findings
        return self._findings, ModelReport(self._plan, self._pieces, self._is_written)

    def verify(self) -> None:
        """For a dry run, or where there is nothing to write."""
        self._pieces = _old_pieces(self._plan, self._context)
        self._findings = self._verify(_as_planned(self._plan), self._context)

    def end_lag(self) -> None:
        """Weights that are rewritten match no lag note any more, but those that need no change would."""
        if not (self._plan.changed or self._plan.weights.part.lag):
            lag.forget(self._plan.weights, self._plan.snapshot.contents())

    def way_back(self) -> RowNotes:
        """For a restore, once the files have been written."""
        return RowNotes(self._plan.unsaved.id_map.inverse(), set_aside=[self.set_aside] if self.set_aside else [])

    def _write(self, folder: Path) -> None:
        if self._plan.outputs:
            self._write_outputs(folder)
        self._is_written = True

    def _write_outputs(self, folder: Path) -> None:
        silent, outputs = replace(self._context, progress=quietly), self._plan.outputs
        self._meter(0)
        with ThreadPool(1, "weights") as thread:
            try:
                steps = [thread.submit(self._step, output.begin, folder, self._meter) for output in outputs]
                self._pieces = _old_pieces(self._plan, silent)
                steps += [thread.submit(self._step, each.finish, folder, self._meter, self._pieces) for each in outputs]
                steps.append(thread.submit(self._context.progress, "Waiting for the loaders' check…"))
                if not self._stop.is_set():
                    self._findings = self._verify(_as_planned(self._plan), silent)
                for step in steps:
                    step.result()
            finally:
                self._stop.set()
        self._refuse_changed_sources()
        if self._keeps_rows:
            self._keep_old_rows()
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
        changed = [file.name for file in self._plan.weights.files if file.has_changed]
        if changed := changed or self._source.changed_in(self._source.read()):
            raise ChangedOnDiskError(changed)

    def _keep_old_rows(self) -> None:
        """A spare row that looks trained may be a token's that this tokenizer has lost."""
        weights, plan = self._plan.weights, self._plan.rows
        rows = {row: f"spare row {row}" for row in weights.trained_spare_rows(plan.sources)} | dict(plan.given_up)
        if not rows:
            return
        name = f"{self._source.name}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.safetensors"
        path = backups.DROPPED_ROWS.folder / name
        try:
            backups.DROPPED_ROWS.made_folder()
            write_rows(path, weights.part, rows, lambda _: self._context.check_cancelled())
        except OSError as error:
            cause = f"the rows that would be dropped cannot be kept in {path.parent}: {error.strerror}"
            if self._plan.in_place:
                raise RefusedError(f"Nothing was changed, because {cause}.") from None
            self.notices.append(f"Undo cannot bring rows back, because {cause}. {self._source.name} still has them.")
            return
        self.set_aside = SetAside(path, dict(zip(rows, rows, strict=True))).followed(weights.part.lag)
        spare = len(rows) - len(plan.given_up)
        kept = [quote_some(plan.given_up.values())] * bool(plan.given_up) + [count(spare, "spare id")] * bool(spare)
        self.notices.append(f"The old rows of {' and of '.join(kept)} are kept in {path}.")
