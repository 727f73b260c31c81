"""Looks along the one direction in which an attacker must move: that of the decision."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import (
    Positions,
    require_features,
    shared_strata,
    subsampling_note,
    thin,
)
from fairness_adversary_permutation import heterogeneity, permutation_pvalue, shuffle_table

Floats = NDArray[np.float64]

_FOLDS = 5
_FEWEST_OF_EACH_DECISION = 10
_MOST_BENCHMARK_ROWS, _MOST_REFERENCE_ROWS = 20_000, 200_000
#: Predictions are rounded to so many levels, which turns a shuffle into a draw of counts.
_LEVELS = np.linspace(0, 1, 33)
#: The truths within which each criterion compares groups.
_TRUTHS = {"equal_opportunity": (1,), "equalized_odds": (1, 0)}


@dataclass(frozen=True)
class Surrogate:
    """Does a model of the benchmark's decisions predict the same gap on the reference?

    Each row of either table is scored by a model that was not fitted on it.
    """

    model: Literal["linear", "boosted"] = "linear"

    def __post_init__(self) -> None:
        if self.model not in ("linear", "boosted"):
            raise fa.InputError(f"model must be linear or boosted; got {self.model!r}.")

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions,
        *,
        context: fa.Context,
        rng: np.random.Generator,
    ) -> fa.Evidence:
        require_features(benchmark)
        ours = thin(np.arange(len(benchmark)), _MOST_BENCHMARK_ROWS / len(benchmark), rng)
        theirs = thin(np.arange(len(reference)), _MOST_REFERENCE_ROWS / len(reference), rng)
        decision = fa.require_column(benchmark, "decision")[ours]
        if min(decision.sum(), (~decision).sum()) < _FEWEST_OF_EACH_DECISION:
            raise fa.NotApplicable(
                f"It needs {_FEWEST_OF_EACH_DECISION} decisions of each kind to learn from."
            )
        shown, predicted = self._cross_fit(
            benchmark.points[ours], decision, reference.points[theirs], rng
        )

        panels = _panels(benchmark, ours, reference, theirs, context.criterion)
        squares, moves = np.zeros(1 + context.n_resamples), []
        for panel in panels:
            shifts = [_shift(shown[a], predicted[b], context.n_resamples, rng) for _, a, b in panel]
            shift, variance = map(np.array, zip(*shifts, strict=True))
            squares += heterogeneity(shift.T, variance) ** 2
            moves += zip(shift[:, 0] / np.sqrt(variance), panel, strict=True)
        _, (group, a, b) = max(moves, key=lambda move: abs(move[0]))
        estimates: tuple[fa.Estimate, ...] = ()
        if context.metric == fa.Rate(("fp", "tp")) and context.criterion not in _TRUTHS:
            estimates = tuple(
                _estimate(predicted[reference.group[theirs] == g], (decision - shown)[mine])
                for g in range(len(benchmark.group_names))
                for mine in [benchmark.group[ours] == g]
            )
        return fa.Evidence(
            statistic=float(np.sqrt(squares[0])),
            pvalue=permutation_pvalue(squares[0], squares[1:]),
            finding=(
                f"Going by their features, {shown[a].mean():.1%} of the benchmark's rows in group "
                f"{benchmark.group_names[group]!r} would get a favourable decision, and "
                f"{predicted[b].mean():.1%} of the reference's ({self.model} model)."
            ),
            notes=subsampling_note([len(ours), len(theirs)], [len(benchmark), len(reference)]),
            estimates=estimates,
        )

    def _cross_fit(
        self, x: Floats, decision: NDArray[np.bool_], others: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        folds, other_folds = (rng.permutation(len(rows)) % _FOLDS for rows in (x, others))
        shown, predicted = np.empty(len(x)), np.empty(len(others))
        learner = self._learner(len(x))
        # One thread: these fits are small, and their answer must not depend on the machine.
        # A fit that stops early is only a weaker surrogate; the test stays valid.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for fold in range(_FOLDS):
                held, scored = folds == fold, other_folds == fold
                learner.fit(x[~held], decision[~held])
                chances = learner.predict_proba(np.vstack([x[held], others[scored]]))[:, 1]
                shown[held], predicted[scored] = np.split(chances, [held.sum()])
        return shown, predicted

    def _learner(self, n_rows: int) -> Any:
        if self.model == "linear":
            from sklearn.linear_model import LogisticRegression

            return LogisticRegression(C=10, max_iter=200)
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=40,
            learning_rate=0.2,
            max_leaf_nodes=12,
            min_samples_leaf=10,
            early_stopping=False,
            random_state=0,
        )


def _panels(
    benchmark: fa.Decisions,
    ours: Positions,
    reference: fa.Decisions,
    theirs: Positions,
    criterion: str,
) -> list[list[tuple[int, Positions, Positions]]]:
    """For each truth that the criterion conditions on, the rows of each group in either table."""
    keys = [(benchmark.group[ours], reference.group[theirs])]
    if criterion in _TRUTHS and benchmark.truth is not None and reference.truth is not None:
        keys = [
            (
                np.where(benchmark.truth[ours] == truth, keys[0][0], -1),
                np.where(reference.truth[theirs] == truth, keys[0][1], -1),
            )
            for truth in _TRUTHS[criterion]
        ]
    panels = [[stratum for stratum in shared_strata(*pair) if stratum[0] >= 0] for pair in keys]
    if not (panels := [panel for panel in panels if len(panel) > 1]):
        raise fa.NotApplicable("Fewer than two groups are in both tables.")
    return panels


def _shift(
    ours: Floats, theirs: Floats, n_resamples: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The difference in mean prediction, observed and shuffled, and its pooled variance."""
    top = len(_LEVELS) - 1
    counts = np.array(
        [np.bincount(np.rint(p * top).astype(int), None, top + 1) for p in (ours, theirs)]
    )
    sizes = counts.sum(axis=1)
    means = (shuffle_table(counts, n_resamples, rng) * _LEVELS).sum(axis=2) / sizes
    spread = np.concatenate([ours, theirs]).var() + 1 / (12 * top**2)
    return means[:, 0] - means[:, 1], float(spread * (1 / sizes).sum())


def _estimate(predicted: Floats, residuals: Floats) -> fa.Estimate:
    """The reference's mean prediction, plus what the model misses on the benchmark."""
    rows = min(len(predicted), len(residuals))
    if rows < 2:
        return fa.Estimate(value=None, rows=rows, reason="it has too few rows in one table")
    variance = sum(part.var(ddof=1) / len(part) for part in (predicted, residuals))
    value = float(np.clip(predicted.mean() + residuals.mean(), 0, 1))
    return fa.Estimate(value=value, rows=rows, standard_error=float(np.sqrt(variance)))
