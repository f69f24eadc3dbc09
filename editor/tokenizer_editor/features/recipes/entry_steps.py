"""The steps that give one tokenizer the base entries of another, where that one was made from it."""

from collections.abc import Callable, Iterator
from itertools import count, takewhile

from ...core.schema.merges import makers
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.snapshot import Snapshot
from ...operations.base import Operation
from ...operations.entries import AddEntries
from ...operations.trimming import KeepEntries, RemoveEntries

Wanted = Callable[[str, str], bool]


def _are_related(start: Snapshot, goal: Snapshot) -> bool:
    """Extending and trimming keep the entries' order, and two vocabularies that were trained apart do not."""
    old, new = start.vocabulary, goal.vocabulary
    if not (old and new) or old is new or old.kind != new.kind:
        return False
    if old.size == new.size and not (_has_entry_of_its_own(start, goal) and _has_entry_of_its_own(goal, start)):
        return False  # Only names differ.
    shared = [old.ids[name] for name in sorted(new.ids, key=new.ids.__getitem__) if name in old.ids]
    in_order = sum(1 for _ in takewhile(lambda place: shared[place] < shared[place + 1], range(len(shared) - 1)))
    return 2 * in_order > len(shared)


def is_entry_only_of(one: Snapshot, other: Snapshot, name: str) -> bool:
    return name in one.base_ids and name not in one.table.by_content and other.id_of(name) is None


def _has_entry_of_its_own(one: Snapshot, other: Snapshot) -> bool:
    names = one.base_ids.keys() - other.base_ids.keys()
    return any(is_entry_only_of(one, other, name) and not is_reserved(name) for name in names)


def entry_removals(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    if not _are_related(start, goal):
        return
    # A removal moves every later entry, so up to here none was removed.
    last_in_place = max((index for name, index in start.base_ids.items() if goal.id_of(name) == index), default=-1)
    gone = {
        name: None
        for name, index in start.base_ids.items()
        if index > last_in_place and is_entry_only_of(start, goal, name) and wanted("token", name)
        # A slot that has been taken over is a rename.
        if not (is_reserved(name) and index in goal.table.by_id and start.id_of(goal.name_of(index) or "") is None)
    }
    if 2 * len(gone) > len(start.base_ids):
        yield KeepEntries(entries=[name for name in start.base_ids if name not in gone])
    elif gone:
        yield RemoveEntries(entries=list(gone))


def first_missing_entry(start: Snapshot, goal: Snapshot) -> int | None:
    """Tokens that the goal has after this id must wait for it."""
    if not (start.vocabulary and _are_related(start, goal)):
        return None
    later = range(start.vocabulary.size, goal.size)
    return next((index for index in later if is_entry_only_of(goal, start, goal.name_of(index) or "")), None)


def entry_additions(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    if goal.vocabulary and (first := first_missing_entry(start, goal)) is not None:
        made, later = makers(goal.vocabulary), (goal.name_of(index) or "" for index in count(first))
        new = [
            name for name in takewhile(lambda name: is_entry_only_of(goal, start, name), later) if wanted("token", name)
        ]
        if new:
            yield AddEntries(entries=[list(made[name][0][:2]) if made.get(name) else name for name in new])
