"""Where a document lives on disk, and what was there when it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from ..core.cancel import Cancel
from ..core.formats.layouts import Place, below, inside
from ..core.progress import Progress
from ..core.snapshot.parsing import parse_model
from ..core.snapshot.snapshot import Snapshot
from .digests import digests_of
from .exporting import check_target, write_new_folder
from .hub_address import HubAddress
from .members import member_names
from .permissions import restrict
from .streams import read_bytes


@dataclass(frozen=True)
class HubFolder:
    """A folder of one commit. `sizes` has each file in it or below it, with 0 where the Hub does not tell."""

    address: HubAddress
    commit: str
    sizes: Mapping[str, int]

    def below(self, folder: str) -> "HubFolder":
        sizes = {name: self.sizes[inside(folder, name)] for name in below(folder, self.sizes)}
        return HubFolder(replace(self.address, path=inside(self.address.path, folder)), self.commit, sizes)


@dataclass(frozen=True)
class Source:
    """A folder or a lone file. A feature subclasses it for another kind of container, such as a GGUF.

    `address` opens it again. A lone file is known by `lone`: its standard name and its name on disk.
    """

    # What an export is called, and the ending of its name if it is one file.
    noun: ClassVar[str] = "folder"
    suffix: ClassVar[str] = ""

    address: str
    name: str
    folder: Path | None = None
    lone: tuple[str, str] | None = None
    digests: Mapping[str, str] = field(default_factory=dict)
    # Why it cannot be saved in place.
    read_only: str | None = None
    hub: HubFolder | None = None
    # What is wrong with a file on disk that writing it puts right, such as a byte order mark.
    flaws: Mapping[str, str] = field(default_factory=dict)
    # The only part that edits reach, if the user picked one.
    part: str | None = None
    # Of an adapter's base, if the user named it.
    base_address: str | None = None
    # The base's tokenizer, which stands in for an adapter that has none until a save writes it here.
    borrowed: Mapping[str, bytes] = field(default_factory=dict)

    def disk_name(self, name: str) -> str:
        return self.lone[1] if self.lone and name == self.lone[0] else name

    def read(self) -> dict[str, bytes]:
        """What is on disk now, by standard name."""
        if self.folder is None:
            return {}
        if self.lone:
            path = self.folder / self.lone[1]
            return {self.lone[0]: read_bytes(path)} if path.exists() else {}
        return {name: read_bytes(self.folder / name) for name in member_names(self.folder)}

    def changed_in(self, on_disk: Mapping[str, bytes]) -> list[str]:
        """The files that someone else has changed, added or removed."""
        now = digests_of(on_disk)
        changed = {name for name, _ in now.items() ^ self.digests.items()}
        return sorted(map(self.disk_name, changed))

    def holding(self, contents: Mapping[str, bytes]) -> Self:
        """As it is once these files have been written to it."""
        return replace(self, digests=digests_of(contents), flaws={}, borrowed={})

    def of_model(self, place: Place) -> "Source":
        """The subfolder that has one part's config.json and weights."""
        if place.model is None:
            return Source("", place.name)
        if not (place.model and self.folder):
            return self
        hub = self.hub and self.hub.below(place.model)
        return Source(self.address, self.name, self.folder / place.model, read_only=self.read_only, hub=hub)

    def parse(self, contents: Mapping[str, bytes]) -> Snapshot:
        """Another version of its files."""
        return parse_model(contents, self.part)[0]

    def restrict(self, copy: Path, name: str) -> None:
        """Make a copy of one of its files, or a new file that tells as much, no more open than its own."""
        if self.folder:
            restrict(copy, self.folder, self.disk_name(name), map(self.disk_name, self.digests))

    def check_target(self, target: Path) -> None:
        """Raise RefusedError, before any slow work, if it cannot be exported there."""
        check_target(target)

    def export(self, target: Path, contents: Mapping[str, bytes], progress: Progress, cancel: Cancel | None) -> None:
        """Write these files as a new one of its kind, whole or not at all."""
        write_new_folder(target, contents, self.restrict)

    def copy_at(self, target: Path, contents: Mapping[str, bytes]) -> "Source":
        """The source that an export has made."""
        folder = target.resolve()
        return Source(str(folder), folder.name, folder, None, digests_of(contents), part=self.part)
