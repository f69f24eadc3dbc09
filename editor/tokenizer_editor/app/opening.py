"""Opening whatever an address names."""

from dataclasses import replace

from ..core.cancel import Cancel
from ..core.progress import Progress, quietly
from ..features.gguf.source import open_gguf
from ..storage.base_model import with_base_named, with_tokenizer
from ..storage.reading import Opened, read_address


def read_tokenizer(
    address: str,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
    like: Opened | None = None,
    part: str | None = None,
    base: str | None = None,
) -> Opened:
    """A GGUF, or any form that `read_address` takes, without its weights. Raises UnreadableError with the cause.

    `part` picks one of a model's tokenizers, and `base` is the address of an adapter's base model.
    """
    opened = (None if part else open_gguf(address)) or read_address(address, progress, cancel, like, part)
    if base is not None:
        opened = replace(opened, source=with_base_named(opened.source, opened.snapshot, base))
    return with_tokenizer(opened, progress, cancel)


def open_address(
    address: str,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
    like: Opened | None = None,
    part: str | None = None,
    base: str | None = None,
) -> Opened:
    """The same, with what the headers of its weights say."""
    from ..features.weights.opening import with_weights  # A command that only reads has no need of all that.

    return with_weights(read_tokenizer(address, progress, cancel, like, part, base), progress, cancel)
