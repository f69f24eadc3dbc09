"""Adding tokens: planning which id each would get, then writing them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..model import limits
from ..model.changes import Add, SetFlags
from ..model.errors import NeedsFirstIdError, RefusedError
from ..model.escapes import count, quote
from ..model.ranges import Range, pattern_matcher
from ..model.roles import STANDARD_ROLES
from ..model.token import AddedToken, Flags, NewToken, check_content, check_flags, make_token
from ..model.vocabulary import is_reserved
from ..snapshot.families import SENTINEL
from ..snapshot.snapshot import Snapshot
from .family_rules import keep_family_rules, with_listed
from .files import as_special, with_ids_written, with_token_store
from .renaming import rename_everywhere
from .uses import tokens_in_use

Outcome = Literal["new", "in vocabulary", "takes slot", "already added", "repeated", "kept"]
SKIPPED = ("already added", "repeated")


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
    outcome: Outcome
    slot: str | None = None


def free_slots(snapshot: Snapshot, pattern: str | None = None) -> list[str]:
    """Spare tokens that nothing uses, in id order: those that match a pattern, or all that look reserved."""
    vocabulary = snapshot.vocabulary
    if pattern is None:
        found = [
            *filter(is_reserved, snapshot.table.by_content),
            *(vocabulary.reserved if vocabulary else ()),
        ]
    else:
        matches = pattern_matcher(pattern).fullmatch
        found = [*filter(matches, snapshot.table.by_content), *filter(matches, snapshot.base_ids)]
    used = tokens_in_use(snapshot, found)
    return sorted(set(found) - used.keys(), key=lambda name: snapshot.id_of(name) or 0)


def implied_tokens(snapshot: Snapshot) -> list[str]:
    """Names that only a role or the list mentions. Loaders give them the ids after the last token."""
    if snapshot.vocabulary is None:
        return []
    roles = [snapshot.roles.get(role) for role in (*STANDARD_ROLES, *snapshot.roles)]
    return [name for name in dict.fromkeys([*roles, *snapshot.listed]) if name and snapshot.id_of(name) is None]


def _free_ids(snapshot: Snapshot, first_id: int | None) -> Iterator[int]:
    if snapshot.vocabulary is not None:
        following = snapshot.size + len(implied_tokens(snapshot))
        if first_id not in (None, following):
            raise RefusedError(f"The next free id is {following}, not {first_id}: loaders leave no gaps.")
        first_id = following
    elif first_id is None:
        raise NeedsFirstIdError(
            "This config has no vocabulary, so the next free id is unknown. Give the first id, or attach a vocabulary."
        )
    if first_id < 0:
        raise RefusedError("An id cannot be negative.")
    taken = snapshot.table.by_id if first_id < snapshot.size else {}
    for token_id in range(first_id, limits.LARGEST_ID + 1):
        if token_id in taken:
            raise RefusedError(f"Id {token_id} already belongs to {quote(taken[token_id].content)}.")
        yield token_id
    raise RefusedError(f"An id cannot pass {limits.LARGEST_ID}.")


def plan(snapshot: Snapshot, tokens: Sequence[NewToken], placement: Placement) -> list[Planned]:
    added, base = snapshot.table.by_content, snapshot.base_ids
    implied = {name: index for index, name in enumerate(implied_tokens(snapshot), snapshot.size)}
    wanted = {token.content for token in tokens}
    if len(added) + len(wanted - added.keys()) > limits.ADDED_TOKENS:
        raise RefusedError(f"That would pass the limit of {limits.ADDED_TOKENS:,} added tokens.")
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
            item = Planned(token, base[content], "in vocabulary")
        elif content in implied:
            item = Planned(token, implied[content], "new")
        elif not placement.into:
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


def add(snapshot: Snapshot, tokens: Sequence[NewToken], placement: Placement = APPEND) -> Snapshot:
    """Tokens that are already added keep their flags."""
    return carry_out(snapshot, plan(snapshot, tokens, placement), placement)


def carry_out(snapshot: Snapshot, planned: Sequence[Planned], placement: Placement) -> Snapshot:
    for flags in {id(item.token.flags): item.token.flags for item in planned}.values():
        check_flags(flags)
        if placement.listed and flags.get("special") is False:
            raise RefusedError("A token in the special list has to be special: transformers 4 makes it so.")
    fresh = [item for item in planned if item.outcome not in SKIPPED]
    result = _write(snapshot, fresh, {"special": True} if placement.listed else {}) if fresh else snapshot
    if placement.listed:
        known = result.table.by_content
        special = (item.token.content for item in planned if known[item.token.content].special)
        result = with_listed(result, list(dict.fromkeys([*result.listed, *special])))
    return keep_family_rules(snapshot, result)


def _write(snapshot: Snapshot, fresh: list[Planned], forced: Flags) -> Snapshot:
    special = {*snapshot.roles.values(), *snapshot.listed}
    new = [
        make_token(
            i,
            content,
            {**flags, **forced, "special": True} if forced or content in special or slot in special else flags,
        )
        for (content, flags), i, _, slot in fresh
    ]
    slots = {item.slot: item.token.content for item in fresh if item.slot}
    # A plain addition moves no computed id, but transformers 4 loses it for Pegasus.
    needs_ids = slots or snapshot.family.is_pegasus or any(SENTINEL in token.content for token in new)
    result = with_token_store(with_ids_written(snapshot) if needs_ids else snapshot)
    if slots:
        result = rename_everywhere(result, slots)
        by_flags: dict[tuple[bool, ...], list[str]] = {}
        for token in new:
            by_flags.setdefault(token.flag_values, []).append(token.content)
        for values, contents in by_flags.items():
            result = result.apply(SetFlags(set(contents), dict(zip(new[0].flags, values, strict=True))))
    if snapshot.vocabulary and any(item.outcome == "new" for item in fresh):
        # Loaders count ids, so a file that lacks an earlier token would give the new ones the wrong ids.
        named = {token.content for token in new}
        implied = [
            as_special(snapshot, n, i) for i, n in enumerate(implied_tokens(snapshot), snapshot.size) if n not in named
        ]
        new = [*(t for t in snapshot.table.tokens if t.id >= snapshot.vocabulary.size), *implied, *new]
    return result.apply(Add(new, result.base_ids))


def sibling(snapshot: Snapshot, spec: Range) -> AddedToken | None:
    """The last token of the range that `spec` continues, if the table has one."""
    if spec.repeat:
        return None
    matches = pattern_matcher(spec.pattern).fullmatch
    return next((token for token in reversed(snapshot.table.tokens) if matches(token.content)), None)


def named(contents: Iterable[str], flags: Flags) -> list[NewToken]:
    return [NewToken(content, flags) for content in contents]


def range_tokens(snapshot: Snapshot, spec: Range, flags: Flags) -> list[NewToken]:
    """With no flags given, a range that continues an existing one takes its flags."""
    like = None if flags else sibling(snapshot, spec)
    return named(spec.names(), like.flags if like else flags)
