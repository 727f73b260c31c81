"""With trusted decisions, test directly what the attacker must change."""

from __future__ import annotations

from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary_detectors.common import needs, shared_strata, strongest
from fairness_adversary_permutation import Rows, heterogeneity, permutation_pvalue, shuffle_metric


@needs("decisions")
def gap(
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Are the differences between groups the same in both tables?

    Rows are shuffled between the tables within each group. Each group's shift from reference to
    benchmark is studentized, and the statistic is how unequal those shifts are.
    """
    evidence = [
        _test(name, metric, benchmark, reference, context.n_resamples, rng)
        for name, metric in fa.parts_of(context.metric, context.metric_name).items()
    ]
    if not any(evidence):
        raise fa.NotApplicable("Fewer than two groups have a value in both tables.")
    return strongest([one for one in evidence if one])


def _test(
    name: str,
    metric: Any,
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    n_resamples: int,
    rng: np.random.Generator,
) -> fa.Evidence | None:
    try:
        sides = metric.estimates(benchmark), metric.estimates(reference)
    except fa.InputError as error:
        raise fa.NotApplicable(f"The reference cannot be measured. {error}") from error
    if isinstance(metric, fa.Rate):  # These permutations cost next to nothing.
        n_resamples = max(n_resamples, 4999)
    groups, shifts, variances = [], [], []
    for group, ours, theirs in shared_strata(benchmark.group, reference.group):
        if group < 0 or any(side[group].value is None for side in sides):
            continue
        rows = Rows.pool((benchmark, ours), (reference, theirs))
        labels = np.repeat([0, 1], [len(ours), len(theirs)])
        value, variance = shuffle_metric(metric, rows, labels, 2, n_resamples=n_resamples, rng=rng)
        groups.append(group)
        shifts.append(value[:, 0] - value[:, 1])
        variances.append(variance.sum(axis=1))
    if len(groups) < 2:
        return None
    shift, variance = np.column_stack(shifts), np.column_stack(variances)
    statistics = heterogeneity(shift, variance)

    scores = (shift[0] - np.average(shift[0], weights=1 / (variance[0] + 1e-12))) / np.sqrt(
        variance[0] + 1e-12
    )
    raised, lowered = groups[scores.argmax()], groups[scores.argmin()]
    moves = [
        f"{sides[0][group].value:.3f} for {benchmark.group_names[group]!r} "
        f"(reference {sides[1][group].value:.3f})"
        for group in (raised, lowered)
    ]
    return fa.Evidence(
        statistic=float(statistics[0]),
        pvalue=permutation_pvalue(statistics[0], statistics[1:]),
        finding=f"The benchmark's {name.replace('_', ' ')} is {moves[0]} and {moves[1]}.",
    )
