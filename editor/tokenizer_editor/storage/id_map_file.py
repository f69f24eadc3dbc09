"""The file that tells other programs each old id's new one: {"version": 1, "ids": {"0": 0, "5": 1}}."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import EditorError, RefusedError, UnreadableError
from .durable import check_writable, replace_file

VERSION = 1
_START = re.compile(rb'\s*\{"version": \d+, "ids": \{|\s*\Z')


def check_id_map_path(path: Path, ids: Mapping[int, int] | None = None) -> None:
    """Raise, before anything is written, if an id map would fail there, or overwrite anything but these very `ids`."""
    check_writable(path, "an id map")
    if not path.exists():
        return
    with path.open("rb") as stream:
        if not _START.match(stream.read(100)):
            raise UnreadableError(str(path), "this file is no id map, and is not overwritten.")
    if ids is not None and path.read_bytes().strip() not in (b"", _spelt(ids)):
        raise RefusedError(f"{path} holds another id map, which may be the only one. Choose another name.")


def _spelt(ids: Mapping[int, int]) -> bytes:
    return json.dumps({"version": VERSION, "ids": ids}).encode()


def write_id_map(path: Path, ids: Mapping[int, int]) -> None:
    check_id_map_path(path, ids)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path.resolve(), _spelt(ids) + b"\n")
    except OSError as error:
        raise EditorError(f"The id map {path} could not be written: {error.strerror}.") from None
