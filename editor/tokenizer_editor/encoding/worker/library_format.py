"""Which forms of tokenizer.json the installed tokenizers library knows."""

from __future__ import annotations

import json

from .protocol import LibraryFormat

_MODULES = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pre_tokenizers",
    "model": "models",
    "post_processor": "processors",
    "decoder": "decoders",
}


def _reads_merges_as_pairs() -> bool:
    from tokenizers import Tokenizer

    model = {"type": "BPE", "vocab": {"a": 0, "aa": 1}, "merges": [["a", "a"]]}
    try:
        Tokenizer.from_str(json.dumps({"model": model}))
    except Exception:
        return False
    return True


def library_format() -> LibraryFormat:
    """Each type that a file can name has a class of that name."""
    import tokenizers

    types = {
        stage: [name for name, value in vars(getattr(tokenizers, module)).items() if isinstance(value, type)]
        for stage, module in _MODULES.items()
    }
    return LibraryFormat(str(tokenizers.__version__), types, _reads_merges_as_pairs())
