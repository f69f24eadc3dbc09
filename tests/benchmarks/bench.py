"""Running and reporting one measurement."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tokenizer_editor
from tests.real.folders import download

MODEL = "FacebookAI/xlm-roberta-base"
LOAD = "import sys; from transformers import AutoTokenizer as A; t = A.from_pretrained(sys.argv[1])"
# A child's peak memory starts at its parent's, so a small process stands between.
LARGEST_PROCESS = (
    "import resource as r, subprocess, sys; status = subprocess.call(sys.argv[1:]); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)
FROM_STR = (
    "import sys, time, tokenizers; s = open(sys.argv[1] + '/tokenizer.json').read(); "
    "t = time.perf_counter(); k = tokenizers.Tokenizer.from_str(s); print(time.perf_counter() - t)"
)


class Bench:
    def __init__(self, scratch, runs):
        # As pip does for the peers on installing them; a checkout may be run without ever keeping its bytecode.
        compileall.compile_dir(Path(tokenizer_editor.__file__).parent, quiet=1)
        self.scratch, self.runs = scratch, runs
        self.folder = download(MODEL, scratch / "model")
        self.environment = os.environ | {
            "TOKENIZER_EDITOR_HOME": str(scratch / "home"),
            "HF_HUB_OFFLINE": "1",
            # For the window's driver, since the jobs run in folders of their own.
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        self.environment.setdefault("QT_QPA_PLATFORM", "xcb" if "DISPLAY" in os.environ else "offscreen")

    def in_turn(self, *measures):
        """Each one's results. A machine's speed drifts, so a peer is measured next to what it is compared with."""
        return list(zip(*([measure() for measure in measures] for _ in range(self.runs)), strict=True))

    def run(self, *words, statuses=(0,)):
        """Seconds, peak MiB and output of a whole Python process, which must end with one of `statuses`."""
        for leftover in ("out", "home"):
            shutil.rmtree(self.scratch / leftover, ignore_errors=True)
        started = time.perf_counter()
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                [sys.executable, *map(str, words)], stdout=subprocess.PIPE, stderr=log, env=self.environment
            )
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            log.seek(0)
            said = log.read().decode()
            assert os.waitstatus_to_exitcode(status) in statuses and "Unexpected error" not in said, (words, said)
        return time.perf_counter() - started, usage.ru_maxrss / 1024, output

    def largest(self, *words, program=sys.executable, statuses=(0,)):
        """Seconds, and the peak MiB of the largest process."""
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        os.sync()
        seconds, _, output = self.run("-c", LARGEST_PROCESS, program, *words, statuses=statuses)
        return seconds, int(output.split()[-1]) / 1024

    def timer(self, *words):
        return lambda: self.run(*words)[0]

    def from_str(self):
        return float(self.run("-c", FROM_STR, self.folder)[2])

    def window(self, name, *arguments, folder=None):
        shutil.rmtree(copy := self.scratch / "copy", ignore_errors=True)
        shutil.copytree(folder or self.folder, copy, symlinks=True)
        started = time.time()
        return json.loads(self.run("-m", "tests.benchmarks.window", name, copy, *arguments)[2]) | {
            "started_at": started
        }


def report(what, value, unit, peer=None, most=None):
    verdict = (
        f"  {value / peer:.3f}x of {peer:.3f}, at most {most}x: {'met' if value <= most * peer else 'MISSED'}"
        if most
        else ""
    )
    print(f"{what:56}{value:9.3f} {unit}{verdict}", flush=True)
