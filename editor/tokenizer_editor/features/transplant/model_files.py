"""What stays with a model that gets another tokenizer: its configs, and the tokens and settings that it relies on."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.referring import ReferringFile, ids_in, role_of
from ...core.notes import add_note
from ...core.phrases import quote, quote_some
from ...core.schema.changes import MoveIds, Rename
from ...core.schema.id_map import IdMap
from ...core.schema.roles import STANDARD_ROLES
from ...core.schema.token import NewToken
from ...core.snapshot.generation import generates_text, served_stop_ids, stop_obstacle, stop_tokens
from ...core.snapshot.in_effect import input_names, value_when_unset
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.processor import has_processor
from ...core.snapshot.references import references_to
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...operations.roles import set_role
from ...operations.stopping import StopAt
from ...operations.token_store import released
from ...operations.token_writing import add


def tokenizer_alone(snapshot: Snapshot) -> Snapshot:
    """It names its class, which its model's config may have done for it."""
    alone = Snapshot({name: file for name, file in snapshot.files.items() if not names.is_of_model(name)})
    if alone.named_class is None:
        return alone.with_setting("tokenizer_class", snapshot.named_class or snapshot.class_name)
    return alone


def _needed_roles(old: Snapshot) -> list[str]:
    model, keys = old.architecture, old.model_config.token_ids() if old.model_config else {}
    with_ids = {role_of(key[-1]) for key in keys}
    own = [role for role in old.roles if role not in STANDARD_ROLES and (role in with_ids or has_processor(old))]
    needs_pad = old.model_config and (model.is_encoder_decoder or not generates_text(old))
    needs = {"eos_token": keys and generates_text(old), "pad_token": needs_pad, "mask_token": model.never_generates}
    return [*own, *filter(needs.get, needs)]


def with_needed_tokens(new: Snapshot, old: Snapshot, heirs: Mapping[int, int]) -> Snapshot:
    """The model cannot do without some tokens, such as an image's. Those that `new` lacks go after its last id."""
    roles = {role: old.roles[role] for role in _needed_roles(old) if role in old.roles and role not in new.roles}
    gone = [name for name, index in all_ids(old).items() if index not in heirs]
    needed = [
        each.token
        for each in references_to(old, gone, are_entries=True)
        if each.bond == "needs"
        and names.is_of_model(each.file)
        and role_of(each.key.split(".")[-1]) not in STANDARD_ROLES
    ]
    wanted = sorted({*needed, *roles.values()}.intersection(gone), key=lambda name: old.id_of(name) or 0)
    if wanted:
        flags = {name: token.flags for name, token in old.table.by_content.items()}
        new = add(new, [NewToken(name, flags.get(name, {"special": True})) for name in wanted])
        add_note(f"The model relies on {quote_some(wanted)}. What the other lacks goes after its last id.")
    for role, name in roles.items():
        heir = heirs.get(old.id_of(name) or 0)
        new = set_role(new, role, name if heir is None else new.name_of(heir))
    return new


def with_model_settings(new: Snapshot, old: Snapshot) -> Snapshot:
    """These say what the model can take, although they stand in the tokenizer's config."""
    for key in ("model_max_length", "padding_side"):
        ours, theirs = (side.settings.get(key, value_when_unset(side, key)) for side in (old, new))
        if ours != theirs and ours is not None:
            new = new.with_setting(key, ABSENT if ours == value_when_unset(new, key) else ours)
    key = "model_input_names"
    ours, theirs = (side.settings.get(key) or input_names(side) for side in (old, new))
    is_vague = key not in new.settings and new.family_in_4.is_generic and not old.family_in_4.is_generic
    new = new.with_setting(key, ours) if is_vague or sorted(ours) != sorted(theirs) else new
    return new.with_setting("processor_class", old.settings.get("processor_class", ABSENT))


def with_model_files(new: Snapshot, old: Snapshot, id_map: IdMap) -> Snapshot:
    """`new` with the model's files of `old`, whose ids and names have followed."""
    gone = [name for index in id_map.dropped if (name := old.name_of(index))]
    ends = ((token.content, id_map.follow(token.id)) for token in old.table.tokens)
    renames = {name: heir for name, now in ends if now is not None and (heir := new.name_of(now) or name) != name}
    kept = released(old, gone, ReferringFile)
    followed = replace(old, files={name: file for name, file in kept.files.items() if names.is_of_model(name)})
    followed = followed.apply(MoveIds(id_map.moved), Rename(renames, old.table.by_content))
    for file in old.files_of(ReferringFile):
        for key, value in (_role_keys(file, old, new, id_map) | _lists_with_copies(file, id_map)).items():
            followed = followed.with_key(file.name, key, value)
    if followed.model_config:
        followed = followed.with_files(followed.model_config.with_present({"tokenizer_class": new.named_class}))
    result = replace(followed, files={**followed.files, **new.files})
    _refuse_moved_fixed_ids(old, result)
    return result


def _role_keys(file: ReferringFile, old: Snapshot, new: Snapshot, id_map: IdMap) -> dict[tuple[Any, ...], Any]:
    """A role's key gets the id of the role's new token, or else follows its old one. A list of ids gets both."""
    model = old.architecture
    assumed = {key: ids for key, ids, _ in file.assumed_members if not model.ignores_id_of(role_of(key[-1]))}
    found: dict[tuple[Any, ...], Any] = {}
    for key, value in (assumed | file.token_ids()).items():
        if (role := role_of(key[-1])) in STANDARD_ROLES and value is not None:
            followed = (now for index in ids_in(value) if (now := id_map.follow(index)) is not None)
            ids = list(dict.fromkeys([*new.ids_of([new.roles.get(role, "")]), *followed]))
            if ids != ids_in(value) or key not in assumed:
                found[key] = None if not ids else ids if isinstance(value, list) else ids[0]
    return found | {key: new.roles[key[-1]] for key in file.token_names() if key[-1] in new.roles}


def _lists_with_copies(file: ReferringFile, id_map: IdMap) -> dict[tuple[Any, ...], Any]:
    """A token that is suppressed would be generated all the same, as the copy of its row."""
    found = {}
    for key, value, shape in file.members:
        listed = ids_in(value) if shape == "listed ids" else []
        if copies := [now for now, was in id_map.copied.items() if was in listed]:
            found[key] = [*(now for now in map(id_map.follow, listed) if now is not None), *copies]
    return found


def _refuse_moved_fixed_ids(old: Snapshot, new: Snapshot) -> None:
    pad, was = new.roles.get("pad_token", ""), old.ids_of([old.roles.get("pad_token", "")])
    if old.architecture.counts_positions_from_pad and new.ids_of([pad]) != was:
        raise RefusedError(
            f"This model counts positions from its pad id, {old.architecture.pad_id}, and {quote(pad)} would be id "
            f"{new.id_of(pad)}. That would shift every position that it has learnt. Swap that token to this id in a "
            "copy of the other, and adopt the copy."
        )
    if new.architecture.pools_at_highest_id and new.eos_ids != [new.size - 1]:
        raise RefusedError("With this eos id, CLIP would take a text's highest id for its end.")


def with_stop_ids(new: Snapshot, old: Snapshot, other: Snapshot, sources: Mapping[int, int]) -> Snapshot:
    """The other's stop tokens, and each that has the row of an old one, since the model ends with any of those."""
    if stop_obstacle(new) or not new.files_of(ModelConfigFile):
        return new
    were: Collection[int] = served_stop_ids(old)
    tied = [name for now, was in sources.items() if was in were and (name := new.name_of(now))]
    theirs = stop_tokens(other) if generates_text(other) else []
    tokens = list(dict.fromkeys([*filter(None, map(new.name_of, new.eos_ids)), *theirs, *tied]))
    return StopAt(tokens=tokens).edit(new) if tokens else new
