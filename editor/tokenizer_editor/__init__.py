"""Edit Hugging Face tokenizer files. `__all__` is the public Python surface; see docs/public.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "AddedToken",
    "Chat",
    "Editor",
    "EditorError",
    "Encoding",
    "FolderResult",
    "NotAppliedError",
    "Problem",
    "RefusedError",
    "UnreadableError",
    "Use",
    "apply",
    "new",
    "open",
]

if TYPE_CHECKING:
    from .app.api import *
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that a command can start its child process before anything slow.
        if name in __all__:
            return getattr(import_module(".app.api", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
