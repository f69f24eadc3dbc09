"""config.json and generation_config.json: the token ids and sizes that the model relies on."""

from typing import Any, Self

from ..derived import cached
from ..schema.changes import Add, AppendEntries, Change, SetRole
from ..values import Json
from .base import Facts
from .json_values import with_key
from .referring import ReferringFile
from .token_keys import Path, generates_codes, sections, shape_of, spelt

STOP_KEY = "eos_token_id"
_ROW_KEYS = (
    "vocab_size",
    "text_vocab_size",
    "src_vocab_size",
    "tgt_vocab_size",
    "decoder_vocab_size",
    "padded_vocab_size",
)
_PER_LAYER_KEY = "vocab_size_per_layer_input"
# Inkling cuts its logits there.
_CUT_KEY = "unpadded_vocab_size"
# The parts that can be the language model. The first that a config has is the one.
_TEXT_SECTIONS = (
    "text_config",
    "llm_config",
    "language_config",
    "thinker_config",
    "vlm_config",
    "text_encoder",
    "decoder",
)


class ModelConfigFile(ReferringFile):
    @cached
    def text_sections(self) -> list[tuple[Path, Json]]:
        """The language model's config first, then each that it is nested in."""
        found: list[tuple[Path, Json]] = [((), self.value)]
        while key := next((key for key in _TEXT_SECTIONS if isinstance(found[0][1].get(key), dict)), None):
            found.insert(0, ((*found[0][0], key), found[0][1][key]))
        return found

    def size(self, *keys: str) -> tuple[Path, int] | None:
        """The language model's value for the first of these keys, and where it stands."""
        for path, section in self.text_sections:
            for key in keys:
                if type(section.get(key)) is int and section[key] > 0:
                    return (*path, key), section[key]
        return None

    @property
    def written_rows(self) -> int | None:
        found = self.size("text_vocab_size", "src_vocab_size", "vocab_size")
        return found[1] if found else None

    def with_rows(self, old: int | None, rows: int, per_layer_rows: int | None) -> Self:
        """Every size that was the tokenizer's follows, such as the copy that LLaVA keeps beside its text config."""
        (text_path, text), result = self.text_sections[0], self
        if rows != old:
            copies = [
                (*path, key)
                for path, section, is_other in sections(self.value)
                for key in _ROW_KEYS
                if not is_other and type(section.get(key)) is int and section[key] == old
            ]
            # With no size written or assumed, a model goes by its tensors, and may reject a key that it does not know.
            for path in copies if old is None or text.keys() & _ROW_KEYS else [*copies, (*text_path, "vocab_size")]:
                result = result.with_key(path, rows)
        return result.with_key([*text_path, _PER_LAYER_KEY], per_layer_rows) if per_layer_rows else result

    def with_logits_for(self, size: int) -> Self:
        """The first `size` ids can be trained and generated, as far as there are rows for them."""
        if (found := self.size(_CUT_KEY)) is None:
            return self
        cut = min(max(found[1], size), self.written_rows or size)
        return self if cut == found[1] else self.with_key(found[0], cut)

    @property
    def generates_codes(self) -> bool:
        return generates_codes(self.value)

    def may_have_id(self, path: Path) -> bool:
        is_ours = any(place == path[:-1] and not is_other for place, _, is_other in sections(self.value))
        return is_ours and shape_of(path[-1], None) == "ids"

    def facts(self) -> Facts:
        referring = {site.key for site in self.sites}
        values: dict[str, Any] = {spelt(key): value for key, value, _ in self.members if key in referring}
        return Facts(values | {"vocab_size": self.written_rows})

    def takes_pad_id(self) -> bool:
        """Whether it has a pad id or, as a config that has an eos id, should get one."""
        return STOP_KEY in self.value or any(key[-1] == "pad_token_id" for key in self.token_ids())

    def _changed(self, change: Change) -> Json:
        if isinstance(change, Add | AppendEntries) and self.size(_CUT_KEY):
            ids = (token.id for token in change.tokens) if isinstance(change, Add) else change.ids.values()
            widened: Json = self.with_logits_for(max(ids, default=0) + 1).value
            return widened
        value = super()._changed(change)
        if isinstance(change, SetRole) and change.role == "pad_token" and change.token and not change.keeps_ids:
            is_written = any(key[-1] == "pad_token_id" for key in self.token_ids())
            if not is_written and self.takes_pad_id() and not self.generates_codes:
                return with_key(value, "pad_token_id", change.token.id)
        return value
