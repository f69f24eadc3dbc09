"""Which forms of tokenizer.json the installed tokenizers library knows."""

from __future__ import annotations

import json
from typing import Any

from .protocol import LibraryFormat

_MODULES = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pre_tokenizers",
    "model": "models",
    "post_processor": "processors",
    "decoder": "decoders",
}


def _reads(merges: list[Any], **stages: Any) -> bool:
    from tokenizers import Tokenizer

    model = {"type": "BPE", "vocab": {"a": 0, "aa": 1}, "merges": merges}
    try:
        Tokenizer.from_str(json.dumps({"model": model, **stages}))
    except BaseException:  # A Rust panic is not an Exception.
        return False
    return True


def library_format(stages: dict[str, Any]) -> LibraryFormat:
    """Each type that a file can name has a class of that name. `stages` are a file's own, without its model."""
    import tokenizers

    types = {
        stage: [name for name, value in vars(getattr(tokenizers, module)).items() if isinstance(value, type)]
        for stage, module in _MODULES.items()
    }
    read = [stage for stage, step in stages.items() if _reads([], **{stage: step})]
    return LibraryFormat(str(tokenizers.__version__), types, read, _reads([["a", "a"]]))
