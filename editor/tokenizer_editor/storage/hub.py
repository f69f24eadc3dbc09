"""Fetching a model's tokenizer and config files by name. Only this and `weights/on_hub.py` use the network."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from json import JSONDecodeError
from pathlib import Path, PurePosixPath
from typing import Any

from ..core.cancel import Cancel
from ..core.errors import UnreadableError
from ..core.formats import names
from ..core.formats.foreign_vocabulary import foreign_kind
from ..core.formats.layouts import below
from ..core.phrases import some
from ..core.progress import Bytes, Progress
from . import hub_cache
from .hub_address import HubAddress
from .hub_cache import Listing
from .members import has_tokenizer
from .source import HubFolder
from .streams import check_file_size


@dataclass(frozen=True)
class Fetched:
    """A folder in the user's Hub cache. All its files are of one commit. `hub` is None if the Hub gave no answer."""

    folder: Path
    notices: tuple[str, ...] = ()
    hub: HubFolder | None = None


class _OutageError(UnreadableError):
    """The Hub is out of reach, down or busy."""


def fetch(address: HubAddress, progress: Progress, cancel: Cancel) -> Fetched:
    """Download with the user's own login. While the Hub is down or busy, a whole cached copy will do."""
    progress(f"Looking up {address.repository}…")
    try:
        with explained(address):
            return _download(address, progress, cancel)
    except _OutageError as outage:
        return _from_cache(address, outage.cause.removesuffix("."))


@contextmanager
def explained(address: HubAddress) -> Iterator[None]:
    """Turn the client's errors into ours."""
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError:
        cause = "this model is gated. Accept its terms on its Hub page, then sign in with “hf auth login”."
    except errors.RevisionNotFoundError:
        cause = f"the model has no revision “{address.revision}”."
    except errors.RepositoryNotFoundError:
        cause = "the Hub has no such model. Check the name, or sign in with “hf auth login” if it is private."
    except errors.HFValidationError as error:
        cause = str(error)
    except Exception as error:
        # A download gives the Hub's answer as the cause of its own error.
        answers = (each for each in (error, error.__cause__) if isinstance(each, errors.HfHubHTTPError))
        status = next((each.response.status_code for each in answers), None)
        if status is None and not _is_offline(error):
            if isinstance(error, OSError):
                raise UnreadableError(str(address), f"the Hub cache cannot be written to: {error}.") from None
            raise
        if status is None:
            raise _OutageError(str(address), "the Hub cannot be reached (you may be offline).") from None
        if status == 429 or status >= 500:
            trouble = f"the Hub is {'limiting requests' if status == 429 else 'down'} (HTTP {status})."
            raise _OutageError(str(address), trouble) from None
        cause = "the Hub has no such model." if status == 404 else f"the Hub refused the request (HTTP {status})."
    else:
        return
    raise UnreadableError(str(address), cause)


def _is_offline(error: Exception) -> bool:
    from huggingface_hub import errors

    # The HTTP client's own errors share no base with OSError, and the client varies by version.
    is_of_client = type(error).__module__.startswith("httpx")
    # A proxy's login page is an answer, but no JSON.
    return is_of_client or isinstance(error, ConnectionError | errors.LocalEntryNotFoundError | JSONDecodeError)


def _look_up(address: HubAddress) -> tuple[HubAddress, str, dict[str, int]]:
    """The address as it was meant, the commit that its revision stands at, and each file's size."""
    from huggingface_hub import HfApi, errors

    try:
        found: Any = HfApi().repo_info(
            address.repository, repo_type=address.kind, revision=address.revision, files_metadata=True, timeout=30
        )
    except errors.RevisionNotFoundError:
        if longer := address.with_longer_revision():
            return _look_up(longer)
        raise
    return address, str(found.sha), {file.rfilename: file.size or 0 for file in found.siblings or []}


def download(address: HubAddress, commit: str, name: str, cancel: Cancel, report: Callable[[int], object]) -> Path:
    """One file, into the cache. `report` is told how many of its bytes are there."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, **options: Any) -> None:
            self.received = options.get("initial", 0)
            super().__init__(total=options.get("total"), file=io.StringIO(), disable=True)

        def update(self, n: float = 1) -> None:
            cancel.check()
            self.received += n
            report(int(self.received))

    cancel.check()
    options: dict[str, Any] = {"repo_type": address.kind, "revision": commit, "tqdm_class": Reporter}
    return Path(hf_hub_download(address.repository, name, **options))


def _download(asked: HubAddress, progress: Progress, cancel: Cancel) -> Fetched:
    address, commit, sizes = _look_up(asked)
    listing = Listing(commit, list(sizes))
    folder = listing.folder_of(address.path)
    wanted = listing.members(folder)
    _require_tokenizer(replace(address, path=folder), listing)
    for name in wanted:
        check_file_size(name, sizes[name])
    hub_cache.record_listing(address, listing)
    for number, name in enumerate(wanted, 1):
        progress(message := f"Fetching {name} ({number} of {len(wanted)})…")
        path = download(address, commit, name, cancel, partial(_tell_bytes, progress, message, sizes[name]))
    whole = HubFolder(replace(address, path=""), commit, sizes)
    return Fetched(path.parents[name.count("/")] / folder, hub=whole.below(folder) if folder else whole)


def _tell_bytes(progress: Progress, message: str, size: int, received: int) -> None:
    if size > 1 << 20:
        progress(message, Bytes(received, size))


def _require_tokenizer(address: HubAddress, listing: Listing) -> None:
    paths = [
        path
        for path in map(PurePosixPath, listing.files)
        if path.name in names.TOKENIZER_FILES or foreign_kind(path.name, b"")
    ]
    folders = list(dict.fromkeys("/".join(path.parts[:-1]) for path in paths))
    members = below(address.path, listing.members(address.path))
    if address.path in folders or has_tokenizer(members) or any(map(names.is_adapter_config, members)):
        return
    cause = f"this model has no tokenizer files{f' in “{address.path}”' if address.path else ''}."
    if folders:
        cause += f" Open {some([str(replace(address, path=folder)) for folder in folders])}."
    raise UnreadableError(str(address), cause)


def _from_cache(address: HubAddress, trouble: str) -> Fetched:
    copies = list(hub_cache.cached_copies(address))
    if (whole := next((copy for copy in copies if not copy.lacking), None)) is None:
        state = (
            f"your cached copy is partial: it lacks {some(copies[0].lacking)}"
            if copies
            else "this model is not in your cache"
        )
        raise UnreadableError(str(address), f"{trouble}, and {state}.")
    notice = f"T{trouble[1:]}, so this is your cached copy, of commit {whole.commit[:7]}."
    if not whole.is_listed:
        notice += " Another program fetched it, so it may be partial: a template or a config could be missing."
    return Fetched(whole.folder, (notice,))
