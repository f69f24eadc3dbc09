"""Putting a whole new base vocabulary in the place of the old one. The pipeline, tokens, roles and templates stay."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field

from ..core.derived import derived
from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.notes import add_note
from ..core.phrases import count
from ..core.schema.changes import Add, MoveIds, ReplaceEntries
from ..core.schema.id_map import IdMap
from ..core.schema.token import make_token
from ..core.schema.vocabulary import MARKER, Vocabulary, byte_of, is_reserved, joined
from ..core.snapshot.loaded_ids import all_ids
from ..core.snapshot.references import references_to
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .base import Operation
from .compound import Steps
from .entries import editable_vocabulary, names_by_id, note_stale_files
from .id_phrases import SetPhrases, cut_anew, phrases_in
from .pipeline import WritePipeline
from .renumbering import with_role_ids_written
from .token_store import keep_family_rules, released
from .trimming import LEADING_IDS
from .unsaved import Unsaved

# A name, the two parts of a merge, or a name and its score.
Entry = str | Annotated[list[str | float], Field(min_length=2, max_length=2)]


class Kept(NamedTuple):
    """The names that stay, in their order: those before the old ordinary entries, and the rest.

    `listed` are other entries that a config lists, such as the suppressed tokens.
    """

    front: list[str]
    back: list[str]
    listed: set[str]

    @property
    def names(self) -> list[str]:
        return self.front + self.back


def _fixed_start(snapshot: Snapshot, vocabulary: Vocabulary) -> int:
    """How many ids at the start must keep their places, whatever they hold.

    Most Unigram classes take the unknown token's id for granted, and RoBERTa counts its positions from pad's.
    """
    fixed = [snapshot.unknown_token] * (vocabulary.kind == "Unigram")
    fixed += [snapshot.roles.get("pad_token")] * bool(snapshot.architecture.counts_positions_from_pad)
    return max((i + 1 for i in snapshot.ids_of(filter(None, fixed)) if i < LEADING_IDS), default=0)


@derived
def kept_in(snapshot: Snapshot) -> Kept:
    """The added tokens, the bytes to fall back on, and the entries that a file needs by name or by id."""
    vocabulary, in_order = editable_vocabulary(snapshot), names_by_id(snapshot)
    references = references_to(snapshot, vocabulary.ids, are_entries=True)
    kept = {*snapshot.table.by_content, *snapshot.listed, *(each.token for each in references if each.bond != "lists")}
    kept.update(name for name in vocabulary.ids if name[:3] == "<0x" and byte_of(name) is not None)
    models = filter(None, (snapshot.file(name, SentencePieceFile) for name in names.SENTENCEPIECE))
    kept.update(name for model in models for name in model.given_pieces() if not is_reserved(name))
    kept.update(in_order[: _fixed_start(snapshot, vocabulary)])

    def is_ordinary(name: str) -> bool:
        return not (name in kept or is_reserved(name) or MARKER.fullmatch(name))

    first = next((i for i in range(vocabulary.size) if is_ordinary(in_order[i])), vocabulary.size)
    front, back = ([name for name in part if name in kept] for part in (in_order[:first], in_order[first:]))
    return Kept(front, back, {each.token for each in references} - kept)


class SetVocabulary(Operation):
    """Replace the base entries with these, each a name, the two parts of its merge, or a name and its score."""

    op = "set-vocabulary"
    has_command = False
    can_move_ids = drops_entries = True

    entries: list[Entry]

    @property
    def title(self) -> str:
        return "Replace the base vocabulary"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        (steps := Steps(unsaved, context)).take(WritePipeline())
        if not (phrases := phrases_in(steps.snapshot)):
            return steps.recorded_as(self, self)
        steps.take(SetPhrases(ids={place: [] for place in phrases}))  # Or they would leave with their old entries.
        result = self.apply(steps.snapshot).snapshot
        return steps.recorded_as(self, self, cut_anew(phrases, steps.snapshot, result, context))

    def _learnt(self, vocabulary: Vocabulary) -> tuple[dict[str, float], list[tuple[str, str]]]:
        """Each name with its score, and the merges."""
        scores, merges = dict[str, float](), []
        for entry in self.entries:
            match entry, vocabulary.kind:
                case [str(name), float() | int() as score], "Unigram":
                    scores[name] = float(score)
                case [str(left), str(right)], "BPE" if left in scores and right in scores:
                    merges.append((left, right))
                    scores.setdefault(joined(left, right, vocabulary.prefix), -float(len(merges)))
                case str(name), "BPE" | "WordPiece" if name:
                    scores[name] = -float(len(self.entries))
                case _:
                    raise RefusedError(f"{entry!r:.60} is no entry for this {vocabulary.kind} vocabulary.")
        return scores, merges

    def edit(self, snapshot: Snapshot) -> Snapshot:
        vocabulary, kept = editable_vocabulary(snapshot), kept_in(snapshot)
        scores, merges = self._learnt(vocabulary)
        if not scores or (snapshot.is_byte_level and "Ġ" not in scores):
            raise RefusedError("These entries were not learnt for this pipeline: they cannot spell ordinary text.")
        front = set(kept.front)
        learnt = {name: score for name, score in scores.items() if name not in front}
        if vocabulary.kind == "Unigram":
            learnt = dict(sorted(learnt.items(), key=lambda entry: -entry[1]))
        ids = {name: index for index, name in enumerate(dict.fromkeys([*kept.front, *learnt, *kept.back]))}
        base = {name: i for name, i in ids.items() if name in learnt or name in vocabulary.ids}
        if base == vocabulary.ids and _is_same_model(vocabulary, merges, learnt):
            return snapshot
        old = all_ids(snapshot)
        moved = {was: ids[name] for name, was in old.items() if ids.get(name, was) != was}
        tokens = [make_token(ids[token.content], token.content, token.flags) for token in snapshot.table.tokens]
        result = released(snapshot, kept.listed - ids.keys())
        result = result.apply(MoveIds(moved), ReplaceEntries(base, merges, learnt))
        result = with_role_ids_written(result.apply(Add(tokens, base, overwrite=True)) if tokens else result, moved)
        if result.legacy_added:  # A token may have become an entry.
            result = result.with_files(result.legacy_added.with_ids_from(ids.get))
        if names_by_id(result) != list(ids):
            raise RefusedError(f"{snapshot.class_name} would give other ids than these to the entries.")
        note_stale_files(result := keep_family_rules(snapshot, _without_unfit_pieces(result)))
        shared = len(ids.keys() & old.keys())
        add_note(f"There are {count(len(ids), 'id')} now, of which the old vocabulary had {shared:,}.", True)
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return replace(IdMap.by_name(all_ids(before), all_ids(after)), is_new_vocabulary=True)


def _is_same_model(vocabulary: Vocabulary, merges: list[tuple[str, str]], scores: Mapping[str, float]) -> bool:
    if vocabulary.kind == "Unigram":
        return scores.items() <= vocabulary.scores.items()
    return vocabulary.spelt_merges() == list(map(" ".join, merges))


def _without_unfit_pieces(snapshot: Snapshot) -> Snapshot:
    """A SentencePiece model follows if its class numbers the new pieces as tokenizer.json does."""
    for name in names.SENTENCEPIECE:
        if not (model := snapshot.file(name, SentencePieceFile)):
            continue
        family = snapshot.family_in_4
        laid_out = family.lay_out(model.pieces, snapshot.settings, {**family.default_roles, **snapshot.roles})
        pieces = set(model.pieces)
        if not pieces or any(snapshot.id_of(piece) != i for i, piece in enumerate(laid_out) if piece in pieces):
            snapshot = snapshot.without_file(name)
            add_note(f"{name} was removed: it cannot hold the new vocabulary with these ids.")
    return snapshot
