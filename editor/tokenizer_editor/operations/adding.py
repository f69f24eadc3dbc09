"""Adding tokens."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Annotated, Any, NotRequired, Self, cast

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ..core.notes import add_note, collecting_notes
from ..core.phrases import count, id_phrase, quote, quote_some
from ..core.schema.id_map import IdMap
from ..core.schema.token import NewToken, check_content
from ..core.schema.vocabulary import piece_text
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..storage.token_sources import read_tokens
from .base import Operation, WithFlags
from .compound import Compound
from .entries import AddEntries
from .fields import InvalidFieldError, Option, Positional, blaming
from .placing import APPEND, SKIPPED, Placement, Planned, check_room, plan_additions
from .token_writing import carry_out
from .unsaved import Unsaved
from .usual_flags import is_plain_text
from .word_sorting import sort_words
from .words import joining, parts_of_words


@with_config(ConfigDict(strict=True, extra="forbid"))
class FlaggedToken(TypedDict):
    """A token with flags of its own, as in the output of `tokens --json`."""

    content: str
    single_word: NotRequired[bool]
    lstrip: NotRequired[bool]
    rstrip: NotRequired[bool]
    normalized: NotRequired[bool]
    special: NotRequired[bool]


_MOST_ENTRIES_NAMED = 40

FirstId = Annotated[
    int | None, Field(strict=False), Option("the next free id, where there is no vocabulary", "N", read=int)
]


class Addition(WithFlags):
    listed: Annotated[bool, Option("put them in additional_special_tokens")] = False
    into: Annotated[
        str | None, Option("take over reserved slots, such as '[unused{n}]', or one unused entry", "PATTERN")
    ] = None
    first_id: FirstId = None

    @property
    def placement(self) -> Placement:
        return Placement(self.listed, self.into, self.first_id)

    def new_tokens(self, snapshot: Snapshot) -> list[NewToken]:
        raise NotImplementedError

    def plan(self, snapshot: Snapshot) -> list[Planned]:
        return plan_additions(snapshot, self.new_tokens(snapshot), self.placement)

    def forecast(self, snapshot: Snapshot) -> list[Planned]:
        """What a dialog shows, before the operation is resolved."""
        return self.plan(snapshot)

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        slots = frozenset(item.id for item in self.plan(before) if item.slot) if self.into else frozenset[int]()
        return IdMap(dropped=slots, new=super().id_map(before, after).new | slots)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        planned = self.plan(snapshot)
        result = carry_out(snapshot, planned, self.placement)
        for outcome in dict.fromkeys(item.outcome for item in planned):
            items = [item for item in planned if item.outcome == outcome]
            verb, ids = "Skipped" if outcome in SKIPPED else "Added", id_phrase(item.id for item in items)
            contents = quote_some(item.token.content for item in items)
            note = f"{verb} {count(len(items), 'token')} ({outcome}), {ids}: {contents}"
            add_note(note, is_routine=True)
        return result


class AddTokens(Addition):
    """Append tokens.

    Flags given for all win over a token's own. A plain word with no flags goes in as it does no harm.
    """

    op = "add"

    tokens: Annotated[list[str | FlaggedToken], Positional("TOKEN", count="*")] = []
    source: Annotated[
        str | None, Option("a text, CSV, TSV or JSON list, or another tokenizer", "FILE", "from", is_address=True)
    ] = None
    column: Annotated[str | None, Option("the table's column: its header, or its number if it has none", "NAME")] = None
    encoding: Annotated[str | None, Option("the list's text encoding, if it is not UTF-8", "NAME")] = None
    # The tokens' ids in the tokenizer that they come from. One that gets the same id keeps a trained spare row.
    ids: dict[str, int] = {}

    @classmethod
    def of(cls, tokens: Sequence[NewToken], placement: Placement = APPEND, ids: Mapping[str, int] = {}) -> Self:
        options: dict[str, Any] = {**asdict(placement), "ids": dict(ids)}
        if all(flags == tokens[0].flags for _, flags in tokens):
            options |= tokens[0].flags if tokens else {}
            return cls(tokens=[content for content, _ in tokens], **options)
        return cls(tokens=list(map(_entry, tokens)), **options)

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

    def with_list_read(self, context: Context) -> Self:
        if self.source is None:
            return self
        listed, ids = read_tokens(self.source, context.progress, context.cancel, self.column, self.encoding)
        read = dict.fromkeys(("source", "column", "encoding"))
        return self.model_copy(update={"tokens": [*self.tokens, *map(_entry, listed)], "ids": ids, **read})

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        with collecting_notes() as left_out:
            whole = self.with_list_read(context)
        resolved = whole._sorted_out(unsaved, context)  # noqa: SLF001
        return (
            Compound(name=whole.title, operations=[resolved], remarks=[note.text for note in left_out])
            if left_out
            else resolved
        )

    def _sorted_out(self, unsaved: Unsaved, context: Context) -> Operation:
        snapshot = unsaved.edited
        check_content(max(names := self.introduced(), key=len, default=" "))
        check_room(snapshot, {name for name in names if not is_plain_text(snapshot, name)}, self.into)
        given = self.new_tokens(snapshot)
        if not any(is_plain_text(snapshot, token.content) for token in given):
            return _keeping_rows(self, unsaved)
        sorted_out = sort_words(snapshot, given, self.placement)
        parts = parts_of_words(snapshot, sorted_out.entries, context)
        if unjoinable := set(sorted_out.entries) - parts.keys():
            # Where no entry can be made, an added token that only gains a space is still better than nothing.
            sorted_out = sort_words(snapshot, given, self.placement, unjoinable)
        operations = [_keeping_rows(AddTokens.of(sorted_out.tokens, self.placement, self.ids), unsaved)]
        operations, remarks = operations if sorted_out.tokens else [], []
        if parts:
            with_tokens = operations[0].apply(snapshot).snapshot if operations else snapshot
            if (entries := joining(with_tokens, chain.from_iterable(parts.values()))).entries:
                operations.append(entries)
                remarks.append(_entries_remark(snapshot, [word for word in parts if parts[word]], entries))
        by_parts = [*(word for word in sorted_out.whole if " " in word), *(word for word in parts if not parts[word])]
        skipped = {"it": [word for word in sorted_out.whole if " " not in word], "each of its parts": by_parts}
        remarks += [
            f"Skipped {quote_some(words)}: the vocabulary has {what} as one entry already, which the model knows. "
            "To make it an added token all the same, choose a flag for it yourself."
            for what, words in skipped.items()
            if words
        ]
        return Compound(name=self.title, operations=operations, remarks=remarks)

    def forecast(self, snapshot: Snapshot) -> list[Planned]:
        given = self.new_tokens(snapshot)
        sorted_out = sort_words(snapshot, given, self.placement)
        planned, entries = iter(plan_additions(snapshot, sorted_out.tokens, self.placement)), set(sorted_out.entries)
        tokens = {token.content for token in sorted_out.tokens}
        return [
            next(planned)
            if token.content in tokens
            else Planned(token, snapshot.size, "base entry")
            if token.content in entries
            else Planned(token, sorted_out.whole[token.content], "one entry already")
            for token in given
        ]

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
            add_note(note, is_routine=True)
        return result

    def introduced(self) -> list[str]:
        return [item if isinstance(item, str) else item["content"] for item in self.tokens]

    def without(self, contents: Container[str]) -> Operation | None:
        rest = [item for item, name in zip(self.tokens, self.introduced(), strict=True) if name not in contents]
        return self.model_copy(update={"tokens": rest})


class _AddWithRows(AddTokens):
    """The `trained` ids have a spare row that was trained for these very tokens, so they are not new to the model."""

    trained: frozenset[int]

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        id_map = super().id_map(before, after)
        return replace(id_map, new=id_map.new - self.trained)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = super().edit(snapshot)
        tokens = quote_some(result.name_of(token_id) or "" for token_id in sorted(self.trained))
        add_note(f"The model has trained rows for {tokens} at these ids already, and keeps them.")
        return result

    def steps(self) -> Sequence[Operation]:
        """Each folder has rows of its own."""
        return [AddTokens(**{name: getattr(self, name) for name in AddTokens.model_fields})]


def _keeping_rows(operation: AddTokens, unsaved: Unsaved) -> Operation:
    if not (operation.ids and unsaved.weights):
        return operation
    planned = operation.plan(unsaved.edited)
    back = (item.id for item in planned if item.outcome == "new" and operation.ids.get(item.token.content) == item.id)
    trained = frozenset(unsaved.weights.trained_spare_rows(back))
    return _AddWithRows(**dict(operation), trained=trained) if trained else operation


def _entries_remark(snapshot: Snapshot, words: Sequence[str], entries: AddEntries) -> str:
    names = entries.names_in(snapshot)
    parts = {part for entry in entries.entries if not isinstance(entry, str) for part in entry}
    texts = [piece_text(name, snapshot.is_byte_level) for name in names if name not in parts]
    shown = ", ".join(map(quote, texts[:_MOST_ENTRIES_NAMED])) + ", …" * (len(texts) > _MOST_ENTRIES_NAMED)
    on_the_way = f", and {count(len(names) - len(texts), 'shorter entry')} on the way" * (len(names) > len(texts))
    return (
        f"As an added token, {quote_some(words)} would not decode as written, so the base vocabulary "
        f"gains {shown}{on_the_way}."
    )


def _entry(token: NewToken) -> str | FlaggedToken:
    return cast(FlaggedToken, {"content": token.content, **token.flags}) if token.flags else token.content


def _own_flags(token: FlaggedToken) -> dict[str, bool]:
    return {flag: value for flag, value in token.items() if isinstance(value, bool)}
