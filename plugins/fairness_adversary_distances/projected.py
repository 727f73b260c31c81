"""Distances that compare one-dimensional views of the samples, by sorting."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import fairness_adversary as fa
from fairness_adversary_distances.samples import Floats, Sample, as_samples

#: The most projected values to hold at once.
_BLOCK_VALUES = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Sliced:
    """The mean 1-Wasserstein distance along random lines; scales to millions of rows."""

    slices: int = 64

    def __post_init__(self) -> None:
        fa.check_count("slices", self.slices)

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
        directions = rng.standard_normal((self.slices, first.points.shape[1]))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        uniform = first.is_uniform and second.is_uniform
        distance = (_by_quantiles if uniform else _by_distributions)(first, second)

        total, step = 0.0, max(1, _BLOCK_VALUES // (len(first) + len(second)))
        for start in range(0, self.slices, step):
            block = directions[start : start + step]
            total += sum(map(distance, block @ first.points.T, block @ second.points.T))
        return total / self.slices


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


def _by_quantiles(first: Sample, second: Sample) -> Callable[[Floats, Floats], float]:
    """W₁ = ∫|F⁻¹ − G⁻¹|. With equal weights the same ranks meet on every line: a sort suffices."""
    n, m = len(first), len(second)
    # The quantile functions jump at these multiples of 1/(nm). Repeats get a width of 0.
    jumps = np.sort(np.concatenate([np.arange(n) * m, np.arange(m) * n]), kind="stable")
    widths, left_ranks, right_ranks = np.diff(jumps, append=n * m) / (n * m), jumps // m, jumps // n

    def distance(left: Floats, right: Floats) -> float:
        left.sort()
        right.sort()
        gaps = left.take(left_ranks)
        gaps -= right.take(right_ranks)
        return float(np.einsum("i,i", np.abs(gaps, out=gaps), widths))

    return distance


def _by_distributions(first: Sample, second: Sample) -> Callable[[Floats, Floats], float]:
    """W₁ = ∫|F − G|, for any weights."""
    signed = np.concatenate([first.weights, -second.weights])

    def distance(left: Floats, right: Floats) -> float:
        return float(np.einsum("i,i", *_distribution_differences(left, right, signed)))

    return distance


def _distribution_differences(left: Floats, right: Floats, signed: Floats) -> tuple[Floats, Floats]:
    """Return |F − G| between neighbouring values, and the spacings of those values."""
    values = np.concatenate([left, right])
    order = np.argsort(values)
    return np.abs(np.cumsum(signed[order[:-1]])), np.diff(values[order])
