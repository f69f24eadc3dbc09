"""What the Pipeline page works out off the window's thread."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...app.all_rules import RULES
from ...checks.compare.cuts import Recut, Sample
from ...checks.rules.cuts import text_cut_otherwise
from ...core.cancel import Cancel
from ...core.escapes import visible
from ...core.phrases import count
from ...core.schema.stages import STAGES, Stage, steps_of
from ...core.snapshot.in_effect import written_pipeline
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
        return cls(written_pipeline(snapshot) or loader.pipeline(), outputs)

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


class OwnText:
    """The user's corpus, which is read once, when a sample is first wanted."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._sample: Sample | None = None

    def sample(self, context: Context) -> Sample:
        if self._sample is None:
            lines = Reading(self._corpus, context).sample()
            lines = lines[:: len(lines) // _MOST_DOCUMENTS + 1]
            self._sample = Sample(lines, f"{count(len(lines), 'document')} of {self._corpus.name}")
        return self._sample


class Effect(NamedTuple):
    """What the unsaved changes of the pipeline do."""

    text: str = ""
    is_harmful: bool = False

    @classmethod
    def of(cls, unsaved: Unsaved, own: OwnText | None, context: Context) -> "Effect":
        if (recut := Recut.of(unsaved, context, partial(own.sample, context) if own else Sample.built_in)) is None:
            return cls()
        problems = RULES.recut_problems(recut)
        if harms := [each.message for each in problems if each.blocks]:
            return cls("\n".join([*harms, "A save will stop at this."]), True)
        is_told = any(each.rule == text_cut_otherwise.name for each in problems)
        return cls("\n".join([*[recut.effect] * (not is_told), *(each.message for each in problems)]))
