"""Writing planned tokens to every file that holds them."""

from collections.abc import Iterable, Sequence

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.referring import ReferringFile
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.schema.changes import Add, DropMerges, SetFlags
from ..core.schema.token import AddedToken, Flags, NewToken, make_token
from ..core.snapshot.snapshot import Snapshot
from .placing import APPEND, SKIPPED, Placement, Planned, implied_tokens, plan_additions
from .renaming import rename_everywhere
from .token_store import (
    as_special,
    keep_family_rules,
    released,
    with_added_tokens_file,
    with_decoder,
    with_ids_written,
    with_token_store,
)


def add(snapshot: Snapshot, tokens: Sequence[NewToken], placement: Placement = APPEND) -> Snapshot:
    """Tokens that are already added keep their flags."""
    return carry_out(snapshot, plan_additions(snapshot, tokens, placement), placement)


def carry_out(snapshot: Snapshot, planned: Sequence[Planned], placement: Placement) -> Snapshot:
    for flags in {id(item.token.flags): item.token.flags for item in planned}.values():
        if placement.listed and flags.get("special") is False:
            raise RefusedError("A token in the special list has to be special: transformers 4 makes it so.")
    fresh = [item for item in planned if item.outcome not in SKIPPED]
    result = (
        _write(_unmerged(snapshot, placement.into, fresh), fresh, {"special": True} if placement.listed else {})
        if fresh
        else snapshot
    )
    if placement.listed:
        known = result.table.by_content
        special = (item.token.content for item in planned if known[item.token.content].special)
        result = result.with_listed(list(dict.fromkeys([*result.listed, *special])))
    return keep_family_rules(snapshot, result.after_naming(snapshot))


def _unmerged(snapshot: Snapshot, into: str | None, fresh: list[Planned]) -> Snapshot:
    """An entry that is named as the slot gives way with the merges that make it. Its text is cut into their parts."""
    vocabulary = snapshot.vocabulary
    if into and vocabulary and any(item.slot == into for item in fresh) and vocabulary.made_by_merges({into}):
        return snapshot.apply(DropMerges(into, vocabulary.prefix))
    return snapshot


def _write(snapshot: Snapshot, fresh: list[Planned], forced: Flags) -> Snapshot:
    special = {*snapshot.roles.values(), *snapshot.listed}
    new = [
        make_token(
            i,
            content,
            {**flags, **forced, "special": True} if forced or content in special or slot in special else flags,
        )
        for (content, flags), i, _, slot in fresh
    ]
    slots = {item.slot: item.token.content for item in fresh if item.slot}
    needs_ids = slots or snapshot.family.adding_moves_ids(token.content for token in new)
    result = with_token_store(with_ids_written(snapshot) if needs_ids else snapshot)
    if slots:
        result = rename_everywhere(released(result, slots, ReferringFile), slots)
        by_flags: dict[tuple[bool, ...], list[str]] = {}
        for token in new:
            by_flags.setdefault(token.flag_values, []).append(token.content)
        for values, contents in by_flags.items():
            result = result.apply(SetFlags(set(contents), dict(zip(new[0].flags, values, strict=True))))
    new = [snapshot.family.as_loaded(token, result.base_ids) for token in new] if snapshot.family.forces_flags else new
    if snapshot.vocabulary and any(item.outcome == "new" for item in fresh):
        # Loaders count ids, so a file that lacks an earlier token would give the new ones the wrong ids.
        named = {token.content for token in new}
        implied = [
            as_special(snapshot, n, i) for i, n in enumerate(implied_tokens(snapshot), snapshot.size) if n not in named
        ]
        new = [*(t for t in snapshot.table.tokens if t.id >= snapshot.vocabulary.size), *implied, *new]
    return _seen_by_converters(result.apply(Add(new, result.base_ids)), new)


def _seen_by_converters(snapshot: Snapshot, new: Sequence[AddedToken]) -> Snapshot:
    """Beside tokenizer.model they ignore tokenizer.json, and only `added_tokens_decoder` tells them what is special."""
    if snapshot.has_decoder or snapshot.is_byte_level or not snapshot.file(names.LLAMA_PIECES, SentencePieceFile):
        return snapshot
    if names.ADDED in snapshot.files and not snapshot.legacy_added:
        return snapshot
    result = with_added_tokens_file(snapshot)
    # The converter takes a name such as <|tool|> for special anyway.
    return with_decoder(result) if any(t.special and not t.content.startswith("<|") for t in new) else result


def named(contents: Iterable[str], flags: Flags) -> list[NewToken]:
    return [NewToken(content, flags) for content in contents]
