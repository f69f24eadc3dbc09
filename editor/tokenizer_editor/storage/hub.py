"""Fetching a model's tokenizer and config files by name. Nothing else in the editor uses the network."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..formats import names
from ..model import limits
from ..model.cancel import Cancel
from ..model.errors import UnreadableError

SCHEME = "hf://"
_ADDRESS = re.compile(r"hf://((?:\w[\w.-]*/)?\w[\w.-]*)/?(?:@(\S+))?")


def is_cached(folder: Path) -> bool:
    return cached_name(folder) is not None


def cached_name(folder: Path) -> str | None:
    """“owner/name” for a folder inside the Hub cache."""
    for parent in folder.parents:
        if parent.name == "snapshots" and parent.parent.name.startswith("models--"):
            return parent.parent.name.removeprefix("models--").replace("--", "/")
    return None


def fetch(address: str, progress: Callable[[str], None], cancel: Cancel) -> Path:
    """Download into the user's Hub cache, with their login, and return the snapshot's folder."""
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise UnreadableError(address, "write a Hub name as hf://OWNER/NAME or hf://OWNER/NAME@REVISION.")
    repository, revision = match.groups()
    progress(f"Looking up {repository}…")
    from huggingface_hub import errors

    try:
        return _download(repository, revision, progress, cancel)
    except errors.GatedRepoError:
        cause = "this model is gated. Accept its terms on its Hub page, then sign in with “hf auth login”."
    except errors.RevisionNotFoundError:
        cause = f"the model has no revision “{revision}”."
    except errors.RepositoryNotFoundError:
        cause = "the Hub has no such model. Check the name, or sign in with “hf auth login” if it is private."
    except errors.HFValidationError as error:
        cause = str(error)
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cause = "the Hub has no such model." if status == 404 else f"the Hub refused the request (HTTP {status})."
    except Exception as error:
        # The HTTP client's own errors share no base with OSError, and the client varies by version.
        if not isinstance(error, ConnectionError | errors.LocalEntryNotFoundError) and not type(
            error
        ).__module__.startswith("httpx"):
            raise
        if cached := _from_cache(repository, revision):
            progress("The Hub cannot be reached; using the cached copy.")
            return cached
        cause = "the Hub cannot be reached (you may be offline), and this model is not in your cache."
    raise UnreadableError(address, cause)


def _download(repository: str, revision: str | None, progress: Callable[[str], None], cancel: Cancel) -> Path:
    from huggingface_hub import HfApi, hf_hub_download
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

    siblings = HfApi().model_info(repository, revision=revision, files_metadata=True, timeout=30).siblings or []
    wanted = {file.rfilename: file.size or 0 for file in siblings if names.is_member(file.rfilename)}
    if not wanted:
        raise UnreadableError(SCHEME + repository, "this model has no tokenizer files.")
    for number, (name, size) in enumerate(wanted.items(), 1):
        cancel.check()
        if size > limits.FILE_BYTES:
            raise UnreadableError(name, f"it has {size >> 20:,} MB; the limit is {limits.FILE_BYTES >> 20} MB.")
        progress(f"Fetching {name} ({number} of {len(wanted)})…")
        path = Path(hf_hub_download(repository, name, revision=revision, tqdm_class=Reporter))
    return path.parents[name.count("/")]


def _from_cache(repository: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = (
        try_to_load_from_cache(repository, name, revision=revision) for name in (names.CONFIG, *names.VOCABULARY_FILES)
    )
    return next((Path(path).parent for path in found if isinstance(path, str)), None)
