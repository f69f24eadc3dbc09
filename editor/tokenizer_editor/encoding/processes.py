"""What differs between systems in starting a child process, limiting its memory and killing it."""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ..core.paths import typed_path

if TYPE_CHECKING:
    import psutil

# macOS rejects RLIMIT_DATA or ignores it, and Windows has none.
SYSTEM_LIMITS_MEMORY = sys.platform == "linux"
# Started from a window, a console program would open a console of its own. This also keeps Ctrl+C from it.
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def find_program(name: str, folders: Iterable[Path | str]) -> str | None:
    """On Windows, shutil.which looks in the current folder first, and that may be a model's."""
    endings = (".exe", ".bat", ".cmd", "") if sys.platform == "win32" else ("",)
    paths = (Path(folder, name + ending) for folder in folders if Path(folder).is_absolute() for ending in endings)
    return next((str(path) for path in paths if os.access(path, os.X_OK) and not path.is_dir()), None)


def command_for(python: str) -> str:
    """A path that holds in whichever folder the program runs. Windows would take a bare name for our own Python."""
    if PurePath(python).name == python:
        return find_program(python, os.get_exec_path()) or python
    return str(typed_path(python).absolute())


def kill(process: "subprocess.Popen[bytes]") -> None:
    """On Windows, a launcher's real Python or a console host would live on, and keep the process's pipes open."""
    if sys.platform == "win32" and process.poll() is None:
        import psutil

        with suppress(psutil.Error, OSError):  # It has just ended.
            (parent := psutil.Process(process.pid)).suspend()
            for child in parent.children(recursive=True):
                with suppress(psutil.Error, OSError):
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

        with suppress(psutil.Error, OSError):  # It has just ended.
            sizes = [process.memory_info() for process in self._processes]
            # On Windows, vms is what the process has committed, which includes what has been paged out.
            return sum(max(size.rss, size.vms * (sys.platform == "win32")) for size in sizes) > limit
        return False
