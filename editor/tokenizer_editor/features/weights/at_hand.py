"""Making sure that a model's rows can be read, which for one on the Hub means downloading it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...core.cancel import Cancel
from ...core.errors import RefusedError, UnreadableError
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from ...storage.source import HubFolder, Source
from . import on_hub
from .parts import stamp_of
from .safetensors_header import read_header
from .weights import Weights, weights_in


def weights_at_hand(unsaved: Unsaved, context: Context) -> Weights:
    """With those of a model on the Hub downloaded. Raises where there are none whose rows can be read."""
    if (weights := weights_in(unsaved)) is None:
        raise RefusedError(f"{unsaved.source.name} has no weights, so there are no rows to look at.")
    weights = _with_base(weights, unsaved.source, partial(_downloaded, context))
    # What cannot be resized may still be read.
    if (obstacle := weights.obstacle) and not (weights.is_unsupported and (weights.part.tables or weights.is_adapter)):
        raise (
            RefusedError(f"The rows cannot be read. {obstacle.file}: {obstacle.cause}")
            if obstacle.kind in ("unsupported", "foreign")
            else UnreadableError(obstacle.file, obstacle.cause)
        )
    return weights


def tables_at_hand(unsaved: Unsaved, context: Context) -> Weights:
    """The same, but of a sharded model on the Hub only the files that hold token tables are downloaded."""
    weights, hub, cancel = weights_in(unsaved), unsaved.source.hub, context.cancel or Cancel()
    if not (weights and weights.on_hub and hub):
        return weights_at_hand(unsaved, context)
    listed = on_hub.read_headers(weights, hub, context.progress, cancel)
    files = [file for file in listed.files if any(table.file == file.name for table in listed.part.tables)]
    if not (listed.on_hub and 0 < len(files) < len(listed.files)) or listed.is_adapter:
        return weights_at_hand(unsaved, context)
    on_hub.download(hub, {file.name: file.header.file_size for file in files}, context.progress, cancel)
    files = [file._replace(header=read_header(file.path), stamp=stamp_of(file.path)) for file in files]
    return replace(listed.with_part(files=files), on_hub=False)


def weights_on_disk(unsaved: Unsaved) -> Weights | None:
    """None where they, or those of an adapter's base, would have to be downloaded first."""
    weights = weights_in(unsaved)
    weights = weights and _with_base(weights, unsaved.source, _from_cache)
    return None if weights is None or weights.on_hub or (weights.of_base and weights.of_base.on_hub) else weights


def _with_base(weights: Weights, source: Source, get: Callable[[Weights, HubFolder], Weights]) -> Weights:
    """`get` gives what stands for weights that are on the Hub."""
    if weights.on_hub and (hub := source.of_model(weights.tokenizer.place).hub):
        weights = get(weights, hub).with_base_of(weights)
    if weights.base and weights.of_base:
        return replace(
            weights, base=replace(weights.base, weights=_with_base(weights.of_base, weights.base.source, get))
        )
    return weights


def _from_cache(weights: Weights, hub: HubFolder) -> Weights:
    return on_hub.in_cache(weights, hub) or weights


def _downloaded(context: Context, weights: Weights, hub: HubFolder) -> Weights:
    cancel = context.cancel or Cancel()
    listed = on_hub.read_headers(weights, hub, context.progress, cancel)
    if listed.on_hub and not listed.obstacle:
        sizes = {file.name: file.header.file_size for file in listed.files}
        sizes = {name: hub.sizes[name] or sizes.get(name, 0) for name in listed.file_names}
        on_hub.download(hub, sizes, context.progress, cancel)
    return _from_cache(listed, hub)
