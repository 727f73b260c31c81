"""Statistics of several estimates, and their p-values.

A p-value from random shuffles counts the data as one of them, so it is valid and never 0. For
rates, the shuffles' distribution is hypergeometric, and is summed exactly where that is cheap.

References
----------
Phipson and Smyth (2010). Permutation p-values should never be zero. *Statistical Applications in
    Genetics and Molecular Biology* 9.
Cochran (1954). The combination of estimates from different experiments. *Biometrics* 10.
Holm (1979). A simple sequentially rejective multiple test procedure. *Scandinavian Journal of
    Statistics* 6.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

#: A p-value must not underflow to 0, which would claim certainty.
LEAST_PVALUE = 1e-80
#: One that is found by subtraction, or by Fourier transform, is not known below this.
LEAST_SUMMED = 1e-10
#: The most partial tables that an exact test lists, and the most where chance could decide.
_MOST_TABLES, _MOST_IF_CLOSE = 50_000, 4_000_000


def at_least(permuted: Floats, observed: float) -> NDArray[np.bool_]:
    """Rounding must not break a tie, and an undefined permutation counts against rejection."""
    return ~(permuted < observed - 1e-9 * (abs(observed) + 1e-3))


def permutation_pvalue(observed: float, permuted: Floats) -> float:
    """(1 + the number at least as large) / (1 + the number of permutations)."""
    return float(1 + np.count_nonzero(at_least(permuted, observed))) / (1 + len(permuted))


def share_at_least(observed: Floats, permuted: Floats) -> Floats:
    """`permutation_pvalue` of each observed statistic."""
    return np.array([permutation_pvalue(statistic, permuted) for statistic in observed])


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
    # Hoeffding's inequality leaves less than 1e-80 beyond this half width.
    half_width = 10 * np.sqrt(min(first, second, total)) + 1
    low, high = (
        max(0, total - second, int(mean - half_width)),
        min(first, total, int(mean + half_width)),
    )
    counts = np.arange(low, high + 1)
    cells = (counts, first - counts, total - counts, second - total + counts)
    logs = -sum(gammaln(cell + 1) for cell in cells)
    chances = np.exp(logs - np.max(logs))
    extreme = np.abs(counts - mean) >= abs(hits[0] - mean) - 1e-7
    return float(np.clip(chances[extreme].sum() / chances.sum(), LEAST_PVALUE, 1))


def exact_table_pvalue(hits: Counts, sizes: Counts) -> float | None:
    """The same for Pearson's statistic of several rates, or None if that is too much work.

    The statistic is a sum over the groups, so only the tables inside a ball are less extreme. Those
    of half the groups are listed, and matched with those of the other half by their hits.
    """
    from scipy.special import chdtrc

    total, rate = int(hits.sum()), hits.sum() / sizes.sum()
    if rate in (0, 1):
        return 1.0
    observed = float(((hits - sizes * rate) ** 2 / sizes).sum() / (rate * (1 - rate)))
    radius = observed - 1e-9 * (observed + 1e-3)
    most = _MOST_IF_CLOSE if 1e-3 < chdtrc(len(sizes) - 1, observed) < 0.15 else _MOST_TABLES
    if 24 * math.sqrt(sizes.max() * rate * (1 - rate)) > most**0.5:
        return None
    halves = [np.sort(sizes)[start::2] for start in (0, 1)]
    first, second = (_inside(half, rate, radius, most) for half in halves)
    if first is None or second is None:
        return None

    order = np.lexsort(second[1::-1])
    other_hits, other_terms, other_chances = (column[order] for column in second)
    inside = 0.0
    for own in _runs(first[0]):
        wanted = total - first[0][own[0]]
        match = slice(*np.searchsorted(other_hits, [wanted, wanted + 1]))
        below = np.searchsorted(other_terms[match], radius - first[1][own])
        inside += first[2][own] @ np.append(0, other_chances[match].cumsum())[below]
    counts, chances = zip(*(_binomial(size, rate) for size in sizes), strict=True)
    of_total = functools.reduce(np.convolve, chances)[total - sum(c[0] for c in counts)]
    return min(max(1 - float(inside / of_total), LEAST_SUMMED), 1.0)


def _inside(sizes: Counts, rate: float, radius: float, most: int) -> list[NDArray[Any]] | None:
    """The hits, part of the statistic and chance of these groups' tables within the radius."""
    hits, terms, chances = np.zeros(1, np.intp), np.zeros(1), np.ones(1)
    for size in sizes:
        counts, own_chances = _binomial(size, rate)
        own_terms = (counts - size * rate) ** 2 / (size * rate * (1 - rate))
        nearest = np.argsort(own_terms)
        choices = np.searchsorted(own_terms[nearest], radius - terms)
        if choices.sum() > most:
            return None
        old = np.repeat(np.arange(len(hits)), choices)
        new = nearest[np.arange(len(old)) - (choices.cumsum() - choices)[old]]
        hits, terms = hits[old] + counts[new], terms[old] + own_terms[new]
        chances = chances[old] * own_chances[new]
    return [hits, terms, chances]


def _runs(keys: Counts) -> Iterator[Counts]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return filter(len, np.split(order, np.flatnonzero(np.diff(keys[order])) + 1))


def _binomial(size: int, rate: float) -> tuple[Counts, Floats]:
    """The numbers of hits that are not vanishingly rare, and their chances."""
    from scipy.special import gammaln, xlogy

    half_width = 10 * math.sqrt(size * rate * (1 - rate)) + 30
    counts = np.arange(
        max(int(size * rate - half_width), 0), min(int(size * rate + half_width), size) + 1
    )
    logs = xlogy(counts, rate) + xlogy(size - counts, 1 - rate)
    logs -= gammaln(counts + 1) + gammaln(size - counts + 1)
    chances = np.exp(logs - logs.max())
    return counts, chances / chances.sum()


def table_chances(sizes: Counts, total: int, most: int) -> tuple[Counts, Floats] | None:
    """Every way to deal `total` hits to groups of these sizes, and its chance, or None if too many.

    The ways form a grid with an axis for each group but the last, and then one for the groups.
    """
    rate = total / max(sizes.sum(), 1)
    ranges = [_binomial(size, rate) for size in sizes]
    *free, (last_counts, last_chances) = ranges
    free = [(counts[counts <= total], chances[counts <= total]) for counts, chances in free]
    if math.prod(len(counts) for counts, _ in free) > most:
        return None
    hits = np.meshgrid(*(counts for counts, _ in free), indexing="ij")
    rest = total - sum(hits)
    chances = functools.reduce(np.multiply.outer, [chances for _, chances in free])
    chances = chances * np.interp(rest, last_counts, last_chances, left=0, right=0)
    return np.stack([*hits, rest], axis=-1), chances / chances.sum()


def bounds_pvalues(
    estimates: Sequence[fa.Estimate], sets: Sequence[Sequence[int]], step: float = 0.02
) -> Floats:
    """For each set of groups, the p-value that they share a value, by inverting their bounds.

    Each group lies some number of sigmas from a given value. The sum of their squares is taken at
    the value that makes it least, and has a chi-squared distribution. Sigmas are rounded down to
    the `step`.
    """
    from scipy.special import chdtrc, ndtr

    sigmas = np.arange(0, 10, step)
    tails = ndtr(-sigmas[1:]).tolist()
    bounds = np.array([[estimate.bounds(tail) for tail in tails] for estimate in estimates])
    lows, highs = np.maximum.accumulate(bounds * [-1, 1], axis=1).transpose(2, 0, 1)
    rises = np.diff(sigmas**2)

    def squares_beyond(ends: Floats, values: Floats) -> Floats:
        """Each end that a value has passed raises its group's square by one step."""
        order = np.argsort(ends, axis=None, kind="stable")
        running = np.append(0, np.cumsum(rises[order % len(rises)]))
        return np.asarray(running[ends.ravel()[order].searchsorted(values)])

    pvalues = []
    for groups in map(list, sets):
        values = np.concatenate([-lows[groups], highs[groups]], axis=None)
        squares = squares_beyond(lows[groups], -values) + squares_beyond(highs[groups], values)
        pvalues.append(chdtrc(len(groups) - 1, squares.min()))
    return np.maximum(pvalues, LEAST_PVALUE)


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
