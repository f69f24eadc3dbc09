"""The rows that a model has for some ids once its adapter is applied, as peft loads it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ...core.formats import names
from ...core.formats.weight_names import is_adapter
from ...storage.base_model import adapter_configs
from .adapter_tables import TRAINED_TOKENS, adapted_tensor
from .parts import Part, TokenTable, WeightFile
from .rows import Rows
from .safetensors_header import Tensor
from .stored_table import StoredTable
from .table_names import table_named
from .untrained import own_head
from .weights import Weights

Side = Literal["embedding", "head"]


class Row(NamedTuple):
    """`update` is its share of a LoRA on the table, which starts as zero."""

    values: Rows
    update: Rows | None = None


def _whole(file: WeightFile, tensor: Tensor) -> StoredTable:
    return StoredTable(file, TokenTable(file.name, tensor, 0, "adapter"))


class EffectiveRows:
    """`stand_in` is the model to take as an adapter's base where that is not at hand."""

    def __init__(self, weights: Weights, stand_in: Part | None = None) -> None:
        self._adapter = next((file for file in weights.files if is_adapter(file.name)), None)
        folder = self._adapter.name.removesuffix(names.ADAPTER_WEIGHTS) if self._adapter else None
        configs = (
            each for each in adapter_configs(weights.tokenizer) if each.name == f"{folder}{names.ADAPTER_CONFIG}"
        )
        self.config: dict[str, Any] = next((each.value for each in configs), {})
        self.base = weights.part if not weights.is_adapter else weights.of_base.part if weights.of_base else stand_in
        self.is_tied = self.base is None or own_head(self.base) is None

    @property
    def has_adapter(self) -> bool:
        return self._adapter is not None

    def base_table(self, side: Side) -> StoredTable | None:
        return StoredTable.of(self.base, "embedding" if self.is_tied else side) if self.base else None

    def table(self, side: Side) -> StoredTable | None:
        """The whole table that is in use."""
        is_apart = side == "head" and not self._follows_embeddings("table")
        own = self._own(side, "table") or (None if is_apart else self._own("embedding", "table"))
        return own or self.base_table(side)

    def _follows_embeddings(self, how: str) -> bool:
        """peft unties a head from embeddings that it trains as a copy or with a LoRA, unless it is told not to."""
        embeddings = self._own("embedding", "table")
        is_copy = embeddings and any(each.endswith(embeddings.module) for each in self._listed("modules_to_save"))
        unties = how == "update" or (how == "table" and bool(is_copy))
        return self.is_tied and (not unties or self.config.get("ensure_weight_tying") is True)

    def _listed(self, key: str) -> list[str]:
        return (
            [each for each in value if isinstance(each, str)] if isinstance(value := self.config.get(key), list) else []
        )

    def _parts(self, side: Side) -> Iterator[tuple[str, Tensor]]:
        for tensor in self._adapter.header.tensors if self._adapter else ():
            name, axis = adapted_tensor(tensor.name.replace(TRAINED_TOKENS, "weight"))
            if len(tensor.shape) == 2 and (known := table_named(name)) and known.kind == side:
                yield "tokens" if TRAINED_TOKENS in tensor.name else "table" if axis is None else "update", tensor

    def _own(self, side: Side, how: str) -> StoredTable | None:
        tensors = [tensor for kind, tensor in self._parts(side) if kind == how]
        tensor = min(tensors, key=lambda each: "original_module" in each.name, default=None)
        return _whole(self._adapter, tensor) if self._adapter and tensor else None

    def _reaching(self, side: Side, how: str) -> StoredTable | None:
        follows = side == "head" and self._follows_embeddings(how)
        return self._own(side, how) or (self._own("embedding", how) if follows else None)

    def _trained_ids(self, tokens: StoredTable) -> list[Any]:
        listed = self.config.get("trainable_token_indices") or self.config.get("token_indices") or []
        if isinstance(listed, dict):
            own = [ids for module, ids in listed.items() if f".{module}." in f".{tokens.table.tensor.name}"]
            listed = next(iter(own or listed.values()))
        return listed[: tokens.rows] if isinstance(listed, list) else []

    def rows(self, side: Side, ids: Sequence[int]) -> dict[int, Row]:
        """An id that has no row is left out."""
        found: dict[int, Row] = {}
        if table := self.table(side):
            within = [index for index in ids if index < table.rows]
            found = {i: Row(values) for i, values in zip(within, table.values(within), strict=True)}
        if tokens := self._reaching(side, "tokens"):
            wanted, trained = set(ids), self._trained_ids(tokens)
            pairs = zip(trained, tokens.values(range(len(trained))), strict=True)
            found |= {i: Row(values) for i, values in pairs if type(i) is int and i in wanted}
        if factor := self._reaching(side, "update"):
            updates = factor.values(range(factor.rows))
            updates = updates.T if adapted_tensor(factor.table.tensor.name)[1] else updates
            found |= {i: row._replace(update=updates[i]) for i, row in found.items() if i < len(updates)}
        return found
