"""A tokenizer.json for a T5, Pegasus or XLM-R folder that has only a SentencePiece model.

Those classes compute the ids of sentinels and markers from a count, so renaming or adding one
would move the rest. With a tokenizer.json the ids are written down and stay put.
"""

import base64
from collections.abc import Sequence

from ..schema.token import AddedToken
from . import names, post_processor
from .sentencepiece_model import SentencePieceFile
from .tokenizer_json import TokenizerFile


def unigram_tokenizer(
    model: SentencePieceFile,
    vocabulary: Sequence[str],
    tokens: Sequence[AddedToken],
    bos: AddedToken | None,
    eos: AddedToken | None,
) -> TokenizerFile:
    proto = model.parse()
    scores = {piece.piece: piece.score for piece in proto.pieces}
    unknown = proto.pieces[proto.trainer_spec.unk_id].piece
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    character_map = base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode()
    normalizers = [
        *([{"type": "Precompiled", "precompiled_charsmap": character_map}] if character_map else []),
        {"type": "Strip", "strip_left": False, "strip_right": True},
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"},
    ]
    processor = post_processor.with_added(None, "end", eos) if eos else None
    if bos and eos:
        processor = {"type": "RobertaProcessing", "sep": [eos.content, eos.id], "cls": [bos.content, bos.id]}
        processor |= {"trim_offsets": False, "add_prefix_space": False}
    return TokenizerFile.create(
        names.TOKENIZER,
        {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [token.as_dict() for token in tokens],
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace]},
            "post_processor": processor,
            "decoder": metaspace,
            "model": {
                "type": "Unigram",
                "unk_id": vocabulary.index(unknown),
                "byte_fallback": False,
                "vocab": [[name, scores.get(name, -100.0 if name.startswith("<unk_") else 0.0)] for name in vocabulary],
            },
        },
    )
