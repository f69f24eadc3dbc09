"""Opening whatever an address names."""

from ..core.cancel import Cancel
from ..core.progress import Progress, quietly
from ..features.gguf.source import open_gguf
from ..storage.reading import Opened, read_address


def read_tokenizer(
    address: str, progress: Progress = quietly, cancel: Cancel | None = None, like: Opened | None = None
) -> Opened:
    """A GGUF, or any form that `read_address` takes, without its weights. Raises UnreadableError with the cause."""
    return open_gguf(address) or read_address(address, progress, cancel, like)


def open_address(
    address: str, progress: Progress = quietly, cancel: Cancel | None = None, like: Opened | None = None
) -> Opened:
    """The same, with what the headers of its weights say."""
    from ..features.weights.opening import with_weights  # A command that only reads has no need of all that.

    return with_weights(read_tokenizer(address, progress, cancel, like))
