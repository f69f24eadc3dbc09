"""Results go to standard output; messages and progress to standard error."""

import json
import sys
from typing import TYPE_CHECKING, Any

from ..storage.reading import Opened, open_address

if TYPE_CHECKING:
    from ..checks.problem import Problem


def say(message: str) -> None:
    print(message, file=sys.stderr)


def progress(message: str) -> None:
    if sys.stderr.isatty():
        say(message)


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def open_and_tell(address: str) -> Opened:
    opened = open_address(address, progress)
    for notice in (*opened.notices, *opened.snapshot.notices):
        say(notice)
    return opened


def problem_text(problem: "Problem") -> str:
    fix = f"\n  fix{'' if problem.fix.safe else ' (unsafe)'}: {problem.fix.title}" if problem.fix else ""
    return f"{problem.severity} [{problem.rule}] {problem.file}: {problem.message}{fix}"
