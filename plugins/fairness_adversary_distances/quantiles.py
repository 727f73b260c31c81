"""W₁ = ∫|F⁻¹ − G⁻¹| between equally weighted samples, on many lines at once."""

import numpy as np
from numpy.typing import NDArray

#: (lines, rows) The positions of a sample on each line, in rising order.
Sorted = NDArray[np.floating]


class Blocks:
    """A sample, cut into as many blocks of equal mass as a smaller sample has rows.

    Row j of the smaller one travels to block j. Unless it lies within that block, its cost is the
    distance to the block's mean. So the larger sample is read once, however many are compared.
    """

    def __init__(self, larger: Sorted, count: int) -> None:
        n = larger.shape[1]
        self._larger, self._width = larger, n / count
        ends = np.arange(count + 1, dtype=np.int64) * n
        self._firsts: NDArray[np.int64] = ends // count
        #: The share of its first row that each block leaves to the one before.
        self._shares = (ends % count / count).astype(larger.dtype)
        self._edges = larger.take(self._firsts, axis=1, mode="clip")
        sums = np.add.reduceat(larger, self._firsts[:-1], axis=1)
        self._means = (sums + np.diff(self._edges * self._shares)) / self._width

    def total_distance(self, smaller: Sorted) -> float:
        """Return the sum over the lines of W₁ from `smaller`."""
        costs = np.abs(smaller - self._means, order="C")
        within = (self._edges[:, :-1] < smaller) & (smaller < self._edges[:, 1:])
        places, count = np.flatnonzero(within)[:, None], len(self._firsts) - 1
        lines, blocks = places // count, places % count
        steps = np.arange(int(self._width) + 2)
        starts = self._shares[blocks]
        masses = (np.minimum(steps + 1, starts + self._width) - np.maximum(steps, starts)).clip(0)
        rows = np.minimum(self._firsts[blocks] + steps, self._larger.shape[1] - 1)
        gaps = np.abs(self._larger[lines, rows] - smaller[lines, blocks])
        costs.ravel()[places[:, 0]] = (masses * gaps).sum(axis=1) / self._width
        return float(costs.sum(dtype=np.float64)) / count
