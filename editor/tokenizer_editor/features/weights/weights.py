"""What the headers of a folder's weight files say, as the document keeps it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from ...core.formats import names
from ...core.formats.weight_names import is_adapter
from ...core.snapshot.snapshot import Snapshot
from ...operations.unsaved import Unsaved
from ...storage.base_model import why_not_found
from ...storage.reading import Opened
from .checkpoints import Checkpoint
from .parts import Obstacle, Part, WeightFile
from .untrained import trained_spare_rows


@dataclass(frozen=True, eq=False)
class Weights:
    """Those that read one tokenizer's ids, with the model's `others` and an adapter's `base`, if it was found.

    An `obstacle` keeps them from following. Those that are `on_hub` have not been downloaded.
    """

    folder: Path
    part: Part
    checkpoints: Sequence[Checkpoint] = ()
    obstacle: Obstacle | None = None
    on_hub: bool = False
    others: Mapping[str, "Weights"] = field(default_factory=dict)
    base: Opened | None = None
    # Why a base that is there could not be read.
    base_fault: str = ""

    def with_part(self, **fields: Any) -> Self:
        return replace(self, part=replace(self.part, **fields))

    @property
    def tokenizer(self) -> Snapshot:
        return self.part.tokenizer

    @property
    def of_base(self) -> "Weights | None":
        return weights_in(self.base) if self.base else None

    @property
    def rows(self) -> int | None:
        """An adapter with no table has its base's."""
        return self.part.rows or (self.of_base.rows if self.of_base else None)

    @property
    def files(self) -> Sequence[WeightFile]:
        return self.part.files

    @property
    def file_names(self) -> list[str]:
        """As they are stored."""
        return [name for checkpoint in self.checkpoints for name in checkpoint.stored_names]

    @property
    def is_adapter(self) -> bool:
        """With no base model beside it."""
        if self.checkpoints:
            return all(is_adapter(checkpoint.entry) for checkpoint in self.checkpoints)
        return self.tokenizer.model_config is None and any(map(names.is_adapter_config, self.tokenizer.files))

    @property
    def lacks_base(self) -> bool:
        """Whether this is an adapter whose base's weights are not at hand."""
        return self.is_adapter and self.of_base is None

    @property
    def why_no_base(self) -> str:
        return (
            f"Its base model cannot be opened. {self.base_fault}" if self.base_fault else why_not_found(self.tokenizer)
        )

    def with_base_of(self, other: "Weights") -> Self:
        return replace(self, base=other.base, base_fault=other.base_fault)

    @property
    def is_unread(self) -> bool:
        """A pickle has no header, so its tensors are known only once it has been downloaded."""
        return self.on_hub and any(checkpoint.is_pickled for checkpoint in self.checkpoints)

    @property
    def can_follow(self) -> bool:
        has_rows = self.on_hub or bool(self.part.tables) or bool(self.of_base and self.of_base.can_follow)
        return self.obstacle is None and has_rows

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
