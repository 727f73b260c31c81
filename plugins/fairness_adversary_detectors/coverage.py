"""Finds the holes that exact transport leaves in a benchmark.

Exact SBS drops rows in patches, and keeps their neighbours in their place. The reference then has
rows that lie unusually far from any of the benchmark's. This is a nearest-neighbour test of two
samples, with its p-value from shuffles within groups.

References
----------
Schilling (1986). Multivariate two-sample tests based on nearest neighbors. *JASA* 81.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import (
    Positions,
    group_label,
    one_thread,
    require_features,
    sequential_pvalue,
    shared_strata,
    subsampling_note,
    thin,
    varying,
)

# Tuned. After a change, check the figures of experiments/detection.py and detect_scale.py.
#: Distances are capped, so that only near neighbours need to be found. The cap is the radius that
#: should hold this many benchmark rows.
_EXPECTED_NEIGHBOURS = 16
#: More reference rows than this for each benchmark row add cost, and next to no power.
_MOST_REFERENCE_ROWS_EACH = 3
#: Distances are worked out so many at a time, which stay in the cache.
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Coverage:
    """Does the benchmark leave out kinds of people who appear in the reference?

    The statistic sums each reference row's squared distance to its group's nearest benchmark row.
    """

    #: The most rows used from each table.
    max_rows: int = 2000

    def __post_init__(self) -> None:
        if self.max_rows < 10:
            raise fa.InputError("max_rows must be at least 10.")

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions,
        *,
        context: fa.Context,
        rng: np.random.Generator,
    ) -> fa.Evidence:
        require_features(benchmark)
        kept, used, held = {}, np.zeros(2, dtype=int), np.zeros(2, dtype=int)
        for group, ours, theirs in shared_strata(benchmark.group, reference.group):
            held += len(ours), len(theirs)
            ours = thin(ours, self.max_rows / len(benchmark), rng)
            most = _MOST_REFERENCE_ROWS_EACH * len(ours)
            theirs = thin(theirs, min(self.max_rows / len(reference), most / len(theirs)), rng)
            used += len(ours), len(theirs)
            kept[group] = ours, theirs
        if not kept:
            raise fa.NotApplicable("No group is in both tables.")
        sides = map(_points_by_group, (benchmark, reference), zip(*kept.values(), strict=True))
        pools = dict(zip(kept, map(_Pool, *sides), strict=True))

        def permute(count: int) -> NDArray[np.float64]:
            return sum((pool.permuted(count, rng) for pool in pools.values()), np.zeros(count))

        observed = sum(pool.observed for pool in pools.values())
        pvalue = sequential_pvalue(observed, permute, context.n_resamples, batch=64)
        worst = max(pools, key=lambda group: pools[group].excess)
        return fa.Evidence(
            statistic=observed,
            pvalue=pvalue,
            finding=(
                f"The benchmark has holes: too many reference rows, most of all in "
                f"{group_label(benchmark, worst)}, have no similar row in it."
            ),
            notes=subsampling_note(used.tolist(), held.tolist()),
        )


def _points_by_group(table: fa.Decisions, rows: Sequence[Positions]) -> list[NDArray[np.float64]]:
    ends = np.cumsum([len(own) for own in rows])
    return np.split(table.points_of(np.concatenate(rows)), ends[:-1])


class _Pool:
    """One group's rows from both tables, with equal rows merged into one point.

    Neighbours are found once, and serve every shuffle. The points are sorted, so that nothing
    depends on which table a row came from.
    """

    def __init__(self, ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> None:
        points, point_of_row = _distinct(varying(np.vstack([ours, theirs])))
        self.copies, self.n_ours = np.bincount(point_of_row), len(ours)
        n_neighbours = min(
            len(points) - 1, int(_EXPECTED_NEIGHBOURS * len(point_of_row) / len(ours))
        )
        self.neighbours, squares = _nearest(points, n_neighbours)
        #: What a point adds if the first k of itself and its neighbours hold no benchmark row.
        self.costs = np.pad(squares * self.copies[:, None], ((0, 0), (1, 0)))
        held = np.bincount(point_of_row[: len(ours)], minlength=len(points))
        self.observed = float(self._statistics(held[None])[0])
        #: How far that lies above the mean of the latest shuffles.
        self.excess = 0.0

    def permuted(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        held = rng.multivariate_hypergeometric(self.copies, self.n_ours, count, method="count")
        statistics = self._statistics(held)
        self.excess = self.observed - float(statistics.mean())
        return statistics

    def _statistics(self, held: NDArray[np.int64]) -> NDArray[np.float64]:
        """From the benchmark's rows at each point, of shape (shuffle, point)."""
        empty = np.ascontiguousarray((held == 0).T)
        depths = np.zeros(empty.shape, dtype=np.min_scalar_type(self.costs.shape[1]))
        searching = empty.copy()
        for neighbours in self.neighbours:
            depths += searching.view(np.uint8)
            searching &= empty.take(neighbours, axis=0)
            if not searching.any():
                break
        starts = np.arange(0, self.costs.size, self.costs.shape[1])
        return np.asarray(self.costs.take(starts[:, None] + depths).sum(axis=0))


def _distinct(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], Positions]:
    """The distinct points, and which of them each row is."""
    if not points.size:
        return points[:1], np.zeros(len(points), dtype=np.intp)
    as_bytes = points.view(f"V{points[0].nbytes}").ravel()
    _, first, point_of_row = np.unique(as_bytes, return_index=True, return_inverse=True)
    return points[first], point_of_row


def _nearest(
    points: NDArray[np.float64], n_neighbours: int
) -> tuple[Positions, NDArray[np.float64]]:
    """Each point's nearest others, as (rank, point), and their squared distances, transposed."""
    n_points = len(points)
    centred = points - points.mean(axis=0)
    norms, ones = (centred**2).sum(axis=1), np.ones(n_points)
    left, right = np.c_[-2 * centred, norms, ones], np.c_[centred, ones, norms].T.copy()
    # Floats from zero up sort as their bits do. With a point's number in the lowest bits, a plain
    # partition finds the neighbours, several times faster than argpartition.
    number_bits, numbers = (1 << n_points.bit_length()) - 1, np.arange(n_points)
    nearest = np.empty((n_points, n_neighbours), dtype=np.int64)
    with one_thread():
        for rows in np.array_split(numbers, n_points**2 // _BLOCK + 1):
            squares = left[rows] @ right
            squares[np.arange(len(rows)), rows] = np.inf
            keys = squares.view(np.int64)
            keys &= ~number_bits
            keys |= numbers
            keys.partition(n_neighbours, axis=1)
            nearest[rows] = keys[:, :n_neighbours]
    nearest.sort(axis=1)
    # The rounding makes equal distances equal, so that equal statistics tie.
    squares = (nearest & ~number_bits).view(np.float64).round(7)
    return (nearest & number_bits).T.copy(), squares
