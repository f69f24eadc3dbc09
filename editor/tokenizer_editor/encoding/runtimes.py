"""The programs that load a tokenizer, and which of them a folder gets."""

from dataclasses import dataclass, replace
from typing import Literal

from ..core.snapshot.snapshot import Snapshot


@dataclass(frozen=True)
class Runtime:
    """`key` names it across loads, and `kind` tells the child what to load with."""

    key: str
    kind: Literal["transformers", "tokenizers", "added", "llama.cpp"]
    # What it is called, where that is not its library and version.
    label: str | None = None
    python: str | None = None
    # It reads the folder itself, so that its answers prove something.
    is_real: bool = True
    # It reads tokenizer.json alone, and follows it to the letter.
    reads_as_written: bool = False


TRANSFORMERS = Runtime("transformers", "transformers")
TOKENIZERS = Runtime("tokenizers", "tokenizers", reads_as_written=True)
USERS_PYTHON = Runtime("environment", "transformers")
LLAMA_CPP = Runtime("llama.cpp", "llama.cpp", "llama.cpp")
ADDED_ONLY = "added tokens only"


def added_tokens_only(reason: str) -> Runtime:
    return Runtime("added", "added", f"{ADDED_ONLY} ({reason})", is_real=False)


def runtimes_for(snapshot: Snapshot, python: str | None) -> list[Runtime]:
    """The first is the one that the preview shows, and renders templates. The user's llama.cpp comes on top."""
    if not snapshot.can("pipeline"):  # transformers reads a GGUF too, but does not tokenize it as llama.cpp does.
        return [added_tokens_only(f"no {snapshot.own_runtime}")]
    if snapshot.vocabulary is None:  # transformers 5 would "load" a made-up one, which proves nothing.
        return [added_tokens_only("no vocabulary")]
    return [
        TRANSFORMERS,
        *([TOKENIZERS] if snapshot.tokenizer else []),
        *([replace(USERS_PYTHON, python=python)] if python else []),
    ]
