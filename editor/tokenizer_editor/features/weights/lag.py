"""Reading the lag notes of release 0.2.0, which let ids move in a save without the weights.

A note says which tokenizer those weights still belong to, so that a save with the model moves the right rows. It is
found by the contents of the tokenizer and of the weights. None is written any more.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.errors import UnreadableError
from ...core.formats import names
from ...core.schema.id_map import IdMap
from ...storage.backups import LAGGING, Bundle, read_bundle
from ...storage.digests import digest, digests_of, fingerprint
from ...storage.source import Source
from .parts import sample_of
from .weights import Weights

_MOST_TENSORS, _BYTES_OF_EACH = 200, 256


def _tokenizer_key(digests: Mapping[str, str]) -> str:
    """Of the files that give tokens their ids."""
    deciding = [names.TOKENIZER] if names.TOKENIZER in digests else names.TOKENIZER_FILES
    return digest(" ".join(digests.get(name, "") for name in deciding).encode())[:24]


def _weights_key(weights: Weights, watched: Sequence[int] = ()) -> str:
    """It changes if any part is trained or resized, or if something else sees to the `watched` rows."""
    from .rows import slabs_of

    # That release read neither pickles nor quantised weights, and knew no variant or named adapter.
    known = [
        each for each in weights.checkpoints if each.entry in (names.WEIGHTS, names.SHARD_INDEX, names.ADAPTER_WEIGHTS)
    ]
    files, pickled = (
        [file for each in known for file in each.files],
        [each.entry for each in weights.checkpoints if each.is_pickled],
    )
    table = next((table for table in weights.part.tables if any(table.file == file.name for file in files)), None)
    if table is None or weights.tokenizer.architecture.is_quantised:
        name = files[0].name if files else pickled[0] if pickled else weights.obstacle.file if weights.obstacle else ""
        return digest(str(fingerprint(weights.folder / name)).encode())[:24]
    found = hashlib.sha256(str(table.tensor.shape).encode())
    with weights.part.file_of(table).open() as stream:
        slab = slabs_of(stream, weights.part.file_of(table).header, table)[0]
        for row in (*sample_of(range(table.rows)), *watched):
            found.update(slab.read(row, 1))
    for file in files:
        with file.path.open("rb", buffering=0) as stream:
            for tensor in file.header.tensors[:_MOST_TENSORS]:
                stream.seek(file.header.length + tensor.start)
                found.update(stream.read(_BYTES_OF_EACH))
    return found.hexdigest()[:24]


def _path_for(digests: Mapping[str, str], weights_key: str) -> Path:
    return LAGGING.folder / f"{_tokenizer_key(digests)}-{weights_key}.zip"


def _notes_on(digests: Mapping[str, str]) -> list[Path]:
    """One for each set of weights that lags behind this tokenizer."""
    return list(LAGGING.folder.glob(f"{_tokenizer_key(digests)}-*.zip"))


def forget(weights: Weights, contents: Mapping[str, bytes]) -> None:
    """These weights fit these files."""
    with suppress(OSError, UnreadableError):
        if any(LAGGING.paths()) and _notes_on(digests := digests_of(contents)):
            _path_for(digests, _weights_key(weights)).unlink()


def recall(source: Source, weights: Weights) -> tuple[Bundle, IdMap] | None:
    """What turns the saved files into the weights' tokenizer, and the id map that leads back."""
    with suppress(OSError, UnreadableError):
        if _notes_on(source.digests):
            bundle = read_bundle(_path_for(source.digests, _weights_key(weights)))
            if bundle.rows and bundle.rows.weights == _weights_key(weights, bundle.rows.watched):
                return bundle, bundle.rows.id_map.inverse()
    return None
