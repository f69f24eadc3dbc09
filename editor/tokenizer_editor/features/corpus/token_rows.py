"""What a model's rows say about the tokens that a dataset may use."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...checks.problem import Severity
from ...core.errors import CancelledError, EditorError
from ...core.schema.vocabulary import is_reserved
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from ..weights.at_hand import weights_on_disk
from ..weights.candidates import UNUSED, part_with_embeddings, score_rows, suspects_in
from ..weights.effective_rows import EffectiveRows
from ..weights.row_starts import new_tokens
from ..weights.training import never_trained
from ..weights.weights import Weights


@dataclass(frozen=True)
class TokenRows:
    """By id. A `new` token's row is still to be trained, or to be made. `gap` says why the rows were not looked at."""

    new: Collection[int] = ()
    untrained: Mapping[int, Severity] = field(default_factory=dict)
    model: EffectiveRows | None = None
    gap: str = ""


def token_rows(unsaved: Unsaved, context: Context) -> TokenRows:
    """It downloads nothing, and weights that cannot be read do not stop an audit."""
    snapshot, gap = unsaved.edited, "the model's weights are not at hand."
    # Whatever the weights, unsaved edits and the config tell of some.
    new = {*unsaved.id_map.new, *range(unsaved.embedding_rows or snapshot.size, snapshot.size)}
    try:
        if (weights := weights_on_disk(unsaved)) and (found := _from_weights(unsaved, weights, new, context)):
            return found
    except CancelledError:
        raise
    except EditorError as error:
        gap = str(error)
    return TokenRows(new, gap=f"Untrained tokens were not looked for: {gap}")


def _from_weights(unsaved: Unsaved, weights: Weights, new: set[int], context: Context) -> TokenRows | None:
    snapshot, part = unsaved.edited, part_with_embeddings(weights)
    if (scores := score_rows(part, context)) is None:
        return None
    id_map, started, untrained = part.lag.then(unsaved.id_map), new_tokens(part, context), dict[int, Severity]()
    new = new | id_map.new | id_map.restarted
    new |= {now for row in part.tokenizer.ids_of(started) if (now := id_map.follow(row)) is not None}
    skipped = never_trained(snapshot)
    for (index, name, _), _, is_zero, is_byte in suspects_in(unsaved, part, scores, UNUSED):
        # An added token that is no spare slot may have been added, or renamed, in order to be trained.
        is_meant = name in snapshot.table.by_content and not is_reserved(name)
        if name not in skipped and (is_zero or index not in new):
            untrained[index] = "warning" if is_meant or is_byte or index in new else "error"
    return TokenRows(new, untrained, EffectiveRows(weights))
