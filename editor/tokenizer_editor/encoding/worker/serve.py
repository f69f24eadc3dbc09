"""The child's loop: one JSON request a line in, one JSON reply a line out."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import json
import os
import signal
import sys

from .protocol import Failure
from .session import Session

_PR_SET_PDEATHSIG = 1
# SEM_FAILCRITICALERRORS and SEM_NOGPFAULTERRORBOX. A crashed child would otherwise wait for a click.
_NO_CRASH_DIALOG = 0x1 | 0x2
_UNANSWERED = ("warm", "unload")


def _confine(memory_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_CRASH_DIALOG)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # Elsewhere the parent watches the memory.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def main() -> None:
    _confine(int(sys.argv[2]))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print; that must not reach the replies.
    session = Session()
    for line in sys.stdin.buffer:
        operation, arguments, seconds = json.loads(line)
        # This watchdog needs no interpreter lock, so it ends an orphan that is stuck in native code.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        try:
            reply = {"result": getattr(session, operation)(**arguments)}
        except BaseException as error:  # A Rust panic is not an Exception.
            reply = {"failure": Failure(type(error).__name__, str(error)[:600])}
        if operation not in _UNANSWERED:
            replies.write(json.dumps(reply, default=vars).encode() + b"\n")
            replies.flush()
        session.catch_up()
        faulthandler.cancel_dump_traceback_later()
    os._exit(0)
