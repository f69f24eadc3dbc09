"""Writing a tokenizer while the weights that it came with stay as they are."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..core.cancel import Cancel
from ..core.formats import names
from ..core.progress import Progress
from ..core.schema.id_map import IdMap
from ..core.snapshot.snapshot import Snapshot
from ..features.weights.parts import Weights
from . import commit
from .backups import RowNotes
from .reading import weights_now
from .source import Source


def save_without_model(source: Source, contents: Mapping[str, bytes], id_map: IdMap) -> tuple[Source, list[str]]:
    """No row changes, so a token that a restore brings back finds its own. Only what is new here would go."""
    back = id_map.inverse()
    way_back = RowNotes(back if back.moved else IdMap(dropped=back.dropped - back.new, new=back.new - back.dropped))
    return commit.write_in_place(source, contents, lambda: way_back)


def export_without_model(
    target: Path, source: Source, contents: Mapping[str, bytes], progress: Progress, cancel: Cancel | None
) -> None:
    if source.gguf:
        commit.write_new_gguf(target, source, contents[names.GGUF], progress, cancel)
    else:
        commit.write_new_folder(target, contents, source)


def weights_left_behind(source: Source, saved: Snapshot, id_map: IdMap) -> Weights | None:
    """For the open document, so that a later save with the model still starts the new tokens' rows."""
    if (known := saved.weights) is None or not (known.lag or id_map):
        return known
    # Other rows mean that something else has resized them meanwhile.
    now = weights_now(source, saved)
    return replace(now, lag=now.lag.then(id_map)) if now and known.rows in (None, now.rows) else None
