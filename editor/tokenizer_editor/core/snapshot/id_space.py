"""The ids from zero to the last embedding row, as stretches of one kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Literal

from ..schema.vocabulary import is_reserved
from ..values import consecutive
from .snapshot import Snapshot

StretchKind = Literal["base", "added", "reserved", "unsaved", "spare", "unknown"]
KIND_NAMES: dict[StretchKind, str] = {
    "base": "base vocabulary",
    "added": "added",
    "reserved": "reserved slots",
    "unsaved": "unsaved",
    "spare": "spare rows",
    "unknown": "not in these files",
}
_NOUNS = {"added": "added tokens", "reserved": "reserved slots", "unsaved": "unsaved tokens"}
_MOST_STRETCHES = 10
_TRIMMED = "trimmed base vocabulary"
_PLANNED, _PART, _NEW_ENTRIES = "to be added", "part of ", "new entries"


@dataclass(frozen=True)
class Stretch:
    start: int
    end: int
    kind: StretchKind
    label: str = ""
    overflows: bool = False

    @property
    def name(self) -> str:
        return self.label or KIND_NAMES[self.kind]

    @property
    def span(self) -> str:
        return str(self.start) if self.end - self.start == 1 else f"{self.start}–{self.end - 1}"

    def explain(self) -> str:
        size = self.end - self.start
        ids = f"Id {self.span}" if size == 1 else f"Ids {self.span} ({size:,})"
        text = f"{ids}: {self.name}{'' if KIND_NAMES[self.kind] in self.name else ', ' + KIND_NAMES[self.kind]}."
        return text + (" Past the model's embedding rows: it needs a resize." if self.overflows else "")


def _marked(snapshot: Snapshot, saved: Snapshot) -> list[Stretch]:
    found, old = [], saved.table.by_content
    for run in snapshot.table.runs:
        for is_new, group in groupby(
            run.tokens, lambda token: token.content not in old or old[token.content].id != token.id
        ):
            tokens = list(group)
            kind: StretchKind = "unsaved" if is_new else "reserved" if is_reserved(tokens[0].content) else "added"
            label = run.label() if len(tokens) == len(run.tokens) else _PART + run.label()
            found.append(Stretch(tokens[0].id, tokens[-1].id + 1, kind, label))
    if vocabulary := snapshot.vocabulary:
        spare = [vocabulary.ids[name] for name in vocabulary.reserved if name not in snapshot.table.by_content]
        found += [Stretch(start, end, "reserved") for start, end in consecutive(spare)]
    if vocabulary and saved.vocabulary not in (None, vocabulary):
        new = snapshot.ids_of(vocabulary.ids.keys() - saved.base_ids.keys() - snapshot.table.by_content.keys())
        found += [Stretch(start, end, "unsaved", _NEW_ENTRIES) for start, end in consecutive(set(new) - set(spare))]
    return found


def id_space(snapshot: Snapshot, saved: Snapshot, rows: int | None, planned: Sequence[int] = ()) -> list[Stretch]:
    """`rows` are the model's. `planned` ids, which a dialog is about to take, are shown as unsaved."""
    base = snapshot.vocabulary.size if snapshot.vocabulary else 0
    marked = _merged(_marked(snapshot, saved), keep_ranges=True)
    if len(marked) > _MOST_STRETCHES:
        marked = _merged(marked, keep_ranges=False)
    # Added tokens may begin inside the base vocabulary. They are still one stretch.
    base = next((stretch.start for stretch in marked if stretch.start < base < stretch.end), base)
    is_smaller = snapshot.vocabulary and saved.vocabulary and snapshot.vocabulary.size < saved.vocabulary.size
    trimmed = _TRIMMED if is_smaller else ""
    on_top = [Stretch(start, end, "unsaved", _PLANNED) for start, end in consecutive(planned)]
    layers = [
        on_top,
        marked,
        [Stretch(0, base, "base", trimmed)],
        [Stretch(snapshot.size, rows, "spare")] if rows and snapshot.vocabulary else [],
    ]
    edges = sorted({0, rows or 0, *(edge for layer in layers for s in layer for edge in (s.start, s.end))})
    owners: dict[int, Stretch] = {}
    position = {edge: index for index, edge in enumerate(edges)}
    for stretch in (stretch for layer in reversed(layers) for stretch in layer):
        owners |= dict.fromkeys(range(position[stretch.start], position[stretch.end]), stretch)
    return [
        _part(owners.get(index, Stretch(0, 0, "unknown")), start, end, bool(rows and start >= rows))
        for index, (start, end) in enumerate(pairwise(edges))
    ]


def _part(whole: Stretch, start: int, end: int, overflows: bool) -> Stretch:
    is_cut = (start, end) != (whole.start, whole.end) and whole.label not in ("", _PLANNED, _NEW_ENTRIES, _TRIMMED)
    label = _PART + whole.label.removeprefix(_PART) if is_cut else whole.label
    return replace(whole, start=start, end=end, label=label, overflows=overflows)


def _merged(stretches: list[Stretch], keep_ranges: bool) -> list[Stretch]:
    """Join neighbours of one kind: lone tokens always, and ranges where there are more than a strip can show."""
    joined: list[Stretch] = []
    is_open = False
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        may_join = (not keep_ranges or stretch.end - stretch.start == 1) and stretch.label != _NEW_ENTRIES
        if is_open and may_join and joined[-1].kind == stretch.kind and joined[-1].end == stretch.start:
            start = joined.pop().start
            stretch = Stretch(start, stretch.end, stretch.kind, f"{stretch.end - start:,} {_NOUNS[stretch.kind]}")
        joined.append(stretch)
        is_open = may_join
    return joined
