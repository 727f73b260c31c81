"""Tests that groups have one rate or mean, where rows come in units, with weights or in strata.

A unit's residual is its hits minus what its stratum's rate would give it. A group's score is the
sum of its residuals, and the statistic is the scores' squared length in units of their covariance.
For independent rows that is Cochran, Mantel and Haenszel's statistic.

The p-value is the larger of two. Shuffling whole units is exact if the groups' units are alike. The
chi-squared distribution holds even if one group's units are larger or more unevenly weighted, and
takes the more cautious of each group's own variance and a pooled one. It stands alone for very many
units or groups, and where a unit lies in two groups or strata.

Skewed amounts make a small group's mean come out low and look steady at once. So its variance is
raised to what it would be at the common mean, going by its own third moment.

References
----------
Mantel and Haenszel (1959). Statistical aspects of the analysis of data from retrospective studies
    of disease. *Journal of the National Cancer Institute* 22.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary_permutation.labellings import Floats, shuffle_steps, shuffled_totals
from fairness_adversary_permutation.pvalues import (
    LEAST_PVALUE,
    LEAST_SUMMED,
    at_least,
    holm,
    permutation_pvalue,
    share_at_least,
    table_chances,
)

# Tuned. After a change, check the figures of experiments/real_tables.py.
#: Past this much work for one permutation, the statistic's limiting distribution stands alone.
_MOST_STEPS = 6_000
_MOST_DRAWS = 1_000
#: Amounts gain more from permuting, since their tails may be long.
_MOST_AMOUNT_STEPS = 50_000
#: An exact test lists at most so many tables, and so many times the number of strata.
_MOST_TABLES, _MOST_CONVOLVED = 200_000, 20_000_000


@dataclass(frozen=True)
class ScoreTestResult:
    statistic: float
    pvalue: float
    #: Each stratum's p-value, adjusted for their number. NaN where it has one group.
    strata: Floats
    #: The least p-value that the method can give.
    floor: float = LEAST_PVALUE


class ScoreTest:
    """The groups' scores in each stratum, and the ways to judge them."""

    def __init__(self, clusters: fa.Clusters) -> None:
        self.clusters, self.totals = clusters, clusters.cell_totals
        self.sizes = self.totals.sum(axis=1)
        self.rates = _quotient((clusters.cell_rates * self.totals).sum(axis=1), self.sizes)
        self.scores = (clusters.cell_rates - self.rates[:, None]) * self.totals
        self.residuals = clusters.residuals(self.rates[:, None])
        self.freedoms = np.count_nonzero(self.totals, axis=1) - 1

    def test(self, n_resamples: int, rng: np.random.Generator) -> ScoreTestResult:
        """Independent rows are permuted exactly. For units, the limiting test is a second guard.

        Permuting units is exact only if the groups' units are alike in size and weight as well.
        """
        clusters, (n_strata, n_groups) = self.clusters, self.clusters.shape
        algebra = (n_strata + n_groups) * n_groups**2 // 4
        few_draws = n_strata * n_groups <= _MOST_DRAWS and algebra <= _MOST_STEPS
        if clusters.independent and few_draws:
            return self._exact() or self._judge(*self._shuffled(n_resamples, rng))
        most = _MOST_STEPS if clusters.is_share else _MOST_AMOUNT_STEPS
        # A unit in two groups or strata cannot take another unit's place.
        if (
            clusters.members is not None
            or shuffle_steps(clusters.frequency, n_groups) + algebra > most
        ):
            return self.limiting()
        limiting = self.limiting(alone=False)
        permuted = self._judge(*self._shuffled(n_resamples, rng))
        return ScoreTestResult(
            limiting.statistic,
            max(limiting.pvalue, permuted.pvalue),
            np.maximum(limiting.strata, permuted.strata),
            permuted.floor,
        )

    def limiting(self, *, alone: bool = True) -> ScoreTestResult:
        """By the chi-squared distribution. It is `alone` if no permutations back it."""
        from scipy.special import chdtrc

        covariances, squares = (
            self._share_variances() if self.clusters.is_share else self._amount_variances(alone)
        )
        common = float(_length(self.scores.sum(axis=0), covariances).min())
        rank = np.linalg.matrix_rank(covariances[0], 1e-9 * np.trace(covariances[0]))
        each = _stratum_lengths(self.scores, self.totals, squares).min(axis=0)
        strata, compared = np.full(len(each), np.nan), self.freedoms > 0
        strata[compared] = holm(
            chdtrc(self.freedoms[compared], each[compared]).clip(min=LEAST_PVALUE)
        )
        pvalue = max(float(chdtrc(max(int(rank), 1), common)), LEAST_PVALUE)
        return ScoreTestResult(common**0.5, pvalue, strata)

    def _share_variances(self) -> tuple[Floats, Floats]:
        """Two covariances of the scores, and two sums of squares by cell. The larger p counts.

        The units' own residuals allow for any dependence, but a small group may by chance have no
        large one. The pooled variance is steady, but supposes that the groups' units vary alike.
        """
        covariances = self._pooled_covariance, self._unit_covariance(self.residuals)
        return np.stack(covariances), np.stack([self._pooled_squares, self._own_squares])

    def _amount_variances(self, alone: bool) -> tuple[Floats, Floats]:
        """The units' own, grown to what they would be if the group had the common mean.

        A group whose mean came out low for want of values from its long tail also looks steadier
        than it is. Its own skew and the tails of the whole table show what it could have missed.
        """
        clusters: Any = self.clusters

        own, shared = self._own_squares, (self.freedoms > 0)[clusters.stratum]
        merged = clusters.over_strata(self._distances * shared, clusters.totals * shared)
        grown = merged.unseen_squares(self.scores.sum(axis=0, keepdims=True), alone=alone)
        shares = _quotient(self.totals * (self.freedoms > 0)[:, None], merged.cell_totals)
        covariance = self._unit_covariance(self.residuals) + _covariance(
            self.totals, grown * shares
        )
        return covariance[None], (own + clusters.unseen_squares(self.scores, alone=alone))[None]

    @property
    def _own_squares(self) -> Floats:
        return self.clusters.by_cell(self.residuals**2 * self.clusters.variance_inflation)

    @property
    def _distances(self) -> Floats:
        return self.clusters.hits - self.rates[self.clusters.stratum] * self.clusters.totals

    @cached_property
    def _pooled_model(self) -> tuple[Floats, Floats]:
        """Residuals to expect if any two rows of a unit are equally correlated, in every group.

        They have a part that is each row's own, given as squares by cell, and a part that a unit's
        rows share, given by entry.
        """
        clusters = self.clusters
        evenness = 1 - _quotient(clusters.by_cell(clusters.totals**2).sum(axis=1), self.sizes**2)
        spread = _quotient(np.abs(self.rates * (1 - self.rates)) + 1e-12, evenness - 1e-12)
        separate = spread[:, None] * clusters.by_cell(clusters.squares)
        shared = np.sqrt(spread)[clusters.stratum] * clusters.totals

        def sum_of_squares(values: Floats) -> Floats:
            if clusters.members is None:
                return np.asarray(clusters.frequency @ values**2)
            return np.asarray(((clusters.members @ values) ** 2).sum())

        seen, least, most = sum_of_squares(self.residuals), separate.sum(), sum_of_squares(shared)
        # Residuals are too small for independent rows if weights go with outcomes, which is real,
        # or if the heaviest rows happened to miss a rare outcome, which is not.
        seen = np.maximum(seen, min(least, seen + clusters.squares.max()))
        correlation = _quotient(seen - least, most - least).clip(0, 1)
        scale = _quotient(seen, least + correlation * (most - least))
        return scale * (1 - correlation) * separate, np.sqrt(scale * correlation) * shared

    @cached_property
    def _pooled_squares(self) -> Floats:
        separate, shared = self._pooled_model
        return separate + self.clusters.by_cell(shared**2)

    @property
    def _pooled_covariance(self) -> Floats:
        separate, shared = self._pooled_model
        return _covariance(self.totals, separate) + self._unit_covariance(shared)

    def _unit_covariance(self, residuals: Floats) -> Floats:
        """The scores' covariance, in which the entries of one unit move together."""
        clusters, shares = self.clusters, _quotient(self.totals, self.sizes[:, None])
        if clusters.members is None:
            return _covariance(self.totals, clusters.by_cell(residuals**2))
        by_unit = np.array(
            [
                clusters.members @ (residuals * ((clusters.group == g) - share[clusters.stratum]))
                for g, share in enumerate(shares.T)
            ]
        )
        return np.asarray(by_unit @ by_unit.T)

    def _exact(self) -> ScoreTestResult | None:
        """Over all permutations of independent rows, or None if that is too much work.

        Strata are shuffled apart, so the groups' hits in all of them are a convolution.
        """
        order = np.argsort(self.totals.sum(axis=0))  # The largest group takes what is left.
        compared = self.freedoms > 0
        rows, hits = (counts[compared][:, order] for counts in self._counts)
        squares = self._pooled_squares[compared][:, order] / self.clusters.totals[0] ** 2
        expected = rows * self.rates[compared, None]
        strata, shape = [], np.ones(len(order) - 1, np.intp)
        for sizes, total in zip(rows, hits.sum(axis=1).tolist(), strict=True):
            if (found := table_chances(sizes, total, _MOST_TABLES)) is None:
                return None
            strata.append(found)
            shape += np.subtract(found[1].shape, 1)
            if shape.prod(dtype=float) > min(_MOST_TABLES, _MOST_CONVOLVED / len(rows)):
                return None

        grid, axes, spectrum = shape.tolist(), list(range(len(shape))), np.ones(1, complex)
        for _, chances in strata:
            spectrum = spectrum * np.fft.rfftn(chances, grid, axes)
        chances = np.fft.irfftn(spectrum, grid, axes)
        likely = chances > 1e-15
        least = sum(tables[(0,) * len(grid)][:-1] for tables, _ in strata)
        free = np.argwhere(likely) + least
        sums = np.vstack([hits.sum(axis=0), np.c_[free, hits.sum() - free.sum(axis=1)]])
        lengths = _length(sums - expected.sum(axis=0), _covariance(rows.astype(float), squares))
        pvalue = chances[likely][at_least(lengths[1:], lengths[0])].sum()

        each = self._scaled(_stratum_lengths(hits - expected, rows, squares), compared)
        calm = np.ones(len(rows))
        for s, (tables, chances) in enumerate(strata):
            own = _stratum_lengths(tables - expected[s], rows[s], squares[s]).ravel()
            own = self._scaled(own, np.flatnonzero(compared)[s])
            ranked = np.argsort(own)
            below = np.searchsorted(own[ranked], each - 1e-7)
            calm *= np.append(0, chances.ravel()[ranked].cumsum())[below]
        adjusted = np.full(len(compared), np.nan)
        adjusted[compared] = np.clip(1 - calm, LEAST_SUMMED, 1)
        pvalue = float(np.clip(pvalue + 1e-13, LEAST_SUMMED, 1))  # Rounding must not lower it.
        return ScoreTestResult(float(lengths[0]) ** 0.5, pvalue, adjusted, LEAST_SUMMED)

    @cached_property
    def _counts(self) -> tuple[Any, Any]:
        """Of independent rows, each cell's number and hits."""
        clusters = self.clusters
        rows, hits = clusters.by_cell(1.0), clusters.by_cell(np.sign(clusters.hits))
        return rows.astype(np.intp), hits.astype(np.intp)

    def _shuffled(self, n_resamples: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The statistic of all strata and of each, as observed and then in each shuffle."""
        clusters, distances, squares = self.clusters, self._distances, self.residuals**2
        counts, terms = clusters.by_cell(1.0), [distances]
        if not clusters.independent:  # Else no shuffle changes the totals or the pooled variance.
            terms += [clusters.totals, squares, distances * squares]

        def measure(sums: Floats) -> tuple[Floats, Floats]:
            if clusters.independent:
                return _lengths(sums[..., 0], self.totals, self._pooled_squares)
            scores, totals, squares, cubes = np.moveaxis(sums, -1, 0)
            if clusters.is_share:
                return _lengths(scores, totals, squares)
            # Without this, the long tail's side would set the bar for both, and cost power.
            own = _for_skew(scores, squares, cubes, counts)
            merged = (x.sum(axis=-2, keepdims=True) for x in (scores, squares, cubes, counts))
            covariance = _covariance(totals, squares * _for_skew(*merged))
            each = _stratum_lengths(scores, totals, squares * own)
            return _length(scores.sum(axis=-2), covariance), each

        cells = clusters.cell, clusters.shape
        batches = shuffled_totals(terms, *cells, n_resamples, rng, frequency=clusters.frequency)
        common, each = zip(*map(measure, batches), strict=True)
        return np.concatenate(common), np.concatenate(each)

    def _judge(self, common: Floats, each: Floats) -> ScoreTestResult:
        """Each stratum is held against the most extreme one in each permutation (max-T)."""
        compared = self.freedoms > 0
        scaled = self._scaled(each[:, compared], compared)
        strata = np.full(len(compared), np.nan)
        strata[compared] = share_at_least(scaled[0], scaled[1:].max(axis=1))
        pvalue = permutation_pvalue(common[0], common[1:])
        return ScoreTestResult(float(common[0]) ** 0.5, pvalue, strata, 1 / len(common))

    def _scaled(self, lengths: Floats, strata: Any) -> Floats:
        """Wilson and Hilferty's cube root puts strata with unlike groups on one scale."""
        freedoms = self.freedoms[strata]
        return np.asarray(
            (np.cbrt(lengths / freedoms) - 1 + 2 / (9 * freedoms)) * np.sqrt(freedoms)
        )


def _for_skew(sums: Floats, squares: Floats, cubes: Floats, units: Floats) -> Floats:
    """How much the squares grow if residuals with these power sums are tilted to a mean of 0."""
    mean = _quotient(sums, units)
    second = squares - mean * sums
    third = cubes - 3 * mean * squares + 2 * mean**2 * sums
    growth = _quotient(-sums * third, (second + 1e-9 * squares) * squares)
    return np.asarray(1 + 2 * growth.clip(min=0))


def _lengths(scores: Floats, totals: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The statistic of all strata together, and of each. Arrays end in (stratum, group)."""
    common = _length(scores.sum(axis=-2), _covariance(totals, squares))
    return common, _stratum_lengths(scores, totals, squares)


def _covariance(totals: Floats, squares: Floats) -> Floats:
    """Of the groups' scores. A residual adds to its own group's, and takes a share from all."""
    shares = _quotient(totals, totals.sum(axis=-1, keepdims=True))
    mixed = np.swapaxes(shares, -1, -2) @ (
        squares - shares * squares.sum(axis=-1, keepdims=True) / 2
    )
    own = squares.sum(axis=-2)[..., None] * np.eye(totals.shape[-1])
    return np.asarray(own - mixed - np.swapaxes(mixed, -1, -2))


def _length(scores: Floats, covariance: Floats) -> Floats:
    """The scores sum to zero, so the covariance is singular, and a ridge lets it be inverted."""
    scale = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None]
    ridged = covariance + (1e-11 * np.abs(scale) + 1e-100) * np.eye(scores.shape[-1])
    column = np.broadcast_to(scores, np.broadcast_shapes(scores.shape, ridged.shape[:-1]))[
        ..., None
    ]
    return np.asarray((column * np.linalg.solve(ridged, column)).sum(axis=(-2, -1)).clip(min=0))


def _stratum_lengths(scores: Floats, totals: Floats, squares: Floats) -> Floats:
    """Within one stratum the same statistic is Cochran's Q, which needs no inverse."""
    floor = 1e-9 * squares.sum(axis=-1, keepdims=True) + 1e-100
    weights, shifts = totals**2 / (squares + floor), _quotient(scores, totals)
    centre = _quotient((weights * shifts).sum(axis=-1), weights.sum(axis=-1))
    return np.asarray((weights * (shifts - centre[..., None]) ** 2).sum(axis=-1))


def _quotient(numerator: Floats, denominator: Floats) -> Floats:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
