"""Adding tokens."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import asdict
from typing import Annotated, Any, NotRequired, Self, cast

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ..encoding.context import Context
from ..formats.referring import ReferringFile
from ..model.changes import Add, SetFlags
from ..model.errors import RefusedError
from ..model.escapes import count, id_phrase, quote_some
from ..model.token import Flags, NewToken, check_content, make_token
from ..snapshot.snapshot import Snapshot
from ..storage.token_sources import read_tokens
from .base import Operation, WithFlags
from .fields import InvalidFieldError, Option, Positional, blaming
from .placing import APPEND, SKIPPED, Placement, Planned, implied_tokens, plan_additions
from .renaming import rename_everywhere, with_stops_kept
from .token_store import as_special, keep_family_rules, released, with_ids_written, with_token_store


@with_config(ConfigDict(strict=True, extra="forbid"))
class FlaggedToken(TypedDict):
    """A token with flags of its own, as in the output of `tokens --json`."""

    content: str
    single_word: NotRequired[bool]
    lstrip: NotRequired[bool]
    rstrip: NotRequired[bool]
    normalized: NotRequired[bool]
    special: NotRequired[bool]


FirstId = Annotated[
    int | None, Field(strict=False), Option("the next free id, where there is no vocabulary", "N", read=int)
]


class Addition(WithFlags):
    listed: Annotated[bool, Option("put them in additional_special_tokens")] = False
    into: Annotated[str | None, Option("take over reserved slots, such as '[unused{n}]'", "PATTERN")] = None
    first_id: FirstId = None

    @property
    def placement(self) -> Placement:
        return Placement(self.listed, self.into, self.first_id)

    def new_tokens(self, snapshot: Snapshot) -> list[NewToken]:
        raise NotImplementedError

    def plan(self, snapshot: Snapshot) -> list[Planned]:
        return plan_additions(snapshot, self.new_tokens(snapshot), self.placement)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        planned = self.plan(snapshot)
        result = _carry_out(snapshot, planned, self.placement)
        for outcome in dict.fromkeys(item.outcome for item in planned):
            items = [item for item in planned if item.outcome == outcome]
            verb, ids = "Skipped" if outcome in SKIPPED else "Added", id_phrase(item.id for item in items)
            contents = quote_some(item.token.content for item in items)
            note = f"{verb} {count(len(items), 'token')} ({outcome}), {ids}: {contents}"
            result = result.with_note(note, is_routine=True)
        return result


class AddTokens(Addition):
    """Append tokens.

    Flags given for all win over a token's own.
    """

    op = "add"

    tokens: Annotated[list[str | FlaggedToken], Positional("TOKEN", count="*")] = []
    source: Annotated[
        str | None, Option("a text, CSV, TSV or JSON list, or another tokenizer", "FILE", "from", is_address=True)
    ] = None
    column: Annotated[str | None, Option("the table's column: its header, or its number if it has none", "NAME")] = None
    encoding: Annotated[str | None, Option("the list's text encoding, if it is not UTF-8", "NAME")] = None

    @classmethod
    def of(cls, tokens: Sequence[NewToken], placement: Placement = APPEND) -> Self:
        if all(flags == tokens[0].flags for _, flags in tokens):
            shared: dict[str, Any] = dict(tokens[0].flags) if tokens else {}
            return cls(tokens=[content for content, _ in tokens], **shared, **asdict(placement))
        return cls(tokens=list(map(_entry, tokens)), **asdict(placement))

    @property
    def title(self) -> str:
        return f"Add {quote_some(self.introduced())}"

    def check_complete(self) -> None:
        if not (self.tokens or self.source):
            raise InvalidFieldError("tokens", "give some tokens, or a list to take them from.")
        if self.source is None and (self.column or self.encoding):
            raise InvalidFieldError("from", "a column or an encoding needs a list to read.")

    def check_values(self) -> None:
        for number, name in enumerate(self.introduced(), 1):
            with blaming(f"tokens, item {number}"):
                check_content(name)

    def resolve(self, snapshot: Snapshot, context: Context) -> Operation:
        if self.source is None:
            return self
        listed = read_tokens(self.source, context.progress, context.cancel, self.column, self.encoding)
        read = dict.fromkeys(("source", "column", "encoding"))
        return self.model_copy(update={"tokens": [*self.tokens, *map(_entry, listed)], **read})

    def new_tokens(self, snapshot: Snapshot) -> list[NewToken]:
        shared = self.flags
        return [
            NewToken(item, shared) if isinstance(item, str) else NewToken(item["content"], _own_flags(item) | shared)
            for item in self.tokens
        ]

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = super().edit(snapshot)
        if padded := [name for name in self.introduced() if name != name.strip()]:
            note = f"Kept the whitespace in {quote_some(padded)}: it is part of the token."
            return result.with_note(note, is_routine=True)
        return result

    def introduced(self) -> list[str]:
        return [item if isinstance(item, str) else item["content"] for item in self.tokens]

    def without(self, contents: Container[str]) -> Operation | None:
        rest = [item for item, name in zip(self.tokens, self.introduced(), strict=True) if name not in contents]
        return self.model_copy(update={"tokens": rest})


def _entry(token: NewToken) -> str | FlaggedToken:
    return cast(FlaggedToken, {"content": token.content, **token.flags}) if token.flags else token.content


def _own_flags(token: FlaggedToken) -> dict[str, bool]:
    return {flag: value for flag, value in token.items() if isinstance(value, bool)}


def add(snapshot: Snapshot, tokens: Sequence[NewToken], placement: Placement = APPEND) -> Snapshot:
    """Tokens that are already added keep their flags."""
    return _carry_out(snapshot, plan_additions(snapshot, tokens, placement), placement)


def _carry_out(snapshot: Snapshot, planned: Sequence[Planned], placement: Placement) -> Snapshot:
    for flags in {id(item.token.flags): item.token.flags for item in planned}.values():
        if placement.listed and flags.get("special") is False:
            raise RefusedError("A token in the special list has to be special: transformers 4 makes it so.")
    fresh = [item for item in planned if item.outcome not in SKIPPED]
    result = _write(snapshot, fresh, {"special": True} if placement.listed else {}) if fresh else snapshot
    if placement.listed:
        known = result.table.by_content
        special = (item.token.content for item in planned if known[item.token.content].special)
        result = result.with_listed(list(dict.fromkeys([*result.listed, *special])))
    return keep_family_rules(snapshot, with_stops_kept(snapshot, result))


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
    needs_ids = slots or snapshot.family.adding_moves_ids(token.content for token in new)
    result = with_token_store(with_ids_written(snapshot) if needs_ids else snapshot)
    if slots:
        result = rename_everywhere(released(result, slots, ReferringFile), slots)
        by_flags: dict[tuple[bool, ...], list[str]] = {}
        for token in new:
            by_flags.setdefault(token.flag_values, []).append(token.content)
        for values, contents in by_flags.items():
            result = result.apply(SetFlags(set(contents), dict(zip(new[0].flags, values, strict=True))))
    new = [snapshot.family.as_loaded(token, result.base_ids) for token in new] if snapshot.family.forces_flags else new
    if snapshot.vocabulary and any(item.outcome == "new" for item in fresh):
        # Loaders count ids, so a file that lacks an earlier token would give the new ones the wrong ids.
        named = {token.content for token in new}
        implied = [
            as_special(snapshot, n, i) for i, n in enumerate(implied_tokens(snapshot), snapshot.size) if n not in named
        ]
        new = [*(t for t in snapshot.table.tokens if t.id >= snapshot.vocabulary.size), *implied, *new]
    return result.apply(Add(new, result.base_ids))


def named(contents: Iterable[str], flags: Flags) -> list[NewToken]:
    return [NewToken(content, flags) for content in contents]
