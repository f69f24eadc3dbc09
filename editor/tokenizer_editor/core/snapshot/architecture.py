"""What config.json says of the model that the tokenizer serves: its sizes, and how it treats ids."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..formats.model_config import ModelConfigFile
from ..formats.token_keys import sections
from ..values import Json
from .families.classes import facts_of

_LENGTH_KEYS = ("max_position_embeddings", "n_positions", "max_target_positions", "seq_length", "n_ctx", "max_seq_len")
# Its embedding table has this many rows beyond vocab_size, for the image token.
_EXTRA_ROWS = {"mllama": 8, "mllama_text_model": 8}
_MISTRAL_TYPES = ("mistral", "mistral3", "ministral", "ministral3", "pixtral", "voxtral")
# Their own code has a second table of this many rows, which no key gives.
_SECOND_TABLES = {"molmo": 128}
# The classes that give scores or vectors. BLIP's answers a question in its own words.
_NO_TEXT_OUTPUT = re.compile(
    r"(?!BlipForQ)\w+(?:EncoderModel|Classification|ForMaskedLM|ForMultipleChoice|ForQuestionAnswering|Retrieval)"
)
# They pool a text at eos or at its last place, and read no other id of their config.
_POOL_AT_EOS = ("clip", "groupvit", "metaclip_2", "aimv2")
_READ_NO_IDS = ("siglip", "owlvit", "owlv2", "xclip")


@dataclass(frozen=True)
class Architecture:
    config: ModelConfigFile | None
    # The tokenizer's class is made for CTC models, which tells where there is no config.
    has_ctc_tokenizer: bool = False

    @property
    def _sections(self) -> list[Json]:
        """The language model's first."""
        return [section for _, section in self.config.text_sections] if self.config else [{}]

    @property
    def model_type(self) -> str | None:
        written = self._sections[-1].get("model_type")
        return written if isinstance(written, str) else None

    @property
    def _facts(self) -> Mapping[str, Any]:
        """Those of the language model."""
        return next(filter(None, (facts_of("model_types", each.get("model_type")) for each in self._sections)), {})

    def readable_rows(self, stored: int | None = None) -> int | None:
        """The ids that it can read. `stored` is the `vocab_size` that its weights really have."""
        rows = stored or (self.config.written_rows if self.config else None)
        # transformers saves a nested config without the values that are its class's defaults.
        rows = rows or (self._facts.get("rows") if len(self._sections) > 1 else None)
        return rows and rows + self.rows_past_vocab_size + self._rows_in_second_table

    @property
    def rows_past_vocab_size(self) -> int:
        return _EXTRA_ROWS.get(self.model_type or "", 0)

    @property
    def _rows_in_second_table(self) -> int:
        extras = (each.get("additional_vocab_size") for each in self._sections)
        return next((extra for extra in extras if type(extra) is int), _SECOND_TABLES.get(self.model_type or "", 0))

    @property
    def first_id_of_another_table(self) -> int | None:
        """Gemma 3n looks up its last ids in the tables of its vision and audio parts, and Idefics in a second one."""
        offsets = [each.get("vocab_offset") for _, each, _ in sections(self._sections[-1])]
        firsts = [*offsets, self.output_rows if self._rows_in_second_table else None]
        return min((first for first in firsts if type(first) is int), default=None)

    @property
    def is_quantised(self) -> bool:
        return any(each.get("quantization_config") or each.get("quantization") for each in self._sections)

    @property
    def output_rows(self) -> int | None:
        """The ids that it can generate or pad with. A config that gives no size has its class's."""
        return (self.config.written_rows or self._facts.get("rows")) if self.config else None

    def can_pad_with(self, token_id: int) -> bool:
        """A model whose pad id has no row cannot be built."""
        return self.output_rows is None or token_id < self.output_rows

    @property
    def pad_id(self) -> int | None:
        return next((each["pad_token_id"] for each in self._sections if type(each.get("pad_token_id")) is int), None)

    @property
    def counts_positions_from_pad(self) -> bool:
        """As RoBERTa does: the first token is at the pad id plus one."""
        text = self._sections[0]
        has_other_scheme = text.get("position_embedding_type") == "rotary" or (
            text.get("model_type") == "trocr" and text.get("use_learned_position_embeddings", True)
        )
        return "positions_from_pad" in self._facts and not has_other_scheme

    @property
    def pools_at_highest_id(self) -> bool:
        """As CLIP does with an old config, whose eos id is 2 whatever the tokenizer's."""
        is_clip = (self.model_type or "").startswith(("clip", "groupvit"))
        return is_clip and self._sections[0].get("eos_token_id", 2) == 2

    def ignores_id_of(self, role: str) -> bool:
        """Whether the model never reads this role's id, so that its config often has the class's default there."""
        kind = self.model_type or ""
        if role == "eos_token" and kind.startswith(_POOL_AT_EOS):
            return self.pools_at_highest_id
        if kind.startswith((*_POOL_AT_EOS, *_READ_NO_IDS)):
            return role in ("bos_token", "eos_token", "pad_token")
        is_encoder = facts_of("model_types", kind).get("never_generates") and self.never_generates
        return role in ("bos_token", "eos_token") and bool(self.is_ctc or (is_encoder and kind != "esmfold2"))

    @property
    def positions(self) -> int | None:
        """The longest input that the model is made for."""
        if self.config is None or (found := self.config.size(*_LENGTH_KEYS)) is None:
            return None
        text, positions = self._sections[0], found[1]
        if self.counts_positions_from_pad and self._facts["positions_from_pad"] == "learnt":
            return max(positions - (1 if self.pad_id is None else self.pad_id) - 1, 1)
        scaling = text.get("rope_scaling") or text.get("rope_parameters")
        if isinstance(scaling, dict) and scaling.get("rope_type", scaling.get("type")) in ("linear", "dynamic", "yarn"):
            factor, original = scaling.get("factor"), scaling.get("original_max_position_embeddings", positions)
            if isinstance(factor, int | float) and 1 < factor < 1e6 and type(original) is int:
                return max(positions, int(original * factor))
        return positions

    @property
    def has_relative_positions(self) -> bool:
        """Then `positions` is what it was trained on, and no limit."""
        text = self._sections[0]
        is_t5 = "relative_attention_num_buckets" in text and "max_position_embeddings" not in text
        return is_t5 or text.get("position_biased_input") is False

    @property
    def _class_names(self) -> list[str]:
        written = self._sections[-1].get("architectures")
        return list(map(str, written)) if isinstance(written, list) else []

    @property
    def is_ctc(self) -> bool:
        """Its ids are the outputs of a head, and its pad id is the blank between two letters."""
        if self.config is None:
            return self.has_ctc_tokenizer
        heads = [name.partition("For")[2] for name in self._class_names]
        return "CTC" in heads or (bool(self._facts.get("ctc")) and set(heads) <= {"", "PreTraining"})

    @property
    def is_encoder_decoder(self) -> bool:
        return self._sections[-1].get("is_encoder_decoder") is True or "decoder_start_token_id" in self._sections[-1]

    @property
    def has_text_head(self) -> bool:
        return any(re.search("For(Conditional|Causal|Speech|Text)|LMHead", name) for name in self._class_names)

    @property
    def _resized_parts(self) -> list[str]:
        """Models that are joined, as in TrOCR or CLIP, are resized one by one."""
        if self.model_type == "encoder-decoder":
            return ["model.encoder", "model.decoder"]
        if (self.model_type or "").endswith("encoder-decoder"):
            return ["model.decoder"]
        part = facts_of("model_types", self.model_type).get("resized_part")
        if part is None or (self.has_text_head and self._sections[-1].get("src_vocab_size") is None):
            return ["model"]
        return [f"model.{part}"] if part else []

    @property
    def is_mistral(self) -> bool:
        return any(each.get("model_type") in _MISTRAL_TYPES for each in self._sections)

    @property
    def has_own_code(self) -> bool:
        return bool(self._sections[-1].get("auto_map"))

    @property
    def is_static(self) -> bool:
        """model2vec's older configs have no model type."""
        return self.model_type == "model2vec" or "apply_pca" in self._sections[-1]

    @property
    def never_generates(self) -> bool:
        """By its class, such as T5EncoderModel, or because no class of its type does."""
        if self._class_names and all(map(_NO_TEXT_OUTPUT.fullmatch, self._class_names)):
            return True
        return bool(facts_of("model_types", self.model_type).get("never_generates")) and not self.is_encoder_decoder

    @property
    def has_untied_t5_head(self) -> bool:
        top = self._sections[-1]
        return self.model_type in ("t5", "mt5", "umt5", "longt5") and top.get("tie_word_embeddings") is False

    @property
    def rejects_token_types(self) -> bool:
        return bool(facts_of("model_types", self.model_type).get("rejects_token_types"))

    @property
    def row_name(self) -> str:
        return "output row" if self.is_ctc else "embedding row"

    def resizing(self, rows: int) -> str | None:
        """The Python that gives `model` this many rows, if transformers has any."""
        if self.is_ctc:
            return f"model = AutoModelForCTC.from_pretrained(folder, vocab_size={rows}, ignore_mismatched_sizes=True)"
        return "; ".join(f"{part}.resize_token_embeddings({rows})" for part in self._resized_parts) or None
