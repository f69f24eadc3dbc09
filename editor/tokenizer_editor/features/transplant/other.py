"""The other tokenizer of an adoption or a merge."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from ...core.errors import RefusedError
from ...core.phrases import quote_some
from ...core.schema.id_map import Donor
from ...core.snapshot.loaded_ids import misloaded
from ...core.values import Json
from ...encoding.context import Context
from ...operations.base import Applied, Operation
from ...operations.compound import Reported
from ...operations.fields import Positional
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ..weights.opening import open_with_weights
from ..weights.weights import weights_in


class WithOther(Operation):
    reads_elsewhere = can_move_ids = True

    other: Annotated[str, Positional("OTHER", "a folder, or hf://OWNER/NAME", is_address=True, keyword="path")]

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return self.with_opened(open_with_weights(self.other, context), unsaved, context)

    def with_opened(self, other: Opened, unsaved: Unsaved, context: Context) -> Reported:
        """As `resolve`, for the window, which has the other open already."""
        raise NotImplementedError

    def reported(
        self, title: str, steps: Sequence[Operation], step: Operation, summary: str, remarks: list[str], figures: Json
    ) -> Reported:
        """`step` stands for them in a recipe."""
        told: Json = {"summary_line": summary, "remarks": remarks, "figures": figures, "json_key": self.op}
        return Reported(name=title, operations=steps, recorded=[step], **told)

    def returned(self, applied: Applied) -> dict[str, Any]:
        """The figures of what the two have in common."""
        assert isinstance(applied.operation, Reported)
        return dict(applied.operation.figures)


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
