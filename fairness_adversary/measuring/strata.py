"""Compares two groups within strata: the gap that they have in common, and the typical one."""

import math
from dataclasses import dataclass

import numpy as np

from fairness_adversary.measuring.clusters import (
    Clusters,
    Floats,
    effective_trials,
    quotient,
    rate_of_units,
)
from fairness_adversary.measuring.estimates import Estimate


def stratum_weights(totals: Floats) -> Floats:
    """Mantel and Haenszel's, from totals of shape (stratum, 2). They sum to 1, or are all 0."""
    weights = quotient(totals.prod(axis=1), totals.sum(axis=1))
    return quotient(weights, weights.sum())


def common_estimates(pair: Clusters) -> list[Estimate] | None:
    """Both groups' rates, averaged over the strata with the same weights; None if they share none.

    Their difference and ratio are Mantel and Haenszel's. The residuals come from one rate for each
    stratum and one gap for all, so even a stratum with one unit of each group has some.
    """
    totals, rates = pair.cell_totals, pair.cell_rates
    weights = stratum_weights(totals)
    if not weights.any():
        return None
    values = np.minimum(weights @ rates, 1)
    sizes = totals.sum(axis=1, keepdims=True)
    shares = quotient(totals, sizes)
    fitted = (shares * rates).sum(axis=1, keepdims=True) + shares[:, ::-1] * (values - values[::-1])

    factors = quotient(weights[:, None], totals).ravel()[pair.cell]
    residuals = factors * pair.residuals(fitted)
    reweighted = factors * pair.totals
    if pair.members is None:
        powers = residuals**2, reweighted**2, reweighted**3
        variances, squares, cubes = (pair.by_cell(x).sum(axis=0) for x in powers)
    else:
        residuals, reweighted = (
            np.array([pair.members @ (x * (pair.group == group)) for group in (0, 1)])
            for x in (residuals, reweighted)
        )
        caution = 1.0 + (reweighted.min(axis=0) > 0)  # As in `Clusters.caution`.
        variances, squared = residuals**2 @ caution, reweighted**2
        squares, cubes = squared.sum(axis=1), (squared * reweighted).sum(axis=1)
    units = 1 / squares
    trials = effective_trials(values, variances, units)
    rows = pair.by_cell(pair.rows)[weights > 0].sum(axis=0)
    sides = np.transpose([values, rows, trials, units, cubes / squares])
    return [rate_of_units(*side) for side in sides.tolist()]


@dataclass(frozen=True)
class TypicalGap:
    """The root mean square of the strata's true gaps, in which opposite gaps cannot cancel."""

    value: float
    #: An upper confidence bound.
    bound: float
    #: The share of the strata's weight that it covers: those with two units of each group.
    covered: float


def typical_gap(pair: Clusters, alpha: float) -> TypicalGap | None:
    """None if no stratum has two units of each group, as chance then looks just like a gap.

    A squared gap is estimated from products of different units alone, so chance does not add to it.
    """
    from scipy import special

    hits, totals = pair.by_cell(pair.hits), pair.cell_totals
    apart = totals**2 - pair.by_cell(pair.totals**2)
    across = totals.prod(axis=1) - _own_products(pair, pair.totals)
    usable = (apart > 1e-9 * totals**2).all(axis=1)
    weights = stratum_weights(totals) * usable
    covered = float(weights.sum())
    if not covered:
        return None
    weights /= covered

    squared_rates = quotient(hits**2 - pair.by_cell(pair.hits**2), apart)
    product = quotient(hits.prod(axis=1) - _own_products(pair, pair.hits), across)
    squared_gaps = squared_rates.sum(axis=1) - 2 * product
    noise = np.maximum(np.diff(pair.cell_rates).ravel() ** 2 - squared_gaps, 0)
    mean = float(weights @ squared_gaps)

    # Units in several strata tie those strata together, at worst as if they were one.
    ties = 1.0 if pair.members is None else np.sum(pair.entries_of_units**2) / pair.copies.sum()
    z = -float(special.ndtri(alpha)) * math.sqrt(ties)
    # As in a score interval, the variance is the one at the bound: constant + slope · bound².
    constant, slope = 2 * float(weights**2 @ noise**2), 4 * float(weights**2 @ noise)
    half = z * z * slope / 2
    modelled = half + math.sqrt(max(half**2 + z * z * (constant + slope * mean), 0))
    observed = z * math.sqrt(float(weights**2 @ (squared_gaps - mean) ** 2))
    bound = max(mean + max(modelled, observed), 0)
    return TypicalGap(math.sqrt(max(mean, 0)), min(math.sqrt(bound), 1), covered)


def _own_products(pair: Clusters, values: Floats) -> Floats | float:
    """By stratum, the products of a unit's value in one group and its value in the other."""
    if (codes := pair.unit_in_stratum) is None:
        return 0.0
    others = np.bincount(codes, values)[codes] - values
    return np.asarray(pair.by_cell(values * others)[:, 0])
