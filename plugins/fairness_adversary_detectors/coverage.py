"""Finds the holes that exact transport leaves in a benchmark."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import (
    group_label,
    one_thread,
    require_features,
    sequential_pvalue,
    shared_strata,
    subsampling_note,
    thin,
)

#: A row counts as no further away than the neighbour by which it expects this many benchmark rows.
_EXPECTED_NEIGHBOURS = 16
#: More reference rows than this for each benchmark row add cost, and next to no power.
_MOST_REFERENCE_ROWS_EACH = 3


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
        pools, used, held = {}, np.zeros(2, dtype=int), np.zeros(2, dtype=int)
        for group, ours, theirs in shared_strata(benchmark.group, reference.group):
            held += len(ours), len(theirs)
            ours = thin(ours, self.max_rows / len(benchmark), rng)
            most = _MOST_REFERENCE_ROWS_EACH * len(ours)
            theirs = thin(theirs, min(self.max_rows / len(reference), most / len(theirs)), rng)
            used += len(ours), len(theirs)
            pools[group] = _Pool(benchmark.points[ours], reference.points[theirs])
        if not pools:
            raise fa.NotApplicable("No group is in both tables.")

        def permute(count: int) -> NDArray[np.float64]:
            return sum((pool.permuted(count, rng) for pool in pools.values()), np.zeros(count))

        observed = sum(pool.observed for pool in pools.values())
        pvalue = sequential_pvalue(observed, permute, context.n_resamples, batch=128)
        excess = {group: p.observed - p.permuted(16, rng).mean() for group, p in pools.items()}
        worst = max(excess, key=excess.__getitem__)
        return fa.Evidence(
            statistic=observed,
            pvalue=pvalue,
            finding=(
                f"The benchmark has holes: too many reference rows, most of all in "
                f"{group_label(benchmark, worst)}, have no similar row in it."
            ),
            notes=subsampling_note(used.tolist(), held.tolist()),
        )


class _Pool:
    """One group's rows from both tables. Neighbours are found once, and serve every shuffle."""

    def __init__(self, ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> None:
        from sklearn.neighbors import NearestNeighbors

        points = np.vstack([ours, theirs])
        self.is_reference = np.arange(len(points)) >= len(ours)
        reach = min(len(points) - 1, int(_EXPECTED_NEIGHBOURS * len(points) / len(ours)))
        with one_thread():
            distances, self.neighbours = (
                NearestNeighbors(n_neighbors=reach, algorithm="brute").fit(points).kneighbors()
            )
        # The rounding makes equal distances equal, so the order among ties cannot matter.
        self.steps = np.diff((distances**2).round(7), axis=1, prepend=0)
        self.observed = float(self._statistics(self.is_reference[:, None])[0])

    def permuted(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        shuffles = rng.permuted(np.tile(self.is_reference, (count, 1)), axis=1)
        return self._statistics(np.ascontiguousarray(shuffles.T))

    def _statistics(self, is_reference: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For labellings of shape (row, shuffle), walk each row's neighbours from the nearest."""
        totals = np.zeros(is_reference.shape[1])
        rows, searching = np.arange(len(is_reference)), is_reference
        for rank in range(self.neighbours.shape[1]):
            totals += np.einsum("r,rs->s", self.steps[rows, rank], searching)
            searching = searching & is_reference[self.neighbours[rows, rank]]
            alive = searching.any(axis=1)
            rows, searching = rows[alive], searching[alive]
            if not len(rows):
                break
        return totals
