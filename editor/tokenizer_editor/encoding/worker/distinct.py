"""Encoding a stream of texts so that each distinct stretch between safe cuts is encoded once, with its count."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any

from .safe_cuts import ANCHOR, Cuts

_LINE_CHARACTERS, _BATCH_CHARACTERS = 2000, 200_000


def use_all_cores(wanted: bool) -> None:
    """The library reads this at each call. A child otherwise keeps to one, and leaves the rest to the window."""
    os.environ["TOKENIZERS_PARALLELISM"] = str(wanted).lower()


def _by_times(counts: dict[str, int]) -> dict[int, list[str]]:
    groups = defaultdict(list)
    for stretch, times in counts.items():
        groups[times].append(stretch)
    return groups


class DistinctCounter:
    """The library encodes a batch on all cores while `_count` takes the one before. With no `cuts`, texts go whole."""

    # How many distinct stretches may wait to be encoded, if they have twenty characters each.
    most_waiting = 400_000

    def __init__(self, backend: Any, cuts: Cuts | None) -> None:
        self._backend, self._cuts = backend, cuts
        self._thread = ThreadPoolExecutor(1)
        self._pending: tuple[list[tuple[str, int]], Future[Any]] | None = None
        # The stretches that start a text, and those that follow a space.
        self._starts, self._stretches = Counter[str](), Counter[str]()
        self._waiting_characters = 0
        use_all_cores(True)

    def _count(self, texts: list[tuple[str, int]], encodings: list[Any]) -> None:
        """Each text with how often it counts, which may be below zero."""
        raise NotImplementedError

    def _split(self, cuts: Cuts, texts: list[str]) -> list[list[str]]:
        return list(map(cuts.split, texts))

    def add(self, texts: list[str]) -> None:
        if not self._cuts:
            self._encode([(text, 1) for text in texts])
        else:
            parts, known = self._split(self._cuts, texts), len(self._starts) + len(self._stretches)
            self._starts.update([each.pop(0) for each in parts])
            self._stretches.update(chain.from_iterable(parts))
            waiting = len(self._starts) + len(self._stretches)
            # An estimate, from the mean length of this batch's stretches.
            self._waiting_characters += (waiting - known) * sum(map(len, texts)) // (len(texts) + sum(map(len, parts)))
            if waiting > self.most_waiting or self._waiting_characters > 20 * self.most_waiting:
                self._encode_waiting(keeps_common=True)

    def _encode_waiting(self, keeps_common: bool) -> None:
        """The common ones will come again, so they may go on waiting."""
        waiting, self._waiting_characters = list(map(_by_times, (self._starts, self._stretches))), 0
        self._starts, self._stretches = Counter(), Counter()
        for groups, kept in zip(waiting, (self._starts, self._stretches)) if keeps_common else ():
            for times in sorted(groups.keys() - {1}, reverse=True):
                size = sum(map(len, groups[times]))
                if len(kept) + len(groups[times]) > self.most_waiting // 4:
                    break
                if self._waiting_characters + size < 10 * self.most_waiting:
                    kept.update(dict.fromkeys(groups.pop(times), times))
                    self._waiting_characters += size
        starts = ((start, times) for times, group in waiting[0].items() for start in group)
        batch, size = [], 0
        for each in chain(starts, self._lines(waiting[1])):
            batch.append(each)
            if (size := size + len(each[0]) + 10) >= _BATCH_CHARACTERS:
                self._encode(batch)
                batch, size = [], 0
        self._encode(batch)

    def _lines(self, groups: dict[int, list[str]]) -> Iterator[tuple[str, int]]:
        """Those that are equally common share a line. The anchor that starts each line is taken off at the end."""
        endings, anchors = self._cuts.endings if self._cuts else (), 0
        for times, group in groups.items():
            # One that ended its text may not be followed by a cut.
            lines = [stretch for stretch in group if stretch[-1:] not in endings]
            group = [stretch for stretch in group if stretch[-1:] in endings] if lines else group
            step = max(_LINE_CHARACTERS * len(group) // (sum(map(len, group)) + 1), 1)
            lines += (" ".join(group[start : start + step]) for start in range(0, len(group), step))
            yield from ((f"{ANCHOR} {line}", times) for line in lines)
            anchors += times * len(lines)
        yield ANCHOR, -anchors

    def _encode(self, texts: list[tuple[str, int]]) -> None:
        """Each with how often it counts."""
        encoding = self._thread.submit(
            self._backend.encode_batch, [text for text, _ in texts], add_special_tokens=False
        )
        earlier, self._pending = self._pending, (texts, encoding)
        if earlier:
            self._count(earlier[0], earlier[1].result())

    def _drain(self) -> None:
        if self._cuts:
            self._encode_waiting(keeps_common=False)
        if self._pending:
            self._count(self._pending[0], self._pending[1].result())
        self._thread.shutdown()
        use_all_cores(False)
