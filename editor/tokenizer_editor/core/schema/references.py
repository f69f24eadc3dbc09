"""The places that name a token or its id."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# What a place is to its token. A token that is needed cannot be removed; one that is listed leaves the list.
Bond = Literal["defines", "needs", "lists", "mentions"]
# The role, the stop ids or the template that a place is, with its name.
PartName = tuple[Literal["role", "stop", "template"], str]


class TokenQuery(NamedTuple):
    """The tokens that are asked about. `all_tokens` tell a name from a longer one that holds it.

    Only those `in_texts` are looked for inside templates and prompts.
    """

    names: Collection[str]
    by_id: Mapping[int, str]
    all_tokens: Collection[str]
    in_texts: Collection[str]


@dataclass(frozen=True)
class Reference:
    token: str
    file: str
    key: str
    bond: Bond = "needs"
    # What to call it in a sentence, where that is not its key and file.
    phrase: str | None = None
    # Why a rename cannot follow.
    obstacle: str | None = None
    # The name is a class's default, or is read in a way that no format knows. A rename writes it to the key.
    is_assumed: bool = False
    role: str | None = None
    # What a rename, although it follows, changes for those who call the model.
    caution: str | None = None
    # Only a file whose keys are not those of a folder says so.
    part: PartName | None = None

    @property
    def place(self) -> str:
        return self.phrase or f"{self.key} in {self.file}"


@dataclass(frozen=True)
class Use:
    """One place that names a token or its id, and what removing or renaming the token would mean there."""

    file: str
    key: str
    bond: Bond
    obstacle: str | None = None
    is_assumed: bool = False
    caution: str | None = None
    part: PartName | None = field(default=None, repr=False)

    @property
    def effect(self) -> str:
        return "fixes its name" if self.obstacle else "defaults to it" if self.is_assumed else _BONDS[self.bond]

    @property
    def explanation(self) -> str:
        return f"cannot be renamed: {self.obstacle}" if self.obstacle else self.effect


_BONDS: dict[Bond, str] = {
    "defines": "defines it",
    "needs": "relies on it",
    "lists": "lists it",
    "mentions": "has a copy that is ignored",
}
