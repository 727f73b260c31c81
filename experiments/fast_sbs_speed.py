"""Times fast-sbs beside the paper's solver in NumPy, and judges both on held-out slices.

Usage: python experiments/fast_sbs_speed.py [real] [million] [growth]
"""

import sys
from collections.abc import Callable

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, spread, timed
from paper_baseline import held_out_ratios, paper_solver

COLUMNS = "data", "baseline, s", "fast-sbs, s", "speed-up", "baseline's ratio", "fast-sbs's ratio"


def compare(
    name: str,
    draw: Callable[[int], fa.Decisions],
    size: int,
    *,
    epsilon: float,
    step: float,
    seeds: int,
) -> None:
    """Each seed draws its own population. Both solvers are warm before they are timed."""
    runs = []
    for seed in range(seeds):
        population = draw(seed)
        points, quota = population.points, fa.make_quota(population, size)
        if seed == 0:
            run_sampler("fast-sbs", population, size, seed)
            paper_solver(points, quota, epsilon=np.inf, step=step, rng=np.random.default_rng(seed))
        ours, our_time = run_sampler("fast-sbs", population, size, seed)
        theirs, their_time = timed(
            paper_solver, points, quota, epsilon=epsilon, step=step, rng=np.random.default_rng(seed)
        )
        judge = np.random.default_rng([seed, 1])
        ratios = held_out_ratios(points, quota, [theirs, ours.probabilities], judge)
        runs.append((their_time, our_time, their_time / our_time, *ratios))
    print_row(name, *map(spread, zip(*runs, strict=True), (3, 3, 1, 3, 3)))


def real() -> None:
    print_header(*COLUMNS)
    for name, table, n, size, epsilon, step in [
        ("COMPAS, 4,000", settings.compas(), 4000, 1000, 0.01, 1.0),
        ("Adult, 20,000", settings.adult(), 20_000, 2000, 0.1, 1 / 3),
        ("Adult one-hot, 20,000", settings.adult(coded=False), 20_000, 2000, 0.1, 1 / 3),
    ]:
        draw = lambda seed, table=table, n=n: settings.subsample(table, n, seed)  # noqa: E731
        compare(name, draw, size, epsilon=epsilon, step=step, seeds=9)


def million() -> None:
    print_header(*COLUMNS)
    # The stopping rule sums over a mass of K. Adult's ε is scaled by K, in the baseline's favour.
    draw = lambda seed: settings.generated(1_000_000, seed)  # noqa: E731
    compare("generated, 1,000,000", draw, 100_000, epsilon=5.0, step=1.0, seeds=3)


def growth() -> None:
    print_header("generated rows", "fast-sbs, s", "steps", "µs a row", "whole process, GB")
    for n in (100_000, 300_000, 1_000_000):
        (steps, seconds), peak = in_new_process(solve_generated, n)
        print_row(f"{n:,}", f"{seconds:.2f}", steps, f"{seconds / n * 1e6:.1f}", f"{peak:.2f}")


def solve_generated(n: int) -> tuple[int, float]:
    run_sampler("fast-sbs", settings.generated(1000, 0), 100, 0)
    proposal, seconds = run_sampler("fast-sbs", settings.generated(n, 0), n // 10, 0)
    return proposal.diagnostics["steps"], seconds


if __name__ == "__main__":
    parts = {"real": real, "million": million, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
