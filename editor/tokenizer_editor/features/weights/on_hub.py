"""A model's weights on the Hub. Their headers are read where they are, and they are downloaded only to be written."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from ...core.cancel import Cancel
from ...core.errors import UnreadableError
from ...core.formats.layouts import inside
from ...core.formats.weight_names import is_pickled, written_name
from ...core.progress import Bytes, Progress
from ...core.snapshot.snapshot import Snapshot
from ...storage import hub
from ...storage.source import HubFolder
from ...storage.streams import read_bytes
from .checkpoints import entries_among
from .parts import Part, WeightFile
from .reading import MISSING, AbsentError, foreign_weights, read_weights, weights_among
from .safetensors_header import Header, header_of
from .weights import Weights

# A commit never changes, and a dialog asks again at every key.
_headers: WeakKeyDictionary[Weights, Weights] = WeakKeyDictionary()


def weights_on_hub(cached: Weights | None, snapshot: Snapshot, path: Path, folder: HubFolder) -> Weights | None:
    """By the listing alone, unless the cache at `path` holds them whole. It asks the Hub nothing more."""
    if _are_whole(cached, folder, snapshot):
        return cached or foreign_weights(folder.sizes, path, snapshot)
    return Weights(path, Part(snapshot), on_hub=True)


def _are_whole(cached: Weights | None, folder: HubFolder, snapshot: Snapshot) -> bool:
    """A pickle that has been downloaded and cannot be read is all that there is to know."""
    if (
        cached
        and (obstacle := cached.obstacle)
        and obstacle.kind in ("damaged", "unsupported")
        and is_pickled(obstacle.file)
    ):
        return True
    return set(entries_among(folder.sizes, snapshot)) <= set(cached.file_names if cached else ())


def _path_in(folder: HubFolder, name: str) -> str:
    return inside(folder.address.path, name)


def in_cache(weights: Weights, folder: HubFolder) -> Weights | None:
    """The same weights, if they have been downloaded since they were opened."""
    cached = read_weights(weights.folder, weights.tokenizer)
    return cached if cached and _are_whole(cached, folder, weights.tokenizer) else None


def read_headers(weights: Weights, folder: HubFolder, progress: Progress, cancel: Cancel) -> Weights:
    """From the cache if it has them all by now. Otherwise they are still `on_hub`."""
    from huggingface_hub import HfApi, errors

    address = folder.address
    if weights.obstacle:
        return weights
    if cached := in_cache(weights, folder):
        return cached

    def read_index(name: str) -> bytes:
        return read_bytes(hub.download(address, folder.commit, _path_in(folder, name), cancel, lambda _: None))

    def read_file(name: str) -> WeightFile:
        cancel.check()
        progress(f"Reading the header of {name}…")
        if name not in folder.sizes:
            raise AbsentError(name, MISSING)
        if is_pickled(name):
            return WeightFile(written_name(name), weights.folder / name, Header([], None, folder.sizes[name]), views={})
        try:
            found = HfApi().parse_safetensors_file_metadata(
                address.repository, _path_in(folder, name), repo_type=address.kind, revision=folder.commit
            )
        except (errors.SafetensorsParsingError, ValueError, TypeError, AttributeError):
            raise UnreadableError(name, "its header is not valid.") from None
        entries = {
            key: {"dtype": each.dtype, "shape": each.shape, "data_offsets": list(each.data_offsets)}
            for key, each in found.tensors.items()
        }
        header = header_of(name, entries | ({"__metadata__": found.metadata} if found.metadata else {}), 0)
        return WeightFile(name, weights.folder / name, header.with_shapes({}))

    if weights not in _headers:
        with hub.explained(address):
            found = weights_among(folder.sizes, weights.folder, weights.tokenizer, read_index, read_file, on_hub=True)
        assert found
        _headers[weights] = found
    return _headers[weights]


def download(folder: HubFolder, sizes: Mapping[str, int], progress: Progress, cancel: Cancel) -> None:
    def report(before: int, received: int) -> None:
        progress("Downloading the model…", Bytes(min(before + received, total), total))

    done, total = 0, sum(sizes.values())
    with hub.explained(folder.address):
        for name, size in sizes.items():
            report(done, 0)
            hub.download(folder.address, folder.commit, _path_in(folder, name), cancel, partial(report, done))
            done += size
