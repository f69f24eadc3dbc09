"""What an audit of a dataset found. The length limit is not part of it, so that can move without another pass."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks.problem import SEVERITIES, Fix, Severity
from ...core.derived import cached
from ...core.errors import UnreadableError
from ...core.phrases import count, percent
from ...core.schema.settings import is_unlimited
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from .files import CorpusFile
from .reading import Corpus

TRUNCATED = "truncated"
# Causes before their symptoms.
CHECKS = (
    *("unreadable", "template-fails", "nothing-trained", "empty-answer", "stop-not-trained", "control-token-in-text"),
    *("double-bos", TRUNCATED, "untrained-token", "text-dropped", "prompt-not-prefix", "unknown-text"),
)
_BINS = 40


class RecordFinding(NamedTuple):
    """`record` counts from 1, through all the files. `side` is the sample of a pair that it is about."""

    check: str
    severity: Severity
    record: int
    message: str
    side: str = ""

    def as_dict(self) -> Json:
        return {"check": self.check, "severity": self.severity, "record": self.record, "message": self.message}


class TokenTraining(NamedTuple):
    """How often an added token occurs, and how often it is a label. A `new` one's row has not been trained yet."""

    id: int
    content: str
    uses: int
    trained: int
    new: bool


class Loss(NamedTuple):
    """The shares that a limit cuts: of the records, and of the trained tokens."""

    records: float
    trained_tokens: float

    def __str__(self) -> str:
        if not self.records:
            return "cuts nothing"
        return f"cuts {percent(self.records)} of records, and {percent(self.trained_tokens)} of trained tokens"


def _numbers() -> "array[int]":
    return array("I")


@dataclass(eq=False)
class Audit:
    """For each record, `lengths` has its tokens, and `answer_starts` and `answer_ends` where its answers lie.

    `trained_deltas` has how many trained stretches start at each position, less those that end there.
    `first_records` has the first record of each of the `files`, counted from 0. `cures` are by the check that they
    answer.
    """

    corpus: Corpus
    snapshot: Snapshot
    template: str | None
    files: Sequence[CorpusFile]
    loader: str = ""
    tokens: int = 0
    trained_tokens: int = 0
    first_records: list[int] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=_numbers)
    lengths: "array[int]" = field(default_factory=_numbers)
    answer_starts: "array[int]" = field(default_factory=_numbers)
    answer_ends: "array[int]" = field(default_factory=_numbers)
    trained_deltas: Counter[int] = field(default_factory=Counter)
    found: list[RecordFinding] = field(default_factory=list)
    added: Sequence[TokenTraining] = ()
    # What is taken as trained, for each kind of record that was met.
    trained: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    # The argument of LoraConfig that trains the new tokens, if the data uses any.
    lora_option: str = ""
    cures: Mapping[str, Fix] = field(default_factory=dict)

    @property
    def records(self) -> int:
        return len(self.lines)

    @property
    def usual_limit(self) -> int | None:
        """The longest input that the tokenizer and the model are made for."""
        model, written = self.snapshot.architecture, self.snapshot.settings.get("model_max_length")
        limits = [written] if type(written) is int and written > 0 and not is_unlimited(written) else []
        return min(
            [*limits, *([model.positions] if model.positions and not model.has_relative_positions else [])],
            default=None,
        )

    @cached
    def sorted_lengths(self) -> NDArray[np.uint32]:
        """Of the records that could be tokenized."""
        lengths = np.array(self.lengths, np.uint32)
        return np.sort(lengths[lengths > 0])

    def require_unchanged(self) -> None:
        for file in self.files:
            if file.anew().stamp != file.stamp:
                raise UnreadableError(file.name, "it has changed since the audit.")

    def file_index(self, record: int) -> int:
        return bisect_right(self.first_records, record - 1) - 1

    def place_of(self, record: int) -> str:
        file = self.files[self.file_index(record)]
        unit = {"list": "item", "parquet": "row"}.get(file.kind, "line")
        return f"{file.name}, {unit} {self.lines[record - 1]:,}"

    def loss_at(self, limit: int) -> Loss:
        kept = int(np.searchsorted(self.sorted_lengths, min(limit, 2**32 - 1), "right"))
        lost = sum(-change * (position - limit) for position, change in self.trained_deltas.items() if position > limit)
        return Loss((len(self.sorted_lengths) - kept) / (self.records or 1), lost / (self.trained_tokens or 1))

    def histogram(self, most: int) -> tuple[int, list[int]]:
        """The width of a bin, and the records in each. The last one also has those past `most`."""
        width = max(-(-most // _BINS), 1)
        bins = np.minimum((self.sorted_lengths.astype(np.int64) - 1) // width, last := (max(most, 1) - 1) // width)
        return width, np.bincount(bins, minlength=last + 1).tolist()

    def _truncated(self, limit: int) -> Iterator[RecordFinding]:
        for index in np.flatnonzero(np.array(self.lengths, np.int64) > min(limit, 2**32)).tolist():
            is_cut, is_lost = self.answer_ends[index] > limit, self.answer_starts[index] >= limit
            cut = "its whole answer" if is_cut and is_lost else "the end of its answer" if is_cut else "its end"
            message = f"It has {self.lengths[index]:,} tokens, so a limit of {limit:,} cuts off {cut}."
            yield RecordFinding(TRUNCATED, "error" if is_cut else "warning", index + 1, message)

    def findings(self, limit: int | None) -> list[RecordFinding]:
        """Errors first, and then by their check and their record."""
        order = {
            (level, check): (SEVERITIES.index(level), CHECKS.index(check)) for level in SEVERITIES for check in CHECKS
        }
        return sorted(
            [*self.found, *(self._truncated(limit) if limit else ())], key=lambda each: order[each[1], each[0]]
        )

    def sentences(self, findings: Sequence[RecordFinding], limit: int | None) -> list[str]:
        bad = len(records_with_errors(findings))
        warned = len({each.record for each in findings}) - bad
        verdict = ", and ".join(
            f"{n:,} with {what}" for n, what in ((bad, "an error"), (warned, "only a warning")) if n
        )
        lengths, files = self.length_figures, f" in {len(self.files):,} files" * (len(self.files) > 1)
        return [
            f"{count(self.records, 'record')}{files}: {verdict or 'no finding'}.",
            f"{count(self.tokens, 'token')}, of which {self.trained_tokens:,} are trained on, by {self.loader}.",
            *self.trained,
            f"A record has {lengths['min']:,} to {lengths['max']:,} tokens, and the median is {lengths['median']:,}."
            + (f" A limit of {limit:,} {self.loss_at(limit)}." if limit and lengths["max"] > limit else ""),
            *self.advice,
        ]

    @cached
    def length_figures(self) -> dict[str, int]:
        lengths, shares = self.sorted_lengths, {"min": 0, "median": 0.5, "p99": 0.99, "max": 1}
        return {key: int(lengths[round(at * (len(lengths) - 1))]) if len(lengths) else 0 for key, at in shares.items()}

    def as_dict(self, limit: int | None) -> Json:
        width, counts = self.histogram(self.length_figures["max"])
        histogram = [{"up_to": (place + 1) * width, "records": records} for place, records in enumerate(counts)]
        loss = self.loss_at(limit) if limit else Loss(0, 0)
        cut = {"limit": limit, "records_cut": loss.records, "trained_tokens_lost": loss.trained_tokens}
        return {
            "records": self.records,
            "tokens": self.tokens,
            "trained_tokens": self.trained_tokens,
            "lengths": {**self.length_figures, **cut, "histogram": histogram},
            "findings": [each.as_dict() for each in sorted(self.findings(limit), key=lambda each: each.record)],
            "added_tokens": [each._asdict() for each in self.added],
            "notes": [*self.trained, *self.advice],
        }


def records_with_errors(findings: Sequence[RecordFinding]) -> set[int]:
    return {each.record for each in findings if each.severity == "error"}
