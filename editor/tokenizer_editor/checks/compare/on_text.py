"""What two tokenizers do to the same text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Any, NamedTuple, TypeVar

from ...core.phrases import count, quote
from ...core.progress import Progress, quietly
from ...core.schema.vocabulary import piece_text
from ...core.snapshot.snapshot import Snapshot
from ...core.values import shared_start
from ...encoding.cutting import real_loader
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders

T = TypeVar("T")
_BATCH_CHARACTERS = 200_000
_MOST_LINES = 1000
Ids = Iterable[list[int]]


class ChangedLine(NamedTuple):
    number: int
    text: str
    tokens_before: int
    tokens_after: int


@dataclass(frozen=True)
class TextReport:
    """`changed` holds the first lines that tokenize differently."""

    lines: int
    tokens_before: int
    tokens_after: int
    new_token_uses: dict[str, int]
    changed_lines: int
    changed: list[ChangedLine]

    @property
    def share_saved(self) -> float:
        return 1 - self.tokens_after / self.tokens_before if self.tokens_before else 0

    @property
    def share_changed(self) -> float:
        return self.changed_lines / self.lines if self.lines else 0

    def summary(self, unit: str = "line") -> str:
        change = f" ({-self.share_saved + 0:+.1%})" if self.tokens_before else ""
        return (
            f"{self.tokens_before:,} tokens before and {self.tokens_after:,} after{change}. "
            f"{self.changed_lines:,} of {count(self.lines, unit)} changed."
        )


def in_batches(texts: Iterable[T], length: Callable[[Any], int] = len) -> Iterator[list[T]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + length(text) + 1) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def ids_of(lines: Iterable[str], loader: Loader, progress: Progress = quietly) -> Iterator[list[int]]:
    done = 0
    for batch in in_batches(lines):
        if loader.cancel:
            loader.cancel.check()
        progress(f"Tokenizing line {done + 1:,}…")
        yield from loader.ids(batch)
        done += len(batch)


def _parting(snapshot: Snapshot, one: list[int], other: list[int]) -> tuple[str, str]:
    """The pieces of each side, without what both start and end with."""
    start = shared_start(one, other)
    end = shared_start(one[start:][::-1], other[start:][::-1])
    sides = (ids[start : len(ids) - end][:12] for ids in (one, other))
    pieces = ([piece_text(snapshot.name_of(i) or str(i), snapshot.is_byte_level) for i in ids] for ids in sides)
    first, second = (" + ".join(map(quote, each)) or "nothing" for each in pieces)
    return first, second


def first_parting(texts: Sequence[str], one: Loader, other: Loader) -> tuple[str, str, str] | None:
    """The first text that two loaders of the same files cut otherwise, and each one's pieces where they part."""
    results = zip(texts, one.ids(texts), other.ids(texts), strict=True)
    return next(((text, *_parting(one.snapshot, a, b)) for text, a, b in results if a != b), None)


def compare_on_text(lines: Iterable[tuple[int, str]], a: Loaders, b: Loaders, progress: Progress) -> TextReport:
    """Tokenize numbered lines or documents with both, as they come."""
    lines, for_a, for_b = tee(lines, 3)
    old = ids_of((text for _, text in for_a), real_loader(a), progress)
    return report_on(lines, a.snapshot, old, b.snapshot, ids_of((text for _, text in for_b), real_loader(b)))


def report_on(
    lines: Iterable[tuple[int, str]], a: Snapshot, old_ids: Ids, b: Snapshot, new_ids: Ids, by_names: bool = False
) -> TextReport:
    """With `by_names`, a line whose pieces have only been renumbered has not changed."""
    new = {t.id: name for name, t in b.table.by_content.items() if name not in a.table.by_content}
    uses: Counter[int] = Counter()
    total = before = after = changed_lines = 0
    changed: list[ChangedLine] = []
    for (number, line), old, now in zip(lines, old_ids, new_ids, strict=True):
        total, before, after = total + 1, before + len(old), after + len(now)
        uses.update(filter(new.__contains__, now))
        may_be_renumbered = by_names and len(old) == len(now)
        if old != now and not (may_be_renumbered and list(map(a.name_of, old)) == list(map(b.name_of, now))):
            changed_lines += 1
            if len(changed) < _MOST_LINES:
                changed.append(ChangedLine(number, line, len(old), len(now)))
    counts = {new[token_id]: uses[token_id] for token_id in sorted(new, key=lambda i: -uses[i])}
    return TextReport(total, before, after, counts, changed_lines, changed)
