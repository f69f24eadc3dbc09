"""Diffs as the window shows them: short enough to read, and in colour."""

from collections.abc import Mapping, Sequence
from difflib import unified_diff
from typing import NamedTuple

from PySide6.QtGui import QColor, QTextCharFormat

from ...checks.compare.file_diffs import changed_files, file_diff
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import template_choices
from ...core.values import shared_start
from ..widgets import theme

_MOST_LINES, _LONGEST_LINE, _CONTEXT = 1500, 500, 40


class FileChange(NamedTuple):
    name: str
    counts: str
    lines: Sequence[str]


def _around_the_change(old: str, new: str) -> list[str]:
    """A template in a config is one long line, and its change may be anywhere in it."""
    start = shared_start(old[1:], new[1:]) + 1
    end = shared_start(old[start:][::-1], new[start:][::-1])
    head, tail = max(start - _CONTEXT, 1), max(end - _CONTEXT, 0)
    return [line[0] + "…" * (head > 1) + line[head : len(line) - tail] + "…" * bool(tail) for line in (old, new)]


def _shortened(lines: list[str]) -> list[str]:
    shown = lines[:_MOST_LINES]
    for place in range(len(shown) - 1):
        old, new = shown[place : place + 2]
        if (old[:1], new[:1]) == ("-", "+") and max(len(old), len(new)) > 3 * _CONTEXT:
            shown[place : place + 2] = _around_the_change(old, new)
    longest = {"+": _LONGEST_LINE, "-": _LONGEST_LINE}
    shown = [
        line if len(line) <= (most := longest.get(line[:1], 3 * _CONTEXT)) else line[:most] + "…" for line in shown
    ]
    return shown + [f"… and {len(lines) - _MOST_LINES:,} more lines"] * (len(lines) > _MOST_LINES)


def _change(name: str, lines: list[str]) -> FileChange:
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    return FileChange(name, f"+{added:,} −{removed:,}", _shortened(lines))


def file_changes(before: Snapshot, after: Snapshot, flaws: Mapping[str, str] = {}) -> list[FileChange]:
    return [
        _change(name, file_diff(before, after, name, flaws).removesuffix("\n").split("\n")[2:])
        for name in changed_files(before, after, flaws)
    ]


def template_changes(before: Snapshot, after: Snapshot) -> list[FileChange]:
    """In the templates' own lines, and not as a JSON file spells them."""
    found = []
    for choice in template_choices(before):
        if (old := choice.text_in(before)) != (new := choice.text_in(after)):
            files = ", ".join(file.name for file in choice.files_in(before))
            found.append(_change(files, list(unified_diff(old.split("\n"), new.split("\n"), lineterm=""))[2:]))
    return found


def diff_style(line: str) -> QTextCharFormat:
    shade, style = theme.colours(), QTextCharFormat()
    style.setFont(theme.monospace())
    style.setForeground(QColor({"+": shade.good, "-": shade.error}.get(line[:1], shade.muted)))
    return style
