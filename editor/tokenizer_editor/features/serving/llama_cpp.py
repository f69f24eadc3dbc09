"""The user's own llama.cpp: finding its converter and llama-tokenize, and running them."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from ...core.errors import CancelledError, LoaderError, LoaderUnavailableError
from ...core.paths import typed_path
from ...encoding.processes import NO_CONSOLE, command_for, find_program, kill
from ..gguf.header import STRING, Header, Value
from ..gguf.keys import MODEL, TOKENS

CONVERTER, TOKENIZE = "convert_hf_to_gguf.py", "llama-tokenize"
_PROGRAM_FOLDERS = ("", "bin", "build/bin", "build/bin/Release")
_SCRIPT_FOLDERS = ("", "source", "bin")
_VIRTUAL_ENVIRONMENTS = (".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts")
# On Windows, python3 only opens the Store.
_SYSTEM_PYTHON = "python" if sys.platform == "win32" else "python3"
_CONVERT_SECONDS, _TOKENIZE_SECONDS = 300, 60
_LOG_BYTES = 20_000
# The lines of a log that say why a program gave up.
_CAUSE = re.compile(r"^\w*(?:Error|Exception)\b.*|^ERROR:.*|error loading model.*|GGML_ASSERT.*|what\(\):.*", re.M)
# Such as a full disk. Only a missing file, which is number 2, can be the folder's doing.
_MACHINE_FAULT = re.compile(r"Error: \[Errno (?!2\])")
_LOG_PREFIX = re.compile(r"^ERROR:[\w.-]+:")

# Whether the answer is no longer wanted.
IsStopped = Callable[[], bool]


class _Ran(NamedTuple):
    status: int
    output: bytes
    log: str

    @property
    def cause(self) -> str:
        lines = [line.strip() for line in self.log.splitlines() if line.strip()]
        cause = (_CAUSE.findall(self.log) or lines or [f"it exited with status {self.status}"])[-1].strip()
        cause = _LOG_PREFIX.sub("", cause)
        # A bare assertion says nothing but its own line of code.
        code = next((line for line in reversed(lines) if line.startswith("assert ")), "")
        return (f"{cause}: {code}" if cause == "AssertionError" and code else cause)[:300].rstrip(".") + "."


def _run(
    words: Sequence[str | Path], seconds: int, is_stopped: IsStopped, text: str = "", extra: Mapping[str, str] = {}
) -> _Ran:
    name, deadline = Path(words[0]).name, time.monotonic() + seconds
    try:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            given.write(text.encode())
            given.seek(0)
            with subprocess.Popen(
                words, stdin=given, stdout=output, stderr=log, env={**os.environ, **extra}, creationflags=NO_CONSOLE
            ) as process:
                try:
                    while process.poll() is None:
                        if is_stopped():
                            raise CancelledError
                        if time.monotonic() > deadline:
                            raise LoaderUnavailableError(f"{name} was stopped after {seconds} seconds.")
                        time.sleep(0.01)
                finally:
                    kill(process)
            output.seek(0)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
            return _Ran(process.returncode, output.read(), log.read().decode(errors="replace"))
    except OSError as error:
        raise LoaderUnavailableError(f"{words[0]} could not be started: {error.strerror}.") from None


@dataclass(frozen=True)
class LlamaCpp:
    """A clone, a build or an unpacked release. A `LoaderError` is the tokenizer's doing, and no other error is."""

    folder: Path
    tokenize_program: str
    converter: Path | None
    python: str

    @classmethod
    def at(cls, folder: str, python: str | None = None) -> Self:
        """A virtual environment inside it was made for the converter, so that comes before `python`."""
        root = typed_path(folder).absolute()
        if not os.path.isdir(root):  # noqa: PTH112 (it raises on no path)
            raise LoaderUnavailableError(f"{root} is not a folder, so no llama.cpp can run from it.")
        if (program := find_program(TOKENIZE, (root / inner for inner in _PROGRAM_FOLDERS))) is None:
            raise LoaderUnavailableError(f"There is no {TOKENIZE} to run in {root}, or in its bin or build/bin.")
        converter = next(filter(Path.is_file, (root / inner / CONVERTER for inner in _SCRIPT_FOLDERS)), None)
        own = find_program("python", (root / inner for inner in _VIRTUAL_ENVIRONMENTS))
        return cls(root, program, converter, own or command_for(python or _SYSTEM_PYTHON))

    def _run_converter(self, words: Sequence[str | Path], scratch: Path, is_stopped: IsStopped) -> _Ran:
        if self.converter is None:
            raise LoaderUnavailableError(f"There is no {CONVERTER} in {self.folder}. It comes with llama.cpp's source.")
        # For some models it trusts remote code, so it gets neither the Hub nor the user's cache.
        caches = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "HF_MODULES_CACHE"), str(scratch / "cache"))
        offline = {**caches, "HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1"}
        return _run([self.python, self.converter, *words], _CONVERT_SECONDS, is_stopped, extra=offline)

    def _converter_outage(self, ran: _Ran) -> LoaderUnavailableError:
        return LoaderUnavailableError(
            f"{self.python} cannot run {CONVERTER}: {ran.cause} Name a Python that has llama.cpp's requirements "
            "as your training environment."
        )

    def require_converter(self, scratch: Path, is_stopped: IsStopped) -> None:
        if (ran := self._run_converter(["--help"], scratch, is_stopped)).status:
            raise self._converter_outage(ran)

    def convert(self, folder: Path, target: Path, is_stopped: IsStopped) -> None:
        """The vocabulary only."""
        ran = self._run_converter([folder, "--vocab-only", "--outfile", target], target.parent, is_stopped)
        if ran.status == 0 and target.is_file():
            return
        if _MACHINE_FAULT.search(ran.cause):
            raise LoaderUnavailableError(f"{CONVERTER} could not finish: {ran.cause}")
        if ran.status <= 0 or ran.cause.startswith(("ImportError", "ModuleNotFoundError", "MemoryError")):
            raise self._converter_outage(ran)
        self.require_converter(target.parent, is_stopped)
        raise LoaderError(f"{CONVERTER} fails: {ran.cause}")

    def _ids(self, gguf: Path, text: str, special: bool, is_stopped: IsStopped) -> list[int]:
        options = ["--stdin", "--ids", "--no-escape", *["--no-bos"] * (not special)]
        ran = _run([self.tokenize_program, "-m", gguf, *options], _TOKENIZE_SECONDS, is_stopped, text)
        if ran.status or not (found := re.search(rb"^\[(?:\d+(?:, \d+)*)?\]", ran.output, re.MULTILINE)):
            raise LoaderError(f"{TOKENIZE} fails: {ran.cause if ran.status else 'it gave no ids.'}")
        return list(json.loads(found[0]))

    def require_tokenize(self, scratch: Path, is_stopped: IsStopped) -> None:
        """A failure is a fact about a tokenizer only if the program takes a healthy one."""
        values = {
            "general.architecture": Value.of(STRING, b"llama"),
            MODEL: Value.of(STRING, b"llama"),
            TOKENS: Value.of_list(STRING, [name.encode() for name in ("<unk>", "<s>", "</s>", "<0x0A>", "▁", "a")]),
        }
        (healthy := scratch / "healthy.gguf").write_bytes(Header(values).to_bytes())
        try:
            self._ids(healthy, "a", False, is_stopped)
        except LoaderError as error:
            raise LoaderUnavailableError(f"Even on a healthy tokenizer, {error}") from None

    def ids(self, gguf: Path, text: str, special: bool, is_stopped: IsStopped) -> list[int]:
        try:
            return self._ids(gguf, text, special, is_stopped)
        except LoaderError:
            self.require_tokenize(gguf.parent, is_stopped)
            raise
