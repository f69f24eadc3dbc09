"""The targets for counting a corpus and auditing a dataset, each beside its script and with the same totals."""

import gzip
import json
import random
import subprocess
import sys
from functools import partial
from statistics import median

from tests.benchmarks.bench import report
from tests.benchmarks.corpus import SMOL, fortunes, model_folder
from tests.support import SHARED

ENCODE = """
import itertools, sys, tokenizers
tokenizer, total = tokenizers.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json"), 0
with open(sys.argv[2], encoding="utf-8") as stream:
    while lines := [line.rstrip("\\n") for line in itertools.islice(stream, 2000)]:
        total += sum(map(len, tokenizer.encode_batch_fast(lines, add_special_tokens=False)))
print([total])
"""
TEMPLATE = """
import json, sys, transformers
tokenizer, tokens, trained = transformers.AutoTokenizer.from_pretrained(sys.argv[1]), 0, 0
for record in map(json.loads, open(sys.argv[2], encoding="utf-8")):
    found = tokenizer.apply_chat_template(record["messages"], record.get("tools"), return_assistant_tokens_mask=True)
    tokens, trained = tokens + len(found["input_ids"]), trained + sum(found["assistant_masks"])
print([tokens, trained])
"""


def prose(source, target, megabytes):
    chance, lines = random.Random(0), source.read_text(encoding="utf-8").splitlines()
    with target.open("w", encoding="utf-8") as stream:
        while stream.tell() < megabytes * 1e6:
            stream.writelines(" ".join(chance.choices(lines, k=chance.randint(1, 3))) + "\n" for _ in range(1000))
    return target


def dictionary(folder):
    """Debian's GCIDE, with an entry a line."""
    subprocess.run(["apt-get", "download", "-qq", "dict-gcide"], cwd=folder, check=True, capture_output=True)
    subprocess.run(["dpkg", "-x", next(folder.glob("dict-gcide*.deb")), folder], check=True)
    text = gzip.decompress(next(folder.rglob("gcide.dict.dz")).read_bytes()).decode(errors="ignore")
    entries = (" ".join(entry.split()) + "\n" for entry in text.split("\n\n") if entry.strip())
    (target := folder / "dictionary.txt").write_text("".join(entries), encoding="utf-8")
    return target


def _chats(source, number):
    with (target := source.with_name(f"{number}.jsonl")).open("wb") as stream:
        subprocess.run(
            [sys.executable, SHARED / "tools" / "make_chats.py", source, str(number)], stdout=stream, check=True
        )
    return target


def _against(bench, what, words, script, keys, most):
    command = partial(bench.run, "-m", "tokenizer_editor", *words, "--json")
    pairs = list(zip(*bench.in_turn(command, partial(bench.run, "-c", script, words[1], words[3])), strict=True))
    assert all([json.loads(ours[2])[key] for key in keys] == json.loads(peer[2]) for ours, peer in pairs)
    ours, peer = sorted(pairs, key=lambda pair: pair[0][0] / pair[1][0])[len(pairs) // 2]
    report(what, ours[0], "s", peer[0], most)


def _memory(bench, what, words, files):
    jobs = (partial(bench.largest, "-m", "tokenizer_editor", *words, file) for file in files)
    (_, one), (seconds, ten) = (map(median, zip(*runs, strict=True)) for runs in bench.in_turn(*jobs))
    report(f"{what}, which takes {seconds:.0f} s", ten, "MiB", one, 1.2)


def counting(bench):
    texts, smol = fortunes(bench, "en"), model_folder(SMOL, bench.scratch)
    small, large = (prose(texts / "en.train.txt", texts / f"{size}.txt", size) for size in (10, 100))
    for what, file, most in (("100 MB of prose", large, 0.5), ("a dictionary", dictionary(texts), 1.2)):
        _against(bench, f"measure: {what}", ["measure", smol, "--text", file], ENCODE, ["tokens"], most)
    _memory(bench, "measure: memory for 100 MB against 10 MB", ["measure", smol, "--text"], [small, large])


def auditing(bench):
    texts, model = fortunes(bench, "en"), bench.scratch / "tools"
    bench.run(
        "-m", "tokenizer_editor", "starter", model_folder(SMOL, bench.scratch), "chatml", "--weights", "--out", model
    )
    files, words = [_chats(texts / "en.train.txt", number) for number in (30_000, 300_000)], ["audit", model, "--data"]
    _against(bench, "audit: 30,000 chats", [*words, files[0]], TEMPLATE, ["tokens", "trained_tokens"], 0.6)
    _memory(bench, "audit: memory for 300,000", words, files)
