"""Optimal transport in the full space: exactly, and along random trees.

References
----------
Peyré and Cuturi (2019). *Computational Optimal Transport*. Now Publishers.
Le, Yamada, Fukumizu and Cuturi (2019). *Tree-Sliced Variants of Wasserstein Distances*. NeurIPS.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import fairness_adversary as fa
from fairness_adversary_distances.weighted import Floats, as_samples, pool

_OPTIMAL = 1  # POT's result code. With any other it still returns a cost that looks valid.


@dataclass(frozen=True, kw_only=True)
class Wasserstein:
    """The exact Wasserstein distance, of order 2 or 1; up to 25 million pairs of rows."""

    order: Literal[1, 2] = 2
    max_pairs: int = 25_000_000

    def __post_init__(self) -> None:
        if self.order not in (1, 2):
            raise fa.InputError(f"order must be 1 or 2; got {self.order!r}.")
        fa.check_count("max_pairs", self.max_pairs)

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
        if len(first) * len(second) > self.max_pairs:
            raise fa.NotApplicable(
                f"wasserstein takes at most {self.max_pairs:,} pairs of rows, not {len(first):,} × "
                f"{len(second):,}. Use sliced, or raise the option max_pairs."
            )
        import ot
        from scipy.spatial.distance import cdist

        costs = cdist(
            first.points, second.points, "euclidean" if self.order == 1 else "sqeuclidean"
        )
        unit = float(costs.mean()) or 1.0  # POT's tolerances are absolute.
        costs /= unit
        _, log = ot.emd(first.weights, second.weights, costs, numItermax=2**62, log=True)
        if log["result_code"] != _OPTIMAL:
            raise RuntimeError(f"The network simplex failed: {log['warning']}")
        return float((unit * log["cost"]) ** (1 / self.order))


@dataclass(frozen=True, kw_only=True)
class TreeSliced:
    """The mean 1-Wasserstein distance along random cluster trees; linear in the rows."""

    trees: int = 8
    depth: int = 6

    def __post_init__(self) -> None:
        fa.check_count("trees", self.trees, most=1000)
        fa.check_count("depth", self.depth)

    def __call__(
        self,
        x: Floats,
        y: Floats,
        *,
        x_weights: Floats | None = None,
        y_weights: Floats | None = None,
        rng: np.random.Generator,
    ) -> float:
        from fairness_adversary_sbs import trees

        points, signed = _merge_duplicates(*pool(*as_samples(x, y, x_weights, y_weights)))
        forest = trees.random_trees(points, self.trees, depth=self.depth, rng=rng)
        return sum(tree.transport_cost(signed) for tree in forest) / self.trees


def _merge_duplicates(points: Floats, signed: Floats) -> tuple[Floats, Floats]:
    """Give equal points one leaf, so that mass moves between them for free."""
    points += 0.0  # Turns -0.0 into 0.0, as rows are compared by their bytes.
    keys = np.ascontiguousarray(points).view(f"V{8 * points.shape[1]}").ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return points[firsts], np.bincount(inverse, signed).astype(np.float64)
