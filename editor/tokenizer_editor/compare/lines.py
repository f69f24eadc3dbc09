"""A difference as lines to read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from ..model.escapes import count, quote, visible
from ..model.ranges import find_runs
from ..model.token import FLAGS, make_token
from .differences import Difference, Entry, Moved, Renamed

_LONGEST_VALUE = 100
LineKind = Literal["renamed", "moved", "removed", "added", "flags", "role", "setting"]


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
    lines = _renames(difference.renamed)
    by_shift: dict[int, list[Moved]] = {}
    for moved in difference.moved:
        by_shift.setdefault(moved.new - moved.old, []).append(moved)
    for shift, entries in by_shift.items():
        lines += _folded("moved", entries, f" moved by {shift:+}")
    lines += _folded("removed", difference.removed) + _folded("added", difference.added)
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
        lines.append(DifferenceLine("setting", "", text + others, [setting.key]))
    return lines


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
    # The start of a template or a post-processor would tell nothing.
    if was != now and max(len(was), len(now)) <= _LONGEST_VALUE:
        return f"{was} → {now}"
    return "set" if old is None else "unset" if new is None else "changed"


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}–{last}"


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 4:
        return count(len(value), "item")
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
