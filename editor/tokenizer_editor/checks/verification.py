"""What must hold before anything is written: the real loaders ran, and the edits broke nothing."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..encoding.threads import ThreadPool
from ..model.errors import LoaderUnavailableError, RefusedError
from ..snapshot.snapshot import Snapshot
from ..storage import commit
from .baseline import Baseline
from .problem import Problem
from .rules.behaviour import token_kinds
from .runner import Findings, by_severity, can_block, loader_findings
from .whole_vocabulary import has_other_entries, vocabulary_faults


class BlockedError(RefusedError):
    """The edits introduced errors."""

    def __init__(self, problems: list[Problem]) -> None:
        causes = "".join(f"\n• {problem.message} [{problem.rule}]" for problem in problems)
        super().__init__(f"Nothing was written, because the edits would break the tokenizer or its model:{causes}")


@contextmanager
def _loading(snapshot: Snapshot, context: Context) -> Iterator["Future[Loaders]"]:
    """The children load while this process reads the rules. They are released when both are done."""
    threads = ThreadPool(1, "verify")
    future = threads.submit(context.load, snapshot)
    threads.shutdown(wait=False)
    try:
        yield future
    finally:
        future.add_done_callback(lambda done: None if done.exception() else done.result().close())


def _refuse_new_errors(problems: list[Problem]) -> None:
    if blocking := [problem for problem in problems if can_block(problem) and not problem.inherited]:
        raise BlockedError(blocking)


def verify(baseline: Baseline, edited: Snapshot, context: Context) -> Findings:
    """A fault that the folder already had never blocks. A loader that gave no answer always does."""
    context.progress("Checking the files…")
    commit.check_sizes(edited.contents())
    try:
        with _loading(edited, context) as loading:
            in_files = baseline.check_files(edited, context.cancel)
            _refuse_new_errors(in_files)
            context.progress("Loading them with the real loaders…")
            token_kinds(edited.table)  # The rules need it next, and there is nothing else to do meanwhile.
            loaders = loading.result()
            context.progress("Trying the tokens…")
            found = loader_findings(loaders, context.cancel)
            if has_other_entries(baseline.saved, edited):
                context.progress("Trying the whole vocabulary…")
                if faults := " ".join(vocabulary_faults(baseline.saved, loaders, context)):
                    raise RefusedError(f"Nothing was written, because the vocabulary failed its check. {faults}")
                found = replace(found, coverage=replace(found.coverage, ids=edited.size))
            served = baseline.check_targets(loaders, context)
        # No target's rule stops a folder's save, so neither does one that could not run.
        found = baseline.label(found, edited, context).joined(served if edited.gguf else replace(served, crash=None))
    except LoaderUnavailableError as error:
        raise _unverified(str(error)) from None
    _refuse_new_errors(found.problems)
    if found.crash:
        raise _unverified(found.crash)
    context.check_cancelled()
    return replace(found, problems=by_severity([*in_files, *found.problems]))


def _unverified(cause: str) -> LoaderUnavailableError:
    return LoaderUnavailableError(f"Nothing was written, because the files could not be verified. {cause}")
