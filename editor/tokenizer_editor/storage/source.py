"""Where a document lives on disk, and what was there when it was read."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.errors import UnreadableError
from ..core.formats import names
from ..core.formats.text import read_bytes
from ..features.gguf.header import header_at
from .hub_address import HubAddress


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digests_of(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: digest(data) for name, data in contents.items()}


def member_names(folder: Path) -> list[str]:
    """An optional file that is a link to nothing is left out, as loaders leave it out."""
    return [name for name in _names_in(folder) if name in names.ESSENTIAL or (folder / name).exists()]


def broken_links(folder: Path) -> list[str]:
    return [name for name in _names_in(folder) if not (folder / name).exists()]


def _names_in(folder: Path) -> list[str]:
    try:
        found = [path.name for path in folder.iterdir()]
        for inner in [name for name in found if names.holds_members(name) and (folder / name).is_dir()]:
            found += [f"{inner}/{path.name}" for path in (folder / inner).iterdir()]
    except OSError as error:
        raise UnreadableError(str(folder), f"{error.strerror}.") from None
    return sorted(name for name in found if names.is_member(name) and not (folder / name).is_dir())


@dataclass(frozen=True)
class HubFolder:
    """A folder of one commit. `sizes` has each file in it or below it, with 0 where the Hub does not tell."""

    address: HubAddress
    commit: str
    sizes: Mapping[str, int]


@dataclass(frozen=True)
class Source:
    """`address` opens it again. A lone file is known by `lone`: its standard name and its name on disk."""

    address: str
    name: str
    folder: Path | None = None
    lone: tuple[str, str] | None = None
    digests: Mapping[str, str] = field(default_factory=dict)
    # Why it cannot be saved in place.
    read_only: str | None = None
    hub: HubFolder | None = None

    @classmethod
    def of_gguf(cls, path: Path, header: bytes) -> Self:
        # A link keeps its own name: in the Hub cache it leads to a hash.
        folder, digests = path.parent.resolve(), {names.GGUF: digest(header)}
        lone = names.GGUF, path.name
        return cls(str(folder / path.name), path.name, folder, lone, digests, "A GGUF is never overwritten.")

    @property
    def gguf(self) -> Path | None:
        return self.folder / self.lone[1] if self.folder and self.lone and self.lone[0] == names.GGUF else None

    def disk_name(self, name: str) -> str:
        return self.lone[1] if self.lone and name == self.lone[0] else name

    def read(self) -> dict[str, bytes]:
        """What is on disk now, by standard name."""
        if self.folder is None:
            return {}
        if self.gguf:
            return {names.GGUF: header_at(self.gguf).to_bytes()}
        if self.lone:
            path = self.folder / self.lone[1]
            return {self.lone[0]: read_bytes(path)} if path.exists() else {}
        return {name: read_bytes(self.folder / name) for name in member_names(self.folder)}

    def changed_in(self, on_disk: Mapping[str, bytes]) -> list[str]:
        """The files that someone else has changed, added or removed."""
        now = digests_of(on_disk)
        changed = {name for name, _ in now.items() ^ self.digests.items()}
        return sorted(map(self.disk_name, changed))
