"""What models call their token tables."""

import re
from typing import Literal, NamedTuple

# Most of a large model's tensors are its experts', and need no closer look.
EXPERT = ".experts."
_EMBEDDING = r"embed_(?:tokens|in)|shared|(?:tok|token|word|input)_embeddings?|tokens_embed|wte"
_HEAD = r"""(?:generator_)?lm_head(?:\.(?:decoder|out_proj|linear))?
    | (?:predictions|mlm_head|mmm_text_head)(?:\.decoder)? | ctc_head | embed_out | embedding_decoder | lm_loss
    | unembed | output_layer | output_projection | pred_layer\.proj | proj_out | vocab_projector
    | ^(?:decoder|head|head\.decoder|output)"""
Kind = Literal["embedding", "per layer", "head", "bias", "routing"]


class TableName(NamedTuple):
    """A name that `is_certain` is a token table whatever its shape. The others only confirm a shape."""

    pattern: re.Pattern[str]
    kind: Kind
    axis: int
    is_certain: bool


def _name(pattern: str, kind: Kind, axis: int = 0, is_certain: bool = False) -> TableName:
    return TableName(re.compile(rf"(?:^|(?<=\.))(?:{pattern})$", re.VERBOSE), kind, axis, is_certain)


_NAMES = (
    _name(rf"(?:{_EMBEDDING})\.weight", "embedding", is_certain=True),
    _name(r"(?:embeddings?|llm\.embed|value_embeddings|transformer\.w)\.weight", "embedding"),
    _name(r"embed_tokens_per_layer\.weight", "per layer", is_certain=True),
    _name(r"lm_head\.weight", "head", is_certain=True),
    _name(rf"(?:{_HEAD})\.weight", "head"),
    _name(r"cls\.predictions\.dense\.weight", "head", axis=1),  # MobileBERT's head is in two parts.
    _name(rf"(?:{_HEAD})\.(?:bias|logit_scale)", "bias"),
    _name(r"^emb_layer\.weight", "bias"),  # sentence-transformers' weight for each word.
    _name(r"final_logits_bias", "bias", axis=1),
    _name(r"tid2eid", "routing"),
)


def table_named(name: str) -> TableName | None:
    return next((known for known in _NAMES if known.pattern.search(name)), None)
