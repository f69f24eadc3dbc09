"""What sets a repair apart."""

from collections.abc import Iterable
from typing import ClassVar

from ...model.token import AddedToken
from ...snapshot.id_changes import Succession
from ...snapshot.snapshot import Snapshot
from ..base import Operation


class Repair(Operation):
    """It mends files that disagree or are malformed, often with no change to the table. It has no command."""

    succession: ClassVar[Succession] = "unknown"


def present(snapshot: Snapshot, contents: Iterable[str]) -> list[AddedToken]:
    added = snapshot.table.by_content
    return [added[name] for name in contents if name in added]
