"""A killable child process with a time and memory limit.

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
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from ..core.cancel import Cancel
from ..core.errors import EditorError, LoaderError, LoaderUnavailableError
from .processes import NO_CONSOLE, SYSTEM_LIMITS_MEMORY, MemoryGauge, command_for, kill
from .threads import ThreadPool, limit_text

T = TypeVar("T")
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
# A load touches hundreds of megabytes once, and with glibc's huge pages it takes a fifth less time.
_UNLESS_SET = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# The signals by which a program ends itself. Any other came from outside.
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP")
_OUT_OF_MEMORY = ("memory allocation of", "MemoryError", "unable to start watchdog thread")
# Linux kills a child when the thread that started it ends, so one lasting thread starts them all. A fork has none of
# its parent's threads, so they are kept by process id.
_starters: dict[int, ThreadPool] = {}


class ChildDiedError(LoaderError):
    """It crashed or ran out of time, and whatever it had loaded is gone."""


class Child:
    """A `warm` one starts by importing transformers."""

    def __init__(self, python: str | None = None, warm: bool = False) -> None:
        self.python = python
        self.is_warm = warm
        self._owner = os.getpid()
        self._owes_reply = self._is_too_large = False
        self._lock = threading.Lock()
        # Starting a thread for each request would cost a keystroke several turns of the scheduler.
        self._watcher = ThreadPool(1, "child-watcher")
        worker = Path(__file__).with_name("worker") / "__init__.py"
        executable = command_for(python) if python else sys.executable
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise LoaderUnavailableError(f"The temporary folder cannot be written to: {error.strerror}.") from None
        starter = _starters.setdefault(self._owner, ThreadPool(1, "child-starter"))
        try:
            self._process = starter.submit(
                subprocess.Popen,
                [executable, "-c", _BOOTSTRAP, str(worker), str(MEMORY_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=worker.parent,
                env=_UNLESS_SET | os.environ | _ENVIRONMENT,
                process_group=0,  # Ctrl+C is for the parent to deal with.
                creationflags=NO_CONSOLE,
            ).result()
        except LoaderUnavailableError:
            self._log.close()
            raise
        except OSError as error:
            self._log.close()
            raise LoaderUnavailableError(f"{executable} could not be started: {error.strerror}.") from None
        if warm:
            self.tell("warm")

    @property
    def is_usable(self) -> bool:
        """After an interrupted request it is not: its next line would answer that one."""
        is_out_of_step = self._owes_reply and not self.is_busy
        return self._owner == os.getpid() and not is_out_of_step and self._process.poll() is None

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    def tell(self, operation: str) -> None:
        """Send an operation that has no reply."""
        with self._lock:
            self._send(operation, {}, _IMPORT_SECONDS)

    def ask(
        self, reply: type[T], operation: str, arguments: dict[str, Any], seconds: float, cancel: Cancel | None
    ) -> T:
        with self._lock:
            answered, deadline = threading.Event(), time.monotonic() + seconds
            # The answer or the watcher takes it, never both: a late kill would hit the next request.
            outcome = threading.Lock()
            self._owes_reply = True
            try:
                if self._process.returncode is None:  # A closed child has no watcher left.
                    self._watcher.submit(self._watch, answered, outcome, deadline, cancel)
                self._send(operation, arguments, seconds)
                line = self._receive()
            except BaseException:
                kill(self._process)
                raise
            finally:
                answered.set()
            if not (outcome.acquire(blocking=False) and line.endswith(b"\n")):
                kill(self._process)
                self._process.wait()
                if cancel:
                    cancel.check()
                if time.monotonic() >= deadline:
                    raise ChildDiedError(f"The loader was stopped after {seconds:g} seconds.")
                raise self._cause_of_death()
            self._owes_reply = False
        return self._read(reply, line)

    def _read(self, reply: type[T], line: bytes) -> T:
        from .worker.protocol import Failure

        try:
            answer = json.loads(line)
            if "failure" not in answer:
                return cast(T, _validator(cast(Hashable, reply))(answer["result"]))
            failure: Failure = _validator(Failure)(answer["failure"])
        except (ValueError, KeyError, TypeError):
            kill(self._process)
            self._owes_reply = True
            raise LoaderUnavailableError(f"{self.python or sys.executable} did not answer as a loader would.") from None
        if failure.kind == "MemoryError":
            raise _crash("The loader ran out of memory.")
        prefix = {"PanicException": "The loader panicked: ", "Exception": ""}.get(failure.kind, f"{failure.kind}: ")
        raise LoaderError((prefix + failure.message).rstrip(": "))

    def version(self, kind: str, cancel: Cancel | None) -> str:
        """Import a library. No folder is involved, so any failure is the environment's."""
        try:
            return self.ask(str, "version", {"kind": kind}, _IMPORT_SECONDS, cancel)
        except (LoaderError, LoaderUnavailableError) as error:
            raise LoaderUnavailableError(f"{self.python or sys.executable} cannot run {kind}: {error}") from None

    def close(self) -> None:
        if self._owner != os.getpid():
            return
        kill(self._process)
        self._process.wait()
        with self._lock:
            self._watcher.shutdown(wait=False)
            for stream in (self._process.stdin, self._process.stdout, self._log):
                with suppress(OSError):
                    assert stream
                    stream.close()

    def _send(self, operation: str, arguments: dict[str, Any], seconds: float) -> None:
        assert self._process.stdin
        request = json.dumps([operation, arguments, seconds], default=str)  # A dataset may hold dates.
        with suppress(OSError, ValueError):  # A dead child shows as a missing reply.
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> bytes:
        assert self._process.stdout
        return b"" if self._process.stdout.closed else self._process.stdout.readline()

    def _watch(
        self, answered: threading.Event, outcome: threading.Lock, deadline: float, cancel: Cancel | None
    ) -> None:
        memory = MemoryGauge(self._process.pid)
        while not answered.wait(0.05):
            self._is_too_large = not SYSTEM_LIMITS_MEMORY and memory.exceeds(MEMORY_BYTES)
            if self._is_too_large or time.monotonic() >= deadline or (cancel and cancel.is_set()):
                if outcome.acquire(blocking=False):
                    kill(self._process)
                return

    def _cause_of_death(self) -> EditorError:
        log = ""
        if not self._log.closed:
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
            log = self._log.read().decode(errors="replace").strip()
        if self._is_too_large or any(sign in log for sign in _OUT_OF_MEMORY):
            return _crash("The loader aborted: it asked for more memory than it may have.")
        code = self._process.returncode
        if any(-code == getattr(signal, name, None) for name in _CRASHES):
            return _crash(f"The loader crashed ({signal.strsignal(-code)}).")
        if code < 0:
            return LoaderUnavailableError(f"The loader was killed from outside ({signal.strsignal(-code) or code}).")
        exited = f"The loader exited with status {code}. {log.rpartition(chr(10))[2][:300]}".strip()
        # Windows gives a crash as a status with its top bits set.
        return _crash(f"The loader crashed ({code:#x}).") if code >= 0xC0000000 else LoaderUnavailableError(exited)


def _crash(message: str) -> EditorError:
    """It is the folder's doing only if the child had all the memory that it is meant to have."""
    if sys.platform != "win32":
        import resource

        for limit, _ in map(resource.getrlimit, (resource.RLIMIT_DATA, resource.RLIMIT_AS)):
            if 0 <= limit < MEMORY_BYTES:
                return LoaderUnavailableError(f"{message} {limit_text(limit)}")
    return ChildDiedError(message)


@cache
def _validator(reply: Any) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(reply).validate_python
