"""Planning which id each new token would get."""

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..core import limits
from ..core.errors import NeedsFirstIdError, RefusedError
from ..core.phrases import count, quote
from ..core.schema.changes import Add
from ..core.schema.ranges import pattern_matcher
from ..core.schema.roles import STANDARD_ROLES
from ..core.schema.token import FLAGS, NewToken, check_content, make_token
from ..core.snapshot.families.t5 import T5
from ..core.snapshot.references import reserved_names
from ..core.snapshot.snapshot import Snapshot
from .token_store import with_token_store
from .uses import tokens_in_use

Fate = Literal[
    "new",
    "in vocabulary",
    "takes slot",
    "already added",
    "repeated",
    "kept",
    "base entry",
    "one entry already",
    "counted",
]
SKIPPED = ("already added", "repeated", "one entry already")


@dataclass(frozen=True)
class Placement:
    """`into` is a pattern of reserved slots to take over. `first_id` stands in for a missing vocabulary."""

    listed: bool = False
    into: str | None = None
    first_id: int | None = None


APPEND = Placement()


class Planned(NamedTuple):
    token: NewToken
    id: int
    outcome: Fate
    slot: str | None = None


def free_slots(snapshot: Snapshot, pattern: str | None = None) -> list[str]:
    """Spare tokens that nothing uses, in id order: those that match a pattern, or all that look reserved."""
    found = reserved_names(snapshot)
    if pattern is not None:
        matches = pattern_matcher(pattern).fullmatch
        # A converter may store BERT's [unused0] as ▁[unused0].
        marked = [name for name in found if name[0] == "▁" and matches(name[1:])]
        found = [*filter(matches, snapshot.table.by_content), *filter(matches, snapshot.base_ids), *marked]
    used = tokens_in_use(snapshot, found)
    return sorted(set(found) - used.keys(), key=lambda name: snapshot.id_of(name) or 0)


def implied_tokens(snapshot: Snapshot) -> list[str]:
    """Names that only a role or the list mentions. Loaders give them the ids after the last token."""
    if snapshot.vocabulary is None:
        return []
    roles = [snapshot.roles.get(role) for role in (*STANDARD_ROLES, *snapshot.roles)]
    return [name for name in dict.fromkeys([*roles, *snapshot.listed]) if name and snapshot.id_of(name) is None]


def known_next_id(snapshot: Snapshot, opened: Snapshot) -> int | None:
    """The next free id of a config with no vocabulary, where something shows that its last token is the last id.

    That is the model's size, T5's sentinels, which come after the pieces, or a token added since it was `opened`.
    """
    last = snapshot.name_of(snapshot.size - 1) or ""
    ends_with_sentinel = isinstance(snapshot.family_in_4, T5) and snapshot.family_in_4.sentinels_in([last])
    is_known = snapshot.size == snapshot.embedding_rows or ends_with_sentinel or snapshot.size > opened.size
    return snapshot.size if is_known else None


def first_id_help(known: int | None) -> str:
    if known is None:
        return (
            "This config has no vocabulary, so the next free id is unknown. It is len(tokenizer) with the vocabulary, "
            "and attaching that tells it."
        )
    return f"This config has no vocabulary, but shows that the next free id is {known}."


def _free_ids(snapshot: Snapshot, first_id: int | None) -> Iterator[int]:
    if snapshot.vocabulary is not None:
        next_id = snapshot.size + len(implied_tokens(snapshot))
        if first_id not in (None, next_id):
            raise RefusedError(f"The next free id is {next_id}, not {first_id}: loaders leave no gaps.")
        first_id = next_id
    elif first_id is None:
        raise NeedsFirstIdError(first_id_help(known_next_id(snapshot, snapshot)))
    if first_id < 0:
        raise RefusedError("An id cannot be negative.")
    taken = snapshot.table.by_id if first_id < snapshot.size else {}
    for token_id in range(first_id, limits.LARGEST_ID + 1):
        if token_id in taken:
            raise RefusedError(f"Id {token_id} already belongs to {quote(taken[token_id].content)}.")
        yield token_id
    raise RefusedError(f"An id cannot pass {limits.LARGEST_ID}.")


def check_room(snapshot: Snapshot, names: Set[str], into: str | None = None, leaving: Collection[str] = ()) -> None:
    """Refuse names that are sure to pass the limit on added tokens or on a file's size, before any token is built.

    The tokens in `leaving` are renamed or removed first. The size is a lower bound, so the save checks it again.
    """
    added = snapshot.table.by_content
    fresh = names - added.keys()
    if len(added) + len(fresh) - sum(name not in names for name in leaving) > limits.ADDED_TOKENS:
        raise RefusedError(f"That would pass the limit of {limits.ADDED_TOKENS:,} added tokens.")
    # With a kilobyte for each entry to spare, the files need not be rendered to see how they spell one.
    if into or not snapshot.can("resize") or sum(map(len, fresh)) + 1000 * len(fresh) < limits.FILE_BYTES:
        return
    fresh -= snapshot.base_ids.keys()
    spelt = sum(len(name.encode(errors="replace")) for name in fresh)
    probes = [
        make_token(i, f"<probe {i}>", dict.fromkeys(FLAGS, True)) for i in range(snapshot.size, snapshot.size + 2)
    ]
    one, two = (with_token_store(snapshot).apply(Add(probes[:n], ())).contents() for n in (1, 2))
    for file, data in one.items():
        entry = len(two[file]) - len(data) - len(probes[1].content) - len(str(probes[1].id))
        least = (
            spelt + entry * (len(fresh) - len(leaving)) + (0 if leaving else len(snapshot.contents().get(file, b"")))
        )
        if entry > 0 and least > limits.FILE_BYTES:
            raise RefusedError(
                f"{file} would have at least {least >> 20} MB; the limit is {limits.FILE_BYTES >> 20} MB."
            )


def plan_additions(snapshot: Snapshot, tokens: Sequence[NewToken], placement: Placement) -> list[Planned]:
    added, base = snapshot.table.by_content, snapshot.base_ids
    implied = {name: index for index, name in enumerate(implied_tokens(snapshot), snapshot.size)}
    wanted = {token.content for token in tokens}
    check_room(snapshot, wanted, placement.into)
    slots = [slot for slot in free_slots(snapshot, placement.into) if slot not in wanted] if placement.into else []
    free_ids, next_slot = _free_ids(snapshot, placement.first_id), iter(slots)
    seen: dict[str, int] = {}
    planned = []
    for token in tokens:
        content = token.content
        check_content(content)
        if content in seen:
            item = Planned(token, seen[content], "repeated")
        elif content in added:
            item = Planned(token, added[content].id, "already added")
        elif content in base:
            snapshot.check_addable(content)
            item = Planned(token, base[content], "in vocabulary")
        elif content in implied:
            item = Planned(token, implied[content], "new")
        elif not placement.into:
            snapshot.check_addable(content)
            item = Planned(token, next(free_ids), "new")
        elif slot := next(next_slot, None):
            item = Planned(token, snapshot.id_of(slot) or 0, "takes slot", slot)
        else:
            needed = sum(snapshot.id_of(name) is None for name in wanted)
            raise RefusedError(
                f"{quote(placement.into)} matches {count(len(slots), 'free slot')}, too few for {needed:,}."
            )
        seen[content] = item.id
        planned.append(item)
    return planned
