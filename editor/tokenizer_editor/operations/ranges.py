"""Generating a range of tokens, and editing an existing one as a whole."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice, takewhile
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from ..core import limits
from ..core.notes import Note, add_note
from ..core.phrases import count, quote_some
from ..core.schema.counters import Counter, fields_in
from ..core.schema.ranges import Number, Range, has_number, parse_number
from ..core.schema.token import AddedToken, Flags, NewToken, with_loader_defaults
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.in_effect import lower_cases
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .adding import Addition, AddTokens, FirstId
from .base import Applied, Operation, WithFlags
from .compound import Compound
from .fields import Option, Positional, blaming
from .flags import ChangeFlags, ListTokens
from .placing import Placement, check_room
from .removing import RemoveTokens, with_ids_kept_or_not
from .renaming import RenameTokens
from .settings import ChangeSetting
from .token_writing import named
from .unsaved import Unsaved
from .uses import require_added
from .usual_flags import stands_alone, usual_flags


def _plain_number(value: Any) -> Any:
    """As a recipe spells it. Text that is no number is left for `Range.of` to explain."""
    if isinstance(value, bool):
        raise ValueError("expected a number")
    text = f"{value:f}" if isinstance(value, Decimal) else str(value).strip()
    if re.fullmatch(r"-?[0-9]{1,12}", text):
        return int(text)
    return float(text) if re.fullmatch(r"[0-9]{1,6}\.[0-9]{1,4}", text) else text


def _by_name(given: Any) -> Any:
    """A command gives each counter as NAME=VALUES, and Python may give numbers."""
    if isinstance(given, list) and all(isinstance(item, str) for item in given):
        pairs = [(name.strip().strip("{}"), values) for name, _, values in (item.partition("=") for item in given)]
        if len(given := dict(pairs)) < len(pairs):
            raise ValueError("expected each counter once")
    if not isinstance(given, Mapping):
        return given
    return {
        name: list(map(str, islice(values, limits.ADDED_TOKENS + 1)))
        if isinstance(values, list | tuple | range)
        else values
        for name, values in given.items()
    }


RangeNumber = Annotated[Number, PlainValidator(_plain_number)]
Counters = Annotated[dict[str, str | list[str]], BeforeValidator(_by_name)]


class _Ranged(Operation):
    pattern: Annotated[str, Positional("PATTERN", "a name with {n}, {n:04} or {n:.2f} in it")]
    first: Annotated[RangeNumber, Positional("FIRST")]
    last: Annotated[RangeNumber, Positional("LAST", "inclusive; below FIRST to count down")]
    step: Annotated[RangeNumber, Option("the distance between two numbers", "S")] = 1
    repeat: Annotated[bool, Option("repeat PATTERN n times instead")] = False
    over: Annotated[
        Counters,
        Option(
            "another counter, {NAME}, outside {n}: A..B or a list with commas; repeatable", "NAME=VALUES", repeats=True
        ),
    ] = {}

    def model_post_init(self, _: Any) -> None:
        """A range past the limit is refused before any file is read."""
        for name in ("first", "last", "step"):
            with blaming(name):
                parse_number(getattr(self, name), "this")
        with blaming("step"):
            spec = Range.unchecked(self.pattern, self.first, self.last, self.step, self.repeat)
        with blaming("over"):
            spec = spec.with_counters(self.over)
        with blaming("last" if spec.size > limits.ADDED_TOKENS else "pattern"):
            spec.check()

    @property
    def spec(self) -> Range:
        return Range.of(self.pattern, self.first, self.last, self.step, self.repeat, self.over)


def range_fields(spec: Range, prefix: str = "") -> dict[str, Any]:
    fields = {name: getattr(spec, name) for name in ("pattern", "first", "last", "step", "repeat")}
    fields["over"] = {counter.name: counter.spelt for counter in spec.over}
    return {prefix + name: value for name, value in fields.items()}


def _hints(unfilled: Sequence[str]) -> list[str]:
    return [f"{{{x}}} stays in each name as text. To make it a counter, give it values: {x}=0..3." for x in unfilled]


class AddRange(Addition, _Ranged):
    """Append a range of tokens.

    With no flags given, a range that continues an existing one takes its flags.
    """

    op = "range"
    method = "add_range"

    @property
    def title(self) -> str:
        return f"Generate {self.spec.label()}"

    def new_tokens(self, snapshot: Snapshot) -> list[NewToken]:
        check_room(snapshot, set(names := self.spec.names()), self.into)
        like = None if self.flags else _sibling_of(snapshot, self.spec)
        return named(names, like.flags if like else self.flags or self.default_flags(snapshot))

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return self.as_count(unsaved.edited) or self

    def as_count(self, snapshot: Snapshot) -> ChangeSetting | None:
        return _as_count(snapshot, self, self.spec, keeps_others=True)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        for hint in _hints(self.spec.unfilled):
            add_note(hint)
        return super().edit(snapshot)

    def default_flags(self, snapshot: Snapshot) -> Flags:
        """Names such as h{n} are words, and must not match in “h2o”."""
        is_word = stands_alone(snapshot, self.spec.name(0)) and not (self.listed or self.repeat)
        return range_defaults(snapshot, self.spec)[0] if is_word else {}

    def introduced(self) -> list[str]:
        return self.spec.names()

    def without(self, contents: Container[str]) -> Operation | None:
        rest = [name for name in self.spec.names() if name not in contents]
        return (
            self
            if len(rest) == self.spec.size
            else AddTokens.of(named(rest, with_loader_defaults(self.flags)), self.placement)
        )


class EditRange(WithFlags, _Ranged):
    """Rename, extend or shorten an existing range.

    A token whose number and counters' values stay keeps its id.
    """

    op = "edit-range"
    can_move_ids = True

    new_pattern: Annotated[str | None, Option("the pattern to rename it to", "PATTERN")] = None
    new_first: Annotated[RangeNumber | None, Option("its first number afterwards", "N")] = None
    new_last: Annotated[RangeNumber | None, Option("its last number afterwards", "N")] = None
    new_step: Annotated[RangeNumber | None, Option("its step afterwards", "S")] = None
    new_repeat: Annotated[bool | None, Option("whether the new pattern is repeated")] = None
    new_over: Annotated[
        Counters | None, Option("a counter's values afterwards; repeatable", "NAME=VALUES", repeats=True)
    ] = None
    listed: Annotated[bool | None, Option("have it in additional_special_tokens")] = None
    into: Annotated[str | None, Option("put new tokens into these reserved slots", "PATTERN")] = None
    first_id: FirstId = None
    # As for `RemoveTokens`.
    keep_ids: bool | None = None
    keep_entries: bool = False

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        with blaming("new_pattern"):
            _ = self.new_spec

    @property
    def new_spec(self) -> Range:
        given = {name: getattr(self, f"new_{name}") for name in range_fields(self.spec)}
        fields = range_fields(self.spec) | {name: value for name, value in given.items() if value is not None}
        # A counter that is not given keeps its values, unless it has left the pattern.
        over = {name: self.over[name] for name in self.over if name in fields_in(fields["pattern"])}
        new = self.new_over or {}
        fields["over"] = new if over.keys() <= new.keys() else over | new
        return Range.of(**fields)

    @property
    def title(self) -> str:
        return f"Change {self.spec.label()} to {self.new_spec.label()}"

    def _successors(self) -> dict[str, str]:
        """The new name of each token that stays."""
        return dict(pair for parts in _parts_that_stay(self.spec, self.new_spec) for pair in _successors(*parts))

    def as_count(self, snapshot: Snapshot) -> ChangeSetting | None:
        return _as_count(snapshot, self, self.new_spec, keeps_others=False)

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        if counting := self.as_count(unsaved.edited):
            return counting
        check_room(unsaved.edited, set(self.new_spec.names()), self.into, self.spec.names())
        return with_ids_kept_or_not(self, unsaved)

    def apply(self, snapshot: Snapshot) -> Applied:
        successors, new = self._successors(), self.new_spec.names()
        flags: dict[str, Any] = {"special": True, **self.flags} if self.listed else self.flags
        first = require_added(snapshot, successors)[0]
        is_listed = set(successors) <= set(snapshot.listed) if self.listed is None else self.listed
        placement = Placement(is_listed and flags.get("special", first.special), self.into, self.first_id)
        gone, kept = [name for name in self.removed() if name in snapshot.table.by_content], set(successors.values())
        parts = [
            RemoveTokens(tokens=gone, keep_ids=self.keep_ids, keep_entries=self.keep_entries),
            RenameTokens(names=successors, keep_flags=True),
            ChangeFlags(tokens=list(successors.values()), **flags),
            *([ListTokens(tokens=list(successors.values()))] if placement.listed else []),
            AddTokens.of(named([name for name in new if name not in kept], first.flags | flags), placement),
            *([ListTokens(tokens=new, unset=True)] if self.listed is False else []),
        ]
        applied = Compound(name=self.title, operations=parts).apply(snapshot)
        done = {"Removed": gone, "Renamed": list(self.renamed_in(snapshot))}
        notes = [
            Note(f"{verb} {count(len(names), 'token')}: {quote_some(names)}", is_routine=True)
            for verb, names in done.items()
            if names
        ]
        notes += map(Note, _hints([name for name in self.new_spec.unfilled if name not in self.spec.unfilled]))
        return replace(applied, operation=self, notes=(*notes, *applied.notes))

    def introduced(self) -> list[str]:
        return self.new_spec.names()

    def removed(self) -> list[str]:
        successors = self._successors()
        return [name for name in self.spec.names() if name not in successors]

    def without(self, contents: Container[str]) -> Operation | None:
        return None if all(name in contents for name in self.spec.names()) else self

    def renamed_in(self, result: Snapshot) -> Mapping[str, str]:
        return {old: new for old, new in self._successors().items() if old != new}


def _successors(old: Range, new: Range) -> Iterator[tuple[str, str]]:
    """Of two plain ranges."""
    same_numbers = replace(old, pattern=new.pattern) if new.repeat == old.repeat else old
    is_one = old.size > 1 and not (new.repeat or has_number(new.pattern))
    wanted, kept = set(new.names()), [] if is_one else same_numbers.names()
    # With no number in common, the range is being renumbered: first to first, and so on.
    pairs = zip(old.names(), new.names() if wanted.isdisjoint(kept) else kept, strict=False)
    return ((before, after) for before, after in pairs if after in wanted)


def _parts_that_stay(old: Range, new: Range) -> Iterator[tuple[Range, Range]]:
    """Counters go by their names, or else by their order. One that is new or gone has only its first value in both."""
    old_places = {counter.name: place for place, counter in enumerate(old.over)}
    others = iter([place for name, place in old_places.items() if all(name != each.name for each in new.over)])
    places = [old_places[each.name] if each.name in old_places else next(others, None) for each in new.over]
    maps = [
        {} if at is None else _values_that_stay(old.over[at], each) for at, each in zip(places, new.over, strict=True)
    ]
    for values in old.combinations():
        if all(at in places or value == old.over[at].values[0] for at, value in enumerate(values)):
            now = [
                each.values[0] if at is None else becomes.get(values[at], "")
                for at, each, becomes in zip(places, new.over, maps, strict=True)
            ]
            if all(now):
                yield old.part(values), new.part(now)


def _values_that_stay(old: Counter, new: Counter) -> dict[str, str]:
    """A new word in the place of one that is gone is its new name. Numbers are only renamed all together."""
    gone, fresh = set(old.values).difference(new.values), set(new.values).difference(old.values)
    kept = {value: value for value in old.values if value not in gone}
    pairs = zip(old.values, new.values, strict=False)
    return kept | {a: b for a, b in pairs if a in gone and b in fresh and not (kept and a.isdecimal())}


def _as_count(snapshot: Snapshot, edit: AddRange | EditRange, spec: Range, keeps_others: bool) -> ChangeSetting | None:
    """Where tokens have no ids yet, and only a setting such as `extra_ids` makes them, a range of them is its value.

    The setting can give them neither ids nor other flags.
    """
    family, present, matches = snapshot.family_in_4, snapshot.unnumbered, spec.matcher().fullmatch
    if not (present.tokens and family.count_key) or edit.first_id is not None or edit.into:
        return None
    if not edit.flags.items() <= present.tokens[0].flags.items():
        return None
    wanted = {*(name for name in present.by_content if keeps_others or not matches(name)), *spec.names()}
    value = family.stated_count(snapshot.settings) + len(wanted) - len(present.tokens)
    made = snapshot.with_setting(family.count_key, value).unnumbered
    return ChangeSetting.of(family.count_key, value) if made.by_content.keys() == wanted else None


def check_room_for_ranges(snapshot: Snapshot, steps: Sequence[Operation | None]) -> None:
    """Refuse the ranges that some steps start with if they pass a limit together, before the first is added."""
    ranges = list(takewhile(lambda step: isinstance(step, AddRange) and not step.into, steps))
    names, characters = set[str](), 0
    for step in ranges if len(ranges) > 1 else ():
        if step and len(names) <= limits.ADDED_TOKENS and characters <= limits.FILE_BYTES:
            names.update(new := step.introduced())
            characters += sum(map(len, new))
    check_room(snapshot, names)


def _sibling_of(snapshot: Snapshot, spec: Range) -> AddedToken | None:
    """The last token of the range that `spec` continues, if the table has one."""
    if spec.repeat:
        return None
    matches = spec.matcher().fullmatch
    return next((token for token in reversed(snapshot.table.tokens) if matches(token.content)), None)


def range_defaults(snapshot: Snapshot, spec: Range) -> tuple[Flags, bool]:
    """The flags that suit a range, and whether it belongs on the special list. It is like the one that it continues."""
    if sibling := _sibling_of(snapshot, spec):
        return sibling.flags, sibling.special and sibling.content in snapshot.listed
    return usual_flags(spec.name(0), lower_cases(snapshot)), False


def next_stretch(snapshot: Snapshot, near: AddedToken | None = None) -> Range | None:
    """Ten more of the range that holds `near`, or else of the longest one that is not of spare slots."""
    runs = [(run, run.spec) for run in snapshot.table.runs if run.spec and not run.spec.repeat]
    if not snapshot.can("resize"):  # There a range takes over spare slots, so more of them would gain nothing.
        runs = [(run, spec) for run, spec in runs if not is_reserved(run.tokens[0].content)]
    own = [(run, spec) for run, spec in runs if near and run.tokens[0].id <= near.id <= run.tokens[-1].id]
    if not runs:
        return next((run.spec for run in snapshot.unnumbered.runs if run.spec), None)
    _, spec = max(own or runs, key=lambda each: (not is_reserved(each[0].tokens[0].content), len(each[0].tokens)))
    first = max(max(other.first, other.last) for _, other in runs if other.pattern == spec.pattern) + spec.step
    # A stretch too short to be a range may follow.
    while snapshot.id_of(replace(spec, first=first, last=first).name(0)) is not None:
        first += spec.step
    return replace(spec, first=first, last=first + 9 * spec.step)
