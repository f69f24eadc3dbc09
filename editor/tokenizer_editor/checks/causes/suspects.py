"""What a load can fail on, in the order that it is worth trying the folder without each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...core.escapes import visible
from ...core.formats import names
from ...core.formats.base import JsonFile
from ...core.formats.json_paths import members, value_at, with_values
from ...core.formats.token_keys import Path, spelt
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...encoding.worker.protocol import PROCESSOR

# These say what a thing is. Without one a loader builds something else, which hides a fault in any other key.
_NAMING_KEYS = frozenset(
    {"tokenizer_class", "processor_class", "model_type", "type", "__type", "content", "id"}
    | {f"{kind}_type" for kind in ("image_processor", "video_processor", "feature_extractor")}
)
_FEW_KEYS = 6
_TOKENIZER_CONFIGS = (names.SPECIALS, names.CONFIG, names.MODEL_CONFIG)
_PROCESSOR_CONFIGS = (*names.PROCESSOR_CONFIGS, names.TEMPLATE_JSON, names.MODEL_CONFIG, names.CONFIG)
_READ_BY_NO_TOKENIZER = (*names.PROCESSOR_CONFIGS, names.TEMPLATE_JSON, names.GENERATION_CONFIG)


class Suspect(NamedTuple):
    """A key, or with no `paths` a whole file. Several paths are one key with one value, in the entries of a list."""

    file: str
    paths: tuple[Path, ...] = ()

    @property
    def key(self) -> Any:
        return self.paths[0][-1] if self.paths else None

    @property
    def label(self) -> str:
        return visible(spelt(self.paths[0])) if self.paths else self.file

    @property
    def is_naming(self) -> bool:
        return self.key in _NAMING_KEYS

    def value_in(self, snapshot: Snapshot) -> Any:
        file = snapshot.file(self.file, JsonFile)
        return value_at(file, self.paths[0]) if file and self.paths else ABSENT

    def inside(self, key: Any) -> "Suspect":
        return Suspect(self.file, tuple((*path, key) for path in self.paths))


# The value that takes each suspect's place. ABSENT leaves it out.
Changes = Mapping[Suspect, Any]


def left_out(suspects: Iterable[Suspect]) -> dict[Suspect, Any]:
    return dict.fromkeys(suspects, ABSENT)


def changed(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """Raises UnreadableError if the editor itself could not read the result."""
    values: dict[str, dict[Path, Any]] = defaultdict(dict)
    for suspect, value in changes.items():
        values[suspect.file] |= dict.fromkeys(suspect.paths, value)
    for name, at_paths in values.items():
        file = snapshot.file(name, JsonFile)
        is_kept = file and Suspect(name) not in changes
        snapshot = snapshot.with_files(with_values(file, at_paths)) if file and is_kept else snapshot.without_file(name)
    return snapshot


def _keys_of(snapshot: Snapshot, name: str) -> list[Suspect]:
    file = snapshot.file(name, JsonFile)
    keys = (key for key in (file.value if file else ()) if (name, key) != (names.TOKENIZER, "model"))
    return [Suspect(name, ((key,),)) for key in keys]


def model_options(snapshot: Snapshot) -> list[Suspect]:
    """Those of tokenizer.json's model. Some kinds of model require theirs."""
    keys = snapshot.tokenizer.model if snapshot.tokenizer else ()
    return [Suspect(names.TOKENIZER, (("model", key),)) for key in keys if key not in ("type", "vocab", "merges")]


def _read_for(snapshot: Snapshot, component: str | None, is_pipeline: bool) -> tuple[Iterable[str], Iterable[str]]:
    """The files whose keys are suspects, and those that are suspects as a whole."""
    if is_pipeline:
        return [names.TOKENIZER], []
    if component == PROCESSOR:
        return _PROCESSOR_CONFIGS, [name for name in snapshot.files if name not in names.TOKENIZER_FILES]
    if component:
        return [component], []
    others = [name for name in snapshot.files if name not in _READ_BY_NO_TOKENIZER]
    return [*_TOKENIZER_CONFIGS, names.TOKENIZER], others


def suspect_groups(snapshot: Snapshot, component: str | None, error: str, is_pipeline: bool) -> list[list[Suspect]]:
    """The keys that the error names, each file's keys and all files' keys. Then each naming key, and each file."""
    with_keys, whole = _read_for(snapshot, component, is_pipeline)
    keys = [suspect for name in with_keys for suspect in _keys_of(snapshot, name)]
    plain, words = [suspect for suspect in keys if not suspect.is_naming], set(re.findall(r"\w+", error))
    groups = [
        [suspect for suspect in plain if suspect.key in words],
        *([suspect for suspect in plain if suspect.file == name] for name in with_keys),
        plain,
        model_options(snapshot) if is_pipeline else [],
        *([suspect] for suspect in keys if suspect.is_naming),
        # transformers 5 loads a made-up vocabulary where there is none, so leaving that out hides other faults too.
        *([Suspect(name)] for name in sorted(whole, key=lambda name: name in names.TOKENIZER_FILES)),
    ]
    return [group for group in groups if group]


def inner_groups(snapshot: Snapshot, suspect: Suspect) -> list[list[Suspect]]:
    """The same within one value. A key that a list's entries share comes first, since one mend serves them all."""
    value = suspect.value_in(snapshot)
    inner = members(value)
    if inner.get("type") == "Sequence":  # Its list of steps may be empty, but not missing.
        lists = (suspect.inside(key) for key, steps in inner.items() if isinstance(steps, list))
        return [group for steps in lists for group in inner_groups(snapshot, steps)]
    shared: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for place, entry in inner.items() if all(isinstance(each, dict) for each in inner.values()) else ():
        for key in entry.keys() - _NAMING_KEYS:
            shared[key, json.dumps(entry[key])] += suspect.inside(place).inside(key).paths
    keys = list(map(suspect.inside, inner))
    plain = [each for each in keys if not each.is_naming]
    groups = [
        [Suspect(suspect.file, tuple(paths)) for _, paths in sorted(shared.items())],
        plain,
        # Where the others are required, or hide one another.
        *([each] for each in keys if isinstance(value, dict) and len(inner) <= _FEW_KEYS),
    ]
    return [group for group in groups if group]
