"""The parts of exact SBS that skip work, against brute force on inputs small enough for it."""

from contextlib import contextmanager

import numpy as np
import ot
import pytest
from hypothesis import given, settings, strategies as st
from sbs_cases import Cloud, assert_feasible, awkward_problems, biased, dense_optimum, propose
from scipy.spatial.distance import cdist

import fairness_adversary as fa
from fairness_adversary.progress import listening
from fairness_adversary_sbs.exact import network, pricing, simplex, sites
from fairness_adversary_sbs.exact.network import Network, Prices

METRICS = ["sqeuclidean", "euclidean"]


def as_if_large(patch, leaf=3, wide=4):
    """Give a few dozen rows branches, leaves and batches, a pilot, shortlists and wide rows."""
    patch.setattr(sites, "LEAF_SITES", leaf)
    patch.setattr(sites, "MANY_SITES", 10)
    patch.setattr(sites, "BRANCH_SITES", 3 * leaf)
    patch.setattr(pricing, "BATCH_TARGETS", 5)
    patch.setattr(pricing, "WIDE", wide)
    patch.setattr(network, "PILOT_TARGETS", 6)
    patch.setattr(network, "PILOT_TARGETS_A_CELL", 0)
    patch.setattr(simplex, "SHORTEST_POOL", 8)
    patch.setattr(simplex, "STEPS_AN_ARC", 1)


def check_each_search(patch, metric):
    """Hold every search to the best offers over all pairs; return the list of searches."""
    search, searches = pricing.Pricer.search, []

    def checked(self, prices, *arguments, **keywords):
        arcs, offers = search(self, prices, *arguments, **keywords)
        points, targets = self._network.sites.points, self._network.targets
        costs = cdist(points, points[targets], metric)
        best = (costs + prices.of_sources[:, None]).min(axis=0)
        np.testing.assert_allclose(offers, best, rtol=1e-12, atol=1e-12)
        np.testing.assert_allclose(arcs.costs, costs[arcs.tails, arcs.heads], rtol=1e-12)
        searches.append(len(targets))
        return arcs, offers

    patch.setattr(pricing.Pricer, "search", checked)
    return searches


@pytest.mark.parametrize("metric", METRICS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(problem=awkward_problems(), remembered=st.sampled_from([0, 10**6]))
def test_no_skipped_arc_is_better(metric, problem, remembered):
    cloud, quota = problem
    with pytest.MonkeyPatch.context() as patch:
        as_if_large(patch)
        patch.setattr(sites, "MOST_REMEMBERED", remembered)
        check_each_search(patch, metric)
        proposal = propose(f"exact-sbs:cost={metric}", cloud, quota)
    rounding = 1e-10 * cdist(cloud.points, cloud.points, metric).mean()
    optimum = dense_optimum(cloud, quota, metric)
    assert proposal.converged
    assert proposal.diagnostics["cost"] == pytest.approx(optimum, rel=1e-6, abs=rounding)
    assert_feasible(proposal.probabilities, quota)


@pytest.mark.parametrize(("dimension", "size"), [(2, 300), (3, 240), (3, 420), (9, 420)])
def test_binding_caps_agree_with_dense_pot(dimension, size, monkeypatch):
    cloud, quota = biased(900, dimension, size)
    monkeypatch.setattr(sites, "LEAF_SITES", 32)
    monkeypatch.setattr(sites, "MANY_SITES", 500)
    monkeypatch.setattr(sites, "BRANCH_SITES", 100)
    monkeypatch.setattr(network, "PILOT_TARGETS", 300)
    searches = check_each_search(monkeypatch, "sqeuclidean")
    proposal = propose("exact-sbs", cloud, quota)
    assert set(searches) == {300, 900}
    assert proposal.probabilities.max() == 1

    costs = ot.dist(cloud.points)
    barred = 10 * costs.max() * (quota.cells[:, None] != np.arange(4))
    demands = np.r_[np.full(900, quota.size / 900), quota.sizes - quota.counts]
    dense = ot.emd2(np.ones(900), demands, np.c_[costs, barred], numItermax=10**8) / quota.size
    assert proposal.converged
    assert proposal.diagnostics["cost"] == pytest.approx(dense, rel=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("wide", [0, 100])
def test_single_precision_hides_no_near_tie(metric, wide, monkeypatch):
    """Tight clusters far from the centre differ by less than single precision can tell."""
    as_if_large(monkeypatch, wide=wide)
    check_each_search(monkeypatch, metric)
    rng = np.random.default_rng(0)
    points = rng.standard_normal((6, 3)).repeat(30, axis=0) + 1e-7 * rng.standard_normal((180, 3))
    quota = fa.Quota(rng.integers(3, size=180), np.array([5, 10, 15]))
    problem = Network(sites.Sites(points, quota.cells), quota)
    for spread in (1e-7, 3e-11, 1e-3):
        of_sources = spread * rng.random(180)
        pricer = pricing.Pricer(problem, squared=metric == "sqeuclidean")
        pricer.search(Prices(np.zeros(3), of_sources, of_sources), 0.0, 1)


def test_a_crowded_line_takes_few_rounds():
    proposal = propose("exact-sbs", *biased(8000, 2, 1600))
    assert proposal.converged
    assert proposal.diagnostics["rounds"] < 12


def test_a_search_reports_how_much_is_left():
    totals, steps = [], []

    @contextmanager
    def listener(description, total):
        if total is not None:
            totals.append(total)
        yield lambda: steps.append(total is not None)

    with listening(listener):
        propose("exact-sbs", *biased(300, 3, 60))
    assert sum(totals) == sum(steps) > 0


def test_rows_that_project_alike_are_not_merged():
    points = np.array([[1e20, 0.0], [1e20, 1.0], [1e20, 0.0], [1e20, 0.0], [0.0, 0.0], [-0.0, 0.0]])
    firsts, places = sites.distinct_rows(points, np.array([0, 0, 0, 1, 0, 0]))
    assert firsts.tolist() == [0, 1, 3, 4]
    assert places.tolist() == [0, 1, 0, 2, 3, 3]


def test_a_row_far_from_all_others_costs_the_certificate_nothing():
    cloud, quota = biased(200, 3, 60)
    points = cloud.points.copy()
    points[0, 0] = 1e4
    proposal = propose("exact-sbs", Cloud(points), quota)
    assert proposal.converged
    assert proposal.diagnostics["cost"] == pytest.approx(dense_optimum(Cloud(points), quota), 1e-6)
