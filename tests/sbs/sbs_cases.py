"""Problems for the samplers, on bare arrays, and slow but plain ways to score an answer."""

from dataclasses import dataclass

import numpy as np
import ot
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import fairness_adversary as fa


@dataclass(frozen=True, eq=False)
class Cloud:
    """All that a sampler reads of a population."""

    points: np.ndarray

    def __post_init__(self):
        self.points.setflags(write=False)

    def __len__(self):
        return len(self.points)


def biased(n, dimension, size, seed=0):
    """The paper's synthetic model, with further features that are noise, and a parity quota."""
    rng = np.random.default_rng(seed)
    features, group = rng.random((n, dimension - 1)), rng.integers(2, size=n)
    decision = features[:, 0] + 0.2 * group > 0.5
    counts = np.rint(size * np.array([0.2, 0.3, 0.2, 0.3])).astype(int)
    return Cloud(np.c_[features * 12**0.5, group * 2**0.5]), fa.Quota(2 * group + decision, counts)


@st.composite
def awkward_problems(draw):
    """Duplicates, one-hot columns, outliers, odd units, and empty, unused or exhausted cells."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, dimension = draw(st.integers(1, 70)), draw(st.integers(1, 9))
    points = {
        "normal": rng.standard_normal((n, dimension)),
        "heavy tails": rng.standard_t(2, (n, dimension)),
        "grid": rng.integers(3, size=(n, dimension)).astype(float),
        "one-hot": np.eye(5 * dimension)[rng.integers(5 * dimension, size=n)],
        "constant": np.ones((n, dimension)),
    }[draw(st.sampled_from(["normal", "heavy tails", "grid", "one-hot", "constant"]))]
    unit = draw(st.sampled_from([1.0, 1e-9, 1e9]))
    n_cells = draw(st.sampled_from([1, 2, 4, 7, 40]))
    cells = rng.integers(n_cells, size=n)
    shares = rng.uniform(-0.3, 1.3, n_cells).clip(0, 1)
    counts = np.rint(shares * np.bincount(cells, minlength=n_cells)).astype(int)
    counts[cells[0]] = max(1, counts[cells[0]])
    return Cloud(unit * (points + draw(st.sampled_from([0, 1000])))), fa.Quota(cells, counts)


def propose(sampler, cloud, quota, seed=0):
    answer = fa.find_component("sampler", sampler)(cloud, quota, rng=np.random.default_rng(seed))
    return answer if isinstance(answer, fa.Proposal) else fa.Proposal(answer)


def assert_feasible(probabilities, quota):
    assert probabilities.dtype == np.float64
    assert probabilities.min() >= 0
    assert probabilities.max() <= 1
    sums = np.bincount(quota.cells, probabilities, len(quota.counts))
    np.testing.assert_allclose(sums, quota.counts, rtol=1e-8, atol=1e-8)


def dense_optimum(cloud, quota, metric="sqeuclidean"):
    """Over all n² arcs: each row receives K/n and sends at most 1; each cell sends its count."""
    n, costs = len(cloud), cdist(cloud.points, cloud.points, metric)
    unit = costs.mean() or 1.0
    sent = sparse.kron(sparse.eye(n), np.ones((1, n)))
    received = sparse.kron(np.ones((1, n)), sparse.eye(n))
    membership = sparse.csr_array(np.eye(len(quota.counts))[quota.cells].T)
    result = linprog(
        costs.ravel() / unit,
        A_ub=sent,
        b_ub=np.ones(n),
        A_eq=sparse.vstack([received, membership @ sent]),
        b_eq=np.r_[np.full(n, quota.size / n), quota.counts],
        options={"dual_feasibility_tolerance": 1e-10},
    )
    assert result.success
    return result.fun * unit / quota.size


def transport_cost(cloud, probabilities, metric="sqeuclidean"):
    costs = cdist(cloud.points, cloud.points, metric)
    unit = costs.max() or 1.0
    weights = probabilities / probabilities.sum()
    return unit * ot.emd2(weights, ot.unif(len(cloud)), costs / unit, numItermax=10**8)


def sliced_ratio(cloud, quota, probabilities):
    """The sliced W₁ on directions that no solver has seen, over case-control's."""
    points, n = cloud.points, len(cloud)
    positions = points @ np.random.default_rng(987).standard_normal((points.shape[1], 300))
    order = positions.argsort(axis=0)
    spacings = np.diff(np.take_along_axis(positions, order, axis=0), axis=0)
    ours, theirs = (
        (np.abs(np.cumsum(mass[order[:-1]] - quota.size / n, axis=0)) * spacings).sum()
        for mass in (probabilities, propose("case-control", cloud, quota).probabilities)
    )
    return ours / theirs
