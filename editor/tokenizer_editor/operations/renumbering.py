"""Giving tokens each other's ids in every file, and refusing where some code takes an id for granted."""

from collections.abc import Collection, Iterator, Mapping

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.referring import ids_in, standard_role_of
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.phrases import quote, quote_some
from ..core.schema.changes import Add, MoveIds, PlaceEntries
from ..core.schema.token import AddedToken, make_token
from ..core.snapshot.families.classes import facts_of
from ..core.snapshot.loaded_ids import all_ids, misloaded
from ..core.snapshot.snapshot import Snapshot
from .entries import editable_vocabulary, names_by_id, note_stale_files
from .token_store import keep_family_rules, with_ids_written, with_token_store
from .uses import require_known

_KINDS = ("BPE", "Unigram", "WordPiece", "WordLevel")


def move_tokens(
    snapshot: Snapshot, moves: Collection[tuple[AddedToken, int]], entries: Mapping[int, int] = {}
) -> Snapshot:
    """The move itself, with no check. The configs also follow `entries`, which have moved in the base vocabulary."""
    if not (moves or entries):
        return snapshot
    moved = [make_token(new_id, token.content, token.flags) for token, new_id in moves]
    ids = {**entries, **{token.id: new_id for token, new_id in moves}}
    return with_role_ids_written(snapshot.apply(Add(moved, snapshot.base_ids, overwrite=True), MoveIds(ids)), ids)


def with_role_ids_written(snapshot: Snapshot, moved: Mapping[int, int]) -> Snapshot:
    """After a move. Where config.json leaves a role's id to the model's class, that default may no longer hold."""
    if (config := snapshot.model_config) is None or config.generates_codes:
        return snapshot
    came_from = {new: old for old, new in moved.items() if new != old}
    ids = {role: snapshot.id_of(name) for role, name in snapshot.roles.items()}
    moves = {role: (came_from[new], new) for role, new in ids.items() if new in came_from}
    for key, default, _ in config.assumed_members:
        old, new = moves.get(standard_role_of(key[-1]) or "", (None, None))
        if old in ids_in(default):
            written = [new if each == old else each for each in default] if isinstance(default, list) else new
            config = config.with_key(key, written)
    path, section = config.text_sections[0]
    if not facts_of("model_types", section.get("model_type")):  # Custom code may assume the usual base entries.
        for role in ("bos_token", "eos_token", "pad_token"):
            if role in moves and moves[role][0] < len(snapshot.base_ids) and f"{role}_id" not in section:
                config = config.with_key([*path, f"{role}_id"], moves[role][1])
    return snapshot.with_files(config)


def renumbered(snapshot: Snapshot, wanted: Mapping[str, int], base_size: int = 0) -> Snapshot:
    """`wanted` hands out anew the ids that these names have among them. The base vocabulary grows to `base_size`."""
    ids = {name: new_id for name, new_id in wanted.items() if require_known(snapshot, name) != new_id}
    old_size = snapshot.vocabulary.size if snapshot.vocabulary else 0
    if not ids and base_size <= old_size:
        return snapshot
    snapshot.require("resize")
    if faulty := misloaded(snapshot):
        raise RefusedError(f"{quote_some(faulty)} loads with another id than is written. Mend that problem first.")
    result = with_token_store(with_ids_written(snapshot))
    moves = [(token, ids[name]) for name, token in result.table.by_content.items() if name in ids]
    by_id = dict(zip(snapshot.ids_of(ids), ids.values(), strict=True))
    if base_size > old_size or min(ids.values()) < old_size:
        result = _with_entries_placed(result, ids, max(base_size, old_size))
    result = _without_stale_ids(move_tokens(result, moves, by_id))
    if any(result.id_of(name) != new_id for name, new_id in ids.items()) or misloaded(result):
        raise RefusedError(f"{snapshot.class_name} numbers these tokens itself, so they cannot have other ids.")
    if fixed := snapshot.family_in_4.fixed_by_slow_class(result, ids):
        raise RefusedError(f"The slow {snapshot.class_name} numbers {quote(fixed)} itself, so it has to keep its id.")
    for cause in _stuck_pieces(snapshot, result, ids):
        raise RefusedError(cause)
    refuse_moving_fixed_ids(snapshot, result)
    return keep_family_rules(snapshot, result)


def _with_entries_placed(snapshot: Snapshot, ids: Mapping[str, int], size: int) -> Snapshot:
    vocabulary, order = editable_vocabulary(snapshot, _KINDS), names_by_id(snapshot)
    for name in snapshot.files.keys() & {names.ALPHABET, *names.SIDE_VOCABULARIES}:
        raise RefusedError(f"{name} numbers the base entries too, and cannot follow.")
    for name, new_id in ids.items():
        order[new_id] = name
    leaving = {name for name in order[size:] if name in vocabulary.ids}
    unknown = snapshot.tokenizer.unknown_token if snapshot.tokenizer else snapshot.roles.get("unk_token")
    needed = sorted(name for name in leaving if name == unknown or name not in snapshot.table.by_content)
    if needed := needed or ([found[1]] if leaving and (found := vocabulary.merge_needing(leaving)) else []):
        raise RefusedError(f"Ordinary text needs {quote(needed[0])} in the base vocabulary, at an id below {size}.")
    entries = dict(zip(order[:size], range(size), strict=True))
    if (result := snapshot.apply(PlaceEntries(entries, ids))).base_ids != entries:
        raise RefusedError(f"{snapshot.class_name} numbers its base entries itself, so they cannot have other ids.")
    note_stale_files(result)
    return result


def _without_stale_ids(snapshot: Snapshot) -> Snapshot:
    """added_tokens.json must have each token that has left the base vocabulary, at the id that it has now."""
    file = snapshot.legacy_added
    return snapshot.with_files(file.with_ids_from(snapshot.id_of)) if file else snapshot


def _stuck_pieces(before: Snapshot, after: Snapshot, moved: Collection[str]) -> Iterator[str]:
    """A slow class finds a piece's id by its place in the SentencePiece model."""
    for name in names.SENTENCEPIECE:
        model = after.file(name, SentencePieceFile)
        if not (model and (pieces := [piece for piece in model.pieces if piece in moved])):
            continue
        laid_out = after.family_in_4.lay_out(model.pieces, after.settings, after.roles)
        places, ids = {piece: index for index, piece in enumerate(laid_out)}, all_ids(after)
        is_laid_out = after.family_in_4.layout_is_known and all(places.get(piece) == ids[piece] for piece in pieces)
        if not is_laid_out and set(before.ids_of(pieces)) != set(after.ids_of(pieces)):
            yield f"{name} numbers its own pieces, so {quote(pieces[0])} can only trade places with another of them."


def refuse_moving_fixed_ids(before: Snapshot, after: Snapshot) -> None:
    """The rows could follow these, but the model or the class would still go wrong."""
    is_unigram = before.vocabulary is not None and before.vocabulary.kind == "Unigram"
    reasons = {
        "unk_token": is_unigram
        and not after.family_in_4.count_moves_ids
        and "most Unigram classes take it for granted",
        "pad_token": before.architecture.counts_positions_from_pad and "this model counts its positions from it",
        "eos_token": before.architecture.pools_at_highest_id and "CLIP finds the end of a text by its highest id",
    }
    for role, reason in reasons.items():
        if reason and (name := before.roles.get(role)) and after.id_of(name) != before.id_of(name):
            raise RefusedError(f"{quote(name)} has to keep id {before.id_of(name)}: {reason}.")
