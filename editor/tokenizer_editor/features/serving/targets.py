"""The runtimes that a model can be served by, whose rules are run only on request."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...core.errors import RefusedError

LLAMA_CPP, OLLAMA, VLLM, TRANSFORMERS_JS = "llama.cpp", "ollama", "vllm", "transformers.js"
TITLES = {LLAMA_CPP: "llama.cpp", OLLAMA: "Ollama", VLLM: "vLLM", TRANSFORMERS_JS: "transformers.js"}
MEASURED_ON_LLAMA_CPP = "Measured on llama.cpp b9222."
MEASURED_ON_ITS_CONVERTER = "Measured on llama.cpp b9222, with the converter of commit f5e6915."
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


@dataclass(frozen=True)
class Serving:
    """Where the model will run, and the folder of the user's own llama.cpp."""

    targets: tuple[str, ...] = ()
    llama_cpp: str | None = None


NOWHERE = Serving()
