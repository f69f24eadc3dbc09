"""Fetching a model's tokenizer and config files by name. Nothing else in the editor uses the network."""

import io
from dataclasses import dataclass, replace
from json import JSONDecodeError
from pathlib import Path, PurePosixPath
from typing import Any

from ..formats import names
from ..formats.foreign_vocabulary import foreign_kind
from ..model import limits
from ..model.cancel import Cancel
from ..model.errors import UnreadableError
from ..model.escapes import some
from ..model.progress import Progress
from . import hub_cache
from .hub_address import HubAddress
from .hub_cache import Listing


@dataclass(frozen=True)
class Fetched:
    """A folder in the user's Hub cache. All its files are of one commit."""

    folder: Path
    notices: tuple[str, ...] = ()


def fetch(address: HubAddress, progress: Progress, cancel: Cancel) -> Fetched:
    """Download with the user's own login. While the Hub is down or busy, a whole cached copy will do."""
    progress(f"Looking up {address.repository}…")
    from huggingface_hub import errors

    try:
        return Fetched(_download(address, progress, cancel))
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
            return _from_cache(address, "the Hub cannot be reached (you may be offline)")
        if status == 429 or status >= 500:
            return _from_cache(
                address, f"the Hub is {'limiting requests' if status == 429 else 'down'} (HTTP {status})"
            )
        cause = "the Hub has no such model." if status == 404 else f"the Hub refused the request (HTTP {status})."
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


def _download(asked: HubAddress, progress: Progress, cancel: Cancel) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, **options: Any) -> None:
            self.received = 0.0
            super().__init__(total=options.get("total"), file=io.StringIO(), disable=True)

        def update(self, n: float = 1) -> None:
            cancel.check()
            before, self.received = self.received, self.received + n
            if int(self.received) >> 20 > int(before) >> 20:
                progress(f"Fetching {name}: {int(self.received) >> 20} MB…")

    address, commit, sizes = _look_up(asked)
    listing = Listing(commit, list(sizes))
    folder = listing.folder_of(address.path)
    wanted = listing.members(folder)
    _require_tokenizer(replace(address, path=folder), listing)
    for name in wanted:
        if (size := sizes[name]) > limits.FILE_BYTES:
            raise UnreadableError(name, f"it has {size >> 20:,} MB; the limit is {limits.FILE_BYTES >> 20} MB.")
    hub_cache.note(address, listing)
    for number, name in enumerate(wanted, 1):
        cancel.check()
        progress(f"Fetching {name} ({number} of {len(wanted)})…")
        options: dict[str, Any] = {"repo_type": address.kind, "revision": commit, "tqdm_class": Reporter}
        path = Path(hf_hub_download(address.repository, name, **options))
    return path.parents[name.count("/")] / folder


def _require_tokenizer(address: HubAddress, listing: Listing) -> None:
    paths = [
        path
        for path in map(PurePosixPath, listing.files)
        if path.name in names.TOKENIZER_FILES or foreign_kind(path.name, b"")
    ]
    folders = list(dict.fromkeys("/".join(path.parts[:-1]) for path in paths))
    if address.path in folders:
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
