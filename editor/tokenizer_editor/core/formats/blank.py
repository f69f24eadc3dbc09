"""The tokenizer.json of a class before it has learnt anything: its pipeline, and its own tokens.

Those are in blanks.json, which tests/tools/make_class_table.py reads off transformers itself.
"""

import json
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files

from ..schema.stages import STAGES
from ..schema.token import make_token
from ..values import Json
from . import names, post_processor
from .tokenizer_json import TokenizerFile

# The generic class has no kind of its own, and is given this one's.
LIKE_GENERIC = "GPT2Tokenizer"


@cache
def blanks() -> Mapping[str, Json]:
    """By class."""
    table: Mapping[str, Json] = json.loads(files("tokenizer_editor_resources").joinpath("blanks.json").read_bytes())
    return {**table, "PreTrainedTokenizerFast": table[LIKE_GENERIC]}


def kind_of(class_name: str) -> str:
    model, pipeline = blanks()[class_name]["model"], blanks()[class_name]["pre_tokenizer"]
    if model["type"] != "BPE":
        return str(model["type"])
    return (
        "BPE with byte fallback" if model["byte_fallback"] else "byte-level " * ("ByteLevel" in str(pipeline)) + "BPE"
    )


def blank_tokenizer(class_name: str, special: Collection[str], unknown: str | None) -> TokenizerFile:
    """`special` are made added tokens. Learnt entries go where the class has “▁”, or else after all."""
    blank = blanks()[class_name]
    model = dict(blank["model"])
    order = [*blank["order"], *special, *(f"<0x{byte:02X}>" for byte in range(256) if model.get("byte_fallback"))]
    ids = {name: index for index, name in enumerate(dict.fromkeys(order))}
    if model["type"] == "Unigram":
        model |= {"unk_id": ids[unknown] if unknown else None, "vocab": [[name, 0.0] for name in ids]}
    else:
        model |= {"vocab": ids, **({"merges": []} if model["type"] == "BPE" else {})}
    stages: Json = {stage: blank[stage] for stage in STAGES}
    stages["post_processor"] = post_processor.map_references(blank["post_processor"], lambda name, _: (name, ids[name]))
    tokens = [make_token(i, name, {"special": True}).as_dict() for name, i in ids.items() if name in special]
    value: Json = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": tokens,
        **stages,
        "model": model,
    }
    return TokenizerFile.create(names.TOKENIZER, value)
