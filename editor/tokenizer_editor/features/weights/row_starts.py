"""Recognising a row that is still the start which the editor, or a resize in transformers, gave it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...core.derived import cached
from ...core.schema.merges import spelling
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader
from .parts import Part
from .rows import NOISE, Rows, seeded_noise
from .stored_table import StoredTable, lengths

# The relative error of a value that has been stored in bfloat16, in float16, or after many steps in float32.
_BFLOAT16, _FLOAT16, _FLOAT32 = 2.0**-8, 2.0**-11, 1e-5
# transformers draws a new row around the mean, with this share of the others' spread at most.
_RESIZE_SPREAD = 2e-4
_MOST_MISSES = 20
# How many entries are tried for a sign of retraining, and how many must show it.
_SAMPLED_ENTRIES, _LEAST_HALVED = 2000, 2
# The search for a row's pieces: how many rows, in how many passes over the table, and how many entries a pass adds.
_MOST_PURSUED, _ROUNDS, _SHORTLIST = 64, 4, 32
# It gives up on a row if a pass leaves this much of it. A piece has at least this share, and lies this far from it.
_UNEXPLAINED, _LEAST_SHARE, _APART = 0.8, 0.03, 0.1


def precision(rows: Rows) -> float:
    """By the values themselves, since a file of float32 often holds what was trained in fewer bits."""
    if not (np.ascontiguousarray(rows, np.float32).view(np.uint32) & 0xFFFF).any():
        return _BFLOAT16
    with np.errstate(over="ignore"):
        return _FLOAT16 if (rows.astype(np.float16) == rows).all() else _FLOAT32


class Starts:
    """The starts that new rows would get from one `table`, whose tokenizer is `snapshot`.

    With `is_strict`, a row that training has moved by less than the seeded noise counts as moved too.
    """

    def __init__(self, table: StoredTable, snapshot: Snapshot, context: Context, is_strict: bool = False) -> None:
        self._table, self._snapshot, self._context, self._is_strict = table, snapshot, context, is_strict
        self._usual = float(np.nanmedian(lengths(table.sample())))

    @cached
    def _mean(self) -> Rows:
        total = sum(block.sum(axis=0, dtype=np.float64) for block in self._table.blocks(self._context))
        return np.asarray(total / self._table.rows)

    def _is_near(self, name: str, row: Rows, start: Rows) -> bool:
        rest, most = row - start, 2 * NOISE * self._usual
        if not self._is_strict or lengths(rest) > most:
            return bool(lengths(rest) <= most)
        noise = seeded_noise(name, 0, len(row)).astype(np.float64)
        rest = rest - noise * (rest @ noise) / (noise @ noise)
        return bool(lengths(rest) <= precision(row) * lengths(row) + _RESIZE_SPREAD * self._usual)

    def _is_mean_of(self, name: str, row: Rows, pieces: Sequence[int]) -> bool:
        known = [piece for piece in pieces if piece < self._table.rows]
        return bool(known) and self._is_near(name, row, self._table.values(known).mean(axis=0, dtype=np.float64))

    def of_tokens(self, rows: Mapping[str, Rows], pieces: Mapping[str, Sequence[int]]) -> set[str]:
        """Those of these added tokens whose rows are zero, the mean of the table, or the mean of some old rows."""
        found = {
            name
            for name, row in rows.items()
            if self._is_near(name, row, np.zeros_like(row)) or self._is_mean_of(name, row, pieces.get(name, ()))
        }
        found |= {name for name, row in rows.items() if name not in found and self._is_near(name, row, self._mean)}
        left = [name for name in rows if name not in found and np.isfinite(rows[name]).all()][-_MOST_PURSUED:]
        for name, ids in self._matching_pursuit({name: rows[name] for name in left}).items():
            # Untrained rows are all alike, so one of them is near the mean of some others.
            gaps = lengths(self._table.values(ids) - rows[name])
            if self._is_mean_of(name, rows[name], ids) and (not gaps.any() or gaps.min() > _APART * self._usual):
                found.add(name)
        return found

    def _matching_pursuit(self, rows: Mapping[str, Rows]) -> dict[str, list[int]]:
        """For rows that were started like a text, which no file records, by matching pursuit over the entries."""
        rests, pools, found = {name: row - self._mean for name, row in rows.items()}, dict[str, list[int]](), {}
        step = min(_SHORTLIST, self._table.width // (2 * _ROUNDS))
        for _ in range(_ROUNDS if step else 0):
            for name, alike in zip(list(rests), self._most_alike(list(rests.values()), step), strict=True):
                pool = pools[name] = list(dict.fromkeys([*pools.get(name, ()), *alike]))
                shares, rest = self._fit(rows[name], pool)
                if lengths(rest) > _UNEXPLAINED * lengths(rests.pop(name)):
                    continue
                if lengths(rest) > 2 * NOISE * self._usual:
                    rests[name] = rest
                elif ids := [index for index, share in zip(pool, shares, strict=True) if share > _LEAST_SHARE]:
                    shares = np.maximum(self._fit(rows[name], ids)[0], _LEAST_SHARE)
                    found[name] = np.repeat(ids, np.rint(shares / shares.min()).astype(int)).tolist()
        return found

    def _fit(self, row: Rows, ids: list[int]) -> tuple[Rows, Rows]:
        """The shares of these rows in it, and what is left."""
        known, row = self._table.values(ids) - self._mean, row - self._mean
        shares = np.linalg.lstsq(known @ known.T, known @ row, rcond=None)[0] if ids else np.zeros(0)
        return shares, row - shares @ known

    def _most_alike(self, rows: list[Rows], most: int) -> list[list[int]]:
        if not rows:
            return []
        centre, targets, similarity = self._mean.astype(np.float32), np.array(rows, np.float32), []
        for block in self._table.blocks(self._context):
            similarity.append(targets @ (centred := block - centre).T / np.maximum(lengths(centred), 1e-30))
        alike = np.nan_to_num(np.concatenate(similarity, axis=1), nan=-np.inf)
        alike[:, [index for index in self._snapshot.table.by_id if index < self._table.rows]] = -np.inf
        return [[int(i) for i in np.argsort(-scores)[:most] if np.isfinite(scores[i])] for scores in alike]

    def is_entry_start(self, of: Snapshot, name: str, row: Rows, cut: Sequence[int] = ()) -> bool:
        """Whether a base entry of the tokenizer `of` has the mean of the older entries that spell it, or of `cut`."""
        assert of.vocabulary
        if self._is_mean_of(name, row, cut):
            return True
        ids, bound = self._snapshot.base_ids, self._snapshot.base_ids.get(name, self._table.rows)
        # Which entries were older is not recorded, so the latest piece is taken apart in turn.
        while pieces := [ids[each] for each in spelling(of.vocabulary, name, lambda n: ids.get(n, bound) < bound)]:  # noqa: B023
            if self._is_mean_of(name, row, pieces):
                return True
            bound = max(pieces)
        return self._is_near(name, row, self._mean)

    def of_last_entries(self) -> list[str]:
        """New base entries come last, so the search ends after a stretch of old ones."""
        snapshot, found, misses = self._snapshot, [], 0
        for index in reversed(range(min(snapshot.vocabulary.size if snapshot.vocabulary else 0, self._table.rows))):
            self._context.check_cancelled()
            if (name := snapshot.name_of(index)) is None or index in snapshot.table.by_id:
                continue
            if not is_reserved(name) and self.is_entry_start(snapshot, name, self._table.values([index])[0]):
                found.append(name)
                misses = 0
            elif (misses := misses + 1) >= _MOST_MISSES:
                break
        return found

    def is_of_new_vocabulary(self) -> bool:
        """Whether early entries have the mean of their two halves, which only a retrained vocabulary's start gives."""
        snapshot, vocabulary = self._snapshot, self._snapshot.vocabulary
        if vocabulary is None:
            return False
        ids, half, found = snapshot.base_ids, min(vocabulary.size, self._table.rows) // 2, 0
        for index in range(0, half, half // _SAMPLED_ENTRIES + 1):
            name, row = snapshot.name_of(index) or "", self._table.values([index])[0]
            cuts = ((name[:cut], vocabulary.prefix + name[cut:]) for cut in range(1, len(name)))
            pairs = ([ids[left], ids[right]] for left, right in cuts if left in ids and right in ids)
            halves = (self._table.values(pair) for pair in pairs if self._is_mean_of(name, row, pair))
            # Rows that were never trained are all alike, and extending builds an entry from earlier ones.
            is_halved = any(lengths(each - row).min() > _APART * self._usual for each in halves)
            found += is_halved and not self.is_entry_start(snapshot, name, row)
        return found >= _LEAST_HALVED


def old_entry_pieces(old: Snapshot, new: Snapshot, names: Sequence[str], context: Context) -> dict[str, list[int]]:
    """The ids that `old` gives these entries of `new`, if that vocabulary took its place and did not only add to it."""
    if not (names and old.base_ids.keys() - new.base_ids.keys()):
        return {}
    with load(old, context) as loaders:
        loader = real_loader(loaders)
        return dict(zip(names, loader.entry_pieces(names), strict=True)) if loader.has_backend else {}


def old_pieces(snapshot: Snapshot, names: Sequence[str], context: Context) -> dict[str, list[int]]:
    """The ids that a tokenizer gives these texts, if none of them is an added token."""
    if not names:
        return {}
    with load(snapshot, context) as loaders:
        found = real_loader(loaders).pieces(names, [name for name in names if name in snapshot.table.by_content])
    return {name: [i for i in ids if i != snapshot.id_of(name)] for name, ids in zip(names, found, strict=True)}


def new_tokens(part: Part, context: Context, among: Collection[str] | None = None) -> set[str]:
    """The tokens and entries whose embeddings are still starts. A reserved slot is no token yet."""
    snapshot = part.tokenizer
    if (table := StoredTable.of(part, "embedding")) is None or (among is not None and not among):
        return set()
    wanted, starts = None if among is None else set(among), Starts(table, snapshot, context)
    ids = {
        token.content: token.id
        for token in snapshot.table.tokens
        if token.id < table.rows and not is_reserved(token.content) and (wanted is None or token.content in wanted)
    }
    rows = dict(zip(ids, table.values(list(ids.values())), strict=True))
    found = starts.of_tokens(rows, old_pieces(snapshot, list(ids), context)).union(starts.of_last_entries())
    return found if wanted is None else found & wanted
