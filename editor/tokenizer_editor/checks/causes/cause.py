"""The cause of a failed load, as a sentence and as fixes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...core.errors import LoaderError
from ...core.formats import names
from ...core.formats.json_paths import members
from ...core.formats.role_files import DECODER
from ...core.phrases import count, in_a_row, some
from ...core.snapshot.loaded_ids import written_ids
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...encoding.attempts import Attempts, OutOfAttemptsError
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...operations.repairs.portability import ReplaceValue
from ..problem import Fix, applicable
from .mending import Mend, deletion_of, mend_for
from .search import Search
from .suspects import Suspect, model_options, suspect_groups

_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Cause:
    """`phrase` names what is at fault, if that was found."""

    file: str
    phrase: str = ""
    fixes: Sequence[Fix] = ()
    culprits: Sequence[Suspect] = ()

    def message(self, failure: str, error: str) -> str:
        return f"{failure}, because of {self.phrase}. Its error is: {error}" if self.phrase else f"{failure}: {error}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _phrase(snapshot: Snapshot, suspect: Suspect) -> str:
    if not suspect.paths:
        return suspect.file
    more = f", as in {count(len(suspect.paths) - 1, 'more entry')}" * (len(suspect.paths) > 1)
    return f"{suspect.label} in {suspect.file} ({_shown(suspect.value_in(snapshot))}{more})"


def _may_go(snapshot: Snapshot, suspect: Suspect) -> bool:
    """Without a name, a size or its tokens' entries, a folder describes another model."""
    value = suspect.value_in(snapshot)
    has_size = suspect.file == names.MODEL_CONFIG and any(str(v).isdecimal() for v in (value, *members(value).values()))
    is_entry = any(path[0] in ("added_tokens", DECODER) and len(path) <= 2 for path in suspect.paths)
    return bool(suspect.paths) and not (suspect.is_naming or has_size or is_entry)


def _fixes(search: Search, mends: Sequence[Mend], working: Sequence[Loader]) -> list[Fix]:
    """None that loses an id or breaks a loader that works. One that changes such a loader's ids is not safe."""
    snapshot, texts = search.snapshot, search.attempts.texts
    if not all(mend.value is not ABSENT or _may_go(snapshot, mend.suspect) for mend in mends):
        return []
    is_safe = all(mend.loses_nothing for mend in mends)
    changes = {mend.suspect: mend.value for mend in mends}
    if not search.attempt(changes).loads:
        return []
    for loader in working:
        if not (attempt := search.attempt(changes, loader)).loads:
            return []
        is_safe = is_safe and (not texts or attempt.ids == loader.ids(texts, special=True))
    steps = (f"delete {s.label}" if new is ABSENT else f"set {s.label} to {_shown(new)}" for s, new, _ in mends)
    title = in_a_row(list(steps))
    # Deleting an entry of a list moves those after it, so the last goes first.
    in_order = sorted(mends, key=lambda mend: (mend.value is not ABSENT, mend.suspect), reverse=True)
    operations = [
        ReplaceValue(file=s.file, paths=list(map(list, s.paths)), old=s.value_in(snapshot), value=new)
        for s, new, _ in in_order
    ]
    fixes = applicable(snapshot, Fix(title[0].upper() + title[1:], is_safe, operations))
    ids = written_ids(snapshot).items()
    return [fix for fix in fixes if ids <= written_ids(fix.operation.apply(snapshot).snapshot).items()]


def _working(loaders: Loaders, failed: Loader, component: str | None) -> list[Loader]:
    """The other loaders that get through what this one fails on."""
    if component is None:
        return [loader for loader in loaders.real if loader is not failed]
    return [
        loader
        for loader in loaders.with_transformers
        if any((each.name, each.outcome) == (component, "loaded") for each in loader.model_parts)
    ]


def _mends(search: Search) -> list[Mend]:
    mends = [deletion_of(search, culprit) for culprit in search.culprits]
    with suppress(OutOfAttemptsError):
        for place, culprit in enumerate(search.culprits):
            others = {mend.suspect: mend.value for mend in mends if mend is not mends[place]}
            mends[place] = mend_for(search, culprit, others)
    return mends


def find_cause(
    loaders: Loaders,
    loader: Loader,
    component: str | None,
    error: str,
    texts: Sequence[str] = (),
    in_pipeline: Cause | None = None,
) -> Cause | None:
    """`component` is a config or the processor, or None. `in_pipeline` is why tokenizer.json fails by itself."""
    # After a crash or a time-out, each further load would cost as much again.
    if not loaders.seeks_causes or loader.crashes or not (component or loader.runtime.is_real):
        return None
    snapshot, search = loaders.snapshot, Search(loader, Attempts(component, texts, loaders.search_cancel), error)
    is_pipeline = loader.runtime.reads_as_written or in_pipeline is not None
    if in_pipeline:
        search.run([list(in_pipeline.culprits)] if in_pipeline.culprits else [], in_pipeline.culprits)
    else:
        search.run(
            suspect_groups(snapshot, component, error, is_pipeline), model_options(snapshot) if is_pipeline else ()
        )
    if not (culprits := search.culprits):
        return None
    if not search.is_narrowed:
        files = list(dict.fromkeys(culprit.file for culprit in culprits))
        return Cause(files[0], f"a key in {' or '.join(files)}")
    if texts and not is_pipeline and loaders.as_written:
        search.ids_as_written = loaders.as_written.ids(texts, special=True)
    mends, deletions, fixes = _mends(search), [deletion_of(search, culprit) for culprit in culprits], []
    with suppress(OutOfAttemptsError, LoaderError):
        working = [] if is_pipeline else _working(loaders, loader, component)
        fixes += _fixes(search, mends, working)
        if not fixes and mends != deletions:
            fixes += _fixes(search, deletions, working)
    return Cause(culprits[0].file, some([_phrase(snapshot, mend.suspect) for mend in mends]), fixes, culprits)
