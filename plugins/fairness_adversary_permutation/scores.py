"""Metrics that read the score. Each prepares its rows once, and then measures any labelling."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_permutation.prepared import Floats, Labels, Prepared, run_ends, sorted_rows

#: One more row in each class, half the scale from the mean. Without it, a small group that is
#: ranked perfectly would look infinitely precise, and drown out every other.
_EXTRA_SQUARE = 0.25


@dataclass(frozen=True)
class RocAuc:
    """The chance that a positive outscores a negative, with DeLong's variance."""

    def prepare(self, rows: Any, labels: NDArray[Any], n_labels: int) -> Prepared:
        ranking = _Ranking(rows, labels, n_labels)

        def measure(batch: Labels) -> tuple[Floats, Floats]:
            auc, sizes, squares = ranking.placements(batch)
            with np.errstate(divide="ignore"):
                return auc, ((squares + _EXTRA_SQUARE) / sizes**2).sum(axis=-1)

        return Prepared(ranking.labels, measure, (int(np.searchsorted(ranking.truth, 1)),))

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        ranking = _Ranking(decisions, decisions.group, len(decisions.group_names))
        observed = (array[0] for array in ranking.placements(ranking.labels[None]))
        return [_auc_estimate(*group) for group in zip(*observed, strict=True)]

    def caveats(self, decisions: fa.Decisions) -> list[str]:
        effect = "each AUC is one minus what it should be, which leaves the gap as it is"
        return _direction_caveats(decisions, effect)


class _Ranking:
    def __init__(self, rows: Any, labels: NDArray[Any], n_labels: int) -> None:
        columns = (fa.require_column(rows, role) for role in ("truth", "score"))
        self.labels, truth, score = sorted_rows(labels, *columns)
        self.truth, self.order = truth.astype(np.int32), np.argsort(score, kind="stable")
        self.ends, self.n_labels = run_ends(score[self.order]), n_labels

    def placements(self, batch: Labels) -> tuple[Floats, Floats, Floats]:
        """Each label's AUC, then by class its rows and their placements' squared deviations."""
        from fairness_adversary_permutation.kernels import placement_sums

        sums = placement_sums(batch, self.truth, self.order, self.ends, self.n_labels)
        sizes, totals, squares = np.moveaxis(sums.reshape(len(batch), -1, 2, 3), -1, 0)
        others = sizes[..., ::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = totals / (sizes * others)
            return means[..., 1], sizes, np.maximum(squares / others**2 - sizes * means**2, 0)


def _auc_estimate(auc: float, sizes: Floats, squares: Floats) -> fa.Estimate:
    rows, rarer = int(sizes.sum()), int(sizes.min())
    if not rarer:
        reason = f"it has no {'negatives' if sizes[1] else 'positives'} with a score"
        return fa.Estimate(value=None, rows=rows, reason=reason)
    return fa.Estimate(
        value=float(auc),
        rows=rows,
        standard_error=math.sqrt((squares / sizes / np.maximum(sizes - 1, 1)).sum()),
        reach=(float(auc) / rarer, float(1 - auc) / rarer),
        rarer_rows=rarer,
        limits=(0.0, 1.0),
    )


@dataclass(frozen=True)
class MeanPredictionError:
    """The mean of score minus truth, or of decision minus truth where there is no score."""

    def prepare(self, rows: Any, labels: NDArray[Any], n_labels: int) -> Prepared:
        from fairness_adversary_permutation.kernels import power_sums

        labels, errors = _errors(rows, labels)
        sizes = np.bincount(labels, minlength=n_labels)
        centre, pooled = (errors.mean(), errors.var()) if len(errors) else (0.0, 0.0)
        deviations = errors - centre

        def measure(batch: Labels) -> tuple[Floats, Floats]:
            totals, squares = np.moveaxis(power_sums(batch, deviations, n_labels), -1, 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                means = totals / sizes
                spread = np.maximum(squares - totals * means, 0)
                # One row's worth of the pooled spread keeps a constant group from having none.
                return means + centre, (spread + pooled) / sizes**2.0

        return Prepared(labels, measure)

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        labels, errors = _errors(decisions, decisions.group)
        sizes = np.bincount(labels, minlength=len(decisions.group_names))
        means = np.bincount(labels, errors, len(sizes)) / np.maximum(sizes, 1)
        squares = np.bincount(labels, (errors - means[labels]) ** 2, len(sizes))
        return [
            _error_estimate(*group)
            for group in zip(means.tolist(), sizes.tolist(), squares.tolist(), strict=True)
        ]

    def caveats(self, decisions: fa.Decisions) -> list[str]:
        if decisions.score is None:
            return ["There is no score, so the prediction error is the decision minus the truth."]
        return _direction_caveats(decisions, "the prediction errors mean nothing")


def _errors(rows: Any, labels: NDArray[Any]) -> list[NDArray[Any]]:
    prediction = fa.require_column(rows, "decision") if rows.score is None else rows.score
    if ((prediction < 0) | (prediction > 1)).any():
        raise fa.InputError(
            "A mean prediction error needs scores that are probabilities of the favourable truth, "
            f"but these run from {np.nanmin(prediction):g} to {np.nanmax(prediction):g}. "
            "Leave out the score to measure the decisions instead."
        )
    return sorted_rows(labels, prediction - fa.require_column(rows, "truth"))


def _error_estimate(mean: float, rows: int, squares: float) -> fa.Estimate:
    if not rows:
        return fa.Estimate(value=None, rows=0, reason="it has no row with a prediction and a truth")
    return fa.Estimate(
        value=mean,
        rows=rows,
        standard_error=math.sqrt(squares / rows / max(rows - 1, 1)),
        reach=((1 + mean) / rows, (1 - mean) / rows),
        limits=(-1.0, 1.0),
    )


def _direction_caveats(decisions: fa.Decisions, effect: str) -> list[str]:
    aucs = [(e.value, e.fewest_rows) for e in RocAuc().estimates(decisions) if e.value is not None]
    mean = sum(auc * rows for auc, rows in aucs) / sum(rows for _, rows in aucs) if aucs else 1
    if mean >= 0.5:
        return []
    return [
        f"Higher scores go with the unfavourable truth (mean AUC {mean:.3f}). If the score "
        f"measures risk, {effect}: reverse the score."
    ]
