"""Running a dataset through the real template and tokenizer, as a trainer would."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np

from ...checks.compare.on_text import in_batches
from ...checks.problem import Severity
from ...core import limits
from ...core.errors import NeedsOptionError, RefusedError, UnreadableError
from ...core.formats.datasets import Sample
from ...core.phrases import count, quote_some
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import template_choices
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader
from ...encoding.datasets import Templates, encode_samples
from ...encoding.worker.protocol import EncodedSamples
from ...operations.unsaved import Unsaved
from ..weights.training import lora_option, never_trained
from .audit import Audit, RecordFinding, TokenTraining
from .cures import cures_for
from .documents import Documents
from .files import NOT_UTF8, CorpusFile, Record
from .reading import Corpus, with_progress
from .sample_checks import Passage, SampleChecks, Tokenized, passages_of
from .token_rows import TokenRows, token_rows


class _Entry(NamedTuple):
    """A record that waits for its ids. A `fault` takes the place of its samples."""

    number: int
    size: int
    samples: Sequence[tuple[Sample, Sequence[Passage]]] = ()
    fault: str = ""


def check_limit(limit: Any) -> None:
    if limit is not None and not (type(limit) is int and limit > 0):
        raise RefusedError(f"The longest length must be a whole number above 0, not {limit!r}.")


def audit(unsaved: Unsaved, corpus: Corpus, template: str | None, context: Context) -> Audit:
    """A bad record is a finding. It raises only for a file that cannot be read on, or for a wrong `template` name."""
    snapshot = unsaved.edited
    snapshot.require("pipeline")
    if len(corpus.fields) > 2:
        raise RefusedError("An audit takes one field of text, or two: the prompt's and then the answer's.")
    templates, result = Templates(snapshot, template), Audit(corpus, snapshot, template, corpus.files())
    if not any(next(iter(file), None) for file in corpus.files()):
        raise UnreadableError(corpus.name, "there is no record in it.")
    context.progress("Loading the tokenizer…")
    rows = token_rows(unsaved, context)
    with load(snapshot, context, renders=True) as loaders:
        run = _Run(result, templates, rows, context)
        loader = real_loader(loaders)
        with closing(
            encode_samples(run.batches(), loader, sum(file.size for file in result.files), context)
        ) as results:
            for encoded in results:
                run.take(encoded)
        run.finish(loader.label)
        result.cures = cures_for(result, run.untrained_in_use, loaders)
    return result


def read_record(result: Audit, number: int, context: Context) -> tuple[Record, list[Sample]]:
    """A record again, with its samples if it has any."""
    result.require_unchanged()
    index = result.file_index(number)
    file = CorpusFile(result.files[index].path, result.corpus.fields)
    records = with_progress([file], iter, context, "Finding the record…")
    record = next(islice(records, number - 1 - result.first_records[index], None))
    try:
        return record, Documents(file, bool(template_choices(result.snapshot))).samples(record.line, record.value)
    except UnreadableError:
        return record, []


def _sequences(samples: list[Sample], snapshot: Snapshot) -> Iterator[Sample]:
    """An encoder reads the prompt, and its decoder writes the answer, each as a text of its own."""
    for each in samples:
        if isinstance(each.content, str) and each.prompt is not None and snapshot.architecture.is_encoder_decoder:
            yield Sample(each.content[: each.prompt], each.prompt, "input")
            yield Sample(each.content[each.prompt :], None, "target")
        else:
            yield each


class _Run:
    def __init__(self, result: Audit, templates: Templates, rows: TokenRows, context: Context) -> None:
        self._result, self._templates, self._rows, self._context = result, templates, rows, context
        self._snapshot = result.snapshot
        self._checks = SampleChecks(self._snapshot, templates.texts, rows)
        self._waiting: deque[list[_Entry]] = deque()
        self._uses, self._labels = (np.zeros(self._snapshot.size + 1, np.int64) for _ in range(2))
        # Most messages recur, and are kept once.
        self._messages: dict[str, str] = {}

    def batches(self) -> Iterator[dict[str, Any]]:
        entries = with_progress(self._result.files, self._entries, self._context, "Auditing the dataset…")
        for batch in in_batches(entries, lambda entry: entry.size + 100):
            self._waiting.append(batch)
            samples = [self._request(*each) for entry in batch for each in entry.samples]
            yield {"samples": samples, "templates": self._templates.texts, "unknown_id": self._checks.unknown_id}

    def _request(self, sample: Sample, passages: Sequence[Passage]) -> dict[str, Any]:
        if isinstance(sample.content, str):
            return {"text": sample.content, "prompt": sample.prompt}
        sought = [each[:2] for each in passages]
        return self._templates.request(sample.content) | {"prompt": sample.prompt, "passages": sought}

    def _entries(self, file: CorpusFile) -> Iterator[_Entry]:
        result, documents = self._result, Documents(file, bool(template_choices(self._snapshot)))
        result.first_records.append(result.records)
        for record in file:
            result.lines.append(record.line)
            try:
                samples = list(_sequences(documents.samples(record.line, record.value), self._snapshot))
                size = _size_of(samples)
            except NeedsOptionError:
                raise
            except UnreadableError as error:
                yield _Entry(result.records, 0, fault=error.cause[:1].upper() + error.cause[1:])
            else:
                with_passages = [(s, () if isinstance(s.content, str) else passages_of(s.content)) for s in samples]
                yield _Entry(result.records, size, with_passages)

    def take(self, encoded: EncodedSamples) -> None:
        result, size = self._result, self._snapshot.size
        ids = np.minimum(np.frombuffer(bytes.fromhex(encoded.ids), np.uint32), size)
        places, is_label = np.flatnonzero(self._checks.is_watched[ids]), np.zeros(len(ids), bool)
        starts = [0, *accumulate(facts.length for facts in encoded.facts)]
        bounds, watched = (
            np.searchsorted(places, starts).tolist(),
            list(zip(places.tolist(), ids[places].tolist(), strict=True)),
        )
        position = 0
        for entry in self._waiting.popleft():
            found: dict[str, tuple[Severity, str]] = {"unreadable": ("error", entry.fault)} if entry.fault else {}
            length, answers = 0, (0, 0)
            for sample, passages in entry.samples:
                facts, start = encoded.facts[position], starts[position]
                own = [(place - start, index) for place, index in watched[bounds[position] : bounds[position + 1]]]
                first_ids = ids[start : start + min(facts.length, 2)].tolist()
                verdict, position = (
                    self._checks.verdict(Tokenized(sample, passages, facts, first_ids, own)),
                    position + 1,
                )
                for first, end in verdict.trained:
                    is_label[start + first : start + end] = True
                    result.edges[first] += 1
                    result.edges[end] -= 1
                length, answers = max(length, facts.length), max(answers, verdict.answers, key=lambda span: span[1])
                for check, severity, message in verdict.found:
                    if check not in found or severity < found[check][0]:
                        found[check] = severity, f"In “{sample.side}”: {message}" if sample.side else message
            result.lengths.append(length)
            result.answer_starts.append(answers[0])
            result.answer_ends.append(answers[1])
            for check, (level, message) in found.items():
                result.found.append(
                    RecordFinding(check, level, entry.number, self._messages.setdefault(message, message))
                )
        self._uses += np.bincount(ids, minlength=size + 1)
        self._labels += np.bincount(ids[is_label], minlength=size + 1)

    @property
    def untrained_in_use(self) -> list[str]:
        return [self._snapshot.name_of(index) or "" for index in self._rows.untrained if self._uses[index]]

    def finish(self, loader: str) -> None:
        result, rows, snapshot = self._result, self._rows, self._snapshot
        result.loader, result.trained = loader, list(self._checks.taken)
        result.tokens, result.trained_tokens = int(self._uses.sum()), int(self._labels.sum())
        uses, labels = self._uses.tolist(), self._labels.tolist()
        added = (
            TokenTraining(t.id, t.content, uses[t.id], labels[t.id], t.id in rows.new) for t in snapshot.table.tokens
        )
        result.added = sorted(added, key=lambda each: (not each.new, -each.trained, -each.uses))
        skipped = never_trained(snapshot)
        new = {index: name for index in sorted(rows.new) if (name := snapshot.name_of(index)) and name not in skipped}
        if used := [index for index in new if uses[index]]:
            result.lora_option = lora_option(rows.model, used)
            result.advice.append(
                f"The data uses {count(len(used), 'new token')}. With LoRA, give LoraConfig {result.lora_option}, "
                "or those rows stay as they are."
            )
        if unused := [name for index, name in new.items() if not uses[index]]:
            result.advice.append(f"The data never uses the new {quote_some(unused)}.")
        result.advice += filter(None, [rows.gap])


def _size_of(samples: Sequence[Sample]) -> int:
    """In bytes. Raises for what no tokenizer takes."""
    size = 0
    for content, _, _ in samples:
        try:
            text = (
                content
                if isinstance(content, str)
                else json.dumps(content.as_record(), ensure_ascii=False, default=str)
            )
            size += len(text.encode())
        except UnicodeEncodeError:
            raise UnreadableError("", NOT_UTF8) from None
        except RecursionError:
            raise UnreadableError("", "it is nested too deep.") from None
        if len(text) > limits.DOCUMENT_CHARACTERS:
            raise UnreadableError("", f"a record may have {limits.DOCUMENT_CHARACTERS:,} characters.")
    return size
