"""Learning a whole base vocabulary from a corpus, for the pipeline and the tokens that a tokenizer has."""

import string
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from types import NoneType
from typing import Annotated, Any, Self

from pydantic import Field, InstanceOf

from ...checks.compare.on_text import in_batches
from ...core import limits
from ...core.errors import RefusedError
from ...core.phrases import count, in_a_row
from ...core.schema.stages import CUTTING_STAGES
from ...core.schema.vocabulary import BYTE_LETTERS
from ...core.snapshot.in_effect import with_class_settings_in_steps
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import template_choices
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import ask_library, library, load
from ...encoding.worker.protocol import LearntVocabulary, Words
from ...operations.base import Operation
from ...operations.compound import Reported
from ...operations.entries import editable_vocabulary
from ...operations.fields import Option
from ...operations.new_vocabulary import SetVocabulary, kept_in
from ...operations.pipeline import WritePipeline
from ...operations.unsaved import Unsaved
from . import ENTRIES_HELP
from .reading import Corpus, Reading
from .sizes import RowCost
from .steps import CorpusOperation

# Any text may hold these, so a vocabulary gets them although its corpus does not.
_ASCII = " ".join(string.printable.split()[0]) + "\n.\t."
_ROUND_SIZES = (500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)
LARGEST_CHARTED = _ROUND_SIZES[-1]


def _count_words(snapshot: Snapshot, texts: Iterable[str], context: Context, is_short: bool = True) -> Words:
    assert snapshot.tokenizer
    stages = {stage: snapshot.tokenizer.value.get(stage) for stage in CUTTING_STAGES}
    with library(context) as ask:
        added = [token.as_dict() for token in snapshot.table.tokens]
        ask(NoneType, "begin_words", stages=stages, added=added, is_short=is_short)
        for batch in in_batches(texts):
            ask(NoneType, "count", texts=batch)
        words: Words = ask(Words, "end_count")
        return words


@dataclass(frozen=True, eq=False)
class CountedCorpus:
    """The words of a corpus, as `snapshot`'s pipeline cuts them. `trial` are those that results are measured on."""

    snapshot: Snapshot
    reading: Reading
    learning: Words
    trial: Words
    usual_letters: Sequence[str]

    @classmethod
    def of(cls, unsaved: Unsaved, corpus: Corpus, context: Context) -> Self:
        unsaved.edited.require("resize")
        corpus.check()
        snapshot = with_class_settings_in_steps(WritePipeline().perform(unsaved, context).snapshot)
        editable_vocabulary(snapshot)
        renders = template_choices(snapshot) and corpus.starts_with_chat
        with load(snapshot, context, renders=True) if renders else nullcontext() as loaders:
            reading = Reading(corpus, context, renderer=loaders.renderer if loaders else None)
            learning = _count_words(snapshot, reading.sparing(), context, is_short=False)
        if not learning.counts:
            raise RefusedError(f"The pipeline leaves no word of {corpus.name} to learn from.")
        trial = _count_words(snapshot, [text for _, text in reading.trial], context)
        letters = BYTE_LETTERS if snapshot.is_byte_level else "".join(_count_words(snapshot, [_ASCII], context).counts)
        return cls(snapshot, reading, learning, trial, sorted(set(letters)))

    def train(self, size: int, context: Context) -> "Training":
        """`size` counts every id. Raises RefusedError if that is too few to spell the corpus."""
        context.progress(f"Learning {count(size, 'entry')}…")
        found = self._learn(self.learning.counts, size, context)
        fixed = len(kept_in(self.snapshot).names)
        if size < found.least + fixed:
            raise RefusedError(
                f"{size:,} ids are too few. The corpus's characters need {found.least:,} and the tokens that stay "
                f"{fixed:,}, so ask for at least {found.least + fixed:,}."
            )
        return Training(
            self, size, found, {room + fixed: self._per_word(n) for room, n in sorted(found.tokens.items())}
        )

    def train_fully(self, size: int, context: Context) -> "Training":
        """Where the rest gives too few entries, the held-back text is learnt from too."""
        training = self.train(size, context)
        if training.size == size or not self.reading.is_held_back:
            return training
        words = Counter(self.learning.counts) + Counter(self.trial.counts)
        return Training(self, size, self._learn(words, size, context), training.curve)

    def _learn(self, words: Mapping[str, int], size: int, context: Context) -> LearntVocabulary:
        assert self.snapshot.tokenizer and self.snapshot.vocabulary
        kept, model = kept_in(self.snapshot).names, self.snapshot.tokenizer.model
        request: dict[str, Any] = {
            "model": {key: model[key] for key in model.keys() - {"vocab", "merges"}},
            "words": words,
            "held_back": self.trial.counts,
            "room": size - len(kept),
            "sizes": [each - len(kept) for each in _ROUND_SIZES],
            "kept": kept,
            "usual_letters": self.usual_letters,
            "is_byte_level": self.snapshot.is_byte_level,
        }
        request["model"]["type"] = self.snapshot.vocabulary.kind
        return ask_library(context, LearntVocabulary, "learn_vocabulary", **request)

    def _per_word(self, tokens: int) -> float:
        return (tokens + self.trial.added) / max(sum(len(text.split()) for _, text in self.reading.trial), 1)


@dataclass(frozen=True)
class Training:
    """A vocabulary that was `asked` to have so many ids. `curve` has the tokens a word with it, and with fewer."""

    counted: CountedCorpus
    asked: int
    found: LearntVocabulary
    curve: Mapping[int, float]

    @property
    def size(self) -> int:
        return self.found.size + len(kept_in(self.counted.snapshot).names)

    @property
    def least(self) -> int:
        return self.size - self.found.size + self.found.least

    @property
    def untried_sizes(self) -> list[int]:
        """The smaller round ones that need a training of their own, as each Unigram does."""
        return [size for size in _ROUND_SIZES if self.least < size < self.size and size not in self.curve]

    @property
    def step(self) -> SetVocabulary:
        return SetVocabulary(entries=[entry if isinstance(entry, str) else list(entry) for entry in self.found.entries])

    @property
    def sentences(self) -> list[str]:
        *smaller, (size, figure) = self.curve.items()
        ids = count(size, "id") if size == self.size else f"the {count(size, 'id')} that the rest gives"
        others = in_a_row([f"{each:.2f} with {fewer:,}" for fewer, each in smaller[::-1][:4]])
        return [
            *[f"The corpus gives only {count(self.size, 'id')}, not {self.asked:,}."] * (self.size < self.asked),
            f"With {ids}, a word takes {figure:.2f} tokens in {self.counted.reading.trial_name}."
            + f" It would take {others}." * bool(others),
            *filter(None, [self.counted.reading.caution]),
        ]

    def as_dict(self) -> Json:
        reading = self.counted.reading
        return {
            "entries": self.size,
            "held_back": len(reading.trial) * reading.is_held_back,
            "sizes": [{"entries": size, "tokens_per_word": figure} for size, figure in self.curve.items()],
        }

    @property
    def edit(self) -> Operation:
        return _UseTraining(training=self)


class _UseTraining(Operation):
    training: InstanceOf[Training]

    @property
    def title(self) -> str:
        return "Retrain the vocabulary"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        training, remarks, counted = self.training, self.training.sentences, self.training.counted.snapshot
        if unsaved.edited.place != counted.place and unsaved.edited.base_ids != counted.base_ids:
            raise RefusedError("This part has another vocabulary than the one that was retrained.")
        if cost := RowCost.of(unsaved):
            remarks.append(f"{cost.sentence(training.size - unsaved.edited.size)} It needs training on the new ids.")
        step = training.step.resolve(unsaved, context)
        return Reported(name=self.title, operations=[step], remarks=remarks, figures=training.as_dict())


class Retrain(CorpusOperation):
    """Learn a new base vocabulary, and keep the pipeline, added tokens, roles and templates."""

    op = "retrain"
    can_move_ids = drops_entries = True

    entries: Annotated[int, Field(gt=0, le=limits.CORPUS_IDS), Option(ENTRIES_HELP, "N", read=int, by_position=True)]

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        counted = CountedCorpus.of(unsaved, self.corpus, context)
        return counted.train_fully(self.entries, context).edit.resolve(unsaved, context)
