"""What the headers of a folder's weight files say, as the document keeps it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

from ...core.formats import names
from ...core.snapshot.snapshot import Snapshot
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from .parts import Obstacle, Part, WeightFile
from .shard_index import ShardIndex
from .untrained import trained_spare_rows


@dataclass(frozen=True, eq=False)
class Weights:
    """The first of the `parts` is the open tokenizer's. A save copies the others' files as they are.

    An `obstacle` keeps them from following. Those that are `on_hub` have not been downloaded.
    """

    folder: Path
    parts: Sequence[Part]
    index: ShardIndex | None = None
    obstacle: Obstacle | None = None
    on_hub: bool = False

    @property
    def part(self) -> Part:
        return self.parts[0]

    def with_part(self, **fields: Any) -> Self:
        return replace(self, parts=[replace(self.part, **fields), *self.parts[1:]])

    @property
    def tokenizer(self) -> Snapshot:
        return self.part.tokenizer

    @property
    def rows(self) -> int | None:
        return self.part.rows

    @property
    def files(self) -> list[WeightFile]:
        return [file for part in self.parts for file in part.files]

    @property
    def file_names(self) -> list[str]:
        return [*(file.name for file in self.files), *([self.index.name] if self.index else [])]

    @property
    def is_adapter(self) -> bool:
        """With no base model beside it."""
        return self.file_names == [names.ADAPTER_WEIGHTS]

    @property
    def can_follow(self) -> bool:
        return self.obstacle is None and (self.on_hub or bool(self.part.tables))

    @property
    def is_unsupported(self) -> bool:
        return self.obstacle is not None and self.obstacle.kind == "unsupported"

    def trained_spare_rows(self, ids: Iterable[int]) -> list[int]:
        return trained_spare_rows(self.part, ids)


def weights_in(holder: Unsaved | Opened) -> Weights | None:
    """The core knows them only as `ModelRows`."""
    return cast(Weights | None, holder.weights)


def stored_rows(unsaved: Unsaved, contents: Iterable[str]) -> dict[str, int]:
    """Where the weights on disk have each of these tokens. One whose row is about to be started is left out."""
    if (weights := weights_in(unsaved)) is None or not weights.part.tables:
        return {}
    back, rows = weights.part.lag.then(unsaved.id_map).inverse(), min(weights.rows or 0, weights.tokenizer.size)
    ids = {name: i for name in contents if (i := unsaved.edited.id_of(name)) is not None}
    kept = {name: back.follow(i) for name, i in ids.items() if i not in unsaved.id_map.restarted}
    return {name: row for name, row in kept.items() if row is not None and row < rows}
