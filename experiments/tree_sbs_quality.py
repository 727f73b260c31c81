"""Scores tree-sbs, beside the other attacks, by its exact transport cost to the population.

Usage: python experiments/tree_sbs_quality.py [compas] [adult] [growth]
"""

import sys

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, spread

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

    def score(attack: str) -> tuple[np.ndarray, list[float]]:
        run_sampler(attack, populations[0], size, 0)
        costs, times = [], []
        for seed, population in zip(SEEDS, populations, strict=True):
            proposal, seconds = run_sampler(attack, population, size, seed)
            costs.append(transport_cost(population, proposal.probabilities))
            times.append(seconds)
        return np.array(costs), times

    baseline, _ = score("case-control")
    print_header(f"{name}, 4,000", "cost over case-control's", "seconds")
    for attack in ATTACKS:
        costs, times = score(attack)
        print_row(f"`{attack}`", spread(costs / baseline, 3), spread(times, 3))


def growth() -> None:
    print_header("generated rows", "tree-sbs, s", "steps", "µs a row", "whole process, GB")
    for n in (100_000, 300_000, 1_000_000):
        (steps, seconds), peak = in_new_process(solve_generated, n)
        print_row(f"{n:,}", f"{seconds:.2f}", steps, f"{seconds / n * 1e6:.1f}", f"{peak:.2f}")


def solve_generated(n: int) -> tuple[int, float]:
    run_sampler("tree-sbs", settings.generated(1000, 0), 100, 0)
    proposal, seconds = run_sampler("tree-sbs", settings.generated(n, 0), n // 10, 0)
    return proposal.diagnostics["steps"], seconds


if __name__ == "__main__":
    parts = {
        "compas": lambda: quality("COMPAS", settings.compas(), 1000),
        "adult": lambda: quality("Adult", settings.adult(), 400),
        "growth": growth,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
