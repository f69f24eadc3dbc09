"""What two tokenizers do to the same text."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..encoding.loaders import Loaders
from ..formats.text import decode, read_bytes
from ..model.errors import LoaderError
from ..model.escapes import count
from ..model.progress import Progress

_BATCH_CHARACTERS = 200_000
_MOST_LINES = 1000


class ChangedLine(NamedTuple):
    number: int
    text: str
    tokens_before: int
    tokens_after: int


@dataclass(frozen=True)
class TextReport:
    """`changed` holds the first lines that tokenize differently."""

    lines: int
    tokens_before: int
    tokens_after: int
    new_token_uses: dict[str, int]
    changed_lines: int
    changed: list[ChangedLine]

    def summary(self) -> str:
        change = f" ({self.tokens_after / self.tokens_before - 1:+.1%})" if self.tokens_before else ""
        return (
            f"{self.tokens_before:,} tokens before and {self.tokens_after:,} after{change}. "
            f"{self.changed_lines:,} of {count(self.lines, 'line')} changed."
        )


def read_lines(path: Path) -> list[str]:
    text, _ = decode(path.name, read_bytes(path))
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def compare_on_text(lines: list[str], a: Loaders, b: Loaders, progress: Progress) -> TextReport:
    for loaders in (a, b):
        if not loaders.real:
            raise LoaderError(loaders.default.error or "Counting tokens needs a vocabulary on both sides.")
    new = {t.id: name for name, t in b.snapshot.table.by_content.items() if name not in a.snapshot.table.by_content}
    uses: Counter[int] = Counter()
    before = after = changed_lines = start = 0
    changed: list[ChangedLine] = []
    while start < len(lines):
        end, size = start, 0
        while end < len(lines) and size < _BATCH_CHARACTERS:
            size, end = size + len(lines[end]) + 1, end + 1
        if a.working.cancel:
            a.working.cancel.check()
        progress(f"Tokenizing line {start + 1:,} of {len(lines):,}…")
        batch = lines[start:end]
        for number, (line, old, now) in enumerate(
            zip(batch, a.working.ids(batch), b.working.ids(batch), strict=True), start + 1
        ):
            before, after = before + len(old), after + len(now)
            uses.update(filter(new.__contains__, now))
            changed_lines += old != now
            if old != now and len(changed) < _MOST_LINES:
                changed.append(ChangedLine(number, line, len(old), len(now)))
        start = end
    counts = {new[token_id]: uses[token_id] for token_id in sorted(new, key=lambda i: -uses[i])}
    return TextReport(len(lines), before, after, counts, changed_lines, changed)
