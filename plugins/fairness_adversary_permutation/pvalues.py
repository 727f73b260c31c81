"""Statistics of several estimates, and their p-values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Floats = NDArray[np.float64]


def at_least(permuted: Floats, observed: float) -> NDArray[np.bool_]:
    """Rounding must not break a tie, and an undefined permutation counts against rejection.

    Parameters
    ----------
    permuted
        The statistic after each shuffle. Each is tested for being at least the observed one.
    observed
        The statistic of the real labels.
    """
    return ~(permuted < observed - 1e-9 * (abs(observed) + 1e-3))


def permutation_pvalue(observed: float, permuted: Floats) -> float:
    """(1 + the number at least as large) / (1 + the number of permutations).

    Parameters
    ----------
    observed
        The statistic of the real labels.
    permuted
        The statistic after each shuffle.
    """
    return float(1 + np.count_nonzero(at_least(permuted, observed))) / (1 + len(permuted))


def share_at_least(observed: Floats, permuted: Floats) -> Floats:
    """`permutation_pvalue` of each observed statistic."""
    return np.array([permutation_pvalue(statistic, permuted) for statistic in observed])


def heterogeneity(values: Floats, variances: Floats) -> Floats:
    """The root of Cochran's Q over the last axis: for two values, |difference| / its error.

    Equal values give 0 even without variance; unequal ones without variance, a huge number.

    Parameters
    ----------
    values
        The groups' values, along the last axis.
    variances
        The variance of each value.
    """
    weights = 1 / np.maximum(variances, 1e-100)
    centred = values - values[..., :1]
    mean = (weights * centred).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
    return np.asarray(np.sqrt((weights * (centred - mean) ** 2).sum(axis=-1)))


def exact_pair_pvalue(hits: NDArray[np.intp], sizes: NDArray[np.intp]) -> float:
    """The p-value of two rates over all permutations, summed rather than sampled."""
    from scipy.special import gammaln

    (first, second), total = map(int, sizes), int(hits.sum())
    mean = total * first / (first + second)
    # Hoeffding's inequality leaves less than 1e-80 beyond this reach.
    reach = 10 * np.sqrt(min(first, second, total)) + 1
    low, high = max(0, total - second, int(mean - reach)), min(first, total, int(mean + reach))
    counts = np.arange(low, high + 1)
    cells = (counts, first - counts, total - counts, second - total + counts)
    logs = -sum(gammaln(cell + 1) for cell in cells)
    chances = np.exp(logs - np.max(logs))
    extreme = np.abs(counts - mean) >= abs(hits[0] - mean) - 1e-7
    return min(1.0, float(chances[extreme].sum() / chances.sum()) + 1e-80)


def unseen_rows_pvalue(estimates: Sequence[fa.Estimate]) -> float:
    """A chi-squared p-value that allows for rows which the samples happened to miss.

    Permutations reuse the rows at hand. They cannot see that a group of 20 positives often lacks
    the one badly ranked positive in 20 that its population has. Here each group's variance
    includes one such row, on the side that would pull it towards the others.
    """
    from scipy.special import chdtrc

    values = np.array([estimate.defined_value for estimate in estimates])
    seen = np.array([estimate.row_variance / estimate.rows for estimate in estimates])
    down, up = seen + np.transpose([e.reach for e in estimates]) ** 2
    common = values.mean()
    for _ in range(len(values) + 1):  # Newton's method on a piecewise quadratic.
        variances = np.maximum(np.where(values > common, down, up), 1e-100)
        common, previous = np.average(values, weights=1 / variances), common
        if common == previous:
            break
    return float(chdtrc(len(values) - 1, heterogeneity(values, variances) ** 2))


def max_t(statistics: Iterable[Floats]) -> Floats:
    """Westfall and Young's adjustment: each statistic against the largest in each permutation.

    Each array holds one statistic as observed, and then as permuted.
    """
    observed, largest = [], np.zeros(1)
    for series in statistics:
        observed.append(series[0])
        largest = np.maximum(largest, series[1:])
    return share_at_least(np.array(observed), largest)


def holm(pvalues: Floats) -> Floats:
    order = np.argsort(pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1)
