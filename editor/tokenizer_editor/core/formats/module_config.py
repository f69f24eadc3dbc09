"""The config of one of sentence-transformers' modules, such as a reranker's 1_LogitScore/config.json."""

from collections.abc import Sequence
from typing import Self

from .referring import ReferringFile

# A sparse model's embedding has a dimension for each id.
_SPARSE_SIZES = ("embedding_dimension", "word_embedding_dimension")


class ModuleConfigFile(ReferringFile):
    def with_rows(self, rows: int) -> Self:
        if "pooling_strategy" not in self.value:
            return self
        return self.with_present({key: rows for key in _SPARSE_SIZES if self.value.get(key) not in (None, rows)})

    @property
    def weighs_words(self) -> bool:
        """WordWeights builds a table of its own, with a row for each name in `vocab`."""
        return "word_weights" in self.value and isinstance(self.value.get("vocab"), list)

    def with_vocabulary(self, names_by_id: Sequence[str]) -> Self:
        return self if self.value["vocab"] == names_by_id else self.with_key(["vocab"], list(names_by_id))
