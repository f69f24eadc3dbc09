"""Checking each part of a trained model against the model that training started from."""

from typing import NamedTuple

from ..checks.problem import Problem
from ..encoding.context import Context
from ..features.weights.training import Training, compare_training
from ..features.weights.training_rules import row_not_trained, start_is_unrelated
from ..operations.unsaved import Unsaved
from ..storage.reading import Opened


class TrainingCheck(NamedTuple):
    """`parts` has the open one first."""

    parts: list[Training]
    problems: list[Problem]
    summary: str


def check_training(trained: Unsaved, start: Opened, context: Context) -> TrainingCheck:
    """Raises where either side has no rows to read."""
    starts = Unsaved.of(start).each_part
    by_name, parts, problems, summaries = {each.edited.place.name: each for each in starts}, [], [], []
    for number, part in enumerate(trained.each_part):
        place = part.edited.place
        parts.append(training := compare_training(part, by_name.get(place.name, starts[0]), context))
        found = [*start_is_unrelated.problems(training), *row_not_trained.problems(training)]
        problems += [each.of_other_part(place) if number else each for each in found]
        summaries.append(f"In {place.name}: {training.summary}" if number else training.summary)
    return TrainingCheck(parts, problems, " ".join(summaries))
