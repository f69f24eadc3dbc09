"""A trained model against the one that training started from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...checks.problem import Finding, start_rule
from ...core.phrases import count, quote

if TYPE_CHECKING:
    from .training import Training

_MOST_NAMED = 64


@start_rule("warning", "Training started from another model")
def start_is_unrelated(training: "Training") -> Iterator[Finding]:
    """The rows of the tokens that both models have are quite unlike, so the comparison of new rows proves nothing."""
    if not training.is_related:
        message = "The old tokens' rows are unlike the start's. Name the model that training really started from."
        yield Finding(training.file, message)


@start_rule("error", "A new token's row did not move")
def row_not_trained(training: "Training") -> Iterator[Finding]:
    """A token was new when training began, and its row in the embeddings or the head is still the one it started with.

    It runs with `check --start`, and under Compare. It is a warning if the other new tokens' rows did move.
    """
    for tables, ids in training.unmoved:
        names, is_all = list(ids), len(ids) == len(training.new)
        listed = ", ".join(map(quote, names[:_MOST_NAMED]))
        listed += f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        yield Finding(
            training.file,
            f"In {tables}, training did not move {'the row' if len(ids) == 1 else 'the rows'} of "
            f"{count(len(ids), 'new token')}: {listed}. {training.advice} "
            "If the rows were trainable, the data never uses these tokens.",
            names,
            key=tables,
            severity="error" if is_all else "warning",
            topic=tables,
        )
