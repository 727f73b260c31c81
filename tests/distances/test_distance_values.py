"""The distances against POT, SciPy and their definitions."""

import numpy as np
import ot
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import fairness_adversary as fa
from fairness_adversary_distances import projected

NAMES = ["wasserstein", "sliced", "tree-sliced", "ks", "energy", "mmd"]


def measure(spec, x, y, x_weights=None, y_weights=None):
    distance, rng = fa.find_component("distance", spec), np.random.default_rng(1)
    return distance(x, y, x_weights=x_weights, y_weights=y_weights, rng=rng)


def projection_error(points):
    """The most by which single precision can move a sliced distance, in any order of summing.

    A product of d terms is off by at most (d + 2) u |x|, with the rounding of both factors (Higham,
    Accuracy and Stability of Numerical Algorithms, section 3.1). W₁ moves by no more than the mean
    shift of each of its two samples.
    """
    radius = np.linalg.norm(points - points.mean(axis=0), axis=1).mean()
    return (points.shape[1] + 2) * np.finfo(np.float32).eps * radius


@pytest.fixture(params=["equal weights", "weights"])
def samples(request):
    """Two samples with ties, that span more than one block, and weights that sum to 1."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((300, 3)).round(1), rng.normal(0.3, 1.2, (70, 3)).round(1)
    if request.param == "weights":
        return x, y, rng.dirichlet(np.ones(300)), rng.dirichlet(np.ones(70))
    return x, y, ot.unif(300), ot.unif(70)


def test_wasserstein_matches_pot_and_scipy(samples):
    x, y, a, b = samples
    assert measure("wasserstein", *samples) == pytest.approx(ot.emd2(a, b, ot.dist(x, y)) ** 0.5)
    expected = stats.wasserstein_distance(x[:, 0], y[:, 0], a, b)
    assert measure("wasserstein:order=1", x[:, :1], y[:, :1], a, b) == pytest.approx(expected)


def test_sliced_matches_pot_on_the_same_directions(samples, monkeypatch):
    monkeypatch.setattr(projected, "BLOCK_VALUES", 3000)
    directions = np.random.default_rng(1).standard_normal((64, 3)).T
    directions /= np.linalg.norm(directions, axis=0)
    expected = ot.sliced_wasserstein_distance(*samples, p=1, projections=directions)
    assert measure("sliced", *samples) == pytest.approx(expected)


def test_tree_sliced_bounds_wasserstein_and_grows_with_a_shift(samples):
    x, y, a, b = samples
    near, far = measure("tree-sliced", *samples), measure("tree-sliced", x, y + 20, a, b)
    assert measure("wasserstein:order=1", *samples) <= near < far
    assert measure("tree-sliced", [[0.0, 0.0]], [[3.0, 4.0]]) == pytest.approx(5)


def test_ks_matches_scipy_despite_ties(samples):
    x, y, *_ = samples
    assert measure("ks", x, y) == pytest.approx(stats.ks_2samp(x, y).statistic.max())


def test_energy_matches_scipy_and_its_definition(samples):
    x, y, a, b = samples
    expected = stats.energy_distance(x[:, 0], y[:, 0], a, b)
    assert measure("energy", x[:, :1], y[:, :1], a, b) == pytest.approx(expected)
    square = 2 * a @ cdist(x, y) @ b - a @ cdist(x, x) @ a - b @ cdist(y, y) @ b
    assert measure("energy", x + 1e6, y + 1e6, a, b) == pytest.approx(square**0.5)


def test_mmd_matches_its_definition(samples):
    x, y, a, b = samples
    pooled, signed = np.r_[x, y], np.r_[a, -b]
    for spec, variance in [("mmd", pooled.var(axis=0).sum()), ("mmd:bandwidth=0.5", 0.25)]:
        gram = np.exp(-cdist(pooled, pooled, "sqeuclidean") / (2 * variance))
        assert measure(spec, *samples) == pytest.approx((signed @ gram @ signed) ** 0.5)


@pytest.mark.parametrize("name", NAMES)
def test_equal_distributions_are_at_no_distance(name, samples):
    x, _, a, _ = samples
    # A sum over n rows is off by about n ε of its terms, and some distances are the root of one.
    zero = pytest.approx(0, abs=np.sqrt(2 * len(x) * np.finfo(float).eps * np.ptp(x)))
    assert measure(name, x, x[::-1], a, 7 * a[::-1]) == zero
    assert measure(name, np.ones((3, 2)), np.ones((1, 2))) == zero


@pytest.mark.parametrize("name", ["wasserstein", "sliced", "tree-sliced", "ks", "mmd:bandwidth=1"])
def test_a_weight_counts_as_copies(name, samples):
    x, y, *_ = samples
    copies = np.arange(len(x)) % 3
    assert measure(name, x, y, copies) == pytest.approx(measure(name, x.repeat(copies, axis=0), y))


@pytest.mark.parametrize(
    ("name", "rows"), [("wasserstein", 5001), ("energy", 25_001), ("mmd", 25_001)]
)
def test_quadratic_distances_refuse_large_samples(name, rows):
    with pytest.raises(fa.NotApplicable, match="sliced"):
        measure(name, np.zeros((rows, 1)), np.zeros((rows, 1)))


@pytest.mark.parametrize("name", NAMES)
def test_bad_samples_are_named(name):
    good = np.eye(2)
    for arguments, complaint in [
        ((good, np.eye(3)), "columns"),
        ((good, np.empty((0, 2))), "non-empty"),
        ((good, good * np.nan), "missing"),
        ((good, good, [1.0]), "one weight"),
        ((good, good, [1.0, -1.0]), "negative"),
        ((good, good, None, [0.0, 0.0]), "all zero"),
    ]:
        with pytest.raises(fa.InputError, match=complaint):
            measure(name, *arguments)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (7, 1), (7, 7), (8, 7), (60, 6), (101, 13), (5, 300)])
def test_sliced_matches_scipy_whatever_the_sizes(n, m):
    rng = np.random.default_rng(0)
    for decimals in (0, 9):
        x, y = (rng.standard_t(2, (rows, 1)).round(decimals) for rows in (n, m))
        assert measure("sliced", x, y) == pytest.approx(stats.wasserstein_distance(*x.T, *y.T))


@pytest.mark.parametrize("size", [1, 333, 3000])
@pytest.mark.parametrize("kind", ["heavy tails", "ties", "far from zero", "an outlier"])
def test_subsets_are_measured_to_the_stated_error(kind, size, monkeypatch):
    monkeypatch.setattr(projected, "BLOCK_VALUES", 50_000)
    rng = np.random.default_rng(0)
    points = {
        "heavy tails": rng.standard_t(1.5, (3000, 5)),
        "ties": rng.integers(2, size=(3000, 40)).astype(float),
        "an outlier": np.r_[rng.random((2999, 2)), [[1e5, 0.0]]],
        "far from zero": 1e6 + rng.random((3000, 2)),
    }[kind]
    subsets = [rng.choice(3000, size, replace=False), np.argsort(points[:, 0])[:size]]
    found = projected.Sliced().of_subsets(points, subsets, rng=np.random.default_rng(1))
    exact = [measure("sliced", points[rows], points) for rows in subsets]
    np.testing.assert_allclose(found, exact, rtol=0.005, atol=projection_error(points))


def test_forge_reports_the_same_distances_with_and_without_the_short_cut():
    table = fa.lending_table(900, rng=0)
    population = fa.Decisions.from_frame(
        table, group="sex", decision="decision", favorable="approved"
    )

    def forge(distance):
        return fa.forge(population, size=200, sampler="case-control", distances=[distance], rng=0)

    def plain(x, y, *, rng):
        return projected.Sliced()(x, y, rng=rng)

    plain.name = plain.__name__ = "sliced"
    (quick,), (slow,) = forge("sliced").distances, forge(plain).distances
    assert (quick.benchmark, quick.honest) == pytest.approx((slow.benchmark, slow.honest), 0.005)
    plain.of_subsets = lambda points, subsets, rng: [0.0]
    with pytest.raises(fa.PluginError, match="each subset"):
        list(forge(plain).distances)
