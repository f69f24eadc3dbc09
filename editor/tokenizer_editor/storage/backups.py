"""Versions of a folder that the editor keeps for the user: unsaved work, and what a save replaced.

A bundle is a zip file: manifest.json, and under files/ each file that differs from the source.
"""

import json
import os
import stat
import zipfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from ..core.errors import UnreadableError
from ..core.formats import names
from ..core.schema.id_map import Donor, IdMap
from ..core.values import Json
from .digests import digest
from .permissions import set_mode
from .renaming import move
from .source import Source

BUNDLE_VERSION = 1
_ALWAYS_READ = (*names.TOKENIZER_FILES, names.MODEL_CONFIG, names.GENERATION_CONFIG, names.TEMPLATE)


def home() -> Path:
    """The editor's data folder, which may not exist yet. TOKENIZER_EDITOR_HOME overrides the system's place."""
    if chosen := os.environ.get("TOKENIZER_EDITOR_HOME"):
        return Path(chosen)
    from platformdirs import user_data_path

    return user_data_path("tokenizer-editor", appauthor=False)


def private_home() -> Path:
    """Create `home` for writing, or raise OSError. It holds copies of users' files, so nobody else may enter it."""
    (folder := home()).mkdir(parents=True, exist_ok=True, mode=0o700)
    mode = folder.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:  # A sticky folder, such as /tmp, is everybody's on purpose.
        set_mode(folder, 0o700)
    return folder


class SetAside(NamedTuple):
    """`ids` lead from those in the file to today's. With `overwrites`, its rows also replace rows that are in use.

    `part` names the part of the model that they are of, if it has several.
    """

    path: Path
    ids: Mapping[int, int]
    overwrites: bool = True
    part: str = ""

    def followed(self, later: IdMap) -> "SetAside":
        """The same rows after the edits of `later`, less those whose token is gone or replaced."""
        later = later.of_part(self.part)
        now = {stored: later.follow(index) for stored, index in self.ids.items()}
        return self._replace(ids={was: i for was, i in now.items() if i is not None and i not in later.new})


@dataclass(frozen=True)
class RowNotes:
    """What a model's rows need that the files do not show, such as whether a token was renamed or replaced.

    `id_map` leads from the source to the bundle's version. `weights` is a digest of the weights that it is about,
    with the `watched` rows in it. `set_aside` are rows of that version which the weights no longer have.
    """

    id_map: IdMap
    restarts: Collection[str] = ()
    weights: str = ""
    watched: Sequence[int] = ()
    set_aside: Sequence[SetAside] = ()

    def as_dict(self) -> Json:
        """As a bundle's manifest stores it. `of` reads it back."""
        aside = [[rows.path.name, [*rows.ids.items()], rows.overwrites, rows.part] for rows in self.set_aside]
        sample = {"weights": self.weights, "watched": [*self.watched]}
        return _stored_map(self.id_map) | {"restarts": sorted(self.restarts), **sample, "set_aside": aside}

    @classmethod
    def of(cls, stored: Json) -> Self:
        """From a manifest's `rows`. Raises KeyError, TypeError or ValueError if they are damaged."""
        aside = [
            SetAside(DROPPED_ROWS.folder / Path(name).name, dict(ids), overwrites, *part)
            for name, ids, overwrites, *part in stored.get("set_aside", ())
        ]
        return cls(_read_map(stored), stored["restarts"], stored["weights"], stored["watched"], aside)

    @classmethod
    def without_model(cls, id_map: IdMap) -> Self:
        """The way back from a save that changed no row. A token that a restore brings back finds its own."""
        return cls(_keeping_rows(id_map.inverse()))


def _keeping_rows(back: IdMap) -> IdMap:
    own = back if back.moved else IdMap(dropped=back.dropped - back.new, new=back.new - back.dropped)
    return replace(own, parts={name: _keeping_rows(each) for name, each in back.parts.items()})


def _stored_map(id_map: IdMap) -> Json:
    ids = {"moved": [*id_map.moved.items()], "dropped": [*id_map.dropped], "new": [*id_map.new]}
    optional = {
        "parts": {name: _stored_map(each) for name, each in id_map.parts.items()},
        "new_vocabulary": id_map.is_new_vocabulary,
        "adopted": id_map.is_adopted,
        "copied": [*id_map.copied.items()],
        "donors": [vars(donor) | {"names": [*donor.names.items()]} for donor in id_map.donors],
    }
    return ids | {key: value for key, value in optional.items() if value}


def _read_map(stored: Json) -> IdMap:
    return IdMap(
        dict(stored["moved"]),
        frozenset(stored["dropped"]),
        frozenset(stored["new"]),
        parts={name: _read_map(each) for name, each in dict(stored.get("parts", ())).items()},
        is_new_vocabulary=bool(stored.get("new_vocabulary")),
        is_adopted=bool(stored.get("adopted")),
        copied=dict(stored.get("copied", ())),
        donors=[Donor(**each | {"names": dict(each["names"])}) for each in stored.get("donors", ())],
    )


@dataclass(frozen=True)
class Bundle:
    """`files` replace, or with None delete, those of a source whose contents had `digests`."""

    path: Path
    address: str
    name: str
    digests: Mapping[str, str]
    files: Mapping[str, bytes | None]
    rows: RowNotes | None = None
    # How the source was opened.
    part: str | None = None
    base: str | None = None

    def was_made_for(self, source: Source) -> bool:
        """Whether `source` has the files that it was made over, and only others that an earlier release skipped."""
        unknown = source.digests.keys() - self.digests.keys()
        return self.digests.items() <= source.digests.items() and unknown.isdisjoint(_ALWAYS_READ)

    def over(self, contents: Mapping[str, bytes]) -> dict[str, bytes]:
        """The stored version's files, given the source's `contents`. Ask `was_made_for` first."""
        return {name: data for name, data in {**contents, **self.files}.items() if data is not None}


@dataclass(frozen=True)
class BackupStore:
    """One subfolder of the data folder, named `kind`."""

    kind: str

    @property
    def folder(self) -> Path:
        return home() / self.kind

    def made_folder(self) -> Path:
        """Create its folder, open to the user alone, and return it. Raises OSError."""
        (folder := private_home() / self.kind).mkdir(exist_ok=True, mode=0o700)
        return folder

    def path_for(self, source: Source) -> Path:
        """Where the one bundle for this source's address lies, if there is one."""
        return self.folder / f"{digest(os.fsencode(source.address))[:24]}.zip"

    def keep(
        self, source: Source, files: Mapping[str, bytes | None], path: Path | None = None, rows: RowNotes | None = None
    ) -> None:
        """Store `files` as a `Bundle` over `source`, at `path` or else `path_for`. An OSError leaves the old one."""
        path = path or self.path_for(source)
        self.made_folder()
        manifest = {
            "version": BUNDLE_VERSION,
            "address": source.address,
            "name": source.name,
            "digests": dict(source.digests),
            "deleted": [name for name, data in files.items() if data is None],
            **{key: value for key, value in (("part", source.part), ("base", source.base_address)) if value},
            **({"rows": rows.as_dict()} if rows else {}),
        }
        partial = path.with_suffix(".partial")
        with partial.open("wb") as stream:
            partial.chmod(0o600)
            with zipfile.ZipFile(stream, "w") as archive:
                archive.writestr("manifest.json", json.dumps(manifest))
                for name, data in files.items():
                    if data is not None:
                        archive.writestr(f"files/{name}", data)
            stream.flush()
            os.fsync(stream.fileno())
        move(partial, path)

    def paths(self) -> list[Path]:
        """Of the bundles that it holds, by name. A folder that does not exist has none."""
        return sorted(self.folder.glob("*.zip"))


def read_bundle(path: Path) -> Bundle:
    """Read what `BackupStore.keep` wrote. Raises UnreadableError if it is missing, damaged or of a newer format."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["version"] != BUNDLE_VERSION:
                raise UnreadableError(str(path), "it was written by a newer Tokenizer Editor.")
            files: dict[str, bytes | None] = dict.fromkeys(manifest["deleted"])
            for member in archive.namelist():
                if names.is_stored_member(name := member.removeprefix("files/")) or name in manifest["digests"]:
                    files[name] = archive.read(member)
            rows = RowNotes.of(manifest["rows"]) if "rows" in manifest else None
            opened_with = manifest.get("part"), manifest.get("base")
            return Bundle(path, manifest["address"], manifest["name"], manifest["digests"], files, rows, *opened_with)
    except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise UnreadableError(str(path), f"this stored version is damaged ({error}).") from None


PREVIOUS = BackupStore("previous")
RECOVERY = BackupStore("recovery")
LAGGING = BackupStore("lagging")
DROPPED_ROWS = BackupStore("dropped-rows")
