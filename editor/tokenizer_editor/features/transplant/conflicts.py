"""Where two tokenizers say different things about a flag, a role or a template, and taking the other's side."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from ...checks.compare.differences import flag_changes, role_changes
from ...core.errors import RefusedError
from ...core.formats.template_files import is_copy
from ...core.phrases import quote, quote_some, quote_text
from ...core.schema.roles import role_label
from ...core.schema.token import short_flags
from ...core.snapshot.generation import generates_text, stop_obstacle, stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...core.values import shared_start
from ...operations.base import Operation
from ...operations.chat_templates import ChangeTemplate
from ...operations.flags import ChangeFlags
from ...operations.roles import AssignRole
from ...operations.stopping import StopAt

Kind = Literal["flags", "role", "template"]


class Conflict(NamedTuple):
    """`name` is the token's, the role's or the template's. `ours` and `theirs` are for a user to read."""

    kind: Kind
    name: str
    ours: str
    theirs: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"


def conflicts_between(ours: Snapshot, other: Snapshot) -> list[Conflict]:
    """A role or a template that only the other has counts too, since it changes how our model is used."""
    tokens = dict.fromkeys(change.content for change in flag_changes(ours, other, {}))
    found = [Conflict("flags", name, _flags(ours, name), _flags(other, name)) for name in tokens]
    found += [
        Conflict("role", change.role, quote(change.old) if change.old else "unset", quote(change.new))
        for change in role_changes(ours, other)
        if change.new
    ]
    return found + [
        Conflict("template", name, *_partings(ours.templates.get(name), text))
        for name, text in other.templates.items()
        if not is_copy(ours.templates.get(name), text)
    ]


def _flags(snapshot: Snapshot, name: str) -> str:
    return short_flags(snapshot.table.by_content[name].flags) or "no flag"


def _partings(ours: str | None, theirs: str) -> tuple[str, str]:
    """Two templates from a little before the place where they part."""
    start = max(shared_start(ours or "", theirs) - 10, 0)
    one, other = (quote_text("…" * bool(start) + text[start:][:50] + "…") for text in (ours or "", theirs))
    return "none" if ours is None else one, other


def picked(conflicts: Sequence[Conflict], picks: Sequence[str], other: Snapshot) -> list[Conflict]:
    """Each pick is a conflict's key, or a kind for all of those. One that has been settled already is no mistake."""
    subjects = {
        "flags": other.table.by_content,
        "role": [*map(role_label, other.roles), *other.roles],
        "template": other.templates,
    }
    wanted = set()
    for pick in picks:
        word, _, name = pick.partition(":")
        kind = next((each for each in get_args(Kind) if word.lower() in (each, f"{each}s")), None)
        if kind is None or (name and name not in subjects[kind]):
            known = quote_some(each.key for each in conflicts) or "none"
            raise RefusedError(f"{quote(pick)} names no conflict. These two have {known}.")
        wanted.add((kind, role_label(name) if kind == "role" else name))
    return [each for each in conflicts if not wanted.isdisjoint([(each.kind, ""), (each.kind, each.name)])]


def taking(conflicts: Sequence[Conflict], ours: Snapshot, other: Snapshot) -> Iterator[Operation]:
    """The edits that settle these the other's way. Roles come first, since a role's token has to be special."""
    roles = {role_label(role): name for role, name in other.roles.items()}
    yield from (AssignRole.of(each.name, roles[each.name]) for each in conflicts if each.kind == "role")
    by_flags: dict[tuple[tuple[str, bool], ...], list[str]] = {}
    for name in (each.name for each in conflicts if each.kind == "flags"):
        by_flags.setdefault(tuple(other.table.by_content[name].flags.items()), []).append(name)
    yield from (ChangeFlags(tokens=tokens, **dict(flags)) for flags, tokens in by_flags.items())
    templates = [each.name for each in conflicts if each.kind == "template"]
    yield from (ChangeTemplate(text=other.templates[name], name=name) for name in templates)
    # A template's turns end with its own stop tokens.
    if templates and generates_text(other) and not (stop_obstacle(ours) or ours.stops.are_assumed):
        yield StopAt(tokens=stop_tokens(other))
