"""What is derived from snapshots: diffs and the id space."""

import re

from hypothesis import given
from hypothesis import strategies as st

from tests.support import snapshot
from tokenizer_editor.checks.compare.file_diffs import file_diff
from tokenizer_editor.core.formats.base import File
from tokenizer_editor.core.snapshot.id_space import id_space
from tokenizer_editor.core.snapshot.snapshot import Snapshot
from tokenizer_editor.operations.token_writing import add, named

LINES = st.lists(st.sampled_from(["a", "b", "c: 1", "c: 2", "{", "}"]), max_size=30)


@given(LINES, LINES)
def test_a_diff_turns_the_old_file_into_the_new(old, new):
    before, after = (
        Snapshot({"f": File("f", "".join(f"{line}\n" for line in lines).encode())}) for lines in (old, new)
    )
    result, position = [], 0
    for line in file_diff(before, after, "f").splitlines()[2:]:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            result, position = result + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        result += [line[1:]] if line[0] != "-" else []
    assert result + old[position:] == new


def test_the_id_space_is_covered_once_with_overflow_marked(make):
    saved = snapshot(make("t5-style"))
    edited = add(saved, named([f"<n{n}>" for n in range(30)], {}))
    found = [(s.kind, s.end - s.start, s.overflows) for s in id_space(edited, saved, edited.embedding_rows)]
    assert found[1:] == [
        ("base", saved.size - 103, False),
        ("added", 100, False),
        ("unsaved", 28, False),
        ("unsaved", 2, True),
    ]
    assert [(s.kind, s.end - s.start) for s in id_space(saved, saved, saved.embedding_rows)][-1] == ("spare", 28)
    clap = snapshot(make("clap-asm-style"))
    assert [s.end - s.start for s in id_space(clap, clap, clap.embedding_rows) if s.kind == "reserved"] == [20]
