"""Telling the tensors that a quantiser has packed."""

import re
from collections.abc import Sequence

from ...core.formats.token_keys import is_of_other_vocabulary
from ...core.phrases import quote
from .parts import Obstacle, WeightFile
from .safetensors_header import Tensor
from .table_names import EXPERT, table_named

# What quantisers store for a layer beside its weight or in its place.
_PACKING = re.compile(
    r"\.(?:q(?:weight|zeros)|scales|zeros|biases|g_idx|SCB|W_q|codes|codebooks|weight_(?!g$|v$)\w+|weight\..+)$"
)


def is_packed(tensor: Tensor) -> bool:
    """Of a quantised model. bitsandbytes packs a whole weight into one column."""
    return bool(_PACKING.search(tensor.name)) or (tensor.name.endswith(".weight") and tensor.shape[1:] == (1,))


def packed_table(files: Sequence[WeightFile]) -> Obstacle | None:
    for file in files:
        for tensor in (each for each in file.header.tensors if EXPERT not in each.name):
            if packing := _PACKING.search(tensor.name):
                weight = f"{tensor.name[: packing.start()]}.weight"
                if not is_of_other_vocabulary(weight) and table_named(weight):
                    cause = f"{quote(tensor.name)} shows that this token table is quantised, and its rows are packed."
                    return Obstacle("unsupported", file.name, cause)
    return None
