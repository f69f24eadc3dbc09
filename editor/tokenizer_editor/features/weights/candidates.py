"""Ranking the entries whose rows look untrained. They are candidates: only the model's behaviour could prove it.

The method is Land and Bartolo's (arXiv 2405.05417). Training pushes the head's rows of all unseen tokens the same way,
and weight decay shrinks their rows in embeddings that are not the head.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.errors import RefusedError
from ...core.phrases import count
from ...core.schema.vocabulary import byte_of, piece_bytes
from ...core.snapshot.references import references_to, reserved_names, spare_among
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from .at_hand import weights_at_hand
from .parts import Part
from .row_starts import new_tokens
from .rows import Rows
from .rules import tokens_the_model_needs
from .stored_table import StoredTable, lengths
from .untrained import NEAR, own_head, untrained_among
from .weights import Weights

_NEVER_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}
# Scores: from which an entry is listed, and from which its row is as good as an unused one.
LISTED, UNUSED = 0.5, 0.95
_FEWEST_REFERENCES, _MOST_REFERENCES = 2, 512


class Candidate(NamedTuple):
    """A `score` of 1 is a row like an unused one, and 0 an ordinary row."""

    id: int
    content: str
    score: float

    def as_dict(self) -> Json:
        return {"id": self.id, "content": self.content, "score": round(self.score, 4)}


class Scores(NamedTuple):
    """Of each stored row. `method` says what they were measured against."""

    values: Rows
    is_zero: Rows
    method: str


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]
    method: str

    @property
    def summary(self) -> str:
        return f"{count(len(self.candidates), 'candidate')}. {self.method}"


def _references(snapshot: Snapshot, rows: int) -> Iterator[tuple[str, list[int]]]:
    """Rows that no training can have seen, the surest kind first."""
    single = (name for name in snapshot.base_ids if len(name) == 1 or byte_of(name) is not None)
    unseen = [name for name in single if set(piece_bytes(name, snapshot.is_byte_level)[:1]) & _NEVER_IN_UTF8]
    yield "bytes that UTF-8 never uses", snapshot.ids_of(unseen)
    yield "reserved slots", snapshot.ids_of(sorted(spare_among(snapshot, reserved_names(snapshot))))
    yield "rows that have no token", list(range(snapshot.size, rows))
    special = [token.content for token in snapshot.table.tokens if token.special]
    in_use = {each.token for each in references_to(snapshot, special) if each.bond == "needs"}
    yield "special tokens that nothing uses", snapshot.ids_of(name for name in special if name not in in_use)


def _distances(rows: Rows, direction: Rows) -> Rows:
    return 1 - rows @ direction / np.maximum(lengths(rows) * lengths(direction), 1e-30)  # type: ignore[no-any-return]


def _reference(snapshot: Snapshot, table: StoredTable) -> tuple[str, Rows] | None:
    """The first kind whose rows are far more alike than others are. Where they are not, they were trained after all."""
    sample = table.sample()
    for kind, ids in _references(snapshot, table.rows):
        rows = table.values([index for index in ids if index < table.rows][:_MOST_REFERENCES])
        rows = rows[lengths(rows) > NEAR * np.nanmedian(lengths(sample))]
        if len(rows) >= _FEWEST_REFERENCES:
            # Each is held against the mean of the others, since a few rows are always near their own.
            others = rows.sum(axis=0) - rows
            own = 1 - np.einsum("ij,ij->i", rows, others) / np.maximum(lengths(rows) * lengths(others), 1e-30)
            if np.median(own) < (1 - LISTED) * np.nanmedian(_distances(sample, rows.mean(axis=0))):
                return f"the {len(rows):,} {kind}", rows.mean(axis=0)
    return None


def score_rows(part: Part, context: Context) -> Scores | None:
    """None where the weights hold no embeddings."""
    if (embeddings := StoredTable.of(part, "embedding")) is None:
        return None
    is_untied = own_head(part) is not None
    reference = None if is_untied else _reference(part.tokenizer, embeddings)
    sizes, distances = [], []
    for block in embeddings.blocks(context):
        sizes.append(lengths(block))
        distances += [_distances(block, reference[1])] if reference else []
    size = np.concatenate(sizes)
    is_zero = size < NEAR * np.nanmedian(size)
    measure = np.concatenate(distances) if reference else size
    values = np.where(is_zero & ~np.bool_(is_untied), 1, 1 - measure / max(np.nanmedian(measure), 1e-30))
    if reference:
        method = f"Their rows point the way of {reference[0]}."
    elif is_untied:
        method = "Their embeddings are far shorter than others."
    else:
        values = is_zero.astype(np.float32)
        method = "This model gives no reference: it has no rows that are known to be unused, so only zero rows show."
    return Scores(np.nan_to_num(values), is_zero, method)


def part_with_embeddings(weights: Weights) -> Part:
    """An adapter that has none reads its base's."""
    has_own = StoredTable.of(weights.part, "embedding") is not None
    return weights.of_base.part if weights.of_base and not has_own else weights.part


class Suspect(NamedTuple):
    """A row with a high score, under its token's id and name as edited. A byte is needed, however rare it is."""

    candidate: Candidate
    stored_name: str
    is_zero: bool
    is_byte: bool


def suspects_in(unsaved: Unsaved, part: Part, scores: Scores, least: float) -> list[Suspect]:
    """A chat's markers are often trained only in a short last stage, which leaves their rows near the unused ones.

    So the tokens of roles and templates count as trained, unless the rule `untrained-row` says otherwise.
    """
    snapshot, id_map, found = unsaved.edited, part.lag.then(unsaved.id_map), []
    needed = set(tokens_the_model_needs(snapshot))
    for row in np.flatnonzero(scores.values >= least).tolist():
        index, stored_name = id_map.follow(row), part.tokenizer.name_of(row)
        if index is None or index in id_map.restarted or stored_name is None or not (name := snapshot.name_of(index)):
            continue
        if name not in needed or untrained_among(part, {name: row}):
            is_zero, is_byte = bool(scores.is_zero[row]), len(piece_bytes(name, snapshot.is_byte_level)) == 1
            candidate = Candidate(index, name, float(scores.values[row]))
            found.append(Suspect(candidate, stored_name, is_zero, is_byte and not is_zero))
    return found


def rank_untrained(unsaved: Unsaved, context: Context) -> Ranking:
    """The likeliest first. A new token is none, and neither is a single byte."""
    weights = weights_at_hand(unsaved, context)
    if (scores := score_rows(part := part_with_embeddings(weights), context)) is None:
        cause = weights.why_no_base if weights.is_adapter else "Its weights have no embeddings that the editor knows."
        raise RefusedError(f"There are no rows to look at. {cause}")
    suspects = [each for each in suspects_in(unsaved, part, scores, LISTED) if not each.is_byte]
    started = new_tokens(part, context, [each.stored_name for each in suspects if not each.is_zero])
    found = (each.candidate for each in suspects if each.stored_name not in started)
    return Ranking(sorted(found, key=lambda each: -each.score), scores.method)
