"""The runtimes that a model can be served by, whose rules are run only on request."""

import re
from collections.abc import Iterable

from ...core.errors import RefusedError

LLAMA_CPP, OLLAMA, VLLM, TRANSFORMERS_JS = "llama.cpp", "ollama", "vllm", "transformers.js"
TITLES = {LLAMA_CPP: "llama.cpp", OLLAMA: "Ollama", VLLM: "vLLM", TRANSFORMERS_JS: "transformers.js"}
TARGET_HELP = f"add the rules for {', '.join(TITLES)}; repeatable"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def target_named(name: object) -> str:
    """Case and punctuation do not matter."""
    for target in TITLES:
        if isinstance(name, str) and _letters(name) == _letters(target):
            return target
    raise RefusedError(f"“{name}” is not a target. Use {', '.join(TITLES)}.")


def targets_named(names: Iterable[object]) -> tuple[str, ...]:
    """Each once, in their usual order."""
    return tuple(filter({*map(target_named, names)}.__contains__, TITLES))
