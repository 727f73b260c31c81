import numpy as np
from scipy import stats

import fairness_adversary as fa
from fairness_adversary.forging.draw import draw


def test_each_draw_meets_the_quota_and_rows_come_with_their_probability():
    probabilities = np.array([1, 0, 0.9, 0.6, 0.3, 0.2, 0.05, 0.45, 0.5, 0, 0, 1, 1])
    quota = fa.Quota(np.repeat([0, 1, 2, 3], [6, 3, 2, 2]), np.array([3, 1, 0, 2]))
    rng, runs = np.random.default_rng(0), 4000
    included = np.zeros(len(probabilities))
    for _ in range(runs):
        rows = draw(probabilities, quota, rng)
        assert len(set(rows)) == len(rows)
        assert np.bincount(quota.cells[rows], minlength=4).tolist() == quota.counts.tolist()
        included[rows] += 1
    low, high = stats.binom.interval(0.9999, runs, probabilities)
    assert np.all((low <= included) & (included <= high))


def test_probabilities_a_hair_off_the_quota_still_meet_it():
    quota = fa.Quota(np.zeros(1000, dtype=int), np.array([999]))
    probabilities = np.r_[np.full(998, 1 - 1e-7), 0.5, 0.5]
    assert len(set(draw(probabilities, quota, np.random.default_rng(0)))) == 999


def test_the_order_of_a_benchmark_does_not_betray_its_cells(lending):
    forged = fa.forge(lending, size=1000, sampler="case-control", distances=(), rng=0)
    for values in (forged.rows, forged.decisions.group, forged.decisions.decision):
        assert stats.spearmanr(np.arange(1000), values).pvalue > 0.001
