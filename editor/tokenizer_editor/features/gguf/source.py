"""A GGUF on disk: reading its header, and writing a new one around the same tensors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from ...core.cancel import Cancel
from ...core.errors import ChangedOnDiskError, NotWrittenError, RefusedError, UnreadableError
from ...core.paths import typed_path
from ...core.progress import Bytes, Progress
from ...core.snapshot.snapshot import Snapshot
from ...storage.digests import digest
from ...storage.durable import sync_folder
from ...storage.exporting import SCAN_SECONDS, partial_export
from ...storage.hub_address import HubAddress, is_hub_address
from ...storage.locking import locked
from ...storage.reading import Opened, is_path
from ...storage.renaming import move
from ...storage.source import Source
from ...storage.space import check_space
from ...storage.streams import writing
from .file import GgufFile
from .header import Header, header_at, is_gguf, read_header
from .keys import NAME
from .snapshot import GgufSnapshot


@dataclass(frozen=True)
class GgufSource(Source):
    noun = "GGUF"
    suffix = ".gguf"

    @classmethod
    def at(cls, path: Path, header: bytes) -> Self:
        # A link keeps its own name: in the Hub cache it leads to a hash.
        folder, digests, lone = path.parent.resolve(), {NAME: digest(header)}, (NAME, path.name)
        return cls(str(folder / path.name), path.name, folder, lone, digests, "A GGUF is never overwritten.")

    def read(self) -> dict[str, bytes]:
        return {NAME: header_at(Path(self.address)).to_bytes()}

    def parse(self, contents: Mapping[str, bytes]) -> Snapshot:
        return GgufSnapshot.of(GgufFile.parse(contents[NAME]))

    def check_target(self, target: Path) -> None:
        if os.path.lexists(target):
            raise RefusedError(f"{target} exists. A GGUF is written to a new file, so choose a name that is free.")
        super().check_target(target)

    def export(self, target: Path, contents: Mapping[str, bytes], progress: Progress, cancel: Cancel | None) -> None:
        path, header = Path(self.address), contents[NAME]
        self.check_target(target)
        try:
            GgufFile.parse(header)
        except UnreadableError as error:
            raise RefusedError(f"The editor could not open this export again. {error}") from None
        try:
            with path.open("rb") as tensors:
                old = read_header(self.name, tensors)
                if changed := self.changed_in({NAME: old.to_bytes()}):
                    raise ChangedOnDiskError(changed)
                with partial_export(target) as (partial, _):
                    check_space(target, path.stat().st_size + len(header) - old.size)
                    _write_around(tensors, old, header, partial / target.name, progress, cancel)
                    self.restrict(partial / target.name, NAME)
                    with locked(target.parent):
                        self.check_target(target)
                        move(partial / target.name, target, SCAN_SECONDS)
                    sync_folder(target.parent)
        except OSError as error:
            if error.filename == self.address:
                raise UnreadableError(self.address, f"{error.strerror}. The export needs its tensors.") from None
            raise NotWrittenError(target, error) from None

    def copy_at(self, target: Path, contents: Mapping[str, bytes]) -> Source:
        return self.at(target.absolute(), contents[NAME])


def open_gguf(address: str) -> Opened | None:
    """None if the address names something else. Raises UnreadableError for a damaged one, and one on the Hub."""
    if is_hub_address(address) and HubAddress.parse(address).path.lower().endswith(GgufSource.suffix):
        raise UnreadableError(address, "a GGUF is not read from the Hub. Download it, and open that file.")
    path = typed_path(address).absolute()
    if not is_path(address) or path.is_dir() or not (path.exists() and is_gguf(path)):
        return None
    file = GgufFile.checked(path.name, header_at(path))
    return Opened(GgufSnapshot.of(file), GgufSource.at(path, file.data))


def _write_around(
    tensors: BinaryIO, old: Header, new: bytes, target: Path, progress: Progress, cancel: Cancel | None
) -> None:
    """Tensors' offsets count from the aligned end of the header, so they hold after a header of any length."""
    size = tensors.seek(0, os.SEEK_END)
    # With a header of the same length, even the padding stays as it was.
    start, head = (old.size, new) if len(new) == old.size else (old.data_start, new + bytes(-len(new) % old.alignment))
    tensors.seek(start)

    def meter(_: int) -> None:
        if cancel:
            cancel.check()
        progress("Copying the tensors…", Bytes(min(tensors.tell(), size), size))

    with writing(target, "new", meter) as writer:
        writer.write(head)
        writer.copy(tensors, start, size - start, len(head))
