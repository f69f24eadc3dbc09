"""What the Corpus tab works out off the window's thread."""

from contextlib import suppress
from dataclasses import dataclass, field

from ...checks.compare.on_text import TextReport
from ...core.errors import CancelledError, EditorError, NeedsOptionError, UnreadableError
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader
from ...encoding.datasets import Templates
from ...encoding.quick import only_tokens_differ
from ...features.corpus.documents import Documents
from ...features.corpus.measuring import Measurement, measure
from ...features.corpus.reading import Corpus
from ...features.corpus.tally import Probe
from ..live import last_error


@dataclass
class Outcome:
    """`comparison` is None where the other side cuts text alike, and a sentence where it cannot be loaded."""

    fields: list[str] = field(default_factory=list)
    in_use: list[str] = field(default_factory=list)
    measurement: Measurement | None = None
    comparison: TextReport | str | None = None
    error: str = ""


def fields_of(corpus: Corpus) -> Outcome:
    """Those of its first file. A fault is left for the job that reads it."""
    documents = None
    with suppress(EditorError):
        (documents := Documents(corpus.files()[0])).records()
    return Outcome(documents.file.offered, list(documents.in_use)) if documents else Outcome()


def work_out(
    corpus: Corpus, snapshot: Snapshot, other: Snapshot, earlier: Measurement | None, context: Context
) -> Outcome:
    """The corpus is not read again if the `earlier` measurement of it still holds."""
    outcome = fields_of(corpus)
    try:
        is_current = earlier is not None and _still_holds(earlier, snapshot)
        outcome.measurement = earlier if earlier and is_current else measure(snapshot, corpus, context, keeps_ids=True)
        if not _cut_alike(other, snapshot):
            outcome.comparison = _compared(other, outcome.measurement.tally.probe, context)
    except CancelledError:
        raise
    except EditorError as error:
        last_error.note(error)
        outcome.error = str(error) + way_out(error)
    return outcome


def way_out(error: EditorError) -> str:
    if isinstance(error, NeedsOptionError):
        return " Choose the field above."
    return "\nAudit lists every bad record, and saves the others." * bool(
        isinstance(error, UnreadableError) and error.line
    )


def _still_holds(earlier: Measurement, snapshot: Snapshot) -> bool:
    then = earlier.tally.snapshot
    return _cut_alike(then, snapshot) and (
        not earlier.tally.reading.chats or Templates(then).texts == Templates(snapshot).texts
    )


def _cut_alike(one: Snapshot, other: Snapshot) -> bool:
    return only_tokens_differ(one, other) and one.table.tokens == other.table.tokens


def _compared(other: Snapshot, probe: Probe, context: Context) -> TextReport | str:
    context.progress("Comparing…")
    try:
        with load(other, context) as loaders:
            return Probe.of(probe.lines, real_loader(loaders)).change_to(probe)
    except CancelledError:
        raise
    except EditorError as error:
        last_error.note(error)
        return f"The other side cannot be measured. {error}"
