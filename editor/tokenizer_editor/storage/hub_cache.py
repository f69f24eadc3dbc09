"""Telling whether the Hub cache holds all of a tokenizer's files.

The cache keeps whatever some program asked for, so each fetch first notes which files its commit has.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..core.formats import names
from ..core.formats.layouts import below, inside, members_of
from ..core.phrases import some
from .digests import digest
from .durable import replace_file
from .hub_address import HubAddress
from .members import member_names

LISTING_VERSION = 1
_KEPT_COMMITS = 5
_COMMIT = re.compile(r"[0-9a-f]{40}")


def _place_in_cache(folder: Path) -> tuple[HubAddress, Path] | None:
    for snapshot in (folder, *folder.parents):
        kind, _, repository = snapshot.parent.parent.name.partition("s--")
        if snapshot.parent.name == "snapshots" and kind in ("model", "dataset", "space") and repository:
            path = "/".join(folder.relative_to(snapshot).parts)
            return HubAddress(repository.replace("--", "/"), kind, path=path), snapshot
    return None


def cached_name(folder: Path) -> str | None:
    """“owner/name” for a folder inside the Hub cache."""
    found = _place_in_cache(folder)
    return found[0].name if found else None


def is_cached(folder: Path) -> bool:
    return _place_in_cache(folder) is not None


@dataclass(frozen=True)
class Listing:
    """The files of one commit."""

    commit: str
    files: list[str]

    def folder_of(self, path: str) -> str:
        """An address may name one of the tokenizer's files."""
        if path not in self.files:
            return path
        parts = PurePosixPath(path).parts
        is_in_subfolder = len(parts) > 1 and parts[-2] == names.TEMPLATE_FOLDER
        return "/".join(parts[: -2 if is_in_subfolder else -1])

    def members(self, folder: str) -> list[str]:
        return [inside(folder, name) for name in members_of(below(folder, self.files))]


def _listings_folder(address: HubAddress) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "tokenizer-editor", _repository_folder(address).name)


def _listings_file(address: HubAddress) -> Path:
    return _listings_folder(address) / f"{digest((address.revision or 'main').encode())[:16]}.json"


def _repository_folder(address: HubAddress) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "--".join([f"{address.kind}s", *address.repository.split("/")]))


def _read(path: Path) -> list[Listing]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == LISTING_VERSION:
            return [Listing(**each) for each in stored["listings"] if _COMMIT.fullmatch(each["commit"])]
    return []


def record_listing(address: HubAddress, listing: Listing) -> None:
    path = _listings_file(address)
    listings = [listing, *(each for each in _read(path) if each.commit != listing.commit)][:_KEPT_COMMITS]
    with suppress(OSError):  # A read-only cache only loses the use of this commit offline.
        stored = {"version": LISTING_VERSION, "listings": list(map(vars, listings))}
        replace_file(path, json.dumps(stored).encode())


def _listing_of(address: HubAddress, commit: str, cache: Path) -> Listing | None:
    from huggingface_hub import errors, get_cached_repo_tree

    for path in _listings_folder(address).glob("*.json"):
        if found := next((each for each in _read(path) if each.commit == commit), None):
            return found
    with suppress(errors.CachedRepoTreeNotFoundError, errors.HFValidationError):
        tree = get_cached_repo_tree(address.repository, repo_type=address.kind, revision=commit, cache_dir=cache)
        return Listing(commit, [file.path for file in tree])
    return None


def _lacking(snapshot: Path, files: Iterable[str]) -> list[str]:
    return [file for file in files if not (snapshot / file).exists()]


def partial_copy_notices(folder: Path) -> tuple[str, ...]:
    """What to say of a cached folder that was opened by its path, if it is known to lack files."""
    if (found := _place_in_cache(folder)) is None or not _COMMIT.fullmatch(found[1].name):
        return ()
    address, snapshot = found
    listing = _listing_of(address, snapshot.name, snapshot.parents[2])
    lacking = _lacking(snapshot, listing.members(address.path)) if listing else []
    return (f"This cached copy is partial: it lacks {some(lacking)}. Open {address} to get all.",) if lacking else ()


@dataclass(frozen=True)
class CachedCopy:
    """`is_listed` is false where another program filled the cache, and only the essential files are vouched for."""

    folder: Path
    commit: str
    lacking: list[str]
    is_listed: bool


def cached_copies(address: HubAddress) -> Iterator[CachedCopy]:
    """The revision's commits that some program began to fetch, the newest first."""
    repository, revision = _repository_folder(address), address.revision or "main"
    commits = [*(listing.commit for listing in _read(_listings_file(address))), revision]
    with suppress(OSError, ValueError):  # Where other programs last found the revision.
        ref, noted = repository / "refs" / revision, _listings_file(address)
        is_newer = not noted.exists() or ref.stat().st_mtime > noted.stat().st_mtime
        commits.insert(0 if is_newer else len(commits), ref.read_text(encoding="utf-8").strip())
    for commit in dict.fromkeys(filter(_COMMIT.fullmatch, commits)):
        snapshot = repository / "snapshots" / commit
        if listing := _listing_of(address, commit, repository.parent):
            path = listing.folder_of(address.path)
            lacking = _lacking(snapshot, listing.members(path))
        else:
            path = str(PurePosixPath(address.path).parent) if (snapshot / address.path).is_file() else address.path
            lacking = _lacking_essentials(snapshot / path, repository / ".no_exist" / commit / path)
        if listing.members(path) if listing else (snapshot / path).is_dir() and member_names(snapshot / path):
            yield CachedCopy(snapshot / path, commit, lacking, listing is not None)
    if longer := address.with_longer_revision():
        yield from cached_copies(longer)


def _lacking_essentials(folder: Path, known_absent: Path) -> list[str]:
    lacking = _lacking(known_absent, _lacking(folder, names.ESSENTIAL))
    has_vocabulary = any((folder / name).exists() for name in names.VOCABULARY_FILES if name != names.MERGES)
    return lacking or ([] if has_vocabulary else ["the vocabulary"])
