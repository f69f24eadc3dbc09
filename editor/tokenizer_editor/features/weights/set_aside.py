"""The file that keeps the rows which a save dropped or overwrote, and reading them back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import UnreadableError
from ...core.values import shared_ends
from ...operations.compound import Restore
from ...operations.history import History, Step
from ...storage.backups import SetAside
from .parts import TokenTable
from .safetensors_header import read_header

VERSION = "1"


class StoredRow(NamedTuple):
    path: Path
    position: int


def tensor_name(table: TokenTable) -> str:
    return f"{table.file}/{table.tensor.name}"


def stored_rows_of(kept: SetAside, tables: Sequence[TokenTable]) -> dict[int, StoredRow]:
    """By today's id. There are none if the file has been deleted, or is of other tables."""
    try:
        header = read_header(kept.path)
        ids = json.loads((header.metadata or {})["ids"])
    except (OSError, UnreadableError, KeyError, ValueError):
        return {}
    stored = {tensor.name: tensor for tensor in header.tensors}
    for table in tables:
        tensor = stored.get(tensor_name(table))
        if tensor is None or tensor.dtype != table.tensor.dtype or len(tensor.shape) != len(table.tensor.shape):
            return {}
        if tensor.shape != table.shape_with(tensor.shape[table.axis]):
            return {}
    return {kept.ids[index]: StoredRow(kept.path, place) for place, index in enumerate(ids) if index in kept.ids}


def rows_to_restore(history: History, saves: Sequence[tuple[SetAside, tuple[Step, ...]]]) -> list[SetAside]:
    """The rows that an undo past their save, or a restored version, can have back.

    Each of the `saves` has the rows that it set aside, and the steps that had led to the files which it replaced.
    """
    found = [rows._replace(overwrites=False).followed(history.id_map_since(steps)) for rows, steps in saves]
    done = history.steps[: history.position]
    for place in range(shared_ends(history.saved_steps, done)[0], len(done)):
        if isinstance(operation := done[place].operation, Restore):
            since = history.id_map_since(done[: place + 1])
            found += [rows.followed(since) for rows in operation.set_aside]
    return [rows for rows in found if rows.ids]
