"""A document at one moment: its edits, and what is on disk. A snapshot holds only what the files say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..core.schema.id_map import IdMap
from ..core.snapshot.model_rows import ModelRows
from ..core.snapshot.snapshot import Snapshot
from ..storage.backups import SetAside
from ..storage.reading import Opened
from ..storage.source import Source


@dataclass(frozen=True, eq=False)
class Unsaved:
    """`id_map` leads from `saved` to `edited`, and `opened` is the document's first snapshot.

    `source` and `weights` are on disk now. They change under the history, so only `Operation.resolve`, the rules and
    a save may read them. `set_aside` are rows that an earlier save dropped, and that `edited` can have back.
    """

    opened: Snapshot
    saved: Snapshot
    edited: Snapshot
    id_map: IdMap
    source: Source
    weights: ModelRows | None = None
    set_aside: Sequence[SetAside] = ()

    @classmethod
    def of(cls, opened: Opened) -> Self:
        """With no edit yet."""
        return cls(opened.snapshot, opened.snapshot, opened.snapshot, IdMap(), opened.source, opened.weights)

    @classmethod
    def alone(cls, snapshot: Snapshot) -> Self:
        """With nothing on disk."""
        return cls.of(Opened(snapshot, Source("", "")))

    def then(self, edited: Snapshot, id_map: IdMap) -> Self:
        """After one more edit."""
        return replace(self, edited=edited, id_map=self.id_map.then(id_map))

    @property
    def embedding_rows(self) -> int | None:
        """The ids that the model can read: by its weights, or else by its config."""
        stored = self.weights.rows if self.weights else None
        return self.edited.architecture.readable_rows(stored) if stored else self.edited.embedding_rows

    @property
    def restarted(self) -> list[str]:
        """The tokens whose rows are to be started anew."""
        return sorted(filter(None, map(self.edited.name_of, self.id_map.restarted)))
