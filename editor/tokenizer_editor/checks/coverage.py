"""Saying exactly which of a model's parts were loaded beside its tokenizer."""

from dataclasses import dataclass, field

from ..core.formats import names
from ..core.snapshot.processor import has_own_code, processor_class
from ..encoding.loaders import Loaders
from ..encoding.worker.protocol import PROCESSOR

_NEED_TORCH = {names.ADAPTER_CONFIG: "peft", **dict.fromkeys(names.SENTENCE_CONFIGS, "sentence-transformers")}


@dataclass(frozen=True)
class Coverage:
    """`not_loaded` gives the reason for each. `ids` were all compared, if base entries came or went."""

    loaded: list[str] = field(default_factory=list)
    not_loaded: dict[str, str] = field(default_factory=dict)
    ids: int = 0

    def as_dict(self) -> dict[str, object]:
        return {"loaded": self.loaded, "not_loaded": self.not_loaded}

    @property
    def sentences(self) -> list[str]:
        """None for a folder that holds a tokenizer alone."""
        if self.loaded in ([], ["the tokenizer"]) and not self.not_loaded:
            return []
        return self._sentences("the weights")

    @property
    def sentences_without_weights(self) -> list[str]:
        """For a save that speaks of the weights itself."""
        return self._sentences()

    def _sentences(self, *also_missed: str) -> list[str]:
        *first, last = self.loaded or [""]
        loaded = [f"Loaded {', '.join(first)}{' and ' * bool(first)}{last}."] if last else []
        missed = [*(f"{name} ({why})" for name, why in self.not_loaded.items()), *also_missed]
        return [*loaded, f"Not loaded: {', '.join(missed)}."] if missed else loaded


def coverage_of(loaders: Loaders) -> Coverage:
    """A part counts as loaded if some runtime loaded it and none failed on it."""
    found = Coverage(["the tokenizer"] if loaders.real else [])
    processor = processor_class(loaders.snapshot)
    for tries in zip(*(loader.model_parts for loader in loaders.with_transformers), strict=True):
        name = processor[0] if tries[0].name == PROCESSOR and processor else tries[0].name
        outcomes = {part.outcome for part in tries}
        if "failed" not in outcomes and "loaded" in outcomes:
            found.loaded.append(next((part.class_name for part in tries if part.class_name), name))
            if tries[0].name == PROCESSOR and has_own_code(loaders.snapshot):
                found.not_loaded["the folder's own processor code"] = "it is never run"
        else:
            found.not_loaded[name] = "it fails" if "failed" in outcomes else tries[0].cause
    found.not_loaded.update(
        {n: f"it needs {reader}" for n, reader in _NEED_TORCH.items() if n in loaders.snapshot.files}
    )
    if loaders.server and loaders.snapshot.templates:
        found.not_loaded[f"the chat template in {loaders.server.label}"] = (
            "its server may reject one that transformers renders"
        )
    return found
