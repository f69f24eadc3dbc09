"""Which of the entries that look untrained a corpus has no use for, so that a new token can take their ids."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...core.schema.merges import makers
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import load
from ...operations.uses import tokens_in_use
from ..weights.candidates import Candidate
from .reading import Corpus
from .tally import Tally, ids_in


class Slot(NamedTuple):
    """`obstacle` says why it cannot be taken over, and is empty for a free one."""

    uses: int
    obstacle: str


def slots_among(entries: Collection[str], snapshot: Snapshot, corpus: Corpus, context: Context) -> dict[str, Slot]:
    corpus.check()
    with load(snapshot, context) as loaders:
        words = Tally.of(corpus, loaders, context, keeps_ids=False).words
    names, uses = {snapshot.id_of(name): name for name in entries}, Counter[str]()
    for word, times in words.items():
        for index in filter(names.__contains__, ids_in(word)):
            uses[names[index]] += times
    made = makers(snapshot.vocabulary) if snapshot.vocabulary else {}
    parts = {part for ways in made.values() for maker in ways for part in maker[:2] if part in entries}
    obstacles = dict.fromkeys(parts, "part of a longer entry")
    obstacles |= dict.fromkeys(tokens_in_use(snapshot, entries, are_entries=True), "a file relies on it")
    obstacles |= {name: f"used {times:,}×" for name, times in uses.items()}
    return {name: Slot(uses[name], obstacles.get(name, "")) for name in entries}


def candidates_with_uses(
    candidates: Sequence[Candidate], snapshot: Snapshot, corpus: Corpus | None, context: Context
) -> list[Json]:
    """As the command gives them. With a corpus, each has its `uses`, and whether it is `free`."""
    if corpus is None:
        return [each.as_dict() for each in candidates]
    slots = slots_among(dict.fromkeys(each.content for each in candidates), snapshot, corpus, context).values()
    return [
        each.as_dict() | {"uses": s.uses, "free": not s.obstacle} for each, s in zip(candidates, slots, strict=True)
    ]
