"""A least-squares map from one model's rows to another's, fitted on the tokens that both have.

It reads a block of rows at a time, so its memory is that of two square matrices, whatever the vocabularies.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .rows import Rows
from .stored_table import lengths

# It is given ids, and returns their rows.
Reader = Callable[[Sequence[int]], Rows]
_BLOCK = _SAMPLED = 512
# As a share of the mean variance.
_RIDGE = 0.001
# In median deviations from the median.
_FURTHEST = 10
# A row that training has changed stays closer than this to its start, as a share of its distance from the centre.
_NEAR = 0.5


def blocks_of(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + _BLOCK] for start in range(0, len(ids), _BLOCK))


def _sample(read: Reader, ids: Sequence[int]) -> Rows:
    return np.nan_to_num(read(ids[:: len(ids) // _SAMPLED + 1]))


def are_alike(ours: Reader, our_ids: Sequence[int], theirs: Reader, their_ids: Sequence[int]) -> bool:
    """Whether most of these tokens have nearly the same rows in both, as in two fine-tunes of one base."""
    one, other = _sample(ours, our_ids), _sample(theirs, their_ids)
    if one.shape != other.shape:
        return False
    return bool(np.mean(lengths(one - other) <= _NEAR * lengths(one - np.median(one, axis=0))) > 0.5)


class _Usual:
    """Where a table's rows lie along the direction that they have in common.

    In a head, that direction adds the same large number to each logit. Rows that were never trained lack it: a fit
    that takes in 150 of them gives some new tokens of pythia-70m a logit that is 100 above all others.
    """

    def __init__(self, sample: Rows) -> None:
        self.centre = np.median(sample, axis=0)
        self._middle = np.median(along := sample @ self.centre)
        self._furthest = _FURTHEST * np.median(np.abs(along - self._middle))

    def holds(self, rows: Rows) -> Rows:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray(np.abs(rows @ self.centre - self._middle) <= self._furthest)


class RowMap:
    """A centred ridge regression from `theirs` to `ours`. The two lists of ids name the same tokens."""

    def __init__(self, ours: Reader, our_ids: Sequence[int], theirs: Reader, their_ids: Sequence[int]) -> None:
        self._from, self._to = _Usual(_sample(theirs, their_ids)), _Usual(_sample(ours, our_ids))
        # A last column of ones gives the sums and the count too.
        width = len(self._from.centre)
        squares, products = np.zeros((width + 1, width + 1)), np.zeros((width + 1, len(self._to.centre)))
        for own, other in zip(blocks_of(our_ids), blocks_of(their_ids), strict=True):
            given, wanted = theirs(other), ours(own)
            usual = self._from.holds(given) & self._to.holds(wanted)
            inputs = self._inputs(given[usual])
            squares += inputs.T @ inputs
            products += inputs.T @ (wanted[usual] - self._to.centre)
        ridge = _RIDGE * np.trace(squares[:-1, :-1]) / width or 1
        squares[np.diag_indices_from(squares)] += ridge
        self._weights = np.linalg.solve(squares, products).astype(np.float32)

    def _inputs(self, rows: Rows) -> Rows:
        return np.column_stack([rows - self._from.centre, np.ones(len(rows), np.float32)])

    def __call__(self, rows: Rows) -> Rows:
        """A row that would land outside the usual ones gets their centre."""
        with np.errstate(invalid="ignore", over="ignore"):
            found = self._inputs(rows) @ self._weights + self._to.centre
        return np.where(self._to.holds(found)[:, None], found, self._to.centre)
