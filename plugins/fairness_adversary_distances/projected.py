"""Distances that compare one-dimensional views of the samples.

On a line, optimal transport only takes a sort. So these scale where the full distance does not.

References
----------
Bonneel, Rabin, Peyré and Pfister (2015). Sliced and Radon Wasserstein barycenters of measures.
    *Journal of Mathematical Imaging and Vision* 51.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_distances.weighted import Floats, as_samples

#: The bins on each line, when several subsets are measured at once.
BINS = 1024
#: Lines and rows are taken in blocks that give about this many values, which stay in the cache.
BLOCK_VALUES = 2**18


@dataclass(frozen=True, kw_only=True)
class Sliced:
    """The mean 1-Wasserstein distance along random lines; scales to millions of rows."""

    slices: int = 64

    def __post_init__(self) -> None:
        fa.check_count("slices", self.slices, most=100_000)

    def __call__(
        self,
        x: Floats,
        y: Floats,
        *,
        x_weights: Floats | None = None,
        y_weights: Floats | None = None,
        rng: np.random.Generator,
    ) -> float:
        first, second = as_samples(x, y, x_weights, y_weights)
        lines = self._lines(first.points.shape[1], rng)
        if first.is_uniform and second.is_uniform:
            return _mean_gap_of_quantiles(lines, first.points, second.points)

        signed, total = np.concatenate([first.weights, -second.weights]), 0.0
        for line in lines:
            left, right = first.points @ line, second.points @ line
            total += float(np.einsum("i,i", *_distribution_differences(left, right, signed)))
        return total / self.slices

    def of_subsets(
        self, points: Floats, subsets: Sequence[NDArray[np.intp]], *, rng: np.random.Generator
    ) -> list[float]:
        """Return the distance from each of several subsets to all the points, on the same lines.

        Nothing is sorted: ∫|F − G| is taken bin by bin. That is exact but for the bins in which
        F − G changes sign, so a distance comes out a little low, by well under 1%.
        """
        pilot = points[:: len(points) // 1000 or 1]
        centre = pilot.mean(axis=0)
        spread = np.linalg.norm(pilot - centre, axis=1).mean() or np.ptp(points, axis=0).max()
        unit = 2 * float(spread) / np.sqrt(points.shape[1]) or 1.0
        lines = (self._lines(points.shape[1], rng) / unit).astype(np.float32)
        whole = _integrals_of_cdf(lines, points, centre)
        differences = (_integrals_of_cdf(lines, points[rows], centre) - whole for rows in subsets)
        return [float(unit * np.abs(one).sum() / self.slices) for one in differences]

    def _lines(self, dimension: int, rng: np.random.Generator) -> Floats:
        directions = rng.standard_normal((self.slices, dimension))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions


@dataclass(frozen=True)
class KolmogorovSmirnov:
    """The largest Kolmogorov-Smirnov statistic over the columns."""

    def __call__(
        self,
        x: Floats,
        y: Floats,
        *,
        x_weights: Floats | None = None,
        y_weights: Floats | None = None,
        rng: np.random.Generator,
    ) -> float:
        first, second = as_samples(x, y, x_weights, y_weights)
        signed = np.concatenate([first.weights, -second.weights])
        largest = 0.0
        for left, right in zip(first.points.T, second.points.T, strict=True):
            differences, spacings = _distribution_differences(left, right, signed)
            # Within a run of ties the running sum is no value of the distribution functions.
            largest = max(largest, float(differences[spacings > 0].max(initial=0.0)))
        return min(largest, 1.0)


def _mean_gap_of_quantiles(lines: Floats, x: Floats, y: Floats) -> float:
    """Return the mean W₁ = ∫|F⁻¹ − G⁻¹|. With equal weights, all lines pair the same ranks."""
    n, m = len(x), len(y)
    steps = np.sort(np.r_[np.arange(n) * m, np.arange(m) * n], kind="stable")
    masses = np.diff(steps, append=n * m) / (n * m)
    x_ranks, y_ranks, total = steps // m, steps // n, 0.0
    for block in np.array_split(lines, min(len(lines), 1 + len(lines) * (n + m) // BLOCK_VALUES)):
        gaps = np.sort(block @ x.T).take(x_ranks, axis=1)
        gaps -= np.sort(block @ y.T).take(y_ranks, axis=1)
        total += float(np.einsum("ij,j->", np.abs(gaps, out=gaps), masses))
    return total / len(lines)


def _integrals_of_cdf(lines: NDArray[np.float32], points: Floats, centre: Floats) -> Floats:
    """Return ∫F over each bin of each line, up to a constant that is the same for all samples.

    Bins are even in z / (1 + |z|): fine where the rows are, yet wide enough for any outlier.
    """
    warped = np.linspace(-1, 1, BINS + 1)[1:-1]
    edges = np.append(warped / (1 - np.abs(warped)), 0.0)  # The last, at infinity, cancels.
    step = max(1, BLOCK_VALUES // len(lines))
    integrals, bins = np.zeros((len(lines), BINS)), np.empty(step, dtype=np.uint32)
    for top in range(0, len(points), step):
        block = points[top : top + step]
        centred = np.subtract(block, centre, out=np.empty(block.shape, "f4"), casting="same_kind")
        _compiled_integrator()(lines @ centred.T, edges, bins, np.zeros((BINS, 2)), integrals)
    return integrals / len(points)


def _integrate(
    positions: NDArray[np.float32],
    edges: Floats,
    bins: NDArray[np.uint32],
    tally: Floats,
    integrals: Floats,
) -> None:
    """Up to an edge e, ∫F is e times the rows below e, less the sum of their positions."""
    one, half = np.float32(1), np.float32(len(edges) / 2 - 0.0001)
    for line in range(len(positions)):
        for i in range(positions.shape[1]):
            z = positions[line, i]
            bins[i] = np.int32(half * (one + z / (one + abs(z))))
        for i in range(positions.shape[1]):
            tally[bins[i], 0] += 1
            tally[bins[i], 1] += positions[line, i]
        below = before = 0.0
        for k in range(len(edges)):
            below += tally[k, 0]
            integrals[line, k] += edges[k] * below - before - tally[k, 1]
            before, tally[k, 0], tally[k, 1] = edges[k] * below, 0.0, 0.0


@cache
def _compiled_integrator() -> Callable[..., None]:
    """Numba is slow to import, so it waits for the first use."""
    return fa.compiled(_integrate, error_model="numpy")


def _distribution_differences(left: Floats, right: Floats, signed: Floats) -> tuple[Floats, Floats]:
    """Return |F − G| between neighbouring values, and the spacings of those values."""
    values = np.concatenate([left, right])
    order = np.argsort(values)
    return np.abs(np.cumsum(signed[order[:-1]])), np.diff(values[order])
