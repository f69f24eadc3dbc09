"""Range presets, and editing an existing range as a whole."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from ..model.ranges import Range, Run
from ..model.token import Flags
from ..snapshot.snapshot import Snapshot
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
    """Make an existing range into `spec`. A token whose number stays keeps its id."""
    assert run.spec
    old, new = [token.content for token in run.tokens], spec.names()
    same_numbers = replace(run.spec, pattern=spec.pattern).names() if spec.repeat == run.spec.repeat else old
    wanted = set(new)
    # With no number in common, the range is being renumbered: first to first, and so on.
    pairs = zip(old, new if wanted.isdisjoint(same_numbers) else same_numbers, strict=False)
    names = {before: after for before, after in pairs if after in wanted}
    result = remove(snapshot, surplus) if (surplus := [name for name in old if name not in names]) else snapshot
    result = set_flags(rename(result, names), names.values(), flags)
    result = add(result, named(new, flags), placement)
    return set_listed(result, new, False) if unlist else result
