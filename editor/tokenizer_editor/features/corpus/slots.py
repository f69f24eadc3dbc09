"""Which of the entries that look untrained a corpus has no use for, so that a new token can take their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.schema.merges import makers
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import load
from ...operations.uses import tokens_in_use
from ..weights.candidates import Candidate
from .reading import Corpus
from .tally import Tally, ids_in


def uses_in(tally: Tally, contents: Iterable[str]) -> dict[str, int]:
    wanted, uses = {tally.snapshot.id_of(name): name for name in contents}, Counter[str]()
    for word, times in tally.words.items():
        for index in wanted.keys() & set(ids := ids_in(word)):
            uses[wanted[index]] += times * ids.count(index or 0)
    return {name: uses[name] for name in wanted.values()}


def why_not_free(snapshot: Snapshot, uses: dict[str, int]) -> dict[str, str]:
    """For each of these entries that cannot be taken over, the reason."""
    made = makers(snapshot.vocabulary) if snapshot.vocabulary else {}
    parts = {part for ways in made.values() for maker in ways for part in maker[:2] if part in uses}
    in_use = tokens_in_use(snapshot, uses, are_entries=True)
    reasons = dict.fromkeys(parts, "other entries are merged from it") | dict.fromkeys(in_use, "a file relies on it")
    return reasons | {name: "the corpus uses it" for name, times in uses.items() if times}


def candidates_with_uses(
    candidates: Sequence[Candidate], snapshot: Snapshot, corpus: Corpus | None, context: Context
) -> list[Json]:
    """As the command gives them. With a corpus, each has its `uses`, and whether it is `free`."""
    if corpus is None:
        return [each.as_dict() for each in candidates]
    corpus.check()
    with load(snapshot, context) as loaders:
        uses = uses_in(Tally.of(corpus, loaders, context), (each.content for each in candidates))
    taken = why_not_free(snapshot, uses)
    return [each.as_dict() | {"uses": uses[each.content], "free": each.content not in taken} for each in candidates]
