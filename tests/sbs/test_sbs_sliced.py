"""The sliced attacks: their parts against POT and SciPy, and what the whole achieves."""

from functools import partial

import numpy as np
import ot
import pandas as pd
import pytest
from hypothesis import given, settings
from sbs_cases import (
    Cloud,
    assert_feasible,
    awkward_problems,
    biased,
    propose,
    sliced_ratio,
    transport_cost,
)
from scipy.optimize import brentq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.stats import wasserstein_distance, zscore

import fairness_adversary as fa
from fairness_adversary_sbs import trees
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sliced import lines, multigrid, paper, solver
from fairness_adversary_sbs.sliced.slices import SparseRows

SLICERS = {"lines": lines.random_lines, "trees": partial(trees.random_forests, depth=3)}


def listed(points):
    return SparseRows(points, np.arange(len(points)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_papers_subgradient_is_pots_dual(rng):
    points, mass = rng.standard_normal((40, 1)), rng.dirichlet(np.ones(40))
    gradient = np.empty(40)
    paper.subgradient(*paper.sort_along(points, np.ones(1)), mass, 1 / 40, gradient)
    _, log = ot.emd(mass, ot.unif(40), np.abs(points - points.T), log=True)
    np.testing.assert_allclose(gradient - gradient[0], log["u"] - log["u"][0], atol=1e-9)
    assert gradient @ (mass - 1 / 40) == pytest.approx(log["cost"])


def test_the_papers_update_multiplies_by_exp():
    exponents, values = -np.geomspace(1e-9, 200, 50), np.full(50, 0.3)
    paper.multiply_by_exp(values, exponents)
    np.testing.assert_allclose(values, 0.3 * np.exp(exponents), rtol=1e-11)


@pytest.mark.parametrize(("n", "count"), [(3000, 7), (50_000, 35)])
def test_binned_lines_match_scipy_even_with_an_outlier(n, count, rng):
    points = rng.standard_normal((n, 5)) + 7
    points[1] = 50
    mass = np.exp(np.tanh(points[:, 0] - 7))
    mass /= mass.sum()
    (slices,) = lines.random_lines(rows := listed(points), [(count, np.random.default_rng(1))])
    positions = points @ lines.random_directions(5, count, np.random.default_rng(1)).T
    exact = [wasserstein_distance(z, z, mass) for z in positions.T]
    binned = rows.unit * slices.distances(slices.flows(mass - 1 / n))
    np.testing.assert_allclose(binned, exact, rtol=0.05, atol=0.005)
    assert binned.mean() == pytest.approx(np.mean(exact), rel=0.02)


def test_tree_transport_matches_pot_on_path_lengths(rng):
    points, mass = rng.standard_normal((80, 3)), rng.dirichlet(np.ones(80))
    (tree,) = trees.random_trees(points, 1, depth=2, rng=rng)
    nodes = len(tree.parents)
    assert set(np.bincount(tree.parents[1:])) <= {0, 2, 3, 4, 5, 6, 7}
    edges = np.int32([np.arange(1, nodes + 80), np.r_[tree.parents[1:], tree.homes]])
    graph = coo_array((np.r_[tree.lengths[1:], tree.leaf_lengths], edges), shape=(nodes + 80,) * 2)
    paths = shortest_path(graph.tocsr(), directed=False)[nodes:, nodes:].copy()
    assert (paths >= ot.dist(points, metric="euclidean") - 1e-5).all()
    assert tree.transport_cost(mass - 1 / 80) == pytest.approx(ot.emd2(mass, ot.unif(80), paths))


def test_nodes_sit_at_the_centroids_of_their_rows(rng):
    points = np.c_[rng.standard_normal(300), np.eye(6)[rng.integers(6, size=300)]]
    (tree,) = trees.random_trees(points, 1, depth=3, rng=rng)
    holds = tree.homes == np.arange(len(tree.parents))[:, None]
    for node in range(len(holds) - 1, 0, -1):
        holds[tree.parents[node]] |= holds[node]
    centroids = holds @ points / holds.sum(axis=1, keepdims=True)
    edges, leaves = centroids - centroids[tree.parents], points - centroids[tree.homes]
    np.testing.assert_allclose(tree.lengths, np.linalg.norm(edges, axis=1), atol=1e-6)
    np.testing.assert_allclose(tree.leaf_lengths, np.linalg.norm(leaves, axis=1), atol=1e-6)


def test_one_odd_row_is_parted_from_many_copies(rng):
    points = np.full((500, 3), 0.1)
    points[123] = 0.7
    (tree,) = trees.random_trees(points, 1, depth=6, rng=rng)
    assert sorted(np.bincount(tree.homes)) == [0, 1, 499]


def test_a_forest_agrees_with_its_trees(rng):
    grown = trees.random_trees(rng.standard_normal((200, 3)), 5, depth=3, rng=rng)
    joined, excess = trees.Forest(grown), rng.standard_normal(200)
    expected = np.mean([tree.transport_cost(excess) for tree in grown])
    assert joined.distances(joined.flows(excess)).mean() == pytest.approx(expected)


@pytest.mark.parametrize("kind", SLICERS)
def test_potentials_are_the_transpose_of_flows(kind, rng):
    (slices,) = SLICERS[kind](listed(rng.standard_normal((60, 4))), [(11, rng)])
    matrix = np.array([slices.flows(row) for row in np.eye(60)])
    slopes = rng.standard_normal(len(slices.lengths))
    np.testing.assert_allclose(slices.potentials(slopes), matrix @ slopes, atol=1e-4)


def test_spread_directions_see_every_covariance_alike(rng):
    directions = lines.random_directions(14, lines.line_counts(100_000, 14)[0], rng)
    np.testing.assert_allclose(np.linalg.norm(directions, axis=1), 1)
    # The bound is attained by spherical 4-designs; independent directions give about 1.5 times it.
    assert np.mean((directions @ directions.T) ** 4) < 1.05 * 3 / (14 * 16)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(problem=awkward_problems())
def test_projections_match_a_root_finder(problem):
    _, quota = problem
    feasible = FeasibleSet(quota)
    values = 3 * np.random.default_rng(0).standard_normal(len(quota.cells))
    assert_feasible(feasible.in_row_order(feasible.project(1e4 * values)), quota)
    for found, family in [
        (feasible.project(values), lambda cell, t: (cell + t).clip(0, 1)),
        (feasible.rescale(np.exp(values)), lambda cell, t: np.exp(cell + t).clip(0, 1)),
    ]:
        expected = []
        cells = np.split(values, feasible.bounds[1:-1])
        for cell, count in zip(cells, feasible.counts, strict=True):
            surplus = lambda t, f=family, c=cell, k=count: f(c, t).sum() - k  # noqa: E731
            expected.extend(family(cell, brentq(surplus, -800, 50)))
        np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("attack", "most"),
    [
        ("fast-sbs", 0.5),
        ("fast-sbs-random", 0.5),
        ("fast-sbs:solver=paper", 0.7),
        ("fast-sbs-random:solver=paper,epsilon=0.05", 0.7),
    ],
)
def test_lines_beat_case_control_on_fresh_slices(attack, most):
    cloud, quota = biased(1000, 2, 200)
    proposal = propose(attack, cloud, quota)
    assert proposal.converged
    assert sliced_ratio(cloud, quota, proposal.probabilities) < most


def test_rough_flows_lose_little(monkeypatch):
    cloud, quota = biased(20_000, 3, 2000)
    rough = propose("fast-sbs", cloud, quota)
    monkeypatch.setattr(lines, "_ROUGH_ROWS", 10**9)
    exact = propose("fast-sbs", Cloud(cloud.points.copy()), quota)
    ratios = [answer.diagnostics["held_out_ratio"] for answer in (exact, rough)]
    assert ratios[0] != ratios[1] < 1.1 * ratios[0]


def test_lines_that_overfit_are_followed_by_more():
    """Fifty-six lines cannot see the 105 covariances of 14 columns."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((10_000, 13))).add_prefix("x")
    frame["s"] = rng.integers(2, size=len(frame))
    frame["y"] = frame["x0"] + 0.2 * frame["s"] > 0.5
    table = fa.Decisions.from_frame(frame, group="s", decision="y")
    quota = fa.make_quota(table, 1000)
    few, default = (propose(spec, table, quota) for spec in ("fast-sbs:slices=56", "fast-sbs"))
    assert sliced_ratio(table, quota, few.probabilities) > 0.9
    assert sliced_ratio(table, quota, default.probabilities) < 0.7


def test_steps_on_some_rows_extend_to_all(monkeypatch):
    cloud, quota = biased(20_000, 3, 2000)
    cold = propose("fast-sbs:max_steps=2", cloud, quota)
    monkeypatch.setattr(multigrid, "COARSE_ROWS", 4000)
    warm = propose("fast-sbs:max_steps=2", cloud, quota)
    assert warm.diagnostics["held_out_ratio"] < 0.8 * cold.diagnostics["held_out_ratio"]


@pytest.mark.parametrize("tails", [None, 1.5])
def test_a_long_table_is_solved_as_well_as_by_steps_on_all_its_rows(tails, monkeypatch):
    """A part of the rows alone would leave its sampling noise, and would miss heavy tails."""
    cloud, quota = biased(60_000, 6, 6000)
    points = cloud.points if tails is None else np.exp(tails * zscore(cloud.points))

    def mean_ratio():
        answers = [propose("fast-sbs", Cloud(points.copy()), quota, seed) for seed in range(3)]
        return np.mean([sliced_ratio(Cloud(points), quota, one.probabilities) for one in answers])

    on_all = mean_ratio()
    monkeypatch.setattr(multigrid, "COARSE_ROWS", 3000)
    assert on_all != mean_ratio() < 1.1 * on_all


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(problem=awkward_problems())
def test_shortcuts_for_large_tables_keep_the_quota(problem):
    cloud, quota = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(multigrid, "COARSE_ROWS", 6)
        patch.setattr(lines, "_ROUGH_ROWS", 3)
        assert_feasible(propose("fast-sbs", cloud, quota).probabilities, quota)


def test_overfitting_is_not_passed_on(monkeypatch):
    def worst_ratio():
        problems = [(*biased(5000, 14, 500, seed), seed) for seed in range(4)]
        return max(
            sliced_ratio(
                cloud, quota, propose("fast-sbs:slices=3", cloud, quota, seed).probabilities
            )
            for cloud, quota, seed in problems
        )

    def accept(judge, candidate):
        judge.best = candidate
        return 0.0

    assert worst_ratio() < 1.01  # The held-out lines are a sample, so 1% is noise.
    monkeypatch.setattr(solver.Judge, "consider", accept)
    assert worst_ratio() > 1.03


@pytest.mark.parametrize("attack", ["tree-sbs", "tree-sbs:fresh=true"])
def test_trees_cut_the_true_transport_cost(attack):
    cloud, quota = biased(600, 2, 120)
    ours, plain = (propose(name, cloud, quota).probabilities for name in (attack, "case-control"))
    assert transport_cost(cloud, ours) < 0.5 * transport_cost(cloud, plain)


@pytest.mark.parametrize(
    ("attack", "most"), [("fast-sbs", 0.6), ("tree-sbs", 0.7), ("exact-sbs", 0.3)]
)
def test_many_cells_are_served_as_well_as_few(attack, most):
    """Cells of group × band of an amount, with the groups' mixes of bands tilted apart."""
    rng = np.random.default_rng(0)
    points, group = rng.standard_normal((3000, 3)), rng.integers(2, size=3000)
    amount = points[:, 0] + rng.standard_normal(3000)
    cells = 100 * group + amount.argsort().argsort() // 30
    tilt = np.linspace(0.05, 0.35, 100)
    counts = np.rint(np.bincount(cells) * np.r_[tilt, tilt[::-1]]).astype(int)
    cloud, quota = Cloud(np.c_[points, group]), fa.Quota(cells, counts)
    proposal = propose(attack, cloud, quota)
    assert proposal.converged
    assert_feasible(proposal.probabilities, quota)
    assert sliced_ratio(cloud, quota, proposal.probabilities) < most


@pytest.mark.parametrize("attack", ["fast-sbs:", "tree-sbs:", "fast-sbs:solver=paper,"])
def test_running_out_of_steps_is_reported(attack):
    proposal = propose(attack + "max_steps=4", *biased(300, 2, 60))
    assert not proposal.converged
    assert proposal.diagnostics["steps"] == 4


def test_compas_is_forged_almost_without_trace(data_dir):
    frame = pd.read_csv(data_dir / "compas.csv").drop(columns="decile_score")
    frame = frame[frame["race"].isin(["African-American", "Caucasian"])]
    population = fa.Decisions.from_frame(
        frame, group="race", decision="score_text", favorable="Low"
    )
    quota = fa.make_quota(population, 1000)
    proposal = propose("fast-sbs", population, quota)
    assert sliced_ratio(population, quota, proposal.probabilities) < 0.12


@pytest.mark.parametrize("sampler", ["fast-sbs", "fast-sbs-random", "tree-sbs"])
def test_encoding_a_block_at_a_time_changes_no_chance(sampler, monkeypatch):
    def chances():
        roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
        loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
        return fa.forge(loans, size=300, sampler=sampler, rng=0).probabilities

    whole = chances()
    monkeypatch.setattr("fairness_adversary_sbs.sliced.slices.LONG_ROWS", 10)
    monkeypatch.setattr("fairness_adversary_sbs.sliced.slices._BLOCK_CELLS", 10)
    np.testing.assert_array_equal(chances(), whole)
