"""Loading what ships beside the tokenizer, as far as that goes without torch."""

from __future__ import annotations

import re
from typing import Any

from .protocol import PROCESSOR, ModelPart

_OPTIONS = {"local_files_only": True}
_NEEDS = "it needs"
_BACKEND = re.compile(r"requires the (\w+) library|No module named '(\w+)|(torchvision|PyTorch|torch)\b", re.IGNORECASE)


def _load(name: str, folder: str) -> Any:
    if name == "config.json":
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(folder, trust_remote_code=False, **_OPTIONS)
    if name == "generation_config.json":
        from transformers import GenerationConfig

        return GenerationConfig.from_pretrained(folder, **_OPTIONS)
    from transformers import AutoProcessor
    from transformers.processing_utils import ProcessorMixin

    # Its settings and templates can be read even where its class cannot be built.
    ProcessorMixin.get_processor_dict(folder, **_OPTIONS)
    return AutoProcessor.from_pretrained(folder, trust_remote_code=False, **_OPTIONS)


def _why_untried(error: Exception) -> str | None:
    """What this environment lacks, if the error is about that and not about the folder."""
    text = str(error)
    if "trust_remote_code" in text:
        return f"{_NEEDS} the folder's own code"
    if "does not recognize this architecture" in text or text.startswith("Unrecognized model in"):
        return "transformers does not know this model type"
    lacks = isinstance(error, (ImportError, NameError)) or re.search("Could not (?:find|import|load any)", text)
    if lacks or "optional dependencies" in text:
        match = _BACKEND.search(f"{text} {error.__cause__}")
        return f"{_NEEDS} {next(filter(None, match.groups())) if match else 'a package that is not installed'}"
    return None


def _token_ids(processor: Any) -> dict[str, int]:
    keys = (f"{kind}_token_id" for kind in ("image", "video", "audio"))
    return {key: value for key in keys if type(value := getattr(processor, key, None)) is int}


def load_part(name: str, folder: str) -> ModelPart:
    try:
        loaded = _load(name, folder)
    except MemoryError:
        raise
    except Exception as error:
        if cause := _why_untried(error):
            return ModelPart(name, "skipped", cause)
        text = " ".join(str(error).replace(folder, "the folder").split())
        return ModelPart(name, "failed", f"{type(error).__name__}: {text[:400]}")
    if name != PROCESSOR:
        return ModelPart(name, "loaded")
    if not hasattr(loaded, "get_processor_dict"):  # AutoProcessor falls back on the tokenizer alone.
        return ModelPart(name, "skipped", "no file names a processor class that transformers has")
    return ModelPart(name, "loaded", class_name=type(loaded).__name__, token_ids=_token_ids(loaded))


def fault_in(name: str, folder: str) -> str | None:
    """Why it does not load, unless it stops only for what this environment lacks."""
    part = load_part(name, folder)
    return None if part.outcome == "loaded" or part.cause.startswith(_NEEDS) else part.cause
