"""Running a dataset through the real template and tokenizer, as a trainer would."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks.compare.on_text import in_batches
from ...core import limits
from ...core.errors import RefusedError, UnreadableError
from ...core.formats.datasets import Sample
from ...core.phrases import count, quote_some
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import template_choices
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader
from ...encoding.datasets import Templates, encode_samples
from ...encoding.worker.protocol import EncodedSamples
from ...operations.unsaved import Unsaved
from ..weights.training import lora_advice, lora_option, never_trained
from ..weights.weights import weights_in
from .audit import Audit, RecordFinding, TokenTraining
from .cures import cures_for
from .documents import Documents
from .files import NOT_UTF8, CorpusFile, Record
from .reading import Corpus, with_progress
from .sample_checks import INPUT, TARGET, Found, Passage, SampleChecks, Tokenized, Verdict, passages_of, worst_of
from .token_rows import TokenRows, token_rows

# What a record counts for in a batch, besides its text.
_RECORD_BYTES = 100


class _Entry(NamedTuple):
    """A record that waits for its ids. A `fault` takes the place of its samples."""

    size: int
    samples: Sequence[tuple[Sample, Sequence[Passage]]] = ()
    fault: str = ""


def audit(unsaved: Unsaved, corpus: Corpus, template: str | None, context: Context) -> Audit:
    """A bad record is a finding. It raises only for a file that cannot be read on, or for a wrong `template` name."""
    snapshot = unsaved.edited
    snapshot.require("pipeline")
    if len(corpus.fields) > 2:
        raise RefusedError("An audit takes one field of text, or two: the prompt's and then the answer's.")
    templates, result = Templates(snapshot, template), Audit(corpus, snapshot, template, corpus.files())
    if not any(next(Documents(file.anew()).records(), None) for file in result.files):
        raise UnreadableError(corpus.name, "there is no record in it.")
    context.progress("Loading the tokenizer…")
    rows, weights = token_rows(unsaved, context), weights_in(unsaved)
    # peft generates with the stop ids of an adapter's base.
    stops = (weights.base.snapshot if weights and weights.base else snapshot).stops.ids
    run = _Run(result, templates, rows, SampleChecks(snapshot, templates.texts, rows, stops), context)
    with load(snapshot, context, renders=True) as loaders:
        loader, size = real_loader(loaders), sum(file.size for file in result.files)
        with closing(encode_samples(run.batches(), run.request, loader, size, context)) as results:
            for batch, encoded in results:
                run.check(batch, encoded)
        run.finish(loader.label)
        result.cures = cures_for(result, run.untrained_in_use, loaders)
    return result


def _documents(file: CorpusFile, snapshot: Snapshot) -> Documents:
    return Documents(file, bool(template_choices(snapshot)))


def read_record(result: Audit, finding: RecordFinding, context: Context) -> tuple[Record, Sample | None]:
    """A finding's record again. Of a pair's samples it gives the one at fault, or else the longer."""
    result.require_unchanged()
    index = result.file_index(finding.record)
    documents = _documents(result.files[index].anew(), result.snapshot)
    records = with_progress([documents.file], lambda _: documents.records(), context, "Finding the record…")
    record = next(islice(records, finding.record - 1 - result.first_records[index], None))
    try:
        return record, max(
            documents.samples(record.value), key=lambda each: (each.side == finding.side, _bytes_in(each))
        )
    except UnreadableError:
        return record, None


def _sequences(samples: list[Sample], snapshot: Snapshot) -> Iterator[Sample]:
    """An encoder reads the prompt, and its decoder writes the answer, each as a text of its own."""
    for each in samples:
        if isinstance(each.content, str) and each.prompt is not None and snapshot.architecture.is_encoder_decoder:
            yield Sample(each.content[: each.prompt], each.prompt, INPUT)
            yield Sample(each.content[each.prompt :], None, TARGET)
        else:
            yield each


def _bytes_in(sample: Sample) -> int:
    """Its size, for filling a batch. Raises for what no tokenizer takes."""
    content = sample.content
    try:
        text = content if isinstance(content, str) else json.dumps(content.as_record(), ensure_ascii=False, default=str)
        if len(text) > limits.DOCUMENT_CHARACTERS:
            raise UnreadableError("", f"a record may have {limits.DOCUMENT_CHARACTERS:,} characters.")
        return len(text.encode())
    except UnicodeEncodeError:
        raise UnreadableError("", NOT_UTF8) from None
    except RecursionError:
        raise UnreadableError("", "it is nested too deep.") from None


class _Run:
    """It fills `result`, record by record."""

    def __init__(
        self, result: Audit, templates: Templates, rows: TokenRows, checks: SampleChecks, context: Context
    ) -> None:
        self._result, self._templates, self._rows, self._context = result, templates, rows, context
        self._snapshot, self._checks = result.snapshot, checks
        self._uses, self._labels = (np.zeros(self._snapshot.size + 1, np.int64) for _ in range(2))
        # Most messages recur, and are kept once.
        self._messages: dict[str, str] = {}

    def batches(self) -> Iterator[list[_Entry]]:
        entries = with_progress(self._result.files, self._entries, self._context, "Auditing the dataset…")
        return in_batches(entries, lambda entry: entry.size + _RECORD_BYTES)

    def _entries(self, file: CorpusFile) -> Iterator[_Entry]:
        result, documents = self._result, _documents(file, self._snapshot)
        result.first_records.append(result.records)
        for record in documents.records():
            result.lines.append(record.line)
            try:
                samples = list(_sequences(documents.samples(record.value), self._snapshot))
                entry = _Entry(sum(map(_bytes_in, samples)), [(each, passages_of(each)) for each in samples])
            except UnreadableError as error:
                entry = _Entry(0, fault=error.cause[:1].upper() + error.cause[1:])
            yield entry

    def request(self, batch: list[_Entry]) -> dict[str, Any]:
        samples = []
        for (content, prompt, _), passages in (each for entry in batch for each in entry.samples):
            given = {"text": content} if isinstance(content, str) else self._templates.request(content)
            samples.append(given | {"prompt": prompt, "passages": [each[:2] for each in passages]})
        return {"samples": samples, "templates": self._templates.texts, "unknown_id": self._checks.unknown_id}

    def check(self, batch: list[_Entry], encoded: EncodedSamples) -> None:
        ids = np.minimum(np.frombuffer(bytes.fromhex(encoded.ids), np.uint32), self._snapshot.size)
        starts = [0, *accumulate(facts.length for facts in encoded.facts)]
        tokenized = list(self._tokenized(batch, encoded, ids, starts))
        verdicts, is_label = list(map(self._checks.verdict, tokenized)), np.zeros(len(ids), bool)
        for start, verdict in zip(starts, verdicts, strict=False):
            for first, end in verdict.trained:
                is_label[start + first : start + end] = True
                self._result.trained_deltas[first] += 1
                self._result.trained_deltas[end] -= 1
        self._uses += np.bincount(ids, minlength=len(self._uses))
        self._labels += np.bincount(ids[is_label], minlength=len(self._labels))
        judged = zip(tokenized, verdicts, strict=True)
        for entry in batch:
            self._note(entry, list(islice(judged, len(entry.samples))))

    def _tokenized(
        self, batch: list[_Entry], encoded: EncodedSamples, ids: NDArray[Any], starts: list[int]
    ) -> Iterator[Tokenized]:
        """`ids` are those of the whole batch, in which each sample's begin at one of the `starts`."""
        places = np.flatnonzero(self._checks.is_watched[ids])
        watched = list(zip(places.tolist(), ids[places].tolist(), strict=True))
        bounds = pairwise(np.searchsorted(places, starts).tolist())
        samples = (each for entry in batch for each in entry.samples)
        for (sample, passages), facts, start, (low, high) in zip(samples, encoded.facts, starts, bounds, strict=False):
            own = [(place - start, index) for place, index in watched[low:high]]
            yield Tokenized(sample, passages, facts, own)

    def _note(self, entry: _Entry, judged: list[tuple[Tokenized, Verdict]]) -> None:
        """A record has one finding for each check, however many samples it has."""
        result = self._result
        result.lengths.append(max((each.facts.length for each, _ in judged), default=0))
        start, end = max((verdict.answers for _, verdict in judged), key=lambda span: span[1], default=(0, 0))
        result.answer_starts.append(start)
        result.answer_ends.append(end)
        sides = {found: each.sample.side for each, verdict in reversed(judged) for found in reversed(verdict.found)}
        sides |= {Found("unreadable", "error", entry.fault): ""} if entry.fault else {}
        for check in dict.fromkeys(found.check for found in sides):
            found = worst_of(each for each in reversed(sides) if each.check == check)
            message = f"In “{sides[found]}”: {found.message}" if sides[found] else found.message
            message = self._messages.setdefault(message, message)
            result.found.append(RecordFinding(check, found.severity, len(result.lengths), message, sides[found]))

    @property
    def untrained_in_use(self) -> list[str]:
        return [self._snapshot.name_of(index) or "" for index in self._rows.untrained if self._uses[index]]

    def finish(self, loader: str) -> None:
        result, rows, snapshot = self._result, self._rows, self._snapshot
        result.loader, result.trained = loader, list(self._checks.taken)
        uses, labels = self._uses.tolist(), self._labels.tolist()
        result.tokens, result.trained_tokens = sum(uses), sum(labels)
        added = [
            TokenTraining(t.id, t.content, uses[t.id], labels[t.id], t.id in rows.new) for t in snapshot.table.tokens
        ]
        result.added = sorted(added, key=lambda each: (not each.new, -each.trained, -each.uses))
        skipped = never_trained(snapshot)
        new = {index: name for index in sorted(rows.new) if (name := snapshot.name_of(index)) and name not in skipped}
        if used := [index for index in new if uses[index]]:
            result.lora_option = lora_option(rows.model, list(new))
            result.advice.append(f"The data uses {count(len(used), 'new token')}. {lora_advice(result.lora_option)}")
        if unused := [name for index, name in new.items() if not uses[index]]:
            result.advice.append(f"The data never uses the new {quote_some(unused)}.")
        result.advice += filter(None, [rows.gap])
