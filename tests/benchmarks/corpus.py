"""The corpus targets. Run as a module, with FOLDER TEXT N, it times the learning in a process of its own."""

import json
import random
import subprocess
import sys
import time
from functools import partial
from statistics import median

from huggingface_hub import snapshot_download

from tests.benchmarks.bench import report
from tests.support import SHARED, TORCH_PYTHON

SMOL, MINILM = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEAST_SAVED = {("de", 2000): 29, ("de", 8000): 38, ("ru", 2000): 54, ("ru", 8000): 64}
NEW_BPE = """
import sys, time, tokenizers as t
new = t.Tokenizer(t.models.BPE())
new.pre_tokenizer = t.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json").pre_tokenizer
alphabet = t.pre_tokenizers.ByteLevel.alphabet()
trainer = t.trainers.BpeTrainer(vocab_size=256 + int(sys.argv[3]), initial_alphabet=alphabet, show_progress=False)
started = time.perf_counter()
new.train([sys.argv[2]], trainer)
print(time.perf_counter() - started)
"""
SKELETOKEN = """
import sys
from skeletoken import TokenizerModel
from skeletoken.external.transformers import reshape_embeddings
from transformers import AutoModel
folder, text, out = sys.argv[1:]
old = TokenizerModel.from_pretrained(folder)
tokenizer = old.to_tokenizer()
tokenizer.no_truncation(), tokenizer.no_padding()
used = {i for each in tokenizer.encode_batch_fast(open(text).read().splitlines()) for i in each.ids} | {0, 1, 2, 3}
unused = [name for name, i in tokenizer.get_vocab().items() if i not in used and len(name) > 1 and name != "<mask>"]
new = old.remove_tokens_from_vocabulary(unused)
reshape_embeddings(AutoModel.from_pretrained(folder), new).save_pretrained(out)
new.to_tokenizer().save(out + "/tokenizer.json")
"""
SAME_OUTPUTS = """
import sys, torch
from transformers import AutoModel, AutoTokenizer
texts = open(sys.argv[3]).read().splitlines()
sides = [(AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)) for folder in sys.argv[1:3]]
old, new = ([tokenizer.tokenize(text) for text in texts] for tokenizer, _ in sides)
with torch.no_grad():
    outputs = [[m(**t(text, return_tensors="pt", truncation=True))[0] for t, m in sides] for text in texts[::50]]
print(int(old == new and all(torch.equal(*pair) for pair in outputs)))
"""


def learn(folder, text, entries):
    """From a loaded tokenizer to the entries: reading, tokenizing, counting and training."""
    from tokenizer_editor.app.opening import open_address
    from tokenizer_editor.encoding.context import Context
    from tokenizer_editor.encoding.cutting import load
    from tokenizer_editor.encoding.pool import Pool
    from tokenizer_editor.features.corpus.learning import learn
    from tokenizer_editor.features.corpus.reading import Corpus
    from tokenizer_editor.features.corpus.tally import Tally

    with Pool() as pool, load(open_address(folder).snapshot, context := Context(pool)) as loaders:
        started = time.perf_counter()
        found = learn(Tally.of(Corpus([text]), loaders, context), int(entries), False, context)
        assert len(found) == int(entries)
        return time.perf_counter() - started


def model_folder(name, scratch):
    wanted = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return snapshot_download(name, local_dir=scratch / name, allow_patterns=wanted, ignore_patterns=["o*/*"])


def _shuffled(source, target, megabytes):
    """New documents from the same words, so that the file grows and the distinct words do not."""
    chance, words = random.Random(0), source.read_text(encoding="utf-8").split()
    with target.open("w", encoding="utf-8") as stream:
        while stream.tell() < megabytes * 1e6:
            stream.writelines(" ".join(chance.choices(words, k=40)) + "\n" for _ in range(1000))
    return target


def fortunes(bench, *languages):
    """A folder with Debian's fortunes, as de.train.txt, de.test.txt and so on."""
    texts = bench.scratch / "texts"
    subprocess.run([sys.executable, SHARED / "tools" / "make_texts.py", texts, *languages], check=True)
    return texts


def corpus(bench):
    texts, out = fortunes(bench, "de", "ru", "en"), bench.scratch / "out"
    smol = model_folder(SMOL, bench.scratch)
    for (language, entries), least in LEAST_SAVED.items():
        words = "extend", smol, "--text", texts / f"{language}.train.txt", "--entries", entries, "--out", out, "--json"
        own = json.loads(bench.run("-m", "tokenizer_editor", *words)[2])["corpus"]
        test, english = (_compared(smol, out, texts / f"{name}.test.txt") for name in (language, "en"))
        for what, found in (("its own held-back part", own), ("the test file", test)):
            saved = 100 * (1 - found["tokens_after"] / found["tokens_before"])
            report(f"{language}, {entries:,} entries: saved in {what}", saved, f"%  at least {least}")
        report("  English documents changed", 100 * english["changed_lines"] / english["lines"], "%")
        report("  built-in lines changed", 100 * own["other_changed"] / own["other_documents"], "%")
    for language in ("de", "ru"):
        arguments = smol, texts / f"{language}.train.txt", 8000
        scripts = ("-m", __name__), ("-c", NEW_BPE)
        ours, peer = map(
            median, bench.in_turn(*(lambda s=s, a=arguments: float(bench.run(*s, *a)[2]) for s in scripts))
        )
        report(f"{language}: learning 8,000 entries, against a new BPE", ours, "s", peer, 2)


def _compared(a, b, text):
    command = [sys.executable, "-m", "tokenizer_editor", "diff", a, b, "--text", text, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["text"]


def trim(bench):
    texts, out = fortunes(bench, "de"), bench.scratch / "out"
    folder, text = model_folder(MINILM, bench.scratch), texts / "de.train.txt"
    peer = partial(bench.largest, "-c", SKELETOKEN, folder, text, out, program=TORCH_PYTHON)
    ours = partial(bench.largest, "-m", "tokenizer_editor", "trim", folder, "--text", text, "--weights", "--out", out)
    (peer_seconds, peer_mib), (seconds, mib) = (
        map(median, zip(*runs, strict=True)) for runs in bench.in_turn(peer, ours)
    )
    report("MiniLM trimmed to German, verified", seconds, "s", peer_seconds, 0.7)
    report("the largest process", mib, "MiB", peer_mib, 0.4)
    before, after = ((each / "model.safetensors").stat().st_size / 1e6 for each in (bench.scratch / MINILM, out))
    report("its weights", after, "MB", before, 0.3)
    same = subprocess.run([TORCH_PYTHON, "-c", SAME_OUTPUTS, folder, out, text], capture_output=True, check=True)
    report("same pieces everywhere, same outputs for every 50th", int(same.stdout), "(1 is yes)")


def large_corpus(bench):
    texts = fortunes(bench, "de")
    smol = model_folder(SMOL, bench.scratch)
    files = [_shuffled(texts / "de.train.txt", texts / f"{size}.txt", size) for size in (25, 250)]
    for command in (["measure"], ["extend", "--entries", 8000, "--out", bench.scratch / "out"]):
        jobs = (partial(bench.largest, "-m", "tokenizer_editor", *command, smol, "--text", file) for file in files)
        (one, one_mib), (ten, ten_mib) = (map(median, zip(*runs, strict=True)) for runs in bench.in_turn(*jobs))
        report(f"{command[0]}: 250 MB against 25 MB", ten, "s", one, 12)
        report("the largest process", ten_mib, "MiB", one_mib, 1.2)


if __name__ == "__main__":
    print(learn(*sys.argv[1:]))
