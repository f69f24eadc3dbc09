"""Reading a folder, a file in one, a lone file, pasted text, a bundled sample or a Hub name."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as resource_files
from io import BytesIO
from pathlib import Path

from ..core.cancel import Cancel
from ..core.errors import UnreadableError, as_unreadable
from ..core.formats import names
from ..core.formats.base import BrokenFile
from ..core.formats.foreign_vocabulary import ForeignVocabularyFile, foreign_kind
from ..core.formats.parse import MENDED, PAGE_COPY, looks_like, meant_as, parse_lone
from ..core.paths import typed_path
from ..core.progress import Progress, quietly
from ..core.snapshot.model_rows import ModelRows
from ..core.snapshot.parsing import parse_model
from ..core.snapshot.snapshot import Snapshot
from . import hub, hub_cache, transaction
from .digests import digest, digests_of
from .hub_address import HubAddress, is_hub_address
from .members import broken_links, is_tokenizer_folder, member_names
from .source import Source
from .streams import read_bytes

SAMPLE = "sample:"
_NOT_A_TOKENIZER = "this is neither a tokenizer.json nor a tokenizer_config.json."
PAGE_COPY_STAYS = "It is a copy of a web page, of which only the JSON would be left."
_IN_HUB_CACHE = "It is in the Hub cache, whose files are shared with other revisions and programs."


@dataclass(frozen=True)
class Opened:
    snapshot: Snapshot
    source: Source
    notices: tuple[str, ...] = ()
    weights: ModelRows | None = None
    # An adapter's, if it had to be found in order to open it.
    base: "Opened | None" = None

    @property
    def all_notices(self) -> list[str]:
        """What the user should be told on opening."""
        flaws, plain = self.source.flaws, "Loaders reject that, so it will be saved as plain UTF-8."
        return [
            *self.notices,
            *(f"{name} {flaw}. {'Save to keep that.' if flaw == MENDED else plain}" for name, flaw in flaws.items()),
            *(f"{file.error} It is left as it is." for file in self.snapshot.files_of(BrokenFile)),
        ]


class MendableError(UnreadableError):
    """A file is at fault at a line. `opened` has it as text, for the window to show."""

    def __init__(self, error: UnreadableError, opened: Opened) -> None:
        super().__init__(error.file, error.cause, error.line)
        self.opened = opened


def _parsed(contents: Mapping[str, bytes], source: Source) -> Opened:
    try:
        snapshot, flaws = parse_model(contents, source.part)
    except UnreadableError as error:
        raise MendableError(error, Opened(parse_model(contents, source.part, to_mend=True)[0], source)) from None
    return Opened(snapshot, replace(source, flaws={**flaws, **source.flaws}))


def mended(source: Source, broken: Snapshot, files: Mapping[str, bytes]) -> Opened:
    """As if the files had been read like this. Raises MendableError if one still does not parse."""
    return _parsed(
        {**broken.contents(), **files}, replace(source, flaws={**source.flaws, **dict.fromkeys(files, MENDED)})
    )


def _lone(label: str, data: bytes, source_for: Callable[[str, str | None], Source]) -> Opened | None:
    """`source_for` is given the file's standard name and its flaw."""
    try:
        parsed = parse_lone(label, data)
    except UnreadableError as error:
        if not (error.line and (name := meant_as(data))):
            raise
        broken = Snapshot({name: BrokenFile(name, data, error)})
        raise MendableError(error, Opened(broken, source_for(name, None))) from None
    if parsed is None:
        return None
    file, flaw = parsed
    return Opened(
        Snapshot({file.name: file}), replace(source_for(file.name, flaw), flaws={file.name: flaw} if flaw else {})
    )


def read_address(
    address: str,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
    like: Opened | None = None,
    part: str | None = None,
    needs_tokenizer: bool = True,
) -> Opened:
    """The tokenizer's own files, without its weights. Raises UnreadableError with the cause.

    A folder with the same bytes as `like` shares its snapshot. An adapter opens with no tokenizer, and so does
    any model unless it `needs_tokenizer`.
    """
    opened = _read_address(address, progress, cancel, like, part)
    snapshot = opened.snapshot
    if needs_tokenizer and lacks_tokenizer(snapshot) and not any(map(names.is_adapter_config, snapshot.files)):
        cause = "there is no tokenizer here (no tokenizer.json, tokenizer_config.json or vocabulary file)."
        if inside := min(opened.source.folder.glob("*.gguf") if opened.source.folder else (), default=None):
            cause += f" For the tokenizer inside {inside.name}, open that file."
        raise UnreadableError(str(typed_path(address).absolute()), cause)
    if part is not None and opened.source.part is None:
        raise UnreadableError(address, "this is one tokenizer, and has no parts to pick from.")
    return opened


def lacks_tokenizer(snapshot: Snapshot) -> bool:
    return snapshot.can("pipeline") and names.SIGNS_OF_A_TOKENIZER.isdisjoint(snapshot.files)


def _read_address(
    address: str, progress: Progress, cancel: Cancel | None, like: Opened | None, part: str | None
) -> Opened:
    if is_hub_address(address):
        on_hub = HubAddress.parse(address)
        fetched = hub.fetch(on_hub, progress, cancel or Cancel())
        # An address may name one file, and the document is its folder.
        if on_hub.path and fetched.folder.name != on_hub.path.rpartition("/")[2]:
            on_hub = replace(
                on_hub, path=on_hub.path.rpartition("/")[0].removesuffix(names.TEMPLATE_FOLDER).rstrip("/")
            )
        opened = _open_folder(fetched.folder, str(on_hub), on_hub.name, part=part)
        return Opened(opened.snapshot, replace(opened.source, hub=fetched.hub), (*fetched.notices, *opened.notices))
    if address.startswith(SAMPLE):
        return _open_sample(address)
    path = typed_path(address).absolute()
    if path.is_dir():
        members = member_names(path)
        lone = _open_misnamed(path / members[0]) if len(members) == 1 else None
        return lone or _open_folder(path, like=like, part=part)
    with as_unreadable(address):
        path.stat()
    is_below = names.is_member(f"{path.parent.name}/{path.name}") and is_tokenizer_folder(path.parent.parent)
    folder = path.parent.parent if is_below and not is_tokenizer_folder(path.parent) else path.parent
    in_folder = is_tokenizer_folder(folder) or (folder / names.ADAPTER_CONFIG).is_file()
    if in_folder and names.is_stored_member(path.relative_to(folder).as_posix()):
        return _open_misnamed(path) or _open_folder(folder, part=part)
    # Beside a tokenizer's files, only a file that says it is JSON may be a tokenizer of its own.
    if not in_folder or ".json" in path.name.lower():
        if lone := _open_lone(path):
            return lone
        if not in_folder:
            raise UnreadableError(path.name, _NOT_A_TOKENIZER)
    return _open_folder(folder, part=part)


def open_text(text: str) -> Opened:
    label = "The pasted text"
    if opened := _lone(label, text.encode(errors="replace"), lambda name, _: pasted_source(f"Pasted {name}")):
        return opened
    raise UnreadableError(label, _NOT_A_TOKENIZER)


def is_path(address: str) -> bool:
    """And not a Hub address or a sample's name."""
    return not (is_hub_address(address) or address.startswith(SAMPLE))


def pasted_source(name: str) -> Source:
    return Source("", name, read_only="It was pasted, and has no folder.")


def sample_names() -> list[str]:
    inside = resource_files("tokenizer_editor_resources").joinpath("samples").iterdir()
    return sorted(path.name for path in inside if path.is_dir())


def _open_sample(address: str) -> Opened:
    name = address.removeprefix(SAMPLE)
    if name not in sample_names():
        raise UnreadableError(address, f"there is no such sample. There are {', '.join(sample_names())}.")
    folder = resource_files("tokenizer_editor_resources").joinpath("samples").joinpath(name)
    contents = {path.name: path.read_bytes() for path in sorted(folder.iterdir(), key=lambda path: path.name)}
    source = Source(address, name, None, None, digests_of(contents), "It is a bundled sample.")
    return Opened(source.parse(contents), source)


def _open_folder(
    path: Path, address: str | None = None, name: str | None = None, like: Opened | None = None, part: str | None = None
) -> Opened:
    folder = path.resolve()
    with transaction.locked_and_whole(folder) as recovered:
        contents = {name: read_bytes(folder / name) for name in member_names(folder)}
    digests = digests_of(contents)
    read_only = _IN_HUB_CACHE if hub_cache.is_cached(folder) else None
    name = name or hub_cache.cached_name(folder) or folder.name
    source = Source(address or str(folder), name, folder, None, digests, read_only, part=part)
    if like and not (like.source.lone or like.source.borrowed) and like.source.digests == digests:
        opened = Opened(like.snapshot, replace(source, flaws=like.source.flaws))
    else:
        opened = _parsed(contents, source)
    left_out = (f"{link} is a link to a missing file, and is left out." for link in broken_links(folder))
    return replace(opened, notices=(*recovered, *left_out, *hub_cache.partial_copy_notices(folder)))


def _open_misnamed(path: Path) -> Opened | None:
    """A tokenizer.json or tokenizer_config.json that was saved under another member's name."""
    with suppress(OSError), path.open("rb") if path.is_file() else BytesIO() as stream:
        if looks_like(stream.read(1 << 16)) not in (None, path.name):
            return _open_lone(path)
    return None


def _open_lone(path: Path) -> Opened | None:
    folder = path.parent.resolve()
    data = read_bytes(path)
    if kind := foreign_kind(path.name, data):
        raise ForeignVocabularyFile(path.name, data, kind).refusal

    def source_for(name: str, flaw: str | None) -> Source:
        read_only = _IN_HUB_CACHE if hub_cache.is_cached(folder) else PAGE_COPY_STAYS if flaw == PAGE_COPY else None
        return Source(str(folder / path.name), path.name, folder, (name, path.name), {name: digest(data)}, read_only)

    return _lone(path.name, data, source_for)
