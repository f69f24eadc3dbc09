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

    def of_part(self, name: str) -> "Unsaved":
        """As if one of the other parts were the open tokenizer."""
        opened, saved, edited = (each.parts[name] for each in (self.opened, self.saved, self.edited))
        weights, id_map = self.weights.others.get(name) if self.weights else None, self.id_map.parts.get(name, IdMap())
        return Unsaved(opened, saved, edited, id_map, self.source, weights, self.set_aside)

    @property
    def each_part(self) -> list["Unsaved"]:
        """This one, and then the others that edits reach. A restore can also change those that they do not."""
        others = map(self.of_part, self.edited.parts)
        return [self, *(each for each in others if self.source.part is None or each.has_other_files)]

    @property
    def label(self) -> str:
        """What a message calls this part, unless the user picked it."""
        return "" if self.source.part == self.edited.place.name else self.edited.place.name

    @property
    def has_other_files(self) -> bool:
        return self.saved.files != self.edited.files and self.saved.contents() != self.edited.contents()

    @property
    def flaws(self) -> dict[str, str]:
        """Those that this part's files have on disk, by their standard names."""
        paths = {name: self.saved.place.path_of(name) for name in self.saved.files}
        return {name: self.source.flaws[path] for name, path in paths.items() if path in self.source.flaws}

    @property
    def embedding_rows(self) -> int | None:
        """The ids that the model can read: by its weights, or else by its config."""
        stored = self.weights.rows if self.weights else None
        return self.edited.architecture.readable_rows(stored) if stored else self.edited.embedding_rows

    @property
    def restarted(self) -> list[str]:
        """The tokens whose rows are to be started anew."""
        return sorted(filter(None, map(self.edited.name_of, self.id_map.restarted)))
