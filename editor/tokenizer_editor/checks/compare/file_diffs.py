"""The lines that a save would change, file by file."""

import difflib
from collections.abc import Container, Iterator, Mapping, Sequence

from ...core.formats import names
from ...core.snapshot.snapshot import Snapshot

_CONTEXT = 3
_LONGEST_LINE = 2000
_RESYNC_WITHIN = 60
_MOST_CHANGED_ENTRIES = 5000
Block = tuple[int, int, int, int]


def changed_files(before: Snapshot, after: Snapshot, flaws: Container[str] = ()) -> list[str]:
    """Those that have `flaws` on disk change by being written."""
    old_files, new_files = before.stored_files, after.stored_files

    def differs(name: str) -> bool:
        old, new = old_files.get(name), new_files.get(name)
        return name in flaws or (old is not new and (old is None or new is None or old.data != new.data))

    return [name for name in sorted({*old_files, *new_files}) if differs(name)]


def file_diffs(before: Snapshot, after: Snapshot, flaws: Mapping[str, str] = {}) -> str:
    return "".join(file_diff(before, after, name, flaws) for name in changed_files(before, after, flaws))


def file_diff(before: Snapshot, after: Snapshot, name: str, flaws: Mapping[str, str] = {}) -> str:
    """A unified diff, with a sentence in its place for a binary file."""
    old_file, new_file = before.stored_files.get(name), after.stored_files.get(name)
    old, new = (file.readable if file else b"" for file in (old_file, new_file))
    lines = [f"--- {'a/' + name if old_file else '/dev/null'}", f"+++ {'b/' + name if new_file else '/dev/null'}"]
    own_name = name.rpartition("/")[2]
    if name in flaws:
        lines.append(f"The file {flaws[name]}, and is written as plain UTF-8.")
    if own_name in names.SENTENCEPIECE:
        lines.append("The binary SentencePiece model differs.")
    elif own_name in names.VOCABULARY_FILES and _is_trimmed(*_parts_holding(name, before, after)):
        lines.append("Base entries were removed and later ones renumbered. Compare the tokenizers to see which.")
    elif old != new:
        lines += _hunks(_lines(old), _lines(new))
    return "\n".join(lines) + "\n"


def _parts_holding(path: str, before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    name = next((name for name, part in after.parts.items() if path in part.stored_files), "")
    return before.parts.get(name, before), after.parts.get(name, after)


def _is_trimmed(before: Snapshot, after: Snapshot) -> bool:
    """Then nearly every line differs, and finding the few that do not would take minutes."""
    if not (before.vocabulary and after.vocabulary) or before.vocabulary is after.vocabulary:
        return False
    old, new = before.base_ids, after.base_ids
    return len(old.items() - new.items()) > _MOST_CHANGED_ENTRIES and len(old) != len(new)


def _lines(data: bytes) -> list[str]:
    text = data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
    if len(text) > _LONGEST_LINE and "\n" not in text:
        # A one-line file would otherwise be one change of several megabytes.
        text = text.replace(",", ",\n")
    return text.split("\n") if data else []


def _blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
    """The stretches that differ. difflib is quadratic, so it only ever sees a small window."""
    i = j = 0
    end_old, end_new = len(old), len(new)
    while end_old and end_new and old[end_old - 1] == new[end_new - 1]:
        end_old, end_new = end_old - 1, end_new - 1
    while i < end_old or j < end_new:
        if i < end_old and j < end_new and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        skip_old, skip_new = _resync(old, new, i, j, end_old, end_new)
        yield i, i + skip_old, j, j + skip_new
        i, j = i + skip_old, j + skip_new


def _resync(old: Sequence[str], new: Sequence[str], i: int, j: int, end_old: int, end_new: int) -> tuple[int, int]:
    """How many lines to skip on each side before they agree again."""
    if i == end_old or j == end_new:
        return end_old - i, end_new - j
    if old[i + 1 : i + 4] == new[j + 1 : j + 4] and old[i].partition(":")[0] == new[j].partition(":")[0]:
        return 1, 1
    found = []
    for near, far, start, other, stop in ((old, new, i, j, end_new), (new, old, j, i, end_old)):
        # A pure insertion or deletion, of any length.
        probe = near[start : start + 12]
        position = other
        while (position := _find(far, probe[0], position + 1, stop + 1)) >= 0:
            if far[position : position + len(probe)] == probe:
                found.append((0, position - other) if near is old else (position - other, 0))
                break
    if found:
        return min(found, key=sum)
    windows = old[i : min(i + _RESYNC_WITHIN, end_old)], new[j : min(j + _RESYNC_WITHIN, end_new)]
    first = difflib.SequenceMatcher(None, *windows, autojunk=False).get_matching_blocks()[0]
    return first.a, first.b


def _find(lines: Sequence[str], line: str, start: int, stop: int) -> int:
    try:
        return lines.index(line, start, stop)
    except ValueError:
        return -1


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    groups: list[list[Block]] = []
    for block in _blocks(old, new):
        if groups and block[0] - groups[-1][-1][1] <= 2 * _CONTEXT:
            groups[-1].append(block)
        else:
            groups.append([block])
    for group in groups:
        lead, trail = min(_CONTEXT, group[0][0]), min(_CONTEXT, len(old) - group[-1][1])
        position, start_new = group[0][0] - lead, group[0][2] - lead
        sizes = group[-1][1] + trail - position, group[-1][3] + trail - start_new
        yield f"@@ -{position + bool(sizes[0])},{sizes[0]} +{start_new + bool(sizes[1])},{sizes[1]} @@"
        for old_start, old_end, new_start, new_end in group:
            yield from (" " + line for line in old[position:old_start])
            yield from ("-" + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end])
            position = old_end
        yield from (" " + line for line in old[position : position + trail])
