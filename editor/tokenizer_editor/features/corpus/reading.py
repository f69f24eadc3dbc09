"""A corpus as one stream of documents, with a part held back."""

import heapq
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import UnreadableError
from ...core.paths import typed_path
from ...core.phrases import some
from ...core.progress import Bytes
from ...encoding.context import Context
from .files import CorpusFile, Text

# Of the checksums.
_ALL, _TENTH = 2**32, 2**32 // 10
_FEWEST_TO_SPLIT = 100
_MOST_HELD_BYTES, _LONGEST_HELD = 2_000_000, 200_000
_BYTES_BETWEEN_REPORTS = 100_000


@dataclass(frozen=True)
class Corpus:
    paths: Sequence[str]
    field: str | None = None

    @property
    def name(self) -> str:
        return some([Path(path).name for path in self.paths])

    def open(self) -> list[CorpusFile]:
        return [CorpusFile(typed_path(path), self.field) for path in self.paths]

    def check(self) -> None:
        """Raise at once for what its first documents show, before anything slow is loaded."""
        if not any([next(iter(file), None) for file in self.open()]):  # noqa: C419
            raise UnreadableError(self.name, "there is no text in it.")


class Reading:
    """One pass. Iterating gives the documents to learn from; the other attributes are known after that.

    A document's checksum decides whether it is held back, so copies fall on one side, and order does not matter.
    `trial` is that part, or a sample of what was learnt from if the corpus is too small to spare any.
    """

    def __init__(self, corpus: Corpus, context: Context, message: str = "Reading the corpus…") -> None:
        self._corpus, self._context, self._message = corpus, context, message
        self.documents = self.bytes = self.words = 0
        self.trial: list[tuple[int, str]] = []
        self.is_held_back = False

    def __iter__(self) -> Iterator[str]:
        return self._split(_TENTH)

    def sample(self) -> list[tuple[int, str]]:
        """Documents from all over the corpus, where there is nothing to learn from it."""
        deque(self._split(_ALL), 0)
        return self.trial

    def _split(self, share: int) -> Iterator[str]:
        # Those with the lowest checksums so far, the highest on top.
        lowest: list[tuple[int, int, Text]] = []
        size, bound, least, first = 0, _ALL, _ALL, None
        for order, each in enumerate(self._documents()):
            first = first or (each.line, each.text[:_LONGEST_HELD])
            if len(each.data) > _LONGEST_HELD or (checksum := zlib.crc32(each.data)) >= bound:
                yield each.text
            else:
                heapq.heappush(lowest, (-checksum, order, each))
                size, least = size + len(each.data), min(least, checksum)
            if order + 1 >= _FEWEST_TO_SPLIT and least < share:
                bound = min(bound, share)
            while lowest and (size > _MOST_HELD_BYTES or -lowest[0][0] >= bound):
                highest, _, released = heapq.heappop(lowest)
                size, bound = size - len(released.data), min(bound, -highest)
                yield released.text
        held = [(each.line, each.text) for _, _, each in sorted(lowest, key=lambda item: item[1])]
        self.is_held_back = self.documents >= _FEWEST_TO_SPLIT and 0 < len(held) < self.documents / 2
        self.trial = held or ([first] if first else [])
        yield from () if self.is_held_back else (text for _, text in held)

    def _documents(self) -> Iterator[Text]:
        files, done, reported = self._corpus.open(), 0, 0
        total = sum(file.size for file in files)
        for file in files:
            for each in file:
                self.documents, self.bytes = self.documents + 1, self.bytes + len(each.data)
                self.words += len(each.text.split())
                if self.bytes >= reported:
                    reported = self.bytes + _BYTES_BETWEEN_REPORTS
                    self._context.check_cancelled()
                    self._context.progress(self._message, Bytes(done + file.position, total))
                yield each
            done += file.size
