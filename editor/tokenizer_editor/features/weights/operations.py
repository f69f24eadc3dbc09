"""Edits that go with the model's weights."""

from typing import Annotated

from pydantic import Field

from ...core import limits
from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.module_config import ModuleConfigFile
from ...core.notes import Note
from ...core.phrases import quote_some
from ...core.schema.changes import SetRole
from ...core.schema.id_map import IdMap
from ...core.schema.token import make_token
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied, Operation, TokensOperation
from ...operations.entries import names_by_id
from ...operations.repairs.base import Repair
from ...operations.unsaved import Unsaved
from ...operations.uses import require_known
from ...storage.base_model import BASE_KEY, adapter_configs, base_name
from .untrained import untrained_among
from .weights import stored_rows, weights_in

TIED_KEY = "tie_word_embeddings"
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
        snapshot = snapshot.with_files(*(file.with_rows(self.rows) for file in snapshot.files_of(ModuleConfigFile)))
        if (config := snapshot.model_config) is None:
            return snapshot
        model, sized = (
            snapshot.architecture,
            config.with_rows(snapshot.architecture.output_rows, self.rows, self.per_layer_rows),
        )
        result = snapshot.with_files(sized if sized is config else sized.with_logits_for(snapshot.size))
        if (pad := snapshot.waiting_pad) is None or (pad_id := require_known(snapshot, pad)) >= self.rows:
            return result
        if model.counts_positions_from_pad and model.pad_id is not None:
            return result
        change = SetRole("pad_token", make_token(pad_id, pad, {"special": True}), old_id=model.pad_id)
        return result.with_files(*(file.apply(change) for file in result.files_of(ModelConfigFile)))


class FitToWeights(SetVocabSize):
    """What a save with the model adds to the last edit. A recipe's own save does it for each folder."""

    def edit(self, snapshot: Snapshot) -> Snapshot:
        weighing = (file for file in snapshot.files_of(ModuleConfigFile) if file.weighs_words)
        return super().edit(snapshot.with_files(*(file.with_vocabulary(names_by_id(snapshot)) for file in weighing)))

    def steps(self) -> tuple[()]:
        return ()


class NameBase(Operation):
    """What a save adds where it has written an adapter's base: each adapter of that base names its `folder`."""

    folder: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        configs = (
            file for file in adapter_configs(snapshot) if file.value.get(BASE_KEY) in (base_name(snapshot), None)
        )
        files = (file for file in configs if file.value.get(BASE_KEY) != self.folder)
        return snapshot.with_files(
            *(f.with_key([BASE_KEY], self.folder).with_present({"revision": None}) for f in files)
        )

    def steps(self) -> tuple[()]:
        return ()


class UntieHead(Repair):
    """Write false for `tie_word_embeddings` in config.json, so that the head in the weights is the one that loads."""

    op = "untie-head"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        for path, section in snapshot.model_config.text_sections if snapshot.model_config else ():
            if section.get(TIED_KEY) is True:
                snapshot = snapshot.with_key(names.MODEL_CONFIG, [*path, TIED_KEY], False)
        return snapshot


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
