"""Adding the base entries that only another vocabulary has, with merges that reach them."""

from collections.abc import Sequence

from ...core.errors import RefusedError
from ...core.notes import add_note, collecting_notes
from ...core.phrases import count
from ...core.schema.merges import makers
from ...core.schema.vocabulary import MARKER, Vocabulary, is_reserved
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.spelling import Spelling
from ...encoding.context import Context
from ...encoding.cutting import load_as_written, real_loader
from ...operations.entries import append_entries

_WAYS_OUT = "Adopt the other tokenizer instead, or import only its added tokens, as a list from its folder."


def require_same_kind(ours: Snapshot, other: Snapshot) -> None:
    one, two = (f"{side.vocabulary.kind} {Spelling.of(side)}" for side in (ours, other) if side.vocabulary)
    if one != two:
        raise RefusedError(
            f"These cannot be merged: this vocabulary is {one}, and the other {two}. A tokenizer cuts all text in "
            f"one way, so it would never reach the other's entries. {_WAYS_OUT}"
        )


def missing_entries(ours: Snapshot, other: Snapshot) -> tuple[list[str], list[str]]:
    """Those that text is cut into, and the markers and spare slots that are no added tokens. Each by id."""
    known = ours.base_ids.keys() | ours.table.by_content.keys() | other.table.by_content.keys()
    missing = sorted(other.base_ids.keys() - known, key=other.base_ids.__getitem__)
    if not (missing and other.vocabulary):
        return [], []
    made = makers(other.vocabulary)
    markers = [name for name in missing if name not in made and (is_reserved(name) or MARKER.fullmatch(name))]
    return sorted({*missing}.difference(markers), key=other.base_ids.__getitem__), markers


def with_entries(ours: Snapshot, other: Snapshot, new: Sequence[str], context: Context) -> Snapshot:
    assert ours.vocabulary and other.vocabulary
    if ours.vocabulary.kind not in ("BPE", "WordPiece"):
        why = "two trainings' scores cannot be compared" if ours.vocabulary.kind == "Unigram" else "it cannot grow"
        raise RefusedError(
            f"These cannot be merged: the other has {count(len(new), 'base entry')} that this one lacks, and with "
            f"{ours.vocabulary.kind} {why}. {_WAYS_OUT}"
        )
    merges = _merges_for(other.vocabulary, ours, new)
    # Our merges come first, and may cut an entry's text into other parts than the other's merge joins.
    waiting = [name for name in new if name in makers(other.vocabulary)]
    while waiting:
        with collecting_notes():
            trial = append_entries(ours, new, merges)
        with load_as_written(trial, context) as loaders:
            cuts = real_loader(loaders).entry_pieces(waiting)
        pairs = {name: ids for name, ids in zip(waiting, cuts, strict=True) if len(ids) == 2}
        merges += [(trial.name_of(left) or "", trial.name_of(right) or "") for left, right in pairs.values()]
        waiting = [name for name, ids in zip(waiting, cuts, strict=True) if len(ids) > 2]
        if not pairs:
            break
    if waiting:
        add_note(f"No text reaches {count(len(waiting), 'new entry')}, since this vocabulary's merges come first.")
    return append_entries(ours, new, merges)


def _merges_for(other: Vocabulary, ours: Snapshot, new: Sequence[str]) -> list[tuple[str, str]]:
    """In the other's order. A part that is only an added token there cannot be merged from."""
    made, known = makers(other), {*ours.base_ids, *ours.table.by_content, *new}
    ways = [(name, way) for name in new for way in made.get(name, ()) if way.left in known and way.right in known]
    ways.sort(key=lambda each: -other.scores[each[0]] if each[1].rank is None else each[1].rank)
    return [(way.left, way.right) for _, way in ways]
