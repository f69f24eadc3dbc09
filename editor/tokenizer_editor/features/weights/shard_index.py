"""The index of a sharded model's files."""

import re
from collections.abc import Callable
from typing import Self

from ...core.errors import UnreadableError
from ...core.formats.base import JsonFile
from ...core.formats.json_reader import parse_json
from ...core.formats.text import decode
from ...core.formats.weight_names import is_pickled
from ...core.phrases import quote

_SHARD = re.compile(r"[^./\\:\0][^/\\:\0]*\.(safetensors|bin)")


class ShardIndex(JsonFile):
    """model.safetensors.index.json: the file that holds each tensor."""

    @classmethod
    def parse(cls, name: str, data: bytes) -> Self:
        text, flaw = decode(name, data)
        if flaw:
            raise UnreadableError(name, f"it {flaw}, which loaders reject. Save it as plain UTF-8.")
        return cls.of(name, data, parse_json(name, text))

    def read(self, previous: Self | None) -> None:
        self.shard_of: dict[str, str] = self.expect(self.value.get("weight_map"), dict, ["weight_map"])
        kind = "bin" if is_pickled(self.name) else "safetensors"
        for tensor, shard in self.shard_of.items():
            match = _SHARD.fullmatch(self.expect(shard, str, ["weight_map", tensor]))
            if not match or match[1] != kind:
                raise self.error_at(["weight_map", tensor], f"{quote(shard)} is not a {kind} file beside it.")
        if not self.shard_of:
            raise self.error_at(["weight_map"], "it lists no tensor.")

    @property
    def shards(self) -> list[str]:
        return sorted(set(self.shard_of.values()))

    def renamed(self, new_name: Callable[[str], str]) -> Self:
        shards = {tensor: new_name(shard) for tensor, shard in self.shard_of.items()}
        return self.create(new_name(self.name), {**self.value, "weight_map": shards})

    def grown(self, size: int, parameters: int) -> Self:
        """Add to the totals that it has."""
        index, totals = self, self.value.get("metadata")
        for key, more in (("total_size", size), ("total_parameters", parameters)):
            if more and isinstance(totals, dict) and type(totals.get(key)) in (int, float):
                index = index.with_key(["metadata", key], totals[key] + more)
        return index
