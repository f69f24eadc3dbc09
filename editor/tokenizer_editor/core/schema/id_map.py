"""What became of each id in an edit, or in many, and where the rows of new ones come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Donor:
    """Another tokenizer, which new tokens came from. `names` has what it calls each of our ids that it has too.

    If it `has_rows`, those of its model start the new ones. `vocab_size` is its model's, if ours is to have the same.
    """

    address: str
    label: str
    names: Mapping[int, str]
    has_rows: bool
    vocab_size: int | None = None

    def followed(self, later: "IdMap") -> "Donor":
        if not (later.moved or later.dropped):
            return self
        names = {now: name for index, name in self.names.items() if (now := later.follow(index)) is not None}
        return self if names == self.names else replace(self, names=names, vocab_size=None)


@dataclass(frozen=True)
class IdMap:
    """`moved` and `dropped` are in the old ids, and `new` in the new ones. Any other id keeps its meaning.

    A renamed token keeps its id. A slot that is taken over is dropped, and is new. The map is false if every id
    keeps its meaning, although some may be `restarted`: they ask for a new row if the next save is with the model.
    For a model of several parts, `parts` has the map of each by its name, this one's too.
    With `is_new_vocabulary`, the base entries were replaced as a whole, and not added to or trimmed. If it
    `is_adopted`, the pipeline came with them. A new id may start as a `copied` old one, or from one of the `donors`.
    """

    moved: Mapping[int, int] = field(default_factory=dict)
    dropped: frozenset[int] = frozenset()
    new: frozenset[int] = frozenset()
    restarted: frozenset[int] = frozenset()
    parts: Mapping[str, "IdMap"] = field(default_factory=dict)
    is_new_vocabulary: bool = False
    is_adopted: bool = False
    copied: Mapping[int, int] = field(default_factory=dict)
    donors: Sequence[Donor] = ()

    def __bool__(self) -> bool:
        return bool(self.moved or self.dropped or self.new)

    @classmethod
    def by_name(cls, old: Mapping[str, int], new: Mapping[str, int]) -> "IdMap":
        """From each name's id before and after an edit. It would take a renamed token for one dropped and one new."""
        return cls(
            {was: now for name, was in old.items() if (now := new.get(name, was)) != was},
            frozenset(was for name, was in old.items() if name not in new),
            frozenset(now for name, now in new.items() if name not in old),
        )

    def of_part(self, name: str) -> "IdMap":
        """An adapter's base has no map of its own, and gets this one."""
        return self.parts.get(name, self)

    def follow(self, old_id: int) -> int | None:
        """What an old id is now. None if its token is gone."""
        return None if old_id in self.dropped else self.moved.get(old_id, old_id)

    def as_table(self, size: int) -> dict[int, int]:
        """Each old id below `size` with its new one. One that is gone is left out."""
        return {old: new for old in range(size) if (new := self.follow(old)) is not None}

    def inverse(self) -> "IdMap":
        """The map of the undo. It starts no row in a way of its own."""
        parts = {name: each.inverse() for name, each in self.parts.items()}
        back = {new: old for old, new in self.moved.items()}
        return IdMap(back, self.new, self.dropped, frozenset(), parts, self.is_new_vocabulary, self.is_adopted)

    def then(self, later: "IdMap") -> "IdMap":
        """One map for this edit and the `later` one, whose old ids must be this one's new ids. That is not checked.

        An id that the first brought and the second took is in neither `new` nor `dropped`.
        """
        return replace(
            self._ids_then(later) if self and later else self or later,
            restarted=later.restarted.union(now for now in map(later.follow, self.restarted) if now is not None),
            parts={
                name: self.parts.get(name, IdMap()).then(later.parts.get(name, IdMap()))
                for name in {**self.parts, **later.parts}
            },
            is_new_vocabulary=self.is_new_vocabulary or later.is_new_vocabulary,
            is_adopted=self.is_adopted or later.is_adopted,
            donors=(*(donor.followed(later) for donor in self.donors), *later.donors),
        )

    def _ids_then(self, later: "IdMap") -> "IdMap":
        back = self.inverse()
        touched = {*self.moved, *map(back.follow, (*later.moved, *later.dropped))}
        ends = {old: later.follow(self.moved.get(old, old)) for old in touched if old is not None}
        changed = {*later.moved, *later.dropped} & self.new
        carried = (end for end in map(later.follow, changed) if end is not None)
        copies = [(later.follow(new), old) for new, old in self.copied.items()]
        later_copies = [(new, self.copied.get(old, back.follow(old))) for new, old in later.copied.items()]
        return IdMap(
            {old: end for old, end in ends.items() if end is not None and end != old},
            self.dropped.union(old for old, end in ends.items() if end is None),
            (self.new - changed).union(later.new, carried),
            copied={new: old for new, old in (*copies, *later_copies) if new is not None and old is not None},
        )
