"""All that the core knows of a model's weights. `features/weights` provides it."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from .snapshot import Snapshot


class ModelRows(Protocol):
    @property
    def tokenizer(self) -> Snapshot:
        """The one whose ids the rows belong to. It is older than the saved one after a save without the model."""

    @property
    def rows(self) -> int | None:
        """The `vocab_size` that the token tables really have."""

    @property
    def can_follow(self) -> bool:
        """Whether a save can change them."""

    @property
    def others(self) -> Mapping[str, "ModelRows"]:
        """Those of the model's other parts, by name."""

    def trained_spare_rows(self, ids: Iterable[int]) -> list[int]:
        """Those of these ids that have no token, and a row that looks trained all the same."""
