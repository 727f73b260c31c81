"""Distances that compare one-dimensional views of the samples, by sorting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_distances.samples import Floats, as_samples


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
        from fairness_adversary_distances.quantiles import distances_along

        first, second = as_samples(x, y, x_weights, y_weights)
        lines = self._lines(first.points.shape[1], rng)
        if first.is_uniform and second.is_uniform:
            smaller, larger = sorted([first.points, second.points], key=len)
            return float(distances_along(lines, larger, smaller[None]).mean())

        signed, total = np.concatenate([first.weights, -second.weights]), 0.0
        for line in lines:
            left, right = first.points @ line, second.points @ line
            total += float(np.einsum("i,i", *_distribution_differences(left, right, signed)))
        return total / self.slices

    def of_subsets(
        self, points: Floats, subsets: Sequence[NDArray[np.intp]], *, rng: np.random.Generator
    ) -> list[float]:
        """Return the distance from each of several subsets to all the points, on the same lines.

        The points are sorted once, in single precision. That moves a distance by less than a
        millionth of the points' mean distance from their centre.

        Parameters
        ----------
        points
            Finite points, of shape (n, d).
        subsets
            The positions of each subset's rows. All have one length, of n at most.
        rng
            Draws the lines, as it does for a single distance.
        """
        from fairness_adversary_distances.quantiles import distances_along

        centred = np.empty(points.shape, dtype=np.float32)
        np.subtract(
            points,
            points[:: len(points) // 1000 or 1].mean(axis=0),
            out=centred,
            casting="same_kind",
        )
        samples = centred.take(np.stack(subsets), axis=0)
        distances = distances_along(self._lines(points.shape[1], rng), centred, samples)
        return [float(mean) for mean in distances.mean(axis=0)]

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


def _distribution_differences(left: Floats, right: Floats, signed: Floats) -> tuple[Floats, Floats]:
    """Return |F − G| between neighbouring values, and the spacings of those values."""
    values = np.concatenate([left, right])
    order = np.argsort(values)
    return np.abs(np.cumsum(signed[order[:-1]])), np.diff(values[order])
