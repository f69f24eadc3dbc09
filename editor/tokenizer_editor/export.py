"""The one way to disk: check, stage, reload with the real loaders, and only then commit."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .checks.problem import Problem
from .checks.runner import by_severity, can_block, read_problems, run_problems, with_origins
from .encoding.context import Context
from .encoding.loaders import Loaders
from .model.errors import RefusedError
from .model.escapes import count, id_spans
from .model.vocabulary import is_reserved
from .snapshot.snapshot import Snapshot
from .storage import commit
from .storage.source import Source, digests_of


class BlockedError(RefusedError):
    """The edits introduced errors."""

    def __init__(self, problems: list[Problem]) -> None:
        causes = "".join(f"\n• {problem.message} [{problem.rule}]" for problem in problems)
        super().__init__(f"Nothing was written, because the edits would break the tokenizer:{causes}")


@dataclass(frozen=True)
class Outcome:
    """`advice` is what is left for the user to do. `source` is where the files now are."""

    problems: list[Problem]
    loaders: list[str]
    advice: list[str]
    source: Source | None = None
    notices: tuple[str, ...] = ()

    @property
    def remaining(self) -> list[Problem]:
        """The errors and warnings that the advice does not already cover."""
        covered = [
            problem for problem in self.problems if problem.rule == "ids-past-embeddings" and not problem.inherited
        ]
        return [problem for problem in self.problems if problem.severity != "note" and problem not in covered]


@contextmanager
def _loading(snapshot: Snapshot, context: Context) -> Iterator["Future[Loaders]"]:
    """The children load while this process reads the rules. They are released when both are done."""
    threads = ThreadPoolExecutor(1, "verify")
    future = threads.submit(context.load, snapshot)
    threads.shutdown(wait=False)
    try:
        yield future
    finally:
        future.add_done_callback(lambda done: None if done.exception() else done.result().close())


def verify(original: Snapshot, edited: Snapshot, context: Context) -> Outcome:
    """Raise if the edits introduced an error. A fault that the folder already had never blocks."""
    context.progress("Checking the files…")
    commit.check_sizes(edited.contents())
    with _loading(edited, context) as loading:
        read = read_problems(edited, context.cancel)
        read_before = read_problems(original) if edited is not original and read else []
        if edited is not original:
            read = with_origins(read, edited, read_before, original)
            _refuse_new_errors(read)
        to_do = advice(original, edited)
        context.progress("Loading them with the real loaders…")
        loaders = loading.result()
        context.progress("Trying the tokens…")
        ran, labels = run_problems(loaders, context.cancel), [loader.label for loader in loaders.real]
    if edited is not original and any(map(can_block, ran)):
        context.progress("Loading the original, to tell old faults from new…")
        with context.load(original) as loaders:
            ran = with_origins(ran, edited, [*read_before, *run_problems(loaders)], original)
        _refuse_new_errors(ran)
    else:
        # Loading the original only to label warnings would double the time.
        old, new = original.table.by_content, edited.table.by_content
        ran = [replace(p, inherited=all(old.get(name) == new.get(name) for name in p.tokens)) for p in ran]
    context.check_cancelled()
    return Outcome(by_severity([*read, *ran]), labels, to_do)


def _refuse_new_errors(problems: list[Problem]) -> None:
    if blocking := [problem for problem in problems if can_block(problem) and not problem.inherited]:
        raise BlockedError(blocking)


def export(original: Snapshot, edited: Snapshot, target: Path, context: Context) -> Outcome:
    commit.check_target(target)
    outcome = verify(original, edited, context)
    context.progress("Writing…")
    contents = edited.contents()
    commit.write_new_folder(target, contents)
    folder = target.resolve()
    digests = digests_of(contents)
    return replace(outcome, source=Source(str(folder), folder.name, folder, None, digests))


def save(original: Snapshot, edited: Snapshot, source: Source, context: Context) -> Outcome:
    contents = edited.contents()
    commit.check_in_place(source, contents)
    outcome = verify(original, edited, context)
    context.progress("Writing…")
    saved, notices = commit.write_in_place(source, contents)
    return replace(outcome, source=saved, notices=tuple(notices))


def advice(original: Snapshot, edited: Snapshot) -> list[str]:
    """The rows that the model now needs, and the ids that it has not learnt."""
    lines, rows = [], edited.embedding_rows
    resize = f"model.resize_token_embeddings({edited.size})"
    if edited.size > original.size and rows is None:
        lines.append(f"The model needs at least {edited.size} embedding rows. If it has fewer, run: {resize}")
    elif rows is not None and edited.size > max(rows, original.size):
        lines.append(f"The model has {rows} embedding rows and now needs {edited.size}. Run: {resize}")
    elif edited.size > original.size:
        lines.append(f"The model's {rows} embedding rows are enough; it needs no resize.")
    untrained, moved = [], []
    for token in edited.table.tokens:
        old_id = original.id_of(token.content)
        if old_id is None and token.id < original.size:
            was = original.name_of(token.id)
            if (was is None or is_reserved(was)) and not is_reserved(token.content):
                untrained.append(token.id)
        elif old_id is None:
            untrained.append(token.id)
        elif old_id != token.id:
            moved.append(token.id)
    if untrained:
        lines.append(f"{count(len(untrained), 'id')} to train: {id_spans(untrained)}.")
    if moved:
        lines.append(
            f"{count(len(moved), 'token')} moved, to id {id_spans(moved)}. "
            "Move their embedding rows too, or retrain them."
        )
    return lines
