"""The probabilities that meet a quota: one capped simplex for each cell.

A probability cannot pass 1, so plain rescaling does not do. Both projections here find one shift or
factor for each cell, and clip at 1.

References
----------
Wang and Lu (2015). *Projection onto the Capped Simplex*. arXiv:1503.01002.
"""

from __future__ import annotations

import copy

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Floats, Integers
from fairness_adversary_sbs.kernels import kernel


class FeasibleSet:
    """Vectors here list the rows cell by cell, in `order`, so that each cell is a slice."""

    def __init__(self, quota: fa.Quota) -> None:
        occupied = quota.sizes > 0
        small = quota.cells.astype(np.min_scalar_type(len(quota.counts)))  # These sort by radix.
        self.order: Integers = np.argsort(small, kind="stable")
        self.sizes: Integers = quota.sizes[occupied].astype(np.int64)
        self.counts: Floats = quota.counts[occupied].astype(np.float64)
        self.bounds: Integers = np.concatenate([[0], np.cumsum(self.sizes)])
        #: The honest inclusion probability, ν = K/n.
        self.honest = quota.size / len(quota.cells)

    def thinned(self, stride: int) -> FeasibleSet:
        """Return the set for one row in `stride`, at the same rate in each cell."""
        sizes = np.diff(-(-self.bounds // stride))
        thin = copy.copy(self)
        thin.order, thin.sizes = self.order[::stride], sizes[sizes > 0]
        thin.counts = (self.counts / self.sizes * sizes)[sizes > 0]
        thin.bounds = np.concatenate([[0], np.cumsum(thin.sizes)])
        thin.honest = float(thin.counts.sum() / sizes.sum())
        return thin

    def case_control(self) -> Floats:
        return np.repeat(self.counts / self.sizes, self.sizes)

    def scale_by_rates(self, values: Floats) -> None:
        """Multiply in place by case-control."""
        for cell, rate in zip(
            np.split(values, self.bounds[1:-1]), self.counts / self.sizes, strict=True
        ):
            cell *= rate

    def project(self, values: Floats, out: Floats | None = None) -> Floats:
        """Return the nearest feasible vector: clip(values − λ, 0, 1), with one λ for each cell."""
        projected = np.empty_like(values) if out is None else out
        _shift_and_clip(values, self.bounds, self.counts, projected)
        return projected

    def rescale(self, weights: Floats) -> Floats:
        """Project positive weights in relative entropy: min(λ · weights, 1) in each cell."""
        capped = np.zeros(len(weights), dtype=np.bool_)
        while True:
            free = np.where(capped, 0.0, weights)
            left = self.counts - np.add.reduceat(capped, self.bounds[:-1], dtype=np.int64)
            totals = np.add.reduceat(free, self.bounds[:-1])
            scaled = free * np.repeat(left / np.where(totals > 0, totals, 1.0), self.sizes)
            if scaled.max() <= 1:
                return np.where(capped, 1.0, scaled)
            capped |= scaled > 1

    def in_row_order(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


@kernel
def _shift_and_clip(values: Floats, bounds: Integers, counts: Floats, out: Floats) -> None:
    for cell in range(len(counts)):
        first, stop, count = np.uint64(bounds[cell]), np.uint64(bounds[cell + 1]), counts[cell]
        size, low, high = stop - first, -np.inf, np.inf
        # The clipped sum is piecewise linear in the shift: Newton's method, kept in a bracket.
        shift = (_total(values, first, stop) - count) / size
        if count == 0 or count == size:
            shift = low if count else high
        for _ in range(200):
            slope = 0
            for i in range(first, stop):
                value = values[i] - shift
                out[i] = clipped = 0.0 if value < 0 else 1.0 if value > 1 else value
                slope += clipped == value
            surplus = _total(out, first, stop) - count
            if abs(surplus) <= 1e-12 * count:
                break
            if surplus > 0:
                low = shift
            else:
                high = shift
            shift += surplus / slope
            if not low < shift < high:
                is_open = high - low == np.inf
                edge = low if surplus > 0 else high
                shift = edge + np.sign(surplus) * (1 + abs(edge)) if is_open else (low + high) / 2


@kernel
def _total(values: Floats, first: np.uint64, stop: np.uint64) -> float:
    """Four running sums, as a single one would wait for each addition to end."""
    a = b = c = d = 0.0
    quarter = (stop - first) // np.uint64(4)
    for i in range(first, first + quarter):
        a += values[i]
        b += values[i + quarter]
        c += values[i + quarter + quarter]
        d += values[i + quarter + quarter + quarter]
    for i in range(first + np.uint64(4) * quarter, stop):
        a += values[i]
    return (a + b) + (c + d)
