"""Two jobs against one, on a slow audit. The workers' start-up is part of their time."""

import time

import fairness_adversary as fa
from measuring import timed

AUDIT_SECONDS = 0.4


def slow_audit(benchmark):
    """Computes rather than sleeps, so that two jobs need two cores."""
    deadline = time.process_time() + AUDIT_SECONDS
    while time.process_time() < deadline:
        pass
    rates = (benchmark.decision == "approved").groupby(benchmark.sex).mean()
    return rates.min() / rates.max() >= 0.8


def main() -> None:
    population = fa.Decisions.from_frame(
        fa.lending_table(rng=0),
        group="sex",
        decision="decision",
        favorable="approved",
        score="score",
    )
    options = {"audit": slow_audit, "samplers": ["case-control"], "quick": True, "rng": 0}
    fa.stress(population, trials=1, **options)
    (one, alone), (two, paired) = (timed(fa.stress, population, jobs=j, **options) for j in (1, 2))
    print(f"One job {alone:.1f} s, two jobs {paired:.1f} s: {alone / paired:.2f} times as fast.")
    print(f"Identical results: {one == two}")


if __name__ == "__main__":
    main()
