"""How two tokenizers differ: in their tables and settings, and in what they do to a text."""

import json
from collections import Counter
from dataclasses import dataclass, field, fields
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..encoding.loaders import Loaders
from ..formats.model_config import ModelConfigFile
from ..formats.role_files import DECODER, LIST, ROLE_GROUPS
from ..formats.templates import KEY as TEMPLATE_KEY
from ..formats.text import decode, read_bytes
from ..formats.tokenizer_json import STAGES
from ..model.errors import LoaderError
from ..model.escapes import count, quote, visible
from ..model.progress import Progress
from ..model.ranges import find_runs
from ..model.roles import role_label
from ..model.settings import PIPELINE_SETTINGS
from ..model.token import FLAGS, AddedToken, make_token
from ..model.values import same
from ..snapshot.snapshot import Snapshot

Item = dict[str, Any]
_BATCH_CHARACTERS = 200_000
_MOST_LINES = 1000


@dataclass(frozen=True)
class Difference:
    """From A to B. Base entries count as well as added tokens, since an id's meaning is what a model learnt."""

    added: list[Item]
    removed: list[Item]
    renamed: list[Item]
    moved: list[Item]
    flags: list[Item]
    roles: list[Item]
    settings: list[Item]

    def as_dict(self) -> dict[str, list[Item]]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __bool__(self) -> bool:
        return any(self.as_dict().values())


@dataclass(frozen=True)
class Line:
    """One line of a readable comparison. `tokens` are its subjects."""

    kind: str
    ids: str
    text: str
    tokens: list[str] = field(default_factory=list)


def _ids(snapshot: Snapshot, with_base: bool) -> dict[str, int]:
    return {
        **(snapshot.base_ids if with_base else {}),
        **{name: t.id for name, t in snapshot.table.by_content.items()},
    }


def compare(a: Snapshot, b: Snapshot) -> Difference:
    with_base = bool(a.vocabulary and b.vocabulary and a.vocabulary is not b.vocabulary)
    old, new = _ids(a, with_base), _ids(b, with_base)
    gone = {i: name for name, i in old.items() if b.id_of(name) is None}
    came = {i: name for name, i in new.items() if a.id_of(name) is None}
    renamed = [{"id": i, "content": came[i], "old": gone[i], "new": came[i]} for i in sorted(gone.keys() & came.keys())]
    moved = [
        {"id": i, "content": name, "old": a.id_of(name), "new": i}
        for name, i in new.items()
        if a.id_of(name) not in (None, i)
    ]
    moved.sort(key=itemgetter("id"))

    def only_in(
        one: Snapshot,
        other: Snapshot,
        ids: dict[str, int],
        unmatched: dict[int, str],
        renames: dict[int, str],
    ) -> list[Item]:
        """Entries that the other side lacks, and added tokens that it has only as base entries."""
        found = {name for i, name in unmatched.items() if i not in renames}
        found |= {
            name
            for name in one.table.by_content
            if name not in other.table.by_content and other.id_of(name) is not None
        }
        return [{"id": ids[name], "content": name} for name in sorted(found, key=ids.__getitem__)]

    former = {came[i]: gone[i] for i in gone.keys() & came.keys()}
    flags = [
        {"id": token.id, "content": name, "flag": flag, "old": was, "new": now}
        for name, token in b.table.by_content.items()
        if (before := a.table.by_content.get(former.get(name, name))) and before.flag_values != token.flag_values
        for flag, was, now in zip(FLAGS, before.flag_values, token.flag_values, strict=True)
        if was != now
    ]
    roles = [
        {"role": role_label(role), "old": a.roles.get(role), "new": b.roles.get(role)}
        for role in dict.fromkeys([*a.roles, *b.roles])
        if a.roles.get(role) != b.roles.get(role)
    ]
    one, other = _settings(a), _settings(b)
    settings = [
        {"key": key, "old": one.get(key), "new": other.get(key)}
        for key in dict.fromkeys([*one, *other])
        if not same(one.get(key), other.get(key)) and ((key in one and key in other) or not key.startswith(_OPTIONAL))
    ]
    return Difference(
        only_in(b, a, new, came, gone), only_in(a, b, old, gone, came), renamed, moved, flags, roles, settings
    )


# Compared only where both sides have the file.
_OPTIONAL = ("tokenizer.json:", "config.json:", "generation_config.json:")


def _settings(snapshot: Snapshot) -> dict[str, Any]:
    hidden = {DECODER, LIST, TEMPLATE_KEY, *ROLE_GROUPS, *snapshot.written_roles}
    found = {key: value for key, value in snapshot.settings.items() if key not in hidden}
    found[LIST] = snapshot.listed
    found |= {
        TEMPLATE_KEY + ("" if name == "default" else f".{name}"): text for name, text in snapshot.templates.items()
    }
    if tokenizer := snapshot.tokenizer:
        found |= {key: tokenizer.value.get(key) for key in PIPELINE_SETTINGS}
        found |= {f"tokenizer.json:{key}": tokenizer.value.get(key) for key in STAGES if key != "model"}
        found["tokenizer.json:merges"] = len(tokenizer.vocabulary.merges)
    for config in snapshot.files_of(ModelConfigFile):
        found |= {f"{config.name}:{'.'.join(path)}": value for path, value in config.token_ids().items()}
        found[f"{config.name}:vocab_size"] = config.embedding_rows
    return found


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 4:
        return count(len(value), "item")
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else text[:99] + "…"


def _folded(kind: str, items: list[Item], describe: str = "") -> list[Line]:
    tokens: list[AddedToken] = [make_token(item["id"], item["content"], {}) for item in items]
    return [
        Line(
            kind,
            _span(run.tokens[0].id, run.tokens[-1].id),
            run.label() + describe,
            [t.content for t in run.tokens],
        )
        for run in find_runs(tokens)
    ]


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}–{last}"


def describe(difference: Difference) -> list[Line]:
    """Ranges are folded. An id whose meaning changed comes first: that is what ruins a trained model."""
    lines = []
    olds = _folded("renamed", [{"id": item["id"], "content": item["old"]} for item in difference.renamed])
    news = _folded("renamed", difference.renamed)
    if [line.ids for line in olds] == [line.ids for line in news]:
        lines += [
            Line("renamed", new.ids, f"{old.text} → {new.text}", new.tokens)
            for old, new in zip(olds, news, strict=True)
        ]
    else:
        lines += [
            Line("renamed", str(i["id"]), f"{visible(i['old'])} → {visible(i['new'])}", [i["new"]])
            for i in difference.renamed
        ]
    by_shift: dict[int, list[Item]] = {}
    for item in difference.moved:
        by_shift.setdefault(item["new"] - item["old"], []).append(item)
    for shift, items in by_shift.items():
        lines += _folded("moved", items, f" moved by {shift:+}")
    lines += _folded("removed", difference.removed) + _folded("added", difference.added)
    for flag in FLAGS:
        for value in (True, False):
            items = [item for item in difference.flags if item["flag"] == flag and item["new"] == value]
            lines += _folded("flags", items, f": {flag} {'on' if value else 'off'}")
    for item in difference.roles:
        was, now = (quote(item[side]) if item[side] else "unset" for side in ("old", "new"))
        lines.append(Line("role", "", f"{item['role']}: {was} → {now}"))
    for item in difference.settings:
        was, now = _brief(item["old"]), _brief(item["new"])
        lines.append(Line("setting", "", f"{item['key']}: " + (f"{was} → {now}" if was != now else "changed")))
    return lines


@dataclass(frozen=True)
class TextReport:
    """`changed` holds the first lines that tokenize differently: number, text, and both counts."""

    lines: int
    tokens_before: int
    tokens_after: int
    new_token_uses: dict[str, int]
    changed_lines: int
    changed: list[tuple[int, str, int, int]]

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
    changed: list[tuple[int, str, int, int]] = []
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
                changed.append((number, line, len(old), len(now)))
        start = end
    counts = {new[token_id]: uses[token_id] for token_id in sorted(new, key=lambda i: -uses[i])}
    return TextReport(len(lines), before, after, counts, changed_lines, changed)
