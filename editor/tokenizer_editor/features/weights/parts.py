"""What the headers of a folder's weight files say. The tensors themselves stay on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...core.schema.id_map import IdMap
from .safetensors_header import Header, Tensor
from .shard_index import ADAPTER, ShardIndex

if TYPE_CHECKING:
    from ...core.snapshot.snapshot import Snapshot


class WeightFile(NamedTuple):
    """`stamp` is its size and its time of change, which tell whether it is still the same."""

    name: str
    header: Header
    stamp: tuple[int, int] = (0, 0)


class TokenTable(NamedTuple):
    """A tensor that has a row for each id along one `axis`."""

    file: str
    tensor: Tensor
    axis: int
    kind: Literal["embedding", "per layer", "head", "bias", "routing", "adapter"]

    @property
    def rows(self) -> int:
        return self.tensor.shape[self.axis]

    @property
    def has_vectors(self) -> bool:
        """Whether a row is what tells one token from another, as a bias or an adapter's update is not."""
        return self.kind in ("embedding", "per layer", "head") and self.axis == 0

    def shape_with(self, rows: int) -> tuple[int, ...]:
        return (*self.tensor.shape[: self.axis], rows, *self.tensor.shape[self.axis + 1 :])


class Obstacle(NamedTuple):
    """Why the editor cannot change these weights. Those of the kind "unsupported" can be changed with torch,
    and "foreign" ones are for another runtime.
    """

    kind: Literal["absent", "damaged", "unsupported", "foreign"]
    file: str
    cause: str


@dataclass(frozen=True, eq=False)
class Weights:
    """The rows are those of `tokenizer`'s ids. `lag` leads from there to the saved state, past saves without them.

    `rows` is the `vocab_size` that the tables have. Weights that are `on_hub` have not been read.
    """

    folder: Path
    tokenizer: "Snapshot"
    files: Sequence[WeightFile] = ()
    index: ShardIndex | None = None
    tables: Sequence[TokenTable] = ()
    rows: int | None = None
    obstacle: Obstacle | None = None
    on_hub: bool = False
    lag: IdMap = field(default_factory=IdMap)

    @property
    def names(self) -> list[str]:
        return [*(file.name for file in self.files), *([self.index.name] if self.index else [])]

    @property
    def is_adapter(self) -> bool:
        """With no base model beside it."""
        return [file.name for file in self.files] == [ADAPTER]

    @property
    def can_follow(self) -> bool:
        return self.obstacle is None and (self.on_hub or bool(self.tables))

    @property
    def is_unsupported(self) -> bool:
        return self.obstacle is not None and self.obstacle.kind == "unsupported"

    def file_of(self, table: TokenTable) -> WeightFile:
        return next(file for file in self.files if file.name == table.file)
