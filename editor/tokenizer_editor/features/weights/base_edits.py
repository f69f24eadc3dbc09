"""Carrying an adapter's edits over to its base model, whose tables read the same ids.

The base keeps its own settings, so it does not simply get the adapter's files. It follows the difference between two
of the adapter's snapshots, which also serves after an undo or a restore.
"""

from collections.abc import Iterable
from dataclasses import replace

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.notes import collecting_notes
from ...core.phrases import quote, quote_some
from ...core.schema.changes import Add, Drop, MoveIds, Rename
from ...core.schema.id_map import IdMap
from ...core.snapshot.generation import stop_obstacle
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.snapshot import Snapshot
from ...operations.removing import is_placeholder
from ...operations.roles import set_role
from ...operations.stopping import StopAt
from ...operations.token_store import released, with_token_store
from ...operations.unsaved import Unsaved
from ...operations.uses import refuse_if_in_use
from ...storage.backups import SetAside
from ...storage.base_model import OWN_BASE, adapter_configs, is_of_tokenizer
from ...storage.reading import Opened
from .weights import Weights, weights_in

_WITHOUT_HEAD = ("SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS", "FEATURE_EXTRACTION")
CATCH_UP = (
    "Make all the edits that only one of them has had to the other, in one save, or name the base that this adapter "
    "was trained on."
)
_WITH_IDS = (*names.VOCABULARY_FILES, names.ADDED)


def has_same_ids(base: Snapshot, adapter: Snapshot) -> bool:
    return base.size == adapter.size and all_ids(base) == all_ids(adapter)


def disagreement(base: Opened, adapter: Snapshot) -> str | None:
    """A token that has another id in the base, or that the base has removed. Another name alone may be a rename."""
    theirs, where = all_ids(base.snapshot), f"in the base model, {base.source.name}"
    for name, token_id in all_ids(adapter).items():
        if theirs.get(name, token_id) != token_id:
            return f"{quote(name)} is id {token_id} here, but {theirs[name]} {where}"
        if name not in theirs and is_placeholder(base.snapshot.name_of(token_id) or ""):
            return f"{quote(name)} is id {token_id} here, but has been removed {where}"
    return None


def replaces_all_tables(adapter: Weights) -> bool:
    """Then no row of its base is read. A tied head stays the base's unless the adapter has one too."""
    kinds, base = {table.kind for table in adapter.part.tables}, adapter.of_base
    has_head = all(file.value.get("task_type") not in _WITHOUT_HEAD for file in adapter_configs(adapter.tokenizer))
    needed = {"embedding", *(["head", *(table.kind for table in base.part.tables)] if has_head and base else ())}
    return needed <= kinds


def missing_stops(base: Snapshot, adapter: Snapshot) -> list[str]:
    """peft generates with its base's stop ids, whatever the adapter's folder says."""
    if stop_obstacle(base) or base.stops.are_assumed:
        return []
    return [name for index in adapter.stops.ids if index not in base.stops.ids and (name := adapter.name_of(index))]


def rows_of_base(set_aside: Iterable[SetAside]) -> list[SetAside]:
    """Those of an adapter's that are its base's, as the base itself would have them."""
    return [each._replace(part="") for each in set_aside if each.part == OWN_BASE]


def base_after(unsaved: Unsaved) -> Unsaved | None:
    """The base as a document that has had the adapter's edits. None if there is none with weights to follow.

    Raises RefusedError if it cannot take them.
    """
    weights, edited = weights_in(unsaved), unsaved.edited
    if not (weights and (base := weights.base) and (of_base := weights.of_base) and edited.vocabulary):
        return None
    learnt, id_map = weights.tokenizer, weights.part.lag.then(unsaved.id_map)
    rows = rows_of_base(unsaved.set_aside)
    fault = disagreement(base, learnt)
    has_had_them = (
        all_ids(edited).items() <= all_ids(base.snapshot).items() if fault else has_same_ids(base.snapshot, edited)
    )
    if id_map and has_had_them and not has_same_ids(learnt, edited):  # The base was edited first.
        return replace(Unsaved.of(base), id_map=IdMap(restarted=id_map.restarted))
    if fault and id_map and not replaces_all_tables(weights):
        raise RefusedError(f"It cannot follow, because it does not fit this adapter: {fault}. {CATCH_UP}")
    if fault:
        return None
    with collecting_notes():
        if base.snapshot.size > learnt.size:
            start, known, own_map = (
                base.snapshot,
                base.snapshot,
                _past_own_tokens(base.snapshot, unsaved, learnt, id_map),
            )
            if own_map is None:
                return None
        else:
            start, known, own_map = _caught_up(base.snapshot, learnt), learnt, id_map
        result = _with_roles(_following(start, known, edited, own_map), learnt, edited, id_map)
    copies = [file for name, file in edited.files.items() if is_of_tokenizer(name) and _is_copy(start, learnt, name)]
    of_base = of_base if start is base.snapshot else of_base.with_part(tokenizer=start)
    return Unsaved(start, start, result.with_files(*copies), own_map, base.source, of_base, rows)


def _past_own_tokens(base: Snapshot, unsaved: Unsaved, learnt: Snapshot, id_map: IdMap) -> IdMap | None:
    """For a base that has gained tokens since the adapter was made. Those must stay, so the adapter has to get them."""
    if not id_map:
        return None
    theirs = {name: index for index in range(learnt.size, base.size) if (name := base.name_of(index))}
    lacking = [name for name, index in theirs.items() if unsaved.edited.id_of(name) != index]
    if lacking or id_map.moved or id_map.dropped:
        raise RefusedError(
            f"It has {quote_some(lacking or theirs)}, which this adapter lacks, and which these edits would displace. "
            "First add the base's tokens here, as a list from its folder, and save that with the model."
        )
    return replace(id_map, new=id_map.new.difference(theirs.values()))


def _is_copy(base: Snapshot, adapter: Snapshot, name: str) -> bool:
    return name in base.files and name in adapter.files and base.files[name].data == adapter.files[name].data


def _caught_up(base: Snapshot, adapter: Snapshot) -> Snapshot:
    """With the tokens that the adapter was trained with. No id moves, and a spare row that one took stays as it is."""
    if base.vocabulary is None:
        return base.with_files(*(file for name, file in adapter.files.items() if is_of_tokenizer(name)))
    return base if has_same_ids(base, adapter) else _following(base, base, adapter, IdMap())


def _following(base: Snapshot, before: Snapshot, after: Snapshot, id_map: IdMap) -> Snapshot:
    """`base` has the ids of `before`, and gets those of `after`. An id that `id_map` keeps may have a new name."""
    if not id_map and before.table.tokens == after.table.tokens and before.vocabulary is after.vocabulary:
        return base
    gone = [name for index in id_map.dropped if (name := before.name_of(index)) and after.id_of(name) is None]
    refuse_if_in_use(base, gone, are_entries=before.vocabulary is not after.vocabulary)
    back, known = id_map.inverse(), before.table.by_content
    changed = [token for token in after.table.tokens if known.get(token.content) != token]
    was = ((before.name_of(old), token.content) for token in changed if (old := back.follow(token.id)) is not None)
    renames = {old: new for old, new in was if old and old != new}
    result = released(with_token_store(base), gone).apply(Drop(set(gone)), MoveIds(id_map.moved))
    result = result.apply(Rename(renames, known)) if renames else result
    result = result.apply(Add(changed, after.base_ids, overwrite=True))
    if has_same_ids(result, after):
        return result
    # Base entries came, went or moved.
    files = {name: file for name, file in result.files.items() if name not in _WITH_IDS}
    result = replace(result, files=files | {name: after.files[name] for name in _WITH_IDS if name in after.files})
    strays = {name for name in result.table.by_content if after.id_of(name) is None}
    return result.apply(Drop(strays), Add(after.table.tokens, after.base_ids, overwrite=True))


def _with_roles(base: Snapshot, before: Snapshot, after: Snapshot, id_map: IdMap) -> Snapshot:
    """peft takes the pad id and the stop ids from the base's configs."""
    for role in {**before.roles, **after.roles}:
        old, new = before.id_of(before.roles.get(role, "")), after.id_of(after.roles.get(role, ""))
        if new != (old if old is None else id_map.follow(old)):
            base = set_role(base, role, after.roles.get(role))
    if after.stops.are_assumed:
        return base
    if tokens := missing_stops(base, after):
        base = StopAt(tokens=tokens).edit(base)
    ended = (
        now for index in before.stops.ids if (now := id_map.follow(index)) is not None and now not in after.stops.ids
    )
    tokens = [name for index in ended if (name := after.name_of(index))]
    return StopAt(tokens=tokens, unset=True).edit(base) if tokens else base
