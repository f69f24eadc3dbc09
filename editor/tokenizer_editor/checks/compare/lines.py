"""A difference as lines to read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from operator import not_
from typing import Any, Literal, NamedTuple

from ...core.escapes import visible
from ...core.phrases import count, id_phrase, id_spans, quote, some
from ...core.schema.id_map import IdMap
from ...core.schema.runs import find_runs
from ...core.schema.token import FLAGS, make_token
from ...core.schema.vocabulary import piece_text
from ...core.snapshot.snapshot import Snapshot
from .differences import Difference, Entry, Moved, Renamed, compare

_LONGEST_VALUE = 100
_MOST_SINGLE_ENTRIES = 10
_MOST_SPELT_ITEMS = 4
_MOST_CHANGES = 12
_OF_A_VOCABULARY = re.compile(r":(?:merges|scores|types)\b")
LineKind = Literal["renamed", "moved", "removed", "added", "flags", "role", "setting", "not trained"]
_IF_KEPT: dict[LineKind, str] = {"removed": " (still a base entry)", "added": " (was a base entry)"}


class Subject(NamedTuple):
    """What a difference is about, whichever way round it is looked at: a token, its flag, a role or a setting."""

    aspect: str
    name: str


@dataclass(frozen=True)
class DifferenceLine:
    """`names` are its tokens as they are afterwards, or its role or key."""

    kind: LineKind
    ids: str
    text: str
    names: Sequence[str]
    flag: str | None = None
    former_names: Sequence[str] = ()
    is_of_entries: bool = False

    @property
    def changes_meaning(self) -> bool:
        """Whether a model trained on the other side knows these ids as something else."""
        return self.kind in ("renamed", "moved")

    @property
    def subjects(self) -> set[Subject]:
        aspect = self.kind if self.kind in ("role", "setting") else self.flag or "token"
        return {Subject(aspect, name) for name in (*self.names, *self.former_names)}


def describe(difference: Difference) -> list[DifferenceLine]:
    """Ranges are folded. An id whose meaning changed comes first: that is what ruins a trained model."""
    difference, entries = _with_entries_summed_up(difference)
    lines = [*entries["renamed"], *_renames(difference.renamed), *entries["moved"]]
    by_shift: dict[int, list[Moved]] = {}
    for moved in difference.moved:
        by_shift.setdefault(moved.new - moved.old, []).append(moved)
    for shift, tokens in by_shift.items():
        lines += _folded("moved", tokens, f" moved by {shift:+,}")
    for kind, if_kept in _IF_KEPT.items():
        items = getattr(difference, kind)
        lines += [*entries[kind], *_folded(kind, [item for item in items if item.content not in difference.kept])]
        lines += _folded(kind, [item for item in items if item.content in difference.kept], if_kept)
    for flag in FLAGS:
        for value in (True, False):
            changes = [change for change in difference.flags if (change.flag, change.new) == (flag, value)]
            lines += _folded("flags", changes, f": {flag} {'on' if value else 'off'}", flag)
    for role in difference.roles:
        was, now = (quote(name) if name else "unset" for name in (role.old, role.new))
        lines.append(DifferenceLine("role", "", f"{role.role}: {was} → {now}", [role.role]))
    for setting in difference.settings:
        text = f"{setting.key}: {_change(setting.old, setting.new)}"
        others = f", and {setting.others:,} more" if setting.others else ""
        remark = f", so it {setting.remark}" if setting.remark else ""
        lines.append(DifferenceLine("setting", "", text + others + remark, [setting.key]))
    return lines


def changes_between(before: Snapshot, after: Snapshot, id_map: IdMap) -> list[str]:
    """A short summary, in which tokens that had the same done to them share a line."""
    if not after.parts:
        return _changes_in_part(before, after, id_map)
    pairs = [(before, after), *((before.parts[name], part) for name, part in after.parts.items())]
    return [
        f"In {new.place.name}: {line}"
        for old, new in pairs
        if old is not new
        for line in _changes_in_part(old, new, id_map.of_part(new.place.name))
    ]


def _changes_in_part(before: Snapshot, after: Snapshot, id_map: IdMap) -> list[str]:
    lines, said = describe(compare(before, after)), []
    if id_map.is_new_vocabulary:  # An id that has another entry now was not renamed.
        old, new = before.base_ids.keys(), after.base_ids.keys()
        share = f": {len(old & new):,} kept, {len(new - old):,} new and {len(old - new):,} dropped" * bool(old)
        if id_map.is_adopted:  # Its settings all came with it, and its names may be spelt otherwise.
            kept, came = after.size - (brought := len(id_map.new) - len(id_map.copied)), count(after.size, "token")
            said.append(
                f"Another tokenizer, of {came}: {kept:,} kept, {brought:,} new, {len(id_map.dropped):,} dropped"
            )
            lines = [line for line in lines if line.kind == "role"]
        else:
            said.append(f"A new vocabulary of {count(len(new), 'base entry')}{share}")
        lines = [line for line in lines if not (line.is_of_entries or _OF_A_VOCABULARY.search(line.names[0]))]
    for (kind, is_of_entries), group in groupby(lines, key=lambda line: (line.kind, line.is_of_entries)):
        same = list(group)
        if kind in ("added", "removed") and len(same) > 1:
            names = [name for line in same for name in line.names]
            ids = id_phrase((after if kind == "added" else before).ids_of(names))
            texts = (_readable(line, after if kind == "added" else before) for line in same[:8])
            shown = ", ".join(texts) + ", …" * (len(same) > 8)
            said.append(f"{kind.title()} {count(len(names), 'token')}, {ids}: {shown}")
        else:
            lead = "" if kind == "moved" and not is_of_entries else f"{kind.title()} "  # That text has its own verb.
            said += [lead + line.text + (f" (id {line.ids})" if line.ids else "") for line in same]
    return said[:_MOST_CHANGES] + [f"And {len(said) - _MOST_CHANGES:,} more."] * (len(said) > _MOST_CHANGES)


def _readable(line: DifferenceLine, snapshot: Snapshot) -> str:
    """A base entry as its text, since “ĠÃľbel” looks like a wrong encoding."""
    is_entry = len(line.names) == 1 and line.names[0] not in snapshot.table.by_content and line.text == line.names[0]
    return quote(piece_text(line.text, snapshot.is_byte_level)) if is_entry else line.text


def _with_entries_summed_up(difference: Difference) -> tuple[Difference, dict[LineKind, list[DifferenceLine]]]:
    """Many base entries get one line for each kind of change, and leave the difference."""
    lines: dict[LineKind, list[DifferenceLine]] = {"renamed": [], "moved": [], "removed": [], "added": []}
    for kind, summary in lines.items():
        items = getattr(difference, kind)
        # An added token that is renamed to an entry must still be named.
        entries = difference.entries
        are_entries = [item.content in entries and (kind != "renamed" or item.old in entries) for item in items]
        if len(found := list(compress(items, are_entries))) > _MOST_SINGLE_ENTRIES:
            names = [item.content for item in found]
            texts = (quote(piece_text(name, difference.byte_level)) for name in names)
            text = f"{count(len(names), 'base entry')}: {some(texts, len(names))}"
            former = [item.old for item in found if isinstance(item, Renamed)]
            summary.append(DifferenceLine(kind, _span(found[0].id, found[-1].id), text, names, None, former, True))
            rest: Any = list(compress(items, map(not_, are_entries)))
            difference = replace(difference, **{kind: rest})
    return difference, lines


def _renames(renamed: Sequence[Renamed]) -> list[DifferenceLine]:
    olds, news = _folded("renamed", [Entry(item.id, item.old) for item in renamed]), _folded("renamed", renamed)
    if [line.ids for line in olds] != [line.ids for line in news]:
        olds = [DifferenceLine("renamed", str(item.id), visible(item.old), [item.old]) for item in renamed]
        news = [DifferenceLine("renamed", str(item.id), visible(item.new), [item.new]) for item in renamed]
    pairs = zip(olds, news, strict=True)
    return [replace(new, text=f"{old.text} → {new.text}", former_names=old.names) for old, new in pairs]


def _folded(
    kind: LineKind, entries: Sequence[Entry], ending: str = "", flag: str | None = None
) -> list[DifferenceLine]:
    return [
        DifferenceLine(
            kind,
            _span(run.tokens[0].id, run.tokens[-1].id),
            run.label() + ending,
            [t.content for t in run.tokens],
            flag,
        )
        for run in find_runs([make_token(entry.id, entry.content, {}) for entry in entries])
    ]


def _change(old: Any, new: Any) -> str:
    was, now = _brief(old), _brief(new)
    if _are_ids(old) and _are_ids(new) and max(len(old), len(new)) > _MOST_SPELT_ITEMS and {*old} != {*new}:
        changes = {"gains": {*new} - {*old}, "loses": {*old} - {*new}}
        return ", ".join(f"{verb} {id_spans(ids)}" for verb, ids in changes.items() if ids)
    # The start of a template or a post-processor would tell nothing.
    if was != now and max(len(was), len(now)) <= _LONGEST_VALUE:
        return f"{was} → {now}"
    return "set" if old is None else "unset" if new is None else "changed"


def _are_ids(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}–{last}"


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > _MOST_SPELT_ITEMS:
        return count(len(value), "item")
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
