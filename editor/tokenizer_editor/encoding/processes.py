"""What differs between systems in starting a child process, limiting its memory and killing it."""

import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING

from ..model.paths import typed_path

if TYPE_CHECKING:
    import psutil

# macOS rejects RLIMIT_DATA or ignores it, and Windows has none.
SYSTEM_LIMITS_MEMORY = sys.platform == "linux"
# Started from a window, a console program would open a console of its own. This also keeps Ctrl+C from it.
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def command_for(python: str) -> str:
    """A path must hold in whichever folder the program runs. A bare name is left for PATH to find."""
    return python if PurePath(python).name == python else str(typed_path(python).absolute())


def kill(process: "subprocess.Popen[bytes]") -> None:
    """On Windows, a launcher's real Python or a console host would live on, and keep the process's pipes open."""
    if sys.platform == "win32" and process.poll() is None:
        import psutil

        with suppress(psutil.Error):  # It has just ended.
            (parent := psutil.Process(process.pid)).suspend()
            for child in parent.children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    process.kill()


class MemoryGauge:
    """It counts the process's own children too: on Windows, a virtual environment's python only starts the real one."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    @cached_property
    def _processes(self) -> "list[psutil.Process]":
        import psutil

        process = psutil.Process(self._pid)
        return [process, *process.children(recursive=True)]

    def exceeds(self, limit: int) -> bool:
        import psutil

        with suppress(psutil.Error):  # It has just ended.
            return sum(process.memory_info().rss for process in self._processes) > limit
        return False
