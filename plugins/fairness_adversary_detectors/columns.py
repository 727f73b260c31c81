"""Finds kinds of row that one table has and the other lacks: a category, a range, or blanks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import Positions, honours, needs

#: Numbers are put into so many bands of equal width.
_BANDS = 16
#: A value with fewer rows could never be significant. It is not tested, so it takes no alpha.
_FEWEST_ROWS = 5


@needs("features")
@honours("count")
def columns(
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Is any category, range or blank of a column much commoner in one table than in the other?

    If rows are shuffled within groups, one table's rows with a value are a sum of independent
    coins. Hoeffding (1956) showed that a binomial with the same mean has the heavier tails.
    """
    group = np.concatenate([benchmark.group, reference.group]) + 1
    n_strata = len(benchmark.group_names) + 1
    sizes = np.array([np.bincount(t.group + 1, t.count, n_strata) for t in (benchmark, reference)])
    shared = sizes.all(axis=0)
    chances = sizes[:, shared] / sizes[:, shared].sum(axis=0)
    lines = slice(len(benchmark)), slice(len(benchmark), None)

    found, n_tests = [], 0
    for name, cells in benchmark.features.items():
        codes, describe = _values(cells, reference.features[name])
        n_values = int(codes.max()) + 1
        slots = group * n_values + codes
        counts = np.array(
            [
                np.bincount(slots[own], table.count, n_strata * n_values)
                for table, own in zip((benchmark, reference), lines, strict=True)
            ]
        ).reshape(2, n_strata, n_values)
        pooled = counts[:, shared].sum(axis=0)
        tested = np.flatnonzero(pooled.sum(axis=0) >= _FEWEST_ROWS)
        if len(tested) and np.count_nonzero(pooled.any(axis=0)) > 1:
            seen, expected = counts[:, shared].sum(axis=1)[:, tested], chances @ pooled[:, tested]
            tails, scores = _excess(seen, expected)
            at = np.lexsort((-scores.ravel(), tails.ravel()))[0]
            value = tested[at % len(tested)]
            shares = counts[..., value].sum(axis=1) / sizes.sum(axis=1)
            finding = (
                f"{name!r} is {describe(value)} in {shares[0]:.1%} of the benchmark and "
                f"{shares[1]:.1%} of the reference."
            )
            found.append((tails.flat[at], -scores.flat[at], f"Column {finding}"))
            n_tests += tails.size
    if not found:
        raise fa.NotApplicable("The two tables share no feature that varies.")
    tail, score, finding = min(found)
    return fa.Evidence(
        statistic=float(-score), pvalue=min(1.0, float(tail) * n_tests), finding=finding
    )


def _excess(seen: NDArray[Any], expected: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For counts of shape (table, value): a bound on the chance of as many, and a z-score."""
    from scipy import special

    total = seen.sum(axis=0)
    tails = special.betainc(np.maximum(seen, 1), total - seen + 1, expected / total)
    scores = (seen - expected) / np.sqrt(expected.prod(axis=0) / total)
    return np.where(seen >= expected + 1, tails, 1.0), scores


def _values(ours: pd.Series, theirs: pd.Series) -> tuple[Positions, Callable[[int], str]]:
    """A code for each line of both tables, where 0 is a blank, and the words for a code."""
    if isinstance(ours.dtype, pd.CategoricalDtype):
        codes = np.concatenate([ours.array.codes, theirs.array.codes]).astype(np.intp) + 1
        return codes, lambda code: repr(ours.dtype.categories[code - 1]) if code else "blank"
    halves = np.concatenate([ours.to_numpy(), theirs.to_numpy()]) / 2  # Their range is finite.
    low, high = np.fmin.reduce(halves), np.fmax.reduce(halves)
    bands = np.minimum((halves - low) / ((high - low) or 1) * _BANDS, _BANDS - 1)
    codes = np.fmax(bands + 1, 0).astype(np.intp)

    def describe(code: int) -> str:
        if not code:
            return "blank"
        within = 2 * halves[codes == code]
        return " to ".join(dict.fromkeys(f"{end:,.6g}" for end in (within.min(), within.max())))

    return codes, describe
