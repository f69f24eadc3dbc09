"""Writing a tokenizer while the weights that it came with stay as they are."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..formats import names
from ..model.cancel import Cancel
from ..model.errors import UnreadableError
from ..model.id_map import IdMap
from ..model.progress import Progress
from ..snapshot.snapshot import Snapshot
from ..snapshot.weights import Weights
from . import commit, lag
from .reading import weights_now
from .source import Source


class Saved(NamedTuple):
    """`weights` is None where there are none, or where they have to be read again."""

    source: Source
    weights: Weights | None
    notices: list[str]


def save_without_model(source: Source, saved: Snapshot | None, contents: Mapping[str, bytes], id_map: IdMap) -> Saved:
    """Here and below, `saved` is what the source holds. It is needed only if it has weights."""
    after, untold = _left_behind(source, saved, contents, id_map)
    source, notices = commit.write_in_place(source, contents, id_map=id_map if saved and saved.weights else None)
    return Saved(source, after, [*untold, *notices])


def export_without_model(
    target: Path,
    source: Source,
    saved: Snapshot | None,
    contents: Mapping[str, bytes],
    id_map: IdMap,
    progress: Progress,
    cancel: Cancel | None,
) -> list[str]:
    """What the user should be told. The note is for weights that are copied there later."""
    if source.gguf:
        commit.write_new_gguf(target, source, contents[names.GGUF], progress, cancel)
        return []
    _, untold = _left_behind(source, saved, contents, id_map)
    commit.write_new_folder(target, contents)
    return untold


def _left_behind(
    source: Source, saved: Snapshot | None, contents: Mapping[str, bytes], id_map: IdMap
) -> tuple[Weights | None, list[str]]:
    """The weights as they stand once `contents` are saved without them, and what the user should be told.

    It comes before the save, so that no kill can fall between the two. A note on files that never came is harmless.
    """
    weights = None
    try:
        if saved is None or (known := saved.weights) is None:
            lag.hand_on(source, contents, id_map)
        elif not (known.lag or id_map):
            lag.forget(weights := known, contents)
        # Other rows mean that something else has resized them meanwhile.
        elif (now := weights_now(source, saved)) and known.rows in (None, now.rows):
            lag.note(weights := replace(now, lag=now.lag.then(id_map)), source, contents)
    except (OSError, UnreadableError) as error:
        return weights, [f"The changed ids could not be noted, so the weights can follow them only now: {error}"]
    return weights, []
