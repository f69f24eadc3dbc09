"""config.json and generation_config.json: the token ids and sizes that the model relies on."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from ..model.changes import Change, MoveIds, Rename, SetRole
from ..model.values import Json
from .base import Facts, JsonFile
from .json_values import with_key, with_path, with_renamed_keys

_TEXT_SECTIONS = ("text_config", "llm_config", "language_config", "thinker_config", "decoder", "encoder")
_ID_KEYS = ("_token_id", "_token_ids", "_token_index")
# Lists and tables of token ids. Those that only suppress tokens do not rely on them.
_SUPPRESSING = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")
_TABLES = ("task_to_id", "lang_to_id", "forced_decoder_ids")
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

    def may_have_id(self, path: Path) -> bool:
        return path[-1].endswith(_ID_KEYS) and any(path[:-1] == place for place, _ in _sections(self.value))

    def relied_on(self) -> dict[str, list[int]]:
        """The ids that the model or its generation needs, by the key that names them."""
        found = {".".join(path): ids_in(value) for path, value in self.token_ids().items()}
        for key in _TABLES:
            table = self.value.get(key)
            rows = list(table.items()) if isinstance(table, dict) else table if isinstance(table, list) else []
            found[key] = ids_in([row[-1] for row in rows if isinstance(row, tuple | list) and row])
        return found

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

    def facts(self) -> Facts:
        values = {".".join(path): value for path, value in self.token_ids().items()}
        tables = {key: self.value.get(key) for key in (*_SUPPRESSING, *_TABLES)}
        return Facts(values | tables | {"vocab_size": self.embedding_rows})

    def apply(self, change: Change) -> Self:
        value = self.value
        match change:
            case MoveIds(ids):
                others = {(key,): value[key] for key in (*_SUPPRESSING, *_TABLES) if key in value}
                for path, old in (self.token_ids() | others).items():
                    value = with_path(value, path, _moved(old, ids, paired=path[-1] == "forced_decoder_ids"))
            case Rename(names) if isinstance(value.get("lang_to_id"), dict):
                value = with_key(value, "lang_to_id", with_renamed_keys(value["lang_to_id"], names))
            case SetRole(role, token, _, old_id):
                written = {path: old for path, old in self.token_ids().items() if path[-1] == f"{role}_id"}
                for path, old in written.items():
                    value = with_path(value, path, _role_ids(old, old_id, token.id if token else None))
                if old_id is not None and value.get(forced := f"forced_{role}_id") == old_id:
                    value = with_key(value, forced, token.id if token else None)
                if token and not written and role == "pad_token" and self._takes_pad(token.id):
                    value = with_key(value, "pad_token_id", token.id)
        return self._with_value(value)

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


def _moved(value: Any, ids: Mapping[int, int], paired: bool = False) -> Any:
    """`paired` rows are a position and an id."""
    if isinstance(value, dict):
        return {key: _moved(item, ids) for key, item in value.items()}
    if isinstance(value, list):
        return [
            [*row[:1], *_moved(row[1:], ids)] if paired and isinstance(row, list) else _moved(row, ids) for row in value
        ]
    return ids.get(value, value) if type(value) is int else value
