"""Remembering which files are a recipe's result, since they cannot always show it, as after a swap of two names."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..operations.base import Operation
from ..snapshot.snapshot import Snapshot
from ..storage import backups
from ..storage.source import digest, digests_of
from .files import as_step


@dataclass(frozen=True)
class Mark:
    """Three digests: these `steps` made `result` of `start`."""

    steps: str
    start: str
    result: str

    @classmethod
    def of(cls, steps: Sequence[Operation], start: Snapshot, result: Snapshot) -> Self:
        return cls(_digests_so_far(steps)[-1], _files_digest(start), _files_digest(result))

    def keep(self) -> None:
        """The latest holds: whoever swaps the names back makes the old result a start again."""
        with suppress(OSError):
            _path(self.steps, self.start).unlink(missing_ok=True)
            (path := _path(self.steps, self.result)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.start.encode())


def steps_done(steps: Sequence[Operation], snapshot: Snapshot) -> int:
    """How many of the first steps these very files are known to be the result of."""
    files, so_far = _files_digest(snapshot), _digests_so_far(steps)
    return next((done for done in range(len(steps), 0, -1) if _start_of(so_far[done], files) is not None), 0)


def mark_appended(earlier: Sequence[Operation], added: Sequence[Operation], before: Snapshot, after: Snapshot) -> None:
    """`after` is the longer recipe's result only if `before` was the shorter one's."""
    files, so_far = _files_digest(before), _digests_so_far([*earlier, *added])
    if added and (start := _start_of(so_far[len(earlier)], files) if earlier else files):
        Mark(so_far[-1], start, _files_digest(after)).keep()


def _path(steps: str, result: str) -> Path:
    return backups.home() / "applied-1" / digest(f"{steps} {result}".encode())


def _start_of(steps: str, result: str) -> str | None:
    try:
        return _path(steps, result).read_bytes().decode(errors="replace")
    except OSError:
        return None


def _files_digest(snapshot: Snapshot) -> str:
    return digest(json.dumps(digests_of(snapshot.contents()), sort_keys=True).encode())


def _digests_so_far(steps: Sequence[Operation]) -> list[str]:
    """Of none of the steps, of the first, of the first two, and so on."""
    running = hashlib.sha256()
    found = [running.hexdigest()]
    for step in steps:
        running.update(json.dumps([as_step(step), list(_files_read_by(step))], sort_keys=True).encode())
        found.append(running.hexdigest())
    return found


def _files_read_by(step: Operation) -> Iterator[str]:
    """A step whose list of tokens or corpus has changed is another step."""
    for name, argument in step.arguments().items():
        given = getattr(step, name) if argument.is_address else None
        for path in map(Path, filter(None, given if isinstance(given, list) else [given])):
            with suppress(OSError):
                if path.is_file():
                    with path.open("rb") as stream:
                        yield hashlib.file_digest(stream, "sha256").hexdigest()
