"""The rows of the special-token table, and the edits that typing in one makes. It is pure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...core.formats import names
from ...core.phrases import quote
from ...core.schema.roles import role_label
from ...core.schema.token import NewToken
from ...core.snapshot.generation import FRAME_SETTINGS, framing_tokens, stop_obstacle, stop_tokens
from ...core.snapshot.references import references_to
from ...core.snapshot.snapshot import Snapshot
from ...operations.adding import AddTokens
from ...operations.base import Operation
from ...operations.compound import Compound
from ...operations.flags import ListTokens
from ...operations.placing import Placement
from ...operations.roles import AssignRole
from ...operations.stopping import StopAt
from ...operations.uses import Place, uses_through_roles


class SpecialRow(NamedTuple):
    """A "stop" row is for a stop token that has no other. The "listed" row with no token is where one is typed."""

    kind: Literal["role", "listed", "stop"]
    content: str | None
    role: str = ""
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or role_label(self.role) or self.kind


@dataclass(frozen=True)
class Specials:
    """`stops` is None where nothing generates. `framing` has the tokens that each of the frame settings is about."""

    rows: Sequence[SpecialRow] = ()
    stops: Collection[str] | None = None
    framing: Mapping[str, Collection[str]] = field(default_factory=dict)


def _generates(snapshot: Snapshot) -> bool:
    """A tokenizer with no model and no chat beside it has nothing to stop."""
    has_model = not snapshot.stops.are_assumed and "eos_token" in snapshot.roles
    return bool(snapshot.templates or names.GENERATION_CONFIG in snapshot.files or has_model) and not stop_obstacle(
        snapshot
    )


def specials_of(snapshot: Snapshot, own_roles: Sequence[str]) -> Specials:
    """`own_roles` get a row even while they have no token."""
    labels = snapshot.usual_roles
    roles = dict.fromkeys([*labels, *snapshot.roles, *own_roles])
    stops = stop_tokens(snapshot) if _generates(snapshot) else None
    others = [name for name in stops or () if name not in snapshot.roles.values() and name not in snapshot.listed]
    rows = [
        *(SpecialRow("role", snapshot.roles.get(role), role, labels.get(role, "")) for role in roles),
        *(SpecialRow("stop", name) for name in others),
        *[SpecialRow("listed", None)] * snapshot.can("configs"),
        *(SpecialRow("listed", name) for name in snapshot.listed),
    ]
    return Specials(rows, stops, {setting: framing_tokens(snapshot, setting) for setting in FRAME_SETTINGS})


def users_of(snapshot: Snapshot, rows: Sequence[SpecialRow]) -> dict[str, str]:
    """For each token, what relies on it beside the table's own columns."""
    found: dict[str, dict[str, None]] = {}
    for name in snapshot.roles.values():
        found[name] = dict.fromkeys(Place.of(use).label for use in uses_through_roles(snapshot, name))
    for reference in references_to(snapshot, filter(None, (row.content for row in rows))):
        if reference.bond != "mentions" and (place := Place.of(reference)).kind in ("template", "file"):
            found.setdefault(reference.token, {})[place.label] = None
    return {
        name: ", ".join(sorted(labels, key=lambda label: "template" not in label)) for name, labels in found.items()
    }


def putting(row: SpecialRow, content: str | None) -> Operation:
    """Put a token in a row, in the place of the one that it has. None clears the row."""
    if row.kind == "role":
        return AssignRole.of(row.role, content)
    kind = ListTokens if row.kind == "listed" else StopAt
    steps = [kind(tokens=[name], unset=name is not content) for name in (content, row.content) if name]
    if len(steps) == 1:
        return steps[0]
    return Compound(name=f"{steps[0].title}, not {quote(row.content or '')}", operations=steps)


def adding(row: SpecialRow, content: str, first_id: int | None) -> Operation:
    """Add a new token, and put it in a row."""
    if row.kind == "role":
        return AssignRole.of(row.role, content, first_id)
    add = AddTokens.of([NewToken(content, {"special": True})], Placement(first_id=first_id))
    return Compound(name=add.title, operations=[add, putting(row, content)])
