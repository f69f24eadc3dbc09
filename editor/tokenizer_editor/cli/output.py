"""Results go to standard output; messages and progress to standard error."""

import errno
import json
import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

from ..app.opening import open_address, read_tokenizer
from ..core.errors import (
    EditorError,
    HarmError,
    NeedsBaseError,
    NeedsModelError,
    NeedsRenumberingError,
    PartRefusedError,
    wants_base_named,
)
from ..core.paths import shell_quoted
from ..core.progress import Bytes
from ..storage.reading import Opened
from ..storage.source import Source

if TYPE_CHECKING:
    from ..app.save_report import SaveReport
    from ..checks.problem import Problem


GIVE_WEIGHTS = "To write the model too, give --weights."


def _write(stream: TextIO, text: str) -> None:
    """A reader that has gone away changes neither what a command does nor its exit status."""
    _bar.hide()
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Python would flush the stream again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # Windows gives EINVAL for a closed pipe.
        if stream is sys.stdout and error.errno not in (errno.EPIPE, errno.EINVAL):
            raise EditorError(f"The result could not be written to standard output: {error.strerror}.") from None


def print_text(text: str) -> None:
    _write(sys.stdout, text)


def print_lines(lines: Iterable[str]) -> None:
    print_text("".join(f"{line}\n" for line in lines))


def print_json(value: Any) -> None:
    print_lines([json.dumps(value, ensure_ascii=False)])


class _Bar:
    """The one progress bar. Any other line takes it off the terminal first."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._shown: tuple[str, Any] | None = None

    def show(self, message: str, amount: Bytes) -> None:
        from tqdm import tqdm

        with self._lock:
            if self._shown is None or self._shown[0] != message:
                self.hide()
                style = {"unit": "B", "unit_scale": True, "leave": False, "file": sys.stderr}
                self._shown = message, tqdm(desc=message.removesuffix("…"), total=amount.total, **style)
            self._shown[1].update(amount.done - self._shown[1].n)

    def hide(self) -> None:
        with self._lock:
            if self._shown:
                self._shown[1].close()
            self._shown = None


_bar = _Bar()


def say(*messages: str) -> None:
    _write(sys.stderr, "".join(f"{message}\n" for message in messages))


def progress(message: str, amount: Bytes | None = None) -> None:
    if not sys.stderr.isatty():
        return
    if amount:
        _bar.show(message, amount)
    else:
        say(message)


def open_and_tell(arguments: Namespace, with_weights: bool = False) -> Opened:
    """The command's PATH."""
    read = open_address if with_weights else read_tokenizer
    opened = read(arguments.path, progress, part=arguments.part, base=arguments.base)
    say(*opened.all_notices)
    return opened


def problem_text(problem: "Problem") -> str:
    fix = f"\n  fix{'' if problem.fix.safe else ' (unsafe)'}: {problem.fix.title_for_commands}" if problem.fix else ""
    return f"{problem.severity} [{problem.rule}] {problem.file}: {problem.message}{fix}"


def remaining_problems(report: "SaveReport", source: Source) -> list[str]:
    place = "file" if source.suffix else "folder"
    return [
        (f"Already in the {place}: " if problem.inherited and report.changed else "") + problem_text(problem)
        for problem in report.remaining
    ]


def table_lines(report: "SaveReport") -> list[str]:
    return [f"  {line}" for line in report.model.table_lines] if report.model else []


def report_json(report: "SaveReport", diff: str) -> dict[str, Any]:
    problems = [problem.as_dict() | {"inherited": problem.inherited} for problem in report.problems]
    return {
        "changed": report.changed,
        "loaders": report.loaders,
        **report.coverage.as_dict(),
        "problems": problems,
        "advice": report.advice,
        "diff": diff,
        **({"weights": report.model.as_dict()} if report.model else {}),
    }


def way_out(error: EditorError | None) -> str:
    """The option that answers a refusal, if there is one."""
    if isinstance(error, NeedsModelError):
        return GIVE_WEIGHTS
    if isinstance(error, PartRefusedError):
        return f"To edit one part alone, give --part {error.parts[0]}."
    if isinstance(error, NeedsBaseError) and error.shared:
        return f"To change it all the same, give --base {shell_quoted(error.shared)}."
    if wants_base_named(error):
        return "Name the base with --base PATH, or --base hf://OWNER/NAME."
    if isinstance(error, NeedsRenumberingError):
        return "To move the ids, give --renumber."
    if isinstance(error, HarmError) and error.allowable:
        return f"To save it all the same, give {' '.join(f'--allow {rule}' for rule in error.allowable)}."
    return ""
