"""Times `assess` against `scipy.stats.permutation_test` of the same statistic, side by side.

    python experiments/permutation_speed.py {rate,auc,auc-presorted,large}

Each call of `assess` gets a table that it has not seen, because a table keeps its counts and its
hash. Both sides run on one thread, after a warm-up.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats

import fairness_adversary as fa

ROWS, PERMUTATIONS = 100_000, 999
BATCH = 8  # Keeps SciPy's arrays in the cache, which is faster than one large batch.


def table(n_rows: int, *, scored: bool) -> fa.Decisions:
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=n_rows)
    truth = rng.random(n_rows) < 0.3 + 0.2 * group
    score = rng.normal(size=n_rows) + truth
    extra = {"truth": truth, "score": score} if scored else {}
    return fa.Decisions.from_arrays(group=group, decision=rng.random(n_rows) < 0.4, **extra)


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def rate_statistic(first, second, axis):
    m, n = first.shape[axis], second.shape[axis]
    a, b = first.sum(axis), second.sum(axis)
    pooled = (a + b) / (m + n)
    return np.abs(a / m - b / n) / np.sqrt(pooled * (1 - pooled) * (1 / m + 1 / n))


def rate_baseline(decisions: fa.Decisions, n_resamples: int) -> float:
    samples = [decisions.decision[decisions.group == group] for group in (0, 1)]
    return permutation_test(samples, rate_statistic, n_resamples, "independent")


def studentized_auc(groups):
    """From each group's positives and each row's count of lower rows of the other class."""
    values, variance = [], 0
    for positive, negative, lower in groups:
        m, n = positive.sum(-1), negative.sum(-1)
        for chosen, size, others in ((negative, n, m), (positive, m, n)):
            placements = lower * chosen
            mean = placements.sum(-1) / size / others
            squares = np.einsum("...i,...i", placements, placements) / others**2
            variance = variance + (squares - size * mean**2 + 0.25) / size**2
        values.append(mean)
    return np.abs(values[0] - values[1]) / np.sqrt(variance)


def auc_baseline(decisions: fa.Decisions, n_resamples: int) -> float:
    """The usual way: SciPy shuffles the rows, and each group is sorted. No scores are tied."""

    def placements(rows):
        order = np.argsort(decisions.score[rows], axis=-1)
        positive = truth[np.take_along_axis(rows, order, axis=-1)]
        above = np.cumsum(positive, axis=-1)
        lower = np.where(positive, np.arange(1, rows.shape[-1] + 1) - above, above)
        return positive, ~positive, lower

    def statistic(first, second, axis):
        return studentized_auc(map(placements, (first, second)))

    truth = decisions.truth == 1
    samples = [np.flatnonzero(decisions.group == group) for group in (0, 1)]
    return permutation_test(samples, statistic, n_resamples, "independent")


def presorted_auc_baseline(decisions: fa.Decisions, n_resamples: int) -> float:
    """The scores are sorted once, and SciPy shuffles only the group labels."""

    def placements(member):
        positive, negative = member & truth, member & ~truth
        return positive, negative, np.where(truth, negative.cumsum(-1), positive.cumsum(-1))

    def statistic(labels, axis):
        return studentized_auc(map(placements, (~labels, labels)))

    order = np.argsort(decisions.score)
    truth = decisions.truth[order] == 1
    return permutation_test([decisions.group[order] == 1], statistic, n_resamples, "pairings")


def permutation_test(samples, statistic, n_resamples: int, kind: str) -> float:
    options = {"vectorized": True, "batch": BATCH, "alternative": "greater", "rng": 0}
    return stats.permutation_test(
        samples, statistic, permutation_type=kind, n_resamples=n_resamples, **options
    ).statistic


def race(metric: str, baseline: Callable[[fa.Decisions, int], float], repeats: int) -> None:
    decisions = table(ROWS, scored=metric == "roc_auc")

    def ours() -> fa.AssessResult:
        return fa.assess(replace(decisions), metric=metric, n_resamples=PERMUTATIONS, rng=0)

    np.testing.assert_allclose(ours().statistic, baseline(decisions, BATCH), rtol=1e-6)
    fast, slow = seconds(ours, repeats), seconds(lambda: baseline(decisions, PERMUTATIONS), 3)
    print(f"{metric}: assess {fast:.4f} s, SciPy {slow:.2f} s, {slow / fast:.1f} times faster")


def large() -> None:
    decisions = table(10_000_000, scored=False)
    fa.assess(decisions, rng=0)

    def hashed_but_uncounted() -> float:
        fresh = replace(decisions)
        assert fresh.fingerprint
        return seconds(lambda: fa.assess(fresh, n_resamples=9999, rng=0), 1)

    timings = {
        "count once": seconds(lambda: np.bincount(2 * decisions.group + decisions.decision), 7),
        "assess": seconds(lambda: fa.assess(replace(decisions), n_resamples=9999, rng=0), 7),
        "assess, hash already taken": np.median([hashed_but_uncounted() for _ in range(7)]),
    }
    for name, taken in timings.items():
        print(f"{name}: {taken:.4f} s, {taken / timings['count once']:.1f} counts")


RACES = {
    "rate": lambda: race("selection_rate", rate_baseline, 21),
    "auc": lambda: race("roc_auc", auc_baseline, 5),
    "auc-presorted": lambda: race("roc_auc", presorted_auc_baseline, 5),
    "large": large,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("race", choices=RACES)
    RACES[parser.parse_args().race]()
