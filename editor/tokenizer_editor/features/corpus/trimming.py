"""Trimming a vocabulary to a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...core.errors import RefusedError
from ...core.formats.referring import ReferringFile
from ...core.phrases import percent, size_text
from ...core.schema.examples import EXAMPLES
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import template_choices
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import load, loads_as_written, real_loader, require_pipeline
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import Counted
from ...operations.base import Operation
from ...operations.compound import Reported
from ...operations.entries import editable_vocabulary
from ...operations.trimming import KeepEntries, needed_in
from ...operations.unsaved import Unsaved
from .reading import Corpus, Reading
from .sizes import RowCost
from .steps import CorpusOperation
from .tally import Tally, count_texts, names_in

_OUTPUT_TOO = "A model that generates can no longer write what is dropped, so the corpus must cover its output too."


@dataclass(frozen=True)
class Trimming:
    """`changing` of the held-back documents would change, had the rest alone decided what stays.

    That tells what happens to new text of the kind. The trim itself keeps what they use too.
    """

    tally: Tally
    step: KeepEntries
    reasons: dict[str, int]
    trimmed: Snapshot
    changing: int
    cost: RowCost | None

    @property
    def removed(self) -> int:
        return self.tally.snapshot.size - self.trimmed.size

    @property
    def operation(self) -> Operation:
        title = f"Trim to {self.tally.corpus.name}"
        return Reported(name=title, operations=[self.step], remarks=self.sentences, figures=self.as_dict())

    @property
    def sentences(self) -> list[str]:
        before, after, held = self.tally.snapshot, self.trimmed, len(self.tally.probe.lines)
        if not self.removed:
            return ["The corpus needs every entry, so there is nothing to trim."]
        old, new = (size_text(sum(map(len, side.contents().values()))) for side in (before, after))
        return [
            f"Keeps {after.size:,} of {before.size:,} ids. The tokenizer's files go from {old} to {new}.",
            *([self.cost.sentence(-self.removed)] if self.cost else []),
            f"The corpus tokenizes as before. Of new text like it, expect {percent(self.changing / held)} to change: "
            f"{self.changing:,} of {self.tally.reading.trial_name} use an entry that the rest do not."
            if self.tally.reading.is_held_back
            else "The corpus tokenizes as before. It is too small to hold any back, and most other text will change.",
            *[_OUTPUT_TOO] * (before.architecture.has_text_head or before.architecture.is_encoder_decoder),
        ]

    def as_dict(self) -> Json:
        return {
            "ids_before": self.tally.snapshot.size,
            "ids_after": self.trimmed.size,
            "held_back": len(self.tally.probe.lines) * self.tally.reading.is_held_back,
            "held_back_changed": self.changing,
            "parameters": self.cost and self.cost.parameters * self.removed,
        }


def plan_trim(unsaved: Unsaved, corpus: Corpus, context: Context) -> Trimming:
    vocabulary = editable_vocabulary(snapshot := unsaved.edited)
    corpus.check()
    context.progress("Loading the tokenizer…")
    needs_all = context.python or template_choices(snapshot) or not loads_as_written(snapshot)
    with (context.borrow(snapshot) or context.load(snapshot)) if needs_all else load(snapshot, context) as loaders:
        require_pipeline(real_loader(loaders))
        tally = Tally.of(corpus, loaders, context)
        own, in_other_loaders = _used_beside(tally, loaders, context)
    context.progress("Working out what stays…")
    needed, learnt = needed_in(snapshot), names_in(snapshot, [tally.learning]) | own
    used = (learnt | in_other_loaders | names_in(snapshot, [tally.trial])) & vocabulary.ids.keys()
    enough = {*snapshot.ids_of(needed.with_used(vocabulary, learnt)), *snapshot.table.by_id}
    kept = needed.with_used(vocabulary, used)
    step = KeepEntries(entries=sorted(used, key=vocabulary.ids.__getitem__))
    trimmed = step.edit(snapshot)
    _require_same_pieces(tally, trimmed, context)
    reasons = {
        "used by the corpus, or by the model's templates and prompts": len(used),
        "added tokens, or named by a config": len({*needed.named, *snapshot.table.by_content} - used),
        "characters, bytes and whitespace, so that no text becomes unknown": len(needed.spelling - needed.named - used),
        "steps in merging the others": len(kept - needed.spelling - needed.named - used),
    }
    changing = sum(not enough.issuperset(ids) for ids in tally.probe.ids)
    return Trimming(tally, step, reasons, trimmed, changing, RowCost.of(unsaved))


def _used_beside(tally: Tally, loaders: Loaders, context: Context) -> tuple[set[str], set[str]]:
    """The entries of the folder's own texts, and those of the corpus where a class cuts it in another way."""
    loaders.require_all_running()
    snapshot, texts = tally.snapshot, list(_own_texts(loaders))
    distinct: dict[str, Loader] = {}
    for loader in loaders.real:
        if loader.has_backend:
            distinct.setdefault(loader.cutting(), loader)
    first, *others = distinct.values()
    counts: list[Counted] = []
    for loader in others:
        reading = Reading(tally.corpus, context, f"Reading the corpus with {loader.label}…", loaders.renderer)
        counts += count_texts(loader, reading), count_texts(loader, tally.probe.texts)
    if tally.reading.rendered:  # What this template leaves out, a later one may write.
        reading = Reading(tally.corpus, context, "Reading the chats' own words…")
        counts += count_texts(first, reading), count_texts(first, (text for _, text in reading.trial))
    return names_in(snapshot, (count_texts(loader, texts) for loader in (first, *others))), names_in(snapshot, counts)


def _own_texts(loaders: Loaders) -> Iterator[str]:
    """A model must still get its role names, system prompt and task prefixes as it learnt them."""
    snapshot = loaders.snapshot
    for choice in template_choices(snapshot):
        yield (template := choice.text_in(snapshot))
        for example in EXAMPLES.values():
            yield loaders.renderer.render(snapshot, template, example.first(len(example.messages), prompt=True)).text
    for file in snapshot.files_of(ReferringFile):
        yield from (site.token for site in file.sites if isinstance(site.token, str))
        yield from (value for key, value, _ in file.members if key[-1] == "prefix" and isinstance(value, str))


def _require_same_pieces(tally: Tally, trimmed: Snapshot, context: Context) -> None:
    with load(trimmed, context) as loaders:
        report = tally.probe.change_in(loaders)
    if report.changed:
        raise RefusedError(
            f"Trimmed, {tally.snapshot.class_name} would cut line {report.changed[0].number:,} of the corpus otherwise."
        )


class Trim(CorpusOperation):
    """Drop the base entries that a corpus does not need, and renumber."""

    op = "trim"
    can_move_ids = True
    drops_entries = True

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return plan_trim(unsaved, self.corpus, context).operation
