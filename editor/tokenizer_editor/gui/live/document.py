"""The document as the window's thread sees it. Everything that changes it goes through one queue."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...app.document import Document, State
from ...app.save_report import SaveReport
from ...checks.compare.lines import changes_between
from ...core.cancel import Cancel
from ...core.errors import CancelledError, EditorError, HarmError
from ...core.progress import Progress
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import NOWHERE, Context
from ...encoding.pool import Pool
from ...features.weights.need import Need, need_for_model
from ...features.weights.row_plan import RowOptions
from ...features.weights.weights import Weights
from ...operations.base import Applied, Operation
from ...operations.history import History
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ...storage.source import Source
from .queue import Job, JobQueue, Reply

T = TypeVar("T")


class Draft(Protocol):
    """Somewhere to type, whose text becomes an edit when it is committed."""

    @property
    def widget(self) -> QWidget: ...

    @property
    def is_refused(self) -> bool: ...

    def commit(self) -> None:
        """Queue the edit that has been typed, if any."""


class Harm(NamedTuple):
    """Exactly one of `retry` and `give_up` must be called. `owner` is what waits for the edit or the save."""

    error: HarmError
    is_edit: bool
    owner: QObject
    retry: Callable[[], object]
    give_up: Callable[[], object]


def derive_tables(snapshot: Snapshot) -> None:
    """Derive what the tables will ask for, so that the window's thread need not."""
    _ = (
        snapshot.table.by_content,
        snapshot.roles,
        snapshot.listed,
        snapshot.size,
        snapshot.base_ids,
        snapshot.shown_table,
    )


def _in_turn(*actions: Callable[[], object]) -> None:
    for action in actions:
        action()


class Written(NamedTuple):
    """`changes` sum up an export, or a save that leaves something to tell. Any other save needs no summary."""

    report: SaveReport
    changes: list[str] | None


class LiveDocument(QObject):
    """`state` changes only between two turns of the event loop, with `changed`."""

    changed = Signal()
    # An edit had a side effect that the user should hear of.
    noted = Signal(str)
    # The widget whose refused text is holding something up.
    held_up_by = Signal(object)
    # Some refused text has been typed over or reverted.
    draft_withdrawn = Signal()
    # A `Harm` that the user may allow.
    harm_found = Signal(object)

    def __init__(self, opened: Opened, pool: Pool, python: str | None, parent: QObject) -> None:
        super().__init__(parent)
        self.pool, self.python = pool, python
        self.serving = NOWHERE
        # The rules that the user has let through for this document's edits, and for the save under way.
        self._allowed_in_edits = self._allowed_in_save = frozenset[str]()
        self.queue = JobQueue(self)
        self._document = Document(opened)
        self.state = self._document.state
        self._drafts: list[Draft] = []
        for signal in (self.queue.ended, self.queue.abandoned_ended):
            signal.connect(self._catch_up)

    @property
    def snapshot(self) -> Snapshot:
        return self.state.snapshot

    @property
    def saved(self) -> Snapshot:
        return self.state.saved

    @property
    def history(self) -> History:
        return self.state.history

    @property
    def source(self) -> Source:
        return self.state.source

    @property
    def unsaved(self) -> Unsaved:
        return self.state.unsaved

    @property
    def weights(self) -> Weights | None:
        return self.state.weights

    @property
    def has_refused_draft(self) -> bool:
        return any(draft.is_refused for draft in self._drafts)

    def add_draft(self, draft: Draft) -> None:
        self._drafts.append(draft)

    def commit_drafts(self) -> None:
        for draft in list(self._drafts):
            draft.commit()

    def when_committed(self, action: Callable[[], object]) -> None:
        """Once all that has been typed or asked for is in the document, and never if some text is refused."""
        self.commit_drafts()
        self.queue.then(lambda: self._drafts_hold() and action())

    def when_settled(self, action: Callable[[], object]) -> None:
        """Once nothing is queued or being typed, however much more the user asks for meanwhile."""
        self.commit_drafts()
        if self.queue.has_jobs:
            self.queue.then(partial(self.when_settled, action))
        else:
            action()

    def apply(self, operation: Operation, reply: Reply[Applied]) -> None:
        """One undo step, after whatever has been typed."""
        self.work_out_and_apply(operation.title, lambda _: operation, reply)

    def work_out_and_apply(self, title: str, make: Callable[[State], Operation], reply: Reply[Applied]) -> None:
        """`make` runs in the job, on the state that its turn finds."""
        self.commit_drafts()
        self.apply_draft(title, make, reply)

    def apply_draft(self, title: str, make: Callable[[State], Operation], reply: Reply[Applied]) -> None:
        """For a draft's own edit, which must not cut short the typing in another."""

        def done(applied: Applied) -> None:
            if notes := applied.cautions:
                self.noted.emit(" ".join(notes))
            if reply.done:
                reply.done(applied)

        def edit(context: Context) -> Applied:
            return self._document.apply(make(self._document.state), context)

        def submit() -> None:
            asking = self._asking_about_harm(replace(reply, done=done), submit, is_edit=True)
            self.queue.submit(Job(title, partial(self._work, edit), asking))

        submit()

    def undo(self) -> None:
        self.run("Undoing", self._document.undo, Reply(self))

    def redo(self) -> None:
        self.run("Redoing", self._document.redo, Reply(self))

    def go_to(self, position: int, reply: Reply[None]) -> None:
        title = "Undoing" if position < self.history.position else "Redoing"
        self.run(title, partial(self._document.go_to, position), reply)

    def save(self, reply: Reply[Written], model: RowOptions | None = None) -> None:
        self._write(f"Saving {self.source.name}", partial(self._document.save, model=model), reply)

    def export(self, target: Path, reply: Reply[Written], model: RowOptions | None = None) -> None:
        write = partial(self._document.export, target, then_edit_copy=True, model=model)
        self._write("Exporting", write, reply, is_export=True)

    def ask_if_model_is_needed(self, reply: Reply[Need]) -> None:
        self.run("Looking at the model", lambda _: need_for_model(self._document.state.unsaved), reply)

    def use_base(self, address: str, reply: Reply[None]) -> None:
        self.run(f"Opening {address}", partial(self._document.use_base, address), reply)

    def notice_save(self, reply: Reply[bool]) -> None:
        self.run("Reading the folder", lambda _: self._document.notice_save(), reply)

    def run(self, title: str, work: Callable[[Context], T], reply: Reply[T]) -> None:
        self.commit_drafts()
        self.queue.submit(Job(title, partial(self._work, work), reply))

    def _write(
        self, title: str, write: Callable[[Context], SaveReport], reply: Reply[Written], is_export: bool = False
    ) -> None:
        def work(context: Context) -> Written:
            before, report = self._document.state.unsaved, write(context)
            # Here, while the window is idle: beside its repaint, a busy thread would make it freeze.
            has_news = is_export or report.advice or report.notices
            saved = self._document.state.saved
            return Written(report, changes_between(before.saved, saved, before.id_map) if has_news else None)

        def submit() -> None:
            asking = self._asking_about_harm(reply, submit, is_edit=False)
            self.queue.submit(Job(title, partial(self._work, work), asking, writes=True, may_start=self._drafts_hold))

        self._allowed_in_save = frozenset()
        self.commit_drafts()
        submit()

    def _asking_about_harm(self, reply: Reply[T], retry: Callable[[], object], is_edit: bool) -> Reply[T]:
        def failed(error: EditorError) -> None:
            assert reply.failed
            if isinstance(error, HarmError) and error.allowable:
                # The question has said it all, so a no is a cancel. Typed text stays, with the reason beside it.
                give_up = partial(reply.failed, error if is_edit else CancelledError())
                # A save or a close that was asked for meanwhile must not overtake the answer.
                go_on = self.queue.set_aside()
                answers = (partial(_in_turn, answer, go_on) for answer in (retry, give_up))
                self.harm_found.emit(Harm(error, is_edit, reply.owner, *answers))
            else:
                reply.failed(error)

        return replace(reply, failed=failed) if reply.failed else reply

    def allow_rule(self, rule: str) -> None:
        """For a harm that the window has just shown not to apply."""
        self._allowed_in_edits |= {rule}

    def allow(self, harm: Harm) -> None:
        if harm.is_edit:
            self._allowed_in_edits |= set(harm.error.allowable)
        else:
            self._allowed_in_save |= set(harm.error.allowable)
        harm.retry()

    def _work(self, work: Callable[[Context], T], progress: Progress, cancel: Cancel) -> T:
        allowed = self._allowed_in_edits | self._allowed_in_save
        result = work(Context(self.pool, self.python, progress, cancel, self.serving, allowed))
        derive_tables(self._document.state.unsaved.edited)
        return result

    def _drafts_hold(self) -> bool:
        if refused := next((draft for draft in self._drafts if draft.is_refused), None):
            self.held_up_by.emit(refused.widget)
        return refused is None

    def _catch_up(self) -> None:
        before, self.state = self.state, self._document.state
        if self.history is not before.history:
            self.changed.emit()
