import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import fairness_adversary as fa

CONTEXT = fa.Context(n_resamples=9999)


def table(group, decision=None, **features):
    return fa.Decisions.from_arrays(group=group, decision=decision, features=features or None)


def run(name, benchmark, reference, context=CONTEXT, rng=0):
    pair = (benchmark, None) if reference is None else fa.align(benchmark, reference)
    detector = fa.find_component("detector", name)
    return detector(*pair, context=context, rng=np.random.default_rng(rng))


def counted(*cells):
    """Groups a, b, … with these (favourable, rows)."""
    group = np.repeat(list("abc"[: len(cells)]), [rows for _, rows in cells])
    return table(group, np.concatenate([np.arange(rows) < hits for hits, rows in cells]))


def test_gap_matches_exact_enumeration():
    ours, theirs = [(6, 12), (5, 10)], [(3, 15), (11, 14)]

    def statistic(hits):
        shifts, variance = [], 0
        for h, (own, n), (other, m) in zip(hits, ours, theirs, strict=True):
            pooled = (own + other) / (n + m)
            shifts.append(h / n - (own + other - h) / m)
            variance += pooled * (1 - pooled) * (1 / n + 1 / m)
        return abs(shifts[0] - shifts[1]) / np.sqrt(variance)

    laws = [stats.hypergeom(n + m, a + b, n) for (a, n), (b, m) in zip(ours, theirs, strict=True)]
    exact = sum(
        laws[0].pmf(a) * laws[1].pmf(b)
        for a, b in itertools.product(range(13), range(11))
        if statistic((a, b)) >= statistic((6, 5)) - 1e-9
    )
    evidence = run("gap", counted(*ours), counted(*theirs))
    assert evidence.statistic == pytest.approx(statistic((6, 5)))
    assert evidence.pvalue == pytest.approx(exact, abs=0.006)


def test_gap_sees_a_swap_but_only_table_sees_a_common_shift():
    reference = counted((200, 500), (300, 500))
    swapped, shifted = counted((300, 500), (200, 500)), counted((275, 500), (375, 500))
    assert run("gap", swapped, reference).pvalue < 0.001
    assert run("gap", shifted, reference).pvalue > 0.9
    assert run("table", shifted, reference).pvalue < 0.001


def test_count_statistics_are_pearsons():
    benchmark, reference = counted((30, 80), (50, 120)), counted((70, 150), (60, 150))

    def pearson(*rows):
        return stats.chi2_contingency(rows, correction=False)

    within = pearson([30, 50], [70, 80]).statistic + pearson([50, 70], [60, 90]).statistic
    evidence = run("table", benchmark, reference)
    assert evidence.statistic == pytest.approx(within)
    assert evidence.pvalue == pytest.approx(stats.chi2.sf(within, 2), abs=0.03)
    shares = run("group-shares", benchmark, reference)
    assert shares.statistic == pytest.approx(pearson([80, 120], [150, 150]).statistic)


def test_coverage_matches_a_brute_force_permutation_test():
    rng = np.random.default_rng(0)
    benchmark, reference = fa.align(
        table(["a"] * 6, [0, 1] * 3, x=rng.random(6).round(1) / 2),
        table(["a"] * 6, x=rng.random(6).round(1)),
    )
    points = np.vstack([benchmark.points, reference.points])

    def statistic(ours):
        theirs = np.setdiff1d(np.arange(12), ours)
        return cdist(points[theirs], points[list(ours)], "sqeuclidean").min(axis=1).sum()

    everything = np.array([statistic(ours) for ours in itertools.combinations(range(12), 6)])
    exact = np.mean(everything >= everything[0] - 1e-6)
    found = [run("coverage", benchmark, reference, rng=seed) for seed in range(30)]
    assert found[0].statistic == pytest.approx(everything[0], abs=1e-5)
    assert np.median([evidence.pvalue for evidence in found]) == pytest.approx(exact, rel=0.25)


def test_ks_statistic_is_scipys():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    evidence = run("ks:within=overall", table(["a"] * 60, x > 0, x=x), table(["a"] * 60, x=y + 1))
    assert evidence.statistic == pytest.approx(stats.ks_2samp(x, y + 1).statistic)


def test_too_even():
    assert run("too-even", counted((3000, 6001), (2000, 4001)), None).pvalue < 0.01
    assert run("too-even", counted((3000, 6000), (2040, 4000)), None).pvalue > 0.5
    assert run("too-even", counted((50, 50), (70, 70)), None).pvalue == 1


def test_coverage_catches_exact_sbs_where_ks_does_not():
    rng = np.random.default_rng(0)

    def sample(rows):
        group, x = rng.integers(2, size=rows), rng.random(rows)
        return table(group, x + 0.2 * group > 0.5, x=x)

    forged = fa.forge(sample(2000), size=400, sampler="exact-sbs", distances=(), rng=0).decisions
    reference = sample(400).without_decisions()
    assert run("coverage", forged, reference).pvalue < 0.01
    assert run("ks:within=overall", forged, reference).pvalue > 0.05


@pytest.mark.parametrize("noise", [0, 1])
def test_the_linear_surrogate_is_scikit_learns(noise):
    from sklearn.linear_model import LogisticRegression

    from fairness_adversary_detectors.logistic import Logistic

    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 6))
    y = x[:, 0] - x[:, 1] + noise * rng.normal(size=400) > 1
    ours = Logistic(C=10)
    ours.fit(x, y)
    theirs = LogisticRegression(C=10, tol=1e-9, max_iter=1000).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=0.005)
