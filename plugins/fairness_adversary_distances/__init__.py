"""Distances between two weighted samples of points.

Each is called as `distance(x, y, x_weights=None, y_weights=None, rng=rng)` on arrays of shape
(n, d) and (m, d). Weights need not sum to 1.
"""

import fairness_adversary as fa
from fairness_adversary_distances.pairwise import MMD, Energy
from fairness_adversary_distances.projected import KolmogorovSmirnov, Sliced
from fairness_adversary_distances.transport import TreeSliced, Wasserstein

__all__ = ["MMD", "Energy", "KolmogorovSmirnov", "Sliced", "TreeSliced", "Wasserstein"]


@fa.hookimpl
def fairness_distances() -> dict[str, fa.Distance]:
    return {
        "wasserstein": Wasserstein(),
        "sliced": Sliced(),
        "tree-sliced": TreeSliced(),
        "ks": KolmogorovSmirnov(),
        "energy": Energy(),
        "mmd": MMD(),
    }
