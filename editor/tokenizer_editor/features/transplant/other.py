"""The other tokenizer of an adoption or a merge."""

from collections.abc import Mapping
from typing import Annotated

from ...core.errors import RefusedError
from ...core.phrases import quote_some
from ...core.schema.id_map import Donor, IdMap
from ...core.snapshot.loaded_ids import misloaded
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.compound import Reported, Reporting
from ...operations.fields import Positional
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ..weights.opening import counterpart, open_with_weights
from ..weights.operations import SetVocabSize
from ..weights.weights import weights_in


class WithOther(Reporting):
    reads_elsewhere = can_move_ids = True

    other: Annotated[str, Positional("OTHER", "a folder, or hf://OWNER/NAME", is_address=True, keyword="path")]

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return self.with_opened(counterpart(open_with_weights(self.other, context), unsaved.edited), unsaved, context)

    def with_opened(self, other: Opened, unsaved: Unsaved, context: Context) -> Reported:
        """As `resolve`, for the window, which has the other open already."""
        raise NotImplementedError


def require_sound_pair(unsaved: Unsaved, other: Opened) -> None:
    """Both must have a whole vocabulary, and load with the ids that are written."""
    unsaved.edited.require("resize")
    if not other.snapshot.can("pipeline"):
        raise RefusedError(f"{other.source.name} is a {other.source.noun}. Name the folder that it was made from.")
    for label, side in (("This tokenizer", unsaved.edited), (other.source.name, other.snapshot)):
        if side.vocabulary is None:
            raise RefusedError(f"{label} has no vocabulary. Attach one to it first.")
        if faulty := misloaded(side):
            raise RefusedError(
                f"{label} loads {quote_some(faulty)} with another id than is written. Mend that first: a check lists "
                "the problem and its fixes."
            )


def donor_of(other: Opened, names: Mapping[int, str], vocab_size: int | None = None) -> Donor:
    weights = weights_in(other)
    has_rows = bool(weights and (weights.on_hub or weights.part.tables or (weights.of_base and weights.can_follow)))
    return Donor(other.source.address, other.source.name, names, has_rows, vocab_size)


def with_rows(result: Snapshot, rows: int | None, id_map: IdMap, unsaved: Unsaved) -> Snapshot:
    """With the other's `vocab_size`, if all tokens fit. Where ids change, a save with the model sees to that."""
    is_wanted = rows and result.size <= rows != result.architecture.output_rows and not (id_map and unsaved.weights)
    return SetVocabSize(rows=rows).edit(result) if rows and is_wanted else result
