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
from ..core.progress import Progress, quietly
from ..core.snapshot.snapshot import Snapshot
from . import hub_cache
from .hub_address import HubAddress
from .reading import Opened, is_path, read_address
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
    return f"The weights of its base model, {named}, are not on this machine." if named else "It names no base model."


def is_hub_name(text: str) -> bool:
    return re.fullmatch(r"(?:\w[\w.-]*/)?\w[\w.-]*", text) is not None


def with_base_named(source: Source, snapshot: Snapshot, base: str) -> Source:
    if not adapter_configs(snapshot) or snapshot.model_config:
        raise UnreadableError(source.name, "this is no adapter that lacks its model, so there is no base to name.")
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


def _is_model(opened: Opened) -> bool:
    return opened.snapshot.model_config is not None and not opened.snapshot.place.name


def _addresses(source: Source, snapshot: Snapshot) -> Iterator[str]:
    if not ((named := base_name(snapshot)) and source.folder):
        return
    # A relative path is from wherever training was started, which is usually a folder around the adapter.
    paths = [source.folder / OWN_BASE] if re.split(r"[/\\]", named)[-1] == OWN_BASE else []
    paths += [] if source.read_only else [folder / named for folder in (source.folder, *source.folder.parents)]
    yield from (str(path) for path in dict.fromkeys(paths) if _has_config(path) and path.resolve() != source.folder)
    if is_hub_name(named):
        revision = adapter_configs(snapshot)[0].value.get("revision")
        on_hub = HubAddress(
            named, revision=revision if isinstance(revision, str) and names.is_inside(revision) else None
        )
        yield from [str(on_hub)] if source.hub else (str(copy.folder) for copy in hub_cache.cached_copies(on_hub))


def _has_config(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / names.MODEL_CONFIG).is_file()
    return False


def with_borrowed_tokenizer(adapter: Opened, progress: Progress, cancel: Cancel | None) -> Opened:
    """peft saves no tokenizer, so most adapters are used with their base's."""
    snapshot, source = adapter.snapshot, adapter.source
    if (base := find_base(source, snapshot, progress, cancel)) is None or base.snapshot.vocabulary is None:
        raise BaseNotFoundError(source.address, base_name(snapshot))
    # Beside the adapter, no config.json tells the class.
    lent = (
        base.snapshot
        if base.snapshot.settings.get("tokenizer_class")
        else base.snapshot.with_setting("tokenizer_class", base.snapshot.class_name)
    )
    files = [file for name, file in lent.files.items() if is_of_tokenizer(name) and name not in snapshot.files]
    notice = (
        f"This adapter has no tokenizer, so this is that of {base.source.name}. A save writes it beside the adapter."
    )
    source = replace(source, borrowed={file.name: file.data for file in files})
    return Opened(snapshot.with_files(*files), source, (*adapter.notices, notice), base=base)


def is_of_tokenizer(name: str) -> bool:
    """Whether it is saved with a tokenizer or a processor, and not with a model."""
    of_model = (names.MODEL_CONFIG, names.GENERATION_CONFIG, names.SENTENCE_MODULES)
    return not (name in of_model or names.is_adapter_config(name) or names.MODULE_CONFIG.fullmatch(name))
