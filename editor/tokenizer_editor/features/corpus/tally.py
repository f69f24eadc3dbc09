"""A corpus as a tokenizer sees it: all that measuring, extending and trimming need from one pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple, Self

from ...checks.compare.on_text import TextReport, ids_of, in_batches, report_on
from ...core.derived import cached
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.cutting import real_loader
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import FIRST_SYMBOL, Counted
from ...operations.usual_flags import UNSPACED
from .reading import Corpus, Reading


def ids_in(word: Iterable[str]) -> list[int]:
    return [ord(symbol) - FIRST_SYMBOL for symbol in word]


def marks_spaces(snapshot: Snapshot) -> bool:
    """Whether “▁” stands for a space, as in SentencePiece."""
    is_other_kind = snapshot.is_byte_level or snapshot.vocabulary is None or snapshot.vocabulary.kind == "WordPiece"
    return not is_other_kind and "▁" in snapshot.base_ids


def count_texts(
    loader: Loader, texts: Iterable[str], snapshot: Snapshot | None = None, keeps_ids: bool = False
) -> Counted:
    loaded = loader.snapshot
    options = {"unknown": loaded.unknown_token, "unspaced": UNSPACED.pattern, "marks_spaces": marks_spaces(loaded)}
    return loader.count(in_batches(texts), snapshot, keeps_ids=keeps_ids, **options)


class Probe(NamedTuple):
    """Some documents with their line numbers, and the ids that one snapshot gives them."""

    lines: Sequence[tuple[int, str]]
    snapshot: Snapshot
    ids: list[list[int]]

    @classmethod
    def of(cls, lines: Sequence[tuple[int, str]], loader: Loader) -> Self:
        return cls(lines, loader.snapshot, list(ids_of([text for _, text in lines], loader)))

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.lines]

    def change_to(self, later: "Probe") -> TextReport:
        return report_on(self.lines, self.snapshot, self.ids, later.snapshot, later.ids, by_names=True)

    def change_in(self, loaders: Loaders) -> TextReport:
        return self.change_to(Probe.of(self.lines, real_loader(loaders)))


@dataclass(frozen=True, eq=False)
class Tally:
    """`learning` counts the documents to learn from, and `trial` those of `probe`, on which gains are reported."""

    corpus: Corpus
    reading: Reading
    loader: str
    has_pipeline: bool
    learning: Counted
    trial: Counted
    probe: Probe

    @classmethod
    def of(cls, corpus: Corpus, loaders: Loaders, context: Context, keeps_ids: bool = True) -> Self:
        """Without `keeps_ids` it is quicker, but its probe cannot be compared with another."""
        loader = real_loader(loaders)
        assert loader.report
        learning = count_texts(loader, reading := Reading(corpus, context, renderer=loaders.renderer))
        trial = count_texts(loader, (text for _, text in reading.trial), keeps_ids=keeps_ids)
        probe = Probe(reading.trial, loader.snapshot, trial.ids)
        return cls(corpus, reading, loader.label, loader.report.has_backend, learning, trial, probe)

    @property
    def snapshot(self) -> Snapshot:
        return self.probe.snapshot

    @property
    def parts(self) -> list[Counted]:
        """Together they are the whole corpus."""
        return [self.learning, self.trial] if self.reading.is_held_back else [self.learning]

    @cached
    def words(self) -> Counter[str]:
        found = Counter(self.learning.words)
        for part in self.parts[1:]:
            found.update(part.words)
        return found

    @cached
    def tokens(self) -> int:
        return sum(map(mul, map(len, self.words), self.words.values()))


def names_in(snapshot: Snapshot, counts: Iterable[Counted]) -> set[str]:
    symbols = {symbol for counted in counts for symbol in set("".join(counted.words))}
    return set(filter(None, map(snapshot.name_of, ids_in(symbols))))
