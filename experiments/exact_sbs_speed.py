"""Times `forge` with exact-sbs beside the dense form of its problem, and compares their optima.

Usage: python experiments/exact_sbs_speed.py [dense] [large] [million] [noisy]
"""

import statistics
import sys
from functools import cache

import numpy as np
import ot

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, spread, timed

SEEDS = range(3)


def dense_optimum(population: fa.Decisions, size: int) -> tuple[float, float]:
    """Return the optimal cost, and the seconds that `ot.emd` alone takes to find it."""
    points, quota = population.points, fa.make_quota(population, size)
    n, costs = len(points), ot.dist(points)
    # A row may drain only into its own cell. No detour is dearer than a few of the longest arcs.
    barred = 10 * costs.max() * (quota.cells[:, None] != np.arange(len(quota.counts)))
    demands = np.concatenate([np.full(n, size / n), quota.sizes - quota.counts])
    (plan, log), seconds = timed(
        ot.emd, np.ones(n) / n, demands / n, np.hstack([costs, barred]), numItermax=2**62, log=True
    )
    if log["result_code"] != 1 or plan[:, n:][barred > 0].sum() > 1e-12:
        raise RuntimeError("The dense solver did not solve the problem.")
    return log["cost"] * n / size, seconds


def forge(population: fa.Decisions, size: int, seed: int) -> tuple[float, float]:
    """Return the certified cost, and the seconds of the whole call."""
    result, seconds = timed(fa.forge, population, size=size, sampler="exact-sbs", rng=seed)
    if not result.converged:
        raise RuntimeError(f"No certificate: {result.diagnostics}")
    return result.diagnostics["cost"], seconds


def dense() -> None:
    compas, adult = settings.compas(), settings.adult()
    print_header("data", "dense, s", "forge, s", "speed-up", "largest relative difference")
    for name, populations, size in [
        ("synthetic, 1,000", [settings.synthetic(1000, seed) for seed in SEEDS], 200),
        ("synthetic, 5,000", [settings.synthetic(5000, seed) for seed in SEEDS], 1000),
        ("COMPAS, 4,000", [settings.subsample(compas, 4000, seed) for seed in SEEDS], 1000),
        ("Adult, 4,000", [settings.subsample(adult, 4000, seed) for seed in SEEDS], 400),
    ]:
        runs, differences = [], []
        for seed, population in zip(SEEDS, populations, strict=True):
            cost, our_time = forge(population, size, seed)
            optimum, dense_time = dense_optimum(population, size)
            runs.append((dense_time, our_time, dense_time / our_time))
            differences.append(abs(cost - optimum) / max(optimum, 1e-6))
        print_row(name, *map(spread, zip(*runs, strict=True), (2, 3, 0)), f"{max(differences):.0e}")


@cache
def unit() -> float:
    adult = settings.adult()
    times = [dense_optimum(settings.subsample(adult, 4000, seed), 400)[1] for seed in SEEDS]
    print(f"\nT, the dense time on 4,000 rows of Adult: {spread(times)} s")
    print_header("data", "forge, s", "in units of T", "whole process, GB")
    return statistics.median(times)


def report(name: str, *setting: float) -> None:
    dense_time = unit()
    times, peak = in_new_process(forge_each_seed, *setting)
    print_row(name, spread(times), spread([time / dense_time for time in times]), f"{peak:.2f}")


def forge_each_seed(n: int = 0, features: int = 13, noise: float = 0.0) -> list[float]:
    """Forge a tenth of n generated rows or, without n, of all of Adult."""
    warm_up()
    tables = (
        settings.generated(n, seed, features, noise) if n else settings.adult(coded=False)
        for seed in (SEEDS if n < 1_000_000 else [0])
    )
    return [forge(table, len(table) // 10, seed)[1] for seed, table in enumerate(tables)]


def large() -> None:
    report("all of Adult, one-hot")
    report("100,000 × 14", 100_000)
    report("50,000 rows, 2 features", 50_000, 2)
    report("50,000 rows, 1 feature", 50_000, 1)


def million() -> None:
    report("1,000,000 × 14", 1_000_000)


def noisy() -> None:
    report("1,000,000 × 14, noisy decisions", 1_000_000, 13, 0.3)


def warm_up() -> None:
    forge(population := settings.synthetic(300, 0), 50, 0)
    dense_optimum(population, 50)


if __name__ == "__main__":
    warm_up()
    parts = {"dense": dense, "large": large, "million": million, "noisy": noisy}
    for part in sys.argv[1:] or parts:
        parts[part]()
