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


class EngineDiedError(LoaderError):
    """The child is gone, and whatever it had loaded."""


class Engine:
    def __init__(self, python: str | None = None, warm: bool = False) -> None:
        self.python = python
        self.is_warm = warm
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

    def tell(self, operation: str) -> None:
        """Send an operation that has no reply."""
        with self._lock:
            self._send(operation, {}, _IMPORT_SECONDS)

    def ask(self, operation: str, arguments: dict[str, Any], seconds: float, cancel: Cancel | None = None) -> Any:
        with self._lock:
            answered = threading.Event()
            deadline = time.monotonic() + seconds
            threading.Thread(target=self._watch, args=(answered, deadline, cancel), daemon=True).start()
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
    """Importing transformers takes seconds, so children that have done it are used again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Engine] = []
        self._taken: set[Engine] = set()
        self._closed = False

    def warm_up(self, python: str | None = None) -> None:
        with self._lock:
            if not self._closed and not any(engine.python == python for engine in self._idle):
                self._idle.append(Engine(python, warm=True))

    def take(self, python: str | None = None, warm: bool = True) -> Engine:
        with self._lock:
            if self._closed:
                raise LoaderError("The editor is closing.")
            for dead in [engine for engine in self._idle if not engine.is_alive]:
                self._idle.remove(dead)
                dead.close()
            engine = next((e for e in self._idle if warm and e.python == python), None)
            if engine:
                self._idle.remove(engine)
            else:
                engine = Engine(python, warm)
            self._taken.add(engine)
            return engine

    def give_back(self, engine: Engine) -> None:
        with self._lock:
            self._taken.discard(engine)
            spare = sum(other.python == engine.python for other in self._idle)
            if engine.is_warm and engine.is_alive and not engine.is_busy and spare < 2 and not self._closed:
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
