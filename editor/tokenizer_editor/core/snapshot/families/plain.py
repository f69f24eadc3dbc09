"""The families that differ from the usual class in a few facts only."""

from collections.abc import Mapping
from typing import Any

from .base import Family
from .classes import GENERIC_CLASSES


class GenericClass(Family):
    classes = "|".join((*GENERIC_CLASSES, ""))
    is_generic = layout_is_known = True


class PiecesInOrder(Family):
    """Each SentencePiece piece keeps its own id."""

    classes = "(Albert|DebertaV2).*"
    layout_is_known = True


class Cohere(Family):
    classes = "Cohere.*"
    framing_flags = ("add_bos_token", "add_eos_token")
    framing_flags_on = ("add_bos_token",)


class Gemma(Family):
    classes = "(Gemma|CodeLlama|Llama).*"
    framing_flags = ("add_bos_token", "add_eos_token")
    framing_flags_on = ("add_bos_token",)
    layout_is_known = True


class Llama(Gemma):
    classes = "LlamaTokenizer"
    prefix_space_reconverts = True


class GPT2(Family):
    classes = "GPT2Tokenizer"
    framing_flags = ("add_bos_token",)


class Bert(Family):
    classes = ".*BertTokenizer"
    forces_mask_flags = False
    lower_cases_by_default = True


class Clip(Family):
    classes = "(CLIP|Siglip2?)Tokenizer"
    serves_encoder = True


class Camembert(Family):
    classes = "CamembertTokenizer"
    frames_with_bos = True


class XLMRoberta(Family):
    classes = "XLMRobertaTokenizer"
    layout_is_known = computes_ids = frames_with_bos = True

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        named = [str(roles.get(f"{role}_token")) for role in ("bos", "pad", "eos", "unk", "mask")]
        return named[:4] + pieces[3:] + named[4:]
