"""Exit statuses."""

from ..core.errors import CancelledError, EditorError, RefusedError

DONE, FOUND_OR_REFUSED, UNUSABLE, INTERRUPTED = 0, 1, 2, 130


def status_for(error: EditorError) -> int:
    if isinstance(error, CancelledError):
        return INTERRUPTED
    return FOUND_OR_REFUSED if isinstance(error, RefusedError) else UNUSABLE
