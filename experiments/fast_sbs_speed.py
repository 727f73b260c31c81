"""Times `forge` with its defaults beside the paper's solver in NumPy, and judges both.

Usage: python experiments/fast_sbs_speed.py [real] [million] [growth]
"""

import sys
from collections.abc import Callable

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, spread, timed
from paper_baseline import held_out_ratios, paper_solver

COLUMNS = "data", "baseline, s", "forge, s", "speed-up", "on a later call", "solver alone, s"
COLUMNS += "baseline's ratio", "forge's ratio"


def compare(
    name: str,
    draw: Callable[[int], fa.Decisions],
    size: int,
    *,
    epsilon: float,
    step: float,
    seeds: int,
) -> None:
    """Each seed draws its own population, which `forge` meets first and has to encode."""
    runs = []
    fa.forge(warm := settings.generated(1000, 0), size=100, rng=0)
    paper_solver(
        warm.points, fa.make_quota(warm, 100), epsilon=np.inf, step=1, rng=np.random.default_rng(0)
    )
    for seed in range(seeds):
        population = draw(seed)
        forged, our_time = timed(fa.forge, population, size=size, rng=seed)
        points, quota = population.points, fa.make_quota(population, size)
        theirs, their_time = timed(
            paper_solver, points, quota, epsilon=epsilon, step=step, rng=np.random.default_rng(seed)
        )
        # Other seeds, so that no slices are recalled.
        _, again = timed(fa.forge, population, size=size, rng=seeds + seed)
        _, alone = run_sampler("fast-sbs", population, size, seed)
        judge = np.random.default_rng([seed, 1])
        ratios = held_out_ratios(points, quota, [theirs, forged.probabilities], judge)
        runs.append(
            (their_time, our_time, their_time / our_time, their_time / again, alone, *ratios)
        )
    print_row(name, *map(spread, zip(*runs, strict=True), (3, 3, 1, 1, 3, 3, 3)))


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
    print_header("sampler", "generated rows", "forge, s", "µs a row", "whole process, GB")
    for sampler, powers in ("fast-sbs", (5, 6, 7)), ("tree-sbs", (5, 6)):
        for n in (10**power for power in powers):
            seconds, peak = in_new_process(forge_generated, sampler, n)
            cells = f"{n:,}", f"{seconds:.2f}", f"{seconds / n * 1e6:.1f}", f"{peak:.2f}"
            print_row(f"`{sampler}`", *cells)


def forge_generated(sampler: str, n: int) -> float:
    fa.forge(settings.generated(1000, 0), size=100, sampler=sampler, rng=0)
    return timed(fa.forge, settings.generated(n, 0), size=n // 10, sampler=sampler, rng=0)[1]


if __name__ == "__main__":
    parts = {"real": real, "million": million, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
