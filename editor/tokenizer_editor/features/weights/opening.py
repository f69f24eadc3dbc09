"""Which weights a document has: on opening, after a save, and just before they are written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from ...core.cancel import Cancel
from ...core.errors import UnreadableError
from ...core.formats import names
from ...core.progress import Progress, quietly
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from ...storage.base_model import find_base, with_tokenizer
from ...storage.reading import Opened, read_address
from ...storage.source import Source
from . import lag, on_hub
from .parts import Obstacle, Part
from .reading import MISSING, read_weights
from .weights import Weights, weights_in


def with_weights(opened: Opened, progress: Progress = quietly, cancel: Cancel | None = None) -> Opened:
    source, snapshot = opened.source, opened.snapshot
    weights = _of_parts(source, snapshot)
    if weights and weights.is_adapter:
        base = opened.base or (find_base(source, snapshot, progress, cancel) if source.base_address else None)
        weights = (
            _with_base(weights, base) if base else with_base_now(weights, source, snapshot, None, progress, cancel)
        )
        _require_whole_tokenizer(opened, weights)
    elif weights and source.base_address:
        raise UnreadableError(source.name, "this adapter's model is in the same folder, so there is no base to name.")
    return replace(opened, weights=weights, base=None)


def open_with_weights(address: str, context: Context) -> Opened:
    """Another folder than the document's. Raises UnreadableError."""
    progress, cancel = context.progress, context.cancel
    return with_weights(with_tokenizer(read_address(address, progress, cancel), progress, cancel), progress, cancel)


def counterpart(other: Opened, ours: Snapshot) -> Opened:
    """Of another model of several parts, the one that has the place of ours."""
    if (name := ours.place.name) not in other.snapshot.parts:
        return other
    part = Unsaved.of(other).of_part(name)
    return replace(other, snapshot=part.saved, weights=part.weights)


def _require_whole_tokenizer(opened: Opened, adapter: Weights) -> None:
    """With a borrowed tokenizer, the rows of tokens that were added for training would pass for spare ones."""
    known = max(opened.snapshot.size, (adapter.of_base and adapter.of_base.rows) or 0)
    if opened.source.borrowed and opened.base and adapter.of_base and (rows := adapter.part.rows or 0) > known:
        raise UnreadableError(
            opened.source.name,
            f"this adapter has {rows:,} rows and its base {known:,}, so it was trained with tokens that the base's "
            "tokenizer lacks. Copy the tokenizer that it was trained with into its folder.",
        )


def _with_base(weights: Weights, base: Opened | None) -> Weights:
    return replace(weights, base=base and replace(base, weights=_of_parts(base.source, base.snapshot)), base_fault="")


def weights_beside(source: Source, saved: Snapshot, known: Weights | None = None) -> Weights | None:
    """As they are on disk now, beside these very files. Those that were `known` save reading an adapter's base."""
    weights = _of_parts(source, saved)
    return (
        with_base_now(weights, source, saved, known.base if known else None)
        if weights and weights.is_adapter
        else weights
    )


def with_base_now(
    weights: Weights,
    source: Source,
    saved: Snapshot,
    known: Opened | None,
    progress: Progress = quietly,
    cancel: Cancel | None = None,
) -> Weights:
    """Another adapter's save may have changed it. One from the Hub never changes."""
    if known and known.source.hub and (source.hub or source.base_address):
        return replace(weights, base=known)
    try:
        return _with_base(weights, find_base(source, saved, progress, cancel, known))
    except UnreadableError as error:
        return replace(weights, base=None, base_fault=str(error))


def _of_parts(source: Source, snapshot: Snapshot) -> Weights | None:
    others = {name: _of_part(source, part) for name, part in snapshot.parts.items()}
    return _joined(source, snapshot, _of_part(source, snapshot), others)


def _joined(
    source: Source, snapshot: Snapshot, own: Weights | None, others: Mapping[str, Weights | None]
) -> Weights | None:
    found = {name: weights for name, weights in others.items() if weights}
    if (
        own is None and found and source.folder and not source.part
    ):  # They must not be left behind for want of the first part's.
        folder = source.of_model(snapshot.place).folder or source.folder
        own = Weights(
            folder, Part(snapshot), obstacle=Obstacle("absent", snapshot.place.path_of(names.WEIGHTS), MISSING)
        )
    return replace(own, others=found) if own and found else own


def _of_part(whole: Source, saved: Snapshot) -> Weights | None:
    source = whole.of_model(saved.place)
    if source.folder is None or source.lone:
        return None
    weights = read_weights(source.folder, saved) if source.folder.is_dir() else None
    if source.hub:
        return on_hub.weights_on_hub(weights, saved, source.folder, source.hub)
    if weights and not saved.place.name and (lagging := lag.recall(source, weights)):
        bundle, id_map = lagging
        with suppress(UnreadableError):
            return weights.with_part(tokenizer=source.parse(bundle.over(saved.contents())), lag=id_map)
    return weights


def weights_now(unsaved: Unsaved) -> Weights | None:
    """One part's own, read again. Once something has written them, they are taken to fit the saved files."""
    known = weights_in(unsaved)
    if known is None or (now := read_weights(known.folder, unsaved.saved)) is None:
        return None
    if known.files and now.files and [file.stamp for file in now.files] != [file.stamp for file in known.files]:
        now = _of_part(unsaved.source, unsaved.saved)
        return now and now.with_base_of(known)
    return now.with_part(tokenizer=known.tokenizer, lag=known.part.lag).with_base_of(known)


def weights_left_behind(unsaved: Unsaved) -> Weights | None:
    """After a save without them, so that a later save with the model still starts the new tokens' rows."""
    others = {name: _left_behind(unsaved.of_part(name)) for name in unsaved.edited.parts}
    return _joined(unsaved.source, unsaved.edited, _left_behind(unsaved), others)


def _left_behind(unsaved: Unsaved) -> Weights | None:
    if (known := weights_in(unsaved)) is None or not (known.part.lag or unsaved.id_map):
        return known
    # Other rows mean that something else has resized them meanwhile.
    if (now := weights_now(unsaved)) is None or known.part.rows not in (None, now.part.rows):
        return None
    return now.with_part(lag=replace(now.part.lag.then(unsaved.id_map), restarted=frozenset(), parts={}))
