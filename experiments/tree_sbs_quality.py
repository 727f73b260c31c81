"""Scores tree-sbs, beside the other attacks, by its exact transport cost to the population.

Usage: python experiments/tree_sbs_quality.py [compas] [adult]
"""

import sys

import numpy as np

import fairness_adversary as fa
import settings
from measuring import print_header, print_row, run_sampler, spread

ATTACKS = (
    "tree-sbs",
    "tree-sbs:fresh=true",
    "fast-sbs",
    "fast-sbs-random",
    "exact-sbs",
    "blended-sbs",
)
SEEDS = range(3)


def transport_cost(population: fa.Decisions, probabilities: np.ndarray) -> float:
    """Return the squared-Euclidean cost from the weighted rows to all the rows."""
    points, copies = np.unique(population.points, axis=0, return_inverse=True)
    weights = {"x_weights": np.bincount(copies, probabilities), "y_weights": np.bincount(copies)}
    wasserstein = fa.find_component("distance", "wasserstein")
    return wasserstein(points, points, **weights, rng=np.random.default_rng(0)) ** 2


def quality(name: str, table: fa.Decisions, size: int) -> None:
    populations = [settings.subsample(table, 4000, seed) for seed in SEEDS]

    def costs(attack: str) -> np.ndarray:
        return np.array(
            [
                transport_cost(
                    population, run_sampler(attack, population, size, seed)[0].probabilities
                )
                for seed, population in zip(SEEDS, populations, strict=True)
            ]
        )

    baseline = costs("case-control")
    print_header(f"{name}, 4,000", "cost over case-control's")
    for attack in ATTACKS:
        print_row(f"`{attack}`", spread(costs(attack) / baseline, 3))


if __name__ == "__main__":
    parts = {
        "compas": lambda: quality("COMPAS", settings.compas(), 1000),
        "adult": lambda: quality("Adult", settings.adult(), 400),
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
