"""Checking each part of a trained model against the model that training started from."""

from ..checks.problem import Problem
from ..encoding.context import Context
from ..features.weights.training import compare_training
from ..features.weights.training_rules import row_not_trained
from ..operations.unsaved import Unsaved
from ..storage.reading import Opened


def check_training(trained: Unsaved, start: Opened, context: Context) -> tuple[list[Problem], str]:
    """The problems, and a sentence on how many new rows moved. Raises where either side has no rows to read."""
    starts = Unsaved.of(start).each_part
    by_name, problems, summaries = {each.edited.place.name: each for each in starts}, list[Problem](), list[str]()
    for part in trained.each_part:
        place = part.edited.place
        training = compare_training(part, by_name.get(place.name, starts[0]), context)
        found = row_not_trained.problems(training)
        problems += found if not summaries else [problem.of_other_part(place) for problem in found]
        summaries.append(f"In {place.name}: {training.summary}" if summaries else training.summary)
    return problems, " ".join(summaries)
