"""The file that tells other programs each old id's new one: {"version": 1, "ids": {"0": 0, "5": 1}}."""

import json
import re
from pathlib import Path

from ..model.errors import EditorError, UnreadableError
from . import transaction

VERSION = 1
_START = re.compile(rb'\s*\{"version": \d+, "ids": \{|\s*\Z')


def check_replaceable(path: Path) -> None:
    """Raise, before anything is written, if an id map would fail there or overwrite something else."""
    transaction.check_writable(path, "an id map")
    if path.exists():
        with path.open("rb") as stream:
            if not _START.match(stream.read(100)):
                raise UnreadableError(str(path), "this file is no id map, and is not overwritten.")


def write_id_map(path: Path, ids: dict[int, int]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        transaction.replace_file(path.resolve(), json.dumps({"version": VERSION, "ids": ids}).encode() + b"\n")
    except OSError as error:
        raise EditorError(f"The id map {path} could not be written: {error.strerror}.") from None
