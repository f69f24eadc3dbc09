"""The ids that tokens load with where those are not the written ones, and which of the two the model has learnt."""

from collections.abc import Mapping
from itertools import count

from ..derived import derived
from ..formats import names
from ..formats.model_config import ModelConfigFile
from ..formats.referring import ids_in, role_of
from .snapshot import Snapshot

Ids = Mapping[str, int]


def written_ids(snapshot: Snapshot) -> dict[str, int]:
    return {name: token.id for name, token in snapshot.table.by_content.items() if name}


def all_ids(snapshot: Snapshot) -> dict[str, int]:
    """Of the base entries and the added tokens, as they are written."""
    return {**snapshot.base_ids, **written_ids(snapshot)}


def loaded_ids(snapshot: Snapshot) -> dict[str, int]:
    """Of the added tokens. Loaders ignore the numbers: they count on from the base vocabulary, in the files' order."""
    written, vocabulary = written_ids(snapshot), snapshot.vocabulary
    if vocabulary is None or (vocabulary.file in names.SENTENCEPIECE and not snapshot.family.layout_is_known):
        return written
    first = snapshot.tokenizer.tokens if snapshot.tokenizer else ()
    # Loaders disagree on a second name for an id, so neither is held against a repair.
    taken = {token.id for token in first}
    in_order = dict.fromkeys([*(token.content for token in first), *(n for n in written if written[n] not in taken)])
    base, free = vocabulary.ids, count(vocabulary.size)
    loaded = written | {name: base[name] if name in base else next(free) for name in in_order if name}
    # With such a merge nothing loads.
    return written if loaded == written or vocabulary.orphaned_merges else loaded


@derived
def misloaded(snapshot: Snapshot) -> list[str]:
    """The tokens that load with another id than is written."""
    written = snapshot.table.by_content
    return [name for name, token_id in loaded_ids(snapshot).items() if token_id != written[name].id]


def support_for(ids: Ids, snapshot: Snapshot, base_size: int | None = None) -> int:
    """How well the model's configs fit these ids of the added tokens, by their size and the ids that they hold."""
    if base_size is None:
        base_size = snapshot.vocabulary.size if snapshot.vocabulary else 0
    size, rows = max(base_size, max(ids.values(), default=-1) + 1), snapshot.architecture.output_rows
    points = (rows == size) - (rows < size) if rows else 0
    for file in snapshot.files_of(ModelConfigFile):
        for path, value in file.token_ids().items():
            held = ids_in(value)
            points += ids.get(snapshot.roles.get(role_of(path[-1]), "")) in held
            points -= any(token_id >= size for token_id in held)
    return points
