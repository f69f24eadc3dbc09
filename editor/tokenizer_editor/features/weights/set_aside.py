"""The file that keeps the rows which a save in place dropped or overwrote, and reading them back."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import UnreadableError
from ...core.schema.id_map import IdMap
from .parts import TokenTable
from .safetensors_header import read_header

VERSION = "1"


class SetAside(NamedTuple):
    """`ids` lead from those in the file to today's. With `overwrites`, its rows also replace rows that are in use."""

    path: Path
    ids: Mapping[int, int]
    overwrites: bool = True

    def followed(self, later: IdMap) -> "SetAside":
        now = {stored: later.follow(index) for stored, index in self.ids.items()}
        return self._replace(ids={was: i for was, i in now.items() if i is not None and i not in later.new})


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
