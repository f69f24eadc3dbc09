"""A corpus as one stream of documents, with a part held back."""

import heapq
import time
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

from ...checks.compare.on_text import in_batches
from ...core.errors import UnreadableError
from ...core.phrases import count, some
from ...core.progress import Bytes
from ...core.snapshot.template_choice import template_choices
from ...encoding.context import Context
from ...encoding.datasets import render_chats
from ...encoding.loader import Loader
from .documents import Documents, Text
from .files import CorpusFile
from .shards import shards_of

T = TypeVar("T")
# Of the checksums.
_ALL, _TENTH = 2**32, 2**32 // 10
_FEWEST_TO_SPLIT = 100
_MOST_HELD_BYTES, _LONGEST_HELD = 2_000_000, 200_000
_SECONDS_BETWEEN_REPORTS = 0.05
_CHECKED_FILES = 20


@dataclass(frozen=True)
class Corpus:
    """Each of its `paths` is a file, a folder or a pattern."""

    paths: Sequence[str]
    fields: Sequence[str] = ()

    @property
    def name(self) -> str:
        return some([Path(path).name or path for path in self.paths])

    def files(self, is_verbatim: bool = False) -> list[CorpusFile]:
        found = [shard for path in self.paths for shard in shards_of(path)]
        names = Counter(path.name for path in found)
        # Shards in several folders often share their names.
        labels = (path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}" for path in found)
        return [CorpusFile(path, self.fields, is_verbatim, name) for path, name in zip(found, labels, strict=True)]

    @property
    def starts_with_chat(self) -> bool:
        first = next(iter(Documents(self.files()[0])), None)
        return bool(first and first.chat)

    def check(self) -> None:
        """Raise at once for what its first documents show, before anything slow is loaded."""
        files = self.files()
        starts = (next(iter(Documents(file)), None) for file in files)
        if not (any(list(islice(starts, _CHECKED_FILES))) or any(starts)):
            raise UnreadableError(self.name, "there is no text in it.")


def with_progress(
    files: Sequence[CorpusFile], read: Callable[[CorpusFile], Iterable[T]], context: Context, message: str
) -> Iterator[T]:
    """What `read` gives for each file. It tells how far it has come, and can be cancelled."""
    done, total, due = 0, sum(file.size for file in files), 0.0
    for file in files:
        for each in read(file):
            if (now := time.monotonic()) >= due:
                due = now + _SECONDS_BETWEEN_REPORTS
                context.check_cancelled()
                context.progress(message, Bytes(done + file.position, total))
            yield each
        done += file.size


class Reading:
    """One pass. Iterating gives the documents to learn from; the other attributes are known after that.

    A document's checksum decides whether it is held back, so copies fall on one side, and order does not matter.
    `trial` is that part, or a sample of what was learnt from if the corpus is too small to spare any.
    With a `renderer`, chats are laid out by its template. `unrendered` are those that the template does not take.
    """

    def __init__(
        self, corpus: Corpus, context: Context, message: str = "Reading the corpus…", renderer: Loader | None = None
    ) -> None:
        self._corpus, self._context, self._message = corpus, context, message
        self._renderer = renderer if renderer and template_choices(renderer.snapshot) else None
        self.files = self.documents = self.bytes = self.words = self.chats = self.rendered = self.unrendered = 0
        self.first_unrendered = ""
        self.trial: list[tuple[int, str]] = []
        self.is_held_back = False

    def __iter__(self) -> Iterator[str]:
        return self._split(_TENTH, _MOST_HELD_BYTES)

    def sparing(self) -> Iterator[str]:
        """With less held back, for a training whose result is used as it is."""
        return self._split(_ALL // 32, _MOST_HELD_BYTES // 10)

    def sample(self) -> list[tuple[int, str]]:
        """Documents from all over the corpus, where there is nothing to learn from it."""
        deque(self._split(_ALL, _MOST_HELD_BYTES), 0)
        return self.trial

    def _split(self, share: int, most_bytes: int) -> Iterator[str]:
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
            while lowest and (size > most_bytes or -lowest[0][0] >= bound):
                highest, _, released = heapq.heappop(lowest)
                size, bound = size - len(released.data), min(bound, -highest)
                yield released.text
        held = [(each.line, each.text) for _, _, each in sorted(lowest, key=lambda item: item[1])]
        self.is_held_back = self.documents >= _FEWEST_TO_SPLIT and 0 < len(held) < self.documents / 2
        self.trial = held or ([first] if first else [])
        yield from () if self.is_held_back else (text for _, text in held)

    def _documents(self) -> Iterator[Text]:
        self.files = len(files := self._corpus.files())
        for each in with_progress(files, self._documents_in, self._context, self._message):
            self.documents, self.bytes = self.documents + 1, self.bytes + len(each.data)
            self.words += len(each.text.split())
            yield each

    def _documents_in(self, file: CorpusFile) -> Iterator[Text]:
        for is_chat, run in groupby(Documents(file, bool(self._renderer)), lambda each: each.chat is not None):
            if not is_chat:
                yield from run
                continue
            for batch in in_batches(run, lambda each: len(each.data)):
                self.chats += len(batch)
                yield from self._rendered(file, batch, self._renderer) if self._renderer else batch

    def _rendered(self, file: CorpusFile, batch: list[Text], renderer: Loader) -> Iterator[Text]:
        chats = [each.chat for each in batch if each.chat]
        for each, result in zip(batch, render_chats(renderer, chats), strict=True):
            self.rendered += not result.error
            if result.error:
                self.unrendered += 1
                self.first_unrendered = self.first_unrendered or f"{file.name}, line {each.line}: {result.error}"
            yield each if result.error else Text(each.line, result.text, result.text.encode())

    @property
    def trial_name(self) -> str:
        """What a gain was measured on, inside a sentence."""
        if self.is_held_back:
            return count(len(self.trial), "held-back document")
        return f"{count(len(self.trial), 'document')} (too few to hold any back)"

    @property
    def caution(self) -> str:
        if not self.unrendered:
            return ""
        chats = count(self.unrendered, "chat")
        return f"The template does not take {chats}, so only the words in them are counted. {self.first_unrendered}"
