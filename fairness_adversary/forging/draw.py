"""Draws a benchmark that meets its quota exactly, each row with its stated probability."""

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.forging.quota import Quota

_CERTAIN = 1 - 1e-8


def draw(
    probabilities: NDArray[np.float64], quota: Quota, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Row positions in random order, by systematic sampling within each shuffled cell."""
    order = rng.permutation(len(probabilities))
    small = quota.cells.astype(np.min_scalar_type(len(quota.counts)))  # These sort by radix.
    order = order[np.argsort(small[order], kind="stable")]
    cells = np.split(order, np.cumsum(quota.sizes)[:-1])
    drawn = [
        rows[_systematic(probabilities[rows], count, rng)]
        for rows, count in zip(cells, quota.counts, strict=True)
    ]
    return rng.permutation(np.concatenate(drawn))


def _systematic(
    probabilities: NDArray[np.float64], count: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Lay the probabilities end to end, and take the rows under a comb of unit spacing."""
    taken = np.zeros(len(probabilities), dtype=bool)
    while (left := count - taken.sum()) > 0:
        lengths = np.where(taken, 0, probabilities)
        lengths *= left / lengths.sum()
        # Rounding could put two teeth on a certain row, so those are set aside first.
        certain = lengths >= _CERTAIN
        if certain.any():
            taken |= certain
        else:
            ends = np.cumsum(lengths)
            teeth = (rng.random() + np.arange(left)) * (ends[-1] / left)
            taken[np.searchsorted(ends, teeth)] = True
    return taken
