"""Statistics of several estimates, and their p-values."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def at_least(permuted: Floats, observed: float) -> NDArray[np.bool_]:
    """Rounding must not break a tie, and an undefined permutation counts against rejection."""
    return ~(permuted < observed - 1e-9 * (abs(observed) + 1e-3))


def permutation_pvalue(observed: float, permuted: Floats) -> float:
    """(1 + the number at least as large) / (1 + the number of permutations)."""
    return float(1 + np.count_nonzero(at_least(permuted, observed))) / (1 + len(permuted))


def heterogeneity(values: Floats, variances: Floats) -> Floats:
    """The root of Cochran's Q over the last axis: for two values, |difference| / its error.

    Equal values give 0 even without variance; unequal ones without variance, a huge number.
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


def holm(pvalues: Floats) -> Floats:
    order = np.argsort(pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1)
