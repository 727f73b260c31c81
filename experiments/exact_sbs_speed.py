"""Times exact-sbs beside the dense form of the same problem, and compares their optima.

Usage: python experiments/exact_sbs_speed.py [dense] [large]
"""

import statistics
import sys

import numpy as np
import ot

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, spread, timed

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


def solve(population: fa.Decisions, size: int, seed: int) -> tuple[fa.Proposal, float]:
    proposal, seconds = run_sampler("exact-sbs", population, size, seed)
    if not proposal.converged:
        raise RuntimeError(f"No certificate: {proposal.diagnostics}")
    return proposal, seconds


def dense() -> None:
    compas, adult = settings.compas(), settings.adult()
    print_header("data", "dense, s", "exact-sbs, s", "speed-up", "largest relative difference")
    for name, populations, size in [
        ("synthetic, 1,000", [settings.synthetic(1000, seed) for seed in SEEDS], 200),
        ("synthetic, 5,000", [settings.synthetic(5000, seed) for seed in SEEDS], 1000),
        ("COMPAS, 4,000", [settings.subsample(compas, 4000, seed) for seed in SEEDS], 1000),
        ("Adult, 4,000", [settings.subsample(adult, 4000, seed) for seed in SEEDS], 400),
    ]:
        runs, differences = [], []
        for seed, population in zip(SEEDS, populations, strict=True):
            optimum, dense_time = dense_optimum(population, size)
            proposal, our_time = solve(population, size, seed)
            runs.append((dense_time, our_time, dense_time / our_time))
            differences.append(abs(proposal.diagnostics["cost"] - optimum) / max(optimum, 1e-6))
        print_row(name, *map(spread, zip(*runs, strict=True), (2, 3, 0)), f"{max(differences):.0e}")


def large() -> None:
    adult, one_hot = settings.adult(), settings.adult(coded=False)
    times = [dense_optimum(settings.subsample(adult, 4000, seed), 400)[1] for seed in SEEDS]
    unit = statistics.median(times)
    print(f"\nT, the dense time on 4,000 rows of Adult: {spread(times)} s")

    print_header("data", "exact-sbs, s", "in units of T", "whole process, GB")
    for name, table in [("Adult, 20,000", adult), ("Adult one-hot, 20,000", one_hot)]:
        times = [solve(settings.subsample(table, 20_000, seed), 2000, seed)[1] for seed in SEEDS]
        print_row(name, spread(times), spread([time / unit for time in times]), "")
    times, peaks = zip(*(in_new_process(solve_generated, seed) for seed in SEEDS), strict=True)
    in_units = spread([time / unit for time in times], 1)
    print_row("generated, 100,000", spread(times, 1), in_units, f"{max(peaks):.2f}")


def solve_generated(seed: int) -> float:
    warm_up()
    return solve(settings.generated(100_000, seed), 10_000, seed)[1]


def warm_up() -> None:
    solve(population := settings.synthetic(300, 0), 50, 0)
    dense_optimum(population, 50)


if __name__ == "__main__":
    warm_up()
    parts = {"dense": dense, "large": large}
    for part in sys.argv[1:] or parts:
        parts[part]()
