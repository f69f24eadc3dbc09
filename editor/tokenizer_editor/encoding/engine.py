"""A killable child process with a time and memory limit, and a pool that keeps warm ones.

This module imports nothing slow, so that a child can be starting while the parent parses files.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ..model.cancel import Cancel
from ..model.errors import LoaderError

MEMORY_BYTES = 4 << 30
_IMPORT_SECONDS = 180
_MOST_SPARES = 2
_HOLD_SECONDS = 0.05
# The worker is loaded by path under a name of its own: the user's Python does not have this package.
_BOOTSTRAP = """
import sys
sys.path[:] = filter(None, sys.path)
import importlib, importlib.util
spec = importlib.util.spec_from_file_location("tokenizer_editor_worker", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module(spec.name + ".serve").main()
"""
_ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
    "RUST_BACKTRACE": "0",
    "USE_TORCH": "0",
    "USE_TF": "0",
    "USE_FLAX": "0",
}
# Linux kills a child when the thread that started it ends, so one lasting thread starts them all.
_STARTER = ThreadPoolExecutor(1, "engine-starter")
# Starting a thread for each request would cost a keystroke several turns of the scheduler.
_WATCHERS = ThreadPoolExecutor(64, "engine-watcher")


class EngineDiedError(LoaderError):
    """The child is gone, and whatever it had loaded."""


class Engine:
    def __init__(self, python: str | None = None, warm: bool = False) -> None:
        self.python = python
        self.is_warm = warm
        self._operation = ""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        worker = Path(__file__).with_name("worker") / "__init__.py"
        executable = (
            str(Path(python).expanduser().absolute()) if python and os.sep in python else python or sys.executable
        )
        try:
            self._process = _STARTER.submit(
                subprocess.Popen,
                [executable, "-c", _BOOTSTRAP, str(worker), str(MEMORY_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=worker.parent,
                env=os.environ | _ENVIRONMENT,
                # If the parent dies while a child is held, the system hangs up the child's orphaned group.
                process_group=0,
            ).result()
        except OSError as error:
            self._log.close()
            raise LoaderError(f"{executable} could not be started: {error.strerror}.") from None
        if warm:
            self.tell("warm")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    @property
    def is_loading(self) -> bool:
        return self.is_busy and self._operation in ("version", "load")

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def tell(self, operation: str) -> None:
        """Send an operation that has no reply."""
        with self._lock:
            self._send(operation, {}, _IMPORT_SECONDS)

    def ask(self, operation: str, arguments: dict[str, Any], seconds: float, cancel: Cancel | None = None) -> Any:
        with self._lock:
            answered = threading.Event()
            deadline = time.monotonic() + seconds
            _WATCHERS.submit(self._watch, answered, deadline, cancel)
            try:
                self._send(operation, arguments, seconds)
                line = self._receive()
            finally:
                answered.set()
            if not line.endswith(b"\n"):
                self._process.kill()
                self._process.wait()
                if cancel:
                    cancel.check()
                late = time.monotonic() >= deadline
                raise EngineDiedError(
                    f"The loader was stopped after {seconds:g} seconds." if late else self._last_words()
                )
        try:
            reply = json.loads(line)
        except ValueError:
            self._process.kill()
            raise EngineDiedError(f"{self.python} did not answer as a Python interpreter would.") from None
        if "error" in reply:
            kind = {"PanicException": "The loader panicked", "MemoryError": "The loader ran out of memory"}
            prefix = kind.get(reply["type"], reply["type"])
            raise LoaderError(reply["error"] if prefix == "Exception" else f"{prefix}: {reply['error']}".rstrip(": "))
        return reply["result"]

    def version(self, kind: str, cancel: Cancel | None) -> str:
        return str(self.ask("version", {"kind": kind}, _IMPORT_SECONDS, cancel))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._lock:
            for stream in (self._process.stdin, self._process.stdout, self._log):
                with suppress(OSError):
                    assert stream
                    stream.close()

    def _send(self, operation: str, arguments: dict[str, Any], seconds: float) -> None:
        assert self._process.stdin
        self._operation = operation
        with suppress(OSError, ValueError):  # A dead child shows as a missing reply.
            self._process.stdin.write(json.dumps([operation, arguments, seconds]).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> bytes:
        assert self._process.stdout
        return b"" if self._process.stdout.closed else self._process.stdout.readline()

    def _watch(self, answered: threading.Event, deadline: float, cancel: Cancel | None) -> None:
        while not answered.wait(0.05):
            if time.monotonic() >= deadline or (cancel and cancel.is_set()):
                self._process.kill()
                return

    def _last_words(self) -> str:
        log = ""
        if not self._log.closed:
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
            log = self._log.read().decode(errors="replace").strip()
        if "memory allocation of" in log or "MemoryError" in log:
            return f"The loader aborted: it asked for more than its {MEMORY_BYTES >> 30} GB of memory."
        if (code := self._process.returncode) < 0:
            return f"The loader crashed ({signal.strsignal(-code) or code})."
        return f"The loader exited with status {code}. {log.rpartition(chr(10))[2][:300]}".strip()


class Pool:
    """Children are used again: a `warm` one has spent seconds importing transformers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holding = threading.Lock()
        self._idle: list[Engine] = []
        self._taken: set[Engine] = set()
        self._closed = False

    def _spares(self, python: str | None, warm: bool) -> list[Engine]:
        return [engine for engine in self._idle if (engine.python, engine.is_warm) == (python, warm)]

    def give_way(self) -> None:
        """Hold the children that are importing, loading or unloading for a moment, so that the window has the cores.

        A lower priority could not be taken back, and would starve them on a machine that is busy training.
        """
        if sys.platform == "win32" or not self._holding.acquire(blocking=False):
            return
        held = [*self._idle, *(engine for engine in list(self._taken) if engine.is_loading)]
        for engine in held:
            engine.send_signal(signal.SIGSTOP)

        def let_go() -> None:
            time.sleep(_HOLD_SECONDS)
            for engine in held:
                engine.send_signal(signal.SIGCONT)
            self._holding.release()

        _WATCHERS.submit(let_go)

    def warm_up(self, python: str | None = None) -> None:
        with self._lock:
            if not self._closed and not self._spares(python, warm=True):
                self._idle.append(Engine(python, warm=True))

    def take(self, python: str | None = None, warm: bool = True) -> Engine:
        with self._lock:
            if self._closed:
                raise LoaderError("The editor is closing.")
            for dead in [engine for engine in self._idle if not engine.is_alive]:
                self._idle.remove(dead)
                dead.close()
            engine = next(iter(self._spares(python, warm)), None)
            if engine:
                self._idle.remove(engine)
            else:
                engine = Engine(python, warm)
            self._taken.add(engine)
            return engine

    def give_back(self, engine: Engine) -> None:
        with self._lock:
            self._taken.discard(engine)
            has_room = len(self._spares(engine.python, engine.is_warm)) < _MOST_SPARES and not self._closed
            if has_room and engine.is_alive and not engine.is_busy:
                engine.tell("unload")
                self._idle.append(engine)
                return
        engine.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            engines, self._idle, self._taken = [*self._idle, *self._taken], [], set()
        for engine in engines:
            engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
