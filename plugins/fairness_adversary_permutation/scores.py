"""Metrics that read the score. Each prepares its rows once, and then measures any labelling."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Prepared:
    """Rows in an order that their values fix, so that the table's own order does not matter."""

    labels: Labels
    #: Each label's value and that value's variance, under any labelling of these rows.
    measure: Callable[[Labels], tuple[Floats, Floats]]
    #: Runs of rows that permutations keep apart.
    strata: tuple[slice, ...] = (slice(None),)


def sorted_rows(labels: NDArray[Any], *columns: Floats) -> list[NDArray[Any]]:
    """The labelled rows with no NaN, as labels and then columns, sorted by the columns."""
    known = (labels >= 0) & ~np.isnan(sum(columns))
    kept = [labels[known].astype(np.intp), *(column[known] for column in columns)]
    order = np.lexsort((kept[0], *kept[:0:-1]))
    return [array[order] for array in kept]


@dataclass(frozen=True)
class RocAuc:
    """The chance that a positive outscores a negative, with DeLong's variance."""

    def prepare(self, rows: Any, labels: NDArray[Any], n_labels: int) -> Prepared:
        columns = (fa.require_column(rows, role) for role in ("truth", "score"))
        labels, truth, score = sorted_rows(labels, *columns)
        levels = _merged_levels(truth, score)
        width = int(levels.max(initial=0)) + 1
        slots = truth.astype(np.intp) * (n_labels * width) + levels

        def measure(labels: Labels) -> tuple[Floats, Floats]:
            counts = np.bincount(slots + labels * width, minlength=2 * n_labels * width)
            return _delong(counts.reshape(2, n_labels, width))

        split = int(np.searchsorted(truth, 1))
        return Prepared(labels, measure, (slice(split), slice(split, None)))

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        n_groups = len(decisions.group_names)
        prepared = self.prepare(decisions, decisions.group, n_groups)
        classes = [np.bincount(prepared.labels[s], minlength=n_groups) for s in prepared.strata]
        estimates = []
        for auc, variance, *sizes in zip(*prepared.measure(prepared.labels), *classes, strict=True):
            rows, fewest = int(sum(sizes)), int(min(sizes))
            if not fewest:
                reason = f"it has no {'positives' if sizes[0] else 'negatives'} with a score"
                estimates.append(fa.Estimate(value=None, rows=rows, reason=reason))
                continue
            # The variance never exceeds that of a proportion of the rarer class (van Dantzig).
            # With a handful of those, DeLong's estimate is too unsteady to claim anything better.
            trials = max(fewest, auc * (1 - auc) / variance) if fewest >= 30 else fewest
            estimates.append(fa.Estimate(value=float(auc), rows=rows, trials=float(trials)))
        return estimates


def _merged_levels(truth: Floats, score: Floats) -> Labels:
    """Ranks in which neighbouring scores of one class share a level, which changes no AUC."""
    _, ranks = np.unique(score, return_inverse=True)
    positive_share = np.bincount(ranks, truth) / np.bincount(ranks)
    mixed = (positive_share > 0) & (positive_share < 1)
    starts = mixed | (np.diff(positive_share, prepend=-1) != 0)
    return np.asarray(np.cumsum(starts)[ranks] - 1)


def _delong(counts: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """AUC and variance from counts of shape (negative or positive, label, level)."""
    weights = counts.astype(np.float64)
    sizes = counts.sum(axis=2)
    below = np.cumsum(counts, axis=2) - weights / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each row's placement: the share of the other class that scores lower.
        means = np.einsum("clv,clv->cl", weights, below[::-1]) / sizes / sizes[::-1]
        squares = np.einsum("clv,clv,clv->cl", weights, below[::-1], below[::-1])
        spreads = np.maximum(squares / sizes / sizes[::-1] ** 2.0 - means**2, 0)
        # The last term is one misordered pair, so that a perfect ranking has some variance.
        variance = (spreads / np.maximum(sizes - 1, 1)).sum(axis=0) + 1 / sizes.prod(axis=0) ** 2.0
    return means[1], variance


@dataclass(frozen=True)
class MeanPredictionError:
    """The mean of score minus truth, or of decision minus truth where there is no score."""

    def prepare(self, rows: Any, labels: NDArray[Any], n_labels: int) -> Prepared:
        prediction = fa.require_column(rows, "decision") if rows.score is None else rows.score
        labels, errors = sorted_rows(labels, prediction - fa.require_column(rows, "truth"))
        centre = errors.mean() if len(errors) else 0.0
        deviations = errors - centre
        squares = deviations**2
        sizes = np.bincount(labels, minlength=n_labels)

        def measure(labels: Labels) -> tuple[Floats, Floats]:
            with np.errstate(divide="ignore", invalid="ignore"):
                means = np.bincount(labels, deviations, n_labels) / sizes
                spread = np.maximum(np.bincount(labels, squares, n_labels) - sizes * means**2, 0)
                # One row's worth of the pooled spread keeps a constant group from having none.
                return means + centre, (spread + pooled) / sizes**2.0

        pooled = squares.mean() if len(errors) else 0.0
        return Prepared(labels, measure)

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        n_groups = len(decisions.group_names)
        prepared = self.prepare(decisions, decisions.group, n_groups)
        sizes = np.bincount(prepared.labels, minlength=n_groups).tolist()
        return [
            fa.Estimate(value=float(mean), rows=size, standard_error=float(np.sqrt(variance)))
            if size
            else fa.Estimate(value=None, rows=0, reason="it has no row with a known truth")
            for mean, variance, size in zip(*prepared.measure(prepared.labels), sizes, strict=True)
        ]


@dataclass(frozen=True)
class ScoreDistribution:
    """Among rows of one truth, the share above the threshold at which groups differ most.

    Its gap is therefore the largest distance between the groups' distribution functions.
    """

    truth: int

    def ranked(self, decisions: fa.Decisions) -> tuple[Labels, Labels]:
        """The group and the score's rank of each row of this truth."""
        chosen = np.where(fa.require_column(decisions, "truth") == self.truth, decisions.group, -1)
        labels, score = sorted_rows(chosen, fa.require_column(decisions, "score"))
        return labels, np.unique(score, return_inverse=True)[1]

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        labels, ranks = self.ranked(decisions)
        sizes = np.bincount(labels, minlength=len(decisions.group_names))
        reason = f"it has no {'positives' if self.truth else 'negatives'} with a score"
        estimates = [fa.Estimate(value=None, rows=0, reason=reason)] * len(sizes)
        if len(labels):
            present, labels = np.unique(labels, return_inverse=True)
            curves = distribution_functions(labels, ranks, len(present))
            above = 1 - curves[:, np.ptp(curves, axis=0).argmax()]
            for group, share in zip(present, above.tolist(), strict=True):
                estimates[group] = fa.Estimate(value=share, rows=int(sizes[group]), picked=True)
        return estimates


def distribution_functions(labels: Labels, ranks: Labels, n_labels: int) -> Floats:
    """Shape (label, rank). Ranks come sorted, and every label has a row."""
    width = ranks[-1] + 1
    counts = np.bincount(labels * width + ranks, minlength=n_labels * width).reshape(-1, width)
    cumulative = np.cumsum(counts, axis=1)
    return np.asarray(cumulative / cumulative[:, -1:])
