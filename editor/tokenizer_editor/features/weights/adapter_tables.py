"""The tensors with which a PEFT adapter changes a token table."""

import re
from collections.abc import Sequence

from ...core.formats import names
from ...core.formats.referring import ReferringFile
from ...core.formats.weight_names import is_adapter
from ...core.phrases import quote
from ...core.snapshot.snapshot import Snapshot
from .parts import Obstacle, WeightFile
from .table_names import table_named

# It has a row for each id that the config lists.
TRAINED_TOKENS = "trainable_tokens_delta"
_WRAPPERS = re.compile(r"^base_model\.model\.|(?<=\.)(?:base_layer|modules_to_save|original_module|token_adapter)\.")
# A LoRA factor that has the table's rows stands for the table, and a vector for its bias.
_FACTORS = {
    "lora_embedding_A": ("weight", 1),
    "lora_B.weight": ("weight", 0),
    "lora_B.bias": ("bias", 0),
    "lora_magnitude_vector": ("bias", 0),
}
_LORA_PARTS = (*_FACTORS, "lora_A.weight", "lora_embedding_B")
# What a table's own module holds, with the layers that some heads have inside them.
_OWN_PART = re.compile(r"weight|bias|(?:dense|decoder|transform|linear|out_proj|\w*norm)\..*", re.IGNORECASE)


def adapted_tensor(name: str) -> tuple[str, int | None]:
    """The base's tensor that an adapter's stands for and, for a LoRA factor, the axis that has that one's rows."""
    name = _WRAPPERS.sub("", name)
    for factor, (stands_for, axis) in _FACTORS.items():
        if name.endswith(f".{factor}"):
            return name.removesuffix(factor) + stands_for, axis
    return name, None


def strange_adapter(files: Sequence[WeightFile], snapshot: Snapshot) -> Obstacle | None:
    """Only plain LoRA's update of a row is known to depend on that row alone. FourierFT's depends on the shape."""
    for name, tensor in (
        (file.name, tensor) for file in files if is_adapter(file.name) for tensor in file.header.tensors
    ):
        config = snapshot.file(name.removesuffix(names.ADAPTER_WEIGHTS) + names.ADAPTER_CONFIG, ReferringFile)
        kind = str(config.value.get("peft_type", "LORA")) if config else "LORA"
        steps = _WRAPPERS.sub("", tensor.name).split(".")
        for cut in range(len(steps) - 1, 0, -1):
            module, part = ".".join(steps[:cut]), ".".join(steps[cut:])
            known = table_named(f"{module}.weight")
            # A name such as “decoder” may also be that of a whole stack of layers.
            if known is None or _OWN_PART.fullmatch(part) or ("." in part and not known.is_certain):
                continue
            # DoRA scales an embedding table by norms that run over all its rows.
            spans_rows = known.kind != "head" and part == "lora_magnitude_vector"
            if spans_rows or not (part == TRAINED_TOKENS or (kind == "LORA" and part in _LORA_PARTS)):
                what = "DoRA" if spans_rows else kind
                cause = f"{quote(tensor.name)} adapts a token table with {what}, whose update changes with the rows."
                return Obstacle("unsupported", name, cause)
    return None
