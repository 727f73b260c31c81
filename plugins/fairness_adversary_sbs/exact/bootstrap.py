"""The original authors' shortcut for large populations: average the optima of subsamples."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.plain import case_control


def average_over_subsamples(
    solve: Callable[[Floats, fa.Quota], fa.Proposal],
    points: Floats,
    quota: fa.Quota,
    repeats: int,
    rows: int,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Subsample within cells, so that none goes missing. A row never drawn gets case-control."""
    members = np.split(np.argsort(quota.cells, kind="stable"), np.cumsum(quota.sizes)[:-1])
    sizes = np.ceil(quota.sizes * rows / len(points)).astype(np.intp)
    counts = np.ceil(quota.counts * sizes / quota.sizes.clip(1)).astype(np.intp)
    small_quota = fa.Quota(np.repeat(np.arange(len(sizes)), sizes), counts)

    totals, visits, converged = np.zeros(len(points)), np.zeros(len(points)), True
    with fa.track("subsamples", total=repeats) as advance:
        for _ in range(repeats):
            picks = zip(members, sizes, strict=True)
            drawn = np.concatenate([rng.choice(cell, size, replace=False) for cell, size in picks])
            optimum = solve(points[drawn], small_quota)
            totals[drawn] += optimum.probabilities
            visits[drawn] += 1
            converged = converged and optimum.converged
            advance()

    average = np.divide(totals, visits, out=case_control(quota), where=visits > 0)
    feasible = FeasibleSet(quota)
    probabilities = feasible.in_row_order(feasible.project(average[feasible.order]))
    return fa.Proposal(probabilities, converged, {"optimal": False, "subsamples": repeats})
