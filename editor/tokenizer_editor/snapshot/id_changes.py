"""Working out the id map between a snapshot and the next."""

from itertools import filterfalse
from typing import Literal

from ..model.id_map import IdMap
from ..model.values import shared_ends
from .references import spare_among
from .snapshot import Snapshot

# What an edit means by giving an id another name. Where that is unknown, a name that is still there has moved.
Succession = Literal["replaced", "renamed", "unknown"]


def id_map_between(before: Snapshot, after: Snapshot, succession: Succession) -> IdMap:
    head, tail = shared_ends(before.table.tokens, after.table.tokens)
    old, new = (
        {token.content: token.id for token in side.table.tokens[head : len(side.table.tokens) - tail]}
        for side in (before, after)
    )
    if before.vocabulary and after.vocabulary and before.vocabulary is not after.vocabulary:
        old, new = {**before.base_ids, **old}, {**after.base_ids, **new}
    elif not old and all(new.keys().isdisjoint(known.keys()) for known in (before.table.by_content, before.base_ids)):
        return IdMap(new=frozenset(new.values()))  # Tokens were only appended, perhaps 100,000.
    moved, gone, came = {}, {}, {}
    # In the dictionaries' order: a set's is much slower for the 200,000 names of a trim.
    for name in [*(name for name, was in old.items() if new.get(name) != was), *filterfalse(old.__contains__, new)]:
        was, now = before.id_of(name), after.id_of(name)
        if was is None and now is not None:
            came[now] = name
        elif was is not None and now is None:
            gone[was] = name
        elif was is not None and now is not None and was != now:
            moved[was] = now
    if succession == "renamed":  # A name that turns up at another id was only handed on.
        gone |= {was: before.name_of(was) or "" for was in moved}
        came |= {now: after.name_of(now) or "" for now in moved.values()}
        moved = {}
    # Naming a spare slot starts a token, and making one spare ends it.
    shared = () if succession == "replaced" else gone.keys() & came.keys()
    was_spare, is_spare = (spare_among(side, (at[i] for i in shared)) for side, at in ((before, gone), (after, came)))
    if before.weights:  # A use that the model has not had yet has trained nothing.
        was_spare |= spare_among(before.weights.tokenizer, (gone[token_id] for token_id in shared))
    kept = {token_id for token_id in shared if (gone[token_id] in was_spare) == (came[token_id] in is_spare)}
    return IdMap(moved, frozenset(gone.keys() - kept), frozenset(came.keys() - kept))
