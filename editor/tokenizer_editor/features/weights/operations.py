"""Edits that go with the model's weights."""

from typing import Annotated

from pydantic import Field

from ...core import limits
from ...core.formats.model_config import ModelConfigFile
from ...core.notes import Note
from ...core.phrases import quote_some
from ...core.schema.changes import SetRole
from ...core.schema.id_map import IdMap
from ...core.schema.token import make_token
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied, Operation, TokensOperation
from ...operations.repairs.base import Repair
from ...operations.unsaved import Unsaved
from ...operations.uses import require_known
from .untrained import untrained_among
from .weights import stored_rows, weights_in

Rows = Annotated[int, Field(gt=0, le=limits.LARGEST_ID)]


class SetVocabSize(Repair):
    """Write the number of `rows` that the model has to config.json, and the pad id if it was waiting for them."""

    op = "set-vocab-size"

    rows: Rows
    per_layer_rows: Rows | None = None

    @property
    def title(self) -> str:
        return f"Set vocab_size to {self.rows:,}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if (config := snapshot.model_config) is None:
            return snapshot
        model = snapshot.architecture
        result = snapshot.with_files(config.with_rows(model.output_rows, self.rows, self.per_layer_rows))
        if (pad := snapshot.waiting_pad) is None or (pad_id := require_known(snapshot, pad)) >= self.rows:
            return result
        if model.counts_positions_from_pad and model.pad_id is not None:
            return result
        change = SetRole("pad_token", make_token(pad_id, pad, {"special": True}), old_id=model.pad_id)
        return result.with_files(*(file.apply(change) for file in result.files_of(ModelConfigFile)))


class FitToWeights(SetVocabSize):
    """What a save with the model adds to the last edit. A recipe's own save does it for each folder."""

    def steps(self) -> tuple[()]:
        return ()


class RestartRows(Repair, TokensOperation):
    """Start these tokens' rows anew, if the next save is with the model. A recipe leaves trained rows alone."""

    op = "restart-rows"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        weights = weights_in(unsaved)
        untrained = untrained_among(weights.part, stored_rows(unsaved, self.tokens)) if weights else ()
        return self.model_copy(update={"tokens": list(untrained)})

    def apply(self, snapshot: Snapshot) -> Applied:
        """No file changes."""
        id_map = IdMap(restarted=frozenset(require_known(snapshot, name) for name in self.tokens))
        note = Note(f"{quote_some(self.tokens)} will get a new start if this is saved or exported with the model.")
        return Applied(self, snapshot, id_map, (note,) if self.tokens else ())
