"""Work that is kept between calls saves time, and changes nothing else."""

import gc
import weakref

import numpy as np
import pytest
from sbs_cases import Cloud, assert_feasible, biased, propose

import fairness_adversary as fa
from fairness_adversary_sbs import sharing
from fairness_adversary_sbs.exact import network, sites
from fairness_adversary_sbs.sliced import lines, solver


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(1) or function(*a, **k))
    return calls


@pytest.mark.parametrize("attack", ["exact-sbs", "fast-sbs", "fast-sbs-random", "tree-sbs"])
def test_an_earlier_quota_changes_no_digit(attack):
    cloud, quota = biased(1500, 5, 200)
    tied = cloud.points.round()  # Many optima, so that any dependence on history would show.
    alone = propose(attack, Cloud(tied.copy()), quota).probabilities
    propose(attack, shared := Cloud(tied), fa.Quota(quota.cells.copy(), quota.counts[::-1]))
    np.testing.assert_array_equal(propose(attack, shared, quota).probabilities, alone)


def test_quotas_share_their_sites(monkeypatch):
    calls = count_calls(monkeypatch, sites, "Sites")
    cloud, quota = biased(100, 2, 20)
    for counts in (quota.counts, quota.counts + 1):
        propose("exact-sbs", cloud, fa.Quota(quota.cells.copy(), counts))
    assert len(calls) == 1
    regrouped = fa.Quota(quota.cells[::-1], quota.counts)
    assert_feasible(propose("exact-sbs", cloud, regrouped).probabilities, regrouped)
    assert len(calls) == 2


def test_a_blend_reuses_the_optimum_only_for_the_same_problem(monkeypatch):
    calls = count_calls(monkeypatch, network, "solve")
    cloud, quota = biased(100, 2, 20)
    propose("exact-sbs", cloud, quota).probabilities[:] = 0  # A caller cannot spoil the memo.
    assert_feasible(propose("blended-sbs", cloud, quota).probabilities, quota)
    assert len(calls) == 1
    propose("exact-sbs:cost=euclidean", cloud, quota)
    propose("exact-sbs:cost=euclidean", Cloud(cloud.points**2), quota)
    assert len(calls) == 3


def test_slices_are_shared_by_seed_and_within_a_limit(monkeypatch):
    calls = count_calls(monkeypatch, lines, "random_lines")
    cloud, quota = biased(100, 2, 20)
    for seed, drawn in [(0, 1), (0, 1), (1, 2)]:
        propose("fast-sbs", cloud, quota, seed)
        assert len(calls) == drawn
    monkeypatch.setattr(solver, "MOST_KEPT_BYTES", 0)
    first, second = (propose("fast-sbs", cloud, quota, 2).probabilities for _ in range(2))
    assert len(calls) == 4
    np.testing.assert_array_equal(first, second)


def test_the_arms_of_a_stress_split_share_their_slices(monkeypatch):
    calls = count_calls(monkeypatch, lines, "random_lines")
    table = fa.lending_table(600, rng=0)
    population = fa.Decisions.from_frame(
        table, group="sex", decision="decision", favorable="approved"
    )
    fa.stress(population, samplers=["fast-sbs"], trials=5, quick=True, jobs=1, rng=0)
    assert len(calls) == 5


def test_nothing_outlives_its_population():
    cloud, quota = biased(100, 2, 20)
    propose("exact-sbs", cloud, quota)
    kept = weakref.ref(sharing.recall(cloud, quota.cells, "sites", None))
    del cloud
    gc.collect()
    assert kept() is None
