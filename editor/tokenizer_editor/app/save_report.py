"""What a save, an export or a dry run has to tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..checks.coverage import Coverage
from ..checks.problem import Problem
from ..core.phrases import in_a_row
from ..features.weights.report import ModelReport
from ..features.weights.rules import ids_past_embeddings

_UNVERIFIED = "No loader could verify it. A lone config needs a vocabulary for that, and a GGUF your own llama.cpp."


@dataclass(frozen=True)
class SaveReport:
    """`changed` are the files that differ from the saved state, and `advice` is what is left for the user to do."""

    changed: list[str]
    problems: list[Problem]
    loaders: list[str]
    advice: list[str]
    notices: Sequence[str] = ()
    coverage: Coverage = field(default_factory=Coverage)
    model: ModelReport | None = None
    # The command that puts an export on the Hub.
    upload: str = ""

    @property
    def verdict(self) -> str:
        scope = f", over all {self.coverage.ids:,} ids" if self.coverage.ids else ""
        return f"Verified with {in_a_row(self.loaders)}{scope}." if self.loaders else _UNVERIFIED

    @property
    def proof(self) -> str:
        if self.model:
            return " ".join([self.verdict, *self.coverage.sentences_without_weights, self.model.proof])
        return " ".join([self.verdict, *self.coverage.sentences])

    @property
    def remaining(self) -> list[Problem]:
        """The errors and warnings that the advice does not already cover."""
        return [
            problem
            for problem in self.problems
            if problem.severity != "note" and (problem.inherited or problem.rule != ids_past_embeddings.name)
        ]
