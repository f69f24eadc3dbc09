"""config.json and generation_config.json: the token ids and sizes that the model relies on."""

from collections.abc import Iterator
from typing import Any, Self

from ..model.changes import Change, MoveIds, SetRole
from .base import JsonFile
from .json_values import Json, with_key, with_path

_TEXT_SECTIONS = ("text_config", "llm_config", "language_config", "thinker_config", "decoder", "encoder")
_ID_KEYS = ("_token_id", "_token_ids", "_token_index")
_LENGTH_KEYS = ("max_position_embeddings", "n_positions", "max_target_positions", "seq_length", "n_ctx")
Path = tuple[str, ...]


def ids_in(value: Any) -> list[int]:
    """A token id, or a list of them, as a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is int]


def _sections(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    yield path, value
    for key in _TEXT_SECTIONS:
        if isinstance(value.get(key), dict):
            yield from _sections(value[key], (*path, key))


class ModelConfigFile(JsonFile):
    def token_ids(self) -> dict[Path, Any]:
        """Every `*_token_id` value, in nested text configs too."""
        return {
            (*path, key): item
            for path, section in _sections(self.value)
            for key, item in section.items()
            if key.endswith(_ID_KEYS)
        }

    def _size(self, *keys: str) -> int | None:
        # The innermost text config describes the language model.
        for _, section in reversed(list(_sections(self.value))):
            for key in keys:
                if type(section.get(key)) is int and section[key] > 0:
                    return int(section[key])
        return None

    @property
    def embedding_rows(self) -> int | None:
        return self._size("vocab_size")

    @property
    def positions(self) -> int | None:
        positions = self._size(*_LENGTH_KEYS)
        # These models count positions from after the padding index.
        shifted = self.value.get("model_type") in (
            "roberta",
            "xlm-roberta",
            "camembert",
            "mpnet",
            "longformer",
        )
        return positions - 2 if positions and shifted else positions

    def apply(self, change: Change) -> Self:
        value = self.value
        match change:
            case MoveIds(ids):
                for path, old in self.token_ids().items():
                    moved = [
                        ids.get(i, i) if type(i) is int else i
                        for i in (old if isinstance(old, list) else [old])
                    ]
                    value = with_path(value, path, moved if isinstance(old, list) else moved[0])
            case SetRole(role, token, _, old_id):
                written = {path: old for path, old in self.token_ids().items() if path[-1] == f"{role}_id"}
                for path, old in written.items():
                    value = with_path(value, path, _role_ids(old, old_id, token.id if token else None))
                if token and not written and role == "pad_token" and self._takes_pad(token.id):
                    value = with_key(value, "pad_token_id", token.id)
        return self.with_value(value)

    def _takes_pad(self, token_id: int) -> bool:
        # A model whose pad id is past its rows fails to load, before it can be resized.
        return "eos_token_id" in self.value and token_id < (self.embedding_rows or token_id + 1)


def _role_ids(written: Any, old: int | None, new: int | None) -> Any:
    if not isinstance(written, list):
        return new
    if new is None:
        return [item for item in written if item != old]
    if new in written:
        return written
    return [new if item == old else item for item in written] if old in written else [*written, new]
