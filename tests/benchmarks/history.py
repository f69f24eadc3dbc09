"""Memory over 1,000 edits of 100,000 added tokens, with no window: python -m tests.benchmarks.history FOLDER"""

import sys

import psutil

import tokenizer_editor

with tokenizer_editor.open(sys.argv[1]) as editor:
    editor.add_range("<t{n}>", 1, 100_000)
    for number in range(1, 1001):
        editor.set_flags(f"<t{number}>", lstrip=True)
        if number % 250 == 0:
            print(f"{number} edits: {psutil.Process().memory_info().rss >> 20} MiB", flush=True)
