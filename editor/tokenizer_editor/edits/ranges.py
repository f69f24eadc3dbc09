"""Range presets, and editing an existing range as a whole."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ..folder.snapshot import Snapshot
from ..model.errors import RefusedError
from ..model.ranges import Range, Run
from ..model.token import Flags
from .adding import Placement, add, named
from .flags import set_flags, set_listed
from .removing import remove
from .renaming import rename


@dataclass(frozen=True)
class Preset:
    title: str
    spec: Range
    flags: Flags
    listed: bool


@cache
def presets() -> list[Preset]:
    stored = json.loads(files("tokenizer_editor_resources").joinpath("presets.json").read_bytes())
    return [
        Preset(item["title"], Range.of(**item["range"]), item["flags"], item.get("listed", False))
        for item in stored["presets"]
    ]


def reshape(
    snapshot: Snapshot, run: Run, spec: Range, flags: Flags, placement: Placement, unlist: bool = False
) -> Snapshot:
    """Make an existing range into `spec`. A token whose name stays keeps its id, so no id changes meaning."""
    old, new = [token.content for token in run.tokens], spec.names()
    names = renames(run, spec)
    if names is None:
        wanted = set(new)
        surplus = [name for name in old if name not in wanted]
    else:
        surplus = old[len(new) :]
    result = remove(snapshot, surplus) if surplus else snapshot
    result = rename(result, names or {})
    kept = set(names.values()) if names is not None else set(old) - set(surplus)
    if kept:
        result = set_flags(result, kept, flags)
    result = add(result, named(new, flags), placement)
    return set_listed(result, new, False) if unlist else result


def renames(run: Run, spec: Range) -> dict[str, str] | None:
    """Old to new names, by position, if `spec` renames the range. None if it extends or shortens it."""
    old, new = [token.content for token in run.tokens], spec.names()
    if set(old).isdisjoint(new):
        return dict(zip(old, new, strict=False))
    if run.spec and (spec.pattern, spec.repeat) != (run.spec.pattern, run.spec.repeat):
        if spec.first != run.spec.first:
            raise RefusedError("Change the pattern and the first number in separate steps.")
        return dict(zip(old, new, strict=False))
    return None
