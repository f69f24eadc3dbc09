"""A trained model against the one that training started from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...checks.problem import Finding, start_rule
from ...core.phrases import count, quote

if TYPE_CHECKING:
    from .training import Training

_MOST_NAMED = 64


@start_rule("A new token's row did not move")
def row_not_trained(training: "Training") -> Iterator[Finding]:
    """A token was new when training began, and its row in the embeddings or the head is still the one it started with.

    It runs with `check --start`, and under Compare. It is a warning if the other new tokens' rows did move.
    """
    for tables, file, ids in training.unmoved:
        names, is_all = list(ids), len(ids) == len(training.new)
        listed = ", ".join(map(quote, names[:_MOST_NAMED]))
        listed += f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        yield Finding(
            file,
            f"In {tables}, training did not move {'the row' if len(ids) == 1 else 'the rows'} of "
            f"{count(len(ids), 'new token')}: {listed}. With LoRA, give LoraConfig {training.cure}, or name the whole "
            "tables in modules_to_save. If the rows were trainable, the data never uses these tokens.",
            names,
            key=tables,
            severity="error" if is_all else "warning",
            topic=tables,
        )
