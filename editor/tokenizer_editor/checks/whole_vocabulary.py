"""Trying every entry on the real loaders. That is too slow for a rule, and is done once entries have come or gone."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

from ..core.phrases import quote_some
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..encoding.loaders import Loaders
from ..encoding.threads import ThreadPool
from ..operations.unsaved import Unsaved


def _entries_only_in(one: Snapshot, other: Snapshot) -> list[str]:
    """The rules try the added tokens, and so any renamed entry. No text is meant to reach a placeholder."""
    names = one.base_ids.keys() - other.base_ids.keys() - one.table.by_content.keys()
    return sorted((name for name in names if not is_reserved(name)), key=one.base_ids.__getitem__)


def has_other_entries(saved: Snapshot, edited: Snapshot) -> bool:
    old, new = saved.vocabulary, edited.vocabulary
    if not edited.can("resize"):  # Its rows are only ever renamed.
        return False
    return bool(old and new and old is not new and (old.size != new.size or _entries_only_in(edited, saved)))


def _misplaced(loaders: Loaders) -> dict[Hashable, list[str]]:
    """By each loader's key."""
    snapshot = loaders.snapshot
    special = {None, *snapshot.roles.values(), *snapshot.table.by_content}
    names = ["" if name in special else name or "" for name in map(snapshot.name_of, range(snapshot.size))]
    threads = ThreadPool(len(loaders.all), "entries")
    try:
        asked = {loader.key: threads.submit(loader.misplaced, names) for loader in loaders.real}
        return {key: answer.result() for key, answer in asked.items()}
    finally:
        threads.shutdown(wait=False)


def vocabulary_faults(
    unsaved: Unsaved, loaders: Loaders, context: Context, donors: Iterable[Snapshot] = ()
) -> Iterator[str]:
    """An entry that a loader had wrong before, here or in the `donors` that it came from, is not the edit's doing.

    Chinese BERT has one that is a line of whitespace.
    """
    saved, edited = unsaved.saved, loaders.snapshot
    wrong = _misplaced(loaders)
    for before in chain([saved], donors) if any(wrong.values()) else ():
        with context.load(before) as original:
            known = set().union(*_misplaced(original).values())
        wrong = {key: [name for name in names if name not in known] for key, names in wrong.items()}
    # An entry that a repair puts back among the others is as it once was, whether text reaches it or not.
    last_old = max((index for name, index in edited.base_ids.items() if name in saved.base_ids), default=-1)
    can_grow = edited.vocabulary is not None and edited.vocabulary.kind != "Unigram"
    # A trainer leaves a few entries that are only steps to others.
    can_grow = can_grow and not unsaved.id_map.is_new_vocabulary
    new = [name for name in _entries_only_in(edited, saved) if edited.base_ids[name] > last_old and can_grow]
    # Merging keeps all of the other's entries, since its ids and its later entries need them.
    new = [name for name in new if not any(edited.base_ids[name] in each.names for each in unsaved.id_map.donors)]
    for loader in loaders.real:
        if wrong[loader.key]:
            yield f"{quote_some(wrong[loader.key])} would load with another id in {loader.label}."
        elif loader.has_backend and (lost := loader.unreached(new)):
            yield f"No text would reach {quote_some(lost)} in {loader.label}."
