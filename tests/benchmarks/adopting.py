"""The targets for adopting a tokenizer: the bits that it costs, and its time and memory beside mergekit's."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path
from statistics import median

from huggingface_hub import hf_hub_download

from tests.benchmarks.bench import report
from tests.benchmarks.corpus import SMOL, fortunes
from tests.benchmarks.synthetic import synthetic_llama
from tests.real.folders import download
from tests.support import ROOT, TORCH_PYTHON

GPT2, PYTHIA = "distilbert/distilgpt2", "EleutherAI/pythia-70m"
# A model, the one whose tokenizer it gets, and the most that this may cost. Else it has to beat the table's mean.
PAIRS = (
    (GPT2, SMOL, 1.07),
    (SMOL, GPT2, 1.05),
    (PYTHIA, SMOL, None),
    (GPT2, "google/flan-t5-small", None),
    (GPT2, "google-bert/bert-base-cased", None),
)
MERGEKIT_PYTHON = os.environ.get("TOKENIZER_EDITOR_MERGEKIT_PYTHON")


def _whole(bench, name):
    if not (folder := bench.scratch / name.replace("/", "--")).exists():
        shutil.copy(hf_hub_download(name, "model.safetensors"), download(name, folder) / "model.safetensors")
    return folder


def _bits(folder, lines):
    request = json.dumps(["bits_a_byte", [str(folder), lines]])
    judge = [TORCH_PYTHON, ROOT / "tests" / "sweep" / "judge.py"]
    return json.loads(subprocess.run(judge, input=request, capture_output=True, text=True, check=True).stdout)["result"]


def _adopt(bench, ours, other, *options):
    words = "adopt", ours, other, "--weights", "--out", bench.scratch / "out", *options
    return bench.largest("-m", "tokenizer_editor", *words)


def adopted_bits(bench):
    text = (fortunes(bench, "en") / "en.test.txt").read_text(encoding="utf-8")
    lines, originals = [line for line in text.splitlines() if len(line) < 600][::6], {}
    for name, other, most in PAIRS:
        ours, found = _whole(bench, name), []
        before = originals[name] = originals.get(name) or _bits(ours, lines)
        for options in ((), ("--init", "mean")):
            _adopt(bench, ours, _whole(bench, other), *options)
            found.append(_bits(bench.scratch / "out", lines))
        report(f"{name} with {other}", found[0], "bits a byte", before, most or round(found[1] / before, 3))
        report("with the table's mean, over the original", found[1] / before, "")


def adopting(bench):
    ours, other = (_whole(bench, name) for name in (GPT2, SMOL))
    if MERGEKIT_PYTHON:
        surgeon, words = Path(MERGEKIT_PYTHON).with_name("mergekit-tokensurgeon"), (ours, other, bench.scratch / "out")
        runs = bench.in_turn(
            partial(_adopt, bench, ours, other), partial(bench.largest, *words, "-k", 8, program=surgeon)
        )
        for place, (what, unit, most) in enumerate((("time", "s", 0.2), ("memory", "MiB", 0.5))):
            own, peer = sorted(zip(*runs, strict=True), key=lambda pair: pair[0][place] / pair[1][place])[
                bench.runs // 2
            ]
            report(f"adopt, verified, against mergekit: {what}", own[place], unit, peer[place], most)
    large = synthetic_llama(download(SMOL, bench.scratch / "smol-tokenizer"), bench.scratch / "llama-2", 2)
    (runs,) = bench.in_turn(partial(_adopt, bench, large, ours))
    seconds, mib = map(median, zip(*runs, strict=True))
    report("adopt on a 2 GB model", seconds, "s")
    report("its largest process, against the two tables", mib, "MiB", (49152 * 2048 * 2 + 50257 * 768 * 4) / 2**20, 1)
    shutil.rmtree(large)
