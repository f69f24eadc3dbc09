"""Finding the model that an adapter was trained on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..core.cancel import Cancel
from ..core.errors import BaseNotFoundError, UnreadableError
from ..core.formats import names
from ..core.formats.referring import ReferringFile
from ..core.paths import typed_path
from ..core.phrases import quote
from ..core.progress import Progress, quietly
from ..core.snapshot.snapshot import Snapshot
from . import hub_cache
from .hub_address import HubAddress
from .members import is_tokenizer_folder
from .reading import Opened, is_path, lacks_tokenizer, read_address
from .source import Source

# Where an export puts a base that had to change.
OWN_BASE = "base"
BASE_KEY = "base_model_name_or_path"


def adapter_configs(snapshot: Snapshot) -> list[ReferringFile]:
    """The default adapter's first."""
    found = (file for file in snapshot.files_of(ReferringFile) if names.is_adapter_config(file.name))
    return sorted(found, key=lambda file: "/" in file.name)


def base_name(snapshot: Snapshot) -> str:
    """What an adapter's config names as its base."""
    named = next((file.value.get(BASE_KEY) for file in adapter_configs(snapshot)), None)
    return named if isinstance(named, str) and "\0" not in named else ""


def why_not_found(snapshot: Snapshot) -> str:
    named = base_name(snapshot)
    missing = f"The weights of its base model, {quote(named)}, are not on this machine."
    return missing if named else "It names no base model."


def is_hub_name(text: str) -> bool:
    return re.fullmatch(r"(?:\w[\w.-]*/)?\w[\w.-]*", text) is not None


def with_base_named(source: Source, snapshot: Snapshot, base: str) -> Source:
    if not adapter_configs(snapshot):
        raise UnreadableError(source.name, "this is no adapter, so there is no base to name.")
    return replace(source, base_address=str(typed_path(base).resolve()) if is_path(base) else base)


def find_base(
    source: Source,
    snapshot: Snapshot,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
    like: Opened | None = None,
) -> Opened | None:
    """Raises UnreadableError, with its address, for one that the user named or that is there and cannot be read.

    The Hub is asked only for an adapter that is from there.
    """
    for address in [source.base_address] if source.base_address else _addresses(source, snapshot):
        try:
            base = read_address(address, progress, cancel, like, needs_tokenizer=False)
        except UnreadableError as error:
            raise (
                error if address in error.file else UnreadableError(f"{address}/{error.file}", error.cause, error.line)
            ) from None
        if _is_model(base):
            return base
        if source.base_address:
            raise UnreadableError(address, f"this is no base model: it has no {names.MODEL_CONFIG} of its own.")
    return None


def leads_to(source: Source, snapshot: Snapshot, base: Opened) -> bool:
    """Whether an adapter's config finds that base without the user's help."""
    with suppress(UnreadableError):
        first = next(_addresses(source, snapshot), None)
        return first is not None and Path(first).resolve() == base.source.folder
    return False


def _is_model(opened: Opened) -> bool:
    return opened.snapshot.model_config is not None and not opened.snapshot.place.name


def _addresses(source: Source, snapshot: Snapshot) -> Iterator[str]:
    if not ((named := base_name(snapshot)) and source.folder):
        return
    # A relative path is from wherever training was started, which is usually a folder around the adapter.
    paths = [source.folder / OWN_BASE] if re.split(r"[/\\]", named)[-1] == OWN_BASE else []
    paths += [] if source.read_only else [folder / named for folder in (source.folder, *source.folder.parents)]
    here = [str(path) for path in dict.fromkeys(paths) if _has_config(path) and path.resolve() != source.folder]
    on_hub = _on_hub(named, source, snapshot) if is_hub_name(named) else []
    if here and on_hub:
        raise UnreadableError(
            named, f"this is both {here[0]} and a model in your Hub cache. Name the one that is meant."
        )
    yield from (*here, *on_hub)


def _on_hub(name: str, source: Source, snapshot: Snapshot) -> list[str]:
    revision = adapter_configs(snapshot)[0].value.get("revision")
    address = HubAddress(name, revision=revision if isinstance(revision, str) and names.is_inside(revision) else None)
    return [str(address)] if source.hub else [str(copy.folder) for copy in hub_cache.cached_copies(address)]


def _has_config(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / names.MODEL_CONFIG).is_file()
    return False


def with_tokenizer(opened: Opened, progress: Progress, cancel: Cancel | None) -> Opened:
    """peft saves no tokenizer, so most adapters are used with their base's, or with that of the adapter around them."""
    return _with_borrowed_tokenizer(opened, progress, cancel) if lacks_tokenizer(opened.snapshot) else opened


def _with_borrowed_tokenizer(adapter: Opened, progress: Progress, cancel: Cancel | None) -> Opened:
    snapshot, source = adapter.snapshot, adapter.source
    base = None if (lender := _adapter_around(source)) else find_base(source, snapshot, progress, cancel)
    if (lender := lender or base) is None or lender.snapshot.vocabulary is None:
        raise BaseNotFoundError(source.address, base_name(snapshot))
    lent = lender.snapshot
    if not lent.settings.get("tokenizer_class"):  # Beside the adapter, no config.json tells the class.
        lent = lent.with_setting("tokenizer_class", lent.class_name)
    files = [file for name, file in lent.files.items() if is_of_tokenizer(name) and name not in snapshot.files]
    notice = (
        f"This adapter has no tokenizer, so this is that of {lender.source.name}. A save writes it beside the adapter."
    )
    source = replace(source, borrowed={file.name: file.data for file in files})
    return Opened(snapshot.with_files(*files), source, (*adapter.notices, notice), base=base)


def _adapter_around(source: Source) -> Opened | None:
    parent = source.folder.parent if source.folder and not source.read_only else None
    is_adapter = parent is not None and (parent / names.ADAPTER_CONFIG).is_file() and is_tokenizer_folder(parent)
    return read_address(str(parent)) if is_adapter else None


def is_of_tokenizer(name: str) -> bool:
    """Whether it is saved with a tokenizer or a processor, and not with a model."""
    of_model = (names.MODEL_CONFIG, names.GENERATION_CONFIG, names.SENTENCE_MODULES)
    return not (name in of_model or names.is_adapter_config(name) or names.MODULE_CONFIG.fullmatch(name))
