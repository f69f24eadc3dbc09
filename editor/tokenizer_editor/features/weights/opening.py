"""Which weights a document has: on opening, after a save, and just before they are written."""

from contextlib import suppress
from dataclasses import replace

from ...core.errors import UnreadableError
from ...core.snapshot.snapshot import Snapshot
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ...storage.source import Source
from . import lag, on_hub
from .reading import read_weights
from .weights import Weights, weights_in


def with_weights(opened: Opened) -> Opened:
    source, weights = opened.source, weights_beside(opened.source, opened.snapshot)
    if source.hub and source.folder:
        weights = on_hub.weights_on_hub(weights, opened.snapshot, source.folder, source.hub)
    return replace(opened, weights=weights)


def weights_beside(source: Source, saved: Snapshot) -> Weights | None:
    """As they are on disk now, beside these very files."""
    weights = read_weights(source.folder, saved) if source.folder and not source.lone else None
    if weights and (lagging := lag.recall(source, weights)):
        bundle, id_map = lagging
        with suppress(UnreadableError):
            return weights.with_part(tokenizer=source.parse(bundle.over(saved.contents())), lag=id_map)
    return weights


def weights_now(unsaved: Unsaved) -> Weights | None:
    """The document's own, read again. Once something has written them, they are taken to fit the saved files."""
    known = weights_in(unsaved)
    if known is None or (now := read_weights(known.folder, unsaved.saved)) is None:
        return None
    if known.files and now.files and [file.stamp for file in now.files] != [file.stamp for file in known.files]:
        return weights_beside(unsaved.source, unsaved.saved)
    return now.with_part(tokenizer=known.tokenizer, lag=known.part.lag)


def weights_left_behind(unsaved: Unsaved) -> Weights | None:
    """After a save without them, so that a later save with the model still starts the new tokens' rows."""
    if (known := weights_in(unsaved)) is None or not (known.part.lag or unsaved.id_map):
        return known
    # Other rows mean that something else has resized them meanwhile.
    if (now := weights_now(unsaved)) is None or known.rows not in (None, now.rows):
        return None
    return now.with_part(lag=replace(now.part.lag.then(unsaved.id_map), restarted=frozenset()))
