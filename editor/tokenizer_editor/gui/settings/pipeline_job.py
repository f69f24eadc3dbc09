"""What the Pipeline page works out off the window's thread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...app.all_rules import RULES
from ...checks.compare.cuts import Recut, Sample, is_recut
from ...core.cancel import Cancel
from ...core.escapes import visible
from ...core.phrases import count
from ...core.schema.pipeline_steps import STAGES, Stage, steps_of
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.loader import Loader
from ...features.corpus.reading import Corpus, Reading
from ...operations.unsaved import Unsaved

_MOST_DOCUMENTS = 2000


class StepRow(NamedTuple):
    """One step, at its `place` in its stage. An empty stage has one row with none, and the model's has no stage."""

    stage: Stage | None
    place: int
    step: Json | None
    output: str = ""


class Traced(NamedTuple):
    """The stages, and the text after each of their steps, or after a stage that has none."""

    stages: Json
    outputs: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, loader: Loader, snapshot: Snapshot, text: str) -> "Traced":
        found = loader.stages(text, snapshot, Cancel())
        pieces = {each.name: [pieces for _, pieces in each.steps] or [each.pieces] for each in found}
        outputs = {name: [" ".join(map(visible, each)) for each in steps] for name, steps in pieces.items()}
        return cls(snapshot.tokenizer.pipeline if snapshot.tokenizer else loader.pipeline(), outputs)

    def rows(self, kind: str) -> list[StepRow]:
        """`kind` is the model's."""
        rows = []
        for stage in STAGES:
            if stage == "post_processor":
                rows.append(StepRow(None, 0, {"type": kind}, "".join(self.outputs.get("model", ()))))
            outputs = dict(enumerate(self.outputs.get(stage, ())))
            steps = enumerate(steps_of(stage, self.stages.get(stage)) or [None])
            rows += (StepRow(stage, place, step, outputs.get(place, "")) for place, step in steps)
        return rows


class Effect(NamedTuple):
    """What the unsaved changes of the pipeline do. `sample` is of the user's corpus, and is kept for the next time."""

    text: str = ""
    is_harmful: bool = False
    sample: Sample | None = None

    @classmethod
    def of(cls, unsaved: Unsaved, corpus: Corpus | None, sample: Sample | None, context: Context) -> "Effect":
        if corpus and sample is None and is_recut(unsaved.saved, unsaved.edited):
            lines = Reading(corpus, context).sample()[:_MOST_DOCUMENTS]
            sample = Sample(lines, f"{count(len(lines), 'document')} of {corpus.name}")
        if (recut := Recut.of(unsaved, context, sample)) is None:
            return cls(sample=sample)
        problems = RULES.recut_problems(recut)
        if harms := [each.message for each in problems if each.blocks]:
            return cls("\n".join([*harms, "A save will stop at this."]), True, sample)
        return cls(next((each.message for each in problems), recut.effect), False, sample)
