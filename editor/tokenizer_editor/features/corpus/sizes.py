"""What a number of ids costs in a model's parameters."""

import math
from typing import NamedTuple

from ...core.phrases import size_text
from ...operations.unsaved import Unsaved
from ..weights.weights import weights_in

_WIDTH_KEYS = ("embedding_size", "hidden_size", "d_model", "n_embd", "dim")


class RowCost(NamedTuple):
    """Of one id, in all token tables. Only weights that are at hand tell `bytes` and the size of the `model`."""

    parameters: int
    bytes: int = 0
    model_bytes: int = 0

    @classmethod
    def of(cls, unsaved: Unsaved) -> "RowCost | None":
        snapshot = unsaved.edited
        if (weights := weights_in(unsaved)) and weights.part.tables:
            widths = [(math.prod(table.shape_with(1)), table.tensor.item_bytes) for table in weights.part.tables]
            row_bytes = sum(width * size for width, size in widths)
            # As it would be with the rows that unsaved edits have brought or taken.
            more = (snapshot.size - weights.tokenizer.size) * row_bytes
            total = sum(file.header.file_size for file in weights.files) + more
            return cls(sum(width for width, _ in widths), row_bytes, total)
        if (config := snapshot.model_config) and (width := config.size(*_WIDTH_KEYS)):
            is_untied = any(section.get("tie_word_embeddings") is False for _, section in config.text_sections)
            return cls(width[1] * (2 if is_untied else 1))
        return None

    def sentence(self, rows: int) -> str:
        """For so many more rows, or fewer."""
        verb, amount = "gains" if rows >= 0 else "loses", _parameters_text(abs(rows) * self.parameters)
        if not self.bytes:
            return f"By its config, the model {verb} {amount}."
        sizes = self.model_bytes, self.model_bytes + rows * self.bytes
        return f"The model {verb} {amount}: its weights go from {size_text(sizes[0])} to {size_text(sizes[1])}."


def _parameters_text(number: int) -> str:
    return f"{number / 1e6:,.1f} million parameters" if number >= 100_000 else f"{number:,} parameters"
