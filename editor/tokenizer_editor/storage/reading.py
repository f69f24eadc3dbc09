"""Opening a folder, a file in one, a lone file, a GGUF, pasted text, a bundled sample or a Hub name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as resource_files
from io import BytesIO
from pathlib import Path

from ..core.cancel import Cancel
from ..core.errors import UnreadableError
from ..core.formats import names
from ..core.formats.base import BrokenFile, CarriedFile, File
from ..core.formats.foreign_vocabulary import ForeignVocabularyFile, foreign_kind
from ..core.formats.model_config import ModelConfigFile
from ..core.formats.parse import PAGE_COPY, looks_like, parse_file, parse_lone
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.formats.text import read_bytes
from ..core.paths import typed_path
from ..core.progress import Progress, quietly
from ..core.snapshot.snapshot import Snapshot
from ..features.gguf.file import GgufFile
from ..features.gguf.header import header_at, is_gguf
from ..features.gguf.snapshot import GgufSnapshot
from ..features.weights import lag
from ..features.weights import on_hub as hub_weights
from ..features.weights.parts import Weights
from ..features.weights.reading import read_weights
from . import hub, hub_cache, transaction
from .hub_address import HubAddress, is_hub_address
from .source import Source, broken_links, digest, digests_of, member_names

SAMPLE = "sample:"
_SIGNS_OF_A_TOKENIZER = {*names.VOCABULARY_FILES, names.CONFIG, names.SPECIALS, names.ADDED} - {names.MERGES}
_NOT_A_TOKENIZER = "this is neither a tokenizer.json nor a tokenizer_config.json."
PAGE_COPY_STAYS = "It is a copy of a web page, of which only the JSON would be left."
_IN_HUB_CACHE = "It is in the Hub cache, whose files are shared with other revisions and programs."


@dataclass(frozen=True)
class Opened:
    snapshot: Snapshot
    source: Source
    notices: tuple[str, ...] = ()

    @property
    def all_notices(self) -> list[str]:
        """What the user should be told on opening."""
        return [*self.notices, *self.snapshot.notices]


def snapshot_of(contents: Mapping[str, bytes]) -> Snapshot:
    """Parse files. Only tokenizer.json and tokenizer_config.json have to be readable."""
    if names.GGUF in contents:
        return GgufSnapshot.of(GgufFile.parse(contents[names.GGUF]))
    files: dict[str, File] = {}
    flaws = {}
    for name, data in contents.items():
        try:
            file, flaw = parse_file(name, data)
            if isinstance(file, SentencePieceFile) and names.TOKENIZER not in contents and not file.pieces:
                file.parse()
        except UnreadableError as error:
            if name in names.ESSENTIAL:
                raise
            file, flaw = BrokenFile(name, data, error), None
        files[name] = file
        if flaw:
            flaws[name] = flaw
    if (model := files.get(names.MODEL_CONFIG)) and isinstance(model, ModelConfigFile) and model.generates_codes:
        # Its generation settings are about audio codes, so no edit of a token may touch them.
        files |= {name: CarriedFile(name, files[name].data) for name in files if name == names.GENERATION_CONFIG}
    _refuse_foreign_vocabulary(files)
    if all(isinstance(files[name], BrokenFile) for name in _SIGNS_OF_A_TOKENIZER & files.keys()):
        for file in files.values():
            if isinstance(file, BrokenFile):
                raise file.error
    return Snapshot(files, flaws)


def _refuse_foreign_vocabulary(files: Mapping[str, File]) -> None:
    """With a tokenizer_config.json beside it, there is still something to edit."""
    foreign = [file for file in files.values() if isinstance(file, ForeignVocabularyFile)]
    if foreign and not (_SIGNS_OF_A_TOKENIZER & files.keys()) - {file.name for file in foreign}:
        raise foreign[0].refusal


def open_address(
    address: str, progress: Progress = quietly, cancel: Cancel | None = None, like: Opened | None = None
) -> Opened:
    """A folder with the same bytes as `like` shares its snapshot."""
    if is_hub_address(address):
        on_hub = HubAddress.parse(address)
        if on_hub.path.lower().endswith(".gguf"):
            raise UnreadableError(address, "a GGUF is not read from the Hub. Download it, and open that file.")
        fetched = hub.fetch(on_hub, progress, cancel or Cancel())
        # An address may name one file, and the document is its folder.
        if on_hub.path and fetched.folder.name != on_hub.path.rpartition("/")[2]:
            on_hub = replace(
                on_hub, path=on_hub.path.rpartition("/")[0].removesuffix(names.TEMPLATE_FOLDER).rstrip("/")
            )
        opened = _open_folder(fetched.folder, str(on_hub), on_hub.name)
        snapshot = hub_weights.noting_those_on_hub(opened.snapshot, fetched.folder, fetched.hub)
        return Opened(snapshot, replace(opened.source, hub=fetched.hub), (*fetched.notices, *opened.notices))
    if address.startswith(SAMPLE):
        return _open_sample(address)
    path = typed_path(address).absolute()
    if path.is_dir():
        members = member_names(path)
        lone = _open_misnamed(path / members[0]) if len(members) == 1 else None
        return lone or _open_folder(path, like=like)
    try:
        path.stat()
    except OSError as error:
        raise UnreadableError(address, f"{error.strerror}.") from None
    if is_gguf(path):
        file = GgufFile.checked(path.name, header_at(path))
        return Opened(GgufSnapshot.of(file), Source.of_gguf(path, file.data))
    folder = (
        path.parent.parent
        if names.is_member(f"{path.parent.name}/{path.name}") and not is_tokenizer_folder(path.parent)
        else path.parent
    )
    in_folder = is_tokenizer_folder(folder)
    if in_folder and names.is_member(path.relative_to(folder).as_posix()):
        return _open_misnamed(path) or _open_folder(folder)
    # Beside a tokenizer's files, only a file that says it is JSON may be a tokenizer of its own.
    if not in_folder or ".json" in path.name.lower():
        if lone := _open_lone(path):
            return lone
        if not in_folder:
            raise UnreadableError(path.name, _NOT_A_TOKENIZER)
    return _open_folder(folder)


def open_text(text: str) -> Opened:
    label = "The pasted text"
    parsed = parse_lone(label, text.encode(errors="replace"))
    if parsed is None:
        raise UnreadableError(label, _NOT_A_TOKENIZER)
    file, flaw = parsed
    snapshot = Snapshot({file.name: file}, {file.name: flaw} if flaw else {})
    return Opened(snapshot, pasted_source(f"Pasted {file.name}"))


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
    digests = digests_of(contents)
    return Opened(snapshot_of(contents), Source(address, name, None, None, digests, "It is a bundled sample."))


def _open_folder(path: Path, address: str | None = None, name: str | None = None, like: Opened | None = None) -> Opened:
    folder = path.resolve()
    with transaction.locked_and_whole(folder) as recovered:
        contents = {name: read_bytes(folder / name) for name in member_names(folder)}
    if not _SIGNS_OF_A_TOKENIZER & contents.keys() and not any(map(foreign_kind, contents, contents.values())):
        cause = "there is no tokenizer here (no tokenizer.json, tokenizer_config.json or vocabulary file)."
        if inside := min(folder.glob("*.gguf"), default=None):
            cause += f" For the tokenizer inside {inside.name}, open that file."
        raise UnreadableError(str(path), cause)
    digests = digests_of(contents)
    read_only = _IN_HUB_CACHE if hub_cache.is_cached(folder) else None
    source = Source(
        address or str(folder),
        name or hub_cache.cached_name(folder) or folder.name,
        folder,
        None,
        digests,
        read_only,
    )
    left_out = (f"{name} is a link to a missing file, and is left out." for name in broken_links(folder))
    snapshot = like.snapshot if like and not like.source.lone and like.source.digests == digests else None
    snapshot = snapshot or snapshot_of(contents)
    snapshot = snapshot.with_weights(weights_beside(source, snapshot))
    return Opened(snapshot, source, (*recovered, *left_out, *hub_cache.shortfall(folder)))


def weights_beside(source: Source, saved: Snapshot) -> Weights | None:
    """As they are on disk now, beside these very files."""
    weights = read_weights(source.folder, saved) if source.folder and not source.lone else None
    if weights and (lagging := lag.recall(source, weights)):
        bundle, id_map = lagging
        with suppress(UnreadableError):
            return replace(weights, tokenizer=snapshot_of(bundle.over(saved.contents())), lag=id_map)
    return weights


def weights_now(source: Source, saved: Snapshot) -> Weights | None:
    """Those that `saved` was read with. Once something has written them, they are taken to fit it."""
    known = saved.weights
    if known is None or (now := read_weights(known.folder, saved)) is None:
        return None
    if known.files and now.files and [file.stamp for file in now.files] != [file.stamp for file in known.files]:
        return weights_beside(source, saved)
    return replace(now, tokenizer=known.tokenizer, lag=known.lag)


def _open_misnamed(path: Path) -> Opened | None:
    """A tokenizer.json or tokenizer_config.json that was saved under another member's name."""
    with suppress(OSError), path.open("rb") if path.is_file() else BytesIO() as stream:
        if looks_like(stream.read(1 << 16)) not in (None, path.name):
            return _open_lone(path)
    return None


def is_tokenizer_folder(path: Path) -> bool:
    return path.is_dir() and bool(_SIGNS_OF_A_TOKENIZER & set(member_names(path)))


def _open_lone(path: Path) -> Opened | None:
    folder = path.parent.resolve()
    data = read_bytes(path)
    if kind := foreign_kind(path.name, data):
        raise ForeignVocabularyFile(path.name, data, kind).refusal
    parsed = parse_lone(path.name, data)
    if parsed is None:
        return None
    file, flaw = parsed
    read_only = _IN_HUB_CACHE if hub_cache.is_cached(folder) else PAGE_COPY_STAYS if flaw == PAGE_COPY else None
    source = Source(
        str(folder / path.name),
        path.name,
        folder,
        (file.name, path.name),
        {file.name: digest(data)},
        read_only,
    )
    return Opened(Snapshot({file.name: file}, {file.name: flaw} if flaw else {}), source)
