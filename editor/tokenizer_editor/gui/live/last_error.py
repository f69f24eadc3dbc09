"""The last error, which a bug report needs long after its message has gone."""

import traceback
from datetime import datetime

from ...core.errors import CancelledError, EditorError

# A refusal must not displace a fault of the editor's own.
_latest: dict[str, str] = {}


def note(error: BaseException) -> None:
    """Only the text is kept, since a traceback would keep a closed document alive."""
    when = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
    if not isinstance(error, EditorError):
        _latest["Last unexpected error"] = f"{when}\n{''.join(traceback.format_exception(error))[-8000:].rstrip()}"
    elif not isinstance(error, CancelledError):
        _latest["Last error"] = f"{when} {type(error).__name__}: {str(error)[:2000]}"


def noted() -> dict[str, str]:
    return dict(_latest) or {"Last error": "none"}
