"""Extending a vocabulary from a corpus, and what that does to the corpus and to other text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...checks.compare.cuts import BUILT_IN_TEXT
from ...checks.compare.on_text import TextReport
from ...core import limits
from ...core.errors import NeedsOptionError, RefusedError, UnreadableError
from ...core.phrases import count, percent
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader, require_pipeline
from ...operations.base import Operation
from ...operations.compound import Reported
from ...operations.entries import extensible_vocabulary
from ...operations.fields import Option
from ...operations.unsaved import Unsaved
from .learning import Candidate, adding, learn
from .reading import Corpus, Reading
from .sizes import RowCost
from .steps import CorpusOperation
from .tally import Probe, Tally

_ENGLISH = Corpus([str(BUILT_IN_TEXT)])


def nothing_to_learn(keep_ascii: bool) -> RefusedError:
    word = "a word that is not all ASCII" if keep_ascii else "a word"
    return RefusedError(f"The corpus gives no new entry: no two tokens are side by side twice inside {word}.")


@dataclass(frozen=True)
class Study:
    """A corpus to learn from, and a sample of the other text that should change little."""

    tally: Tally
    other: Probe
    other_name: str
    cost: RowCost | None


def _other_text(paths: Sequence[str], fields: Sequence[str]) -> Corpus:
    """Under the corpus's field if it has that, and otherwise under its usual one."""
    try:
        (other := Corpus(paths, fields)).check()
    except NeedsOptionError:
        try:
            (other := Corpus(paths)).check()
        except NeedsOptionError as error:
            way_out = "Other text needs the corpus's field, a field named “text”, or plain lines."
            raise UnreadableError(error.file, f"{error.cause} {way_out}") from None
    return other


def study(
    unsaved: Unsaved, corpus: Corpus, other_paths: Sequence[str], context: Context, tally: Tally | None = None
) -> Study:
    """With no `other_paths`, the other text is the built-in one. `tally` is used if it is of this very snapshot."""
    extensible_vocabulary(snapshot := unsaved.edited)
    corpus.check()
    other = _other_text(other_paths, corpus.fields) if other_paths else _ENGLISH
    reading = Reading(other, context, "Reading the other text…")
    lines = reading.sample()
    context.progress("Loading the tokenizer…")
    with load(snapshot, context) as loaders:
        loader = require_pipeline(real_loader(loaders))
        if tally is None or (tally.snapshot, tally.corpus) != (snapshot, corpus):
            tally = Tally.of(corpus, loaders, context)
        name = f"{count(len(lines), 'document')} of {other.name}"
        built_in = f"{len(lines):,} built-in lines of English and code"
        return Study(tally, Probe.of(lines, loader), name if other_paths else built_in, RowCost.of(unsaved))


@dataclass(frozen=True)
class Gain:
    """What some entries do, as the real loader has it."""

    study: Study
    entries: int
    trial: TextReport
    other: TextReport
    cautions: Sequence[str]

    @classmethod
    def of(cls, study: Study, candidates: Sequence[Candidate], context: Context) -> "Gain":
        applied = adding(candidates).apply(study.tally.snapshot)
        with load(applied.snapshot, context) as loaders:
            reports = study.tally.probe.change_in(loaders), study.other.change_in(loaders)
        return cls(study, len(candidates), *reports, applied.cautions)

    @property
    def saving(self) -> str:
        counts = f"{self.trial.tokens_before:,} become {self.trial.tokens_after:,}"
        return (
            f"Saves {percent(self.trial.share_saved)} of the tokens in {self.study.tally.reading.trial_name}: {counts}."
        )

    @property
    def side_effect(self) -> str:
        other = self.other
        return (
            f"Changes {percent(other.share_changed)} of other text: {other.changed_lines:,} of {self.study.other_name}."
        )

    @property
    def sentences(self) -> list[str]:
        return [self.saving, self.side_effect, *([self.study.cost.sentence(self.entries)] if self.study.cost else [])]

    def as_dict(self) -> Json:
        return {
            "entries": self.entries,
            "held_back": self.trial.lines * self.study.tally.reading.is_held_back,
            "tokens_before": self.trial.tokens_before,
            "tokens_after": self.trial.tokens_after,
            "other_documents": self.other.lines,
            "other_changed": self.other.changed_lines,
            "parameters": self.study.cost and self.study.cost.parameters * self.entries,
        }


class Extend(CorpusOperation):
    """Learn base entries from a corpus. No id moves."""

    op = "extend"

    entries: Annotated[
        int, Field(gt=0, le=limits.NEW_ENTRIES), Option("how many to learn", "N", read=int, by_position=True)
    ]
    keep_ascii: Annotated[bool, Option("leave words that are all ASCII, such as English ones, as they are")] = False
    other: Annotated[
        str | None, Option("text that should change little, in place of the built-in English", "FILE", is_address=True)
    ] = None

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        found = study(unsaved, self.corpus, [self.other] if self.other else [], context)
        if not (candidates := learn(found.tally, self.entries, self.keep_ascii, context)):
            raise nothing_to_learn(self.keep_ascii)
        context.progress("Measuring the gain…")
        gain, short = Gain.of(found, candidates, context), []
        if len(candidates) < self.entries:
            given = count(len(candidates), "new entry")
            short = [f"The corpus gives only {given}, not {self.entries:,}: no other pair is seen twice."]
        step, remarks = adding(candidates), [*short, *gain.sentences, *filter(None, [found.tally.reading.caution])]
        return Reported(name=step.title, operations=[step], remarks=remarks, figures=gain.as_dict())
