"""Times what surrounds the attacks: compiling, wide tables, second quotas and the distances.

Usage: python experiments/attack_overheads.py [compilation] [width] [distances]
"""

import os
import sys
import tempfile

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, timed

DISTANCES = "sliced", "ks", "tree-sliced", "energy", "mmd", "wasserstein"
SIZES = (200, 200), (1000, 2000), (100_000, 1_000_000)


def first_calls() -> float:
    population = settings.synthetic(300, 0)
    attacks = "fast-sbs", "fast-sbs-random", "tree-sbs", "exact-sbs", "blended-sbs"
    return sum(run_sampler(attack, population, 50, 0)[1] for attack in attacks)


def compilation() -> None:
    print_header("first call of all attacks, with imports", "seconds")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for state in ("empty cache", "filled cache"):
            print_row(state, f"{in_new_process(first_calls)[0]:.1f}")
        del os.environ["NUMBA_CACHE_DIR"]


def width() -> None:
    """Each attack aims at parity and then, on the same seed, at a ratio of 0.9, as in `stress`."""
    attacks = "fast-sbs", "fast-sbs-random", "tree-sbs", "exact-sbs"
    first_calls()
    print_header("50,000 rows", "encoded columns", *(f"`{name}`, s" for name in attacks))
    for features, groups in (20, 2), (200, 2), (20, 200):
        population, cells = settings.generated(50_000, 0, features, groups=groups), []
        columns = population.points.shape[1]
        quotas = [fa.make_quota(population, 1000, target_ratio=ratio) for ratio in (1, 0.9)]
        for name in attacks:
            sampler = fa.find_component("sampler", name)
            runs = (
                timed(sampler, population, quota, rng=np.random.default_rng(0)) for quota in quotas
            )
            cells.append(", then ".join(f"{seconds:.2f}" for _, seconds in runs))
        print_row(f"{features} features, {groups} groups", columns, *cells)


def distances() -> None:
    points, rng = settings.generated(1_100_000, 0).points, np.random.default_rng(0)
    print_header("distance, 14 columns", *(f"{n:,} and {m:,} rows, s" for n, m in SIZES))
    for name in DISTANCES:
        distance, cells = fa.find_component("distance", name), []
        distance(points[:50], points[50:100], rng=rng)
        for n, m in SIZES:
            try:
                cells.append(f"{timed(distance, points[:n], points[n : n + m], rng=rng)[1]:.3f}")
            except fa.NotApplicable:
                cells.append("refused")
        print_row(f"`{name}`", *cells)


if __name__ == "__main__":
    parts = {"compilation": compilation, "width": width, "distances": distances}
    for part in sys.argv[1:] or parts:
        parts[part]()
