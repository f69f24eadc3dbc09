"""Times the editor and its peers in turn: python -m tests.benchmarks [PART...]

The parts are commands, window, scaling and endurance. It needs Linux, and skeletoken for that peer.
"""

import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.window import stolen_seconds
from tests.real.folders import download

RUNS = 3
LOAD = "import sys; from transformers import AutoTokenizer as A; t = A.from_pretrained(sys.argv[1])"
EDIT = LOAD + (
    "; t.add_tokens([f'<t{n}>' for n in range(int(sys.argv[2]))]); "
    "t.save_pretrained(sys.argv[3]); A.from_pretrained(sys.argv[3])"
)
FROM_STR = (
    "import sys, time, tokenizers; s = open(sys.argv[1] + '/tokenizer.json').read(); "
    "t = time.perf_counter(); k = tokenizers.Tokenizer.from_str(s); print(time.perf_counter() - t)"
)


class Bench:
    def __init__(self, scratch):
        self.scratch = scratch
        self.folder = download("FacebookAI/xlm-roberta-base", scratch / "model")
        self.environment = os.environ | {
            "TOKENIZER_EDITOR_HOME": str(scratch / "home"),
            "HF_HUB_OFFLINE": "1",
        }
        self.environment.setdefault("QT_QPA_PLATFORM", "xcb" if "DISPLAY" in os.environ else "offscreen")
        self.load, self.load_mib = self.median("-c", LOAD, self.folder)
        self.from_str = statistics.median(float(self.run("-c", FROM_STR, self.folder)[2]) for _ in range(RUNS))

    def run(self, *words):
        """Seconds, peak MiB and output of a whole Python process."""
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
            assert status == 0, log.read().decode()
        return time.perf_counter() - started, usage.ru_maxrss / 1024, output

    def median(self, *words):
        runs = [self.run(*words) for _ in range(RUNS)]
        return statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)

    def window(self, name, *arguments):
        shutil.rmtree(copy := self.scratch / "copy", ignore_errors=True)
        shutil.copytree(self.folder, copy)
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


def commands(bench):
    report(
        "json.load",
        bench.median("-c", "import json, sys; json.load(open(sys.argv[1]))", bench.folder / "tokenizer.json")[0],
        "s",
    )
    if importlib.util.find_spec("skeletoken"):
        script = "import sys; from skeletoken import TokenizerModel as M; M.from_pretrained(sys.argv[1])"
        report("skeletoken load", bench.median("-c", script, bench.folder)[0], "s")
    report("tokens", bench.median("-m", "tokenizer_editor", "tokens", bench.folder)[0], "s", bench.load, 0.25)
    for number in (1000, 100_000):
        peer, _ = bench.median("-c", EDIT, bench.folder, number, bench.scratch / "out")
        ours, _ = bench.median(
            "-m",
            "tokenizer_editor",
            "range",
            bench.folder,
            "<t{n}>",
            1,
            number,
            "--out",
            bench.scratch / "out",
        )
        report(f"range of {number:,}, verified", ours, "s", peer, 0.8)


def window(bench):
    launches = [bench.window("launch") for _ in range(RUNS)]
    report(
        "launch to an editable table",
        statistics.median(run["ready_at"] - run["started_at"] for run in launches),
        "s",
        bench.load,
        0.4,
    )
    report("window's peak memory", launches[0]["window_mib"], "MiB", bench.load_mib, 0.5)
    report("engines' memory once settled", launches[0]["engines_mib"], "MiB")
    for name, limit in (("latency", 0.05), ("stalls", 0.1)):
        runs = [bench.window(name) for _ in range(RUNS)]
        for what in list(runs[0])[:-1]:
            times = [run[what] for run in runs]
            each = ", ".join(f"{1000 * seconds:.0f}" for seconds in times)
            report(f"{name}: {what} ({each} ms)", statistics.median(times), "s", bench.from_str, limit)


def scaling(bench):
    for name, small in (("tokens", 10_000), ("text", 100_000)):
        one, ten = bench.window(name, small), bench.window(name, 10 * small)
        for key, unit in (("seconds", "s"), ("mib", "MiB")):
            report(f"{name}: {10 * small:,} against {small:,}", ten[key], unit, max(one[key], 0.001), 12)


def endurance(bench):
    found = bench.window("endurance")
    for edits, (mib, children, seconds) in found["hundreds"].items():
        report(f"up to edit {edits}: {seconds:.2f} s each, children {children:.0f} MiB, window", mib, "MiB")
    report("window's peak memory", found["peak"], "MiB")
    # Level means that the second 500 edits add less than a twentieth.
    report("last hundred against the fifth", found["hundreds"]["1000"][0], "MiB", found["hundreds"]["500"][0], 1.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        report("transformers script: load", bench.load, "s")
        report("transformers script: peak memory", bench.load_mib, "MiB")
        report("Tokenizer.from_str", bench.from_str, "s")
        for part in (commands, window, scaling, endurance):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                started, stolen = time.perf_counter(), stolen_seconds()
                part(bench)
                share = (stolen_seconds() - stolen) / (time.perf_counter() - started)
                report(f"{part.__name__}: time that the host took away", 100 * share, "%")
