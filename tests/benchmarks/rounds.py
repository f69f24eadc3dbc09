"""The `jobs` part: times each row of jobs.py beside its script, and prints Markdown tables, worst gap first."""

import json
import os
import re
import shutil
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import tokenizer_editor
from tests.benchmarks.bench import LOAD
from tests.benchmarks.corpus import SMOL, fortunes
from tests.benchmarks.jobs import INPUTS, JOBS, REFUSALS, SAVE, inputs
from tests.corpus.chats import chat
from tests.real.folders import download
from tests.support import CHATML, CONFIG, build, with_weights
from tokenizer_editor.core.formats.token_lists import write_table

AIM, REFUSAL_SECONDS, REFUSAL_MIB = 0.5, 3, 1e9 / 2**20
SIZES = {"small": 1000, "large": 1000, "ten times": 10_000}
SCRIPT = """{load}; import time; N = {number}
{inputs}
started = time.perf_counter()
{work}
worked = time.perf_counter()
{save}
print(worked - started, time.perf_counter() - started)
"""


class Times(NamedTuple):
    """A script's seconds, for each way of doing its job with the editor."""

    # The whole process.
    command: float | None = None
    # Its own line, with the tokenizer loaded.
    call: float | None = None
    # That line, and the save and reload if it edits. The window too confirms an edit by loading it.
    window: float | None = None


def lay_out(folder, number, model, bpe, documents):
    """Write every file that the rows name. The corpus is 0.2 MB of `documents` for each 1,000 of `number`."""
    folder.mkdir()
    lines = documents[: number * 16 // 10]
    words = list(dict.fromkeys(re.findall(r"\b[a-z]{10,}\b", " ".join(lines))))
    turns = [{"role": ("user", "assistant")[n % 2], "content": line} for n, line in enumerate(lines[: number // 50])]
    step = {"op": "range", "pattern": "<new{n}>", "first": 1, "last": number}
    for name, text in {
        "corpus.txt": "\n".join(lines),
        "names.txt": "\n".join(f"<new{n + 1}>" for n in range(number)),
        "words.txt": "\n".join(words[: number // 100]),
        "chat.json": json.dumps(turns),
        "chats.jsonl": "\n".join(json.dumps(chat(line[:20], line)["messages"]) for line in lines),
        "recipe.json": json.dumps({"version": 2, "steps": [step]}),
    }.items():
        (folder / name).write_text(text)
    for name, source in (("bpe", bpe), ("model", model)):
        with tokenizer_editor.open(source) as editor:
            editor.add_range("<t{n}>", 1, number, normalized=False)
            editor.set_template(CHATML)
            editor.export(folder / name)
            if name == "model":
                editor.replace("<t", "<u")
                (folder / "table.csv").write_text(write_table(editor.tokens), newline="")
                editor.add_from(folder / "names.txt")
                editor.export(folder / "other")
    with_weights(shutil.copytree(folder / "model", folder / "weighted"))
    (folder / "config").mkdir()
    for name in (CONFIG, "config.json"):
        shutil.copy(folder / "model" / name, folder / "config")


def _words(command, given):
    if command.startswith("-c "):
        return "-c", command.removeprefix("-c ")
    values = {"N": [given["N"]], "TEXT": [given["text"]], "WORDS": given["words"], "LAST": [given["last"]]}
    return "-m", "tokenizer_editor", *(each for word in command.split() for each in values.get(word, [word]))


def _round(bench, chosen, number):
    """For each job and way, in the current folder: the editor's seconds, and the script's or None."""
    given, closing = inputs(number) | {"tokenizer_editor": tokenizer_editor}, ExitStack()

    def run(*words, **options):
        shutil.rmtree("out", ignore_errors=True)
        return bench.run(*words, **options)

    @cache
    def script(folder, work, saves):
        if work is None:
            return Times()
        save = SAVE if saves and work != SAVE else ""
        source = SCRIPT.format(load=LOAD, number=number, inputs=INPUTS, work=work, save=save)
        whole, _, output = run("-c", source, folder)
        own, with_save = map(float, output.split()[-2:])
        return Times(whole, own if work else None, with_save)

    @cache
    def editor(folder):
        opened = closing.enter_context(tokenizer_editor.open(folder))
        opened.encode("a")
        return opened

    def call(code, opened):
        shutil.rmtree("out", ignore_errors=True)
        started = time.perf_counter()
        eval(code, given | {"e": opened})
        seconds = time.perf_counter() - started
        opened.undo()
        return seconds

    tabs = [name for name, job in chosen.items() if job.window]
    in_window = bench.window("tabs", number, *tabs, folder="model") if tabs else {}
    with closing:
        for name, job in chosen.items():
            named = re.findall(r"\w+", job.command)
            folder = next((each for each in ("bpe", "config") if each in named), "model")
            ours = {"window": in_window.get(name)}
            if job.command:  # diff says with status 1 that it found differences.
                ours["command"] = run(
                    *_words(job.command, given), statuses={"diff": [1], "audit": [0, 1]}.get(name, [0])
                )[0]
            theirs = script(folder.replace("config", "model"), job.script, "out" in named)
            if job.call:
                ours["call"] = call(job.call, editor(folder))
            yield from ((name, way, ours[way], getattr(theirs, way)) for way in ours if ours[way] is not None)


def _cell(runs):
    """Its text, and by how many seconds it misses the aim."""
    if not runs:
        return "", -float("inf")
    seconds = median(ours for ours, _ in runs)
    text = f"{seconds:.2f} s" if seconds >= 0.995 else f"{1000 * seconds:.0f} ms"
    if runs[0][1] is None:
        return text, -float("inf")
    ratio = median(ours / theirs for ours, theirs in runs)
    return f"{text}, {ratio:.{2 if ratio < 10 else 0}f}×", seconds * (1 - AIM / ratio)


def _print_table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows) if rows else ():
        print("|", " | ".join(row), "|")
    print(flush=True)


def _print_times(found, heading, ways):
    columns, rows = [(way, size) for way in ways for size in SIZES], []
    for name, runs in found.items():
        texts, gaps = zip(*(_cell(runs[column]) for column in columns), strict=True)
        label = JOBS[name].window.__name__.replace("_", " ").capitalize() if runs["window", "small"] else ""
        rows += [(max(gaps), [label if "window" in ways else f"`{name}`", *texts])] * any(texts)
    headers = [heading, *(f"{way.capitalize()}, {size}" for way, size in columns)]
    _print_table(headers, [row for _, row in sorted(rows, reverse=True)])


def _refusal(bench, name):
    command, length = REFUSALS[name]
    with Path("many.txt").open("w") as stream:
        stream.writelines(f"t{n:x}\n" for n in range(length))
    words = "-m", "tokenizer_editor", *command.split()
    (runs,) = bench.in_turn(lambda: bench.largest(*words, statuses=(1, 2)))
    seconds, mib = map(median, zip(*runs, strict=True))
    is_met = seconds <= REFUSAL_SECONDS and mib <= REFUSAL_MIB
    return f"`{name}`", f"{seconds:.2f} s", f"{mib:.0f} MiB", "met" if is_met else "**missed**"


def jobs(bench, names=()):
    """Time the rows with these names, or all. A cell holds the editor's time, and its ratio to the script's."""
    chosen = {name: job for name, job in JOBS.items() if name in (names or JOBS)}
    os.environ["TOKENIZER_EDITOR_HOME"] = str(bench.scratch / "own-home")
    documents = (fortunes(bench, "de") / "de.train.txt").read_text().splitlines()
    small, smol = build("chat", bench.scratch / "sample"), download(SMOL, bench.scratch / "smol")
    for size, number in SIZES.items():
        lay_out(bench.scratch / size, number, *((small, small) if size == "small" else (bench.folder, smol)), documents)
    found = defaultdict(lambda: defaultdict(list))
    for size, number in [*SIZES.items()] * bench.runs:
        wanted = {name: job for name, job in chosen.items() if job.grows or size != "ten times"}
        with chdir(bench.scratch / size):
            for name, way, ours, theirs in _round(bench, wanted, number):
                print(f"{name}, {way}, {size}: {ours:.3f} s against {theirs or 0:.3f}", file=sys.stderr, flush=True)
                found[name][way, size].append((ours, theirs))
    _print_times(found, "Job", ("command", "call"))
    _print_times(found, "Tab", ("window",))
    with chdir(bench.scratch / "large"):
        rows = [_refusal(bench, name) for name in REFUSALS if name in (names or REFUSALS)]
    _print_table(["Refusal", "Time", "Peak memory", f"Within {REFUSAL_SECONDS} s and 1 GB"], rows)
