"""Times the editor and its peers in turn: python -m tests.benchmarks [--runs N] [PART...] [jobs [JOB...]]

The parts are commands, recipes, weights, stored, gguf, corpus, trim, large_corpus, counting, auditing, retraining,
large_retraining, adopting, adopted_bits, window, steps, text_editor, scaling, endurance and jobs. A JOB names a row in
jobs.py, and limits that part to such rows. It needs Linux, and skeletoken for that peer. weights, stored and
adopted_bits need TOKENIZER_EDITOR_TORCH_PYTHON, the first two 45 GB of disk, and trim skeletoken there. adopting needs
TOKENIZER_EDITOR_MERGEKIT_PYTHON for its peer, and gguf TOKENIZER_EDITOR_LLAMA_CPP. The parts on text and jobs need
../shared and apt.
"""

import argparse
import importlib.util
import json
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from huggingface_hub import hf_hub_download

from tests.benchmarks.adopting import adopted_bits, adopting
from tests.benchmarks.bench import LOAD, MODEL, Bench, report
from tests.benchmarks.corpus import corpus, large_corpus, trim
from tests.benchmarks.counting import auditing, counting
from tests.benchmarks.jobs import JOBS, REFUSALS
from tests.benchmarks.retraining import large_retraining, retraining
from tests.benchmarks.rounds import jobs
from tests.benchmarks.synthetic import adapted_llama, pickled_llama, quantised_llama, synthetic_llama
from tests.real.folders import download
from tests.support import LLAMA_CPP, TORCH_PYTHON

SAME_TOKENS = (
    "import sys; from tests.serving.gguf_files import TOKENS, stored; from tests.support import snapshot; "
    "print(list(snapshot(sys.argv[1]).gguf.entries) == stored(sys.argv[1])[TOKENS])"
)
EDIT = LOAD + (
    "; t.add_tokens([f'<t{n}>' for n in range(int(sys.argv[2]))]); "
    "t.save_pretrained(sys.argv[3]); A.from_pretrained(sys.argv[3])"
)
RESIZE = LOAD + (
    "; from transformers import AutoModelForCausalLM as M; m = M.from_pretrained(sys.argv[1], dtype='auto'); "
    "t.add_tokens([f'<t{n}>' for n in range(200)]); m.resize_token_embeddings(len(t)); "
    "m.save_pretrained(sys.argv[2], save_original_format=False); t.save_pretrained(sys.argv[2])"
)
RESIZE_ADAPTER = LOAD + (
    "; from peft import AutoPeftModelForCausalLM as M; m = M.from_pretrained(sys.argv[1], dtype='auto'); "
    "t.add_tokens([f'<t{n}>' for n in range(200)]); m.resize_token_embeddings(len(t)); "
    "m.save_pretrained(sys.argv[2], save_embedding_layers=False); t.save_pretrained(sys.argv[2]); "
    "m.unload().save_pretrained(sys.argv[2] + '/base')"
)


def commands(bench):
    folder, out = bench.folder, bench.scratch / "out"
    peers = {"json.load": "import json, sys; json.load(open(sys.argv[1] + '/tokenizer.json'))"}
    if importlib.util.find_spec("skeletoken"):
        peers["skeletoken load"] = (
            "import sys; from skeletoken import TokenizerModel as M; M.from_pretrained(sys.argv[1])"
        )
    scripts = [bench.timer("-c", script, folder) for script in (LOAD, *peers.values())]
    ours, load, *others = map(median, bench.in_turn(bench.timer("-m", "tokenizer_editor", "tokens", folder), *scripts))
    for name, seconds in zip(peers, others, strict=True):
        report(name, seconds, "s")
    report("tokens", ours, "s", load, 0.25)
    for number, target in ((1000, 0.6), (100_000, 0.7)):
        command = bench.timer("-m", "tokenizer_editor", "range", folder, "<t{n}>", 1, number, "--out", out)
        ours, peer = map(median, bench.in_turn(command, bench.timer("-c", EDIT, folder, number, out)))
        report(f"range of {number:,}, verified", ours, "s", peer, target)


def recipes(bench):
    steps = [
        {"op": "add", "tokens": ["<think>", "</think>"], "special": True},
        {"op": "range", "pattern": "<loc{n:03}>", "first": 0, "last": 99, "special": True},
        {"op": "role", "role": "pad", "token": "<loc000>"},
        {"op": "set", "key": "model_max_length", "value": 256},
    ]
    (recipe := bench.scratch / "recipe.json").write_text(json.dumps({"version": 2, "steps": steps}))

    def apply(checkpoints, *destination):
        shutil.rmtree(run := bench.scratch / "run", ignore_errors=True)
        for number in range(checkpoints):
            shutil.copytree(bench.folder, run / f"checkpoint-{number}")
        os.sync()
        return bench.run("-m", "tokenizer_editor", "apply", run, "--recipe", recipe, *destination)[0]

    for destination in (["--in-place"], ["--out", bench.scratch / "out"]):
        one, twenty = map(median, bench.in_turn(partial(apply, 1, *destination), partial(apply, 20, *destination)))
        report(f"apply {destination[0]}: 20 checkpoints against 1", twenty, "s", one, 2)


def weights(bench):
    out, tokenizer = bench.scratch / "out", download("HuggingFaceTB/SmolLM2-135M-Instruct", bench.scratch / "tokenizer")
    small, large = (synthetic_llama(tokenizer, bench.scratch / f"llama-{n}", n) for n in (2, 20))

    def ours(folder):
        return bench.largest("-m", "tokenizer_editor", "range", folder, "<t{n}>", 1, 200, "--weights", "--out", out)

    copy = partial(bench.largest, "-c", 'cp -r "$0" "$1" && sync', small, out, program="sh")
    script = partial(bench.largest, "-c", RESIZE, small, out, program=TORCH_PYTHON)
    runs = bench.in_turn(partial(ours, small), script, copy, partial(ours, large))
    (seconds, mib), (script_seconds, script_mib), (copy_seconds, _), (ten_seconds, ten_mib) = (
        map(median, zip(*each, strict=True)) for each in runs
    )
    report("cp and sync of 2 GB", copy_seconds, "s")
    report("200 tokens and a 2 GB model, verified", seconds, "s", script_seconds, 0.3)
    report("the largest process", mib, "MiB", script_mib, 0.1)
    report("ten times the model", ten_seconds, "s")
    report("its largest process", ten_mib, "MiB", mib, 1.05)
    (link := bench.folder / "model.safetensors").symlink_to(hf_hub_download(MODEL, link.name))
    print("Opening, with the model's weights beside the tokenizer:")
    listing = bench.timer("-m", "tokenizer_editor", "tokens", bench.folder)
    listed, load = map(median, bench.in_turn(listing, bench.timer("-c", LOAD, bench.folder)))
    report("tokens", listed, "s", load, 0.25)
    launch(bench)
    link.unlink()


def stored(bench):
    """The job of `weights`, for each other form that a model is stored in."""
    out, tokenizer = bench.scratch / "out", download("HuggingFaceTB/SmolLM2-135M-Instruct", bench.scratch / "smol")
    for build, code in ((pickled_llama, RESIZE), (quantised_llama, RESIZE), (adapted_llama, RESIZE_ADAPTER)):
        small, large = (build(tokenizer, bench.scratch / "forms" / f"llama-{n}", n) for n in (2, 20))
        words = ("<t{n}>", 1, 200, "--weights", "--out", out)
        ours = [partial(bench.largest, "-m", "tokenizer_editor", "range", each, *words) for each in (small, large)]
        runs = bench.in_turn(*ours, partial(bench.largest, "-c", code, small, out, program=TORCH_PYTHON))
        (seconds, mib), (ten_seconds, ten_mib), (script_seconds, script_mib) = (
            map(median, zip(*each, strict=True)) for each in runs
        )
        report(f"{build.__name__}: 200 tokens and 2 GB, verified", seconds, "s", script_seconds, 0.3)
        report("the largest process", mib, "MiB", script_mib, 0.1)
        report("ten times the model", ten_seconds, "s")
        report("its largest process", ten_mib, "MiB", mib, 1.05)
        shutil.rmtree(bench.scratch / "forms")


def gguf(bench):
    path = Path(LLAMA_CPP) / "source" / "models" / "ggml-vocab-gemma-4.gguf"
    ours = partial(bench.largest, "-m", "tokenizer_editor", "tokens", path)
    runs = bench.in_turn(ours, partial(bench.largest, "-c", "import sys, gguf; gguf.GGUFReader(sys.argv[1])", path))
    (seconds, mib), (peer_seconds, peer_mib) = (map(median, zip(*each, strict=True)) for each in runs)
    report("tokens of a GGUF with 262,144", seconds, "s", peer_seconds, 0.1)
    report("its memory", mib, "MiB", peer_mib, 0.25)
    # In this process the reader's 1.4 GB would become the peak of every child that is measured later.
    print("The same tokens as the gguf package reads:", bench.run("-c", SAME_TOKENS, path)[2].decode().strip())


def launch(bench):
    launches, loads = bench.in_turn(partial(bench.window, "launch"), partial(bench.run, "-c", LOAD, bench.folder))
    seconds = median(run["ready_at"] - run["started_at"] for run in launches)
    report("launch to an editable table", seconds, "s", median(load[0] for load in loads), 0.4)
    mib = max(run["window_mib"] for run in launches)
    report("window's peak memory", mib, "MiB", median(load[1] for load in loads), 0.5)
    report("children's memory once settled", median(run["children_mib"] for run in launches), "MiB")


def window(bench):
    launch(bench)
    for name, limit in (("latency", 0.05), ("stalls", 0.1), ("table_stalls", 0.1)):
        runs, from_str = bench.in_turn(partial(bench.window, name), bench.from_str)
        for what in list(runs[0])[:-1]:
            times = [run[what] for run in runs]
            each = ", ".join(f"{1000 * seconds:.0f}" for seconds in times)
            report(f"{name}: {what} ({each} ms)", median(times), "s", median(from_str), limit)


def steps(bench):
    runs, from_str = bench.in_turn(partial(bench.window, "steps"), bench.from_str)
    middle = sorted(runs, key=lambda run: run["step"] / run["load"])[len(runs) // 2]
    report("from a changed step to the preview", middle["step"], "s", middle["load"], 1.2)
    report("the longest freeze meanwhile", median(run["freeze"] for run in runs), "s", median(from_str), 0.1)


def text_editor(bench):
    """On the same tokenizer.json, indented until it has 30 MB."""
    folder = Path(shutil.copytree(bench.folder, bench.scratch / "indented"))
    value = json.loads((path := folder / "tokenizer.json").read_bytes())
    path.write_bytes(json.dumps(value, indent=6, ensure_ascii=False).encode())
    print(f"tokenizer.json has {path.stat().st_size / 1e6:.0f} MB.")
    runs, from_str = bench.in_turn(partial(bench.window, "text_stalls", folder=folder), bench.from_str)
    for what in list(runs[0])[:-1]:
        report(what, median(run[what] for run in runs), "s", median(from_str), 0.1)


def scaling(bench):
    for name, small in (("tokens", 10_000), ("text", 100_000)):
        sizes = bench.in_turn(partial(bench.window, name, small), partial(bench.window, name, 10 * small))
        for key, unit in (("seconds", "s"), ("mib", "MiB")):
            one, ten = (median(run[key] for run in runs) for runs in sizes)
            report(f"{name}: {10 * small:,} against {small:,}", ten, unit, max(one, 0.001), 12)


def endurance(bench):
    (runs,) = bench.in_turn(partial(bench.window, "endurance"))
    report("window's peak memory", median(run["peak"] for run in runs), "MiB")
    # Level means that the second 500 edits add less than a twentieth.
    pairs = sorted(
        ([run["hundreds"][edits][0] for edits in ("1000", "500")] for run in runs), key=lambda x: x[0] / x[1]
    )
    last, fifth = pairs[len(pairs) // 2]
    each = ", ".join(f"{one / other:.3f}" for one, other in pairs)
    report(f"last hundred against the fifth ({each})", last, "MiB", fifth, 1.05)


if __name__ == "__main__":
    # jobs is last because it opens tokenizers in this process, whose memory would count as every later child's.
    in_order = (
        commands,
        recipes,
        weights,
        stored,
        gguf,
        corpus,
        trim,
        large_corpus,
        counting,
        auditing,
        retraining,
        large_retraining,
        adopting,
        adopted_bits,
        window,
        steps,
        text_editor,
        scaling,
        endurance,
        jobs,
    )
    parts = {part.__name__: part for part in in_order}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PART|JOB")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is taken of")
    arguments = parser.parse_args()
    before, has_jobs, after = (" ".join(arguments.names) or " ".join(parts)).partition("jobs")
    if unknown := {*before.split()} - {*parts} | {*after.split()} - {*JOBS, *REFUSALS}:
        parser.error(f"unknown: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.runs)
        for name in before.split():
            parts[name](bench)
        if has_jobs:
            jobs(bench, after.split())
