"""The targets for training a vocabulary, beside train_new_from_iterator with a save and a reload."""

import json
from functools import partial
from statistics import median

from tests.benchmarks.bench import report
from tests.benchmarks.corpus import fortunes
from tests.benchmarks.counting import dictionary, prose
from tests.real.folders import download

KINDS = {
    "byte-level BPE": "openai-community/gpt2",
    "WordPiece": "google-bert/bert-base-cased",
    "Unigram": "google-t5/t5-small",
}
TRAIN = """
import itertools, sys
from transformers import AutoTokenizer as A
folder, text, size, out = sys.argv[1:]
stream = (line.rstrip() for line in open(text, encoding="utf-8"))
batches = iter(lambda: list(itertools.islice(stream, 1000)), [])
A.from_pretrained(folder).train_new_from_iterator(batches, int(size)).save_pretrained(out)
A.from_pretrained(out)
"""
PER_WORD = """
import sys, tokenizers
lines = open(sys.argv[2], encoding="utf-8").read().splitlines()
found = tokenizers.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json").encode_batch(lines, add_special_tokens=False)
print(sum(map(len, found)) / sum(len(line.split()) for line in lines))
"""


def _compare(bench, what, folder, text, size, test):
    out, kept = bench.scratch / "out", bench.scratch / "kept"

    def run(*words):
        seconds, mib = bench.largest(*words)
        kept.mkdir(exist_ok=True)
        (out / "tokenizer.json").replace(kept / "tokenizer.json")
        return seconds, mib, json.loads(bench.run("-c", PER_WORD, kept, test)[2])

    command = partial(run, "-m", "tokenizer_editor", "retrain", folder, "--text", text, "--entries", size, "--out", out)
    pairs = list(zip(*bench.in_turn(command, partial(run, "-c", TRAIN, folder, text, size, out)), strict=True))
    for place, (name, unit, most) in enumerate((("time", "s", 1), ("memory", "MiB", 1), ("tokens a word", "", 1.01))):
        ours, peer = sorted(pairs, key=lambda pair: pair[0][place] / pair[1][place])[len(pairs) // 2]
        report(f"{what}: {name}", ours[place], unit, peer[place], most)


def retraining(bench):
    texts = fortunes(bench, "de")
    for kind, name in KINDS.items():
        folder = download(name, bench.scratch / kind)
        _compare(bench, f"{kind}, 2 MB", folder, texts / "de.train.txt", 8000, texts / "de.test.txt")


def large_retraining(bench):
    texts, folder = fortunes(bench, "en"), download(KINDS["byte-level BPE"], bench.scratch / "gpt2")
    large = prose(dictionary(texts), texts / "large.txt", 200)
    _compare(bench, "byte-level BPE, 200 MB", folder, large, 32_000, texts / "en.test.txt")
    words = ["-m", "tokenizer_editor", "retrain", folder, "--entries", 32_000, "--out", bench.scratch / "out", "--text"]
    files = [prose(texts / "en.train.txt", texts / f"{size}.txt", size) for size in (20, 200)]
    one, ten = (
        median(mib for _, mib in runs) for runs in bench.in_turn(*(partial(bench.largest, *words, f) for f in files))
    )
    report("memory for 200 MB against 20 MB of the same words", ten, "MiB", one, 1.2)
